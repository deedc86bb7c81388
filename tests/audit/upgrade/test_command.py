"""`graphlaws upgrade`, in a git repository of a team's own."""

import json
import runpy
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from properties import UsageError, assert_upgradable
from properties.cli.commands import app
from tests.audit import forked
from tests.audit.forked import printed
from tests.audit.support import current_only
from tests.manual import blocks

pytestmark = pytest.mark.any_langgraph

BASKET = """
from dataclasses import dataclass

@dataclass
class Basket:
    items: int
"""
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from shop.{home} import Basket

class State(TypedDict):
    items: int
    basket: Basket
    packed: int

def fill(state):
    return {{"basket": Basket(state["items"])}}

def pack(state):
    return {{"packed": state["basket"].items * (interrupt("Pack? (yes/no)") == "yes")}}

graph = StateGraph(State).add_sequence([fill, pack]).add_edge(START, "fill")
"""
QUICK = ["--examples", "2", "--turns", "1", "--seed", "1"]


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True)


@pytest.fixture
def commit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    git("init", "--quiet")

    def commit(files):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text, "utf-8")
        git("add", "--all")
        git("commit", "--quiet", "--message", "A version")

    with forked.host():
        yield commit


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def said(code, *arguments):
    return " ".join(printed(code, *arguments).split())


def test_a_moved_class_is_found_replayed_and_mended(commit, tmp_path_factory):
    served = {"dependencies": ["."], "graphs": {"shop": "./shop/graph.py:graph"}}
    files = {"shop/__init__.py": "", "langgraph.json": json.dumps(served)}
    commit(files | {"shop/cart.py": BASKET, "shop/graph.py": GRAPH.format(home="cart")})
    git("mv", "shop/cart.py", "shop/models.py")
    Path("shop/graph.py").write_text(GRAPH.format(home="models"))
    before, out = everything(), tmp_path_factory.mktemp("reports")
    outputs = [f"--output={out}/report.{each}" for each in ("json", "html", "sarif", "xml")]

    text = said(1, "upgrade", "--since", "HEAD", *QUICK, *outputs)
    assert "fault upgrade-resumes shop/graph.py:16" in text
    assert "no longer a shop.cart.Basket" in text and "turn 1 {'items': 0}" in text
    assert everything() == before
    for each in ("html", "sarif", "xml"):
        assert "shop.cart.Basket" in (out / f"report.{each}").read_text("utf-8")

    said(0, "write-test", out / "report.json", "--output", "test_kept.py")
    assert "shop.cart.Basket" in said(1, "replay", out / "report.json")
    Path("shop/cart.py").write_text("from shop.models import Basket")
    git("add", "--all")
    git("commit", "--quiet", "--message", "HEAD moves on, and the test keeps its commit")
    names = runpy.run_path("test_kept.py")
    [kept] = [test for name, test in names.items() if name.startswith("test_")]
    kept()


@current_only
def test_the_walk_through_of_the_manual(commit):
    graph, test = blocks("upgrade.md", "python")
    commit({"expenses.py": graph})
    Path("expenses.py").write_text(renamed := graph.replace('"manager"', '"approver"'))
    [session] = (each for each in blocks("upgrade.md", "") if each.startswith("$"))
    command, *printed = session.splitlines()
    commit_id = git("rev-parse", "HEAD")[:12]
    text = said(1, *command.split()[2:]).replace(commit_id, "3f9c2ab41d07")
    assert text.startswith(" ".join(" ".join(printed).split()).partition(" The new graph took")[0])
    Path("expenses.py").write_text(f'{renamed}graph.add_node("manager", manager)')
    exec(test, namespace := {})
    namespace["test_waiting_threads_survive_this_release"]()


def test_a_file_that_is_kept_for_the_comparison_may_have_another_name(commit):
    """Its classes were stored under the new file's name."""
    whole = BASKET + GRAPH.format(home="cart").replace("from shop.cart import Basket", "")
    commit({"before.py": whole, "agent.py": whole})
    assert "Passed" in said(0, "upgrade", "before.py:graph", "agent.py:graph", *QUICK)


def refusal(*arguments):
    done = CliRunner().invoke(app, ["upgrade", *arguments])
    assert isinstance(done.exception, UsageError), done.output
    return str(done.exception)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.py:graph", "Give OLD and NEW"),
        ("a.py:graph a.py:graph --since HEAD", "Give OLD and NEW"),
        ("a.py:graph --since v9", "The repository has no revision 'v9'"),
        ("a.py:graph --since=--all", "The repository has no revision '--all'"),
        ("a.py:graph a.py:graph --checkpoints=", "takes the name of a SQLite file"),
        ("a.py:graph a.py:graph --checkpoints b.json --output b.json", "would replace an input"),
        ("old.json:a new.json:b --output old.json", "would replace an input"),
        ("old.json new.json", "have no graph of the same name"),
    ],
)
def test_a_wrong_call_is_named(commit, arguments, words):
    old, new = ({"graphs": dict.fromkeys(names, "a.py:graph")} for names in ("a", "bc"))
    commit({"a.py": "", "b.json": "", "old.json": json.dumps(old), "new.json": json.dumps(new)})
    assert words in refusal(*arguments.split())


def test_since_needs_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.py").touch()
    assert "--since needs a git repository at" in refusal("a.py:graph", "--since", "HEAD")


@pytest.mark.parametrize(
    ("then", "words"),
    [
        ({"other.py": ""}, r"at \w{12} does not load: There is no file agent.py"),
        ({"agent.py": "import gone"}, r"at \w{12} does not load: ModuleNotFound.* at agent.py:1"),
    ],
)
def test_a_revision_that_does_not_load_is_named(commit, then, words):
    commit(then)
    Path("agent.py").write_text(blocks("upgrade.md", "python")[0])
    with pytest.raises(UsageError, match=words):
        assert_upgradable("agent.py:graph", since="HEAD")
