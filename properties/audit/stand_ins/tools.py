"""Run each tool and record what it did, or make up a result for one that is not to run."""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

from langgraph.errors import GraphBubbleUp

from properties.audit import source, syntax
from properties.audit.core.case import Site
from properties.audit.core.events import Effect, ToolCall, Uninjected
from properties.audit.core.faults import SUFFIX
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.generate.annotations import is_record, is_valid_json
from properties.audit.generate.json_form import to_json, typed
from properties.audit.generate.parts import picked
from properties.audit.generate.results import made_up, return_annotation
from properties.audit.generate.uses import fitted
from properties.audit.generate.watching import handed_out
from properties.audit.instrument.instrumenter import Instrumenter
from properties.audit.stand_ins import failures, services, waits
from properties.audit.stand_ins.memory import Memory
from properties.compat.langchain.tools import ToolUse, tools_supervised_by
from properties.compat.langgraph.trace import current_call

# Their tools only wrap a runnable, a retriever or a function that they are given.
_FRAMEWORKS = ("langchain_core", "langchain", "langgraph")


def installed(
    run: Run, memory: Memory, instrumenter: Instrumenter
) -> contextlib.AbstractContextManager[None]:
    @contextlib.contextmanager
    def supervise(use: ToolUse) -> Iterator[None]:
        recording = run.recording
        site = recording.next_site(f"tool {use.name}")
        runs = not _is_stubbed(run, use, site)
        call = functools.partial(
            ToolCall,
            current_call.get(),
            use.name,
            use.arguments,
            "real" if runs else "stub",
            id=use.id,
            site=site,
            is_own=_is_own(use),
        )
        first_event, before = len(recording.events), memory.snapshot()

        def record(**outcome: Any) -> None:
            within = recording.events[first_event:]
            effects = tuple(event for event in within if isinstance(event, Effect))
            # A tool's own calls of nodes and tools are judged one by one.
            is_leaf = all(event.call is current_call.get() for event in within)
            # So is each of its requests.
            has_written = any(effect.is_write for effect in effects)
            has_acted = is_leaf and (has_written or memory.has_changed(before))
            if not runs:
                has_acted = "error" not in outcome
            elif has_acted:
                outcome["kept"] = tuple(memory.added(before))
            recording.record(call(effects=effects * is_leaf, has_acted=has_acted, **outcome))

        try:
            if not runs:
                _answer(run, use, site)
            yield
        except GraphBubbleUp:
            raise  # A pause: the call is recorded when it is resumed.
        except Exception as error:
            record(error=f"{type(error).__name__}: {error}", raised=error)
            raise
        record(result=use.result)

    @own_work
    def on_call(use: ToolUse) -> None:
        instrumenter.cover(function for function, _ in source.user_functions(use.function))
        call = current_call.get()
        # Any dict may have been meant for the graph's state.
        dicts = {name: value for name, value in use.arguments.items() if isinstance(value, dict)}
        annotations = getattr(use.function, "__annotations__", {})
        states = [schema for schema in (call.shape.schemas if call else ()) if is_record(schema)]
        for name, value in (dicts | dict.fromkeys(use.unfilled)).items():
            is_state = any(annotations.get(name) in (state, state.__name__) for state in states)
            location = syntax.defined_at(use.function)
            run.recording.record(Uninjected(call, use.name, name, value, location, is_state))

    return tools_supervised_by(supervise, on_call)


def _is_stubbed(run: Run, use: ToolUse, site: Site) -> bool:
    """An installed package's tool runs only if it is part of the graph's own machinery."""
    options, decisions = run.options, run.recording.case.decisions
    if any(name in options.real_tools for name in _names(use)):
        return False
    if any(name in options.stubs or name in options.effects for name in _names(use)):
        return True
    if site in decisions or site + SUFFIX in decisions:  # a stored case has its result
        return True
    package = source.package_of(_file_of(use))
    return not (_is_own(use) or _takes_from_graph(use) or package in _FRAMEWORKS)


def _takes_from_graph(use: ToolUse) -> bool:
    declared = str(getattr(use.function, "__annotations__", ""))
    return any(kind in declared for kind in ("Injected", "ToolRuntime", "Command"))


def _is_own(use: ToolUse) -> bool:
    functions = source.user_functions(use.function)
    return any(source.is_own_function(function) for function, _ in functions)


def _file_of(use: ToolUse) -> str:
    code = getattr(getattr(use.function, "func", use.function), "__code__", None)
    return code.co_filename if code else ""


def _names(use: ToolUse) -> tuple[str, str]:
    """The options name a tool, or its function."""
    return use.name, getattr(use.function, "__name__", use.name)


def _answer(run: Run, use: ToolUse, site: Site) -> None:
    stubs = run.options.stubs
    waits.wait(run, waits.A_TOOL)
    failures.of_tool(run.recording, site)
    given = [stubs[name] for name in _names(use) if name in stubs]
    result = copy.deepcopy(given[0]) if given else _made_up_result(run, use, site)
    if use.with_artifact:
        paired = isinstance(result, tuple | list) and len(result) == 2
        result = tuple(result) if paired else (result, None)
    use.result = result


@own_work
def _made_up_result(run: Run, use: ToolUse, site: Site) -> Any:
    """Of the type that the tool returns, with all that its caller reads."""
    usual = made_up(use.function)
    plain, read = to_json(usual, whole=True), services.use_here(run, f"tool {use.name}")

    def fits(stored: Any) -> bool:
        return type(stored) is type(plain) or is_valid_json(return_annotation(use.function), stored)

    results = picked(lambda pick: fitted(plain, read, pick))
    chosen = run.recording.choose(site, results, fits)
    value = usual if chosen == plain else typed(return_annotation(use.function), "", chosen)
    return handed_out(copy.deepcopy(value), read, run.watching)
