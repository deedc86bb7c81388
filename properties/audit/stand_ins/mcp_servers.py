"""Stand in for MCP servers. One that is the project's own Python gives its tools' real schemas.

Its file is run once, up to where it would start to serve. Its tools are stubbed.
"""

import asyncio
import contextlib
import functools
import importlib.util
import logging
import os
import runpy
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

from langchain_core.tools import BaseTool, StructuredTool

from properties.audit import source
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.stand_ins.patching import once_imported

_WAYS_TO_SERVE = ("run", "run_async", "run_stdio_async")


class _Serving(BaseException):
    """Ends the server's file, and carries its server."""


class _Session:
    """All that the adapters ask of a session, since no tool of it is called."""

    def __init__(self, tools: Sequence[Any]) -> None:
        self._tools = list(tools)

    async def initialize(self) -> None:
        pass

    async def list_tools(self, *_: Any, **__: Any) -> Any:
        return SimpleNamespace(tools=self._tools, nextCursor=None)


def installed(run: Run) -> contextlib.AbstractContextManager[None]:
    known: dict[str, Sequence[Any] | None] = {}

    def tools_of(connection: Mapping[str, Any]) -> Sequence[Any] | None:
        key = repr([connection.get(name) for name in ("command", "args", "cwd")])
        if key not in known:
            known[key] = _listed(run, connection)
        return known[key]

    def patch_sessions(module: Any) -> contextlib.AbstractContextManager[object]:
        original = module._create_stdio_session

        @contextlib.asynccontextmanager
        async def session(**connection: Any) -> AsyncIterator[Any]:
            if (tools := tools_of(connection)) is not None:
                yield _Session(tools)
                return
            async with original(**connection) as real:
                yield real

        return mock.patch.object(module, "_create_stdio_session", session)

    def patch_client(module: Any) -> contextlib.AbstractContextManager[object]:
        original = module.MultiServerMCPClient.get_tools

        async def get_tools(client: Any, *, server_name: str | None = None) -> list[BaseTool]:
            connections = getattr(client, "connections", {})
            names = [name for name in connections if server_name in (None, name)]
            own = [name for name in names if tools_of(connections[name]) is not None]
            tools = [tool for name in own for tool in await original(client, server_name=name)]
            if own and own == names:
                return tools
            return [*tools, StructuredTool.from_function(remote_tool)]

        return mock.patch.object(module.MultiServerMCPClient, "get_tools", get_tools)

    patches = {
        "langchain_mcp_adapters.sessions": patch_sessions,
        "langchain_mcp_adapters.tools": _stubbing,
        "langchain_mcp_adapters.client": patch_client,
    }
    return once_imported(patches)


def remote_tool(query: str) -> str:
    """A tool of a server."""
    raise NotImplementedError  # it is not the user's own, so it is stubbed


async def _server_tool(**arguments: Any) -> str:
    raise NotImplementedError  # likewise


def _stubbing(module: Any) -> contextlib.AbstractContextManager[object]:
    original = module.convert_mcp_tool_to_langchain_tool

    def convert(*args: Any, **options: Any) -> Any:
        stubbed = {"coroutine": _server_tool, "response_format": "content"}
        return original(*args, **options).model_copy(update=stubbed)

    return mock.patch.object(module, "convert_mcp_tool_to_langchain_tool", convert)


@own_work
def _listed(run: Run, connection: Mapping[str, Any]) -> Sequence[Any] | None:
    """None for any other server, or for one that does not start in this environment."""
    if not (command := _own_command(connection)):
        return None
    recording, run.recording = run.recording, Recording()
    try:
        # The file may start an event loop, and this thread has one running.
        with _as_its_process(command, connection.get("env") or {}), ThreadPoolExecutor(1) as pool:
            return pool.submit(_run_and_list, command[0]).result()
    finally:
        run.recording = recording


def _own_command(connection: Mapping[str, Any]) -> list[str]:
    """The user's file that a command runs, by its path or with `-m`, and then its arguments."""
    words = [str(word) for word in (connection.get("command"), *connection.get("args", ()))]
    folder = Path(connection.get("cwd") or ".")
    for place, word in enumerate(words):
        file = folder / word
        if words[place - 1] == "-m":
            with contextlib.suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(word)
                if spec and spec.submodule_search_locations:
                    spec = importlib.util.find_spec(f"{word}.__main__")
                if spec and spec.origin and source.is_own(spec.origin):
                    return [spec.name, *words[place + 1 :]]
        elif file.suffix == ".py" and os.path.isfile(file) and source.is_own(str(file.resolve())):  # noqa: PTH113 (a word may be too long for a path)
            return [str(file.resolve()), *words[place + 1 :]]
    return []


@contextlib.contextmanager
def _as_its_process(command: list[str], variables: Mapping[str, str]) -> Iterator[None]:
    def stop(server: Any, *_: Any, **__: Any) -> None:
        raise _Serving(server)

    def not_serving(module: Any) -> contextlib.ExitStack:
        patches = contextlib.ExitStack()
        for name in filter(functools.partial(hasattr, module.FastMCP), _WAYS_TO_SERVE):
            patches.enter_context(mock.patch.object(module.FastMCP, name, stop))
        return patches

    folders = [str(Path(command[0]).parent)] if command[0].endswith(".py") else []
    with (
        once_imported({"mcp.server.fastmcp": not_serving, "fastmcp": not_serving}),
        mock.patch.object(sys, "argv", command),
        mock.patch.object(sys, "path", [*folders, *sys.path]),
        mock.patch.dict(os.environ, variables),
        mock.patch.object(logging, "basicConfig", lambda **_: None),  # a server turns logs on
    ):
        yield


def _run_and_list(program: str) -> Sequence[Any] | None:
    execute: Any = runpy.run_path if program.endswith(".py") else runpy.run_module
    try:
        execute(program, run_name="__main__")
    except _Serving as serving:
        return asyncio.run(_tools(serving.args[0]))
    except (Exception, SystemExit):  # it may be meant for an environment of its own
        return None
    return None


async def _tools(server: Any) -> Sequence[Any]:
    if type(server).__module__.startswith("mcp.") or "fastmcp" not in sys.modules:
        tools: Sequence[Any] = await server.list_tools()
        return tools
    listed = await (getattr(server, "list_tools", None) or server.get_tools)()
    return [
        tool.to_mcp_tool() for tool in (listed.values() if isinstance(listed, dict) else listed)
    ]
