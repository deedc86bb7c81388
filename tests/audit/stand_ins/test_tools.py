"""Tools are stubbed, unless they are named or only steer the graph."""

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

from properties.audit.stand_ins import offline, playing
from properties.audit.stand_ins.tool_code import read
from tests.audit.stand_ins.helpers import QUESTION, over_scripts, tool_loop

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


def stubbed(function, **options):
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
def test_a_stub_follows_the_annotation(stand_ins, annotation, result):
    def body():
        raise AssertionError("ran for real")

    made = stubbed(body)
    body.__annotations__["return"] = annotation
    assert made.invoke({}) == result


def test_a_stub_follows_the_code_where_the_annotation_says_little(stand_ins):
    def quote() -> dict:
        if SENT:
            return {}
        return {"price": len(SENT) * 2, "ok": SENT == [], "rows": [(len(x), "a") for x in SENT]}

    def names():
        return [os.getenv("HOME")]

    assert stubbed(quote).invoke({}) == {"price": 1, "ok": True, "rows": [(1, "a")]}
    assert stubbed(names).invoke({}) == ["text"]
    assert Tool("cwd", os.fspath, "No source.").invoke("x") == "text"


def test_content_and_artifact(stand_ins):
    def find() -> tuple[str, list[int]]:
        raise AssertionError("ran for real")

    made = stubbed(find, response_format="content_and_artifact")
    call = {"type": "tool_call", "name": "it", "args": {}, "id": "1"}
    assert (made.invoke(call).content, made.invoke(call).artifact) == ("text", [1])
    with offline(stubs={"it": "given"}):
        assert made.invoke(call).content == "given"


class Mailer(BaseTool):
    name: str = "mail"
    description: str = "Send."

    def _run(self, to: str) -> str:
        return f"sent to {to}"


@tool
async def fetch(to: str) -> str:
    """Fetch."""
    return f"sent to {to}"


@pytest.mark.parametrize("made", [Mailer(), fetch], ids=["subclass", "async"])
def test_stubbed_given_and_real_calls_are_all_effects(made):
    for options, result, mode in [
        ({}, "text", "stub"),
        ({"stubs": {made.name: [3]}}, [3], "stub"),
        ({"real_tools": [made.name]}, "sent to Ann", "real"),
    ]:
        with offline(**options), playing(()) as play:
            assert asyncio.run(made.ainvoke({"to": "Ann"})) == result
        assert [(c.name, c.arguments, c.mode) for c in play.effects] == [
            (made.name, {"to": "Ann"}, mode)
        ]


def test_an_async_tool_still_refuses_a_plain_call(stand_ins):
    with pytest.raises(NotImplementedError):
        fetch.invoke({"to": "Ann"})


def test_a_real_tools_crash_is_recorded():
    def invert(n: int):
        return 1 / n

    with offline(["invert"]), playing(()) as play, pytest.raises(ZeroDivisionError):
        stubbed(invert).invoke({"n": 0})
    assert play.conversation()[0]["raised"] == "ZeroDivisionError: division by zero"


def test_arguments_pass_the_validators_of_args_schema(model):
    class Booking(BaseModel):
        seats: int

        @field_validator("seats")
        @classmethod
        def positive(cls, seats):
            assert seats > 0
            return seats

    bound = model.bind_tools([stubbed(lambda seats: 0, args_schema=Booking)], tool_choice="it")
    assert min(over_scripts(lambda: bound.invoke("Hi").tool_calls[0]["args"]["seats"])) == 1


def test_a_handoff_runs_and_is_no_effect(stand_ins):
    def hand_off(
        state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]
    ):
        """Hand off."""
        note = ToolMessage(json.dumps(len(state["messages"])), tool_call_id=call_id)
        return Command(update={"messages": [note]})

    graph, state = calling(hand_off)
    with playing(()) as play:
        assert graph.invoke(state, CONFIG)["messages"][-1].content == "1"
    [call] = play.tool_calls
    assert (call.arguments, call.call_id, call.node, play.effects) == ({}, "1", "tools", [])


def ask(question: str):
    """Ask."""
    return interrupt(question).upper()


def send(question: str):
    """Send."""
    if interrupt(question) == "yes":
        SENT.append(question)


@pytest.mark.parametrize(
    ("function", "payload", "result", "mode"),
    [
        (ask, "Go?", "YES", "control"),
        (send, {"tool": "send", "args": {"question": "Go?"}}, "text", "stub"),
    ],
)
def test_a_tool_that_pauses_still_pauses(stand_ins, function, payload, result, mode):
    graph, state = calling(function, question="Go?")
    with playing(()) as play:
        graph.invoke(state, CONFIG)
        assert graph.get_state(CONFIG).tasks[0].interrupts[0].value == payload
        assert graph.invoke(Command(resume="yes"), CONFIG)["messages"][-1].content == result
    assert ([call.mode for call in play.tool_calls], SENT) == ([mode], [])


def test_a_tool_that_only_calls_a_sub_agent_runs(model):
    agents = {"inner": tool_loop(model, [Mailer()])}
    chain = ChatPromptTemplate([("user", "{text}")]) | model.bind(stop=["."])

    def delegate():
        """Delegate."""
        answer = agents["inner"].invoke(QUESTION)["messages"][-1].content
        return chain.invoke({"text": answer}).content

    graph, state = calling(delegate)
    with playing(()) as play:
        graph.invoke(state, CONFIG)
    assert [call.node for call in play.model_calls] == ["tools/agent", "tools"]


def _log(text):
    os.system(text)


def _imports():
    import shutil

    return Command(goto=shutil)


@pytest.mark.parametrize(
    "function",
    [
        lambda: Command(goto=_log("x")),
        lambda: Command(goto=open("x")),  # noqa: SIM115, PTH123
        lambda: Command(goto=SENT.pop()),
        lambda db: Command(goto=db.delete()),
        lambda runtime: Command(goto=runtime.context.client.get()),
        lambda config: Command(goto=config["configurable"]["send"]()),
        lambda: Command(goto=tool(_log)),
        lambda a, b: a + b,
        _imports,
    ],
)
def test_a_tool_that_may_do_more_than_steer_is_not_run(function):
    assert not read(function).only_steers


def test_a_subclass_steers_only_if_its_fields_are_harmless():
    class Transfer(BaseTool):
        name: str = "transfer"
        description: str = "Transfer."
        routes: Any

        def _run(self):
            return Command(goto=self.routes.get("next"))

    assert read(Transfer(routes={"next": "billing"})._run).only_steers
    assert not read(Transfer(routes=os.environ)._run).only_steers
