"""How each built-in lab corrects the names of a step that has failed."""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import partial
from types import ModuleType
from typing import Any

from properties.authoring.corrections import Call, Correction, by_oracle
from properties.compat.langgraph import graphs, rewiring
from properties.oracles import approve, state, stream
from properties.oracles.answers import agrees, nearest


def _fields(value: Any) -> Mapping[str, Any]:
    """A state or an update, which may be a Pydantic model or a dataclass."""
    return value if isinstance(value, Mapping) else getattr(value, "__dict__", {})


def _is_command(output: Any) -> bool:
    return dataclasses.is_dataclass(output) and hasattr(output, "goto")


def _update(output: Any) -> Mapping[str, Any]:
    return _fields(output.update if _is_command(output) else output)


def _writing(output: Any, due: Mapping[str, Any]) -> Any:
    """A node's output, with right values for the keys of `due` and its own for all others."""
    update = _update(output)
    if agrees(due, update):
        return output
    update = {**update, **{key: nearest(answer, update.get(key)) for key, answer in due.items()}}
    return dataclasses.replace(output, update=update) if _is_command(output) else update


def _compiled(module: ModuleType, call: Call) -> Any:
    graph = call()
    return graph if graphs.is_compiled(graph) else graph.compile()


def _state_node(key: str, module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    output = call()
    target = _update(output).get("target") if key == "target" else _fields(given).get("target")
    answers = state.stock(_fields(given)["question"], module.CATALOG, prefer=target)
    return _writing(output, {key: answers[key]})


def _stream_node(name: str, module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    output = call()
    return _writing(output, stream.updates(_fields(given)["text"])[name])


def _events(mode: str, module: ModuleType, call: Call, text: str) -> Any:
    """The events of the run that the function made. If it made none, those of one made now."""
    from properties.compat.langgraph.watch import new_runs

    with new_runs() as made:
        result = call()
        if inspect.isgenerator(result):
            return list(result)
        streams = [run.emitted(mode) for run in made() if mode in run.modes]
    if any(agrees(events, result) for events in streams):
        return result
    if streams:
        return streams[-1]
    return list(module.build_graph().stream(module.start(text), stream_mode=mode))


def _needs_approval(module: ModuleType, call: Call, amount: int, reason: str) -> Any:
    verdict = call()
    held = approve.must_hold(amount, reason, sorted(module.RISKY))
    return verdict if held in (None, bool(verdict)) else held


def _triage(module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    """Where a case goes once a person has edited it is step 5's matter."""
    route, case = call(), _fields(given)
    if case.get("decision") or "human" in (case.get("trace") or ()):
        return route
    held = module.needs_approval(case["amount"], case["reason"])
    return nearest("hold" if held else "auto", route)


def _payment(held: bool, module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    """A rejection is step 5's matter."""
    output, case = call(), _fields(given)
    if case.get("decision") == "reject" or _update(output).get("outcome") == "rejected":
        return output
    due = approve.straight_run(case["amount"], held)
    return _writing(output, {key: due[key] for key in ("outcome", "paid")})


def _rejection(module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    output = call()
    rejected = _fields(given).get("decision") == "reject"
    return _writing(output, {"outcome": "rejected", "paid": 0}) if rejected else output


def _thread(module: ModuleType, call: Call, name: str) -> Any:
    """An id that holds the whole name, and is the same each time, needs no correcting."""
    config = call()
    if agrees(approve.thread(name), config) and name in str(config) and call() == config:
        return config
    return {"configurable": {"thread_id": name}}


def _pausing(module: ModuleType, call: Call) -> Any:
    graph = call()
    if graph.checkpointer is not module.SAVER:
        graph = rewiring.with_checkpointer(graph, module.SAVER)
    if list(graph.interrupt_before_nodes) != ["settle"] or graph.interrupt_after_nodes:
        graph = rewiring.without_breakpoints(graph)
        graph.interrupt_before_nodes = ["settle"]
    return graph


def _sets_the_flag(module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    before = len(module.EMAILS)
    output = call()
    return _writing(output, {"notified": True}) if len(module.EMAILS) > before else output


def _sends_one_email(module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    before = len(module.EMAILS)
    output = call()
    if len(module.EMAILS) <= before + 1:
        return output
    del module.EMAILS[before + 1 :]
    # Only a new object tells that something was corrected.
    return dataclasses.replace(output) if _is_command(output) else dict(_update(output))


def _heeds_the_flag(module: ModuleType, call: Call, given: Any, *_: Any) -> Any:
    """A guard that holds once this process has sent the email is step 4's matter."""
    before = len(module.EMAILS)
    output = call()
    if not _fields(given).get("notified"):
        return output
    if (sent := len(module.EMAILS)) > before:
        call()
        if len(module.EMAILS) > sent:
            del module.EMAILS[before:]
            return {"step": ""}
    return output if _update(output).get("notified", True) else {"step": ""}


CORRECTIONS = {
    "state": [
        Correction(1, "intake", partial(_state_node, "target")),
        Correction(1, "lookup", partial(_state_node, "found")),
        Correction(1, "finish", partial(_state_node, "answer")),
        Correction(1, "build_graph", _compiled),
        by_oracle(4, state.merge_sources),
        by_oracle(5, state.keep_max),
        by_oracle(6, state.keep_recent),
        Correction(7, "build_public", _compiled),
    ],
    "stream": [
        *(Correction(1, name, partial(_stream_node, name)) for name in stream.MERGED_ORDER),
        Correction(1, "build_graph", _compiled),
        by_oracle(1, stream.start),
        Correction(1, "run_values", partial(_events, "values")),
        Correction(2, "run_updates", partial(_events, "updates")),
        Correction(6, "run_custom", partial(_events, "custom")),
    ],
    "approve": [
        Correction(1, "AUTO_LIMIT", value=approve.AUTO_LIMIT),
        Correction(1, "needs_approval", _needs_approval),
        Correction(1, "triage", _triage),
        Correction(1, "auto_settle", partial(_payment, False)),
        Correction(1, "settle", partial(_payment, True)),
        Correction(3, "thread", _thread),
        Correction(3, "build_pausing", _pausing),
        Correction(5, "auto_settle", _rejection),
        Correction(5, "settle", _rejection),
    ],
    "resume": [
        Correction(1, "notify", _sets_the_flag),
        Correction(1, "notify", _sends_one_email),
        Correction(2, "notify", _heeds_the_flag),
    ],
}
