"""The choices that the worked solutions make where the labs leave one open."""

import runpy
import shutil
import warnings
from uuid import uuid4

import pytest

from labs.approve import approve
from labs.reports import LABS
from labs.state import state
from labs.stream import stream

LARGE = 250000


@pytest.fixture
def name():
    return uuid4().hex


def saved(name):
    return approve.build_pausing().get_state(approve.thread(name))


@pytest.mark.parametrize(
    ("lab", "needed"),
    [("state", "CATALOG"), ("stream", "REDUCERS"), ("approve", "SAVER"), ("resume", "EMAILS")],
)
def test_a_lab_module_loads_from_a_copy_of_its_folder(tmp_path, lab, needed):
    module = shutil.copytree(LABS / lab, tmp_path / "submission") / f"{lab}.py"
    assert "labs" not in module.read_text(encoding="utf-8")
    assert needed in runpy.run_path(str(module))


@pytest.mark.parametrize(
    ("question", "target", "found"),
    [("포도와 배와 사과", "사과", 12), ("포도랑 배", "배", 0), ("귤", "", -1), ("", "", -1)],
)
def test_the_first_catalog_key_in_the_question_wins(question, target, found):
    final = state.build_graph().invoke({"question": question})
    assert (final["target"], final["found"]) == (target, found)
    assert final["answer"] == f"{target} 재고는 {found}개입니다"


def test_the_public_graph_uses_no_deprecated_keyword():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        graph = state.build_public()
    assert graph.invoke({"question": "포도"}) == {"answer": "포도 재고는 7개입니다"}


def test_the_overwrite_demo_keeps_the_last_name():
    assert state.overwrite_demo(("b", "a")) == {"writes": ["b", "a"], "state_after": ["a"]}


def test_lines_end_only_at_a_line_feed_and_keep_their_spaces():
    final = stream.run_values(" a \r\n\r\n\t\nb\rc\u2028d\x0be\n")[-1]
    assert final["lines"] == [" a ", "b\rc\u2028d\x0be"]


@pytest.mark.parametrize("pair", [["actions", "keypoints"], ["keypoints", "actions"]])
def test_same_ignores_which_parallel_node_streamed_first(monkeypatch, pair):
    order = ["split", *pair, "compose"]
    events = sorted(stream.run_updates("결정"), key=lambda event: order.index(*event))
    monkeypatch.setattr(stream, "run_updates", lambda text: events)
    report = stream.rebuild_report("결정")
    assert (report["same"], report["stream_order"]) == (True, order)
    assert stream.rebuild_report("another text")["same"] is False


@pytest.mark.parametrize("word", ["분쟁", "사기", "chargeback", "fraud"])
def test_a_reason_need_only_contain_a_risky_word(word):
    assert approve.needs_approval(1, f"고객이 {word}라고 함")


def test_the_limit_itself_is_automatic():
    final = approve.build_graph().invoke(approve.new_case(approve.AUTO_LIMIT, "변심"))
    assert (final["outcome"], final["paid"]) == ("auto_settled", approve.AUTO_LIMIT)


@pytest.mark.parametrize(
    ("edits", "outcome", "paid"),
    [
        ({"amount": 5}, "settled", 5),
        ({"decision": "approve"}, "settled", LARGE),
        ({"amount": 0, "decision": "approve"}, "settled", 0),
        ({"amount": 5, "decision": "reject"}, "rejected", 0),
    ],
)
def test_an_edited_case_is_marked_once_and_ends_in_settle(name, edits, outcome, paid):
    approve.start_case(LARGE, "변심", name)
    trace = ["intake", "human", "settle"]
    assert approve.resume_case(name, **edits) == {"outcome": outcome, "paid": paid, "trace": trace}
    assert not saved(name).next


@pytest.mark.parametrize(
    ("amount", "edits", "approval", "changed"),
    [
        (LARGE, {"amount_override": LARGE}, "approved", False),
        (LARGE, {"amount_override": 0}, "approved", True),
        (LARGE, {"decision": "reject"}, "rejected", False),
        (LARGE, {"amount_override": 5, "decision": "reject"}, "rejected", True),
        (10, {"amount_override": 5, "decision": "reject"}, "not_required", False),
    ],
)
def test_only_a_new_amount_on_a_held_case_is_a_change(name, amount, edits, approval, changed):
    result = approve.handle(amount, "변심", name, **edits)
    assert (result["approval"], result["changed_by_human"]) == (approval, changed)


@pytest.mark.parametrize(
    ("amount", "answer", "expected"),
    [
        (LARGE, "네", ("250000원 환불을 승인할까요?", 1, 2, "settled", LARGE)),
        (LARGE, "reject", ("250000원 환불을 승인할까요?", 1, 2, "rejected", 0)),
        (10, "reject", (None, 0, 0, "auto_settled", 10)),
    ],
)
def test_only_a_held_case_is_asked_and_the_answer_decides(name, amount, answer, expected):
    keys = ("asked", "before", "after", "outcome", "paid")
    result = approve.ask_and_answer(amount, "변심", answer, name)
    assert result == dict(zip(keys, expected, strict=True))


@pytest.mark.parametrize("amount", [10, LARGE])
def test_a_name_used_twice_is_refused_and_changes_nothing(name, amount):
    approve.start_case(amount, "변심", name)
    before = saved(name)
    with pytest.raises(ValueError, match="already exists"):
        approve.start_case(20, "변심", name)
    assert saved(name) == before


def test_an_unknown_or_finished_case_cannot_be_resumed(name):
    with pytest.raises(ValueError, match="is waiting"):
        approve.resume_case(name)
    approve.handle(LARGE, "변심", name, decision="reject")
    with pytest.raises(ValueError, match="is waiting"):
        approve.resume_case(name, amount=5, decision="approve")
    assert saved(name).values["paid"] == 0
