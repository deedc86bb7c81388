"""The new law and the new stand-in that docs/development.md shows work as it says."""

import getpass
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import strategies as st
from langchain_core.language_models import FakeListChatModel

from properties import replay
from properties.audit.core import events, history, law, run, runner
from properties.audit.laws import LAWS
from properties.audit.targets import installing
from tests.audit.support import brief, broken, chain, keys, only, quick
from tests.support import ROOT

pytestmark = pytest.mark.any_langgraph


@pytest.fixture(scope="module")
def shown():
    names = {"Iterator": Iterator, "AbstractContextManager": AbstractContextManager}
    names |= {"mock": mock, "st": st}
    for module in (events, history, law, run, runner):
        names |= vars(module)
    page = (ROOT / "docs/development.md").read_text("utf-8")
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    return SimpleNamespace(**names)


def test_a_law_of_one_object_is_searched_shrunk_and_replayed(shown):
    model = FakeListChatModel(responses=["unused"])

    def ask(state):
        model.batch(["?"] * state["size"])

    graph = chain(keys(size=int), ask)
    LAWS.append(shown.few_calls)
    try:
        result = brief(graph, examples=30, ignore=["value-used"], shrinking=True)
        assert only(result, "few-calls").input == {"size": 11}
        assert broken(replay(result, graph)) == ["few-calls"]
    finally:
        LAWS.remove(shown.few_calls)


def test_a_stand_in_of_one_function_becomes_part_of_the_case(shown, monkeypatch):
    usual = installing._stand_ins

    def with_one_more(simulator):
        yield from usual(simulator)
        yield shown.installed(simulator.run)

    monkeypatch.setattr(installing, "_stand_ins", with_one_more)
    graph = chain(keys(size=int), lambda state: None if getpass.getuser() else {"typo": 1})
    result = quick(graph)
    assert only(result, "keys-declared").case["decisions"]["turn 0/n0#0/user"] == ""
    assert broken(replay(result, graph)) == ["keys-declared"]
