"""Put the stand-ins in place, load a target, audit it, and put everything back."""

import asyncio
import contextlib
import copy
import difflib
import gc
import inspect
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FunctionType
from typing import Any

from langgraph.graph import StateGraph

from properties.audit import baseline, masking, source
from properties.audit.core import coverage, outline, trouble
from properties.audit.core.budget import Budget
from properties.audit.core.events import Connection, ModelCall, ToolCall
from properties.audit.core.law import Seen
from properties.audit.core.options import Options
from properties.audit.core.recording import Environment, Recording
from properties.audit.core.results import DIFF_LAWS, SEVERITIES, UPGRADE_LAWS, AuditResult, Finding
from properties.audit.core.runner import Runner
from properties.audit.generate import offering
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import each_input
from properties.audit.generate.watching import Watch
from properties.audit.laws import LAWS, advice
from properties.audit.laws.wording import show
from properties.audit.masking.cases import explained, replayable, with_secrets
from properties.audit.rules import setup
from properties.audit.rules.laws import RuleBook
from properties.audit.search.cache import CorpusCache
from properties.audit.search.loop import Search
from properties.audit.search.replay import Replay
from properties.audit.stand_ins import (
    chance,
    chat_clients,
    clients,
    clock,
    crashes,
    debugger,
    downloads,
    drawings,
    files,
    http,
    instructions,
    mcp_servers,
    network,
    open_databases,
    parsed_bodies,
    people,
    programs,
    questions,
    remote_graphs,
    retrieval,
    scheduler,
    services,
    threads,
    tools,
    variables,
    waits,
)
from properties.audit.stand_ins.functions import Functions, refuse_unknown
from properties.audit.targets import factories
from properties.audit.targets.self_check import check_probes
from properties.compat.hypothesis import isolated_generation
from properties.compat.langchain.schemas import schemas_built_once
from properties.compat.langchain.signatures import signatures_read_once
from properties.compat.langgraph import graphs, storage
from properties.compat.langgraph.server import Server, refused_parts
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.tracer import Tracer
from properties.errors import UsageError
from properties.isolation.guard import Guard, Hang
from properties.isolation.instances import frozen_heap, is_frozen

# A later one wraps an earlier one, so a node is seeded once its turn has come.
_STAND_INS = (
    *(files, open_databases, programs, variables, clock, network, services, clients, http),
    *(retrieval, downloads, drawings, people, chat_clients, tools, chance, waits, crashes),
    *(scheduler, threads, questions, debugger, remote_graphs, parsed_bodies, instructions),
    mcp_servers,
)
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


@dataclass(frozen=True)
class Host:
    """A process that has no other work. Its `own_folders` are written to for real."""

    scratch: Path
    own_folders: Sequence[Path]
    before_load: Callable[[], None]


def audit_target(
    name: str,
    load: Callable[[], Loaded],
    options: Options,
    replaying: Sequence[Finding] = (),
    budget: Budget | None = None,
    on_progress: Callable[[str], None] = lambda _: None,
    host: Host | None = None,
) -> AuditResult:
    """Search for findings, or with `replaying` run just their cases."""
    budget = budget or Budget(options.max_time)
    cache = CorpusCache(name, options)
    with prepared(name, load, options, host) as (runner, seen):
        rules = RuleBook(runner, _scopes(runner.graph))
        seen.laws = sorted([*rules.laws, *LAWS], key=lambda law: SEVERITIES.index(law.severity))
        require_laws(options.ignore, [law.id for law in seen.laws])
        result, _ = examined(name, runner, seen, replaying, budget, on_progress, cache)
        result = masking.masked(result if replaying else rules.accounted_for(result))
    cache.write()
    return result


def examined(
    name: str,
    runner: Runner,
    seen: Seen,
    replaying: Sequence[Finding],
    budget: Budget,
    on_progress: Callable[[str], None],
    cache: CorpusCache | None = None,
) -> tuple[AuditResult, Hang | None]:
    """Put a graph to `seen.laws`, on the cases of `replaying` or else on known and new ones."""
    guard, known = runner.environment.guard, runner.options.known
    if replaying:
        replay = Replay(runner, seen, replayable(replaying))
        hang = _of_the_graph(guard.run(replay.work, budget.is_spent))
        return explained(replay.result(name, hang), replaying), hang
    replay = Replay(runner, seen, replayable(known))
    search = Search(runner, seen, budget, on_progress, cache or CorpusCache(name, runner.options))

    def work() -> None:
        replay.work()
        search.work()

    hang = _of_the_graph(guard.run(work, budget.is_spent))
    replayed = explained(replay.result(name, hang), known)
    result = baseline.compared(search.result(name, hang), known, replayed)
    return replace(result, outline=outline.of(runner.graph, seen.histories)), hang


def _of_the_graph(hang: Hang | None) -> Hang | None:
    if hang and hang.is_own:
        raise trouble.stopped(hang.what, hang.stack)
    return hang


@contextlib.contextmanager
def stand_ins(options: Options, host: Host | None = None) -> Iterator[Environment]:
    with contextlib.ExitStack() as stack:
        if host:
            environment = Environment(options, Guard(options.timeout), host.scratch, True)
            environment.own_folders = host.own_folders
        else:
            folder = tempfile.TemporaryDirectory(prefix="graphlaws-", ignore_cleanup_errors=True)
            scratch = Path(stack.enter_context(folder))
            environment = Environment(options, Guard(options.timeout), scratch)
        stack.enter_context(trouble.watched(environment.guard))
        stack.callback(setattr, environment, "closed", True)
        stack.callback(environment.instrumenter.close)
        stack.enter_context(isolated_generation())
        stack.enter_context(schemas_built_once())
        stack.enter_context(signatures_read_once())
        for each in _STAND_INS:
            stack.enter_context(each.installed(environment))
        yield environment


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
        warnings.catch_warnings(action="ignore"),
        masking.watching() as secrets,
        stand_ins(options := with_secrets(options), host) as environment,
        Functions(environment) as functions,
        _event_loop(environment.guard) as (loop, resources),
    ):

        def attempt() -> tuple[Loaded, Any]:
            if host:
                host.before_load()
            functions.replace()
            loaded = load()
            source.count_as_own([loaded.namespace.get("__file__") or ""])
            functions.replace([loaded.namespace] if host else _scopes_of_factory(loaded.target))
            return loaded, factories.built(name, loaded.target, environment, loop, resources)

        loaded, graph = _adapting(environment, attempt)
        blocked = environment.recording.so_far(Connection)
        environment.loaded = True
        for finish in environment.after_load:
            finish()
        check_probes(environment)
        graph = _compiled(name, graph, options)
        if options.server and options.served:
            server = replace(options.server, refused=refused_parts(loaded.target))
            options = replace(options, server=server)
        scopes = _scopes(Shape(graph))
        sources = [each["__file__"] for each in scopes if each.get("__file__")]
        if not (host or _holds_own_code(Shape(graph))):
            source.count_as_own(sources)
        secrets.add_code([loaded.namespace, *scopes])
        secrets.add_public([name, *Shape(graph).paths()])
        functions.replace(scopes)
        on_unknown(functions.unknown(), options)
        around_each_case = None if options.setup is None else setup.of(options.setup)
        environment.instrumenter.cover(coverage.functions_of(Shape(graph)))
        with Tracer(graph) as tracer, _little_collecting(environment):
            offered = offering.as_lists(options.values, options.seed)
            inputs = each_input(tracer.root, options.inputs)
            options = replace(options, inputs=inputs, values=offered)
            space = InputSpace(tracer.root, with_context=not options.users, offered=offered)
            environment.options, environment.recording = options, Recording()
            environment.vocabulary.learn_routes(tracer.root)
            seen = Seen(
                options=options,
                laws=LAWS,
                shapes=tracer.shapes,
                space=space,
                blocked_at_import=blocked,
                import_error=loaded.error,
            )
            runner = Runner(tracer, environment, loop, loaded.home)
            runner.setup = around_each_case
            yield runner, seen


@contextlib.contextmanager
def _little_collecting(environment: Environment) -> Iterator[None]:
    """Or the garbage collector would go through the imports and the histories again and again.

    What a calling program has frozen itself has to stay frozen, so nothing is added to that.
    """
    may_freeze = environment.owns_process or not is_frozen()
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_TO_COLLECT)
    try:
        with frozen_heap() if may_freeze else contextlib.nullcontext():
            yield
    finally:
        gc.set_threshold(*thresholds)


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


def _adapting(
    environment: Environment, attempt: Callable[[], tuple[Loaded, Any]]
) -> tuple[Loaded, Any]:
    """Load again for as long as a stand-in learns something, such as a key that is wanted."""
    for left in reversed(range(_MOST_LOADS)):
        # What is made up now has to serve every run, so it keeps adapting to its use.
        environment.begin(Recording(watch=Watch(on=True)))
        try:
            outcome = attempt()
        except UsageError as error:
            environment.learn_from(error.__cause__ or error)
            if not (environment.adapted and left):
                raise UsageError(f"{error}{_supplied(environment)}") from error.__cause__
        else:
            if outcome[0].error:
                environment.learn_from(outcome[0].error)
            if not environment.adapted:
                break
    return outcome


def require_laws(ids: Sequence[str], known: Sequence[str]) -> None:
    known = [*known, *UPGRADE_LAWS, *DIFF_LAWS]
    for unknown in (each for each in ids if each not in known):
        close = difflib.get_close_matches(unknown, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The laws: {', '.join(known)}."
        raise UsageError(f"There is no law {unknown!r} to ignore. {hint}")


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


def _holds_own_code(root: Shape) -> bool:
    functions = coverage.functions_of(root)
    return any(source.is_own(function.__code__.co_filename) for function in functions)


def _functions(root: Shape) -> list[FunctionType]:
    """The user's functions behind the graph's nodes and routers."""
    runnables = [runnable for _, shape in root.walk() for runnable in shape.runnables]
    return [function for runnable in runnables for function, _ in source.user_functions(runnable)]


def _scopes(root: Shape) -> list[dict[str, Any]]:
    """Where the graph's own functions look names up."""
    functions = _functions(root)
    modules = {id(function.__globals__): function.__globals__ for function in functions}
    return [*modules.values(), *map(source.enclosed, functions)]


def _scopes_of_factory(target: Any) -> list[dict[str, Any]]:
    return [target.__globals__] if inspect.isfunction(target) else []


def _supplied(environment: Environment) -> str:
    """What the audit did during a load that failed, since that may be why."""
    recording, told = environment.recording, []
    if environment.supplied:
        told.append(f"The audit set {', '.join(environment.supplied)} to a placeholder.")
    for call in recording.so_far(ModelCall)[-1:]:
        reply = call.reply.tool_calls or call.reply.content
        told.append(f"The audit answered a model's call with {show(reply)}.")
    for use in recording.so_far(ToolCall)[-1:]:
        told.append(f"The audit made up the answer of {use.name}. {advice.on_answer(use)}")
    for blocked in recording.so_far(Connection)[-1:]:
        told.append(f"The audit blocked its connection to {blocked.address}.")
        told.append(advice.on_connection(blocked))
    return "".join(f" {each}" for each in told)
