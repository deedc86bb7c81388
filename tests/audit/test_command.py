"""`graphlaws audit`, as an engineer calls it."""

import json
import os
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from properties.audit.targets import naming, real_inputs
from properties.cli.audit import audit
from properties.errors import UsageError
from tests.audit import forked
from tests.audit.support import graphlaws, listening

APP = """
import os, posix, socket
from typing_extensions import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    code: str

def build(node, **options):
    return StateGraph(State).add_node("check", node).add_edge(START, "check").compile(**options)

def check(state):
    print("noise")
    return {"cdoe": 1} if state["code"] == "it's 한" else None

def settings(state):
    assert (os.environ["REGION"], os.environ["SHOP_API_KEY"]) == ("north pole", "placeholder")

faulty = build(check)
pausing = build(settings, interrupt_before=["check"])
dying = build(lambda state: posix._exit(3))  # under coverage, os._exit is as slow as a hang
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text(APP, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.any_langgraph
def test_a_finding_is_reported_in_every_format_and_can_be_reproduced(folder):
    (folder / "real inputs.jsonl").write_text('{"code": "A1"}\r\n\r\n', encoding="utf-8-sig")
    options = ["--inputs", "real inputs.jsonl", "--examples", "9"]
    first = forked.graphlaws(
        "audit", "app.py:faulty", *options, "--output", "a.json", "--output", "a.xml"
    )
    assert first.returncode == 1 and "fault keys-declared  app.py:14" in first.stdout
    document = json.loads((folder / "a.json").read_text("utf-8"))
    [finding] = document["results"][0]["findings"]
    assert (finding["input"], document["results"][0]["examples"]) == ({"code": "it's 한"}, 10)
    failed = ElementTree.parse(folder / "a.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["keys-declared"]
    again = forked.graphlaws(*shlex.split(finding["reproduce"])[1:], "--format", "json")
    assert json.loads(again.stdout) == document
    assert "replay    graphlaws replay a.json" in first.stdout


@pytest.mark.any_langgraph
def test_a_report_is_replayed_until_its_fault_is_mended(folder):
    forked.graphlaws(
        "audit", "app.py:faulty", "--examples", "9", "--private", "x", "--output", "a.json"
    )
    [found] = json.loads((folder / "a.json").read_text("utf-8"))["results"]
    failing = forked.graphlaws("replay", "a.json", "--format", "json")
    [again] = json.loads(failing.stdout)["results"]
    assert (failing.returncode, again["findings"]) == (1, found["findings"])
    assert again["options"]["private"] == ["x"]
    (folder / "other.py").write_text(APP.replace("code: str", "key: str"), encoding="utf-8")
    unfit = forked.graphlaws("replay", "a.json", "--target", "other.py:faulty", "--output", "b.xml")
    assert unfit.returncode == 2 and "unfit keys-declared" in unfit.stdout
    assert ElementTree.parse(folder / "b.xml").find(".//error") is not None
    (folder / "app.py").write_text(APP.replace("cdoe", "code"), encoding="utf-8")
    mended = forked.graphlaws("replay", "a.json")
    assert mended.returncode == 0 and "0 failed, 1 passed" in mended.stdout


def test_each_graph_of_a_langgraph_json_is_audited_apart(folder, monkeypatch):
    monkeypatch.setenv("REGION", "the shell's, which the file overrides")
    (folder / "src/shop").mkdir(parents=True)
    (folder / "src/shop/__init__.py").write_text(APP, encoding="utf-8")
    (folder / "src/shop/graph.py").write_text("from . import pausing")
    (folder / ".env").write_text(
        'POLE=pole # cold\nexport REGION="north ${POLE}"\nNOTE="a\nREGION=b"\nSHOP_API_KEY=secret\n'
    )
    with listening() as listener:
        (folder / "online.py").write_text(
            f"import socket\nsocket.create_connection(('127.0.0.1', {listener.port}))"
        )
        graphs = {
            "served": {"path": "./src/shop/graph.py:pausing"},
            "dying": "app:dying",
            "online": "./online.py:graph",
            "misspelt": "./app.py:fualty",
        }
        (folder / "langgraph.json").write_text(json.dumps({"graphs": graphs, "env": ".env"}))
        done = graphlaws("audit", "langgraph.json", "--examples", "3", "--format", "json")
        assert not listener.was_reached()
    served, dying = json.loads(done.stdout)["results"]
    assert served["passed"] and served["graph"] == "langgraph.json:served"
    assert "exit code 3" in dying["findings"][0]["message"]
    assert list(dying["findings"][0]["case"]["decisions"]) == ["turn 0/input", "turn 0/random"]
    assert "online.py:2" in done.stderr and "--allow-network" in done.stderr
    assert "Its graphs: faulty, pausing, dying" in done.stderr
    assert done.returncode == 2
    assert [each.attribute for each in naming.find("langgraph.json:dying")] == ["dying"]
    assert len(naming.find(".")) == 4


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("target", "options", "complaint"),
    [
        ("app.py", {}, "does not say which graph"),
        ("absent.py:graph", {}, "no file absent.py"),
        ("absent.json", {}, "Cannot read"),
        ("empty.json", {}, "not valid JSON"),
        ("list.json", {}, 'no "graphs"'),
        ("one.json:other", {}, "has no graph 'other'"),
        ("app.py:faulty", {"inputs": Path("app.py")}, "Line 2 of app.py"),
        ("app.py:faulty", {"inputs": Path("empty.json")}, "no inputs"),
        ("app.py:faulty", {"answers": ["yes"]}, "For a text"),
        ("app.py:faulty", {"contexts": ["[]"]}, "JSON object"),
        ("app.py:faulty", {"stubs": ["search"]}, "NAME=JSON"),
        ("app.py:faulty", {"outputs": [Path("report.pdf")]}, "--format"),
    ],
)
def test_a_wrong_call_names_its_cause(folder, target, options, complaint):
    files = {"empty.json": "", "list.json": "[]", "one.json": '{"graphs": {"a": "app:faulty"}}'}
    for name, text in files.items():
        (folder / name).write_text(text)
    with pytest.raises(UsageError, match=complaint):
        audit(target, **options)


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('"graphs": {"a": {"file": "app.py:faulty"}}', "the graph 'a' needs a path"),
        ('"graphs": {"a": "app.py"}', "the graph 'a' needs a path"),
        ('"dependencies": "./lib"', '"dependencies" takes a list, not "./lib"'),
        ('"env": [".env"]', '"env" takes a file'),
        ('"store": {"index": true}', '"index" takes an object, not true'),
        ('"deep": ' + "[" * 200_000, "not valid JSON"),
    ],
    ids=["no path", "no name", "dependencies", "env", "index", "past the stack"],
)
def test_a_wrong_langgraph_json_is_named_with_its_key(folder, setting, complaint):
    (folder / "langgraph.json").write_text(f'{{"graphs": {{"a": "app:faulty"}}, {setting}}}')
    with pytest.raises(UsageError, match=f"langgraph.json.* {complaint}"):
        naming.find(".")


@pytest.mark.any_langgraph
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_langgraph_json_and_its_env_may_be_saved_on_windows(folder, encoding):
    config = {"graphs": {"환불": "app:faulty"}, "env": ".env"}
    files = {"langgraph.json": json.dumps(config, ensure_ascii=False), ".env": "REGION=서울\r\n"}
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(encoding))
    [target] = naming.find(".")
    assert (target.name, target.variables) == ("langgraph.json:환불", {"REGION": "서울"})


@pytest.mark.any_langgraph
def test_a_project_may_have_its_own_properties_package(folder):
    (folder / "properties").mkdir()
    (folder / "properties" / "__init__.py").write_text("OWN = 1")
    (folder / "shop.py").write_text(
        "from app import build\nfrom properties import OWN\ngraph = build(lambda state: None)"
    )
    assert graphlaws("audit", "shop.py:graph", "--examples", "2").returncode == 0
    hidden = graphlaws("--version", env={**os.environ, "PYTHONPATH": str(folder)})
    assert hidden.returncode == 2 and f"finds that name at {folder}" in hidden.stderr


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ('{"a": 1}\r\n\r\n{"a": "\u2028"}', [{"a": 1}, {"a": "\u2028"}]),
        ('{\n  "a": 1\n}', [{"a": 1}]),
    ],
)
def test_inputs_are_json_values_one_after_another(tmp_path, text, inputs):
    (path := tmp_path / "inputs.json").write_text(text, "utf-8")
    assert real_inputs.read(path)[0] == inputs


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{}\n" * 100_001, "100,001 inputs. The limit is 100,000"),
        ("{}\n" + "[" * 101 + "]" * 101, "Input 2 .* more than 100 deep"),
        ("[" * 200_000, "Input 1 .* more than 100 deep"),
        ("1" * 5_000, "Input 1 .* cannot be read"),
        (" \n", "no inputs"),
    ],
    ids=["many", "deep", "past the stack", "a huge number", "none"],
)
def test_inputs_past_a_limit_are_refused(tmp_path, text, complaint):
    (path := tmp_path / "inputs.json").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        real_inputs.read(path)
