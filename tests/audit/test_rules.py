"""Rules of one's own. Those of docs/rules.md are run as the page has them."""

import json
from collections import UserList
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import assume
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from properties import StandInModel, UsageError, assert_mended, rule
from properties.audit.rules.rule import in_file
from properties.reports import audits
from tests.audit.support import brief, broken, chain, keys, only, quick, quick_replay, reasons
from tests.manual import blocks

MANUAL = blocks("rules.md", "python")[0]
MODEL = StandInModel([])


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    (path := tmp_path_factory.mktemp("rules") / "rules.py").write_text(MANUAL)
    return in_file(path)


def pay(amount, currency):
    raise RuntimeError("This moves money.")


def refunds(*, careless):
    def refund(state):
        if interrupt("Refund? (yes/no)") == "yes" or (careless and state["amount"] > 40):
            pay(state["amount"], currency="EUR")

    return chain(keys(amount=int), refund)


@tool
def print_label(address: str) -> dict:
    """Print a shipping label."""
    if len(address) > 60:
        return {"ok": False}
    return {"ok": True}


class Desk(MessagesState):
    needs_clerk: bool


def labels(has_failed, choice="print_label"):
    def ask(state):
        model = MODEL.bind_tools([print_label], tool_choice=choice)
        return {"messages": [model.invoke(state["messages"])]}

    def fallback(state):
        last = state["messages"][-1]
        failed = last.type != "tool" or last.status == "error"
        return {"needs_clerk": failed or has_failed(json.loads(last.content))}

    builder = StateGraph(Desk).add_node(ask).add_node(fallback)
    builder.add_node("tools", ToolNode([print_label], handle_tool_errors=True))
    for edge in [(START, "ask"), ("ask", "tools"), ("tools", "fallback"), ("fallback", END)]:
        builder.add_edge(*edge)
    return builder.compile()


def counter():
    return chain(keys(size=int), lambda state: None)


@pytest.mark.any_langgraph
def test_a_rule_is_searched_shrunk_and_replayed(manual):
    options = {"rules": manual[:1], "effects": ["pay"], "examples": 30, "turns": 1}
    result = brief(refunds(careless=True), **options, shrinking=True)
    finding = only(result, "nothing_is_paid_after_no")
    assert (finding.severity, finding.message) == ("fault", "A refused refund is never paid.")
    assert (finding.input, finding.answers) == ({"amount": 41}, ("no",))
    assert finding.location.endswith("rules.py:10")
    assert broken(quick_replay(result, refunds(careless=True))) == [finding.law]
    assert quick_replay(result, refunds(careless=False)).passed()
    assert brief(refunds(careless=False), **options, shrinking=True).passed()


@pytest.mark.any_langgraph
def test_a_rule_sees_the_calls_of_a_turn_that_then_crashed(manual):
    def ask(state):
        for _ in range(state["size"]):
            MODEL.invoke("?")
        raise ValueError

    result = brief(chain(keys(size=int), ask), rules=manual[1:2], examples=15, shrinking=True)
    assert only(result, "at_most_five_model_calls").input == {"size": 6}


def test_a_rule_sees_a_tool_fail_as_its_code_can(manual):
    options = {"rules": manual[2:], "turns": 1}
    result = quick(labels(lambda result: "ok" not in result), **options)
    assert only(result, manual[2].id).conversation[-1]["returned"] == {"ok": False}
    assert quick(labels(lambda result: not result["ok"]), **options).passed()


def test_the_tool_calls_of_a_reply_are_listed_as_asked_whichever_ran_first():
    def as_asked(history):
        turn = history.turns[-1]
        assume(turn.effects[1:] and not turn.injected)
        results = [json.loads(m.content) for m in turn.result["messages"] if m.type == "tool"]
        assert [effect.result for effect in turn.effects] == results

    assert brief(labels(lambda _: False, None), rules=[as_asked], examples=60, turns=1).passed()


def test_a_history_has_every_turn_in_order_and_is_the_rules_own():
    shown = UserList()

    def refund(state):
        reply = MODEL.invoke(state["messages"])
        interrupt("Refund?")
        pay(3, currency="EUR")
        return {"messages": [reply]}

    def spoil(history):
        history.turns[-1].result.clear()
        history.effects[0].args.clear()

    def keep(history):
        shown.append(history)

    graph = chain(MessagesState, refund).compile(checkpointer=MemorySaver())
    brief(
        graph,
        rules=[spoil, keep],
        effects=["pay"],
        answers=["yes"],
        examples=2,
        turns=2,
        later_turns=True,
    )
    history = next(each for each in shown if each.turns[1:] and not each.turns[1].injected)
    first, second = history.turns
    assert (history.nodes, history.answers) == (["n0", "n0"], ["yes", "yes"])
    assert len(second.result["messages"]) == len(first.result["messages"]) + 2
    assert second.model_calls[-1].messages[-1].content == second.input["messages"][-1].content
    assert history.model_calls[-1].reply.content == second.result["messages"][-1].content
    told = [(each.name, each.args, each.node, each.answers_before) for each in history.effects]
    assert told == [("pay", [3, {"currency": "EUR"}], "n0", ["yes"])] * 2


@pytest.mark.any_langgraph
def test_a_rule_that_is_never_tried_does_not_pass():
    @rule
    def unreachable(history):
        assume(history.answers)

    result = brief(counter(), rules=[unreachable], examples=2)
    assert (result.verdict, result.untried) == ("inconclusive", ("unreachable",))
    assert "never tried: no run got past" in audits.render("text", [result], "fault")
    junit = ElementTree.fromstring(audits.render("junit", [result], "fault"))
    assert "never tried" in junit.find(".//*[@name='unreachable']/error").get("message")
    assert json.loads(audits.render("json", [result], "fault"))["results"][0]["passed"] is False
    assert brief(counter(), rules=[unreachable], ignore=["unreachable"], examples=2).passed()


@pytest.mark.any_langgraph
def test_a_rule_about_an_effect_that_is_not_recorded_says_so():
    def never_pays(history):
        assert all(effect.name != "pay" for effect in history.effects)

    def never_wipes(history):
        assert not any(effect.name in ("wipe", "drop") for effect in history.effects)

    result = quick(chain(keys(size=int), lambda _: None), rules=[never_pays, never_wipes])
    assert result.untried == ("never_pays",) and "Add --effect pay." in result.obstacles[0]
    assert "No run had an effect named 'wipe' and 'drop'." in reasons(result, "never_wipes")


@pytest.mark.any_langgraph
def test_each_way_to_break_a_rule_is_a_finding_of_its_own():
    def two_asserts(history):
        size = history.turns[0].input["size"]
        assert size < 3, f"{size} is large"
        if size < -3:
            pytest.fail("small")

    def answers_no(history):
        return False

    def is_wrong(history):
        history.turns[0].input["absent"]

    rules = [two_asserts, answers_no, is_wrong]
    result = brief(counter(), rules=rules, examples=20, turns=1, shrinking=True)
    large, small, returned, wrong = result.failures()
    assert "(3 is large" in large.message and "(small)" in small.message
    assert returned.message == "The rule answers_no is broken."
    assert wrong.message == "The rule itself raised KeyError: 'absent'"


@pytest.mark.any_langgraph
def test_a_file_of_rules_keeps_its_findings_however_it_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = 'from properties import rule\n@rule\ndef small(h):\n  """작다"""\n  assert h.nodes==[]'
    Path("rules.py").write_text(code, "utf-8")
    first = brief(counter(), rules=["rules.py"], examples=1)
    formatted = "# Moved\n" + code.replace("h.nodes==[]", "(\n h.nodes == []  # why\n)")
    Path("rules.py").write_bytes(formatted.replace("\n", "\r\n").encode("utf-8-sig"))
    second = brief(counter(), rules=[Path("rules.py"), "./rules.py"], examples=1)
    [one], [other] = first.failures(), second.failures()
    assert (one.id, one.message) == (other.id, "작다") and one.location != other.location
    Path("a.json").write_text(audits.render("json", [second], "fault"), "utf-8")
    assert broken(quick_replay("a.json", counter())) == ["small"]
    [kept] = json.loads(Path("a.json").read_text("utf-8"))["results"][0]["findings"]
    with pytest.raises(AssertionError, match="nor a rule of that name"):
        assert_mended(counter(), kept)


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("def plain(history): pass", "has no rule. Put @rule"),
        ("import absent", "do not load at .*rules.py:2: ModuleNotFoundError"),
        ("def (", "do not load.*SyntaxError.*line 2"),
        ("@rule\nasync def a(history): pass", "no async, no yield"),
        ("@rule\ndef a(history): yield", "no async, no yield"),
        ("@rule\ndef a(): pass", "must take one argument"),
        ("a = rule(lambda history: None)", "a function with a name"),
        ("@rule\ndef a(history): pass\n" * 2, "defines a twice"),
        ("@rule\ndef completes(history): pass", "Two laws or rules are named completes"),
    ],
)
def test_rules_that_could_not_fail_are_refused(tmp_path, code, complaint):
    (path := tmp_path / "rules.py").write_text(f"from properties import rule\n{code}")
    with pytest.raises(UsageError, match=complaint):
        quick(counter(), rules=[path])
