"""Stand in for a tool: make up an ordinary result of the type that it returns."""

import ast
import contextlib
import copy
import functools
from collections.abc import Collection, Iterator
from typing import Any, Literal

from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt

from properties.audit import source
from properties.audit.core.case import Site
from properties.audit.core.events import ToolCall, Uninjected
from properties.audit.core.recording import Environment
from properties.audit.generate.json_form import to_json, typed
from properties.audit.generate.parts import Pick, first, picked
from properties.audit.generate.results import made_up, other_results, return_annotation
from properties.audit.generate.uses import UNKNOWN, fitted
from properties.audit.generate.watching import handed_out
from properties.audit.stand_ins import failures, services, tool_code, waits
from properties.compat.langchain.tools import ToolUse, tools_supervised_by
from properties.compat.langgraph.trace import current_call


def installed(environment: Environment) -> contextlib.AbstractContextManager[None]:
    harmful: dict[Any, tool_code.Behaviour] = {}

    @contextlib.contextmanager
    def supervise(use: ToolUse) -> Iterator[None]:
        mode, harmless = _mode(environment, use, harmful)
        record = environment.recording.record
        call = functools.partial(
            ToolCall, current_call.get(), use.name, use.arguments, mode, id=use.id
        )
        try:
            if mode == "stub":
                _answer(environment, use, harmless=harmless)
            yield
        except GraphBubbleUp:
            raise  # A pause: the call is recorded when it is resumed.
        except Exception as error:
            record(call(error=f"{type(error).__name__}: {error}"))
            raise
        record(call(result=use.result))

    def on_call(use: ToolUse) -> None:
        call, arguments = current_call.get(), dict.fromkeys(use.unfilled)
        state = use.arguments.get("state")
        if call and isinstance(state, dict) and _reads_state(use.function, call.shape.keys):
            arguments["state"] = state
        for name, value in arguments.items():
            location = source.defined_at(use.function)
            environment.recording.record(Uninjected(call, use.name, name, value, location))

    return tools_supervised_by(supervise, on_call)


def _reads_state(function: Any, keys: Collection[str]) -> bool:
    """Whether it looks one of the graph's keys up in its parameter `state`."""
    code = " ".join(map(ast.unparse, source.definitions(function)))
    return any(f"state[{key!r}]" in code or f"state.get({key!r}" in code for key in keys)


def _mode(
    environment: Environment, use: ToolUse, harmful: dict[Any, tool_code.Behaviour]
) -> tuple[Literal["stub", "real", "control"], bool]:
    """Whether the tool runs, and whether it is harmless."""
    if any(name in environment.options.real_tools for name in _names(use)):
        return "real", False
    # Reading is slow. A harmless tool is read again, since its module may have made a client since.
    key = use.name, getattr(use.function, "__code__", None)
    behaviour = harmful.get(key) or tool_code.read(use.function)
    if not behaviour.harmless:
        harmful[key] = behaviour
    if behaviour.only_steers and environment.options.stubs.keys().isdisjoint(_names(use)):
        return "control", True
    if behaviour.pauses:
        interrupt({"tool": use.name, "args": use.arguments})
    return "stub", behaviour.harmless


def _names(use: ToolUse) -> tuple[str, str]:
    """The options name a tool, or its function."""
    return use.name, getattr(use.function, "__name__", use.name)


def _answer(environment: Environment, use: ToolUse, *, harmless: bool) -> None:
    stubs, site = environment.options.stubs, environment.recording.next_site(f"tool {use.name}")
    if not harmless:
        environment.wait(waits.A_TOOL)
    failures.of_tool(environment, site, use.function, harmless=harmless)
    given = [stubs[name] for name in _names(use) if name in stubs]
    result = copy.deepcopy(given[0]) if given else _chosen(environment, use, site)
    if use.with_artifact:
        paired = isinstance(result, tuple | list) and len(result) == 2
        result = tuple(result) if paired else (result, None)
    use.result = result


def _chosen(environment: Environment, use: ToolUse, site: Site) -> Any:
    """A stored result is used for as long as the tool returns something of its form."""
    usual, recording = made_up(use.function), environment.recording
    plain, read = to_json(usual, whole=True), services.use_here(environment, f"tool {use.name}")

    others = other_results(use.function)

    def fits(stored: Any) -> bool:
        if stored in others:
            return True
        expected = fitted(plain, read, first)
        if isinstance(expected, dict) and isinstance(stored, dict):
            return stored.keys() >= expected.keys()
        return type(stored) is type(expected) or expected == UNKNOWN

    def drawn(pick: Pick) -> Any:
        other = pick("other", [*[None] * 2 * len(others), *others]) if others else None
        return fitted(plain, read, pick) if other is None else other

    chosen = recording.choose(site, picked(drawn), fits)
    value = usual if chosen == plain else typed(return_annotation(use.function), "", chosen)
    return handed_out(copy.deepcopy(value), read, environment.watching)
