"""A failure names its cause, and a choice that only looks like a mistake passes."""

import pytest

from tests.corpus import entries
from tests.support import grade

pytestmark = pytest.mark.any_langgraph
ENTRIES = {entry.name: entry for entry in entries()}

# For a wrong solution, some words of its message or its hint.
CAUSES = {
    "approve-containment_reversed": "needs_approval holds a case",
    "approve-plain_graph_pauses": "The run ends after intake",
    "approve-restart_taken_for_resume": "try invoke(None), with no input",
    "approve-small_cases_stop_too": "A small case must run to its end",
    "approve-start_approves_itself": "start_case goes on past the pause",
    "approve-zero_edit_swallowed": "0 is an edit too",
    "approve-raise_ignored": "Pass it on as it is, higher or lower",
    "approve-rejection_pays": 'write 0 as `paid` beside the outcome "rejected"',
    "approve-rejection_ignored": "read `decision` before paying",
    "approve-rejection_leaves_paid_unset": "A rejected case pays nothing",
    "approve-amount_hides_decision": "The rejection never reaches the graph",
    "approve-trace_resubmitted": "goes through the reducer, which appends",
    "approve-human_not_marked": "Mark every edit",
    "approve-edit_skips_settle": "With as_node, that node is skipped",
    "approve-always_approved": "The answer changes nothing",
    "approve-confirm_not_wired": "never gets inside confirm",
    "approve-entered_three_times": "enters confirm 3 time(s) in 3 run(s)",
    "approve-last_count_predicted": "times in all",
    "approve-small_case_approved": "the approval of a small case",
    "approve-rejection_recorded_as_approved": "an `approval` of its own",
    "approve-report_large_unpaid": "nothing that handle gives for a large case",
    "resume-one_entry_per_letter": "One email is one entry",
    "resume-skip_clears_flag": "clears the flag",
    "resume-graph_clears_the_flag": "sends the email again",
    "state-missing_is_first_item": "which the question does not contain",
    "state-zero_is_missing_with_none_sold_out": "varied this run on purpose",
    "state-repeats_within_new": "A value is there twice",
    "state-another_reducer_attached": "Attach merge_sources itself",
    "state-trimmed_before_merging": "More than three are left",
    "stream-values_generator": "Nothing has run yet",
    "stream-values_processed": "as it is",
    "stream-node_changes_state_in_place": "A node changes the state that it is given",
    "stream-spaces_not_blank": "A blank line is left",
    "stream-compose_not_in_trace": "Every node writes its own name",
    "stream-updates_per_superstep": "each superstep",
    "stream-progress_only_in_state": "not for the state",
    "stream-chunk_has_other_count": "The first chunk has the number of `points`",
    "stream-same_is_constant": "says that they are the same",
}


@pytest.mark.parametrize("name", CAUSES)
def test_failure_names_its_cause(name, grading_pool, tmp_path):
    entry = ENTRIES[f"wrong-{name}"]
    result = grade(grading_pool, entry.write(tmp_path / "work"), steps=entry.must_not_pass)
    assert CAUSES[name] in f"{result.first_failure.message} {result.first_failure.hint}"


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("approve-answer_is_a_mapping", 6),
        ("approve-answer_in_own_words", 6),
        ("state-catalog_read_only", 1),
        ("stream-sameness_asserted", 7),
    ],
)
def test_unusual_choice_passes_the_step_that_it_bears_on(name, step, grading_pool, tmp_path):
    folder = ENTRIES[f"right-{name}"].write(tmp_path / "work")
    assert grade(grading_pool, folder, steps={step}, scale=0.2).passed
