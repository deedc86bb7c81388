from importlib import import_module
from itertools import product
from uuid import uuid4

import pytest

import properties
from properties import UsageError, oracle
from properties.grading.registry import LABS
from properties.oracles import stream
from properties.oracles.answers import Exactly, Open, agrees, nearest, one_of, settle

pytestmark = pytest.mark.any_langgraph
HELD = {"amount": 200_000, "reason": "late", "name": "a"}


def settled(lab, function, args):
    return settle(LABS[lab].oracles[function].answer(args, {}))


def action(function, **args):
    return {"function": function, "args": args}


def test_learners_data_replaces_the_references():
    assert oracle("state", "build_public", question="kiwi?", catalog={"kiwi": 0}) == {
        "answer": "kiwi 재고는 0개입니다"
    }
    assert oracle("approve", "needs_approval", amount=1, reason="odd", risky=["odd"]) is True
    assert oracle("state", "keep_max", old=1, new=2, catalog={"unused": 1}) == 2


@pytest.mark.parametrize(
    ("lab", "node", "state"),
    [
        ("state", "lookup", {"target": "포도"}),
        ("state", "lookup", {"target": "귤"}),
        ("stream", "keypoints", {"lines": ["결정 a", "하기로 b", "c"]}),
        ("stream", "actions", {"lines": ["결정 a", "하기로 b", "c"]}),
        ("approve", "triage", {"amount": 5, "reason": ""}),
        ("approve", "triage", {"amount": 200_000, "reason": ""}),
    ],
)
def test_nodes_that_have_no_vectors_agree_with_the_reference_lab(lab, node, state):
    worked = getattr(import_module(f"labs.{lab}.{lab}"), node)
    assert oracle(lab, node, state=state) == worked(state)


@pytest.mark.parametrize("amount", [5, 200_000])
def test_ask_and_answer_agrees_with_the_reference_lab(amount):
    case = {"amount": amount, "reason": "", "answer": "reject", "name": uuid4().hex}
    worked = import_module("labs.approve.approve").ask_and_answer
    assert oracle("approve", "ask_and_answer", **case) == worked(**case)


def test_scenario_pays_nothing_for_a_lowered_rejection_or_a_second_resume():
    actions = [
        action("start_case", **HELD),
        action("start_case", **HELD),
        action("resume_case", name="a", amount=5, decision="reject"),
        action("resume_case", name="a"),
    ]
    answer = settled("approve", "resume_case", {"actions": actions})
    results, pointers = answer.value, answer.open
    assert [result.get("paid") for result in results] == [-1, None, 0, None]
    assert pointers == ["/1", "/2/trace", "/3"]


@pytest.mark.parametrize(
    ("lab", "function", "args", "pointers"),
    [
        ("approve", "needs_approval", {"amount": 100_000, "reason": ""}, [""]),
        ("approve", "needs_approval", {"amount": 1, "reason": "no fraud"}, [""]),
        ("approve", "needs_approval", {"amount": 1, "reason": "fraud"}, []),
        ("approve", "run_forgotten", {"amount": 1, "reason": ""}, [""]),
        ("approve", "handle", {**HELD, "amount_override": 1}, ["/approval", "/outcome"]),
        ("state", "build_graph", {"question": ""}, ["/target", "/answer"]),
        ("state", "build_graph", {"question": "배 사과"}, ["/target", "/found", "/answer"]),
        ("state", "finish", {"state": {"target": "", "found": -1}}, ["/answer"]),
        ("stream", "split", {"state": {"text": "a\r\nb\n c"}}, ["/lines/0", "/lines/2"]),
        ("stream", "split", {"state": {"text": "a\rb"}}, ["/lines"]),
        ("stream", "rebuild", {"text": ""}, ["/trace/1", "/trace/2"]),
    ],
)
def test_open_parts_are_marked(lab, function, args, pointers):
    assert settled(lab, function, args).open == pointers


@pytest.mark.parametrize(
    ("lab", "function", "args", "message"),
    [
        ("nope", "f", {}, "no lab 'nope'"),
        ("state", "nope", {}, "no oracle 'nope'"),
        ("state", "keep_max", {"old": 1}, "missing a required argument: 'new'"),
        ("state", "keep_max", {"old": 1, "neu": 1}, "no parameter 'neu'"),
        ("state", "keep_max", {"old": True, "new": 1}, "old must be a whole number"),
        ("state", "merge_sources", {"old": "ab", "new": []}, "each item a string or null"),
        ("state", "intake", {"state": {}}, "needs the key 'question'"),
        ("state", "intake", {"state": []}, "must be an object"),
        ("state", "build_graph", {"question": "", "catalog": {"a": "b"}}, "each value a whole"),
        ("state", "overwrite_demo", {"names": []}, "at least one"),
        ("approve", "handle", {**HELD, "amount": 0}, "positive"),
        ("approve", "resume_case", {"actions": [action("pay")]}, "not 'pay'"),
    ],
)
def test_bad_arguments_are_explained(lab, function, args, message):
    with pytest.raises(UsageError, match=message):
        oracle(lab, function, **args)


class EqualsAll:
    def __eq__(self, other):
        return True


@pytest.mark.parametrize(
    ("answer", "actual", "right"),
    [
        ([1], (1,), True),
        ({"a": 1}, {"a": 1, "b": 2}, True),
        (Exactly(a=1), {"a": 1, "b": 2}, False),
        (1, True, False),
        (True, 1, False),
        ("a", EqualsAll(), False),
        (1, EqualsAll(), False),
        (["a"], "a", False),
    ],
)
def test_what_agrees(answer, actual, right):
    assert agrees(answer, actual) is right


def test_expected_value_keeps_the_learners_open_choices():
    answer = {"free": Open("ours"), "paid": 0}
    assert nearest(answer, {"free": "theirs", "paid": 5}) == {"free": "theirs", "paid": 0}


def test_expected_value_keeps_extra_keys_unless_they_may_be_misspelt():
    assert nearest({"paid": 0}, {"note": "", "paid": 5}) == {"note": "", "paid": 0}
    assert nearest({"paid": 0}, {"payed": 0}) == {"paid": 0}


def test_expected_value_is_the_closest_choice():
    answer = one_of({"order": "ab", "same": True}, {"order": "ba", "same": True})
    assert nearest(answer, {"order": "ba", "same": False}) == {"order": "ba", "same": True}


def test_expected_value_is_one_that_an_open_part_accepts():
    answer = Open({"a": 1}, lambda own: own == {"a": 1})
    assert nearest(answer, {"a": 2, "b": 2}) == {"a": 1}


def test_expected_value_keeps_open_choices_after_a_missing_item():
    assert nearest(stream.updates("a\n b \n c ")["split"]["lines"], ["b", "c"]) == ["a", "b", "c"]


def test_expected_updates_are_a_stream_that_can_happen():
    orders = stream.MERGED_ORDER, stream.OTHER_ORDER
    possible = [stream.updates_in_order("결정", order) for order in orders]
    split, actions, keypoints, compose = possible[0]
    mixed = [list(events) for events in product(possible[0], repeat=4)]
    for actual in [*mixed, [split, actions | keypoints, compose]]:
        assert agrees(stream.run_updates("결정"), actual) == (actual in possible)
        assert nearest(stream.run_updates("결정"), actual) in possible
        assert nearest(possible[0], actual) == possible[0]  # a watched run is an answer too


def test_no_answer_has_a_parallel_node_twice():
    multi = settle(stream.run_multi("")).value
    assert agrees(stream.run_multi(""), multi)
    assert not agrees(stream.run_multi(""), [*multi[:4], multi[3], *multi[5:]])
    assert not agrees(stream.rebuild("")["trace"], ["split", "actions", "actions", "compose"])


def test_facade_offers_what_it_lists_and_no_more():
    assert all(hasattr(properties, name) for name in properties.__all__)
    assert not hasattr(properties, "PropertyRunner")
