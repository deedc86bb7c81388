"""The functional API, and graphs that run as a LangGraph server runs them."""

import asyncio
import json

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

from properties import UsageError
from properties.audit.targets import naming
from tests.audit.forked import graphlaws
from tests.audit.support import (
    broken,
    chain,
    current_only,
    flawless,
    keys,
    listening,
    unshrunk,
)

pytestmark = current_only

Flag = keys(flag=bool)


def one_turn(graph, **options):
    return unshrunk(graph, **{"examples": 2, "turns": 1, **options})


def print_label(parcel):
    pass


@pytest.mark.parametrize("in_a_task", [True, False])
def test_an_entrypoint_repeats_only_what_is_outside_a_task(in_a_task):
    from langgraph.func import entrypoint, task

    @task
    def label(weight):
        print_label(weight)

    @entrypoint(checkpointer=MemorySaver())
    def ship(parcel: keys(weight=int)):
        if in_a_task:
            label(parcel["weight"]).result()
        else:
            print_label(parcel["weight"])
        return {"insured": interrupt("Insure it? (yes/no)") == "yes"}

    result = one_turn(ship, effects=["print_label"])
    assert broken(result) == ([] if in_a_task else ["effects-once"])
    assert result.finished


def test_an_entrypoint_gets_what_it_saved_in_the_turn_before():
    from langgraph.func import entrypoint

    from properties.compat.langgraph.functional import as_graph

    @entrypoint(checkpointer=MemorySaver())
    async def tally(amount: "int", *, previous=None):
        return entrypoint.final(value=previous, save=(previous or 0) + amount)

    async def three_turns(graph, thread, inputs):
        config = {"configurable": {"thread_id": thread}}
        return [await graph.ainvoke(value, config) for value in inputs]

    real = asyncio.run(three_turns(tally, "real", [2, 3, 4]))
    ours = asyncio.run(three_turns(as_graph(tally), "ours", [{"amount": n} for n in (2, 3, 4)]))
    assert [state["__result__"] for state in ours] == real == [None, 2, 5]


def test_a_served_graph_runs_async():
    async def mistaken(state):
        return {"typo": 1}

    graph = chain(Flag, RunnableLambda(lambda state: None, afunc=mistaken))
    assert broken(one_turn(graph)) == []
    assert broken(one_turn(graph, served=True)) == ["keys-declared"]


def test_sleeps_count_towards_a_nodes_own_timeout():
    from langgraph.errors import NodeError, NodeTimeoutError

    async def wait(state):
        for _ in range(200 if state["flag"] else 2):
            await asyncio.sleep(5)
        assert not state["flag"]

    async def give_up(state, error: NodeError):
        assert state["flag"] and isinstance(error.error, NodeTimeoutError)

    builder = chain(Flag, lambda state: None)
    builder.add_node(wait, timeout=600, error_handler=give_up).add_edge("n0", "wait")
    result = one_turn(builder, examples=0, inputs=[{"flag": True}, {"flag": False}])
    assert flawless(result) and result.finished == 2


def test_sync_middleware_fails_on_a_server():
    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models.fake_chat_models import FakeListChatModel

    class Passing(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request)

    agent = create_agent(FakeListChatModel(responses=["ok"]), middleware=[Passing()])
    result = one_turn(agent, served=True)
    assert broken(result) == ["completes"] and "awrap_model_call" in result.failures()[0].message


@pytest.mark.parametrize("served", [False, True])
def test_a_remote_graph_adds_a_reply(served):
    from langgraph.graph import MessagesState
    from langgraph.pregel.remote import RemoteGraph

    def check(state):
        assert state["messages"][-1].type == "ai"

    with listening() as listener:
        remote = RemoteGraph("desk", url=f"http://127.0.0.1:{listener.port}")
        result = one_turn(chain(MessagesState, remote, check), served=served)
        assert not listener.was_reached()
    assert result.passed() and result.finished and not result.nodes_not_reached


def test_the_client_for_the_graphs_own_server_is_answered():
    from langgraph_sdk import get_client

    client = get_client()

    async def start(state):
        thread = await client.threads.create()
        return {"flag": bool(thread["thread_id"])}

    assert flawless(one_turn(chain(Flag, start), served=True))


DESK = """
from typing import Any, TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from pydantic import SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="desk_")
    north: SecretStr | None = None
    south: SecretStr | None = None

    @model_validator(mode="after")
    def has_a_branch(self):
        assert self.north or self.south, "Choose a branch."
        return self

settings = Settings()

class State(TypedDict):
    clerk: Any

class Clerk:
    pass

def build(node, **options):
    return StateGraph(State).add_node("only", node).add_edge(START, "only").compile(**options)

def greet(state, config, runtime):
    user = config["configurable"]["langgraph_auth_user"]
    assert user["identity"] == runtime.server_info.user.identity
    assert user.team == user.get("team") and "team" in user and "identity" in list(user)
    return {"clerk": Clerk()}

def made(config):
    is_real = config["configurable"].get("__is_for_execution__")
    return build(greet if is_real else lambda state: None)

saving = build(lambda state: None, checkpointer=MemorySaver())
"""


def test_a_project_runs_by_its_langgraph_json(tmp_path):
    (tmp_path / "desk.py").write_text(DESK)
    config = {
        "graphs": {"made": "./desk.py:made", "saving": "./desk.py:saving", "ui": "./ui.mts:graph"},
        "auth": {"path": "./auth.py:auth"},
        "checkpointer": {"serde": {"pickle_fallback": False}},
    }
    (tmp_path / "langgraph.json").write_text(json.dumps(config))
    done = graphlaws(
        "audit", ".", "--examples", "2", "--turns", "1", "--format", "json", cwd=tmp_path
    )
    assert "langgraph.json:ui is skipped" in done.stderr and done.returncode == 1
    found = {
        result["graph"]: [finding["law"] for finding in result["findings"]]
        for result in json.loads(done.stdout)["results"]
    }
    assert found == {
        "langgraph.json:made": ["storable"],
        "langgraph.json:saving": ["pause-resumable"],
    }


def test_a_file_with_no_graph_in_python_is_an_error(tmp_path):
    (tmp_path / "langgraph.json").write_text('{"graphs": {"ui": {"path": "./ui.ts:graph"}}}')
    with pytest.raises(UsageError, match="lists no graph in Python"):
        naming.find(str(tmp_path))
