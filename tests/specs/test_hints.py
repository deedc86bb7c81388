"""A learner who does what a hint says has mended their mistake."""

import dataclasses

import pytest

from tests.mistakes import approve as a
from tests.mistakes import resume as r
from tests.mistakes.mistake import all_mistakes, maker
from tests.support import grade

pytestmark = pytest.mark.any_langgraph
m = maker("approve")
NO_KEY = ("    decision: str\n", "")
WITH_KEY = ("    outcome: str\n", "    decision: str\n    outcome: str\n")
READS = (a.REJECTS, 'state.get("decision") == "reject"')
PASS_ON = 'edits["decision"] = decision'
REFUSAL = '{"outcome": "rejected", "paid": 0, "trace": ["auto_settle"]}'
HEEDS = (
    '    return {"outcome": "auto_settled"',
    f'    if state.get("decision") == "reject":\n        return {REFUSAL}\n'
    '    return {"outcome": "auto_settled"',
)
MISTAKES = {
    f"{each.lab}-{each.name}": each
    for each in [
        *all_mistakes(),
        m(5, "key_absent", NO_KEY, READS),
        m(5, "key_absent_and_not_read", NO_KEY, (a.REJECTS, "False")),
        m(5, "key_absent_and_not_passed", NO_KEY, READS, (PASS_ON, "pass")),
        m(
            5,
            "own_key_in_the_trap",
            ("    decision: str\n", "    verdict: str\n"),
            (a.REJECTS, 'state.get("verdict") == "reject"'),
            (PASS_ON, 'edits["verdict"] = decision'),
            a.TRAP,
        ),
    ]
}

# For each mistake, the hints that come one after the other, with the edit that each asks for.
FOLLOWED = {
    "approve-key_absent": [("State lacks the key 'decision'", WITH_KEY)],
    "approve-key_absent_and_not_read": [
        ("read `decision` before paying", ("if False:", f"if {READS[1]}:")),
        ("State lacks the key 'decision'", WITH_KEY),
    ],
    "approve-key_absent_and_not_passed": [
        ("Pass `decision` on to update_state", ("        pass\n", f"        {PASS_ON}\n")),
        ("State lacks the key 'decision'", WITH_KEY),
    ],
    "approve-own_key_in_the_trap": [
        ("Keep an edited case on its way to settle", ("if False:", 'if state.get("verdict"):')),
    ],
    "approve-lowered_rejection_paid": [("check the decision in both nodes", HEEDS)],
    "approve-zero_edit_swallowed": [
        ("test `amount is not None`", ("if amount:", "if amount is not None:")),
    ],
    "approve-no_checkpointer": [
        (
            "compile with checkpointer=SAVER",
            (
                f".{a.FORGOTTEN}\n\n\ndef build_asking",
                f".compile({a.PAUSING})\n\n\ndef build_asking",
            ),
        ),
    ],
    "approve-answer_ignored": [
        (
            'write what interrupt() returns to the state, as "decision"',
            ('{"trace": ["confirm"]}', '{"decision": answer, "trace": ["confirm"]}'),
        ),
    ],
    "approve-resumable_is_constant": [
        ("does not say how it went", ('"resumable": False', '"resumable": resumable')),
    ],
    "state-lambda_captures_last": [
        ("`name=name`", ("name, lambda s:", "name, lambda s, name=name:"))
    ],
    "state-sources_not_attached": [
        (
            "`sources: Annotated[..., merge_sources]`",
            ("    sources: list[str]", "    sources: Annotated[list, merge_sources]"),
        ),
    ],
    "stream-trace_without_reducer": [
        (
            "`trace: Annotated[..., operator.add]`",
            ("    trace: list[str]", "    trace: Annotated[list, operator.add]"),
        ),
    ],
    "stream-task_results_counted": [
        ('only events whose type is "task"', ('.startswith("task")', ' == "task"')),
    ],
    "resume-flag_never_written": [
        ('Return {"notified": True}', ('{"step": "sent"}', '{"notified": True}')),
    ],
    "resume-no_guard": [
        ('`if state["notified"]`', (r.SEND, f"{r.GUARD}\n        return {{}}\n    {r.SEND}")),
    ],
    "resume-graph_without_checkpointer": [
        ("checkpointer=MemorySaver()", ("compile()", "compile(checkpointer=MemorySaver())")),
    ],
}
# A plain run follows these.
SAMPLED = {"approve-key_absent", "resume-flag_never_written", "resume-no_guard"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.bulk] * (name not in SAMPLED)) for name in FOLLOWED],
)
def test_following_the_hints_mends_the_mistake(name, grading_pool, tmp_path):
    mistake = MISTAKES[name]

    def graded():
        return grade(grading_pool, mistake.write(tmp_path / "work"), steps={mistake.step})

    for words, edit in FOLLOWED[name]:
        assert words in graded().first_failure.hint
        edits = (*mistake.edits, (f"{mistake.lab}.py", *edit))
        mistake = dataclasses.replace(mistake, edits=edits)
    assert graded().passed
