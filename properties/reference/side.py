"""One side of a comparison, the solution or a submission, loaded under the audit's stand-ins."""

import ast
import contextlib
import gc
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from langgraph.graph import StateGraph
from langgraph.store.base import BaseStore

from properties.audit import syntax
from properties.audit.core.history import History
from properties.audit.core.law import Seen
from properties.audit.core.options import Options
from properties.audit.core.recording import Recording
from properties.audit.core.run import Hooks
from properties.audit.core.runner import Runner
from properties.audit.diff.behaviour import EFFECTS, Behaviour, Describer, Fact, Topic
from properties.audit.diff.version import observed
from properties.audit.masking.sources import our_text
from properties.audit.targets import importing
from properties.audit.targets.factories import is_graph
from properties.audit.targets.installing import Host
from properties.audit.targets.loading import Loaded, prepared
from properties.authoring import loader
from properties.authoring.expect import Broken
from properties.authoring.loader import HandIn
from properties.authoring.submission import FOLDER
from properties.compat.langgraph import storage
from properties.errors import UsageError
from properties.grading.step_job import NO_IMPORT, Progress, Tally
from properties.isolation import heartbeat, native
from properties.isolation.instances import freeze_leaving_out
from properties.language import tr
from properties.reference import tool_results
from properties.reference.jobs import Solution
from properties.reference.subject import Caller, Subject
from properties.reference.wrapping import wrapped

STORE = "store"

Wording = frozenset[tuple[str, ...]]
"""The words of each string literal in a side's code."""


class Makeup(NamedTuple):
    """How a graph was compiled. A checkpointer or store is "given", "own" or "none"."""

    is_compiled: bool
    checkpointer: str
    store: str


class Invocation(NamedTuple):
    """One start or resume of the graph, in the turn that `recording` is of."""

    recording: Recording
    value: Any
    options: dict[str, Any]


@dataclass
class NotLoaded(Exception):
    """The module in `folder` has raised `error`, in its import or while its graph was built."""

    error: BaseException
    folder: Path
    module: ModuleType | None


class Side:
    """`invocations` are those of the latest run."""

    def __init__(
        self, subject: Subject, built: "_Built", runner: Runner, seen: Seen, folder: Path
    ) -> None:
        self.subject, self.module, self.folder = subject, built.caller.module, folder
        self.seen, self.makeup, self.wording = seen, built.makeup(), _wording(folder)
        self.invocations: list[Invocation] = []
        self._built, self._runner = built, runner

    @contextlib.contextmanager
    def listening(self) -> Iterator["Side"]:
        simulator = self._runner.simulator
        original = simulator.before_invoke

        def note(value: Any, options: dict[str, Any]) -> Any:
            self.invocations.append(Invocation(self._runner.recording, value, options))
            return original(value, options)

        simulator.hooks.append(Hooks(before_run=self.invocations.clear))
        simulator.before_invoke = note
        # Code may use a store that its graph was not compiled with.
        for store in self._built.stores:
            self._runner.tracer.store_for(store)
        with observed(self._runner, self.seen) as self.version:
            self.version.leave_out([str(self.folder)])
            self.runner, self.guard = self.version.runner, self._runner.guard
            yield self

    def behaviour(self, history: History) -> Behaviour:
        """That of the latest run, with what it has left in the store."""
        behaviour, describer = self.version.describe(history), Describer([str(self.folder)])
        stored = {Topic(behaviour.turns - 1, EFFECTS, STORE): list(map(Fact, self.stored()))}
        for topic, facts in {**stored, **tool_results.facts(history)}.items():
            behaviour.facts[topic] = [Fact(describer.value(fact.value)) for fact in facts]
        return behaviour

    def again(self, repeat: int) -> Behaviour:
        """That of the latest case, run once more with other luck."""
        latest = self.version.latest
        return self.behaviour(self.runner.attempt(latest.case, repeat=repeat, limit=latest.limit))

    def stored(self) -> list[dict[str, Any]]:
        """What the latest run has left in the stores. Of one that was handed in, only that."""
        given = self._built.caller.store
        is_given = self._built.is_store_given
        stores = [given] if is_given else [*self._built.stores, None]
        copies = map(self._runner.tracer.store_for, stores)
        return [
            {"namespace": item.namespace, "key": item.key, "value": item.value}
            for store in copies
            for item in storage.items_in(store)
        ]


@dataclass
class _Built:
    caller: Caller
    graph: Any
    stores: list[BaseStore]
    is_store_given: bool

    def makeup(self) -> Makeup:
        def origin(name: str) -> str:
            part = getattr(self.graph, name, None)
            is_absent = part is None or isinstance(part, bool)
            return "none" if is_absent else "given" if part is getattr(self.caller, name) else "own"

        is_compiled = not isinstance(self.graph, StateGraph)
        return Makeup(is_compiled, origin("checkpointer"), origin("store"))


def warm_up() -> None:
    """Read in the host what each side would otherwise read anew."""
    our_text()
    native.needs_trust(__name__, ())


def hand_in_of(solution: Solution) -> HandIn:
    """Call this only in a process that is the solution's, which may import the files beside it."""
    sys.path.append(str(solution.file.parent))
    return HandIn(
        solution.file.stem, {**solution.helpers, solution.file.name: solution.file}, {}, {}
    )


@contextlib.contextmanager
def opened(
    hand_in: HandIn,
    home: Path,
    solution: Solution,
    choose: Callable[[ModuleType], Subject],
    variant: int = 0,
) -> Iterator[Side]:
    """A fresh import of a copy under `home`. `choose` gives the subject, once it is imported.

    Raises NotLoaded.
    """
    freeze_leaving_out(FunctionType)  # or the audit would search all the libraries for the user's
    scratch = Path(tempfile.mkdtemp(dir=home))
    folder, loaded = scratch / FOLDER, set(sys.modules)
    loader.move_in(hand_in, folder, {})
    (scratch / "audit").mkdir()
    made: list[Any] = []

    def start_afresh() -> None:
        progress = Progress(NO_IMPORT, None, f"import {hand_in.module}", Tally())
        heartbeat.announce(progress, seconds=loader.IMPORT_SECONDS)
        importing.forget_users_modules(keep=loaded)

    def load() -> Loaded:
        module = None
        try:
            module = loader.imported(hand_in, folder)
            subject = choose(module)
            made[:] = subject, _build(subject, module, variant)
        except BaseException as error:
            made[:] = [NotLoaded(error, folder, module)]
            # The audit loads again if the error teaches it something, such as a missing key.
            raise UsageError(str(hand_in.module)) from error
        return Loaded(made[1].graph, vars(module), f"{hand_in.module}.py:1")

    options = Options(seed=solution.seed, timeout=solution.timeout, examples=solution.examples)
    host = Host(scratch / "audit", [], start_afresh)
    with contextlib.ExitStack() as stack:
        stack.callback(sys.path.remove, str(folder))
        stack.callback(importing.forget_users_modules, keep=loaded)
        try:
            runner, seen = stack.enter_context(prepared(hand_in.module, load, options, host))
        except UsageError as error:
            if made and isinstance(made[0], NotLoaded):
                raise made[0] from None
            if made and error.__cause__:  # a builder that does not compile
                raise NotLoaded(error.__cause__, folder, made[1].caller.module) from None
            raise
        yield stack.enter_context(Side(made[0], made[1], runner, seen, folder).listening())


def _build(subject: Subject, module: ModuleType, variant: int) -> _Built:
    caller = Caller(module)
    graph = caller.graph(subject, variant) if subject.is_graph else wrapped(subject, caller)
    if not is_graph(graph):
        raise Broken(
            tr("{name} does not give a graph.", name=subject.name),
            tr("a compiled graph"),
            tr("an object of type {type}", type=type(graph).__name__),
        )
    stores = [item for item in gc.get_objects() if BaseStore in type(item).__mro__]
    given = (p for p in subject.parameters if p.supply == "store")
    is_given = any(not subject.is_graph or p.name in subject.variants[variant] for p in given)
    return _Built(caller, graph, stores, is_given)


def _wording(folder: Path) -> Wording:
    files = [getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.values()]
    trees = [syntax.of(str(file)) for file in files if str(file).startswith(str(folder))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return frozenset(words(text) for text in constants if isinstance(text, str))


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text))
