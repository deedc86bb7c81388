"""What a check yields, before it is shrunk and reported."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from properties.audit.core.history import Run
from properties.audit.core.law import LAWS, Severity
from properties.audit.core.results import Skip
from properties.audit.core.runner import Runner
from properties.audit.generate.json_form import to_json
from properties.safe_values import safe_repr

_SHOWN = 160


@dataclass(frozen=True)
class Cause:
    """Picks out the violations of `law`, at `node` and `key` where those are given."""

    law: str
    node: str | None = None
    key: str | None = None

    def matches(self, violation: "Violation") -> bool:
        return (
            self.law == violation.law
            and self.node in (None, violation.node)
            and self.key in (None, violation.key)
        )


@dataclass(frozen=True, kw_only=True)
class Violation:
    """Violations with one `identity` are one finding. One that `follows` another is part of it."""

    law: str
    about: tuple[object, ...]
    message: str
    location: str
    node: str | None = None
    key: str | None = None
    hint: str = ""
    demoted: bool = False
    follows: tuple[Cause, ...] = ()

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.law, self.demoted, *self.about)

    @property
    def severity(self) -> Severity:
        return "note" if self.demoted else LAWS[self.law].severity


Check = Callable[[Run, Runner], Iterable[Violation | Skip]]


def show(value: object) -> str:
    """A value, short enough to stand in a sentence."""
    holds_messages = "Message(" in (text := safe_repr(value))
    return _cut(safe_repr(to_json(value)) if holds_messages else text)


def describe(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if "For troubleshooting" not in line]
    return _cut(": ".join(filter(None, [type(error).__name__, " ".join(lines)])))


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def listed(names: Iterable[str]) -> str:
    *others, last = [repr(name) for name in names]
    return f"{', '.join(others)} and {last}" if others else last


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} ... {text[-_SHOWN // 2 :]}"
