"""Whole graphs: replies repeat, loops end and failures shrink."""

import asyncio
import json
import operator
import pickle
import time
import uuid
from typing import Annotated, Literal, TypedDict

import langchain.agents
import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send
from pydantic import BaseModel, field_validator

from properties.audit.stand_ins import playing, scripts
from properties.drawing import shrink
from tests.audit.stand_ins.helpers import LARGEST, QUESTION, SCRIPTS, over_scripts, tool_loop


@tool
def divide(a: int, b: int) -> float:
    """Divide."""
    return a / b


@tool
def search(query: str, limit: int | None = None) -> list[str]:
    """Search."""
    raise AssertionError("ran for real")


def said(state):
    return [(m.content, getattr(m, "tool_calls", None)) for m in state["messages"]]


def looping(node, done):
    builder = StateGraph(MessagesState).add_node("ask", node).add_edge(START, "ask")
    return builder.add_conditional_edges("ask", lambda s: END if done(s) else "ask").compile()


def test_a_run_is_the_same_async_streamed_and_resumed(model):
    graph = tool_loop(model, [divide, search])
    paused = tool_loop(model, [divide, search], checkpointer=MemorySaver(), interrupt_before="*")

    def resumed():
        config = {"configurable": {"thread_id": uuid.uuid4().hex}}
        state = paused.invoke(QUESTION, config)
        while paused.get_state(config).next:
            state = paused.invoke(None, config)
        return said(state)

    def streamed():
        events = graph.stream(QUESTION, stream_mode=["messages", "values"])
        return said([state for mode, state in events if mode == "values"][-1])

    straight = over_scripts(lambda: said(graph.invoke(QUESTION)), count=12)
    assert len({repr(run) for run in straight}) > 5
    assert over_scripts(lambda: said(asyncio.run(graph.ainvoke(QUESTION))), count=12) == straight
    assert over_scripts(resumed, count=12) == straight
    assert over_scripts(streamed, count=12) == straight


def test_branches_differ_but_times_and_ids_change_nothing(model):
    class State(TypedDict):
        replies: Annotated[list, operator.add]

    def ask(topic):
        prompt = [("system", str(uuid.uuid4().int)), ("user", f"{topic} {time.time()}")]
        return {"replies": [model.invoke([*prompt, ("user", str(uuid.uuid4()))]).content]}

    builder = StateGraph(State).add_node("ask", ask)
    builder.add_conditional_edges(START, lambda _: [Send("ask", topic) for topic in "abcdef"])
    graph = builder.compile()
    first, second = (over_scripts(lambda: graph.invoke({"replies": []}), count=20) for _ in "12")
    assert first == second
    assert any(len(set(state["replies"])) > 1 for state in first)


def test_a_router_with_an_unchanging_prompt_comes_to_its_exit(model):
    class Route(BaseModel):
        next: Literal["a", "b", "done", "c", "d"]
        sure: bool

    router = model.with_structured_output(Route)
    graph = looping(
        lambda _: {"messages": [AIMessage(repr(router.invoke("Who is next?")))]},
        lambda state: "'done', sure=True" in state["messages"][-1].content,
    )
    lengths = over_scripts(lambda: len(graph.invoke(QUESTION, {"recursion_limit": 50})), count=15)
    assert len(lengths) == 15
    with playing(()) as play:
        graph.invoke(QUESTION, {"recursion_limit": 50})
    assert play.kept_looping and len(play.model_calls) > 3


@pytest.mark.parametrize("choice", ["auto", "any"])
def test_a_loop_that_ends_on_one_tool_comes_to_it(model, choice):
    bound = model.bind_tools([search, divide], tool_choice=choice)
    graph = looping(
        lambda _: {"messages": [bound.invoke("Go on")]},
        lambda state: "divide" in str(state["messages"][-1].tool_calls),
    )
    with playing(()):
        assert graph.invoke(QUESTION)["messages"][-1].tool_calls[0]["name"] == "divide"


def test_a_loop_within_a_node_ends(model):
    with playing((), words=["STOP"]):
        assert "STOP" in (model.invoke("Again?").content for _ in range(120))


def test_words_in_the_prompt_are_preferred(model):
    words = [*(f"word{number}" for number in range(100)), "billing", "technical"]
    blocks = [("user", [{"type": "text", "text": "Say billing or technical"}])]
    replies = set(over_scripts(lambda: model.invoke(blocks).content, words))
    assert replies > {"billing", "technical", "ok", ""}


def test_a_failure_shrinks_to_the_smallest_reply(model):
    graph = tool_loop(model, [search, divide])

    def run(script):
        with playing(script) as play:
            graph.invoke(QUESTION)
        return play

    def fails(script):
        return any(call.arguments.get("b") == -1 for call in run(script).tool_calls)

    smallest = shrink(scripts(), fails, 0, 50, 300)
    assert pickle.loads(pickle.dumps(smallest)) == smallest
    play = run(json.loads(json.dumps(smallest)))
    assert [call.arguments for call in play.tool_calls if "b" in call.arguments][-1] == {
        "a": 0,
        "b": -1,
    }
    assert len(play.tool_calls) <= 2


def test_the_conversation_is_readable(model):
    with playing(()) as play:
        divide.invoke(model.bind_tools([divide], tool_choice="any").invoke("Halve").tool_calls[0])
        model.invoke("Thanks")
    zeros = {"a": 0, "b": 0}
    assert play.conversation() == [
        {"node": "", "asked": "Halve", "tool_calls": [{"name": "divide", "args": zeros}]},
        {"node": "", "tool": "divide", "args": zeros, "mode": "stub", "returned": 0.5},
        {"node": "", "asked": "Thanks", "replied": "ok"},
    ]


def test_a_call_left_unanswered_is_named(model):
    def first_only(state):
        call = state["messages"][-1].tool_calls[0]
        return {"messages": [ToolMessage("done", tool_call_id=call["id"])]}

    inherited = AIMessage("", tool_calls=[{"name": "old", "args": {}, "id": "1"}])
    question = {"messages": [inherited, ("user", "Hello")]}
    with playing(LARGEST) as sound:
        tool_loop(model, [divide]).invoke(question)
    with playing(LARGEST) as faulty:
        tool_loop(model, [divide], first_only).invoke(question)
    assert sound.tool_calls and sound.unanswered() == []
    missed = [call["id"] for each in faulty.model_calls for call in each.reply.tool_calls[1:]]
    assert [(u.node, u.tool, u.call_id) for u in faulty.unanswered()] == [
        ("agent", "divide", call_id) for call_id in missed
    ]
    assert missed


def test_a_result_given_as_a_block_answers_its_call(model):
    with playing(()) as play:
        reply = model.bind_tools([divide], tool_choice="any").invoke("Halve")
        block = {"type": "tool_result", "tool_use_id": reply.tool_calls[0]["id"], "content": "1"}
        model.invoke([reply, ("user", [block])])
    assert play.unanswered() == []


def test_the_play_says_when_no_reply_is_valid(model):
    class Login(BaseModel):
        password: str

        @field_validator("password")
        @classmethod
        def right(cls, password):
            raise ValueError("wrong")

    with playing(()) as play, pytest.raises(Exception, match="no valid value"):
        model.with_structured_output(Login).invoke("Hi")
    assert "Login/password" in play.gave_up


@pytest.mark.skipif(not hasattr(langchain.agents, "create_agent"), reason="needs LangChain 1")
@pytest.mark.parametrize("provider", ["openai", "responses", "anthropic"])
@pytest.mark.parametrize("strategy", ["ToolStrategy", "ProviderStrategy"])
def test_create_agent_gives_its_structured_response(stand_ins, connect, provider, strategy):
    from langchain.agents import structured_output

    class Report(BaseModel):
        author: str

        @field_validator("author")
        @classmethod
        def is_address(cls, author):
            assert "@" in author
            return author

    wanted = getattr(structured_output, strategy)(Report)
    agent = langchain.agents.create_agent(connect(provider), [search], response_format=wanted)
    for script in [*SCRIPTS[:8], LARGEST]:
        with playing(script):
            assert isinstance(agent.invoke(QUESTION)["structured_response"], Report)
