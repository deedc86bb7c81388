"""How one audit is set up. The flags, the settings and what a report keeps all come from here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from properties.audit.core import flags
from properties.audit.core.flags import Flag
from properties.audit.core.results import DIFF_LAWS, UPGRADE_LAWS, AuditResult, FailOn, Finding
from properties.audit.stored.copies import ThreadCopy
from properties.compat.langgraph.server import Server
from properties.errors import UsageError

DEFAULT_TIMEOUT = 5.0
DEFAULT_MIN_REACH = 100


def _option(default: Any, flag: Flag | None = None, *, recorded: bool = False) -> Any:
    """A field that users set by `flag`. A report keeps a `recorded` one, for a replay."""
    return field(default_factory=lambda: default, metadata={"flag": flag, "recorded": recorded})


def _names(spelt: str, help: str, metavar: str = "NAME") -> Any:
    return _option((), Flag(spelt, flags.NAMES, help, metavar, adds_up=True), recorded=True)


def _switch(spelt: str, help: str) -> Any:
    return _option(False, Flag(spelt, flags.SWITCH, help), recorded=True)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one graph's audit. `inputs` and `baseline` hold what was read from files.

    `stored_threads` is the copy that was made of `checkpoints`.

    `context` is that of the only user, and `contexts` are those of several. `strategy` replaces
    generation from the schema. `rule_functions` are the rules that were given from Python.

    `store_index` and `server` come from the langgraph.json that lists the graph. `reproduce`
    repeats the audit, and one whose seed was drawn `uses_cache`. `fail_on` is set only where one
    graph differs from the others in a report.

    A replay shows its runs on the `console` in that folder, and with `pdb` stops at each failure.
    `others` has the ids of the findings that it is not about.

    In an upgrade, the earlier version is the target `old`, or the same target at the revision
    `since`. A `diff` has two versions too, and may run the earlier one on `old_python`.
    """

    inputs: Sequence[Any] = _option(
        (), Flag("--inputs", flags.FILE, "Real inputs to add, as JSON Lines or an array.")
    )
    checkpoints: str | None = _option(
        None,
        Flag("--checkpoints", flags.TEXT, "Real threads. They are only read.", "FILE_OR_URL"),
    )
    contexts: Sequence[Any] = _option(
        (),
        Flag("--context", flags.CONTEXTS, "The runtime context, or configurable, of one user."),
        recorded=True,
    )
    values: Mapping[str, Any] = _option(
        {},
        Flag("--values", flags.VALUES, "Values for each key of that name.", adds_up=True),
    )
    setup: str | Callable[[], Any] | None = _option(
        None,
        Flag("--setup", flags.TEXT, "A context manager around each case.", "FILE.py:FUNCTION"),
        recorded=True,
    )
    answers: Sequence[Any] = _option(
        (), Flag("--answer", flags.ANSWERS, "An answer to an interrupt()."), recorded=True
    )
    effects: Sequence[str] = _names("--effect", "A function to record, not to run.")
    private: Sequence[str] = _names("--private", "A key that callers must not see.", "KEY")
    stubs: Mapping[str, Any] = _option(
        {},
        Flag("--stub", flags.STUBS, "What a function or tool returns.", adds_up=True),
        recorded=True,
    )
    real_tools: Sequence[str] = _names("--real-tool", "An installed package's tool to run.")
    allow_network: bool = _switch("--allow-network", "Let the graph open connections.")
    allow_writes: bool = _switch("--allow-writes", "Let the graph change files and run programs.")
    trust: Sequence[str] = _names(
        "--trust", "A native library to run where it cannot be confined.", "LIBRARY"
    )
    served: bool = _switch("--served", "A server supplies the checkpointer and the store.")
    strict: bool = _switch("--strict", "Make each hardening note a warning.")
    turns: int | None = _option(
        None, Flag("--turns", flags.COUNT, "The most turns of a thread.", usual="as the code needs")
    )
    ignore: Sequence[str] = _names("--ignore", "A law to leave out.", "LAW")
    rules: Sequence[str] = _names("--rules", "A Python file with rules of your own.", "FILE")
    baseline: Sequence[Finding] = _option(
        (), Flag("--baseline", flags.FILE, "Known findings, which do not fail the run.")
    )
    fail_on: FailOn | None = _option(
        None,
        Flag(
            "--fail-on",
            flags.one_of("fault", "warning"),
            "The least severity that exits 1.",
            usual="warning",
        ),
        recorded=True,
    )
    seed: int = _option(
        0, Flag("--seed", flags.WHOLE, "The same seed gives the same audit.", usual="drawn")
    )
    examples: int | None = _option(
        None,
        Flag(
            "--examples",
            flags.AMOUNT,
            "Generated inputs.",
            usual="100, or up to 600 to reach branches",
        ),
    )
    timeout: float = _option(
        DEFAULT_TIMEOUT,
        Flag(
            "--timeout",
            flags.NUMBER,
            "CPU time for one superstep.",
            "SECONDS",
            f"{DEFAULT_TIMEOUT:g}",
        ),
        recorded=True,
    )
    min_reach: float = _option(
        DEFAULT_MIN_REACH,
        Flag(
            "--min-reach",
            flags.NUMBER,
            "The share of nodes and tools that a pass needs.",
            "PERCENT",
            f"{DEFAULT_MIN_REACH}",
        ),
    )
    max_time: float | None = _option(
        None, Flag("--max-time", flags.NUMBER, "For one graph. Then it reports.", "SECONDS")
    )

    context: Any = _option(None, recorded=True)
    old: str | None = _option(None, recorded=True)
    since: str | None = _option(None, recorded=True)
    diff: bool = _option(False, recorded=True)
    old_python: str | None = _option(None, recorded=True)

    input_places: Sequence[str] = ()
    stored_threads: ThreadCopy | None = None
    strategy: Any = None
    store_index: Mapping[str, Any] | None = None
    server: Server | None = None
    uses_cache: bool = False
    console: str | None = None
    pdb: bool = False
    reproduce: str = ""
    accepted_unreached: Sequence[str] = ()
    others: Sequence[str] = ()
    rule_functions: Sequence[Any] = ()

    def __post_init__(self) -> None:
        for name in ("answers", "effects", "private", "real_tools", "ignore", "trust", "contexts"):
            if isinstance(given := getattr(self, name), str | Mapping):
                raise UsageError(f"{name} takes a list, such as [{given!r}].")
        if self.contexts and self.context is not None:
            raise UsageError("Give either context or contexts, and not both.")
        if len(self.contexts) == 1:
            vars(self).update(context=self.contexts[0], contexts=())
        for name, offered in self.values.items():
            if not (hasattr(offered, "example") or (isinstance(offered, list | tuple) and offered)):
                raise UsageError(f"The values for {name} must be a list, with at least one item.")
        if self.checkpoints == "":
            raise UsageError("--checkpoints takes the name of a SQLite file, or a URL.")
        if not 0 < self.timeout < float("inf"):
            raise UsageError("The timeout must be a number of seconds above 0.")
        if self.max_time is not None and not self.max_time > 0:
            raise UsageError("The most time must be a number of seconds above 0.")
        if not 0 <= self.min_reach <= 100:
            raise UsageError("The least reach must be a percentage, from 0 to 100.")
        if self.turns is not None and self.turns < 1:
            raise UsageError("The number of turns must be at least 1.")
        if self.examples is not None and self.examples < (0 if self.has_real_cases else 1):
            raise UsageError("The number of examples must be at least 1, or 0 with real inputs.")

    @property
    def users(self) -> Sequence[Any]:
        """The contexts that were given. With none, they are generated."""
        return self.contexts if self.context is None else [self.context]

    @property
    def has_real_cases(self) -> bool:
        """Whether the search has any to start from. An upgrade only resumes stored threads."""
        return bool(self.inputs or (self.checkpoints and not self.is_upgrade))

    @property
    def has_rules(self) -> bool:
        return bool(self.rules or self.rule_functions)

    @property
    def last_resort_seconds(self) -> float:
        """The limit from outside is for what no exception can stop, so it comes later."""
        return 3 * self.timeout + 10

    @property
    def is_upgrade(self) -> bool:
        return (self.old is not None or self.since is not None) and not self.diff

    @property
    def known(self) -> list[Finding]:
        """The baseline's entries that are for this run. All commands can share a file."""
        mine = (each for each in self.baseline if (each.law in UPGRADE_LAWS) == self.is_upgrade)
        mine = (each for each in mine if (each.law in DIFF_LAWS) == self.diff)
        return [each for each in mine if each.law not in self.ignore]

    def without_inputs(self) -> "Options":
        """For the version that only follows the other's cases."""
        examples = 1 if self.examples == 0 else self.examples
        return replace(self, inputs=(), checkpoints=None, stored_threads=None, examples=examples)

    def origin_of(self, origins: Sequence[int | str]) -> str:
        """Where these real inputs and stored threads are, as a reader would look for them."""

        def place(origin: int | str) -> str:
            if isinstance(origin, str):
                return f"stored thread {origin!r}"
            return next(iter(self.input_places[origin - 1 :]), f"input {origin}")

        return ", ".join(map(place, origins))

    def recorded(self) -> dict[str, Any]:
        """The options that a report keeps. Of a function it can keep only the name."""
        kept = {name: getattr(self, name) for name in _RECORDED}
        return kept | ({"setup": f"<{self.setup.__name__}>"} if callable(self.setup) else {})

    def live(self) -> dict[str, Any]:
        """The options that may be functions of the caller's, which no report can hold."""
        return {"rule_functions": self.rule_functions, "setup": self.setup}

    @classmethod
    def to_replay(cls, result: AuditResult, **others: Any) -> "Options":
        recorded = {name: result.options[name] for name in _RECORDED if name in result.options}
        reproduce = next((finding.reproduce for finding in result.findings), "")
        recorded |= result.live_options
        if others.keys() & {"context", "contexts"}:
            recorded |= {"context": None, "contexts": ()}
        return cls(seed=result.seed, reproduce=reproduce, **{**recorded, **others})


FLAGS: Mapping[str, Flag] = {
    option.name: flag for option in fields(Options) if (flag := option.metadata.get("flag"))
}
_RECORDED = [option.name for option in fields(Options) if option.metadata.get("recorded")]
