"""Say what kept an audit from seeing enough, and how to get past it."""

from collections import Counter
from collections.abc import Collection

from properties.audit.core.events import Connection, ToolCall
from properties.audit.core.history import History
from properties.audit.core.results import AuditResult
from properties.audit.laws import advice
from properties.audit.laws.wording import describe, listed

_SHOWN = 3


class Obstacles:
    def __init__(self) -> None:
        self._counts = Counter[tuple[object, ...]]()
        self._first: dict[object, str] = {}
        self._tool_errors: dict[str, str] = {}

    def note(self, history: History) -> None:
        is_private = bool(history.case.origins)
        if not history.finished:
            key = history.location, type(history.error), history.undecided, history.stuck
            self._counts[key] += 1
            if key not in self._first:
                self._first[key] = _ending(history)
        for call in history.of(ToolCall):
            if call.raised:
                error = type(call.raised).__name__ if is_private else describe(call.raised)
                self._tool_errors.setdefault(call.name, error)

    def told(self, result: AuditResult, entered: Collection[str]) -> tuple[str, ...]:
        """`entered` has the nodes that began, whether or not they returned."""
        reported = {finding.location for finding in result.findings if finding.severity != "note"}
        common = [(key, n) for key, n in self._counts.most_common(_SHOWN) if key[0] not in reported]
        told = [f"{count} run{'s' * (count != 1)} {self._first[key]}" for key, count in common]
        if result.phases_not_run and (result.interrupted or not reported):
            told.append(f"The audit did not get to {' or '.join(result.phases_not_run)}.")
        if result.interrupted:
            return (*told, "The audit was cut short. Give it more time.")
        never_begun = [node for node in result.nodes_not_reached if node not in entered]
        if never_begun and not self._counts:
            told.append(
                f"No run led to {listed(never_begun[:_SHOWN])}. Give an input that does with "
                "--inputs, a setting with --context, or a tool's result with --stub."
            )
        for name in result.tools_not_returned[:_SHOWN]:
            if error := self._tool_errors.get(name):
                told.append(
                    f"The tool {name!r} never returned: it raised {error}. "
                    "Give its result with --stub."
                )
            else:
                told.append(f"No run called the tool {name!r}.")
        if told and result.finished and (result.nodes_not_reached or result.tools_not_returned):
            told.append("To accept less, use --update-baseline, or lower --min-reach.")
        return tuple(told)


def _ending(history: History) -> str:
    if history.error and (blocked := history.of(Connection)):
        return f"needed a connection to {blocked[-1].address}. {advice.on_connection(blocked[-1])}"
    if history.undecided:
        return f"had to be set aside: {history.undecided}."
    if history.error:
        at = f" at {history.location}" if history.location else ""
        if history.case.origins:  # the error's text may quote a real input
            return f"ended in {type(history.error).__name__}{at}."
        return f"ended in {describe(history.error)}{at}. {advice.on_crash(history)}"
    return "hung." if history.hang else f"kept pausing. {advice.on_pausing(history)}"
