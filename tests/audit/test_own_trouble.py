"""The audit's own errors and slowness end it with no verdict, and are never the graph's."""

import sys
import textwrap
import time
from types import ModuleType

import pytest
from langchain_core.language_models import FakeListChatModel

from properties.audit.core import trouble
from properties.audit.core.options import Options
from properties.audit.search.loop import Search
from properties.audit.stand_ins import models, services
from properties.audit.targets import batch, self_check
from properties.compat.langgraph import supersteps
from properties.errors import UsageError
from properties.isolation import guard
from properties.isolation.jobs import Accident
from tests.audit.support import acting, broken, confined, only, quick, single_turns

pytestmark = pytest.mark.any_langgraph

OURS = "in its own work. That is not the graph's fault"
MODEL = FakeListChatModel(responses=["unused"])
# To the audit, a function of this file would be the user's.
BROKEN = {}.__getitem__


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def test_an_error_of_a_stand_in_is_ours_though_the_node_would_catch_it(monkeypatch):
    def ask():
        try:
            MODEL.invoke("Hello")
        except BaseException:
            return

    monkeypatch.setattr(models, "_rounds", BROKEN)
    with pytest.raises(UsageError, match=f"(?s)failed {OURS}.*_options.*TypeError"):
        quick(acting(ask))


def test_an_error_of_the_tracer_is_ours(monkeypatch):
    def sabotage():
        monkeypatch.setattr(supersteps, "Superstep", None)

    with pytest.raises(UsageError, match=f"(?s)failed {OURS}.*not callable"):
        quick(acting(sabotage))


def test_our_error_does_not_hide_the_users(monkeypatch):
    def factory():
        import absent_package  # noqa: F401

    monkeypatch.setattr(services, "_learn_from", BROKEN)
    with pytest.raises(UsageError, match=f"(?s){OURS}.*No module named 'absent_package'"):
        quick(factory)


def test_a_library_that_we_cannot_patch_is_not_the_users_error(tmp_path, monkeypatch):
    (tmp_path / "aiohttp.py").write_text("# with none of its classes")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "aiohttp", None)  # so that it is put back as it was
    del sys.modules["aiohttp"]
    graph = acting(lambda: __import__("aiohttp"))
    with pytest.raises(UsageError, match=f"(?s){OURS}.*has no attribute 'ClientSession'"):
        quick(graph)


def test_a_missing_package_is_named_beside_an_old_import_hook(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, ModuleType("hook")])
    with pytest.raises(UsageError, match="ModuleNotFoundError"):
        quick(lambda: __import__("langgraph.checkpoint.redis"))


def test_wrong_arguments_for_an_inner_graph_stay_the_users():
    inner = acting(lambda: None).compile()
    result = single_turns(acting(lambda: inner.invoke()), examples=1)
    assert "TypeError" in only(result, "completes").message


def test_endless_recursion_around_our_work_stays_the_users():
    def again():
        trouble.own_work(textwrap.fill)("some words")
        again()

    with pytest.raises(RecursionError), trouble.watched(guard.Guard(1)):
        again()


def test_a_slow_reply_is_no_hang(monkeypatch):
    delays, real = iter([0.7]), models._rounds
    monkeypatch.setattr(models, "_rounds", lambda *given: compute(next(delays, 0)) or real(*given))
    result = single_turns(acting(lambda: MODEL.invoke("Hello")), examples=1, timeout=0.3)
    assert result.finished and "completes" not in broken(result)


def test_a_loop_around_a_model_still_hangs():
    def ask_forever():
        while True:
            MODEL.invoke("Hello")

    assert "hangs" in only(quick(acting(ask_forever), timeout=0.3), "completes").message


@pytest.mark.parametrize("slow", [(models, "_rounds"), (Search, "_tell_progress")])
def test_own_work_that_never_ends_is_ours(monkeypatch, slow):
    monkeypatch.setattr(guard, "OWN_WORK_SECONDS", 0.5)
    monkeypatch.setattr(*slow, lambda *_: compute(60))
    with pytest.raises(UsageError, match=f"was still computing after .* {OURS}"):
        quick(acting(lambda: MODEL.invoke("Hello")), timeout=0.3)


def test_the_limit_from_outside_waits_for_the_first_inputs(monkeypatch):
    monkeypatch.setattr(Options, "last_resort_seconds", 0.3)
    real = Search.work
    monkeypatch.setattr(Search, "work", lambda search: compute(0.8) or real(search))
    assert confined(acting(lambda: None), examples=1, turns=1).passed()


@pytest.mark.parametrize("place", [(self_check, "_writing"), (Search, "_tell_progress")])
def test_a_worker_that_dies_outside_a_run_blames_no_input(monkeypatch, place):
    monkeypatch.setattr(*place, lambda *_: __import__("os")._exit(3))
    with pytest.raises(UsageError, match=f"exit code 3 {OURS}"):
        confined(acting(lambda: None))


def test_a_worker_that_is_stopped_within_a_stand_in_blames_no_input():
    stack = ((trouble.__file__, 1), (__file__, 7))
    note = {"decisions": {"turn 0/input": {}}}
    result = batch.result_from(
        "graph", Options(seed=0), Accident("loop", "ran on", note, stack, "")
    )
    assert isinstance(result, UsageError) and OURS in str(result)
