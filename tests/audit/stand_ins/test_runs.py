"""Whole graphs: replies repeat, loops end and failures shrink."""

import operator
import threading
import time
import uuid
from typing import Annotated, Literal, TypedDict

import langchain.agents
import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableParallel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send
from pydantic import BaseModel, field_validator

from properties.audit.core.events import ModelCall, ToolCall
from properties.audit.core.runner import Rerun
from properties.audit.laws.conversation import valid_history
from properties.audit.search.shrinking import shrunk
from properties.compat.langgraph import storage
from tests.audit.stand_ins.helpers import (
    calls_of,
    case,
    over_seeds,
    recording,
    running,
    tool_loop,
)
from tests.audit.support import chain, keys, only, quick


@tool
def divide(a: int, b: int) -> float:
    """Divide."""
    return a / b


@tool
def search(query: str, limit: int | None = None) -> list[str]:
    """Search."""
    return [query]


@pytest.fixture
def client(connect):
    """A model for graphs that the runner sets up itself."""
    return connect(api_key="unused")


def said(history):
    return [(m.content, getattr(m, "tool_calls", None)) for m in history.final["messages"]]


def looping(node, done):
    builder = StateGraph(MessagesState).add_node("ask", node).add_edge(START, "ask")
    return builder.add_conditional_edges("ask", lambda s: END if done(s) else "ask").compile()


def test_a_run_is_the_same_streamed_stored_and_resumed(client):
    with running(tool_loop(client, [divide, search])) as runner:
        histories = [runner.run(case(seed=seed)) for seed in range(12)]
        assert len({repr(said(history)) for history in histories}) > 5
        for history in histories:
            rerun = Rerun(runner, history)
            others = rerun(streaming=True), rerun(stored=True, pause_depth=1)
            assert [said(other) for other in others] == [said(history)] * 2


def test_branches_differ_but_prompts_change_nothing(client):
    class State(TypedDict):
        replies: Annotated[list, operator.add]

    def ask(topic):
        return {"replies": [client.invoke(f"{topic} {time.time()} {uuid.uuid4()}").content]}

    builder = StateGraph(State).add_node("ask", ask)
    builder.add_conditional_edges(START, lambda _: [Send("ask", topic) for topic in "abcdef"])
    with running(builder) as runner:
        first, second = (
            [runner.run(case({"replies": []}, seed)).result for seed in range(10)] for _ in "12"
        )
    assert first == second
    assert any(len(set(state["replies"])) > 1 for state in first)


def test_chains_that_run_side_by_side_keep_their_replies(client):
    def late(prompt):
        time.sleep(0.02)
        return client.invoke(prompt)

    both = RunnableParallel(first=late, second=client)
    node = lambda _: {"messages": list(both.invoke("Hi").values())}  # noqa: E731
    replies = {"n0#0/model": {"content": "one"}, "n0#0/model 2": {"content": "two"}}
    with running(chain(MessagesState, node)) as runner:
        assert said(runner.run(case(decisions=replies)))[1:] == [("one", []), ("two", [])]


def test_a_router_with_an_unchanging_prompt_comes_to_its_exit(client):
    class Route(BaseModel):
        next: Literal["a", "b", "done", "c", "d"]
        sure: bool

    router = client.with_structured_output(Route)
    graph = looping(
        lambda _: {"messages": [AIMessage(repr(router.invoke("Who is next?")))]},
        lambda state: "'done', sure=True" in state["messages"][-1].content,
    )
    with running(graph) as runner:
        histories = [runner.run(case(seed=seed)) for seed in (None, *range(14))]
    assert all(history.completed for history in histories)
    assert len(histories[0].of(ModelCall)) > 3


def test_a_model_may_repeat_itself(client):
    graph = looping(lambda s: {"messages": client.invoke("?")}, lambda s: len(s["messages"]) > 5)
    decisions = {"ask#0/model": {"content": "never"}, "ask/repeats": True}
    with running(graph) as runner:
        assert said(runner.run(case(decisions=decisions)))[1:] == [("never", [])] * 5


@pytest.mark.parametrize("choice", ["auto", "any"])
def test_a_loop_that_ends_on_one_tool_comes_to_it(client, choice):
    bound = client.bind_tools([search, divide], tool_choice=choice)
    graph = looping(
        lambda _: {"messages": [bound.invoke("Go on")]},
        lambda state: "divide" in str(state["messages"][-1].tool_calls),
    )
    with running(graph) as runner:
        assert said(runner.run(case()))[-1][1][0]["name"] == "divide"


def test_a_loop_within_a_node_ends(model):
    recording(words=["STOP"])
    assert "STOP" in (model.invoke("Again?").content for _ in range(120))


def test_words_in_the_prompt_are_preferred(model):
    words = [*(f"word{number}" for number in range(100)), "billing", "technical"]
    blocks = [("user", [{"type": "text", "text": "Say billing or technical"}])]
    replies = set(over_seeds(lambda: model.invoke(blocks).content, words))
    assert replies > {"billing", "technical", "ok", ""}


def test_a_late_failure_shrinks_to_one_small_reply(client):
    def fails(history):
        return any(call.arguments.get("b") == -1 for call in history.of(ToolCall))

    def fails_late(history):
        return fails(history) and "-1" not in str(history.of(ModelCall)[0].reply.tool_calls)

    with running(tool_loop(client, [search, divide])) as runner:
        late = next(filter(fails_late, (runner.run(case(seed=seed)) for seed in range(200))))
        smallest = runner.run(shrunk(late.case, runner, fails).value)
    assert [call.arguments for call in smallest.of(ToolCall)] == [{"a": 0, "b": -1}]


def test_the_conversation_is_readable(client):
    def node(state):
        divide.invoke(client.bind_tools([divide], tool_choice="any").invoke("Halve").tool_calls[0])
        return {"typo": client.invoke("Thanks")}

    zeros = {"a": 0, "b": 0}
    found = only(quick(chain(MessagesState, node), examples=2, effects=["divide"]), "keys-declared")
    assert found.conversation == (
        {"node": "n0", "asked": "Halve", "tool_calls": [{"name": "divide", "args": zeros}]},
        {"node": "n0", "tool": "divide", "args": zeros, "mode": "stub", "returned": 0.5},
        {"node": "n0", "asked": "Thanks", "replied": "ok"},
    )


def first_only(state):
    return {
        "messages": [ToolMessage("done", tool_call_id=state["messages"][-1].tool_calls[0]["id"])]
    }


def as_blocks(state):
    calls = state["messages"][-1].tool_calls
    blocks = [{"type": "tool_result", "tool_use_id": call["id"], "content": "1"} for call in calls]
    return {"messages": [("user", blocks)]}


@pytest.mark.parametrize(("tools", "missed"), [(None, 0), (as_blocks, 0), (first_only, 1)])
def test_only_a_generated_call_that_is_left_unanswered_counts(client, tools, missed):
    inherited = AIMessage("", tool_calls=[{"name": "old", "args": {}, "id": "1"}])
    two_calls = {"agent#0/model": calls_of("divide", {"a": 1, "b": 1}, {"a": 2, "b": 1})}
    with running(tool_loop(client, [divide], tools)) as runner:
        history = runner.run(case({"messages": [inherited, ("user", "Hi")]}, None, two_calls))
    assert len(history.of(ModelCall)) == 2
    assert [each.node for each in valid_history.check(history, None)] == ["tools"] * missed


def test_a_run_with_no_valid_reply_is_set_aside(client):
    class Login(BaseModel):
        password: str

        @field_validator("password")
        @classmethod
        def right(cls, password):
            raise ValueError("wrong")

    login = client.with_structured_output(Login)
    with running(chain(MessagesState, lambda _: login.invoke("Hi") and None)) as runner:
        assert "Login/password" in runner.run(case()).undecided


@pytest.mark.skipif(not hasattr(langchain.agents, "create_agent"), reason="needs LangChain 1")
@pytest.mark.parametrize("provider", ["openai", "responses", "anthropic"])
@pytest.mark.parametrize("strategy", ["ToolStrategy", "ProviderStrategy"])
def test_create_agent_gives_its_structured_response(connect, provider, strategy):
    from langchain.agents import structured_output

    class Report(BaseModel):
        author: str

        @field_validator("author")
        @classmethod
        def is_address(cls, author):
            assert "@" in author
            return author

    wanted = getattr(structured_output, strategy)(Report)
    model = connect(provider, api_key="unused")
    with running(langchain.agents.create_agent(model, [search], response_format=wanted)) as runner:
        for seed in (None, *range(8)):
            assert isinstance(runner.run(case(seed=seed)).result["structured_response"], Report)


def test_checkpoints_are_saved_without_a_thread():
    """This goes by the names of LangGraph's methods, and would fail in silence if they changed."""
    threads = set()

    class Saver(MemorySaver):
        def put(self, *args, **options):
            threads.add(("put", threading.get_ident()))
            return super().put(*args, **options)

        def put_writes(self, *args, **options):
            threads.add(("put_writes", threading.get_ident()))
            return super().put_writes(*args, **options)

    graph = chain(keys(flag=bool), lambda state: {"flag": True}).compile(Saver())
    with storage.saving_at_once():
        graph.invoke({"flag": False}, {"configurable": {"thread_id": "1"}})
    assert threads == {(name, threading.get_ident()) for name in ("put", "put_writes")}
