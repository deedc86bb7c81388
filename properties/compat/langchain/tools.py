"""Take over the body of LangChain's tools. Their validation and callbacks still run."""

import copy
import functools
import inspect
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, Tool
from pydantic.fields import FieldInfo


@dataclass
class ToolUse:
    """One call of a tool. The real body is run only if `result` is left unset.

    `unfilled` has the arguments that the tool needs injected, and was not given.
    """

    name: str
    function: Callable[..., Any]
    with_artifact: bool
    arguments: dict[str, Any]
    id: str | None = None
    unfilled: tuple[str, ...] = ()
    result: Any = inspect.Parameter.empty

    @property
    def answered(self) -> bool:
        return self.result is not inspect.Parameter.empty


Supervise = Callable[[ToolUse], AbstractContextManager[None]]


@contextmanager
def tools_supervised_by(supervise: Supervise, on_call: Callable[[ToolUse], None]) -> Iterator[None]:
    """Run the body of every tool inside `supervise`, which may answer in its place.

    `on_call` comes first, before the tool checks its arguments.
    """
    with (
        patch.object(BaseTool, "run", _on_a_copy(BaseTool.run, _take_run, supervise, on_call)),
        patch.object(BaseTool, "arun", _on_a_copy(BaseTool.arun, _take_arun, supervise, on_call)),
    ):
        yield


@contextmanager
def call_repeated(
    name: str,
    arguments: dict[str, Any],
    others: Callable[[], Generator[dict[str, Any], None, None]],
) -> Iterator[None]:
    """Before that tool is called with these arguments, call it with each of the `others`.

    What LangGraph injects stays the same. The results and errors of those calls are dropped.
    """
    usual_run, usual_arun = BaseTool.run, BaseTool.arun
    is_repeating = False

    def inputs(tool: BaseTool, given: Any) -> Generator[dict[str, Any], None, None]:
        nonlocal is_repeating
        if is_repeating or tool.name != name or _arguments(tool, given) != arguments:
            return
        injected = {key: value for key, value in given.items() if key not in arguments}
        is_repeating = True
        try:
            with closing(others()) as chosen:
                yield from (copy.deepcopy(each) | injected for each in chosen)
        finally:
            is_repeating = False

    def run(tool: BaseTool, given: Any, *args: Any, **options: Any) -> Any:
        with closing(inputs(tool, given)) as varied:
            for other in varied:
                with suppress(Exception):
                    usual_run(tool, other, *args, **options)
        return usual_run(tool, given, *args, **options)

    async def arun(tool: BaseTool, given: Any, *args: Any, **options: Any) -> Any:
        with closing(inputs(tool, given)) as varied:
            for other in varied:
                with suppress(Exception):
                    await usual_arun(tool, other, *args, **options)
        return await usual_arun(tool, given, *args, **options)

    with patch.multiple(BaseTool, run=run, arun=arun):
        yield


def _on_a_copy(
    method: Callable[..., Any],
    take: Callable[..., dict[str, Any]],
    supervise: Supervise,
    on_call: Callable[[ToolUse], None],
) -> Callable[..., Any]:
    """The user's tool is never changed: a copy of it, with another body, takes the call."""
    method = inspect.unwrap(method)  # of two supervisors, only the inner one has a say

    @functools.wraps(method)
    def call(tool: BaseTool, tool_input: Any, *args: Any, **options: Any) -> Any:
        use = ToolUse(
            name=tool.name,
            function=_body(tool),
            with_artifact=tool.response_format == "content_and_artifact",
            arguments=_arguments(tool, tool_input),
            id=options.get("tool_call_id"),
            unfilled=_unfilled(tool, tool_input),
        )
        on_call(use)
        twin = tool.model_copy()
        vars(twin).update(take(tool, use, supervise))
        return method(twin, tool_input, *args, **options)

    return call


def _take_run(tool: BaseTool, use: ToolUse, supervise: Supervise) -> dict[str, Any]:
    @functools.wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        # An async tool refuses a plain call, whether or not it is stubbed.
        if isinstance(tool, StructuredTool | Tool) and tool.coroutine and not tool.func:
            return tool._run(*args, **kwargs)
        with supervise(use):
            if not use.answered:
                use.result = tool._run(*args, **kwargs)
        return use.result

    return {"_run": run}


def _take_arun(tool: BaseTool, use: ToolUse, supervise: Supervise) -> dict[str, Any]:
    @functools.wraps(tool._arun)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        with supervise(use):
            if not use.answered:
                use.result = await tool._arun(*args, **kwargs)
        return use.result

    return {"_arun": arun}


def _body(tool: BaseTool) -> Callable[..., Any]:
    if isinstance(tool, StructuredTool | Tool):
        return tool.func or tool.coroutine or tool._run
    return tool._run


def _arguments(tool: BaseTool, tool_input: Any) -> dict[str, Any]:
    """What the caller chose, without the state, store or runtime that LangGraph injects."""
    if not isinstance(tool_input, dict):
        return {"input": tool_input}
    injected = _injected(tool)
    return {name: value for name, value in tool_input.items() if name not in injected}


def _unfilled(tool: BaseTool, tool_input: Any) -> tuple[str, ...]:
    """The tool fills in the id of its call itself."""
    injected = _injected(tool) if isinstance(tool_input, dict) else ()
    return tuple(
        name
        for name, field in _fields(tool).items()
        if name in injected and name not in tool_input
        if field.is_required() and not _is_marked(field, InjectedToolCallId)
    )


def _injected(tool: BaseTool) -> set[str]:
    marked = (name for name, field in _fields(tool).items() if _is_marked(field, InjectedToolArg))
    return {*getattr(tool, "_injected_args_keys", ()), *marked}


def _fields(tool: BaseTool) -> dict[str, FieldInfo]:
    return getattr(tool.args_schema, "model_fields", {})


def _is_marked(field: FieldInfo, kind: type) -> bool:
    return any(issubclass(m if isinstance(m, type) else type(m), kind) for m in field.metadata)
