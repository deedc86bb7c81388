"""A schema that keeps a key from the node or router that reads it."""

import pytest
from langgraph.graph import END, START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.audit.support import broken, chain, current_only, keys, only, unshrunk

pytestmark = pytest.mark.any_langgraph


class Question(TypedDict):
    topic: str


class Whole(Question):
    plan: str
    answer: str


def plans(state: Question):
    return {"plan": "read"}


def waits(state: Question):
    return {"answer": "soon"}


def indexes(state: Question):
    return {"answer": state["plan"]}


def gets(state: Question):
    return {"answer": state.get("plan", "none")}


def falls_back_on_settings(state: Question):
    settings = {name: {}.get(name) for name in ("plan", "tone")}
    return {"answer": state.get("plan", settings["plan"])}


class Writer:
    def write(self, state: Question):
        return {"answer": state.get("plan", "none")}


def sees_all(state: Whole):
    return {"answer": state["plan"]}


def looks_first(state: Question):
    return {"answer": state["plan"] if "plan" in state else "none"}  # noqa: SIM401


def reads_another_dict(state: Question):
    state = {"plan": state["topic"]}
    return {"answer": state["plan"]}


def routes_by_plan(state):
    return "last" if state["plan"] else END


def routes_by_whole(state: Whole):
    return "last" if state["plan"] else END


@pytest.mark.parametrize("node", [indexes, gets, falls_back_on_settings, Writer().write])
def test_a_node_whose_annotation_lacks_the_key(node):
    builder = chain(Whole, plans, inputs=Question).add_edge("n0", "last")
    option = "input_schema" if hasattr(builder, "state_schema") else "input"
    result = unshrunk(builder.add_node("last", node, **{option: Question}))
    [finding] = [each for each in result.findings if each.law in ("wired", "completes")]
    assert broken(result) == ["wired"] and finding.key == "plan"
    assert "only the keys of Question" in finding.message


@pytest.mark.parametrize("node", [sees_all, looks_first, reads_another_dict])
def test_a_node_that_misses_nothing(node):
    assert unshrunk(chain(Whole, plans, node, inputs=Question)).passed()


@pytest.mark.parametrize(
    ("router", "laws"),
    [(routes_by_plan, ["wired"]), pytest.param(routes_by_whole, [], marks=current_only)],
)
def test_a_router_is_passed_the_keys_of_its_node_unless_it_has_an_annotation(router, laws):
    builder = chain(Whole, plans, waits, inputs=Question).add_node("last", sees_all)
    result = unshrunk(builder.add_conditional_edges("n1", router, ["last", END]))
    assert broken(result) == laws
    assert not laws or only(result, "wired").message.startswith("The router after 'n1' reads")


def test_a_send_may_bring_the_key():
    builder = chain(keys(topic=str, plan=str, answer=str), inputs=Question)
    builder.add_node("plan_it", plans).add_edge(START, "plan_it").add_node("last", indexes)
    builder.add_conditional_edges("plan_it", lambda _: [Send("last", {"plan": "x"})], ["last"])
    assert unshrunk(builder).passed()
