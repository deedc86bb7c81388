"""How one audit is set up, whether by the command or from Python."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from properties.audit.core.law import LAWS
from properties.errors import UsageError

DEFAULT_TIMEOUT = 5.0


@dataclass(frozen=True, kw_only=True)
class Options:
    """`inputs` are real ones. `strategy` replaces generation from the schema.

    `served` says that a server supplies the checkpointer, and `reproduce` repeats the audit.
    """

    seed: int
    examples: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    inputs: Sequence[Any] = ()
    strategy: Any = None
    context: Any = None
    answers: Sequence[Any] = ()
    effects: Sequence[str] = ()
    private: Sequence[str] = ()
    stubs: Mapping[str, Any] = field(default_factory=dict)
    real_tools: Sequence[str] = ()
    allow_network: bool = False
    ignore: Sequence[str] = ()
    served: bool = False
    reproduce: str = ""

    def __post_init__(self) -> None:
        for name in ("answers", "effects", "private", "real_tools", "ignore"):
            if isinstance(given := getattr(self, name), str):
                raise UsageError(f"{name} takes a list, such as [{given!r}].")
        for law in self.ignore:
            if law not in LAWS:
                close = difflib.get_close_matches(law, LAWS, 1)
                advice = f"Did you mean {close[0]}?" if close else f"The laws: {', '.join(LAWS)}."
                raise UsageError(f"There is no law {law!r} to ignore. {advice}")
        if not 0 < self.timeout < float("inf"):
            raise UsageError("The timeout must be a number of seconds above 0.")
        if self.examples is not None and self.examples < (0 if self.inputs else 1):
            raise UsageError("The number of examples must be at least 1, or 0 with real inputs.")
