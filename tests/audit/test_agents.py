"""Agents on the providers' real classes, audited as they are, with no connection."""

import json
import sys

import pytest
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, MessagesState
from langgraph.prebuilt import ToolNode, tools_condition

from properties.reports import audits
from tests.audit.support import brief, broken, chain, keys, listening, load, only, reasons
from tests.graphs.catalog import CASES

AGENTS = [case for case in CASES if "/agents/" in case.target]


@pytest.fixture(scope="module", autouse=True)
def provider():
    """Connections are allowed in these audits, so only the stand-ins keep the models offline."""
    with listening() as listener, pytest.MonkeyPatch.context() as patch:
        for name in ("OPENAI_API_BASE", "ANTHROPIC_API_URL"):
            patch.setenv(name, f"http://127.0.0.1:{listener.port}")
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
            patch.setenv(name, "placeholder")
        for name in [name for name in sys.modules if name.startswith("tests.graphs.agents.")]:
            patch.delitem(sys.modules, name)
        yield
        assert not listener.was_reached()


def audited(graph, **options):
    return brief(graph, **{"examples": 14, "allow_network": True, **options})


@pytest.mark.bulk
@pytest.mark.parametrize("case", AGENTS, ids=lambda case: case.target.rpartition("/")[2])
def test_case(case):
    result = audited(load(case), later_turns=True, faults=True, **case.options)
    assert broken(result) == ([case.law] if case.law else [])
    if case.law:
        [finding] = result.failures()
        assert finding.conversation
    else:
        assert (result.completed, result.nodes_not_reached) == (result.examples, ())


@pytest.mark.any_langgraph
def test_the_finding_shows_the_smallest_conversation():
    [case] = [case for case in AGENTS if case.target.endswith("first_call_only")]
    result = audited(load(case), shrinking=True)
    [finding] = result.failures()
    assert finding.input == {"messages": [{"role": "user", "content": ""}]}
    assert len(finding.conversation[0]["tool_calls"]) == 2
    assert " gives " in audits.render("text", [result], "warning")


@pytest.mark.any_langgraph
def test_a_crash_that_the_input_causes_is_not_put_down_to_the_model():
    def answer(state):
        return {"reply": ChatOpenAI().invoke("Hello").content, "share": 1 / state["size"]}

    result = audited(chain(keys(size=int, reply=str, share=float), answer), examples=6)
    assert result.passed() and only(result, "completes").severity == "note"


@pytest.mark.any_langgraph
def test_text_that_is_parsed_unchecked_is_put_down_to_the_model():
    model = ChatOpenAI()
    graph = chain(
        keys(flag=bool, plan=dict),
        lambda s: {"plan": json.loads(model.invoke("?").content)["plan"]},
    )
    assert set(broken(audited(graph, examples=6, faults=True))) == {"survives-model"}


@tool
def divide(dividend: int, divisor: int) -> float:
    """Divide two numbers."""
    return dividend / divisor


def calculator(**options):
    model = ChatOpenAI().bind_tools([divide])
    builder = chain(MessagesState, lambda state: {"messages": model.invoke(state["messages"])})
    builder.add_node("tools", ToolNode([divide], **options)).add_edge("tools", END)
    return builder.add_conditional_edges("n0", tools_condition)


def test_a_tool_crashes_unless_it_is_stubbed():
    graph = calculator(handle_tool_errors=False)
    assert audited(graph, stubs={"divide": 1.5}).passed()
    [crash] = audited(graph, examples=50).failures()
    assert crash.law == "survives-model" and "ZeroDivision" in crash.message


def test_a_tools_error_that_the_graph_handles_is_a_note():
    result = audited(calculator(handle_tool_errors=True), examples=50)
    assert only(result, "survives-model").severity == "note"


def test_a_loop_that_no_reply_ends_is_set_aside():
    model = ChatOpenAI()
    builder = chain(keys(flag=bool, reply=str), lambda s: {"reply": model.invoke("?").content})
    builder.add_conditional_edges("n0", lambda s: END if hash(s["reply"]) == 1 else "n0")
    result = audited(builder, examples=1)
    assert not broken(result) and "ended a loop" in reasons(result, "completes")


@pytest.mark.parametrize("helper_has_limit", [False, True])
def test_a_model_that_never_gives_way_within_a_node_does_not_end_the_audit(helper_has_limit):
    model = ChatOpenAI().bind_tools([divide])

    def ask(state):
        return {"messages": model.invoke(state["messages"])}

    def ask_thrice(state):
        return ask(state) if len(state["messages"]) < 6 else {"messages": ("ai", "Done.")}

    builder = chain(MessagesState, ask_thrice if helper_has_limit else ask)
    builder.add_node("tools", ToolNode([divide])).add_edge("tools", "n0")
    builder.add_conditional_edges("n0", tools_condition)
    helper = builder.compile().with_config(recursion_limit=9_999)  # as `create_agent` sets it
    graph = chain(keys(flag=bool), lambda state: helper.invoke({"messages": "Go."}) and None)
    result = audited(graph, stubs={"divide": 1.5}, examples=4, faults=True)
    assert result.passed() and "stopped early" not in reasons(result, "completes")
    unlimited = [each for each in result.findings if each.law == "loop-bounded"]
    assert [each.hardening for each in unlimited] == ([] if helper_has_limit else [True])
