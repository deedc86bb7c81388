"""Right solutions pass, and each wrong one first fails at the step that teaches it."""

import ast
import re
import subprocess
import sys

import pytest

from properties import drawing
from properties.grading.registry import LABS
from properties.grading.specs.approve_ledger import EditedQueue, Queue
from properties.grading.step_job import NO_IMPORT
from tests.corpus import entries, grade_entries
from tests.mistakes.mistake import all_mistakes
from tests.support import edited, grade

ENTRIES = {entry.name: entry for entry in entries()}
SUBTLE = {
    f"wrong-{each.lab}-{each.name}"
    for each in all_mistakes()
    if not each.listed and "current" in each.versions
}
# A wrong solution for each property, which shows that none of them is a check that cannot fail.
WITNESSES = {
    "state.graph_answers_from_the_catalog": "answer_spacing",
    "state.any_count_is_reported": "zero_is_missing_with_none_sold_out",
    "state.last_write_wins": "chain_cut_at_five",
    "state.demo_reports_its_run": "state_after_predicted",
    "state.trace_accumulates": "trace_appended_in_nodes",
    "state.sources_keep_first_seen_order": "first_write_unchecked",
    "state.merge_sources_is_lawful": "empty_write_clears",
    "state.sources_are_merged": "node_avoids_repeat",
    "state.peak_is_the_larger": "max_compares_text",
    "state.keep_max_is_lawful": "tie_gives_zero",
    "state.peak_and_calls_are_merged": "builtin_max",
    "state.recent_is_the_last_three": "keeps_first_three",
    "state.keep_recent_is_lawful": "room_made_for_new",
    "state.recent_is_merged": "recent_not_attached",
    "state.public_graph_gives_only_the_answer": "input_takes_trace",
    "state.report_matches_a_run": "report_calls",
    "state.report_has_its_sections": "heading_left_out",
    "stream.two_nodes_run_in_parallel": "chained",
    "stream.nodes_summarise_the_minutes": "occurrences_counted",
    "stream.values_follow_the_supersteps": "empty_text_skipped",
    "stream.run_values_passes_any_run_on": "values_beside_a_decoy",
    "stream.updates_are_per_node": "empty_updates_filtered",
    "stream.run_updates_passes_any_run_on": "four_updates_at_most",
    "stream.updates_replay_every_state": "node_changes_state_in_place",
    "stream.rebuild_folds_the_updates": "rebuild_is_invoke",
    "stream.rebuild_follows_the_run": "rebuild_appends_every_list",
    "stream.rebuild_report_compares_the_orders": "merged_order_sorted",
    "stream.rebuild_report_follows_the_run": "same_compares_traces",
    "stream.debug_lists_each_superstep": "debug_decoy_invoke",
    "stream.debug_follows_the_run": "debug_beside_a_decoy",
    "stream.debug_reads_the_task_events": "task_results_only",
    "stream.multi_pairs_each_event_with_its_mode": "multi_as_dicts",
    "stream.run_multi_passes_any_run_on": "multi_cut_at_eight",
    "stream.modes_alternate": "modes_assumed_to_alternate",
    "stream.modes_follow_the_run": "modes_beside_a_decoy",
    "stream.compose_reports_progress": "chunk_has_other_count",
    "stream.progress_stays_out_of_the_state": "progress_also_in_state",
    "stream.run_custom_passes_any_run_on": "custom_beside_a_decoy",
    "stream.streams_agree_with_invoke": "compare_hard_coded",
    "stream.comparison_follows_the_run": "first_node_is_constant",
    "stream.same_is_a_real_comparison": "same_is_constant",
    "stream.minutes_have_each_kind_of_line": "crlf_minutes_without_blank",
    "stream.report_matches_a_run": "minutes_edited_later",
    "stream.report_has_its_sections": "heading_too_deep",
    "approve.triage_follows_needs_approval": "amount_compared_as_text",
    "approve.graph_routes_and_pays": "auto_outcome_empty",
    "approve.trace_repeats_nothing": "trace_written_again",
    "approve.limit_is_fixed": "limit_wrong",
    "approve.forgotten_case_cannot_resume": "failed_resume_taken_for_raised",
    "approve.forgotten_report_follows_the_run": "resumable_is_constant",
    "approve.each_name_has_its_own_thread": "one_thread_for_all",
    "approve.held_case_waits": "new_checkpointer_per_call",
    "approve.start_report_follows_the_run": "next_predicted",
    "approve.cases_resume_in_any_order": "human_marked_without_edit",
    "approve.resume_report_follows_the_run": "paid_is_the_amount",
    "approve.edit_decides_the_payment": "approval_rejects",
    "approve.no_won_goes_out_unapproved": "edits_leak_into_later_cases",
    "approve.confirm_is_entered_twice": "effect_after_interrupt",
    "approve.answer_finishes_the_case": "answered_with_none",
    "approve.answer_matters": "answer_inverted",
    "approve.counts_follow_the_run": "counts_are_constants",
    "approve.handle_reports_the_case": "approval_judged_after_edit",
    "approve.handle_report_follows_the_run": "payment_predicted",
    "approve.report_matches_a_run": "report_approval_stale",
    "approve.report_has_its_sections": "first_section_empty",
    "resume.first_run_sends_one_email": "flag_misspelt",
    "resume.own_graph_runs_notify": "graph_runs_another_node",
    "resume.reentry_sends_nothing": "checked_after_sending",
    "resume.own_graph_remembers": "graph_without_checkpointer",
    "resume.each_thread_sends_once": "flag_and_same_text_guard",
    "resume.second_process_sends_nothing": "flag_trusted_only_with_outbox",
}
# A plain run tries these, which are quick and between them reach most ways of failing.
SAMPLED = {
    "stream.nodes_summarise_the_minutes",
    "stream.rebuild_follows_the_run",
    "stream.report_matches_a_run",
    "stream.report_has_its_sections",
    "approve.held_case_waits",
    "approve.cases_resume_in_any_order",
    "approve.edit_decides_the_payment",
    "approve.confirm_is_entered_twice",
    "approve.answer_matters",
    "approve.counts_follow_the_run",
    "approve.handle_reports_the_case",
    *(prop for prop in WITNESSES if prop.startswith("resume.")),
}
# A word or two of the hint that each mistake which a lab lists has to get.
HINTS = {
    "state-uncompiled": "builder.compile()",
    "state-whole_state_returned": "whole state",
    "state-lambda_captures_last": "lambda",
    "state-sources_not_attached": "Annotated",
    "state-sources_set": "set()",
    "state-builtin_max": "built-in max",
    "state-trimmed_before_merging": "Merge first",
    "state-trimmed_in_node": "trimming in a node",
    "state-keys_deleted_by_hand": "by hand",
    "state-report_calls": "real run",
    "stream-chained": "Chained",
    "stream-trace_without_reducer": "operator.add",
    "stream-values_generator": "Nothing has run yet",
    "stream-values_processed": "as it is",
    "stream-updates_per_superstep": "each superstep",
    "stream-rebuild_overwrites_trace": "Append",
    "stream-task_results_counted": "task_result",
    "stream-progress_only_in_state": "not for the state",
    "stream-minutes_edited_later": "edited after",
    "approve-triage_ignores_reason": "ask needs_approval",
    "approve-no_checkpointer": "checkpointer=SAVER",
    "approve-new_checkpointer_per_call": "SAVER once",
    "approve-one_thread_for_all": "one id",
    "approve-small_cases_stop_too": "small case",
    "approve-input_passed_again": "invoke(None",
    "approve-lowered_rejection_paid": "router again",
    "approve-zero_edit_swallowed": "if amount:",
    "approve-rejection_left_waiting": "still waiting",
    "approve-rejection_pays": "pays nothing",
    "approve-requested_after_edit": "original amount",
    "resume-flag_never_written": "never written",
    "resume-flag_never_read": "never read",
    "resume-checked_after_sending": "after the email",
    "resume-skip_clears_flag": "clears the flag",
    "resume-guard_in_global": "module-level",
    "resume-guard_in_emails": "EMAILS itself",
}


def named(kind):
    return [name for name in ENTRIES if name.startswith(kind)]


@pytest.fixture
def graded(grading_pool, tmp_path):
    """Grades an entry on the steps that it has a claim on, and checks the verdict."""

    def grade_entry(entry):
        [result] = grade_entries([entry], tmp_path, grading_pool).values()
        assert entry.complaint(result) is None
        return result

    return grade_entry


@pytest.fixture
def failure_of(graded):
    """Grades a wrong solution on its own step alone."""
    return lambda name: graded(ENTRIES[name].without_earlier_steps()).first_failure


@pytest.mark.parametrize("name", named("right"))
@pytest.mark.bulk
def test_right_solution_passes(name, graded):
    assert graded(ENTRIES[name]).passed


@pytest.mark.parametrize("name", named("unfinished"))
@pytest.mark.bulk
def test_unfinished_work_passes_as_far_as_it_goes(name, graded):
    result = graded(ENTRIES[name])
    has_report = len(LABS[result.lab].files) > 1
    assert result.steps[-1].status == ("missing" if has_report else "failed")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.any_langgraph] * (name in SUBTLE))
        for name in named("wrong")
    ],
)
@pytest.mark.bulk
def test_wrong_solution_first_fails_at_its_step_and_gets_a_hint(name, graded):
    result = graded(ENTRIES[name])
    failure = result.first_failure
    assert failure.hint
    if words := HINTS.get(name.removeprefix("wrong-")):
        assert words in failure.hint
    calls = [n for n in ast.walk(ast.parse(failure.reproduce)) if isinstance(n, ast.Call)]
    # An import, a document or an absent name shows its mistake with no call.
    if ".py:" in failure.location and failure.property != NO_IMPORT:
        assert calls and re.search(rf"\b{result.lab}[._]", failure.reproduce)


def test_each_listed_hint_belongs_to_a_solution():
    assert {f"wrong-{mistake}" for mistake in HINTS} <= set(ENTRIES)


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("wrong-state-repeats_within_new", "['a', 'a']"),
        ("wrong-approve-lowered_rejection_paid", "'paid': 1,"),
        ("wrong-stream-first_node_is_constant", "'first_node': 'split'"),
        ("wrong-approve-paid_is_the_amount", "'paid': 100001, 'trace': ['intake', 'paid out']"),
        ("wrong-state-zero_is_missing_with_none_sold_out", "'found': -1"),
        ("wrong-resume-flag_toggles", "'notified': False"),
    ],
)
@pytest.mark.bulk
def test_call_to_paste_shows_the_mistake(name, printed, failure_of, tmp_path):
    command = [sys.executable, "-X", "utf8", "-c", failure_of(name).reproduce]
    ran = subprocess.run(command, cwd=tmp_path / name, capture_output=True, check=True)
    assert printed in ran.stdout.decode().splitlines()[-1]


def test_no_solution_hides_behind_anothers_name():
    assert len(ENTRIES) == len(entries())


def test_every_property_has_a_witness():
    ids = [prop.id for lab in LABS.values() for step in lab.steps for prop in step.properties]
    assert ids == list(WITNESSES)


@pytest.mark.parametrize(
    "prop",
    [pytest.param(prop, marks=[pytest.mark.bulk] * (prop not in SAMPLED)) for prop in WITNESSES],
)
def test_property_fails_on_its_witness(prop, grading_pool, tmp_path):
    lab = prop.partition(".")[0]
    ENTRIES[f"wrong-{lab}-{WITNESSES[prop]}"].write(tmp_path / "work")
    assert grade(grading_pool, tmp_path / "work", properties={prop}).first_failure.property == prop


def test_long_edge_case_is_cut_to_where_it_fails(failure_of):
    assert len(failure_of("wrong-stream-fifty_lines_at_most").input["text"].split()) == 51


def test_config_bound_to_a_graph_survives_being_watched(grading_pool, tmp_path):
    saver = "from langgraph.checkpoint.memory import MemorySaver\n    "
    bound = 'return builder.compile(MemorySaver()).with_config(configurable={"thread_id": "1"})'
    folder = edited(tmp_path / "work", "stream", ("return builder.compile()", saver + bound))
    assert grade(grading_pool, folder, steps={1, 2, 3}, scale=0.2).passed


@pytest.mark.parametrize(("lab", "histories"), [("state", 0), ("stream", 0), ("approve", 12)])
@pytest.mark.bulk
def test_a_hundred_inputs_run_the_graph_and_a_state_machine_plays_its_histories(
    lab, histories, graded
):
    steps = graded(ENTRIES[f"right-{lab}-reference"]).steps
    assert sum(step.graph_runs for step in steps) >= 100
    assert sum(step.histories for step in steps) >= histories


def test_runs_in_a_second_process_are_counted(grading_pool, tmp_path):
    [step] = grade(grading_pool, edited(tmp_path / "work", "resume"), steps={4}).steps
    assert step.graph_runs == step.examples > 0


@pytest.mark.parametrize("machine", [Queue, EditedQueue])
def test_every_history_resumes_a_case(machine):
    for history in drawing.draw(machine, seed=1, count=30):
        assert "resume" in [action["do"] for action in history["actions"]]


def test_variation_is_shrunk_and_explained(grading_pool, tmp_path):
    folder = ENTRIES["wrong-stream-debug_beside_a_decoy"].write(tmp_path)
    failure = grade(grading_pool, folder, steps={4}, examples=20).first_failure
    assert failure.message.startswith("The checker varied this run on purpose. In this run, the")
    assert sum(map(len, failure.input["script"])) == 4
    assert not any(value for superstep in failure.input["script"] for value in superstep.values())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wrong-approve-lowered_rejection_paid", "A rejected case was paid 1 won."),
        ("wrong-approve-answer_inverted", "The answer 'reject' is paid, and 'approve' is not."),
        ("wrong-state-no_output_schema", "'peak_ms' and 'recent' are extra."),
        ("wrong-resume-no_guard", "sent 1 email(s), where it has to send 0."),
    ],
)
def test_message_says_what_happened(name, message, failure_of):
    assert failure_of(name).message.endswith(message)


@pytest.mark.bulk
def test_other_wording_of_trace_gets_advice(graded):
    result = graded(ENTRIES["right-approve-trace_in_own_words"])
    assert any("as the course does" in advice for advice in result.advice)
