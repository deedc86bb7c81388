import json
from dataclasses import replace

import pytest

from properties.reports.grades import fold, render
from tests.reports.samples import WRONG_ORDER, report, result, step

pytestmark = pytest.mark.any_langgraph

MANY = [f"s{number}" for number in range(101)]
ONE_SHORT = MANY[:50] + MANY[51:]
FAILURE = replace(
    WRONG_ORDER,
    message="ValueError: " + "m" * 5000,
    input={"new": MANY, "text": "가" * 1000},
    expected=MANY,
    actual=ONE_SHORT,
    output="".join(f"print {number}\n" for number in range(300)),
    reproduce=f"print(len({list(range(1000))}))",
)


def rendered(name):
    return render(report(result("s", step(1, "failed", FAILURE))), name)


@pytest.mark.parametrize("name", ["text", "html", "junit", "gradescope"])
def test_a_reader_sees_the_part_that_differs_and_the_whole_program(name):
    shown = rendered(name)
    assert all(part in shown for part in ("s49", "s50", "s51", "49 more items", FAILURE.reproduce))
    assert all(part in shown for part in ("print 0", "print 299", "ValueError: mmm"))
    assert not any(part in shown for part in ("s25", "s75", "print 150", "가" * 99, "m" * 999))


def test_json_keeps_everything():
    (failure,) = json.loads(rendered("json"))["results"][0]["steps"][0]["failures"]
    for key in ("message", "input", "expected", "actual", "output"):
        assert failure[key] == getattr(FAILURE, key)


KEYS = dict.fromkeys(MANY, 0)
FOLDS = [
    (MANY, ONE_SHORT, "[<49 more items>, 's49', 's50', 's51', <49 more items>]"),
    (ONE_SHORT, MANY, "[<49 more items>, 's49', 's51', <49 more items>]"),
    (["a"] * 101, ["a"] * 100, "[<99 more items>, 'a', 'a']"),
    (MANY, None, "['s0', 's1', <98 more items>, 's100']"),
    (MANY[:3], MANY, "['s0', 's1', 's2']"),
    (KEYS, KEYS | {"s70": 1}, "{'s70': 0, <100 more keys>: ...}"),
    (
        [{"n": 1, "same": MANY, "l": MANY}],
        [{"n": 1, "same": MANY, "l": MANY[:-1]}],
        "[{'n': 1, 'l': [<99 more items>, 's99', 's100'], <1 more key>: ...}]",
    ),
    (
        "a" * 500 + "b" * 500,
        "a" * 1000,
        f"<470 more characters> '{'a' * 30}{'b' * 30}' <470 more characters>",
    ),
]


@pytest.mark.parametrize(("shown", "beside", "folded"), FOLDS, ids=range(len(FOLDS)))
def test_what_is_kept(shown, beside, folded):
    assert fold.value(shown, beside) == folded
