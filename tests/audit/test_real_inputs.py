"""Of a real input, a report keeps only what the finding needs, and says where the rest is."""

import json
import threading
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import MessagesState

from properties import replay
from properties.reports import audits
from tests.audit.forked import graphlaws
from tests.audit.support import broken, chain, keys, only, quick

pytestmark = pytest.mark.any_langgraph

PRIVATE = ("Marguerite", "Okonkwo", "4929", "allergic", "77123")
RECORD = {
    "name": "Marguerite Okonkwo",
    "note": "allergic to nuts; card 4929 0000; wants ¶ removed",
    "visits": {f"{PRIVATE[1]}@example.com": 77123},
    "earlier": [{"said": "allergic"}, {"said": "Marguerite"}],
}
Guest = keys(name=str, note=str, visits=dict[str, int], earlier=list[dict], seen=bool)


def reads_the_note(state):
    state["note"].encode("ascii")
    return {"seen": True}


def leaks(result):
    reports = [audits.render(name, [result], "warning", verbose=True) for name in ("json", "text")]
    return [word for word in PRIVATE if word in "".join(reports)]


def test_a_failing_record_is_reduced_and_still_replays():
    graph = chain(Guest, reads_the_note).compile(MemorySaver())
    result = quick(graph, inputs=[RECORD | {"note": "fine"}, RECORD], examples=0)
    finding = only(result, "completes")
    assert finding.input == {"name": "", "note": "¶", "visits": {}, "earlier": []}
    assert (finding.severity, finding.origin, leaks(result)) == ("fault", "input 2", [])
    assert broken(replay(result, graph)) == ["completes"]


def test_a_text_that_has_to_be_long_loses_its_letters():
    def node(state):
        words = state["messages"][-1].content.split()
        return {"typo": 1} if sum(len(word) ** 2 for word in words) == 100 + 49 + 16 else None

    asked = {"messages": [{"role": "user", "content": "Marguerite Okonkwo 4929"}]}
    result = quick(chain(MessagesState, node), inputs=[asked], examples=0)
    assert (
        only(result, "keys-declared").input["messages"][0]["content"] == "Aaaaaaaaaa Aaaaaaa 1111"
    )


def test_a_finding_that_needs_no_run_shows_no_real_input():
    graph = chain(keys(name=str, log=list[str]), lambda _: None).add_node("inner", inner())
    result = quick(graph.add_edge("n0", "inner").compile(), inputs=[RECORD], examples=0)
    assert broken(result) == ["wired"] and not leaks(result)


def inner():
    return chain(keys(name=str), lambda _: None).compile(MemorySaver())


def test_a_record_that_cannot_be_reduced_is_not_shown():
    graph = chain(Guest, lambda _: threading.Event().wait(5))
    result = quick(graph, inputs=[RECORD], examples=0, timeout=0.1)
    finding = only(result, "completes")
    assert "hangs" in finding.message and (finding.origin, leaks(result)) == ("input 1", [])


def test_the_command_names_the_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.py").write_text(
        "import os\nfrom langgraph.graph import START, StateGraph\n"
        "from typing_extensions import TypedDict\n"
        "from posix import _exit\n"
        "def node(state): return _exit(3) if len(set(state['note'])) > 20 else None\n"
        "graph = StateGraph(TypedDict('S', {'note': str})).add_node(node).add_edge(START, 'node')\n"
    )
    Path("real.jsonl").write_text(f'{{"note": ""}}\n\n{json.dumps(RECORD)}\n')
    done = graphlaws("audit", "app.py:graph", "--inputs=real.jsonl", "--output=report.json")
    written = done.stdout + Path("report.json").read_text()
    assert "line 3 of real.jsonl" in done.stdout and not any(word in written for word in PRIVATE)
