"""Ways of writing a graph that large projects share, and that the audit has to get through."""

import json
import operator
import os
import sys
import urllib.request
from typing import Annotated, Any

import pytest
from langchain_core.runnables import RunnableConfig
from langgraph.graph import MessagesState
from pydantic import BaseModel

from properties.audit.generate.from_schema import value_for
from properties.audit.generate.parts import sweeping
from properties.compat.langchain.chat_models import NamedSchema
from tests.audit.support import chain, current_only, flawless, keys, only, single_turns


def all_ran(result):
    return result.finished and not result.coverage.missing


def fetched():
    return json.load(urllib.request.urlopen("http://desk.invalid/tickets"))


@pytest.mark.parametrize("anything", [Any, any])
def test_dicts_that_a_reducer_copies_get_the_keys_that_nodes_read(anything):
    def look(state):
        return {"loud": bool(state["settings"]["loud"])}

    def price(state):
        order = state["order"]
        total = sum(item["price"] * 2 for item in order["items"])
        if order["items"] and not order.get("currency"):
            raise ValueError("no currency")
        order["prices"]["total"] = total
        return {"order": order}

    merged = Annotated[dict[str, anything], operator.or_]
    result = single_turns(chain(keys(order=merged, settings=merged, loud=bool), look, price))
    assert result.finished and not any("KeyError" in each.message for each in result.findings)


def test_an_answer_gets_the_types_that_the_code_asks_it_for():
    def read(state):
        body = fetched()
        assert isinstance(tickets := body.get("tickets"), list)
        assert isinstance(first := tickets[0], dict)
        assert isinstance(first.get("age"), int) and isinstance(first.get("title"), str)

    assert flawless(single_turns(chain(keys(flag=bool), read), examples=2))


def test_json_that_the_code_appends_to_is_a_list():
    result = single_turns(chain(keys(flag=bool), lambda state: fetched().append("more")))
    assert flawless(result)


def test_a_message_comes_in_blocks_where_the_code_asks_for_its_type():
    def read(state):
        if isinstance(content := state["messages"][-1].content, list):
            assert content[0]["type"] == "text"

    assert all_ran(single_turns(chain(MessagesState, read), examples=12))


@pytest.mark.parametrize(("variable", "is_supplied"), [("DESK_ID", True), ("DESK_MODE", False)])
def test_a_variable_is_supplied_if_its_absence_raises_a_caught_error(variable, is_supplied):
    seen = []

    def ask(state):
        try:
            if not os.getenv("DESK_MODE"):
                pass
            if not os.getenv("DESK_ID"):
                raise ValueError("not set up")
        except ValueError:
            return
        assert bool(os.getenv(variable)) == is_supplied
        seen.append(variable)

    assert flawless(single_turns(chain(keys(flag=bool), ask), examples=2)) and seen


def test_an_argument_for_addresses_gets_one():
    urls = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    tool = NamedSchema("check", {"properties": {"urls": urls}, "required": ["urls"]})
    assert "https://example.com/" in [value_for(tool, sweeping(n))["urls"][0] for n in range(4)]


def test_a_served_factory_that_keeps_its_config_sees_the_settings_of_each_run():
    def factory(config: RunnableConfig):
        def greet(state):
            if config["configurable"].get("source") == "slack":
                return {"flag": True}
            return None

        return chain(keys(flag=bool), greet).compile()

    assert all_ran(single_turns(factory, served=True))


def test_a_run_that_refuses_to_go_on_names_the_setting_that_it_lacked():
    def greet(state, config: RunnableConfig):
        if not config["configurable"].get("source"):
            raise RuntimeError("who is asking?")

    found = only(single_turns(chain(keys(flag=bool), greet)), "completes")
    assert found.hint.endswith("""--context '{"source": "..."}'.""")


@current_only
def test_the_client_for_the_own_server_is_answered_where_that_is_installed(tmp_path, monkeypatch):
    from langgraph_sdk import get_client
    from langgraph_sdk._shared.utilities import get_asgi_transport

    async def start(state):
        return {"flag": bool((await get_client().threads.create())["thread_id"])}

    (tmp_path / "langgraph_api").mkdir()
    (tmp_path / "langgraph_api" / "asgi_transport.py").write_text(
        "import httpx\n"
        "class ASGITransport(httpx.ASGITransport):\n"
        "    async def handle_async_request(self, request):\n"
        "        return await self.app(request)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    get_asgi_transport.cache_clear()  # the client keeps the class that it first found
    try:
        assert flawless(single_turns(chain(keys(flag=bool), start), served=True, examples=2))
    finally:
        for name in ("langgraph_api", "langgraph_api.asgi_transport"):
            sys.modules.pop(name, None)
        get_asgi_transport.cache_clear()


def test_each_run_finds_a_nodes_own_object_as_the_import_left_it():
    class Guard:
        def __init__(self):
            self.seen = []

        def check(self, state):
            self.seen.append(state["flag"])
            assert len(self.seen) < 8

    result = single_turns(chain(keys(flag=bool, count=int), Guard().check), examples=20)
    assert result.finished == result.examples > 8


class Row(BaseModel, extra="allow"):
    name: str


def test_an_answer_has_the_extra_fields_that_are_read_from_its_model():
    def read(state):
        row = Row(**fetched())
        return {"flag": row.price * 2 > row.cost}

    assert flawless(single_turns(chain(keys(flag=bool), read), examples=2))
