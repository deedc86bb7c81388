"""Data of no declared form: its use is learnt, and it is blamed only for the crashes it causes."""

import json
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, NotRequired

import pytest
import requests
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

from tests.audit.support import brief, broken, chain, current_only, keys, listening, quick_replay

pytestmark = pytest.mark.any_langgraph

SOURCES = ["a service", "a model", "a person", "an open dict", "an untyped key"]


@pytest.fixture
def using():
    """A graph whose second node hands data from that source, and the input's size, to `use`."""

    def build(source, use):
        def get(state):
            match source:
                case "a service":
                    return {"held": requests.get(url, timeout=1).json()}
                case "a model":
                    return {"held": json.loads(model.invoke("Reply in JSON").content)}
                case "a person":
                    return {"held": interrupt("Details?")}
            return {"held": state["data"]}

        def work(state):
            return {"said": str([use(state["held"], state["size"]), state["size"]])}

        given = {"an open dict": {"data": dict}, "an untyped key": {"data": Any}}.get(source, {})
        state = keys(size=int, held=Any, said=str, **given)
        builder = chain(state, get, work, inputs=keys(size=int, **given))
        return builder.compile(MemorySaver() if source == "a person" else None)

    model = FakeListChatModel(responses=["unused"])
    with listening() as listener:
        url = f"http://127.0.0.1:{listener.port}"
        yield build


def crashes(result):
    return [finding for finding in result.findings if finding.law == "completes"]


def adds_a_number_to_a_text(data, size):
    title = data["title"].strip()
    return title, "No. " + size


def misspells_a_method(data, size):
    titles = {data["title"].strip()}
    titles.append(size)


def counts_down_and_misspells(data, size):
    left = abs(data["count"])
    while left:
        left -= 1
    return size.upper()


def formats_a_fraction_as_whole(data, size):
    return data["title"].strip(), f"{size / 2:d}"


@pytest.mark.parametrize("source", SOURCES)
def test_a_crash_beside_guessed_data_is_a_fault_and_replays(using, source):
    graph = using(source, adds_a_number_to_a_text)
    result = brief(graph)
    [found] = result.failures()
    assert found.message.startswith("Node 'n1' raises whenever a run gets here: TypeError")
    assert quick_replay(result, graph).replayed[0].outcome == "fails"


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        (misspells_a_method, "Correct the name"),
        (counts_down_and_misspells, "Correct the name"),
        (formats_a_fraction_as_whole, "The types"),
    ],
)
def test_other_slips_beside_guessed_data(using, slip, hint):
    [found] = brief(using("a service", slip)).failures()
    assert found.law == "completes" and found.hint.startswith(hint)


def test_a_slip_on_a_branch_that_guessed_data_opens(using):
    def slip(data, size):
        if data["state"] == "held":
            return size.upper()

    assert broken(brief(using("a service", slip), examples=24)) == ["completes"]


def takes_bytes(data, size):
    return data["body"].strip().decode()


def takes_two_dates(data, size):
    span = data["end"] - data["start"]
    return span.days


def takes_a_table(data, size):
    copy = data["table"] | {"title": data["table"]["title"]}
    return copy.iloc


def takes_bytes_in_a_comprehension(data, size):
    lines = [line.strip() for line in data["lines"]]
    return [line.decode() for line in lines]


def takes_a_header(data, size):
    record = dict(zip(data["header"], data["row"], strict=False))
    return record.pop("Name")


@pytest.mark.parametrize(
    "use",
    [takes_bytes, takes_two_dates, takes_a_table, takes_bytes_in_a_comprehension, takes_a_header],
)
def test_a_crash_that_the_real_data_need_not_have_stays_a_note(using, use):
    result = brief(using("an open dict", use))
    assert crashes(result) and broken(result) == []


def test_a_key_may_come_of_an_input_whose_type_is_declared():
    def read(state):
        return {"said": dict(zip(state["header"], state["header"], strict=True)).pop("Name")}

    def read_in_two_steps(state):
        record = dict(zip(state["header"], state["header"], strict=True))
        return {"said": record.pop("Name")}

    for node in (read, read_in_two_steps):
        inputs = keys(header=list[str])
        result = brief(chain(keys(header=list[str], said=str), node, inputs=inputs))
        assert crashes(result) and broken(result) == []


@pytest.mark.parametrize("kind", [Any, list])
def test_the_type_that_the_audit_has_settled_on_is_a_guess_too(kind):
    def read(state):
        doubled = [item * 2 for item in state["data"]] or [0]
        return {"said": str(doubled[0].days)}

    result = brief(chain(keys(data=kind, said=str), read, inputs=keys(data=kind)))
    assert crashes(result) and broken(result) == []


class Cache:
    def __init__(self, address):
        self.address = address


@pytest.mark.parametrize("is_slip", [False, True])
@current_only
def test_what_a_made_up_object_in_the_context_gives_is_a_guess(is_slip):
    def read(state, runtime):
        held = runtime.context["cache"].fetch("greeting")
        if is_slip:
            return {"said": "No. " + state["size"]}
        return {"said": str(b"> " + held)}

    inputs, context = keys(size=int), keys(cache=Cache)
    result = brief(chain(keys(size=int, said=str), read, inputs=inputs, context=context))
    assert crashes(result) and broken(result) == ["completes"] * is_slip


def test_a_fixed_slip_does_not_fail_again_by_a_crash_that_a_guess_causes(using):
    def fixed(data, size):
        return data["title"].strip().decode(), f"No. {size}"

    result = brief(using("a service", adds_a_number_to_a_text))
    [replayed] = quick_replay(result, using("a service", fixed)).replayed
    assert replayed.outcome == "unfit"


@dataclass
class Line:
    name: str
    price: float


def spreads_a_copy(data, size):
    return (data["order"] | {"paid": True})["number"]


def unpacks_three(data, size):
    length, width, height = data["sides"]
    return length * width * height


def splits_a_version(data, size):
    major, minor, patch = (int(part) for part in data["tag"].lstrip("v").split("."))
    return major + minor + patch


def splits_a_time(data, size):
    hours, minutes = map(int, data["leaves"].split(":"))
    return hours * 60 + minutes


def depth_of(data, size):
    return 1 + max((depth_of(child, size) for child in data["children"]), default=0)


def follows_parents(data, size):
    while data is not None:
        data = data["parent"]


def holds_for_all(data, size):
    return all(holds_for_all(part, size) for part in data["all"]) if "all" in data else True


USES = {
    "a number in C": lambda data, _: timedelta(days=data["days"]),
    "two numbers in C": lambda data, _: timedelta(days=data["days"], hours=data["hours"]),
    "a number in a library": lambda data, _: Fraction(3, data["serves"]),
    "digits": lambda data, _: Decimal(data["total"].replace(",", "")),
    "digits, for int": lambda data, _: int(data["total"].strip()),
    "a slice of a time": lambda data, _: int(data["when"][11:13]),
    "fields of a template": lambda data, _: "{title} {surname}".format(**data["holder"]),
    "arguments": lambda data, _: [Line(**raw).price * 2 for raw in data["lines"]],
    **{
        use.__name__: use
        for use in (spreads_a_copy, unpacks_three, splits_a_version, splits_a_time)
    },
    **{use.__name__: use for use in (depth_of, follows_parents, holds_for_all)},
}


@pytest.mark.parametrize("source", ["a service", "an open dict"])
@pytest.mark.parametrize("use", USES)
def test_a_use_that_watching_cannot_show_is_learnt(using, source, use):
    result = brief(using(source, USES[use]))
    assert result.passed() and result.finished > result.examples / 2, crashes(result)


def test_an_untyped_key_that_may_be_left_out_gets_the_type_that_its_branch_needs():
    def read(state):
        if state.get("coupon"):
            code = state["coupon"]["code"].upper()
            return {"flag": Line(code, 1).cost}

    inputs = keys(flag=bool, coupon=NotRequired[Any])
    graph = chain(keys(flag=bool, coupon=NotRequired[Any]), read, inputs=inputs)
    [found] = brief(graph, examples=24).failures()
    assert found.hint.startswith("Define 'cost'")


def test_an_answer_that_is_written_to_the_state_is_not_blamed_on_its_node():
    def ask(state):
        return {"form": interrupt("Details?")}

    def read(state):
        return {"said": state["form"].as_text()}

    graph = chain(keys(flag=bool, form=dict, said=str), ask, read, inputs=keys(flag=bool))
    assert "valid-writes" not in broken(brief(graph.compile(MemorySaver())))


def test_an_answer_is_learnt_where_the_pause_shows_made_up_texts(using):
    def ask(data, size):
        return interrupt({"skus": [line["sku"] for line in data["lines"]]})["conditions"]

    result = brief(using("a service", ask).builder.compile(MemorySaver()))
    assert result.finished == result.examples
