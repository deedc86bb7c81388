"""The functions for users' own test suites."""

import contextlib
import operator

import pytest
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage
from langgraph.graph import StateGraph, add_messages

from properties import assert_reducer, assert_sound, audit_graph
from properties.errors import UsageError
from properties.reports import audits
from tests.audit.support import chain, keys, quick

pytestmark = pytest.mark.any_langgraph

Flag = keys(flag=bool)
SOUND = chain(Flag, lambda state: None)
LISTS = st.lists(st.integers(0, 5), max_size=4)


def test_assert_sound_raises_the_commands_text():
    graph = chain(Flag, lambda state: {"flga": True})
    with pytest.raises(AssertionError) as raised:
        assert_sound(graph, seed=3)
    assert str(raised.value) == audits.render("text", [audit_graph(graph, seed=3)], "warning")
    assert "Did you mean 'flag'?" in " ".join(str(raised.value).split())


def test_fail_on_lets_warnings_pass():
    graph = chain(Flag, lambda state: state.update(flag=True))
    assert assert_sound(graph, fail_on="fault").failures()
    with pytest.raises(UsageError, match="fail_on"):
        assert_sound(graph, fail_on="note")


async def awaited():
    return SOUND


@contextlib.contextmanager
def entered(config):
    yield SOUND


@contextlib.asynccontextmanager
async def awaited_and_entered():
    yield SOUND


@pytest.mark.parametrize("factory", [awaited, entered, awaited_and_entered])
def test_a_factory_is_called_as_a_server_would(factory):
    assert quick(factory).passed()


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        (3, "is a int"),
        (lambda: None, "returns a NoneType"),
        (lambda model: 1, "TypeError"),
        (StateGraph(Flag), "does not compile"),
    ],
)
def test_what_is_no_graph_is_refused(target, complaint):
    with pytest.raises(UsageError, match=complaint):
        quick(target)


def test_true_claims_hold():
    sets = st.sets(st.integers(0, 3))
    claims = {"associative": True, "commutative": True, "idempotent": True, "examples": 20}
    assert_reducer(operator.or_, sets, identity=set(), bounded=4, **claims)
    messages = [[HumanMessage("a", id="1")], [HumanMessage("b", id="2")]]
    assert_reducer(add_messages, messages, identity=[], associative=True, idempotent=True)


def spin(old, new):
    while True:
        pass


@pytest.mark.parametrize(
    ("reducer", "claim", "text"),
    [
        (operator.add, {"commutative": True}, r"a = \[\d\], b = \[\d\]"),
        (operator.add, {"idempotent": True}, r"a = \[\], b = \[0\]"),
        (operator.add, {"identity": [0]}, r"f\(identity, a\) == a"),
        (operator.add, {"bounded": 3}, "at most 3 items"),
        (operator.iadd, {}, "reducer-pure"),
        (operator.sub, {}, "raised TypeError"),
        (spin, {"timeout": 0.2}, "still"),
    ],
)
def test_a_false_claim_is_shrunk(reducer, claim, text):
    with pytest.raises(AssertionError, match=text):
        assert_reducer(reducer, LISTS, seed=0, examples=30, **claim)


def test_a_claim_needs_values():
    with pytest.raises(UsageError, match="at least one value"):
        assert_reducer(operator.add, [])
