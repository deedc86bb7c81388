"""What makes grading start sooner changes nothing that a submission can see."""

import sys
from importlib import import_module

import pytest

from properties.compat.deferring import defer
from properties.grading import options
from properties.grading.libraries import imported_by
from properties.grading.plan import Plan
from properties.grading.uploads import Upload
from properties.isolation.jobs import Done, Job
from properties.isolation.pool import Pool

pytestmark = pytest.mark.any_langgraph


def test_a_deferred_package_runs_only_when_one_of_its_names_is_wanted(tmp_path, monkeypatch):
    (package := tmp_path / "outer" / "heavy").mkdir(parents=True)
    (package / "__init__.py").write_text("from .small import PART\nWHOLE = PART + 1\n")
    (package / "small.py").write_text("PART = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("outer.heavy", "outer.absent", "outer.heavy"):
        defer(name)
    assert import_module("outer.heavy.small").PART == 1
    heavy = sys.modules["outer"].heavy
    assert "WHOLE" not in vars(heavy)
    assert heavy.WHOLE == 2 and not hasattr(heavy, "OTHER")
    for name in ("outer", "outer.heavy", "outer.heavy.small"):
        del sys.modules[name]


def test_the_host_gets_only_the_frameworks_libraries_and_none_in_a_class(tmp_path):
    (module := tmp_path / "state.py").write_text(
        "import antigravity, langchain_openai, langgraph.__main__\n"
        "from langchain import agents\n"
        "from langgraph.prebuilt import ToolNode\n"
    )
    upload = Upload("work", "state", "", {"state.py": module, "langchain/agents.py": module})
    assert Plan().libraries(upload) == ("langchain_openai", "langgraph.prebuilt")
    assert Plan(is_class=True).libraries(upload) == ()
    module.write_text("import (")
    assert imported_by(module, ()) == ()


def test_a_library_is_imported_before_the_fork_and_one_that_fails_is_passed_over():
    code = "'colorsys' in __import__('sys').modules"
    with Pool(1) as pool:
        for libraries, is_there in [((), False), (("no_such_module", "colorsys"), True)]:
            [(_, outcome)] = pool.run([Job("builtins:eval", code, 5, libraries=libraries)])
            assert outcome == Done(is_there)


RACE = """
import asyncio
from langgraph.graph import START, MessagesState, StateGraph
from properties.compat.langgraph.watch import watch

async def order(last):
    builder = StateGraph(MessagesState)
    for name in "ab":
        builder.add_node(name, lambda state: {"messages": []}).add_edge(START, name)
    with watch(last=last):
        events = builder.compile().astream({"messages": []}, stream_mode="updates")
        return "".join([name async for event in events for name in event])

assert [asyncio.run(order(last)) for last in "ab"] == ["ba", "ab"]
"""


def test_the_node_that_is_to_finish_last_does_not_hold_up_an_event_loop(grading_pool):
    [(_, outcome)] = grading_pool.run([Job("builtins:exec", f"exec({RACE!r}, {{}})", 5)])
    assert outcome == Done(None)


def test_the_pool_that_was_started_ahead_is_used_or_else_closed():
    with options.head_start(False):
        ahead = options._started_ahead[False]
        with options.start_pool(3) as pool:
            assert pool is ahead and pool.jobs == 3
    with options.head_start(True):
        unused = options._started_ahead[True]
    assert not unused._folder.exists()
