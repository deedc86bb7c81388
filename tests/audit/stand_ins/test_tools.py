"""A tool runs, unless an option names it or it is an installed package's."""

import asyncio
import json
import os
from typing import Annotated, Any

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel, field_validator

from properties.audit.core.events import ModelCall, ToolCall
from tests.audit.stand_ins.helpers import (
    QUESTION,
    case,
    offline,
    over_seeds,
    recording,
    running,
    tool_loop,
)

SENT = []
CONFIG = {"configurable": {"thread_id": "1"}}


class Hit(BaseModel):
    url: str
    rank: int | None = None


def calling(function, **arguments):
    """A graph of one ToolNode, and an input that calls `function`."""
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([function]))
    call = {"name": function.__name__, "args": arguments, "id": "1"}
    graph = builder.add_edge(START, "tools").compile(MemorySaver())
    return graph, {"messages": [AIMessage("", tool_calls=[call])]}


@pytest.fixture
def stubbing():
    with offline(effects=["it"]):
        yield


def made(function, **options):
    return StructuredTool.from_function(function, name="it", description="It.", **options)


@pytest.mark.parametrize(
    ("annotation", "result"),
    [
        (str, "text"),
        (bool, True),
        (None, None),
        (Any, "text"),
        ("list[Hit]", [Hit(url="text", rank=1)]),
        (dict[str, float] | None, {"key": 0.5}),
        (tuple[str, int], ("text", 1)),
        (Command, "text"),
        ("Unknown", "text"),
    ],
)
def test_a_stub_follows_the_annotation(stubbing, annotation, result):
    def body():
        raise AssertionError("ran for real")

    stub = made(body)
    body.__annotations__["return"] = annotation
    assert stub.invoke({}) == result


def test_a_stub_follows_the_code_where_the_annotation_says_little(stubbing):
    def quote() -> dict:
        if SENT:
            return {}
        return {"price": len(SENT) * 2, "ok": SENT == [], "rows": [(len(x), "a") for x in SENT]}

    def names():
        return [os.getenv("HOME")]

    assert made(quote).invoke({}) == {"price": 1, "ok": True, "rows": [(1, "a")]}
    assert made(names).invoke({}) == ["text"]
    assert Tool("it", os.fspath, "No source.").invoke("x") == "text"


def test_content_and_artifact(stubbing):
    def find() -> tuple[str, list[int]]:
        raise AssertionError("ran for real")

    stub = made(find, response_format="content_and_artifact")
    call = {"type": "tool_call", "name": "it", "args": {}, "id": "1"}
    assert (stub.invoke(call).content, stub.invoke(call).artifact) == ("text", [1])
    with offline(stubs={"it": "given"}):
        assert stub.invoke(call).content == "given"


class Mailer(BaseTool):
    name: str = "mail"
    description: str = "Send."

    def _run(self, to: str) -> str:
        return f"sent to {to}"


@tool
async def fetch(to: str) -> str:
    """Fetch."""
    return f"sent to {to}"


@pytest.mark.parametrize("given", [Mailer(), fetch], ids=["subclass", "async"])
def test_real_stubbed_and_given_calls_are_all_recorded(given):
    for options, result, mode in [
        ({"effects": [given.name]}, "text", "stub"),
        ({"stubs": {given.name: [3]}}, [3], "stub"),
        ({}, "sent to Ann", "real"),
    ]:
        with offline(**options):
            run = recording()
            assert asyncio.run(given.ainvoke({"to": "Ann"})) == result
        assert [(c.name, c.arguments, c.mode) for c in run.events] == [
            (given.name, {"to": "Ann"}, mode)
        ]


def test_an_async_tool_still_refuses_a_plain_call(stand_ins):
    with pytest.raises(NotImplementedError):
        fetch.invoke({"to": "Ann"})


def test_a_real_tools_crash_is_recorded():
    def invert(n: int):
        return 1 / n

    with offline(["invert"]), pytest.raises(ZeroDivisionError):
        run = recording()
        made(invert).invoke({"n": 0})
    assert run.events[0].error == "ZeroDivisionError: division by zero"


def test_arguments_pass_the_validators_of_args_schema(model):
    class Booking(BaseModel):
        seats: int

        @field_validator("seats")
        @classmethod
        def positive(cls, seats):
            assert seats > 0
            return seats

    bound = model.bind_tools([made(lambda seats: 0, args_schema=Booking)], tool_choice="it")
    assert min(over_seeds(lambda: bound.invoke("Hi").tool_calls[0]["args"]["seats"])) == 1


def test_a_handoff_runs_and_is_no_effect():
    def hand_off(
        state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]
    ):
        """Hand off."""
        note = ToolMessage(json.dumps(len(state["messages"])), tool_call_id=call_id)
        return Command(update={"messages": [note]})

    graph, state = calling(hand_off)
    with running(graph) as runner:
        history = runner.run(case(state))
    [call] = history.of(ToolCall)
    assert history.result["messages"][-1].content == "1"
    assert (call.arguments, call.node, call.has_acted) == ({}, "tools", False)


def ask(question: str):
    """Ask."""
    return interrupt(question).upper()


def test_a_tool_that_pauses_is_recorded_once(stand_ins):
    graph, state = calling(ask, question="Go?")
    run = recording()
    graph.invoke(state, CONFIG)
    assert graph.get_state(CONFIG).tasks[0].interrupts[0].value == "Go?"
    assert graph.invoke(Command(resume="yes"), CONFIG)["messages"][-1].content == "YES"
    assert [call.mode for call in run.events] == ["real"]


def test_a_tool_that_only_calls_a_sub_agent_runs(connect):
    model = connect(api_key="unused")
    agents = {"inner": tool_loop(model, [Mailer()])}
    chain = ChatPromptTemplate([("user", "{text}")]) | model.bind(stop=["."])

    def delegate():
        """Delegate."""
        answer = agents["inner"].invoke(QUESTION)["messages"][-1].content
        return chain.invoke({"text": answer}).content

    graph, state = calling(delegate)
    with running(graph) as runner:
        assert [call.node for call in runner.run(case(state)).of(ModelCall)] == [
            "tools/agent",
            "tools",
        ]


def test_an_installed_packages_tool_runs_only_if_it_is_named_or_steers_the_graph(install):
    code = """
        from langgraph.types import Command
        def search(query: str) -> str: return "real"
        def hand_off() -> Command: return Command(goto="a")
    """
    package = install("toolbox", code)
    with offline():
        assert made(package.search).invoke({"query": "q"}) == "text"
        assert made(package.hand_off).invoke({}).goto == "a"
    with offline(["search"]):
        assert made(package.search).invoke({"query": "q"}) == "real"


@pytest.mark.parametrize(
    ("body", "has_acted"), [(lambda: len(SENT), False), (lambda: SENT.append(1), True)]
)
def test_a_tool_has_acted_if_it_changed_what_the_code_keeps(body, has_acted):
    with offline():
        run = recording()
        made(body).invoke({})
    SENT.clear()
    assert [call.has_acted for call in run.events] == [has_acted]
