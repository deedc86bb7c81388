import io
from dataclasses import replace

import pytest
from rich.console import Console

from properties.reports.grades import render
from properties.reports.grades.text import print_report
from tests.reports import samples
from tests.reports.samples import WRONG_ORDER, report, result, step

pytestmark = pytest.mark.any_langgraph


def text(*results):
    return render(report(*results), "text")


def failing(**changes):
    return result("s1", step(1, "failed", replace(WRONG_ORDER, **changes)))


def test_one_learner_sees_each_step_then_the_first_failure():
    assert text(samples.wrong()).splitlines() == [
        "class/김하나: lab state",
        "  passed   1  title 1 (30 inputs)",
        "  failed   2  title 2 (30 inputs)",
        "  missing  3  title 3 (30 inputs)",
        "",
        "Step 2: title 2",
        "  problem   merge_sources lost the order.",
        "  input     {'writes': [['규정', '공지']]}",
        "  expected  ['규정', '공지']",
        "  actual    ['공지', '규정']",
        "  at        state.py:41",
        "  printed   merging",
        "            2 sources",
        "  hint      A set forgets the order.",
        "  property  state.sources-keep-order",
        "",
        "  Reproduce with:",
        *WRONG_ORDER.reproduce.splitlines(),
        "",
        "  advice    keep_max changes its argument.",
        "",
        "Score: 1/3",
        "",
        "graphlaws 0.1.0, langgraph 1.3.6, seed 7",
    ]


def test_a_reason_is_explained_once():
    shown = text(samples.unimportable())
    assert shown.count("SyntaxError") == shown.count("state.py:3") == 1
    assert "Score: 0/3" in shown
    assert text(samples.no_module()).count("No module found.") == 1
    assert "another cause" in text(replace(samples.unimportable(), reason="another cause"))


def test_the_checkers_own_fault_is_shown_and_gives_no_score():
    shown = text(samples.errored(), samples.right(lab="stream"))
    assert "The checker raised KeyError." in shown
    assert shown.count("Score:") == 1
    assert "Total: no score" in shown


def test_a_few_labs_of_one_learner_are_each_shown_in_full():
    shown = text(samples.wrong("labs/state"), samples.right("labs/stream", "stream"))
    assert "Reproduce with" in shown
    assert "Total: 4/6" in shown


def test_a_class_gets_scores_pass_rates_and_the_commonest_mistakes():
    lines = render(samples.whole_class(), "text").splitlines()
    assert "class/김하나   state       1/3  .F-  step 2: merge_sources lost the order." in lines
    assert "class/unlucky  state  no score  .FE  step 3: The checker raised KeyError." in lines
    assert "Lab state: 1 of 5 pass every step, mean 1.2, median 1" in lines
    assert "  step 1   75%  3/4  title 1" in lines
    first = lines.index("  Commonest first mistakes") + 1
    assert [line.strip() for line in lines[first : first + 4]] == [
        "2 x  step 2, state.sources-keep-order",
        "merge_sources lost the order.",
        "input: {'writes': [['규정', '공지']]}",
        "1 x  step 1, import",
    ]
    assert any("1 with no module, 1 with no score" in line for line in lines)


def test_the_same_mistake_at_two_steps_is_counted_at_each():
    early = result("a", step(1, "failed", WRONG_ORDER), step(2, "failed", WRONG_ORDER))
    late = [result(name, step(1), step(2, "failed", WRONG_ORDER)) for name in "bc"]
    assert [line.strip() for line in text(early, *late).splitlines() if " x  " in line] == [
        "2 x  step 2, state.sources-keep-order",
        "1 x  step 1, state.sources-keep-order",
    ]


def test_a_class_with_nothing_wrong_or_nothing_scored():
    assert "mistakes" not in text(samples.right("a"), samples.right("b"))
    assert "mean" not in text(samples.errored("a"), samples.errored("b"))


LONG = "가" * 200


@pytest.mark.parametrize(
    ("expected", "actual", "difference"),
    [
        (
            {"a": LONG, "b": [0, 1]},
            {"b": [0, True], "a": LONG},
            "at ['b'], expected [0, 1], not [0, True]",
        ),
        ({"a": LONG, "b": 1}, {"a": LONG}, "the key 'b' is missing"),
        ({"a": LONG}, {"a": LONG, "b": 1}, "the key 'b' is extra"),
        ([LONG, 1], [LONG], "expected 2 items, not 1: 1 is missing at [1]"),
        ([LONG, "a"], [LONG, "b"], "at [1], expected 'a', not 'b'"),
        (LONG, LONG + " ", f"at [180:220], expected '{LONG[:20]}', not '{LONG[:20]} '"),
        (LONG, LONG, None),
        ([LONG], [LONG], None),
    ],
    ids=range(8),
)
def test_the_difference_of_long_values_is_pointed_out(expected, actual, difference):
    shown = text(failing(expected=expected, actual=actual))
    assert LONG not in shown
    differs = [line[12:] for line in shown.splitlines() if line.startswith("  differs")]
    assert differs == ([difference] if difference else [])


def test_a_difference_that_the_problem_names_is_not_repeated():
    message = "It is wrong: the key 'b' is missing."
    assert "differs" not in text(
        failing(message=message, expected={"a": LONG, "b": 1}, actual={"a": LONG})
    )


def printed(shown, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="")
    print_report(shown, Console(file=file, width=20, _environ={}, **options))
    return file.buffer.getvalue().decode(encoding)


def test_a_narrow_terminal_gets_the_same_text_with_markup_left_alone():
    for shown in (report(samples.wrong()), report(samples.hostile()), samples.whole_class()):
        assert printed(shown) == render(shown, "text")


def test_a_terminal_gets_colour_but_not_the_learners_escapes():
    shown = printed(report(samples.hostile()), force_terminal=True)
    assert "\x1b[1;31m" in shown
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("encoding", ["ascii", "cp949", "cp1252"])
def test_the_call_can_be_pasted_from_any_terminal(encoding):
    shown = printed(report(failing(reproduce="if True:\n    said = '규정 😀'")), encoding)
    scope = {}
    exec(shown.partition("Reproduce with:\n")[2].partition("\n\n")[0], scope)
    assert scope["said"] == "규정 😀"
    assert ("규정" in shown) == (encoding == "cp949")
