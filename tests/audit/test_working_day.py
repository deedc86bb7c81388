"""Between two audits: the cache of cases, the debugger, and a result in a notebook."""

import json
from pathlib import Path

import pytest

from properties import audit_graph
from properties.compat.hypothesis import cache_folder
from tests.audit.forked import graphlaws
from tests.audit.support import broken, chain, in_this_process, keys, only, quick

pytestmark = pytest.mark.any_langgraph

APP = """
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

class State(TypedDict):
    n: int

def halve(state):
    print("halving", state["n"])
    half = state["n"] // 2
    {stop}
    return {ending}

graph = StateGraph(State).add_node(halve).add_edge(START, "halve").compile()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def deep(state):
    is_deep = state["a"] == "north" and state["b"] == "gate" and state["n"] > 900
    return {"typo": 1} if is_deep else None


DEEP = chain(keys(a=str, b=str, n=int), deep)


def unseeded(graph, **options):
    with in_this_process():
        return audit_graph(graph, **options)


def cached():
    return "".join(file.read_text() for file in (cache_folder() / "corpus").iterdir())


def test_the_cases_of_the_last_audit_are_tried_again_but_not_under_a_seed():
    before = quick(DEEP, examples=1)
    assert before.passed() and broken(quick(DEEP, examples=20)) == ["keys-declared"]
    finding = only(unseeded(DEEP, examples=1), "keys-declared")
    assert (finding.input, finding.reproduce) == ({"a": "north", "b": "gate", "n": 901}, "")
    assert quick(DEEP, examples=1) == before


def test_a_cached_case_that_the_graph_no_longer_takes_is_left_out():
    quick(DEEP, examples=20)
    narrower = chain(keys(a=str, b=int, n=int), lambda s: {"typo": 1} if s["b"] == "gate" else None)
    assert unseeded(narrower, examples=1).passed()


def test_a_broken_cache_counts_as_empty():
    quick(DEEP, examples=4)
    for text in ("{", "7", '[{"decisions": 1}, null]'):
        for file in (cache_folder() / "corpus").iterdir():
            file.write_text(text)
        assert unseeded(DEEP, examples=1).passed()


def test_the_cache_holds_no_secret_and_no_real_input(monkeypatch):
    monkeypatch.setenv("DOOR", door := "open-" + str(7**14))

    def node(state):
        if state["a"] == door:
            return {"typo": 1}
        return {"a": "filled"} if not state["a"] else None

    graph = chain(keys(a=str), node)
    assert broken(quick(graph, inputs=[{"a": "Marguerite"}])) == ["keys-declared"]
    assert cached() and door not in cached() and "Marguerite" not in cached()


def audited(stop, ending):
    Path("app.py").write_text(APP.format(stop=stop, ending=ending))
    done = graphlaws("audit", "app.py:graph", "--examples=4", "--seed=1", "--output=audit.json")
    assert done.returncode == 1 and "halving" not in done.stdout + done.stderr


def test_a_replay_prints_once_and_stops_at_a_breakpoint():
    audited("breakpoint()", '{"haf": half}')
    done = graphlaws("replay", "audit.json", "--format=json", input="p half + 41\ncontinue\n")
    assert done.stderr.count("halving 0") == 1 and "(Pdb) 41" in done.stderr
    assert json.loads(done.stdout)["results"][0]["verdict"] == "failed"
    at_fault = graphlaws("replay", "audit.json", "--pdb", input="continue\n")
    assert at_fault.stderr.count("(Pdb)") == 2 and at_fault.returncode == 1


@pytest.mark.parametrize("ending", ['{"haf": half}', "{'n': halv}"])
def test_the_debugger_stops_at_the_failure(ending):
    audited("pass", ending)
    done = graphlaws("replay", "audit.json", "--pdb", input="p state, half\n")
    assert f"-> return {ending}\n(Pdb) ({{'n': 0}}, 0)" in done.stderr and done.returncode == 1


def test_a_result_is_short_and_a_notebook_shows_its_page():
    result = quick(chain(keys(n=int), lambda _: {"<b>": 1}), examples=1)
    assert len(repr(result)) < 200 and "failed: keys-declared at " in repr(result)
    page = result._repr_html_()
    assert page.startswith("<iframe sandbox") and page.count("<") == 2 and "keys-declared" in page
