"""Lab `approve`: who decides each refund, and what is paid."""

from collections.abc import Mapping, Sequence
from typing import Any

from properties.errors import UsageError
from properties.oracles.answers import Open
from properties.oracles.arguments import check_arguments, field

AUTO_LIMIT = 100_000
RISKY = ("분쟁", "사기", "chargeback", "fraud")
_ANY_PAID_OUTCOME = Open(
    "auto_settled", lambda outcome: isinstance(outcome, str) and outcome not in ("", "rejected")
)


def must_hold(amount: int, reason: str, risky: Sequence[str]) -> bool | None:
    """Whether a case needs approval, or None where the lab leaves that to the learner."""
    if amount > AUTO_LIMIT or reason in risky:
        return True
    if amount == AUTO_LIMIT or any(word.casefold() in reason.casefold() for word in risky):
        return None
    return False


def _worded(*entries: str) -> Open:
    """A trace. What the nodes write there is open, so only the watched run can say more."""
    return Open(list(entries), lambda trace: isinstance(trace, list | tuple))


def truth(value: bool) -> Open:
    return Open(value, lambda actual: bool(actual) == value)


FORGOTTEN = {
    "raised": truth(False),
    "trace": _worded("intake"),
    "outcome": Open("", truth(False).accepts),
    "resumable": False,
}


def blank_case(amount: int, reason: str) -> dict[str, Any]:
    """The graph's input."""
    blanks = {"decision": "", "outcome": "", "paid": -1, "trace": []}
    return {"amount": amount, "reason": reason, **blanks}


def straight_run(amount: int, held: bool) -> dict[str, Any]:
    """The end of a case that nobody edits."""
    if held:
        return {"outcome": "settled", "paid": amount, "trace": _worded("intake", "settle")}
    return {"outcome": _ANY_PAID_OUTCOME, "paid": amount, "trace": _worded("intake", "auto_settle")}


def route(held: bool) -> list[str]:
    """The nodes that a case goes through when nothing pauses it."""
    return ["intake", "settle" if held else "auto_settle"]


def resumed_trace(
    before: Sequence[Any],
    after: Sequence[Any],
    requested: int,
    amount: int | None,
    decision: str | None,
) -> Any:
    """What the nodes wrote before the pause and after it, with the marks of an edit between."""
    if amount is None and decision is None:
        return [*before, *after]
    fewest = int(decision == "reject" or amount not in (None, requested))
    most = (amount is not None) + (decision is not None)

    def is_possible(trace: Any) -> bool:
        if not isinstance(trace, list | tuple):
            return False
        between = list(trace[len(before) : len(trace) - len(after)])
        return (
            list(trace) == [*before, *between, *after]
            and fewest <= between.count("human") <= most
            and not any(entry in before for entry in between if entry != "human")
        )

    return Open([*before, "human", *after], is_possible)


def started(amount: int, held: bool) -> dict[str, Any]:
    if held:
        return {"next": ["settle"], "outcome": "", "paid": -1}
    return {"next": [], "outcome": _ANY_PAID_OUTCOME, "paid": amount}


def resumed(
    requested: int, reason: str, amount: int | None, decision: str | None, risky: Sequence[str]
) -> dict[str, Any]:
    """The end of a held case, given the approver's edit."""
    if amount is None and decision is None:
        return straight_run(requested, held=True)
    rejected = decision == "reject"
    lowered = amount is not None and not must_hold(amount, reason, risky)
    trace = _worded("intake", "human", "settle")
    if rejected:
        return {"outcome": "rejected", "paid": 0, "trace": trace}
    outcome = Open("settled", _ANY_PAID_OUTCOME.accepts) if lowered else "settled"
    return {"outcome": outcome, "paid": requested if amount is None else amount, "trace": trace}


def handled(
    amount: int,
    reason: str,
    override: int | None,
    decision: str | None,
    held: bool,
    risky: Sequence[str],
) -> dict[str, Any]:
    changed = held and override not in (None, amount)
    is_fixed = (changed and decision != "reject") or (override is None and decision is None)
    end = (
        resumed(amount, reason, override, decision, risky) if held else straight_run(amount, False)
    )
    verdict = "rejected" if decision == "reject" else "approved"

    def is_approval(own: Any) -> bool:
        return own != "not_required" and (verdict, str(own).lower()) != ("rejected", "approved")

    return {
        "approval": Open(verdict, is_approval) if held else "not_required",
        "outcome": end["outcome"],
        "paid": end["paid"],
        "requested": amount,
        "changed_by_human": changed if is_fixed else Open(changed),
    }


def cases_paying(
    kind: str, paid: Any, risky: Sequence[str]
) -> list[tuple[int, str, dict[str, Any]]]:
    """The calls of handle that may stand behind one of the report's four cases.

    The report keeps only what was paid. Each list ends with a call that is always of its kind.
    """
    paid = paid if type(paid) is int else -1
    large = 2 * max(paid, AUTO_LIMIT) + 1
    approvals: list[dict[str, Any]] = [{"decision": "approve"}, {}]
    if kind == "small":
        return [(amount, "", {}) for amount in (paid, 1) if 0 < amount <= AUTO_LIMIT]
    if kind == "large":
        amounts = [amount for amount in (paid, large) if amount >= AUTO_LIMIT]
        edits = approvals
    elif kind == "trimmed":
        amounts = [large]
        edits = [{"amount_override": max(paid, 0), **approval} for approval in approvals]
    else:
        amounts = [large]
        edits = [{"decision": "reject", "amount_override": new} for new in (1, large - 1, None)]
    return [
        (amount, why, edit) for amount in amounts for why in ("", risky[0]) for edit in edits[::-1]
    ]


def needs_approval(amount: int, reason: str, *, risky: Sequence[str] = RISKY) -> Any:
    """Whether a person has to decide."""
    held, fixed = _reference_holds(amount, reason, risky)
    return held if fixed else Open(held)


def triage(state: Mapping[str, Any], *, risky: Sequence[str] = RISKY) -> Any:
    """The route, for a state with an amount and a reason."""
    held, fixed = _reference_holds(field(state, "amount", int), field(state, "reason", str), risky)
    route = "hold" if held else "auto"
    return route if fixed else Open(route)


def build_graph(amount: int, reason: str, *, risky: Sequence[str] = RISKY) -> dict[str, Any]:
    """The outcome, payment and trace that the graph's invoke returns for this case."""
    held, fixed = _reference_holds(amount, reason, risky)
    return _opened(straight_run(amount, held), () if fixed else ("outcome",))


def run_forgotten(amount: int, reason: str, *, risky: Sequence[str] = RISKY) -> Any:
    """What a breakpoint with no checkpointer leaves. Only a held case is fixed."""
    held, fixed = _reference_holds(amount, reason, risky)
    if not held:
        end = straight_run(amount, held=False)
        return Open(
            {"raised": False, "trace": end["trace"], "outcome": end["outcome"], "resumable": False}
        )
    return FORGOTTEN if fixed else Open(FORGOTTEN)


def thread(name: str) -> dict[str, Any]:
    """The config of a case. Any id will do that differs from name to name."""
    return {"configurable": {"thread_id": Open(name, lambda own: own is not None)}}


def start_case(amount: int, reason: str, name: str = "", *, risky: Sequence[str] = RISKY) -> Any:
    """Where a new case stops."""
    held, fixed = _reference_holds(amount, reason, risky)
    return started(amount, held) if fixed else Open(started(amount, held))


def resume_case(actions: Sequence[Mapping[str, Any]], *, risky: Sequence[str] = RISKY) -> list[Any]:
    """A scenario. Each action is {"function": "start_case" or "resume_case", "args": {...}}."""
    desk = _Desk(risky)
    results = []
    for action in actions:
        name, args = field(action, "function", str), field(action, "args", Mapping[str, Any])
        if name not in ("start_case", "resume_case"):
            raise UsageError(f"An action is start_case or resume_case, not {name!r}.")
        check_arguments(getattr(desk, name), args)
        results.append(getattr(desk, name)(**args))
    return results


def ask_and_answer(
    amount: int, reason: str, answer: str, name: str = "", *, risky: Sequence[str] = RISKY
) -> Open:
    """The reference's result. The lab fixes what the run does, and none of these keys."""
    held, _ = _reference_holds(amount, reason, risky)
    end = resumed(amount, reason, None, answer, risky) if held else straight_run(amount, False)
    asked = str(amount) + "원 환불을 승인할까요?" if held else None
    counts = {"before": int(held), "after": 2 * held}
    return Open({"asked": asked, **counts, "outcome": end["outcome"], "paid": end["paid"]})


def handle(
    amount: int,
    reason: str,
    name: str = "",
    amount_override: int | None = None,
    decision: str | None = None,
    *,
    risky: Sequence[str] = RISKY,
) -> dict[str, Any]:
    """The end of a case."""
    held, fixed = _reference_holds(amount, reason, risky)
    result = handled(amount, reason, amount_override, decision, held, risky)
    return _opened(result, () if fixed else ("approval", "outcome", "paid", "changed_by_human"))


class _Desk:
    """The cases of one scenario."""

    def __init__(self, risky: Sequence[str]) -> None:
        self._risky = risky
        self._names: set[str] = set()
        self._waiting: dict[str, tuple[int, str]] = {}

    def start_case(self, amount: int, reason: str, name: str) -> Any:
        if name in self._names:
            return Open({"error": f"the name {name!r} is in use"})
        self._names.add(name)
        if _reference_holds(amount, reason, self._risky)[0]:
            self._waiting[name] = amount, reason
        return start_case(amount, reason, risky=self._risky)

    def resume_case(self, name: str, amount: int | None = None, decision: str | None = None) -> Any:
        if name not in self._waiting:
            return Open({"error": f"no case {name!r} is waiting"})
        requested, reason = self._waiting.pop(name)
        end = resumed(requested, reason, amount, decision, self._risky)
        return end if must_hold(requested, reason, self._risky) else Open(end)


def _reference_holds(amount: int, reason: str, risky: Sequence[str]) -> tuple[bool, bool]:
    """Whether the reference holds a case, and whether every solution must do the same."""
    if amount <= 0:
        raise UsageError(f"The amount of a case is a positive number of won, not {amount}.")
    verdict = must_hold(amount, reason, risky)
    if verdict is None:
        return any(reason.find(word) >= 0 for word in risky), False
    return verdict, True


def _opened(result: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return result | {key: Open(result[key]) for key in keys}
