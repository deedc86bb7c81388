import importlib.util
import itertools
import sys
import textwrap

import pytest

from properties import diff_graphs
from tests.audit.support import in_this_process

HEAD = """\
import datetime, operator, random, sqlite3, urllib.request, uuid
from typing import Annotated
from typing_extensions import TypedDict
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

model = GenericFakeChatModel(messages=iter([]))

def row(state, *nodes):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0].__name__)
"""
_NUMBERS = itertools.count()


@pytest.fixture
def versions(tmp_path, monkeypatch):
    """Gives the graph of a source, and that of the source with each text replaced."""
    monkeypatch.chdir(tmp_path)

    def load(text):
        name = f"version_{next(_NUMBERS)}"
        (path := tmp_path / f"{name}.py").write_text(text, "utf-8")
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, name, module)
        spec.loader.exec_module(module)
        return module.graph

    def versions(source, edits):
        old = new = HEAD + textwrap.dedent(source)
        for before, after in edits.items():
            assert before in new
            new = new.replace(before, after)
        return load(old), load(new)

    with in_this_process():
        yield versions


@pytest.fixture
def diff(versions):
    def diff(source, edits, **options):
        usual = {"seed": 0, "examples": 6, "turns": 1}
        return diff_graphs(*versions(source, edits), **usual | options)

    return diff
