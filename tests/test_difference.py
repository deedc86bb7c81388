import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from properties.authoring.expect import Broken, expect
from properties.difference import difference
from properties.oracles.answers import Exactly, agrees

pytestmark = pytest.mark.any_langgraph

MANY = [f"s{number}" for number in range(101)]
LONG = "x" * 100
MESSAGES = [
    (0, 1, "expected 0, not 1"),
    ([], [1], "expected [], not [1]"),
    ([1, 2], [1, 3], "expected [1, 2], not [1, 3]"),
    ([1, 2], (1,), "expected [1, 2], not (1,): 2 is missing"),
    ([1, 2], [3, 4], "expected [1, 2], not [3, 4]: 1 and 2 are missing, and 3 and 4 are extra"),
    ([1, 2], [2, 1], "only the order differs: expected [1, 2], not [2, 1]"),
    ([[1], [2]], [(2,), (1,)], "only the order differs: expected [[1], [2]], not [(2,), (1,)]"),
    (MANY, MANY[::-1], "only the order differs: [0] should be 's0', not 's100'"),
    (MANY, MANY[:50] + MANY[51:], "expected 101 items, not 100: 's50' is missing at [50]"),
    (MANY, MANY[:0:-1], "expected 101 items, not 100: 's0' is missing"),
    (MANY, [*MANY, "a", "a", "b"], "expected 101 items, not 104: 'a' (2 times) and 'b' are extra"),
    (MANY, ["a", *MANY[1:-1], "b"], "'s0' and 's100' are missing, and 'a' and 'b' are extra"),
    (
        [0],
        list(range(41)),
        "expected 1 item, not 41: 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 30 more are extra",
    ),
    ([0], [0] * 20_000, "expected 1 item, not 20,000"),
    ([], [LONG], f"expected 0 items, not 1: '{LONG[:57]}…' is extra at [0]"),
    (
        [LONG, LONG * 2],
        [LONG * 2, LONG * 3, LONG],
        f"expected 2 items, not 3: '{LONG[:57]}…' is extra",
    ),
    (LONG, None, f"expected '{LONG[:57]}…', not None"),
    (Exactly(a=1), {"a": 1, "b": 2, "c": 3}, "the keys 'b' and 'c' are extra"),
    ({"answer": 1}, {"answr": 1}, "the key 'answer' is missing, and the key 'answr' is extra"),
    ({"a": Exactly(b=1)}, {"z": 0, "a": {"b": 1, "c": 2}}, "at ['a'], the key 'c' is extra"),
    ([{"a": LONG}, {"b": 1}], [{"a": LONG, "b": 0}, {"b": 2}], "at [1]['b'], expected 1, not 2"),
]


@pytest.mark.parametrize(("answer", "actual", "words"), MESSAGES, ids=range(len(MESSAGES)))
def test_a_failure_names_what_differs(answer, actual, words):
    with pytest.raises(Broken) as caught:
        expect("It", actual, answer)
    assert caught.value.message == f"It is wrong: {words}."


values = st.recursive(
    st.sampled_from([None, True, 0, 1, "a", LONG]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(values, values)
def test_there_are_words_for_every_difference_and_none_for_no_difference(expected, actual):
    assert difference(expected, expected) == ""
    assert difference(expected, actual) or agrees(expected, actual)
