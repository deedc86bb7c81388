"""`wired`."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState
from langgraph.types import Command
from typing_extensions import TypedDict

from properties.audit.core.events import Uninjected
from properties.audit.core.faults import CUT_OFF
from properties.audit.laws.wiring import wired
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    calling,
    graph,
    keeps,
    key,
    keys,
    level,
    literal,
    only,
    raised,
    seen,
    violations,
)

State = keys(steps=int, marks=int, topic=str)


def route(state):
    return "pay" if state["marks"] else "review"


@pytest.mark.parametrize("ends", [["pay", "review"], None], ids=["by its map", "by its code"])
def test_a_fixed_edge_to_another_of_the_routers_choices(ends):
    shape = graph(State, "check", "pay", "review", routers=[("check", route, ends)])
    assert only(wired, Turn(shape).node("check").router("review").end()).message == (
        "The router after 'check' chose 'review', but a fixed edge led to 'pay' as well, which is "
        "another of its choices."
    )


def test_a_fixed_edge_to_a_node_that_the_router_never_chooses():
    shape = graph(State, "check", "log", "pay", "review", routers=[("check", route)])
    assert keeps(wired, Turn(shape).node("check").router("review").end())


def test_a_router_that_chooses_nothing():
    edges = [(START, "plan"), ("write", END)]
    shape = graph(State, "plan", "write", edges=edges, routers=[("plan", route)])
    found = only(wired, Turn(shape).node("plan").router([]).end())
    assert level(found) == "hardening" and found.message.endswith("and 'write' never ran.")
    assert keeps(wired, Turn(shape).node("plan").router(END).end())
    assert keeps(wired, Turn(shape).node("plan").end())


def test_a_subgraph_with_the_only_checkpointer():
    inner = graph(State, "a", checkpointer=MemorySaver())
    [found] = wired.check_graph(seen(shape=graph(State, ("inner", inner), "b")))
    assert found.message.startswith("The subgraph 'inner' has a checkpointer")
    both = graph(State, ("inner", inner), checkpointer=MemorySaver())
    assert not list(wired.check_graph(seen(shape=both)))


AGENT = graph(MessagesState, "agent", "tools", "clerk")


def asked(reply, tools=("look",), **request):
    return (
        Turn(AGENT).node("agent", {"messages": [reply]}).model("Hi", reply, tools=tools, **request)
    )


def test_a_tools_goto_that_is_not_taken():
    turn = asked(calling("look")).node("tools").tool("look", result=Command(goto="clerk"))
    assert only(wired, turn.end()).message == (
        "The tool 'look' returned a Command to go to 'clerk', which never ran."
    )
    assert keeps(wired, turn.node("clerk").end())


def refusing(name):
    refusal = ToolMessage(f"Error: {name} is not a valid tool.", tool_call_id="call 1", name=name)
    return asked(calling(name)).node("tools", {"messages": [refusal]})


def test_a_tool_that_is_offered_and_that_the_tool_node_lacks():
    assert only(wired, refusing("look").end()).message == (
        "Node 'agent' offered the model the tool 'look', and its call went to node 'tools', which "
        "does not have it."
    )
    assert "look at them all" in only(wired, refusing("look").tool("book").end()).hint
    assert keeps(wired, refusing("invented").end())


@tool("Timetable")
def timetable(line: str) -> str:
    """The next departures."""
    return line


def fares(line):
    return line


@pytest.mark.parametrize("name", ["Timetable", "fares"])
def test_a_run_that_ends_with_the_call_of_a_tool_unanswered(name):
    found = only(wired, asked(calling(name), [name]).end(), Rerun(own=[fares]))
    assert level(found) == "hardening" and found.message.endswith("with its call unanswered.")


def test_a_run_may_end_with_a_form_that_the_model_has_filled_in():
    assert keeps(wired, asked(calling("final_answer"), ["final_answer"]).end())
    assert keeps(wired, asked(calling("Timetable"), ["Timetable"], must_call=True).end())


def test_a_cut_off_call_that_is_taken_for_the_answer():
    reply = AIMessage(
        "", invalid_tool_calls=[{"name": "look", "args": "{", "id": "1", "error": ""}]
    )
    found = only(wired, asked(reply).fault(CUT_OFF).end())
    assert level(found) == "hardening" and "taken for the final answer" in found.message


@pytest.mark.parametrize(
    ("value", "what"),
    [
        (None, ["is hidden from the model, and nothing passes it, so the call fails"]),
        ({"user": "a"}, ["is read as the graph's state, but the model makes it up"]),
        ({"user": "from the caller"}, []),
    ],
)
def test_an_argument_that_the_graph_should_pass_to_a_tool(value, what):
    turn = asked(calling("look", state={"user": "a"})).node("tools").tool("look")
    found = violations(wired, turn.event(Uninjected, "look", "state", value, "", True).end())
    assert [e.message for e in found] == [
        f"The argument 'state' of the tool 'look' {w}." for w in what
    ]


class Question(TypedDict):
    topic: str


class Whole(Question):
    plan: str
    marks: int


def answers(state: Question):
    return {"topic": state["plan"]}


def logs(state: Question):
    return None


def narrowed(node=answers, planned=True, **call):
    turn = Turn(graph(Whole, "planner", node), {"topic": "bees"})
    turn.node("planner", {"plan": "read"} if planned else None)
    return turn.node(node.__name__, given={"topic": "bees"}, **call)


def test_a_node_whose_schema_lacks_the_key_that_it_reads():
    found = only(wired, narrowed().reads("plan", lacking={"topic": "bees"}).end())
    assert found.about == ("hidden", "node 'answers'", "plan") and found.message == (
        "Node 'answers' reads 'plan', which the state holds. It is passed only the keys of "
        "Question, and that has no such key."
    )


def test_its_crash_is_the_same_finding():
    turn = narrowed(raises=raised(answers, {})).reads("plan", lacking={"topic": "bees"})
    assert only(wired, turn.end()).about[0] == "crash"


@pytest.mark.parametrize(
    "turn",
    [
        narrowed().reads("plan", lacking={"another": "dict"}),
        narrowed().reads("typo", lacking={"topic": "bees"}),
        narrowed(planned=False).reads("plan", lacking={"topic": "bees"}),
        narrowed(logs).reads("plan", lacking={"topic": "bees"}),
        narrowed(mutates={"plan": "own"}).reads("plan", lacking={"topic": "bees"}),
        narrowed()
        .compares("plan", "in", {"topic": "bees"}, False)
        .reads("plan", lacking={"topic": "bees"}),
    ],
    ids=[
        "another dict",
        "no key",
        "not yet written",
        "by a helper",
        "it sets it",
        "it looks first",
    ],
)
def test_a_read_that_misses_nothing(turn):
    assert keeps(wired, turn.end())


def mark(state):
    return {"marks": 3}


def decline(state):
    return {"topic": f"You had {state['marks']}."}


def declined(edges, *, by_model=False, **compile):
    turn = Turn(graph(State, "screen", mark, decline, edges=edges, **compile)).node("screen")
    if by_model:
        turn.model()
    return turn.node("decline", raises=raised(decline, {})).end()


def test_a_key_that_only_another_path_writes():
    assert only(wired, declined([(START, "screen"), ("mark", "decline")])).message == (
        "Node 'decline' read 'marks' on a path where nothing had written it. Only 'mark' would "
        "have."
    )


def test_a_key_of_another_branch_may_come_from_the_caller_or_an_earlier_turn():
    apart = [(START, "screen")]
    assert not keeps(wired, declined(apart, by_model=True))
    assert keeps(wired, declined(apart))
    assert keeps(wired, declined(apart, by_model=True, checkpointer=MemorySaver()))


def step(state):
    return {"steps": state["steps"] + 1}


def by_steps(state):
    return "revise" if state["steps"] < 2 else END


STEPS = graph(State, step, "revise", edges=[(START, "step")], routers=[("step", by_steps)])


def stepping(*counts, input=None, chosen=END):
    turn = Turn(STEPS, input)
    for count in counts:
        turn.node("step", {"steps": count})
    return turn.router(chosen).compares(key("steps", counts[-1]), "<", literal(2), 0).end()


def test_a_count_that_is_spent_before_it_is_first_tested():
    history, rerun = stepping(1, 2), Rerun(stepping(1, 0, chosen="revise"))
    found = only(wired, history, rerun)
    assert found.message == (
        "The router after 'step' never chooses 'revise': 'steps' is already 2 when it is first "
        "compared with 2."
    )
    assert rerun.asked[0]["prepare"](history.trace.calls[-1], {"steps": 2}) == {"steps": 0}
    assert wired.confirm(found, history, Rerun(), seen(history))
    assert not wired.confirm(found, history, Rerun(), seen(history, stepping(1, chosen="revise")))


def test_a_count_that_closes_no_route():
    assert keeps(wired, stepping(1, chosen="revise"))
    assert keeps(wired, stepping(1, 2), ALIKE)
    assert keeps(wired, stepping(5))
    assert keeps(wired, stepping(2, input={"steps": 1}))
