"""Hints for `approve` that rest on what a watched run shows, so none names what is already done."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from properties.authoring import Submission
from properties.compat.langgraph import graphs
from properties.language import tr, translatable
from properties.oracles import approve as oracle
from properties.oracles.answers import agrees

if TYPE_CHECKING:
    from properties.compat.langgraph.watch import Run

SMALL_CASES_RUN_ON = translatable(
    "A small case must run to its end. Put the breakpoint before `settle` alone."
)
DECISION_NOT_PASSED = translatable(
    "The rejection never reaches the graph. Pass `decision` on to update_state, also when an "
    "amount comes with it."
)
_REPORT_THE_RUN = translatable("The graph's state is right. Return its values as they are.")
_TRAP = translatable(
    "update_state runs the router again, so a lowered amount sends the case to auto_settle, which "
    "pays without reading `decision`. Keep an edited case on its way to settle, or check the "
    "decision in both nodes."
)


def edits_given(runs: "Sequence[Run]") -> list[Mapping[str, Any]]:
    """What was given to update_state."""
    return [edit for run in runs for edit in run.edits if isinstance(edit, Mapping)]


def why_another_amount(runs: "Sequence[Run]", due: int, edit: Mapping[str, Any]) -> str:
    """Where the amount that is due got lost, as far as the runs show."""
    if "amount" in edit and not any(due in given.values() for given in edits_given(runs)):
        if due == 0:
            return tr(
                "The new amount never reaches update_state. 0 is an edit too: `if amount:` skips "
                "it, so test `amount is not None`."
            )
        return tr(
            "The new amount never reaches update_state. Pass it on as it is, higher or lower."
        )
    end = last_written(runs, "outcome").get("outcome")
    if end == "rejected":
        return tr('This case was not rejected. Only its own decision "reject" stops the payment.')
    started = (run.input.get("amount") for run in runs if isinstance(run.input, Mapping))
    if end is not None and not edit and all(amount == due for amount in started):
        return tr("The paying node writes the whole `amount` of its own state as `paid`.")
    return ""


def why_paid(lab: Submission, runs: "Sequence[Run]", payer: str) -> str:
    """The cause of a paid rejection. Only one whose fix would change the payment is named."""
    if last_written(runs, "outcome") == {"outcome": "rejected"}:
        return tr('A rejected case pays nothing: write 0 as `paid` beside the outcome "rejected".')
    edits = edits_given(runs)
    rejected = {**oracle.blank_case(1, ""), "decision": "reject"}
    if any("decision" in edit for edit in edits):
        node = "settle" if lab.call_on_state("triage", rejected) == "hold" else payer
        update = lab.call_on_state(node, rejected)
        heeded = isinstance(update, Mapping) and update.get("paid") == 0
        if heeded and "decision" not in graphs.state_keys(runs[0].graph):
            return tr("State lacks the key 'decision', so the rejection is dropped in silence.")
    elif not any("reject" in str(edit) for edit in edits):
        return DECISION_NOT_PASSED
    if payer == "auto_settle":
        return _TRAP
    return tr("A rejected case pays nothing: read `decision` before paying.")


def last_written(runs: "Sequence[Run]", *keys: str) -> dict[str, Any]:
    """The nodes' last write to each of these keys that has one."""
    updates = [node.update for run in runs for node in run.nodes]
    return {key: update[key] for update in updates for key in keys if key in update}


def for_start_case(runs: "Sequence[Run]", held: bool) -> dict[str, str]:
    """For each key of start_case's result. The breakpoint is named only if the run shows it."""
    ran = [node.name for run in runs for node in run.nodes]
    where = tr("The run stops in the right place. Report list(get_state(config).next) as `next`.")
    if not held and "auto_settle" not in ran:
        where = SMALL_CASES_RUN_ON
    elif held and "auto_settle" in ran:
        where = tr('A held case went to auto_settle. Route "hold" to settle in this graph too.')
    elif held and "settle" in ran:
        where = tr('A held case waits for a person: compile with interrupt_before=["settle"].')
        if len(runs) > 1:
            where = tr(
                "start_case goes on past the pause. Invoke once, and leave a held case waiting."
            )
    blank = tr('Until it is settled, a case has the `outcome` "" and the `paid` -1.')
    return {"next": where, **dict.fromkeys(("outcome", "paid"), blank if held else "")}


def for_resume_case(
    runs: "Sequence[Run]",
    edit: Mapping[str, Any],
    stored: Mapping[str, Any],
    answer: Mapping[str, Any],
) -> dict[str, str]:
    """For each key of resume_case's result, by what update_state was given and what was stored."""
    marks = [given["trace"] for given in edits_given(runs) if given.get("trace")]
    hints = {}
    if marks and not edit:
        hints["trace"] = tr('Add "human" to `trace` only when there is an edit.')
    elif edit and not marks:
        hints["trace"] = tr('Mark every edit: pass "trace": ["human"] to update_state with it.')
    elif any(mark != ["human"] for mark in marks):
        hints["trace"] = tr(
            "What update_state is given goes through the reducer, which appends. Give it "
            '["human"] alone.'
        )
    payers = [node.name for run in runs for node in run.nodes if "outcome" in node.update]
    if not payers:
        hints["outcome"] = tr(
            "No node settles the case after the edit. With as_node, that node is skipped."
        )
    elif edit.get("decision") == "reject":
        hints["paid"] = tr(
            'A rejected case pays nothing: write 0 as `paid` beside the outcome "rejected".'
        )
        if "reject" not in str(edits_given(runs)):
            hints["outcome"] = DECISION_NOT_PASSED
        elif "auto_settle" in payers:
            hints["outcome"] = _TRAP
    return hints | {key: _REPORT_THE_RUN for key in answer if agrees(answer[key], stored.get(key))}


def for_run_forgotten(runs: "Sequence[Run]") -> dict[str, str]:
    """For each key of run_forgotten's result."""
    resumable = tr(
        "Find `resumable` out: try invoke(None), with no input, and report whether that very call "
        "went through."
    )
    if any(run.input is None for run in runs):
        resumable = tr(
            "invoke(None) is tried, but `resumable` does not say how it went. It is False if that "
            "call raised, and otherwise True."
        )
    return {
        "raised": tr("`raised` is about the first invoke alone, which stops without an error."),
        "trace": tr("Take `trace` from what the first invoke returns."),
        "outcome": tr("Take `outcome` from what the first invoke returns."),
        "resumable": resumable,
    }
