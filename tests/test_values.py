import json

import pytest

from properties.safe_values import jsonable, printable

pytestmark = pytest.mark.any_langgraph


class Unspeakable:
    def __repr__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ((1, 0.5, None, {"a": True}), [1, 0.5, None, {"a": True}]),
        ({1: "a"}, "{1: 'a'}"),
        (float("nan"), "nan"),
        (object(), "<object object>"),
        (Unspeakable(), "<Unspeakable>"),
        ("\ud800", "\\ud800"),
    ],
    ids=range(6),
)
def test_what_json_cannot_hold_becomes_its_repr(value, written):
    assert jsonable(value) == written


def test_huge_and_circular_values_are_bounded():
    circle = []
    circle += [circle, circle]
    for value in (circle, "a" * 10**6, list(range(10**5)), 10**5000):
        assert len(json.dumps(jsonable(value))) < 200_000


def test_terminal_escapes_stay_text():
    assert printable("\x1b[2J한\n") == "\\x1b[2J한\n"
