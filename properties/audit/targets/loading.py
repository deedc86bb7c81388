"""Load a target with the stand-ins in place, and make it ready to run."""

import asyncio
import contextlib
import copy
import gc
import inspect
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.graph import StateGraph

from properties.audit import masking, source
from properties.audit.core import coverage
from properties.audit.core.events import Connection, ModelCall, ToolCall
from properties.audit.core.law import Seen
from properties.audit.core.options import Options
from properties.audit.core.process import Process
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.core.runner import Runner
from properties.audit.core.simulator import Simulator
from properties.audit.generate import offering
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import each_input
from properties.audit.generate.watching import Watch
from properties.audit.laws import LAWS, advice
from properties.audit.laws.wording import show
from properties.audit.masking.cases import with_secrets
from properties.audit.rules import setup
from properties.audit.stand_ins.functions import Functions, refuse_unknown
from properties.audit.targets import factories
from properties.audit.targets.installing import Host, simulating
from properties.audit.targets.self_check import check_probes
from properties.compat.langgraph import graphs, storage
from properties.compat.langgraph.server import Server, refused_parts
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.tracer import Tracer
from properties.errors import UsageError
from properties.isolation.guard import Guard
from properties.isolation.instances import frozen_heap, is_frozen

OnUnknown = Callable[[Sequence[str], Options], None]

_MOST_LOADS = 25
_OBJECTS_TO_COLLECT = 20_000
# What an audit patches is shared by the whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Loaded:
    """A target, the namespace and the line that it came from, and what ended its import early."""

    target: Any
    namespace: dict[str, Any] = field(default_factory=dict)
    home: str = ""
    error: BaseException | None = None


@contextlib.contextmanager
def prepared(
    name: str,
    load: Callable[[], Loaded],
    options: Options,
    host: Host | None = None,
    on_unknown: OnUnknown = refuse_unknown,
) -> Iterator[tuple[Runner, Seen]]:
    """`on_unknown` gets the names in the options that no function or tool has."""
    with (
        _ONE_AT_A_TIME,
        _seldom_collecting(),
        warnings.catch_warnings(action="ignore"),
        masking.watching() as secrets,
        simulating(options := with_secrets(options), host) as simulator,
        Functions(run := simulator.run) as functions,
        _event_loop(run.process.guard) as (loop, resources),
    ):

        def attempt() -> tuple[Loaded, Any]:
            if host:
                host.before_load()
            functions.replace()
            loaded = load()
            source.count_as_own([loaded.namespace.get("__file__") or ""])
            functions.replace([loaded.namespace] if host else _scopes_of_factory(loaded.target))
            return loaded, factories.built(name, loaded.target, run, loop, resources)

        loaded, graph = _loaded(simulator, attempt)
        blocked = run.recording.so_far(Connection)
        simulator.end_import()
        check_probes(simulator)
        graph = _compiled(name, graph, options)
        if options.server and options.served:
            server = replace(options.server, refused=refused_parts(loaded.target))
            options = replace(options, server=server)
        scopes = scopes_of(root := Shape(graph))
        sources = [each["__file__"] for each in scopes if each.get("__file__")]
        if not (host or any(map(source.is_own_function, coverage.functions_of(root)))):
            source.count_as_own(sources)
        secrets.add_code([loaded.namespace, *scopes])
        secrets.add_public([name, *root.paths()])
        functions.replace(scopes)
        on_unknown(functions.unknown(), options)
        simulator.setup = None if options.setup is None else setup.of(options.setup)
        simulator.instrumenter.cover(coverage.functions_of(root))
        simulator.memory.follow(coverage.objects_of(root))
        with Tracer(graph) as tracer, _imports_frozen(run.process):
            offered = offering.as_lists(options.values, options.seed)
            inputs = each_input(tracer.root, options.inputs)
            options = replace(options, inputs=inputs, values=offered)
            space = InputSpace(tracer.root, with_context=not options.users, offered=offered)
            run.options, run.recording = options, Recording()
            run.learnt.vocabulary.learn_routes(tracer.root)
            seen = Seen(
                options=options,
                laws=LAWS,
                shapes=tracer.shapes,
                space=space,
                blocked_at_import=blocked,
                import_error=loaded.error,
            )
            yield Runner(tracer, simulator, loop, loaded.home), seen


@contextlib.contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Or the garbage collector would go through the imports and the histories again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_TO_COLLECT)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _imports_frozen(process: Process) -> contextlib.AbstractContextManager[None]:
    """What a calling program has frozen itself has to stay frozen, so nothing is added to that."""
    return frozen_heap() if process.is_owned or not is_frozen() else contextlib.nullcontext()


@contextlib.contextmanager
def _event_loop(guard: Guard) -> Iterator[tuple[asyncio.Runner, contextlib.AsyncExitStack]]:
    """One loop for a factory and for every run, and what the factory holds open."""
    loop, resources = asyncio.Runner(), contextlib.AsyncExitStack()

    def close() -> None:
        with contextlib.suppress(Exception), contextlib.closing(loop):
            loop.run(resources.aclose())

    try:
        yield loop, resources
    finally:
        if not guard.has_stopped:  # or a stopped thread may still be within the loop
            guard.run(close)


def _loaded(simulator: Simulator, attempt: Callable[[], tuple[Loaded, Any]]) -> tuple[Loaded, Any]:
    """Load again for as long as a stand-in learns something, such as a key that is wanted."""
    for left in reversed(range(_MOST_LOADS)):
        # What is made up now has to serve every run, so it keeps adapting to its use.
        simulator.begin(Recording(watch=Watch(on=True)))
        try:
            outcome = attempt()
        except UsageError as error:
            simulator.learn_from(error.__cause__ or error)
            if not (simulator.run.must_restart and left):
                raise UsageError(f"{error}{_supplied(simulator.run)}") from error.__cause__
        else:
            if outcome[0].error:
                simulator.learn_from(outcome[0].error)
            if not simulator.run.must_restart:
                break
    return outcome


def _compiled(name: str, graph: Any, options: Options) -> Any:
    """Whoever compiles a builder chooses its checkpointer, so it is taken to have the usual one."""
    if isinstance(graph, StateGraph):
        try:
            graph = graphs.compiled_copy(graph)
        except Exception as error:
            raise UsageError(f"{name} does not compile: {error}") from error
        graph.checkpointer = None if options.served else storage.saver_like(graph)
    if options.is_upgrade and not (options.served or storage.has_checkpointer(graph)):
        graph = copy.copy(graph)
        graph.checkpointer = storage.saver_like(graph)
    if not options.served:
        return graph
    return storage.as_served(
        graph, options.store_index, pickles=(options.server or Server()).pickles
    )


def scopes_of(root: Shape) -> list[dict[str, Any]]:
    """Where the graph's own functions look names up."""
    runnables = [runnable for _, shape in root.walk() for runnable in shape.runnables]
    functions = [function for each in runnables for function, _ in source.user_functions(each)]
    modules = {id(function.__globals__): function.__globals__ for function in functions}
    return [*modules.values(), *map(source.enclosed, functions)]


def _scopes_of_factory(target: Any) -> list[dict[str, Any]]:
    return [target.__globals__] if inspect.isfunction(target) else []


def _supplied(run: Run) -> str:
    """What the audit did during a load that failed, since that may be why."""
    recording, told = run.recording, []
    if run.learnt.variables:
        told.append(f"The audit set {', '.join(run.learnt.variables)} to a placeholder.")
    for call in recording.so_far(ModelCall)[-1:]:
        reply = call.reply.tool_calls or call.reply.content
        told.append(f"The audit answered a model's call with {show(reply)}.")
    for use in recording.so_far(ToolCall)[-1:]:
        told.append(f"The audit made up the answer of {use.name}. {advice.on_answer(use)}")
    for blocked in recording.so_far(Connection)[-1:]:
        told.append(f"The audit blocked its connection to {blocked.address}.")
        told.append(advice.on_connection(blocked))
    return "".join(f" {each}" for each in told)
