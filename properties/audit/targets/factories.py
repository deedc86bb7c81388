"""Get the graph from a target, which may be a function, as a LangGraph server would."""

import asyncio
import contextlib
import inspect
import re
from typing import Any

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import StateGraph
from langgraph.store.memory import InMemoryStore

from properties.audit import source
from properties.audit.core.run import Run
from properties.audit.instrument.spying import Spy
from properties.compat.langgraph import driving, functional, graphs
from properties.compat.langgraph.server import Server
from properties.errors import UsageError
from properties.safe_values import safe_repr
from properties.sameness import fields


def built(
    name: str,
    target: Any,
    run: Run,
    loop: asyncio.Runner,
    resources: contextlib.AsyncExitStack,
) -> Any:
    """A factory that is a context manager stays open until `resources` is closed on `loop`."""
    made = [target]

    async def call() -> Any:
        return _call(target, run)

    async def opened(manager: Any) -> Any:
        if isinstance(manager, contextlib.AbstractAsyncContextManager):
            return await resources.enter_async_context(manager)
        return await manager

    def make() -> None:
        # Outside a server, a factory may start a loop of its own.
        result = loop.run(call()) if run.options.served else _call(target, run)
        if inspect.isawaitable(result) or hasattr(result, "__aenter__"):
            result = loop.run(opened(result))
        elif isinstance(result, contextlib.AbstractContextManager):
            result = resources.enter_context(result)
        made.append(result)

    if not is_graph(target) and callable(target) and not hasattr(target, "invoke"):
        try:
            hang = run.process.guard.run(make)
        except (KeyboardInterrupt, UsageError):
            raise
        except BaseException as error:
            at = source.at_place_of(error)
            raise UsageError(f"Calling {name} raised {safe_repr(error)}{at}.") from error
        if hang:
            raise UsageError(f"{name} {hang.what}, at {source.innermost(hang.stack)}.")
    if not is_graph(made[-1]):
        verb = "is" if len(made) == 1 else "returns"
        raise UsageError(
            f"{name} {verb} a {type(made[-1]).__name__}. The audit takes a StateGraph, compiled "
            "or not, an @entrypoint, or a function that returns one."
        )
    return functional.as_graph(made[-1]) if functional.is_entrypoint(made[-1]) else made[-1]


def is_graph(candidate: Any) -> bool:
    is_state_graph = isinstance(candidate, StateGraph) or graphs.is_compiled(candidate)
    return is_state_graph or functional.is_entrypoint(candidate)


def _call(factory: Any, run: Run) -> Any:
    """Its parameters are told by their annotations. Outside a server, also by their names."""
    given = next(iter(run.options.users), None)
    settings = given if isinstance(given, dict) else {}
    server = run.options.server or Server()
    # A server also calls a factory just to read its schema, and may then get a placeholder.
    for_a_run = {"__is_for_execution__": True}
    config = {
        "configurable": {**driving.SERVER_SETTINGS, **for_a_run, **server.settings, **settings}
    }
    spy = Spy()
    if run.options.contexts:
        config["configurable"] = spy.wrap(config["configurable"])
    if run.options.served:
        run.settings_of_factory = config["configurable"]
    parameters = inspect.signature(factory).parameters.values()
    named = [
        each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    arguments: dict[inspect.Parameter, Any] = {}
    for each in named:
        kind, required = str(each.annotation), each.default is each.empty
        wants_config = "RunnableConfig" in kind or (
            each.name == "config" and (required or settings)
        )
        if "ServerRuntime" in kind or "_ExecutionRuntime" in kind:
            arguments[each] = _runtime(spy.wrap(given), server.settings.get("langgraph_auth_user"))
        elif re.search("checkpoint(er)?$|saver", each.name) and each.default in (None, each.empty):
            arguments[each] = MemorySaver()
        elif each.name == "store" and required:
            arguments[each] = InMemoryStore()
        elif wants_config or (required and run.options.served):
            arguments[each] = config
    by_place = [value for each, value in arguments.items() if each.kind is each.POSITIONAL_ONLY]
    by_name = {e.name: value for e, value in arguments.items() if e.kind is not e.POSITIONAL_ONLY}
    made = factory(*by_place, **by_name)
    users = [fields(context) or {} for context in run.options.contexts]
    for key in {key: None for user in users for key in user}:
        if spy.has_read(key) and any(user.get(key) != users[0].get(key) for user in users):
            raise UsageError(
                f"{factory.__name__} builds its graph from {key!r}, so that graph is of one user. "
                "Audit it with one --context at a time."
            )
    return made


def _runtime(context: Any, user: Any) -> Any:
    from langgraph_sdk.runtime import _ExecutionRuntime

    return _ExecutionRuntime(
        access_context="threads.create_run", store=InMemoryStore(), context=context, user=user
    )
