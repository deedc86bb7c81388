"""What a run does to the world, or shows it: `effects-once`, `crash-window` and `private`."""

from collections.abc import Iterator
from typing import Any

from properties.audit import source
from properties.audit.core.history import Run
from properties.audit.core.runner import Runner
from properties.audit.laws import places
from properties.audit.laws.wording import Violation, capital, show
from properties.audit.stand_ins.functions import Effect
from properties.compat.langgraph.trace import Call
from properties.sameness import fields, same

_MAX_DEPTH = 12


def effects_once(run: Run, runner: Runner) -> Iterator[Violation]:
    effects = _effects(run) if run.paused else []
    for position, first in enumerate(effects):
        if first.call is None or _finished_beside_a_pause(run, first.call):
            continue
        reruns = [
            later
            for later in effects[position + 1 :]
            if later.call
            and (later.name, later.location) == (first.name, first.location)
            and later.call.resumes > first.call.resumes
            and later.call.place == first.call.place
        ]
        repeated = any(same(later.arguments, first.arguments) for later in reruns)
        if repeated or (reruns and _arguments_vary(run, runner, position, first)):
            yield Violation(
                law="effects-once",
                about=(first.call.node, first.name),
                message=f"{capital(first.call.title)} called {first.name} with "
                f"{show(first.arguments)} before a pause, and called it again when resumed.",
                location=first.location,
                node=first.call.path,
            )


def crash_window(run: Run, _: Runner) -> Iterator[Violation]:
    for effect in _effects(run):
        if effect.call:
            yield Violation(
                law="crash-window",
                about=(effect.call.node, effect.name),
                message=f"If the process dies after {effect.call.title} calls {effect.name} and "
                "before the next checkpoint, a resume calls it again.",
                location=effect.location,
                node=effect.call.path,
            )


def private(run: Run, runner: Runner) -> Iterator[Violation]:
    if not runner.options.private:
        return
    streamed = runner.straight(run.example, streaming=True, detailed=False, limit=run.limit)
    for key in runner.options.private:
        outlets = ["the result of invoke()"] if _holds(run.result, key) else []
        for namespace, mode, data in streamed.events:
            # An update is keyed by node, and a node may have the name of a key.
            if _holds(list(data.values()) if mode == "updates" else data, key):
                outlets.append(f"the {mode} stream" + (" with subgraphs=True" if namespace else ""))
        if outlets:
            plain = [each for each in outlets if not each.endswith("subgraphs=True")]
            node, location = _origin(run, key)
            yield Violation(
                law="private",
                about=(key,),
                message=f"The private key {key!r} comes out in "
                f"{' and in '.join(sorted(set(plain or outlets)))}.",
                location=location,
                node=node,
                key=key,
            )


def _effects(run: Run) -> list[Effect]:
    """The declared effects, then the calls of tools, each with the innermost node that made it."""
    tools = []
    for moment, event in enumerate(run.play.events):
        if any(event is each for each in run.play.effects):
            tool: Any = event
            during = [call for call in run.trace.calls if call.span[0] <= moment < call.span[1]]
            named = [call for call in during if call.path == tool.node] or during
            # Runs of one node that overlap are told apart by the call that they were sent.
            sent = [call for call in named if tool.call_id and tool.call_id in repr(call.given)]
            call = next(reversed(sent or named), None)
            where = places.of_node(call.shape, call.node) if call else ""
            tools.append(Effect(f"the tool {tool.name}", tool.arguments, call, where))
    return [*run.effects, *tools]


def _finished_beside_a_pause(run: Run, call: Call) -> bool:
    """LangGraph keeps such a node's writes. Old versions now and then lose them, in a race."""
    beside = (other for other in run.trace.calls if other.parent is call.parent and other.pauses)
    return call.finished and any(other.step == call.step for other in beside)


def _arguments_vary(run: Run, runner: Runner, position: int, effect: Effect) -> bool:
    """Whether the call holds something like the time, so that no repeat could be equal."""
    again = _effects(runner.straight(run.example, limit=run.limit))[position : position + 1]
    return any(
        each.name == effect.name and not same(each.arguments, effect.arguments) for each in again
    )


def _holds(value: Any, key: str, depth: int = _MAX_DEPTH) -> bool:
    if depth == 0:
        return False
    if isinstance(value, list | tuple):
        return any(_holds(item, key, depth - 1) for item in value)
    parts = fields(value) or {}
    return key in parts or any(_holds(item, key, depth - 1) for item in parts.values())


def _origin(run: Run, key: str) -> tuple[str | None, str]:
    """A node that put the key in the state, and its line."""
    for visit, step in reversed(list(run.trace.steps())):
        for write in step.writes:
            call = run.trace.call_for(write.task)
            is_new = not same(step.before.get(write.key), write.value)
            holds = is_new and _holds({write.key: write.value}, key)
            if call and holds and source.user_functions(call.runnable):
                return call.path, places.of_node(visit.shape, call.node, key)
    return None, places.of_key(run.trace.visits[0].shape, key) if run.trace.visits else ""
