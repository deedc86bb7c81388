"""A learner's latest run as the input that a report shows, and as Python that repeats it."""

import inspect
import re
from types import ModuleType
from typing import Any

from langgraph.types import Command

from properties.audit.core.events import Answer, Edit, InjectedFault, ModelCall
from properties.audit.core.recording import Recording
from properties.audit.generate.json_form import to_json
from properties.authoring.program import imports_for
from properties.reference.jobs import CALL, SETUP
from properties.reference.side import Invocation, Side
from properties.reference.subject import Arguments, Caller, Parameter, Subject, split
from properties.safe_values import safe_repr

_MEMBER = re.compile(r"<(\w+\.\w+): [^<>]*>")
"""The `repr` of a member of an enum, which is no Python."""
_SHARED = {"model": "StandInModel()", "checkpointer": "MemorySaver()", "store": "InMemoryStore()"}


def arguments_of(subject: Subject, variant: int) -> dict[str, Any]:
    """The data with which a builder is called."""
    given = subject.variants[variant]
    return {p.name: given[p.name] for p in subject.parameters if p.is_data and p.name in given}


def input_of(learner: Side, variant: int) -> Any:
    """A single plain run is shown as its input alone."""
    subject = learner.subject
    runs = [_run(subject, recording) for recording in _recordings(learner)]
    arguments = arguments_of(subject, variant)
    if len({run["thread"] for run in runs}) < 2:
        runs = [{key: part for key, part in run.items() if key != "thread"} for run in runs]
    shown = runs[0] if len(runs) == 1 else {"turns": runs}
    shown = {"arguments": arguments, **shown} if arguments else shown
    return shown["input"] if shown.keys() == {"input"} else shown


def program(learner: Side, variant: int) -> str:
    writer, subject = _Writer(learner.module), learner.subject
    if subject.is_graph:
        lines = writer.runs(learner, subject.variants[variant])
    else:
        lines = [
            line for invocation in learner.invocations for line in writer.calls(subject, invocation)
        ]
    replies = [r for recording in _recordings(learner) for r in _replies(recording)]
    if replies and "model" not in writer.variables:  # the module makes a model of its own
        lines = ["with model.everywhere():", *(f"    {line}" for line in lines)]
    if replies or "model" in writer.variables:
        writer.variables["model"] = f"StandInModel([{', '.join(replies)}], seed=0)"
        lines.append("print(*model.calls, sep='\\n')")
    if "store" in writer.variables:
        lines.append("print(*store.search((), limit=100), sep='\\n')")
    return writer.program(lines)


def building(module: ModuleType, subject: Subject, variant: int) -> str:
    """Python that builds the step's graph."""
    writer, built = _Writer(module), subject.graph or subject
    arguments = built.variants[variant if built is subject else 0]
    return writer.program([f"print({writer.call(built, arguments)})"])


def _recordings(learner: Side) -> list[Recording]:
    return list(dict.fromkeys(invocation.recording for invocation in learner.invocations))


def _run(subject: Subject, recording: Recording) -> dict[str, Any]:
    given, name = to_json(recording.start.input), recording.trace.turn
    is_apart = name not in recording.case.turns
    if not subject.is_graph:
        given = {
            key: value for key, value in given.items() if key != CALL and (key != SETUP or value)
        }
    parts = {
        "context": to_json((recording.start if is_apart else recording.case.start).context),
        "model": [to_json(_reply(call)) for call in recording.so_far(ModelCall)],
        "answers": [to_json(answer.value) for answer in recording.so_far(Answer)],
        "edits": [to_json(edit.update) for edit in recording.so_far(Edit)],
    }
    told = {key: part for key, part in parts.items() if part}
    return {"thread": name if is_apart else "main", "input": given, **told}


def _reply(call: ModelCall) -> Any:
    calls = [{"tool": made["name"], "args": made["args"]} for made in call.reply.tool_calls]
    return calls or call.reply.content


def _replies(recording: Recording) -> list[str]:
    """As StandInModel takes them. Only a whole message may be one that no provider should send."""
    replies = []
    for event in recording.events:
        if isinstance(event, InjectedFault) and event.error:
            replies.append("ConnectionError()")
        elif isinstance(event, ModelCall) and recording.so_far(InjectedFault):
            reply = event.reply
            replies.append(f"AIMessage({reply.content!r}, tool_calls={reply.tool_calls!r})")
        elif isinstance(event, ModelCall):
            replies.append(repr(_reply(event)))
    return replies


class _Writer:
    """`variables` has the code for each one that the lines so far have used."""

    def __init__(self, module: ModuleType) -> None:
        self.variables: dict[str, str] = {}
        self._module, self._name = module, module.__name__

    def program(self, lines: list[str]) -> str:
        """The lines, after the imports and variables that they need."""
        order = sorted(self.variables, key=lambda name: name == "graph")
        lines = [*(f"{name} = {self.variables[name]}" for name in order), *lines]
        code, names = "\n".join(lines), vars(self._module).items()
        classes = (n for n, v in names if isinstance(v, type) and v.__module__ == self._name)
        imports = [
            f"from {self._name} import {name}"
            for name in classes
            if re.search(rf"\b{name}[(.]", code)
        ]
        imports += imports_for(code)
        return "\n".join([f"import {self._name}", *imports, *lines])

    def runs(self, learner: Side, arguments: Arguments) -> list[str]:
        lines, built = list[str](), self.call(learner.subject, arguments)
        is_compiled = learner.makeup.is_compiled
        self.variables["graph"] = built if is_compiled else f"{built}.compile(MemorySaver())"
        recordings = _recordings(learner)
        if len(recordings) < len(learner.invocations) and learner.makeup.checkpointer == "none":
            lines.append("graph.checkpointer = MemorySaver()")
        answers = {recording: recording.so_far(Answer) for recording in recordings}
        for recording, value, options in learner.invocations:
            code = repr(to_json(value, whole=True))
            if isinstance(value, Command) and value.update:
                code = f"Command(update={to_json(value.update)!r})"
            elif isinstance(value, Command) and answers[recording]:
                code = f"Command(resume={answers[recording].pop(0).value!r})"
            config = {"configurable": to_json(options["config"]["configurable"])}
            context = f", context={to_json(options['context'])!r}" if "context" in options else ""
            lines.append(f"print(graph.invoke({code}, {config!r}{context}))")
        return lines

    def calls(self, subject: Subject, invocation: Invocation) -> list[str]:
        given = to_json(invocation.value, whole=True)
        config = {"configurable": to_json(invocation.options["config"]["configurable"])}
        setup = {function.name: function for function in subject.setup}
        earlier = [self.call(setup[call[CALL]], call, config) for call in given.get(SETUP, ())]
        return [*earlier, f"print({self.call(subject, given, config)})"]

    def call(self, subject: Subject, given: Arguments, config: Any = None) -> str:
        path = f"{self._name}.{subject.name}"
        if subject.kind in ("graph", "class", "constant"):
            return path
        codes = {}
        for parameter in subject.parameters:
            if parameter.is_passed(subject, given):
                codes[parameter.name] = self._argument(subject, parameter, given, config)
        if subject.kind == "tool":
            pairs = ", ".join(f"{name!r}: {code}" for name, code in codes.items())
            return f"{path}.invoke({{{pairs}}})"
        by_place, by_name = split(subject, codes)
        call = f"{path}({', '.join([*by_place, *(f'{n}={c}' for n, c in by_name.items())])})"
        function = getattr(self._module, subject.name, None)
        return f"asyncio.run({call})" if inspect.iscoroutinefunction(function) else call

    def _argument(
        self, subject: Subject, parameter: Parameter, given: Arguments, config: Any
    ) -> str:
        match supply := parameter.supply:
            case "graph" if subject.graph:
                self.variables["graph"] = self.call(subject.graph, subject.graph.variants[0])
                return "graph"
            case "model" | "checkpointer" | "store":
                self.variables[supply] = _SHARED[supply]
                return supply
            case "tools":
                return f"[{', '.join(f'{self._name}.{name}' for name in subject.tools)}]"
            case "config":
                return repr(config or {"configurable": {}})
        code = _MEMBER.sub(r"\1", safe_repr(Caller(self._module).data(parameter, given)))
        if supply == "runtime":
            self.variables["store"] = _SHARED["store"]
            return f"Runtime(context={code}, store=store)"
        return code
