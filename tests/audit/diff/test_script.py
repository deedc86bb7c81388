"""Which of a script's replies another version gets."""

from langgraph.graph import START, StateGraph

from properties.audit.diff.script import Asked, Prompter, Script
from properties.compat.langgraph.shape import Shape
from tests.audit.support import keys

GRAPH = StateGraph(keys(n=int)).add_node("a", lambda _: {}).add_edge(START, "a").compile()


def prompter(asked, decisions):
    case = {"real": False, "exact": True, "decisions": {"turn 0/input": {"n": 1}, **decisions}}
    return Prompter(Script(case, asked, {}), Shape(GRAPH))


def given(prompter, use):
    prompter.prepare(use)
    decisions = prompter.case.decisions
    return [decisions[site].value for site in decisions if site.startswith(use.site)]


def test_a_reply_follows_its_question_and_a_fault_comes_once():
    first, second = "turn 0/a#0/model", "turn 0/b#0/model"
    script = prompter(
        (Asked(first, "a", "model", 1), Asked(second, "b", "model", 2)),
        {first: {"content": "one"}, second: {"content": "two"}, f"{second}/mishap": "a timeout"},
    )

    assert given(script, Asked(first, "a", "model", 2)) == ["a timeout", {"content": "two"}]
    assert given(script, Asked("turn 0/c#0/model", "c", "model", 2)) == [{"content": "two"}]
    assert given(script, Asked("turn 0/d#0/model", "d", "model", 3)) == [{"content": "one"}]
    assert given(script, Asked("turn 0/e#0/model", "e", "model", 4)) == []


def test_a_forced_call_takes_the_new_name_of_its_schema():
    site = "turn 0/a#0/model Route"
    reply = {"tool_calls": [{"name": "Route", "args": {"to": "x"}}]}
    script = prompter((Asked(site, "a", "model Route", 1, "Route"),), {site: reply})

    renamed = Asked("turn 0/a#0/model Plan", "a", "model Plan", 1, "Plan")

    assert given(script, renamed) == [{"tool_calls": [{"name": "Plan", "args": {"to": "x"}}]}]
