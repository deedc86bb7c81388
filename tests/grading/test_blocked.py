"""One mistake is charged once, and a second one is still reported."""

import dataclasses
import json

import pytest

from properties.authoring import starter
from properties.grading.registry import LABS
from properties.reports.grades import render
from tests.mistakes.mistake import all_mistakes
from tests.reports import samples
from tests.support import edited, grade, statuses

MISTAKES = {f"{mistake.lab}-{mistake.name}": mistake for mistake in all_mistakes()}
# Each first mistake makes later steps fail, and each second one is in such a step.
PAIRS = [
    ("approve", "both_conditions_needed", "zero_edit_swallowed"),
    ("approve", "both_conditions_needed", "forgotten_never_stops"),
    ("approve", "limit_wrong", "rejection_ignored"),
    ("approve", "triage_ignores_reason", "effect_only_once"),
    ("approve", "auto_outcome_empty", "requested_is_paid"),
    ("approve", "settle_outcome_wrong", "human_marked_without_edit"),
    ("approve", "no_breakpoint", "input_passed_again"),
    ("approve", "one_thread_for_all", "raise_ignored"),
    ("approve", "rejection_ignored", "rejection_recorded_as_approved"),
    ("approve", "zero_edit_swallowed", "every_held_case_changed"),
    ("approve", "containment_reversed", "report_limit"),
    ("state", "missing_raises", "trace_deduplicated"),
    ("state", "uncompiled", "keeps_first_three"),
    ("state", "keeps_smaller", "report_trace_short"),
    ("state", "missing_raises", "output_leaks_found"),
    ("stream", "summary_separator", "rebuild_prepends"),
    ("stream", "lines_deduplicated", "chunks_swapped"),
    ("stream", "keyword_too_short", "multi_extra_mode"),
    ("stream", "updates_unwrapped", "input_not_counted"),
    ("stream", "start_strips_text", "steps_from_zero"),
    ("resume", "flag_never_written", "threads_in_global"),
    ("resume", "flag_misspelt", "guard_in_global"),
    ("state", "output_echoes_question", "report_key_left_out"),
    ("resume", "skip_clears_flag", "flag_and_same_text_guard"),
]


def with_mistakes(folder, lab, *names):
    mistakes = [MISTAKES[f"{lab}-{name}"] for name in names]
    edits = tuple(edit for mistake in mistakes for edit in mistake.edits)
    return dataclasses.replace(mistakes[0], edits=edits).write(folder / "work")


def blockers(result):
    return [step.blocked_by for step in result.steps]


def test_steps_that_fail_through_an_earlier_mistake_name_it_and_get_no_hint(grading_pool, tmp_path):
    folder = with_mistakes(tmp_path, "approve", "both_conditions_needed")
    result = grade(grading_pool, folder, steps={1, 2, 3})
    assert (statuses(result), blockers(result), result.score) == ("fff", [None, 1, 1], 0)
    assert [bool(step.failures[0].hint) for step in result.steps] == [True, False, False]
    report = samples.report(result)
    written = json.loads(render(report, "json"))["results"][0]["steps"]
    assert [step["blocked_by"] for step in written] == [None, 1, 1]
    assert render(report, "text").count("(blocked by step 1)") == 2
    assert render(report, "html").count("only through the mistake in step 1") == 2


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("lab", "mistake", "later"),
    [
        ("stream", "updates_unwrapped", 3),
        ("stream", "values_generator", 7),
        ("approve", "no_breakpoint", 4),
        ("approve", "one_thread_for_all", 4),
        ("approve", "rejection_ignored", 7),
        ("approve", "zero_edit_swallowed", 7),
    ],
)
def test_later_step_is_blocked_by_the_step_of_the_mistake(
    lab, mistake, later, grading_pool, tmp_path
):
    step = MISTAKES[f"{lab}-{mistake}"].step
    folder = with_mistakes(tmp_path, lab, mistake)
    assert blockers(grade(grading_pool, folder, steps={step, later}, scale=0.2)) == [None, step]


def test_follow_through_gives_blocked_steps_their_points(grading_pool, tmp_path):
    folder = with_mistakes(tmp_path, "resume", "no_guard")
    result = grade(grading_pool, folder, follow_through=True, points={4: 3})
    assert (statuses(result), blockers(result)) == ("pfff", [None, None, 2, 2])
    assert (result.score, result.max_score, result.passed) == (5, 6, False)


def test_inputs_on_which_the_earlier_step_fails_are_set_aside(grading_pool, tmp_path):
    """No correction reaches a node that raises."""
    result = grade(grading_pool, with_mistakes(tmp_path, "state", "missing_raises"), steps={1, 3})
    assert blockers(result) == [None, 1]


def test_step_that_is_left_no_input_to_be_judged_on_earns_nothing(grading_pool, tmp_path):
    folder = with_mistakes(tmp_path, "stream", "chained")
    result = grade(grading_pool, folder, steps={1, 4}, follow_through=True)
    assert (blockers(result), result.score) == ([None, None], 0)
    assert result.steps[1].failures[0].hint.endswith("Fix that step first.")


def test_graph_that_is_built_at_import_gets_the_corrected_node(grading_pool, tmp_path):
    cached = (
        "\n\ndef start(",
        "\n\nG = build_graph()\nbuild_graph = lambda: G\n\ndef start(",
    )
    folder = edited(tmp_path / "work", "stream", ("건 · 할", "건, 할"), cached)
    assert blockers(grade(grading_pool, folder, steps={1, 2})) == [None, 1]


@pytest.mark.parametrize(
    "lab", [pytest.param(lab, marks=[pytest.mark.bulk] * (lab != "resume")) for lab in LABS]
)
def test_starter_earns_nothing_by_following_through(lab, grading_pool, tmp_path):
    starter.write(LABS[lab], tmp_path / "work")
    assert grade(grading_pool, tmp_path / "work", follow_through=True).score == 0


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("lab", "first", "second"),
    [pytest.param(*pair, marks=[pytest.mark.bulk] * (pair != PAIRS[0])) for pair in PAIRS],
)
def test_second_mistake_is_still_reported(lab, first, second, grading_pool, tmp_path):
    steps = {MISTAKES[f"{lab}-{name}"].step for name in (first, second)}
    both = grade(grading_pool, with_mistakes(tmp_path, lab, first, second), steps=steps)
    alone = grade(grading_pool, with_mistakes(tmp_path / "2", lab, second), steps={max(steps)})
    assert [step.has_own_mistake for step in both.steps] == [True, True]
    assert both.steps[1].failures[0].hint == alone.first_failure.hint
    assert alone.first_failure.hint in render(samples.report(both), "text")


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("lab", "mistake", "figures"),
    [
        ("state", "keeps_smaller", [('"peak_ms": 17', '"peak_ms": 0')]),
        ("approve", "limit_wrong", [('"auto_limit": 100000', '"auto_limit": 1000000')]),
        (
            "approve",
            "effect_after_interrupt",
            [('"before": 1', '"before": 0'), ('"after": 2', '"after": 1')],
        ),
    ],
)
def test_report_that_tells_what_the_wrong_code_did_is_not_charged_again(
    lab, mistake, figures, grading_pool, tmp_path
):
    report = with_mistakes(tmp_path, lab, mistake) / f"{lab}_report.json"
    for old, new in figures:
        report.write_text(report.read_text("utf-8").replace(old, new), "utf-8")
    step = MISTAKES[f"{lab}-{mistake}"].step
    assert blockers(grade(grading_pool, report.parent, steps={step, 8})) == [None, step]


OWN_LAB = """
from hypothesis import strategies as st
from properties.authoring import Lab, expect

LAB = Lab("sums", "Sums")

@LAB.oracle()
def double(n):
    return 2 * n

@LAB.step("Double", names="double(n)").property({"n": st.integers(1, 9)}, examples=3)
def doubles(lab, n):
    expect("double", lab.call("double", n), 2 * n)

@LAB.step("Fourfold", names="fourfold(n)").property({"n": st.integers(1, 9)}, examples=3)
def quadruples(lab, n):
    expect("fourfold", lab.call("fourfold", n), 4 * n)

@LAB.step("Negative numbers").property({"n": st.integers(-9, -1)}, examples=3)
def doubles_below_zero(lab, n):
    expect("double", lab.call("double", n), 2 * n)
"""


@pytest.mark.any_langgraph
def test_oracles_of_an_own_lab_correct_a_function_but_not_for_a_step_that_tests_it(
    grading_pool, tmp_path
):
    (tmp_path / "sums_lab.py").write_text(OWN_LAB)
    module = tmp_path / "work" / "sums.py"
    module.parent.mkdir()
    module.write_text("def double(n): return n * n\ndef fourfold(n): return double(double(n))\n")
    result = grade(grading_pool, module.parent, lab=str(tmp_path / "sums_lab.py"))
    assert (statuses(result), blockers(result)) == ("fff", [None, 1, None])


def test_correcting_a_cleared_flag_leaves_a_guard_that_one_process_keeps(grading_pool, tmp_path):
    (tmp_path / "resume.py").write_text(
        "from typing import TypedDict\n"
        "EMAILS, SENT = [], set()\n"
        "State = TypedDict('State', {'notified': bool, 'step': str})\n"
        "def notify(state, config):\n"
        "    if (thread := config['configurable']['thread_id']) in SENT:\n"
        "        return {'notified': False}\n"
        "    SENT.add(thread)\n"
        "    EMAILS.append('Welcome')\n"
        "    return {'notified': True}\n"
    )
    result = grade(grading_pool, tmp_path, follow_through=True)
    assert (statuses(result), blockers(result)) == ("pfff", [None, None, 2, None])
    assert result.steps[3].has_own_mistake and result.score == 2


@pytest.mark.parametrize(
    ("skipping", "blocked"), [("{}", [None, 1, 1, 1]), ("{'notified': False}", [None, None, 1, 1])]
)
def test_an_email_of_many_entries_is_charged_once(skipping, blocked, grading_pool, tmp_path):
    (tmp_path / "resume.py").write_text(
        "from typing import TypedDict\n"
        "EMAILS = []\n"
        "State = TypedDict('State', {'notified': bool, 'step': str})\n"
        "def notify(state):\n"
        "    if state['notified']:\n"
        f"        return {skipping}\n"
        "    EMAILS.extend('Welcome')\n"
        "    return {'notified': True}\n"
    )
    result = grade(grading_pool, tmp_path)
    assert blockers(result) == blocked
    assert result.steps[1].has_own_mistake == (blocked[1] is None)
