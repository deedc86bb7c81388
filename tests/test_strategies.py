import pytest
from hypothesis import given
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from properties import strategies
from properties.drawing import draw


class Seen(TypedDict):
    a: int


@given(strategies.node_names(exclude=["a"]))
def test_langgraph_accepts_the_node_names(names):
    builder = StateGraph(Seen)
    for name in names:
        builder.add_node(name, lambda state: {})
    assert len(builder.add_edge(START, names[0]).nodes) == len(names)


@pytest.mark.parametrize(
    ("strategy", "wanted"),
    [
        (strategies.amounts(), lambda amount: amount == 100_000),
        (strategies.edits(), lambda edit: edit == {"amount": 0, "decision": "reject"}),
        (strategies.reasons(["odd"]), lambda reason: "odd" in reason and reason != "odd"),
        (strategies.reasons([]), lambda reason: "배송" in reason),
        (strategies.questions(["<1>", "<2>"]), lambda text: "<1>" in text and "<2>" in text),
        (strategies.minutes(), lambda text: "\r\n\r\n" in text and "결정" in text),
        (strategies.reducer_writes(), lambda values: values.count("") > 1),
    ],
)
def test_strategy_reaches_its_boundary(strategy, wanted):
    assert any(map(wanted, draw(strategy, 1, 300)))


@given(strategies.amounts(min_value=200_000, max_value=200_005))
def test_amounts_keep_to_their_range(amount):
    assert 200_000 <= amount <= 200_005
