"""Servers and clients are answered with what their callers read. Every address is a listener's."""

import asyncio
import datetime
import json
import shlex
import smtplib
import socket
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Annotated, Literal

import aiohttp
import httpx
import pytest
import requests
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END
from langgraph.types import interrupt
from pydantic import BaseModel

from properties import UsageError
from tests.audit.stand_ins.helpers import offline
from tests.audit.support import (
    acting,
    brief,
    broken,
    chain,
    flawless,
    keys,
    only,
    quick_replay,
)

pytestmark = pytest.mark.any_langgraph

Flag = keys(flag=bool)


@pytest.fixture
def server_url():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(b'["real"]')

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def by_aiohttp(url):
    async with aiohttp.ClientSession() as session, session.get(url) as response:
        return await response.json()


async def by_httpx(url):
    async with httpx.AsyncClient(verify=False) as client:
        return (await client.get(url)).raise_for_status().json()


async def by_requests(url):
    return requests.get(url, timeout=1).json()


async def by_urllib(url):
    with urllib.request.urlopen(url) as response:
        return json.load(response)


@pytest.mark.parametrize("get", [by_aiohttp, by_httpx, by_requests, by_urllib])
def test_a_fault_behind_a_request_is_found_and_replays(get, provider_url):
    def graph(key):
        async def node(state):
            page = await get(provider_url)
            return {key: [hit["title"].upper() for hit in page["data"].get("hits", [])]}

        return chain(keys(flag=bool, titles=list), node, inputs=Flag)

    result = brief(graph("titels"), ignore=["non-blocking"])
    assert broken(result) == ["keys-declared"] and result.finished == result.examples
    assert (
        broken(quick_replay(result, graph("titels")))
        and quick_replay(result, graph("titles")).passed()
    )


class Quote(BaseModel):
    price: float
    sold: bool
    tags: list[str]
    unit: Literal["kg", "lb"]


READINGS = {
    "numbers": lambda body: (
        f"{body['a']:.2f} {round(body['b']) * 2} {body['c'] + 1} {body['d'] > 3}"
    ),
    "a list at the top": lambda body: [row["id"] for row in body[:3]],
    "an index": lambda body: body["rows"][2]["cells"][0].strip(),
    "a mapping": lambda body: {key: float(rate) for key, rate in body["rates"].items()},
    "a guard": lambda body: 1 / 0 if "error" in body or body.get("errors") else body["ok"],
    "a key that is tested": lambda body: body["more"]["n"] - 1 if "more" in body else 1 / 0,
    "lists that are joined": lambda body: ", ".join(["first"] + body["names"]),
    "a date": lambda body: datetime.datetime.strptime(body["on"], "%d.%m.%Y"),
    "JSON within JSON": lambda body: json.loads(body["payload"])["inner"][0],
    "a class": lambda body: Quote.model_validate(body["quote"]),
}


@pytest.mark.parametrize("reading", READINGS)
def test_an_answer_fits_how_it_is_read(reading, provider_url):
    def read():
        READINGS[reading](requests.get(provider_url, timeout=1).json())

    result = brief(acting(read), examples=6)
    # Once a guard has been passed, the search goes on to the branch that refuses the answer.
    is_guarded = reading in ("a guard", "a key that is tested")
    assert result.passed() if is_guarded else flawless(result)


def test_a_body_that_a_class_reads_as_a_number_is_one(provider_url):
    class Stock(BaseModel):
        count: int

    def read():
        Stock(count=requests.get(provider_url, timeout=1).text)

    assert flawless(brief(acting(read), examples=1))


@pytest.mark.parametrize("get", [by_aiohttp, by_httpx, by_requests, by_urllib])
def test_where_connections_are_allowed_only_a_stubbed_address_is_not_asked(get, server_url):
    with offline(stubs={f"{server_url}/rate": ["given"]}):
        assert asyncio.run(get(f"{server_url}/rate")) == ["given"]
        assert asyncio.run(get(f"{server_url}/other")) == ["real"]


def test_where_connections_are_allowed_a_models_api_is_still_not_asked(server_url):
    body = {"model": "any", "messages": [], "input": "Hi"}
    with offline():
        reply = requests.post(f"{server_url}/chat/completions", json=body, timeout=5).json()
        assert reply["choices"][0]["message"]["content"] == "ok"
        assert requests.post(f"{server_url}/embeddings", json=body, timeout=5).json() == ["real"]


def test_polling_and_paging_end_and_each_branch_is_tried(provider_url):
    def poll(state):
        url = provider_url
        while url:
            page = requests.get(url, timeout=1).json()
            url = page["next"] and provider_url
        return {"status": page["status"]}

    builder = chain(keys(flag=bool, status=str), poll, inputs=Flag)
    builder.add_node("paid", lambda state: None).add_node("void", lambda state: None)
    builder.add_conditional_edges("n0", lambda s: s["status"], {"p": "paid", "v": "void"})
    result = brief(builder, examples=30)
    assert result.passed() and not result.nodes_not_reached


def test_what_comes_of_a_guess_is_no_fault_and_the_flag_that_is_printed_mends_it(provider_url):
    def node(state):
        assert (
            requests.get(f"{provider_url}/rate?key=secret", timeout=1).json()["code"][::-1] == "ba"
        )

    result = brief(graph := chain(Flag, node), inputs=[{"flag": True}], shrinking=True)
    assert result.verdict == "inconclusive" and "secret" not in str(result)
    name, _, value = shlex.split(only(result, "completes").hint.partition("--stub")[2])[
        0
    ].partition("=")
    assert list(json.loads(value)) == ["code"]
    assert flawless(brief(graph, stubs={name: {"code": "ab"}}))
    assert flawless(brief(graph, stubs={"requests.get": {"code": "ab"}}))


def test_a_fallback_is_audited_where_there_is_one(provider_url):
    def node(state):
        try:
            requests.get(provider_url, timeout=1)
        except requests.ConnectionError:
            return {"typo": 1}

    assert broken(brief(chain(Flag, node), examples=40, faults=True)) == ["keys-declared"]


def test_what_is_sent_before_a_pause_is_an_effect_and_a_search_is_not(provider_url):
    def mail():
        with smtplib.SMTP(*provider_url.removeprefix("http://").split(":")) as server:
            server.starttls()
            server.sendmail("a@example.com", "b@example.com", "Please review")

    def laws(action):
        return broken(brief(acting(lambda: (action(), interrupt("Go on?"))).compile(MemorySaver())))

    assert laws(mail) == ["effects-once"]
    assert laws(lambda: requests.post(provider_url, json={"a": 1}, timeout=1)) == ["effects-once"]
    assert laws(lambda: requests.post(provider_url, timeout=1).json()["hits"][0]) == []


FINDER = """
    import dataclasses, requests, socket

    @dataclasses.dataclass
    class Hit:
        title: str
        score: float

    class Client:
        def __init__(self, url):
            self.url = url
        def search(self, words) -> list[Hit]:
            return [Hit(**each) for each in requests.get(self.url).json()]
        async def raw(self, words) -> dict:
            return requests.get(self.url).json()

    class Session:
        def __init__(self, url):
            requests.get(url)
        def table(self, name):
            raise AssertionError("never run")

    class Database:
        @classmethod
        def connect(cls, port):
            socket.create_connection(("127.0.0.1", port))

    connect = Database.connect

    def read_table(database):
        raise TypeError("not a real one")

    class Wrapper:
        def __init__(self, database):
            self.database = database
        @property
        def title(self):
            return self.database.name
"""


def test_a_librarys_client_is_answered_by_its_types_and_by_use(install, provider_url):
    finder = install("finder", FINDER)
    client, search = finder.Client(provider_url), finder.Client.search

    async def node(state):
        assert all(type(hit) is finder.Hit for hit in client.search("lamps"))
        (await client.raw("lamps"))["results"][0]["url"].startswith("https")
        with finder.Session(provider_url) as session:
            total = sum(row.price for row in session.table("stock").rows())
        async with finder.connect(int(provider_url.rpartition(":")[2])) as database:
            names = [row["name"] async for row in await database.fetch()]
            finder.read_table(database)
        return {"total": total, "names": names, "session": session.table("other")}

    state = keys(flag=bool, total=float, names=list, session=object)
    result = brief(chain(state, node, inputs=Flag), ignore=["non-blocking"])
    assert flawless(result) and finder.Client.search is search
    name = "finder.Client.search"
    assert flawless(
        brief(
            acting(lambda: client.search("")[0].score), stubs={name: [{"title": "t", "score": 1}]}
        )
    )


def test_a_made_up_client_has_what_a_library_needs_of_it(install, provider_url):
    finder = install("finder", FINDER)

    def read():
        database = finder.connect(int(provider_url.rpartition(":")[2]))
        database.ping()
        return finder.Wrapper(database).title

    assert flawless(brief(acting(read)))


def test_a_bare_socket_is_given_up_soon_with_the_flag_to_paste(provider_url):
    result = brief(acting(lambda: ping(provider_url)), examples=None)
    assert result.verdict == "inconclusive" and result.examples < 10
    assert f"--stub {__name__}.ping=null" in result.obstacles[0]
    assert flawless(brief(acting(lambda: ping(provider_url)), stubs={f"{__name__}.ping": None}))


def ping(url):
    socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))


def test_a_tool_meets_the_failure_of_its_own_request(provider_url):
    @tool
    def find(words: str) -> dict:
        """Search."""
        try:
            return requests.get(provider_url, timeout=1).json()
        except OSError as error:
            return {"error": error}

    def gather():
        return [hit["link"] for hit in find.invoke({"words": "lamps"})["hits"]]

    result = brief(acting(gather), examples=20, faults=True)
    assert result.finished == result.examples
    assert "KeyError: 'hits'" in only(result, "survives-failure").message


def test_a_loop_on_a_made_up_answer_is_not_called_endless(provider_url):
    def check(state):
        return {"log": [len(requests.get(provider_url, timeout=1).text)]}

    builder = chain(keys(flag=bool, log=Annotated[list, lambda a, b: b]), check, inputs=Flag)
    builder.add_conditional_edges("n0", lambda state: END if state["log"][0] > 999 else "n0")
    assert brief(builder, examples=1).verdict == "inconclusive"


SHEETS = """
    import functools

    def logged(function):
        return functools.wraps(function)(lambda *args, **options: function(*args, **options))

    def load(path):
        with open(path) as file:
            return file.read()

    @logged
    def build(name, credentials):
        return credentials.authorize(name)
"""


@pytest.mark.parametrize(("file", "loads"), [("credentials.json", True), ("rates.json", False)])
def test_a_library_that_misses_its_credentials_is_answered(install, file, loads):
    sheets = install("sheets", SHEETS)

    def make():
        service = sheets.build("sheets", credentials=sheets.load(file))
        return chain(Flag, lambda state: {"flag": bool(service.rows().execute()["values"])})

    if loads:
        assert flawless(brief(make))
    else:
        with pytest.raises(UsageError, match="FileNotFoundError"):
            brief(make)
