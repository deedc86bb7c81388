"""How one audit is set up, whether by the command or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from properties.audit.core.results import DIFF_LAWS, UPGRADE_LAWS, AuditResult, FailOn, Finding
from properties.compat.langgraph.server import Server
from properties.errors import UsageError

DEFAULT_TIMEOUT = 5.0
DEFAULT_MIN_REACH = 100
_RECORDED = (
    *("context", "answers", "effects", "private", "stubs", "real_tools"),
    *("allow_network", "allow_writes", "ignore", "timeout", "served", "strict", "fail_on"),
    *("rules", "old", "since", "trust", "diff", "old_python"),
)
"""The options that a report keeps, because a replay needs them."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """`inputs` are real ones. `strategy` replaces generation from the schema.

    `served` says that a server supplies the checkpointer and the store, whose `store_index` has
    the fields that it searches. `turns` is the most that a thread has. `reproduce` repeats the
    audit. `fail_on` is set where one graph differs from the others in a report. `baseline` has the
    graph's entries there, and `others` the ids of findings that a replay is not about.
    `rules` are files, and `rule_functions` the rules that were given from Python. `trust` has
    the native libraries that may run where the kernel cannot confine them.

    `server` has the other settings of the langgraph.json that lists the graph.

    An audit whose seed was drawn `uses_cache`. A replay shows its runs on the `console` in that
    folder, and with `pdb` stops at each failure.

    In an upgrade, the earlier version is the target `old`, or the same target at the revision
    `since`. `checkpoints` is a file of its real threads. A `diff` has two versions too, and may
    run the earlier one on the interpreter `old_python`.
    """

    seed: int
    examples: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    inputs: Sequence[Any] = ()
    input_places: Sequence[str] = ()
    strategy: Any = None
    context: Any = None
    answers: Sequence[Any] = ()
    effects: Sequence[str] = ()
    private: Sequence[str] = ()
    stubs: Mapping[str, Any] = field(default_factory=dict)
    real_tools: Sequence[str] = ()
    allow_network: bool = False
    allow_writes: bool = False
    trust: Sequence[str] = ()
    min_reach: float = DEFAULT_MIN_REACH
    max_time: float | None = None
    ignore: Sequence[str] = ()
    served: bool = False
    strict: bool = False
    turns: int | None = None
    store_index: Mapping[str, Any] | None = None
    server: Server | None = None
    uses_cache: bool = False
    console: str | None = None
    pdb: bool = False
    reproduce: str = ""
    fail_on: FailOn | None = None
    baseline: Sequence[Finding] = ()
    accepted_unreached: Sequence[str] = ()
    others: Sequence[str] = ()
    rules: Sequence[str] = ()
    rule_functions: Sequence[Any] = ()
    old: str | None = None
    since: str | None = None
    checkpoints: str | None = None
    diff: bool = False
    old_python: str | None = None

    def __post_init__(self) -> None:
        for name in ("answers", "effects", "private", "real_tools", "ignore", "trust"):
            if isinstance(given := getattr(self, name), str):
                raise UsageError(f"{name} takes a list, such as [{given!r}].")
        if not 0 < self.timeout < float("inf"):
            raise UsageError("The timeout must be a number of seconds above 0.")
        if self.max_time is not None and not self.max_time > 0:
            raise UsageError("The most time must be a number of seconds above 0.")
        if not 0 <= self.min_reach <= 100:
            raise UsageError("The least reach must be a percentage, from 0 to 100.")
        if self.turns is not None and self.turns < 1:
            raise UsageError("The number of turns must be at least 1.")
        if self.examples is not None and self.examples < (0 if self.inputs else 1):
            raise UsageError("The number of examples must be at least 1, or 0 with real inputs.")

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
        return replace(self, inputs=(), examples=1 if self.examples == 0 else self.examples)

    def origin_of(self, numbers: Sequence[int]) -> str:
        """Where the real inputs with these numbers came from, as a reader would look for them."""
        places = (
            self.input_places[n - 1] if self.input_places[n - 1 :] else f"input {n}"
            for n in numbers
        )
        return ", ".join(places)

    def recorded(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _RECORDED}

    @classmethod
    def to_replay(cls, result: AuditResult, **others: Any) -> "Options":
        recorded = {name: result.options[name] for name in _RECORDED if name in result.options}
        reproduce = next((finding.reproduce for finding in result.findings), "")
        recorded["rule_functions"] = result.rule_functions
        return cls(seed=result.seed, reproduce=reproduce, **{**recorded, **others})
