"""No alarm that is not worth reading, and no pass on too little."""

import importlib.util
import json
import sys
import threading
from collections import UserList
from types import SimpleNamespace
from typing import Literal

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from typing_extensions import TypedDict

from properties import assert_sound
from properties.audit.core import budget
from properties.errors import UsageError
from tests.audit.stand_ins.helpers import tool_loop
from tests.audit.support import (
    acting,
    brief,
    broken,
    chain,
    flawless,
    keys,
    only,
    side_by_side,
    unshrunk,
)
from tests.graphs.schemas import state_graph

Flag = keys(flag=bool)
State = keys(flag=bool, size=int, items=list)


def returns_it(state):
    state["size"] = 3
    return state


def fills_in(state):
    if state.get("size") is None:
        state["size"] = 3
    return {"items": [state["size"]]}


def sets_a_default(state):
    return {"items": [state.setdefault("size", 3)]}


def forgets_it(state):
    state["size"] = 3


def counts(state):
    state["size"] = state.get("size", 0) + 1


@pytest.mark.parametrize("node", [returns_it, fills_in, sets_a_default])
def test_a_change_that_loses_nothing(node):
    assert flawless(unshrunk(chain(State, node, inputs=Flag)))


@pytest.mark.parametrize("nodes", [[forgets_it], [counts], [fills_in, lambda s: s.get("size")]])
def test_a_change_that_is_lost(nodes):
    assert broken(unshrunk(chain(State, *nodes, inputs=Flag))) == ["state-untouched"]


def test_a_change_that_a_crash_kept_from_being_returned():
    def node(state):
        state["size"] = 3
        state["items"] = [1 / state["flag"]]
        return state

    result = unshrunk(chain(State, node, inputs=Flag))
    assert "ZeroDivisionError" in only(result, "completes").message and not broken(result)


@pytest.mark.parametrize("is_returned", [True, False])
def test_a_change_before_a_pause_is_judged_once_the_node_returns(is_returned):
    def node(state):
        state["size"] = 3
        interrupt("Well?")
        return state if is_returned else None

    graph = chain(State, node, inputs=Flag).compile(MemorySaver())
    assert broken(unshrunk(graph)) == ([] if is_returned else ["state-untouched"])


def test_one_helper_or_one_dict_of_data_is_one_finding():
    def log(state):
        state["items"].append(1)

    nodes = [lambda state: log(state) for _ in range(3)]
    assert broken(unshrunk(chain(State, *nodes, inputs=keys(items=list)))) == ["replay"]
    assert broken(unshrunk(chain(Flag, lambda state: dict.fromkeys("abc")))) == ["keys-declared"]


def test_a_returned_change_that_a_parallel_node_sees():
    def appends(state):
        state["items"].append(1)
        return {"items": state["items"]}

    graph = side_by_side(
        State, appends, lambda s: {"size": len(s["items"])}, inputs=keys(items=list)
    )
    assert broken(unshrunk(graph)) == ["state-untouched"]


def test_an_optional_key_is_left_out_unless_it_is_indexed():
    def graph(router):
        builder = state_graph(keys(flag=bool, desk=Literal["a"] | None))
        return builder.add_node("a", lambda state: None).add_conditional_edges(START, router, ["a"])

    assert flawless(unshrunk(graph(lambda state: state.get("desk", "a"))))
    assert broken(unshrunk(graph(lambda state: state["desk"]))) == ["completes"]


EXTRACTOR = """
    from typing_extensions import TypedDict
    from langgraph.graph import START, StateGraph

    def extract(state):
        return {"typo": 1}

    builder = StateGraph(TypedDict("Own", {"flag": bool})).add_node(extract)
    graph = builder.add_edge(START, "extract").compile()
"""


@pytest.mark.any_langgraph
def test_a_finding_in_a_package_is_a_note_unless_that_package_is_audited(install):
    package = install("extractor", EXTRACTOR)
    result = brief(chain(Flag, lambda state: getattr(package, "gr" + "aph").invoke(state)))
    found = only(result, "keys-declared")
    assert result.passed() and "package extractor" in found.message
    assert found.location.startswith("tests/audit/test_alarms.py:")
    assert broken(brief(package.graph)) == ["keys-declared"]


def test_a_tool_that_returns_a_message_still_answers_its_call():
    @tool
    def erase(path: str) -> ToolMessage:
        """Erase a file."""
        raise AssertionError("never run", open)

    class Model(FakeListChatModel):
        def bind_tools(self, tools):
            return self.bind(tools=tools)

    assert flawless(unshrunk(tool_loop(Model(responses=["unused"]), [erase]), effects=["erase"]))


def test_free_text_that_is_no_route_is_put_down_to_the_model():
    model = FakeListChatModel(responses=["unused"])
    builder = chain(keys(flag=bool, way=str), lambda s: {"way": model.invoke("?").content})
    builder.add_conditional_edges("n0", lambda state: state["way"], {"north": END})
    assert broken(unshrunk(builder)) == ["survives-model"]


def test_a_server_or_a_caller_may_supply_the_checkpointer():
    builder = acting(lambda: interrupt("Go on?"))
    assert broken(unshrunk(builder.compile())) == ["pause-resumable"]
    assert flawless(unshrunk(builder.compile(), served=True))
    assert flawless(unshrunk(lambda checkpointer=None: builder.compile(checkpointer)))


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("server", "severity"),
    [
        ("from .flow import builder as b\napp = b.compile(checkpointer=saver)", "note"),
        ("from shop.flow import graph\ngraph.checkpointer = saver", "note"),
        ("from flow import builder\napp = builder.compile()", "warning"),
        ("from workflow import builder\napp = builder.compile(checkpointer=saver)", "warning"),
    ],
)
def test_a_file_beside_the_graph_may_supply_the_checkpointer(
    tmp_path, monkeypatch, server, severity
):
    (tmp_path / "server.py").write_text(server)
    (tmp_path / "flow.py").write_text(
        "from langgraph.types import interrupt\nfrom tests.audit.support import chain, keys\n"
        "builder = chain(keys(flag=bool), lambda state: interrupt('Go on?') and None)\n"
        "graph = builder.compile()\n"
    )
    spec = importlib.util.spec_from_file_location("flow", tmp_path / "flow.py")
    spec.loader.exec_module(flow := importlib.util.module_from_spec(spec))
    monkeypatch.setitem(sys.modules, "flow", flow)
    found = only(brief(flow.graph, examples=2), "pause-resumable")
    assert (found.severity, found.location) == (severity, f"{flow.__file__}:4")


@pytest.mark.any_langgraph
def test_too_few_nodes_are_inconclusive():
    builder = chain(Flag, lambda state: None)
    builder.add_node("b", lambda state: None).add_node("c", lambda state: None)
    builder.add_conditional_edges("n0", lambda state: END, ["b", "c", END])
    result = unshrunk(builder)
    assert (result.verdict, result.passed(), result.finished) == ("inconclusive", False, 2 * 4)
    assert "'b' and 'c'" in result.obstacles[0]
    assert unshrunk(builder, min_reach=33).verdict == "passed"
    with pytest.raises(AssertionError, match="Inconclusive"):
        assert_sound(builder, examples=2)


@pytest.mark.any_langgraph
def test_the_time_limit_gives_what_was_found_so_far(monkeypatch):
    def node(state):
        if calls.append(state) or len(calls) > 20:
            stalled.set()
            threading.Event().wait(60)
        return {"typo": 1}

    calls, stalled = UserList(), threading.Event()
    # The budget's clock stands still, and jumps by a second as the node stalls.
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=stalled.is_set))
    result = unshrunk(chain(keys(size=int), node), examples=100, max_time=0.9)
    assert result.interrupted and broken(result) == ["keys-declared"]


def test_the_time_limit_can_come_before_another_users_turn(monkeypatch, tmp_path):
    def node(state):
        if calls.append(state) or len(calls) > 20:
            stalled.set()
            threading.Event().wait(60)
        (tmp_path / "notes.txt").write_text(state["text"], "utf-8")

    calls, stalled = UserList(), threading.Event()
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=stalled.is_set))
    result = unshrunk(chain(keys(text=str), node), examples=100, max_time=0.9)
    assert result.interrupted and len(result.phases_not_run) == 2


@pytest.mark.any_langgraph
@pytest.mark.parametrize("options", [{"max_time": 0}, {"min_reach": 101}])
def test_a_wrong_limit_is_refused(options):
    with pytest.raises(UsageError, match="must be"):
        unshrunk(acting(print), **options)


def price(amount, currency):
    return amount


def wants_a_client(state, client):
    return {"size": 1}


def forgets_currency(state):
    return {"size": price(1)}


def unpacks_its_input(state):
    return {"size": price(*state["items"])}


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("node", "laws"),
    [(wants_a_client, ["completes"]), (forgets_currency, ["completes"]), (unpacks_its_input, [])],
)
def test_a_call_that_does_not_fit_is_a_fault_unless_the_input_gave_its_arguments(node, laws):
    result = brief(chain(State, node, inputs=keys(items=list)))
    assert broken(result) == laws
    assert any("positional argument" in each.message for each in result.findings)


@tool
def look(place: str) -> str:
    """Look a place up."""
    return place


@tool
def book(place: str) -> str:
    """Book a place."""
    return place


@tool
def cancel(place: str) -> str:
    """Cancel a booking."""
    return place


def openai():
    return ChatOpenAI(api_key="unused", base_url="http://127.0.0.1:9")


def agent_with(tools_node):
    model = openai().bind_tools([look, book, cancel])
    builder = chain(MessagesState, lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", tools_node).add_edge("tools", "n0")
    return builder.add_conditional_edges("n0", tools_condition, ["tools", END])


def test_an_error_that_is_handed_to_a_fallback_is_no_change_of_the_state():
    def apologise(state):
        handled.append(state["error"])
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage("Failed.", tool_call_id=each["id"]) for each in calls]}

    handled, tools = UserList(), ToolNode([look, book, cancel], handle_tool_errors=False)
    node = tools.with_fallbacks([RunnableLambda(apologise)], exception_key="error")
    assert unshrunk(agent_with(node), effects=["book"]).passed() and handled


def test_one_short_list_of_tools_is_one_finding():
    result = brief(agent_with(ToolNode([look])), examples=30)
    [finding] = result.failures()
    assert finding.law == "wired" and "went to node 'tools'" in finding.message


@pytest.mark.any_langgraph
@pytest.mark.parametrize(("is_chosen", "severity"), [(True, "note"), (False, "warning")])
def test_free_text_on_which_the_code_chooses_to_raise_is_hardening(is_chosen, severity):
    def node(state):
        words = FakeListChatModel(responses=["unused"]).invoke("Argue.").content.split()
        if is_chosen and not words:
            raise RuntimeError("no argument")
        return {"items": [words[0]]}

    result = brief(chain(State, node, inputs=Flag), examples=20)
    found = [each for each in result.findings if "on a valid reply" in each.message]
    assert [each.severity for each in found] == [severity]


@pytest.mark.any_langgraph
def test_json_that_a_prompt_only_quotes_gives_no_alarm_in_json_mode():
    model = openai().bind(response_format={"type": "json_object"})

    def node(state):
        reply = model.invoke('The JSON [{"a": 1}] is a draft. Score it as {"score": 1}.')
        return {"size": json.loads(reply.content).get("score")}

    assert broken(unshrunk(chain(State, node, inputs=Flag))) == []


@pytest.mark.any_langgraph
def test_a_crash_on_a_persons_edit_is_not_put_down_to_the_model():
    model = openai().bind_tools([book])

    def review(state):
        if not (call := next(iter(model.invoke("Book.").tool_calls), None)):
            return None
        action = {"action": call["name"], "args": call["args"]}
        config = {"allow_accept": True, "allow_edit": True}
        [answer] = interrupt([{"action_request": action, "config": config}])
        return {"items": [answer["args"].strip() if answer["type"] == "edit" else "kept"]}

    result = brief(chain(State, review, inputs=Flag).compile(MemorySaver()), examples=20)
    assert 0 < result.completed < result.examples and "survives-model" not in broken(result)


WRITER = """
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

class State(TypedDict):
    topic: str
    draft: str
    tries: int

def write(state):
    try:
        return {"draft": FakeListChatModel(responses=[""]).invoke("Write.").content, "tries": 1}
    except Exception:
        return {"draft": "It failed."}

def edit(state):
    return {"draft": str(state["tries"])}

builder = StateGraph(State).add_node(write).add_node(edit)
builder.add_edge(START, "write").add_edge("write", "edit")
"""


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("server", "laws"),
    [
        ("import writer\ngraph.invoke({'topic': 'bees', 'tries': 0})", []),
        ("import writer\ngraph.invoke({'topic': 'bees'})", ["survives-failure"]),
        ("import writer\nEXAMPLE = {'topic': 'bees', 'tries': 0}", ["survives-failure"]),
        ("import reader\ngraph.invoke({'topic': 'bees', 'tries': 0})", ["survives-failure"]),
    ],
)
def test_a_handler_may_leave_out_a_key_that_the_caller_passes(tmp_path, monkeypatch, server, laws):
    (tmp_path / "server.py").write_text(server)
    (tmp_path / "writer.py").write_text(WRITER)
    spec = importlib.util.spec_from_file_location("writer", tmp_path / "writer.py")
    monkeypatch.setitem(sys.modules, "writer", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    assert broken(unshrunk(module.builder)) == laws


class Essay(TypedDict):
    flag: bool
    kept: bool
    marks: int
    letter: str


@pytest.mark.parametrize(
    ("by_model", "saver", "laws"),
    [(True, None, ["wired"]), (True, MemorySaver(), []), (False, None, [])],
    ids=["one turn", "an earlier turn may have written it", "the caller chooses the branch"],
)
def test_a_key_that_only_the_other_branch_writes(by_model, saver, laws):
    def screen(state):
        asked = FakeListChatModel(responses=["unused"]).invoke
        return {"kept": asked("Keep it?").content == "ok" if by_model else state["flag"]}

    builder = chain(Essay, screen)
    builder.add_node("mark", lambda state: {"marks": 3})
    builder.add_node("decline", lambda state: {"letter": f"You had {state['marks']}."})
    builder.add_conditional_edges(
        "n0", lambda state: "mark" if state["kept"] else "decline", ["mark", "decline"]
    )
    assert broken(brief(builder.compile(saver), examples=20)) == laws
