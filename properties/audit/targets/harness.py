"""Set the stage for one audit, carry it out, and put everything back."""

import asyncio
import contextlib
import inspect
import random
import threading
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langgraph.graph import StateGraph

from properties.audit import source, stand_ins
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult
from properties.audit.core.runner import Runner
from properties.audit.core.search import Auditor
from properties.audit.stand_ins.functions import Recorder
from properties.audit.stand_ins.network import Firewall
from properties.compat.langgraph import graphs
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.tracer import Tracer
from properties.errors import UsageError
from properties.isolation.guard import Guard
from properties.safe_values import safe_repr

Load = Callable[[], tuple[Any, dict[str, Any]]]
"""Gives the target, and the namespace that it came from."""

# What an audit patches is shared by the whole process.
_ONE_AT_A_TIME = threading.Lock()


def audit_target(name: str, load: Load, options: Options) -> AuditResult:
    with contextlib.ExitStack() as stage:
        stage.enter_context(_ONE_AT_A_TIME)
        stage.callback(random.setstate, random.getstate())
        stage.enter_context(warnings.catch_warnings(action="ignore"))
        firewall = stage.enter_context(Firewall(active=not options.allow_network))
        stage.enter_context(stand_ins.offline(options.real_tools, options.stubs))
        recorder = stage.enter_context(Recorder(options))
        guard = Guard(options.timeout)
        try:
            recorder.replace()
            target, namespace = load()
            recorder.replace([namespace] if namespace else _scopes_of_factory(target))
            built = _built(name, target, options, guard)
        except UsageError as error:
            raise _with_blocked(error, firewall) from error.__cause__
        at_import = list(firewall.attempts)
        if isinstance(built, StateGraph):
            built, options = _compiled(name, built), replace(options, served=True)
        recorder.replace(_scopes(Shape(built)))
        recorder.require_all()
        runner = Runner(
            tracer=stage.enter_context(Tracer(built)),
            options=options,
            guard=guard,
            firewall=firewall,
            recorder=recorder,
            loop=asyncio.Runner(),
        )
        auditor = Auditor(runner, at_import)

        def work() -> None:
            try:
                auditor.work()
            finally:
                runner.loop.close()

        return auditor.result(name, guard.run(work))


def _built(name: str, target: Any, options: Options, guard: Guard) -> Any:
    """The graph itself, or the one that a function returns."""
    made = [target]

    def make() -> None:
        made.append(_call_factory(target, options))

    if not _is_graph(target) and callable(target) and not hasattr(target, "invoke"):
        try:
            hang = guard.run(make)
        except (Exception, SystemExit) as error:
            where = source.raised_at(error)
            raise UsageError(
                f"Calling {name} raised {safe_repr(error)}{f' at {where}' if where else ''}."
            ) from error
        if hang:
            raise UsageError(f"{name} {hang.what}, at {source.innermost(hang.stack)}.")
    if not _is_graph(made[-1]):
        verb = "is" if len(made) == 1 else "returns"
        raise UsageError(
            f"{name} {verb} a {type(made[-1]).__name__}. The audit takes a StateGraph, compiled "
            "or not, or a function that returns one."
        )
    return made[-1]


def _call_factory(factory: Any, options: Options) -> Any:
    """Call it as a LangGraph server would: with a config if it needs one, awaited or entered."""
    config = {"configurable": options.context if isinstance(options.context, dict) else {}}
    parameter = inspect.signature(factory).parameters.get("config")
    wanted = parameter and (parameter.default is parameter.empty or config["configurable"])
    made = factory(config=config) if wanted else factory()

    async def settle() -> Any:
        if isinstance(made, contextlib.AbstractAsyncContextManager):
            async with made as graph:
                return graph
        return await made

    if inspect.isawaitable(made) or isinstance(made, contextlib.AbstractAsyncContextManager):
        return asyncio.run(settle())
    if isinstance(made, contextlib.AbstractContextManager):
        with made as graph:
            return graph
    return made


def _compiled(name: str, builder: Any) -> Any:
    """Compiling marks a builder, and the user's object is not to change."""
    twin = object.__new__(type(builder))
    vars(twin).update(
        {key: dict(part) if type(part) is dict else part for key, part in vars(builder).items()}
    )
    try:
        return twin.compile()
    except Exception as error:
        raise UsageError(f"{name} does not compile: {error}") from error


def _is_graph(candidate: Any) -> bool:
    return isinstance(candidate, StateGraph) or graphs.is_compiled(candidate)


def _scopes(root: Shape) -> list[dict[str, Any]]:
    """Where the graph's own functions look names up."""
    shapes = [shape for _, shape in root.walk()]
    runnables = [node for shape in shapes for node in shape.nodes.values()]
    runnables += [router.runnable for shape in shapes for router in shape.routers]
    functions = [function for each in runnables for function, _ in source.user_functions(each)]
    modules = {id(function.__globals__): function.__globals__ for function in functions}
    return [*modules.values(), *map(source.enclosed, functions)]


def _scopes_of_factory(target: Any) -> list[dict[str, Any]]:
    return [target.__globals__] if inspect.isfunction(target) else []


def _with_blocked(error: UsageError, firewall: Firewall) -> UsageError:
    if not firewall.attempts:
        return error
    return UsageError(
        f"{error} The audit blocked its connection to {firewall.attempts[-1].address}. Replace "
        "that call with --stub and a dotted path, or let it through with --allow-network."
    )
