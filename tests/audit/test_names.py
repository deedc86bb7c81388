"""A name may suggest a first value, and decides no verdict. Each graph is audited under two."""

import json
from typing import Annotated

import pytest
import requests
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt
from pydantic import create_model

from properties.audit.search.identifiers import Identifiers
from properties.compat.langchain.plain_model import PlainModel
from tests.audit.stand_ins.helpers import case, offline, over_seeds, running
from tests.audit.support import brief, broken, chain, keys, listening

pytestmark = pytest.mark.any_langgraph


@pytest.fixture
def url():
    with listening() as listener:
        yield f"http://127.0.0.1:{listener.port}"


def mistyped(state):
    return {"typo": 1}


@pytest.mark.parametrize("key", ["error", "오류"])
def test_an_answer_comes_with_and_without_a_key_that_is_tested_for(url, key):
    def ask(state):
        answer = requests.get(url, timeout=1).json()
        if key in answer:
            raise RuntimeError(answer[key])
        return {"title": answer["title"]}

    result = brief(chain(keys(title=str), ask, mistyped), examples=24)
    assert broken(result) == ["keys-declared"] and not result.coverage.missing


@pytest.mark.parametrize("key", ["error", "오류"])
def test_what_is_read_past_an_empty_text_is_learnt(key):
    model = FakeListChatModel(responses=["unused"])

    def ask(state):
        reply = json.loads(model.invoke("Reply in JSON").content)
        if reply.get(key):
            raise RuntimeError(reply[key])
        return {"title": reply["title"]}

    assert "keys-declared" in broken(brief(chain(keys(title=str), ask, mistyped), examples=24))


@pytest.mark.parametrize("key", ["url", "주소"])
def test_an_input_that_is_requested_becomes_a_url(key):
    def prepare(state):
        requests.Request("GET", state[key]).prepare()

    assert broken(brief(chain(keys(**{key: str}), prepare, mistyped))) == ["keys-declared"]


@pytest.mark.parametrize("key", ["order_id", "주문"])
def test_a_number_that_only_names_something_is_seen_to_leak(key):
    shared = {}

    def note(state):
        shared["order"] = state[key]

    def ship(state):
        return {"label": f"shipping {shared['order']}"}

    graph = chain(keys(**{key: int, "label": str}), note, ship, inputs=keys(**{key: int}))
    assert broken(brief(graph, faults=True)) == ["isolated"]


@pytest.mark.parametrize(("allow_network", "expected"), [(False, ["개수"]), (True, [])])
def test_a_number_that_is_counted_compared_or_really_sent_is_no_identifier(allow_network, expected):
    def node(state):
        is_large = state["order"]["account_id"] > 5
        lines = [state["order"]["개수"] for _ in range(state["user_id"])]
        return {"label": f"{lines} {is_large}"}

    graph = chain(keys(user_id=int, order=dict, label=str), node).compile()
    with running(graph, allow_network=allow_network) as runner:
        history = runner.run(case({"user_id": 2, "order": {"account_id": 1, "개수": 3}}))
        assert Identifiers(runner).of(history) == expected


@pytest.mark.parametrize("key", ["options", "보기"])
def test_the_choices_of_a_pause_are_tried(url, key):
    def ask(state):
        return {"goes": bool(interrupt({"question": "Pay?", key: ["go", "halt"]}))}

    def pay(state):
        if state["goes"]:
            requests.post(url, json={"cents": 1}, timeout=1)

    graph = chain(keys(flag=bool, goes=bool), ask, pay, inputs=keys(flag=bool))
    assert broken(brief(graph.compile(MemorySaver()))) == ["answer-matters"]


def test_a_list_of_other_words_in_a_pause_hides_no_answer(url):
    def ask(state):
        return {"goes": interrupt({"approvers": ["cfo", "cto"]}) == "granted"}

    def pay(state):
        if state["goes"]:
            requests.post(url, json={"cents": 1}, timeout=1)

    graph = chain(keys(flag=bool, goes=bool), ask, pay, inputs=keys(flag=bool))
    result = brief(graph.compile(MemorySaver()))
    assert result.passed() and not result.coverage.missing


@pytest.mark.parametrize(("key", "is_sure"), [("messages", True), ("user", False)])
def test_a_dict_in_which_a_tool_looks_for_the_state(key, is_sure):
    @tool
    def count(대화: dict) -> int:
        """Count."""
        return len(대화.get("messages", ()) if key == "messages" else 대화.get("user", ()))

    bound = PlainModel().bind_tools([count])
    state = keys(messages=Annotated[list, add_messages], user=str)
    graph = chain(state, lambda state: {"messages": [bound.invoke("Count")]}, ToolNode([count]))
    [found] = [each for each in brief(graph).findings if "'대화'" in each.message]
    assert (found.law, found.hardening) == ("wired", not is_sure)


@pytest.mark.parametrize("name", ["Answer", "답"])
def test_a_class_among_forced_tools_comes_alone(name):
    @tool("Look_Up")
    def search(query: str) -> str:
        """Search."""
        return query

    form = create_model(name, text=(str, ...), __module__=__name__)
    with offline():
        model = PlainModel().bind_tools([search, form], tool_choice="any")
        replies = over_seeds(lambda: tuple(call["name"] for call in model.invoke("Go").tool_calls))
    assert {reply for reply in replies if name in reply} == {(name,)}
    assert ("Look_Up", "Look_Up") in replies
