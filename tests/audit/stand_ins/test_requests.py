"""Which repeated requests are faults. Every address is a listener's."""

import uuid

import pytest
import requests
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import RetryPolicy, interrupt

from tests.audit.support import brief, broken, chain, current_only, keys, state_graph

pytestmark = pytest.mark.any_langgraph

State = keys(flag=bool, ticket=str, rows=list)


def audited(node):
    graph = chain(State, node, inputs=keys(flag=bool)).compile(MemorySaver())
    return brief(graph, examples=2)


def verdict(result):
    found = [finding for finding in result.findings if finding.law == "effects-once"]
    if not found:
        return "nothing"
    return "hardening" if all(finding.hardening for finding in found) else "fault"


def keeps_receipt(url):
    booked = requests.post(url, json={"seat": 4}).json()
    if booked["state"] != "booked":
        raise ValueError("The seat is taken.")
    interrupt("Print it?")
    return {"ticket": booked["number"]}


def goes_through_results(url):
    titles = [row["title"] for row in requests.post(url, json={"q": "seats"}).json()["rows"]]
    interrupt("Go on?")
    return {"ticket": str(titles)}


def keeps_results(url):
    rows = requests.post(url, json={"q": "seats"}).json()["rows"]
    interrupt("Go on?")
    return {"rows": rows}


def shows_answer(url):
    interrupt(requests.post(url, json={"q": "price"}).json()["summary"])


def logs_in(url):
    token = requests.post(url, json={"user": "desk"}).json()["token"]
    requests.get(url, headers={"Authorization": token})
    interrupt("Go on?")


def sends_steady_key(url):
    requests.post(url, json={"seat": 4}, headers={"Idempotency-Key": "seat-4"})
    interrupt("Print it?")


def sends_fresh_key(url):
    requests.post(url, json={"seat": 4}, headers={"Idempotency-Key": uuid.uuid4().hex})
    interrupt("Print it?")


def puts(url):
    requests.put(url, json={"seat": 4})
    interrupt("Print it?")


def pauses_within_tool(url):
    @tool
    def book() -> str:
        """Book a seat."""
        number = requests.post(url, json={"seat": 4}).json()["number"]
        interrupt("Print it?")
        return f"Booked {number}"

    book.invoke({})


def searches_by_tool(url):
    @tool
    def look_up() -> str:
        """Find seats."""
        return requests.post(url, json={"q": "seats"}).text

    look_up.invoke({})
    interrupt("Go on?")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (keeps_receipt, "fault"),
        (sends_fresh_key, "fault"),
        (pauses_within_tool, "fault"),
        (goes_through_results, "nothing"),
        (sends_steady_key, "nothing"),
        (puts, "nothing"),
        (keeps_results, "hardening"),
        (shows_answer, "hardening"),
        (logs_in, "hardening"),
        (searches_by_tool, "hardening"),
    ],
)
def test_a_request_before_a_pause(provider_url, body, expected):
    result = audited(lambda state: body(provider_url))
    assert verdict(result) == expected
    assert ("effects-once" in broken(result)) == (expected == "fault")


@current_only
@pytest.mark.parametrize(("body", "expected"), [({}, "fault"), ({"idempotencyKey": 7}, "nothing")])
def test_a_retry_repeats_a_request_unless_it_has_a_key(provider_url, body, expected):
    def book(state):
        number = requests.post(provider_url, json={"seat": 4, **body}).json()["number"]
        requests.get(provider_url)
        return {"ticket": number}

    builder = state_graph(State, keys(flag=bool))
    policy = RetryPolicy(retry_on=requests.ConnectionError)
    builder.add_node(book, retry_policy=policy).set_entry_point("book")
    assert verdict(brief(builder.compile(), examples=8, faults=True)) == expected


BOX_OFFICE = """
    import requests

    class BoxOffice:
        def __init__(self, url):
            self.url = url
        def reserve(self, seat, idempotency_key=None) -> dict:
            return requests.post(self.url).json()
        def posters(self, show) -> dict:
            return requests.get(self.url).json()
"""


def test_a_client_is_judged_by_its_request_and_not_by_its_name(provider_url, install):
    office = install("box_office", BOX_OFFICE).BoxOffice(provider_url)

    def before_a_pause(action):
        def node(state):
            action()
            interrupt("Go on?")

        return verdict(audited(node))

    assert before_a_pause(lambda: office.reserve(4)) == "fault"
    assert before_a_pause(lambda: office.reserve(4, idempotency_key="seat-4")) == "nothing"
    assert before_a_pause(lambda: office.posters("Hamlet")) == "nothing"
