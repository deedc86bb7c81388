"""`reducer-active`, `reducer-pure`, `neutral-start`, `no-lost-write` and `algebra`."""

import operator
from typing import Annotated, Any, Literal

import pytest
from langgraph.channels import AnyValue
from langgraph.graph import END, MessagesState
from typing_extensions import TypeAliasType, TypedDict

from properties.audit.laws.algebra import reducer_algebra
from properties.audit.laws.declarations import reducer_active
from properties.audit.laws.reducers import neutral_start, no_lost_write, reducer_pure
from tests.audit.laws.histories import (
    Rerun,
    Turn,
    graph,
    keeps,
    keys,
    level,
    line,
    only,
    seen,
    times_checked,
    violations,
)
from tests.graphs.schemas import RENAMED


def reduced(kind, reducer):
    return Annotated[kind, lambda held, new: reducer(held, new)]


def writing(annotation, *values, beside=False):
    """The nodes 'a', 'b' and 'c' each write one of the values."""
    turn = Turn(graph(keys(value=annotation), "a", "b", "c"))
    for number, value in enumerate(values):
        turn.node("abc"[number], {"value": value}, beside=beside and number > 0)
    return turn.end()


def declared(state, **schemas):
    shape = graph(state, "a", **schemas)
    return [found.message for found in reducer_active.check_graph(seen(shape=shape))]


class Inner(TypedDict):
    tags: Annotated[list, operator.add]


@pytest.mark.parametrize(
    ("annotation", "name"),
    [
        (Annotated[list, operator.add] | None, "add"),
        (Annotated[list, operator.add, "a remark"], "add"),
        (list[Annotated[int, max]], "max"),
        (TypeAliasType("Log", Annotated[list, operator.add]), "add"),
    ],
)
def test_a_reducer_that_langgraph_does_not_find(annotation, name):
    assert declared(keys(log=annotation)) == [
        f"The annotation of 'log' names the reducer {name}, but LangGraph does not find it there: "
        "each write replaces the value."
    ]


def test_a_reducer_on_a_field_within_a_key():
    [message] = declared(keys(extra=Inner))
    assert message.startswith("The reducer add is on 'tags', a field within 'extra'.")


@pytest.mark.parametrize(
    "annotation",
    [Annotated[list, operator.add], Annotated[int, "a remark", float] | None, Literal["a"], Any],
)
def test_a_reducer_in_force_or_none_at_all(annotation):
    assert declared(keys(log=annotation)) == []


def test_of_two_lambdas_for_one_key_only_one_is_in_force():
    state = keys(log=Annotated[list, lambda a, b: a + b])
    [message] = declared(state, inputs=keys(log=Annotated[list, lambda a, b: b]))
    assert message.endswith("another schema's reducer for that key is used.")
    assert declared(state, inputs=keys(log=Annotated[list, lambda a, b: a + b])) == []


def extend(held, new):
    held.extend(new)
    return held


def drain(held, new):
    return [*held, new.pop()]


def test_a_reducer_that_changes_what_it_holds():
    found = only(reducer_pure, writing(Annotated[list, extend], ["a"]))
    assert found.message == (
        "The reducer of 'value' changed the value that it holds in place, from [] to ['a']."
    )
    assert line(found) == "held.extend(new)"


def test_a_reducer_that_changes_the_write():
    assert (
        "changed the write in" in only(reducer_pure, writing(Annotated[list, drain], [1])).message
    )


def test_a_pure_reducer():
    assert keeps(reducer_pure, writing(Annotated[list, operator.add], ["a"], ["b"], beside=True))
    assert keeps(reducer_pure, writing(MessagesState.__annotations__["messages"], ["Hi."]))


def test_a_first_write_with_nothing_held_meets_no_reducer():
    assert keeps(reducer_pure, writing(Annotated[Any, extend], ["a"]))
    assert not keeps(reducer_pure, writing(Annotated[Any, extend], ["a"], ["b"], beside=True))


def test_a_start_that_alters_the_first_write():
    assert only(neutral_start, writing(reduced(int, max), -5)).message == (
        "Key 'value' starts from 0, which turned the first write, -5, into 0."
    )


@pytest.mark.parametrize(
    ("annotation", "write", "is_altered"),
    [
        (reduced(float, min), 2.5, True),
        (reduced(int, operator.mul), 3, True),
        (reduced(float, lambda a, b: (a + b) / 2), 4.0, True),
        (reduced(set, operator.and_), {"a"}, True),
        (reduced(str, lambda a, b: b if a is None else a), "first", True),
        (reduced(str, lambda a, b: f"{a}, {b}"), "first", True),
        (reduced(int | None, min), 2, False),
        (reduced(int, operator.add), 2, False),
        (reduced(str, lambda a, b: f"{a}{b}\n"), "line", False),
        (reduced(int, lambda a, b: max(0, a + b)), -5, False),
        (reduced(int, lambda a, b: a if b < 0 else b), -1, False),
        (reduced(int, lambda a, b: a + 1), 2, False),
        (reduced(list, lambda a, b: sorted({*a, *b})), ["b", "a", "b"], False),
        (reduced(list, operator.add), "no list", False),
    ],
)
def test_the_start_is_blamed_and_not_the_reducer(annotation, write, is_altered):
    assert len(violations(neutral_start, writing(annotation, write))) == is_altered


def test_of_two_parallel_writes_one_is_lost():
    history = writing(reduced(dict, lambda held, new: new), {"x": 1}, {"y": 2}, beside=True)
    assert only(no_lost_write, history).message.startswith(
        "Node 'a' wrote {'x': 1} to 'value', and in the same superstep 'b' wrote {'y': 2}."
    )


def best(held, new):
    return max(held, new, key=lambda offer: offer.get("score", 0))


@pytest.mark.parametrize(
    ("annotation", "writes", "is_lost"),
    [
        (reduced(str, lambda a, b: a or b), ["x", "y"], True),
        (reduced(dict, operator.or_), [{"a": 1, "x": 1}, {"a": 2, "y": 1}], True),
        (Annotated[str, AnyValue], ["x", "y"], True),
        (Annotated[str, AnyValue], ["x", "x"], False),
        (reduced(dict, operator.or_), [{"x": 1}, {"y": 1}], False),
        (reduced(dict, best), [{"score": 1, "by": ["a"]}, {"score": 1, "by": ["b"]}], False),
        (reduced(list, lambda a, b: (a + b)[-2:]), [["a"], ["b"], ["c"]], False),
        (reduced(int, lambda a, b: b // a if a else b), [2, 0], True),
        (reduced(Any, lambda a, b: a + b[0]), [1, [2]], False),
    ],
)
def test_a_tie_or_a_window_loses_nothing(annotation, writes, is_lost):
    assert len(violations(no_lost_write, writing(annotation, *writes, beside=True))) == is_lost


def test_writes_in_turn_lose_nothing():
    assert keeps(no_lost_write, writing(reduced(str, lambda held, new: new), "x", "y"))


@pytest.mark.skipif(not RENAMED, reason="needs a current LangGraph")
@pytest.mark.parametrize(("plain", "is_lost"), [(["b"], True), ([], False)])
def test_an_overwrite_loses_the_write_beside_it(plain, is_lost):
    history = writing(Annotated[list, operator.add], {"__overwrite__": ["a"]}, plain, beside=True)
    assert [found.node for found in violations(no_lost_write, history)] == ["b"] * is_lost


Review = keys(problems=Annotated[list, operator.add], draft=str)


def revise(state):
    return {"problems": [], "draft": "better"}


def recheck(state):
    return {"problems": [word for word in state["draft"] if word == "!"], "draft": "better"}


def by_problems(state):
    return "check" if state["problems"] else END


def clearing(node, *, routers=(), update=None):
    turn = Turn(graph(Review, "check", node, routers=routers))
    turn.node("check", {"problems": ["too long"]})
    return turn.node(node.__name__, update or {"problems": [], "draft": "better"}).end()


def test_an_empty_list_that_is_meant_to_clear_a_key_which_steers():
    found = only(no_lost_write, clearing(revise, routers=[("revise", by_problems)]))
    assert level(found) == "alarm" and found.message == (
        "Node 'revise' wrote [] to 'problems', but the reducer adds that, so the key still holds "
        "['too long']."
    )


def test_it_is_hardening_if_no_router_reads_the_key():
    assert level(only(no_lost_write, clearing(revise))) == "hardening"


def test_an_empty_list_may_be_all_that_there_is_to_add():
    assert keeps(no_lost_write, clearing(recheck))
    assert keeps(no_lost_write, clearing(revise, update={"problems": []}))


def test_a_node_that_adds_in_another_run_did_not_mean_to_clear():
    history, adding = clearing(revise), clearing(revise, update={"problems": ["dull"]})
    found = only(no_lost_write, history)
    assert no_lost_write.confirm(found, history, Rerun(), seen(history))
    assert not no_lost_write.confirm(found, history, Rerun(), seen(history, adding))


def test_a_first_turn_is_always_checked_for_lost_writes():
    assert times_checked(no_lost_write, writing(int, 1)) == 100


def described(annotation, *writes):
    return [e.message for e in reducer_algebra.check_graph(seen(writing(annotation, *writes)))]


class Opaque:
    def __init__(self, needs):
        self.needs = needs


def by_id(held, new):
    return list({item["id"]: item for item in [*held, *new]}.values())


@pytest.mark.parametrize(
    ("annotation", "write", "traits"),
    [
        (reduced(int, operator.add), 2, "identity 0 and is associative, commutative, not idem"),
        (reduced(set[int], operator.or_), {2}, "commutative, idempotent, not bounded"),
        (reduced(dict[str, int], operator.or_), {"a": 2}, "not commutative, idempotent, not b"),
        (reduced(list[str], lambda a, b: (a + b)[-20:]), ["a"], "not idempotent, bounded"),
        (reduced(list[keys(id=str)], by_id), [{"id": "a"}], "idempotent, not bounded"),
        (reduced(float | None, lambda a, b: (a + b) / 2), 1.0, "no identity and is not associ"),
        (MessagesState.__annotations__["messages"], ["Hi."], "has the identity []"),
    ],
)
def test_the_algebra_is_described(annotation, write, traits):
    [message] = described(annotation, write)
    assert traits in message


def test_a_reducer_is_not_described_from_one_value():
    assert described(reduced(Opaque, lambda a, b: b), Opaque(1)) == []
