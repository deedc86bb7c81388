"""Ways of writing a graph that large projects share, and that the audit has to get through."""

import asyncio
import contextlib
import datetime
import enum
import json
import operator
import os
import sys
import urllib.request
from collections import UserList
from typing import Annotated, Any

import pytest
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, MessagesState
from langgraph.types import interrupt
from pydantic import BaseModel

from properties.audit.generate.from_schema import value_for
from properties.audit.generate.parts import sweeping
from properties.compat.langchain.chat_models import NamedSchema
from tests.audit.support import brief, chain, current_only, flawless, keys, only, single_turns
from tests.graphs.threads.parts import model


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
    seen = UserList()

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


class Carrier(enum.StrEnum):
    POST = "Postal Service"
    AIR = "Air Freight"


def test_an_open_dict_gets_the_keys_whose_absence_ends_a_run_much_later():
    def route(state):
        task = state["task"]
        rate = {"carrier": 2} if task.get("carrier") == Carrier.AIR else None
        return {"price": rate["carrier"]}

    def label(state):
        task = state["task"]
        day = datetime.date.fromisoformat(task["sent"])
        return {"label": f"{day} {', '.join(task.get('lines'))}"}

    state = keys(task=dict, price=int, label=str)
    result = single_turns(chain(state, route, label, inputs=keys(task=dict)), examples=20)
    assert result.finished >= 5 and not result.nodes_not_reached


def test_an_open_dict_gets_no_key_that_belongs_to_another():
    seen = UserList()

    def read(state):
        seen.append(set(state["options"]))
        return {"flag": state["order"]["total"] > 3}

    given = {"order": dict, "options": dict}
    single_turns(chain(keys(**given, flag=bool), read, inputs=keys(**given)), examples=20)
    assert len(seen) >= 20 and not any("total" in names for names in seen)


def test_a_crash_that_no_key_prevents_is_reported_though_an_open_dict_is_read():
    def read(state):
        if state["order"]["total"] > 3:
            return {"flag": undefined_name}  # noqa: F821
        return None

    result = single_turns(chain(keys(order=dict, flag=bool), read), examples=20)
    assert "NameError" in only(result, "completes").message and not result.passed()


def test_two_async_callers_of_one_helper_each_get_the_reply_that_they_read():
    async def asked(question):
        return json.loads((await model.ainvoke(f"{question} Answer in JSON.")).content)

    async def plan(state):
        (await asked("Who?"))["name"].upper()
        (await asked("Which steps?")).append("last")

    assert flawless(brief(chain(keys(flag=bool), plan), examples=2))


def test_a_variable_is_not_kept_for_a_none_that_came_from_elsewhere():
    def checked(name):
        if name is None:
            raise ValueError("no name")

    def ask(state):
        assert os.getenv("DESK_OVERRIDE") is None or not state["flag"]
        os.getenv("DESK_OVERRIDE")
        with contextlib.suppress(ValueError):
            checked(None)

    assert flawless(single_turns(chain(keys(flag=bool), ask), examples=4))


def test_a_loop_ends_on_the_one_word_among_many_that_is_awaited_from_the_model():
    def review(state):
        return {"verdict": model.invoke("Review it.").content}

    def configure(state):
        early = ("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "aa", "bb", "cc", "dd")
        late = ("n", "o", "p", "q", "r", "s", "t", "u", "v", "w", "x", "y", "nn", "oo", "pp", "qq")
        more = ("ee", "ff", "gg", "hh", "ii", "jj", "kk", "ll", "rr", "ss", "tt", "uu", "vv", "ww")
        capitals = ("A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P")
        last = ("z", "za", "zb", "zc", "zd", "ze", "zf", "zg", "zh", "zi", "zj", "zk", "zl", "zm")
        topic = state["topic"]
        found = [topic in early, topic in late, topic in more, topic in capitals, topic in last]
        return {"flag": any(found)}

    builder = chain(keys(topic=str, flag=bool, verdict=str), configure, review)
    builder.add_conditional_edges("n1", lambda s: END if s["verdict"] == "mint" else "n1")
    result = brief(builder, examples=10)
    assert result.finished == result.examples


def test_an_answer_gets_its_keys_on_a_path_that_the_first_trials_left():
    def look(state):
        try:
            return {"found": fetched()["score"] > 0}
        except ValueError:
            return {"found": False}

    def ask(state):
        return {"flag": interrupt("Nothing was found.").get("action") == "retry"}

    builder = chain(keys(flag=bool, found=bool), look, inputs=keys(flag=bool)).add_node(ask)
    builder.add_conditional_edges("n0", lambda state: END if state["found"] else "ask")
    assert not brief(builder, examples=20).nodes_not_reached


def test_the_tasks_that_a_failed_gather_leaves_do_not_go_on_in_the_next_run():
    runs, strays = UserList(), UserList()

    async def slow(run):
        for _ in range(200):
            await asyncio.sleep(0)
            if run != len(runs):
                strays.append(run)

    async def failing():
        raise ValueError("refused")

    async def fan_out(state):
        runs.append(None)
        await asyncio.gather(slow(len(runs)), failing())

    brief(chain(keys(size=int), fan_out))
    assert len(runs) > 4 and not strays


def test_a_copied_dict_gets_the_key_whose_default_the_code_refuses():
    def ship(state):
        carrier = state["order"].get("carrier") or "unset"
        if carrier == Carrier.POST:
            return {"flag": True}
        raise ValueError("no such carrier")

    state = keys(order=Annotated[dict[str, Any], operator.or_], flag=bool)
    result = brief(chain(state, ship), examples=20)
    assert result.finished >= 5


@pytest.mark.parametrize(
    ("shown", "read"),
    [
        ('[{"title": "Intro"}]', lambda reply: reply.get("sections")[0]),
        ('{"topic": "tea"}', lambda reply: reply.append("one more query")),
    ],
)
def test_a_reply_is_what_the_code_takes_it_for_whatever_json_its_prompt_shows(shown, read):
    def plan(state):
        read(json.loads(model.invoke(f"Plan in JSON, given {shown}").content))

    result = brief(chain(keys(flag=bool), plan), examples=4)
    assert flawless(result) and result.finished == result.examples


def test_a_missing_package_is_not_laid_to_a_made_up_reply():
    def load(state):
        json.loads(model.invoke("Choose a source, in JSON.").content).get("source")
        if state["flag"]:
            import a_cloud_sdk  # noqa: F401

    result = brief(chain(keys(flag=bool), load), examples=4)
    assert only(result, "completes").hint.startswith("Install the package")


def test_a_key_is_learnt_that_is_read_only_where_another_is_empty():
    def publish(state):
        task = state["task"]
        if task["reviewer"]:
            task["reviewer"].strip()
            return
        task.get("formats").get("pdf")

    result = brief(chain(keys(task=dict), publish), examples=20)
    assert flawless(result) and all_ran(result)
