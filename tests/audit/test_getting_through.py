"""What used to stop a run short of its fault: formats, waits, gates and people."""

import asyncio
import contextlib
import datetime
import json
import numbers
import os
import re
import sqlite3
import time
import urllib.parse
from pathlib import Path
from typing import Any

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import JsonOutputParser
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END
from langgraph.types import interrupt

from properties.audit.generate.prose import schema_in
from properties.audit.generate.schema_scalars import strings
from tests.audit.support import (
    acting,
    brief,
    broken,
    chain,
    current_only,
    flawless,
    keys,
    only,
    quick,
    quick_replay,
)

Flag = keys(flag=bool)
model = FakeListChatModel(responses=["unused"])


def behind(gate, inputs=Flag, **options):
    """A graph whose fault is reached only if `gate` is true of the state."""
    state = keys(**inputs.__annotations__, open=bool)
    builder = chain(state, gate, inputs=inputs).add_node("beyond", lambda state: {"typo": 1})
    builder.add_conditional_edges(
        "n0", lambda s: "beyond" if s.get("open") else END, ["beyond", END]
    )
    return builder.compile(MemorySaver(), **options)


def assert_reached(graph, examples=30, **options):
    result = brief(graph, examples=examples, **options)
    assert broken(result) == broken(quick_replay(result, graph)) == ["keys-declared"]
    return result


def by_example(state):
    reply = model.invoke('Answer in JSON: {"verdict": "keep" or "drop", "why": "..."}').content
    return {"open": json.loads(reply)["verdict"] == "drop"}


def by_use(state):
    data = (model | JsonOutputParser()).invoke("Give a JSON object with a score and a decision.")
    return {"open": data["approved"] is True and data["score"] >= 8}


def cut_out(state):
    found = re.search(r"\[.*\]", model.invoke("Reply with a JSON array of tasks.").content)
    return {"open": bool(found) and all(task["title"] for task in json.loads(found[0]))}


def between_braces(state):
    reply = model.invoke('As JSON, with\n"kind": one of ["bug", "bill"]').content
    return {"open": json.loads(reply[reply.find("{") : reply.rfind("}") + 1])["kind"] == "bill"}


def logged_first(state):
    data = json.loads(model.invoke("Give JSON.").content)
    with contextlib.suppress(AttributeError):
        print(data["title"].model_dump())
    return {"open": isinstance(data["title"], str)}


def a_query(state):
    with contextlib.suppress(sqlite3.Error):
        query = model.invoke("Write SQL.").content
        return {"open": bool(sqlite3.connect(":memory:").execute(query).fetchall())}


def a_date(state):
    try:
        return {"open": bool(datetime.datetime.strptime(model.invoke("When?").content, "%d %B %Y"))}
    except ValueError:
        return None


def a_date_in_prose(state):
    return {"open": bool(re.fullmatch(r"\d\d/\d\d/\d{4}", model.invoke("As DD/MM/YYYY").content))}


def a_dict_as_answer(state):
    return {"open": interrupt("Well?")["review"]["outcome"] == "ship"}


def typed_in(state):
    while (said := input("Ship it? (ship / hold) ")) not in ("ship", "hold"):
        pass
    return {"open": said == "hold"}


TAGGED = "Write the program. " * 20 + 'Wrap it like this: <file name="main.py">code</file>'


def in_the_prompts_tags(state):
    reply = model.invoke(TAGGED).content
    return {"open": "main.py" in re.findall(r'<file name="(.+?)">.+?</file>', reply)}


def never_the_same(state):
    return {"open": len({model.invoke("Argue.").content for _ in range(12)}) == 12}


def refused(state):
    return {"open": not interrupt("May I?")}


def a_switch(state):
    return {"open": os.getenv("GRAPHLAWS_TEST_MODE", "off").lower() == "live"}


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    "gate",
    [
        by_example,
        by_use,
        cut_out,
        between_braces,
        logged_first,
        a_query,
        a_date,
        a_date_in_prose,
        a_dict_as_answer,
        typed_in,
        a_switch,
    ],
)
def test_a_fault_is_found_behind(gate):
    assert_reached(behind(gate))


@pytest.mark.any_langgraph
def test_an_input_is_compared_with_a_variable():
    def gate(state):
        return {"open": state["caller"] == os.getenv("GRAPHLAWS_TEST_CALLER")}

    assert_reached(behind(gate, keys(caller=str)))
    assert "GRAPHLAWS_TEST_CALLER" not in os.environ


@pytest.mark.any_langgraph
def test_an_input_keeps_to_the_format_of_its_parser():
    def gate(state):
        return {"open": bool(datetime.datetime.strptime(state["due"], "%Y%m%d %H.%M"))}

    result = assert_reached(behind(gate, keys(due=str)))
    assert result.finished == result.examples


@pytest.mark.parametrize("where", ["interrupt_before", "interrupt_after"])
def test_a_person_edits_the_state_at_a_breakpoint(where):
    result = assert_reached(behind(lambda state: None, **{where: ["n0"]}), shrinking=True)
    case = only(result, "keys-declared").case
    assert case["decisions"]["turn 0/n0#0/edit"] == {"open": True}


@current_only
def test_a_client_in_the_context_is_made_up():
    def node(state, runtime):
        return {"open": runtime.context["db"].run("a")["rows"][0]["paid"] == "no"}

    builder = chain(keys(flag=bool, open=bool), node, context=keys(db=sqlite3.Connection))
    assert flawless(brief(builder))


def mark(state):
    return {"marks": 3}


def test_a_key_that_one_path_never_sets_is_pointed_out():
    builder = chain(keys(flag=bool, marks=int), lambda state: None)
    builder.add_node("mark", mark)
    builder.add_node("decline", lambda state: print(state["marks"]))
    builder.add_conditional_edges("n0", lambda state: "mark" if state["flag"] else "decline")
    assert "Nothing on this path sets 'marks'" in only(brief(builder), "completes").hint


@pytest.mark.any_langgraph
def test_a_wait_costs_no_time_but_the_clocks_show_it():
    async def back_off():
        began, loop_began = time.monotonic(), asyncio.get_running_loop().time()
        time.sleep(3_000)
        await asyncio.wait_for(asyncio.sleep(600), timeout=30)
        assert time.monotonic() - began >= 3_600 <= asyncio.get_running_loop().time() - loop_began
        until = datetime.datetime.now() + datetime.timedelta(minutes=1)
        while (now := datetime.datetime.now()) < until:
            time.sleep(15)
        assert isinstance(now, datetime.datetime) and datetime.datetime(2000, 1, 1) < now

    assert flawless(brief(acting(back_off), ignore=["non-blocking"]))
    assert type(datetime.datetime) is type


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("prompt", "fields"),
    [
        (
            'JSON like {"a": "x|y", "b": [true]}',
            {"a": {"enum": ["x", "y"]}, "b": {"type": "array"}},
        ),
        (
            'JSON:\n"n": <int>,\n"ok": true or false',
            {"n": {"type": "integer"}, "ok": {"type": "boolean"}},
        ),
        ('Data: {"old": 1}. Reply in JSON: {"new": 0.5}', {"new": {"type": "number"}}),
    ],
)
def test_json_is_read_from_prose(prompt, fields):
    found = schema_in(prompt)["properties"]
    assert found.keys() == fields.keys()
    assert all(fields[key].items() <= found[key].items() for key in fields)


def reads_a_table(state):
    with open(state["source"], newline="") as csv_file:  # noqa: PTH123
        return {"open": len(csv_file.readlines()) == 3}


def looks_first(state):
    there = (path := Path(state["resume_path"]).resolve()).is_file()
    return {"open": there and path.read_bytes().startswith(b"%PDF")}


def reads_a_quote(state):
    quote = state["quote"]
    told = f"{quote['name'].upper()} {quote['price']:.2f} {quote['volume']:,.0f} {quote['low']:d}"
    return {"open": bool(told) and all(each["size"] * 0.5 < 99 for each in quote["deals"])}


def sums_up_rows(state):
    [first, *_] = state["rows"]
    return {"open": first["cost"]["net"] * 1.2 - first["off"] / 2 < 99}


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("gate", "inputs"),
    [
        (reads_a_table, keys(source=str)),
        (looks_first, keys(resume_path=str)),
        (reads_a_quote, keys(quote=dict[str, Any])),
        (sums_up_rows, keys(rows=list[dict])),
        (lambda state: {"open": state["id"] + 1 > 0}, keys(id=numbers.Number)),
    ],
)
def test_an_input_is_what_the_code_takes_it_for(gate, inputs):
    assert_reached(behind(gate, inputs))
    assert not list(Path().glob("graphlaws-example*"))


@pytest.mark.any_langgraph
def test_a_graph_reads_what_it_wrote_to_a_file_that_an_input_names():
    def rewrite(state):
        Path(state["txt_file"]).write_text("mine")
        assert Path(state["txt_file"]).read_text() == "mine"

    given = [{"txt_file": "graphlaws-example.txt"}]
    assert flawless(brief(chain(keys(txt_file=str), rewrite), inputs=given, examples=0))


@pytest.mark.any_langgraph
def test_a_reply_takes_the_options_that_a_description_lists():
    schema = {"description": "Choose from:\n  - refund: money back\n  * advice - anything else"}
    assert {"refund", "advice"} <= set(strings(schema, "kind", []))


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    "gate", [in_the_prompts_tags, never_the_same, pytest.param(refused, marks=current_only)]
)
def test_last_resorts_reach_what_the_usual_replies_do_not(gate):
    assert_reached(behind(gate), examples=None)


@pytest.mark.any_langgraph
def test_no_reply_quotes_a_prompt_that_may_hold_a_private_key():
    result = brief(behind(in_the_prompts_tags), examples=None, private=["flag"])
    assert result.nodes_not_reached == ("beyond",)


def test_a_node_that_asks_is_told_the_words_that_it_looks_for():
    letters = [*"abcdefghijklmnopqrstuvw"]

    def classify(state):
        return {"open": state["text"] in letters}

    def chat(state):
        while interrupt("Your turn") != "zzz":
            pass

    graph = chain(keys(text=str, open=bool), classify, chat, inputs=keys(text=str))
    result = brief(graph.compile(MemorySaver()))
    assert result.completed >= result.examples - 1  # the first run only shows the word


def test_a_stage_that_callers_hand_back_is_tried_behind_a_gate():
    def route(state):
        if state["said"] != "hello again":
            return END
        return {"paying": "pay", "leaving": "leave"}.get(state.get("stage"), "greet")

    builder = chain(keys(said=str, stage=str), lambda state: None)
    for name in ("greet", "pay", "leave"):
        builder.add_node(name, lambda state: {"stage": "next"})
    builder.add_conditional_edges("n0", route, ["greet", "pay", "leave", END])
    assert brief(builder, examples=None).nodes_not_reached == ()


@pytest.mark.any_langgraph
def test_a_key_named_like_an_address_gets_one():
    def gate(state):
        return {"open": bool(urllib.parse.urlsplit(state["website_url"]).netloc)}

    assert_reached(behind(gate, keys(website_url=str)))


@pytest.mark.any_langgraph
def test_a_single_run_is_counted_as_a_number():
    result = quick(chain(keys(flag=bool), lambda state: None), examples=1, turns=1)
    assert (repr(result.examples), repr(result.finished)) == ("1", "1")
