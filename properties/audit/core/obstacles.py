"""Say what kept an audit from seeing enough, and how to get past it."""

from collections import Counter

from properties.audit.core.events import Connection
from properties.audit.core.history import History
from properties.audit.laws import advice
from properties.audit.laws.wording import describe, listed

_SHOWN = 3


class Obstacles:
    def __init__(self) -> None:
        self._counts = Counter[object]()
        self._first: dict[object, str] = {}

    def note(self, history: History) -> None:
        if not history.finished:
            key = history.location, type(history.error), history.undecided, history.stuck
            self._counts[key] += 1
            if key not in self._first:
                self._first[key] = _ending(history)

    def told(self, unreached: list[str], *, interrupted: bool) -> tuple[str, ...]:
        common = self._counts.most_common(_SHOWN)
        told = [f"{count} run{'s' * (count != 1)} {self._first[key]}" for key, count in common]
        if interrupted:
            told.append("The audit was cut short. Give it more time.")
        elif unreached and not common:
            told.append(
                f"No run led to {listed(unreached[:_SHOWN])}. Give an input that does with "
                "--inputs, a setting with --context, or a tool's result with --stub or "
                "--real-tool. To accept less, lower --min-reach."
            )
        return tuple(told)


def _ending(history: History) -> str:
    if history.error and (blocked := history.of(Connection)):
        return f"needed a connection to {blocked[-1].address}. {advice.on_connection(blocked[-1])}"
    if history.undecided:
        return f"had to be set aside: {history.undecided}."
    if history.error:
        at = f" at {history.location}" if history.location else ""
        return f"ended in {describe(history.error)}{at}. {advice.on_crash(history)}"
    return "hung." if history.hang else f"kept pausing. {advice.on_pausing(history)}"
