"""Stand in for a tool: make up an ordinary result of the type that it returns."""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any, Literal

from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt

from properties.audit.core.events import ToolCall
from properties.audit.core.recording import Environment
from properties.audit.generate.json_form import to_json, typed
from properties.audit.generate.parts import first, picked
from properties.audit.generate.results import made_up, return_annotation
from properties.audit.generate.uses import UNKNOWN, fitted
from properties.audit.generate.watching import handed_out
from properties.audit.stand_ins import services, tool_code
from properties.compat.langchain.tools import ToolUse, tools_supervised_by
from properties.compat.langgraph.trace import current_call


def installed(environment: Environment) -> contextlib.AbstractContextManager[None]:
    harmful: dict[Any, tool_code.Behaviour] = {}

    @contextlib.contextmanager
    def supervise(use: ToolUse) -> Iterator[None]:
        mode, record = _prepare(environment, use, harmful), environment.recording.record
        call = functools.partial(ToolCall, current_call.get(), use.name, use.arguments, mode)
        try:
            yield
        except GraphBubbleUp:
            raise  # A pause: the call is recorded when it is resumed.
        except Exception as error:
            record(call(error=f"{type(error).__name__}: {error}"))
            raise
        record(call(result=use.result))

    return tools_supervised_by(supervise)


def _prepare(
    environment: Environment, use: ToolUse, harmful: dict[Any, tool_code.Behaviour]
) -> Literal["stub", "real", "control"]:
    """Decide whether the tool runs. The options name it, or its function."""
    options, names = environment.options, (use.name, getattr(use.function, "__name__", use.name))
    if any(name in options.real_tools for name in names):
        return "real"
    # Reading is slow. A harmless tool is read again, since its module may have made a client since.
    key = use.name, getattr(use.function, "__code__", None)
    behaviour = harmful.get(key) or tool_code.read(use.function)
    if not behaviour.harmless:
        harmful[key] = behaviour
    given = [options.stubs[name] for name in names if name in options.stubs]
    if behaviour.only_steers and not given:
        return "control"
    if behaviour.pauses:
        interrupt({"tool": use.name, "args": use.arguments})
    result = copy.deepcopy(given[0]) if given else _chosen(environment, use)
    if use.with_artifact:
        paired = isinstance(result, tuple | list) and len(result) == 2
        result = tuple(result) if paired else (result, None)
    use.result = result
    return "stub"


def _chosen(environment: Environment, use: ToolUse) -> Any:
    """A stored result is used for as long as the tool returns something of its form."""
    usual, recording = made_up(use.function), environment.recording
    plain, read = to_json(usual, whole=True), services.use_here(environment, f"tool {use.name}")

    def fits(stored: Any) -> bool:
        expected = fitted(plain, read, first)
        if isinstance(expected, dict) and isinstance(stored, dict):
            return stored.keys() >= expected.keys()
        return type(stored) is type(expected) or expected == UNKNOWN

    options = picked(lambda pick: fitted(plain, read, pick))
    chosen = recording.choose(recording.next_site(f"tool {use.name}"), options, fits)
    value = usual if chosen == plain else typed(return_annotation(use.function), "", chosen)
    return handed_out(copy.deepcopy(value), read, environment.watching)
