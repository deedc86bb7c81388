"""Put the stand-ins in place, load a target, audit it, and put everything back."""

import asyncio
import contextlib
import difflib
import inspect
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from langgraph.graph import StateGraph

from properties.audit import source
from properties.audit.core.events import Connection
from properties.audit.core.law import Seen
from properties.audit.core.options import Options
from properties.audit.core.recording import Environment, Recording
from properties.audit.core.replay import Replay
from properties.audit.core.results import AuditResult, Finding
from properties.audit.core.runner import Runner
from properties.audit.core.search import Search
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import each_input
from properties.audit.laws import LAWS
from properties.audit.stand_ins import chance, models, network, scheduler, tools
from properties.audit.stand_ins.functions import Functions
from properties.audit.targets.self_check import check_probes
from properties.compat.hypothesis import isolated_generation
from properties.compat.langgraph import graphs
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.tracer import Tracer
from properties.errors import UsageError
from properties.isolation.guard import Guard
from properties.safe_values import safe_repr

Load = Callable[[], tuple[Any, dict[str, Any]]]
"""Gives the target, and the namespace that it came from."""

# A later one wraps an earlier one, so a node is seeded once its turn has come.
_STAND_INS = (network, models, tools, chance, scheduler)
# What an audit patches is shared by the whole process.
_ONE_AT_A_TIME = threading.Lock()


def audit_target(
    name: str, load: Load, options: Options, replaying: Sequence[Finding] = ()
) -> AuditResult:
    """Search for findings, or with `replaying` run just their cases."""
    _require_laws(options.ignore)
    with prepared(name, load, options) as (runner, seen):
        job = Replay(runner, seen, replaying) if replaying else Search(runner, seen)

        def work() -> None:
            try:
                job.work()
            finally:
                runner.loop.close()

        return job.result(name, runner.environment.guard.run(work))


@contextlib.contextmanager
def stand_ins(options: Options) -> Iterator[Environment]:
    environment = Environment(options, Guard(options.timeout))
    with contextlib.ExitStack() as stack:
        stack.enter_context(isolated_generation())
        for each in _STAND_INS:
            stack.enter_context(each.installed(environment))
        yield environment


@contextlib.contextmanager
def prepared(name: str, load: Load, options: Options) -> Iterator[tuple[Runner, Seen]]:
    with (
        _ONE_AT_A_TIME,
        warnings.catch_warnings(action="ignore"),
        stand_ins(options) as environment,
        Functions(environment) as functions,
    ):
        try:
            functions.replace()
            target, namespace = load()
            functions.replace([namespace] if namespace else _scopes_of_factory(target))
            built = _built(name, target, options, environment.guard)
        except UsageError as error:
            raise _with_blocked(error, environment.recording) from error.__cause__
        blocked = environment.recording.so_far(Connection)
        check_probes(environment)
        if isinstance(built, StateGraph):
            built, options = _compiled(name, built), replace(options, served=True)
        functions.replace(_scopes(Shape(built)))
        functions.require_all()
        with Tracer(built) as tracer:
            options = replace(options, inputs=each_input(tracer.root, options.inputs))
            space = InputSpace(tracer.root, with_context=options.context is None)
            environment.options, environment.words = options, space.words
            environment.recording = Recording()
            seen = Seen(
                options=options, shapes=tracer.shapes, space=space, blocked_at_import=blocked
            )
            yield Runner(tracer, environment), seen


def _require_laws(ids: Sequence[str]) -> None:
    known = [law.id for law in LAWS]
    for unknown in (each for each in ids if each not in known):
        close = difflib.get_close_matches(unknown, known, 1)
        advice = f"Did you mean {close[0]}?" if close else f"The laws: {', '.join(known)}."
        raise UsageError(f"There is no law {unknown!r} to ignore. {advice}")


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
    try:
        return graphs.compiled_copy(builder)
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


def _with_blocked(error: UsageError, recording: Recording) -> UsageError:
    if not (blocked := recording.so_far(Connection)):
        return error
    return UsageError(
        f"{error} The audit blocked its connection to {blocked[-1].address}. Replace "
        "that call with --stub and a dotted path, or let it through with --allow-network."
    )
