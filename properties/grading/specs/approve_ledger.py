"""Approval as a state machine: cases started, edited and resumed in any order, against a ledger."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hypothesis import strategies as st
from hypothesis.stateful import Bundle, consumes, initialize, rule

from properties import strategies
from properties.authoring import STAND_INS, Broken, Scenario, Submission, expect, require
from properties.authoring.expect import expect_result
from properties.grading.specs import approve_hints
from properties.language import tr
from properties.oracles import approve as oracle
from properties.oracles.answers import agrees
from properties.safe_values import jsonable

if TYPE_CHECKING:
    from properties.compat.langgraph.watch import Run

_OVER_THE_LIMIT = strategies.amounts(min_value=oracle.AUTO_LIMIT + 1)
HELD_CASES = st.one_of(
    st.fixed_dictionaries({"amount": _OVER_THE_LIMIT, "reason": strategies.reasons(STAND_INS)}),
    st.fixed_dictionaries({"amount": strategies.amounts(), "reason": st.sampled_from(STAND_INS)}),
)


class Queue(Scenario):
    """Cases wait side by side, and are resumed in any order. Every history resumes at least one."""

    max_actions = 5
    waiting = Bundle[int]("waiting")

    def _start(self, **case: Any) -> int:
        number = 1 + sum(action["do"] == "start" for action in self.actions)
        self.actions.append({"do": "start", "case": number, **case})
        return number

    def history(self) -> list[dict[str, Any]]:
        resumes = any(action["do"] == "resume" for action in self.actions)
        return self.actions if resumes else [*self.actions, {"do": "resume", "case": 1}]

    @initialize(target=waiting, case=HELD_CASES)
    def start_first(self, case: dict[str, Any]) -> int:
        return self._start(**case)

    @rule(target=waiting, case=HELD_CASES)
    def start_held(self, case: dict[str, Any]) -> int:
        return self._start(**case)

    @rule(amount=strategies.amounts(max_value=oracle.AUTO_LIMIT - 1))
    def start_small(self, amount: int) -> None:
        self._start(amount=amount, reason="")

    @rule(case=consumes(waiting))
    def resume(self, case: int) -> None:
        self.actions.append({"do": "resume", "case": case})


class EditedQueue(Queue):
    """The approver may also change the amount, reject the case, or both."""

    max_actions = 6

    @rule(case=consumes(Queue.waiting), edit=strategies.edits())
    def edit(self, case: int, edit: dict[str, Any]) -> None:
        self.actions.append({"do": "resume", "case": case, **edit})

    @rule(case=consumes(Queue.waiting), amount=strategies.amounts(min_value=0))
    def reject(self, case: int, amount: int) -> None:
        self.actions.append({"do": "resume", "case": case, "amount": amount, "decision": "reject"})


def risky_words(lab: Submission) -> list[str]:
    risky = lab.module.RISKY
    is_collection = isinstance(risky, Collection) and not isinstance(risky, str)
    require(
        is_collection and risky and all(isinstance(word, str) for word in risky),
        tr("RISKY is not a collection of strings with at least one in it."),
        hint=tr('A tuple of one needs its comma: ("fraud",).')
        if isinstance(risky, str)
        else tr('List your risky words, as in ("fraud", "chargeback").'),
        blame="RISKY",
    )
    return sorted(risky)


def is_held(lab: Submission, amount: int, reason: str) -> bool:
    """The oracle's verdict, or the learner's own where the lab leaves it open."""
    fixed = oracle.must_hold(amount, reason, risky_words(lab))
    return bool(lab.call("needs_approval", amount, reason)) if fixed is None else fixed


def payments(runs: "Sequence[Run]") -> list[tuple[str, float]]:
    """Each node that paid, with the amount."""
    return [
        (node.name, paid)
        for run in runs
        for node in run.nodes
        if isinstance(paid := node.update.get("paid"), int | float) and paid > 0
    ]


def expect_payments(
    lab: Submission, runs: "Sequence[Run]", due: int, edit: Mapping[str, Any]
) -> None:
    """The nodes pay what is due, once, whatever the function then reports. -1 is not due yet.

    `edit` is the approver's, if the case had one.
    """
    made = payments(runs)
    amounts, expected = [paid for _, paid in made], [due] if due > 0 else []
    if amounts == expected:
        return
    paid = " + ".join(map(str, amounts))
    if edit.get("decision") == "reject":
        message, hint = (
            tr("A rejected case was paid {paid} won.", paid=paid),
            approve_hints.why_paid(lab, runs, made[0][0]),
        )
    elif due < 0:
        message, hint = (
            tr("A case was paid {paid} won before anybody had approved it.", paid=paid),
            "",
        )
    else:
        message = tr("A case that is owed {due} won was paid {paid} won.", due=due, paid=paid)
        if not made:
            message = tr("A case that is owed {due} won was not paid.", due=due)
        elif due == 0:
            message = tr(
                "A case that the approver lowered to 0 won was paid {paid} won.", paid=paid
            )
        hint = approve_hints.why_another_amount(runs, due, edit)
    # The node that paid is not at fault for an edit that it was never given.
    given = [value for edited in approve_hints.edits_given(runs) for value in edited.values()]
    is_the_payers = due <= 0 and all(value in given for value in edit.values())
    raise Broken(message, expected, jsonable(amounts), hint, made[0][0] if is_the_payers else "")


def require_finished(waiting: Sequence[str], after: str, hint: str) -> None:
    if waiting:
        message = tr(
            "After {after}, the case is still waiting at {names}.",
            after=after,
            names=", ".join(waiting),
        )
        raise Broken(message, hint=hint)


def written_trace(lab: Submission, runs: "Sequence[Run]") -> list[Any]:
    """What the nodes added to trace, in whatever words."""
    entries = []
    for node in (node for run in runs for node in run.nodes):
        own = node.update.get("trace") or []
        own = list(own) if isinstance(own, list | tuple) else [own]
        if node.update and own != [node.name]:
            lab.advise(
                tr('{node} does not write "trace": ["{node}"], as the course does.', node=node.name)
            )
        entries += own
    return entries


class Ledger:
    """Drives the learner's cases, and holds each to what it is owed."""

    def __init__(self, lab: Submission) -> None:
        self._lab = lab
        self._names: dict[int, str] = {}
        self._waiting: dict[int, tuple[int, str]] = {}
        self._books: dict[int, dict[str, Any]] = {}

    def play(self, actions: Sequence[dict[str, Any]]) -> None:
        for action in actions:
            details = {key: value for key, value in action.items() if key != "do"}
            (self.start if action["do"] == "start" else self.resume)(**details)
        hint = tr(
            "One case has changed another. Each needs a thread of its own, and no shared variable."
        )
        for case in self._books:
            self._expect_stored(case, hint)

    def start(self, case: int, amount: int, reason: str) -> str:
        """Gives the name of the case."""
        lab = self._lab
        held = is_held(lab, amount, reason)
        name = self._names[case] = lab.new_name()
        result, runs = lab.watch("start_case", [amount, reason, name], nodes=True)
        answer = oracle.started(amount, held)
        expect_result("start_case", result, answer, approve_hints.for_start_case(runs, held))
        expect_payments(lab, runs, answer["paid"], {})
        books = {"next": answer["next"], "amount": amount} if held else answer
        self._books[case] = {**books, "trace": written_trace(lab, runs)}
        if held:
            self._waiting[case] = amount, reason
        self._expect_stored(
            case, tr("Run the case on build_pausing(), with the config thread(name).")
        )
        return name

    def resume(self, case: int, **edit: Any) -> None:
        lab = self._lab
        requested, reason = self._waiting.pop(case)
        decision = edit.get("decision")
        answer = oracle.resumed(requested, reason, edit.get("amount"), decision, risky_words(lab))
        result, runs = lab.watch("resume_case", [self._names[case]], edit, nodes=True, needed=False)
        again = any(node.name == "intake" for run in runs for node in run.nodes)
        hint = tr(
            "An input starts the case over. To go on from the pause, call invoke(None, config)."
        )
        require(not again, tr("resume_case ran intake a second time."), hint=hint)
        if decision == "reject":
            expect_payments(lab, runs, 0, edit)
        stored = self._stored(case)
        hint = tr("The case is still waiting. After any edit, go on with invoke(None, config).")
        if any(run.input is None for run in runs):
            hint = tr(
                "The case is still waiting after invoke(None, config). See that the config is "
                "this case's thread(name), and that no second breakpoint stops it."
            )
        require_finished(stored["next"], "resume_case", hint)
        expect_payments(lab, runs, answer["paid"], edit)
        before, after = self._books[case]["trace"], written_trace(lab, runs)
        answer["trace"] = oracle.resumed_trace(
            before, after, requested, edit.get("amount"), decision
        )
        self._books[case] = {"next": [], **answer}
        if not agrees(answer, result):
            expect_result(
                "resume_case",
                result,
                answer,
                approve_hints.for_resume_case(runs, edit, stored, answer),
            )
        hint = tr("Write the edit into the thread with update_state.")
        if approve_hints.edits_given(runs) or not edit:
            hint = tr(
                "The thread has to keep what resume_case reports. Leave its saved state alone."
            )
        self._expect_stored(case, hint)

    def _stored(self, case: int) -> dict[str, Any]:
        snapshot = self._lab.graph("build_pausing", focus=False).get_state(
            self._lab.module.thread(self._names[case])
        )
        return {"next": snapshot.next, "trace": [], **snapshot.values}

    def _expect_stored(self, case: int, hint: str) -> None:
        what = tr("The saved state of {value!r}", value=self._names[case])
        expect(what, self._stored(case), self._books[case], hint=hint)
