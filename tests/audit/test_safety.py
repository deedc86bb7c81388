"""An audit does no harm, and leaves the process as it found it."""

import asyncio
import contextlib
import functools
import os
import random
import socket
import sys
import threading
import time

import pytest
from langchain_core.documents import Document
from langgraph.checkpoint.memory import MemorySaver
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore

from properties.errors import UsageError
from properties.isolation import guard, threads
from tests.audit.support import broken, chain, confined, keys, listening, only, quick
from tests.isolation.support import crowded_core

Flag = keys(flag=bool)


def test_the_graphs_own_storage_is_read_but_never_written():
    saver, inner_saver, store = MemorySaver(), MemorySaver(), InMemoryStore()
    store.put(("shop",), "name", {"value": "Kettles"})
    inner = chain(Flag, lambda state: None).compile(checkpointer=inner_saver)

    def node(state):
        assert store.get(("shop",), "name").value == {"value": "Kettles"}
        store.put(("shop",), "visit", {"flag": state["flag"]})
        worker = threading.Thread(
            target=inner.invoke, args=[state, {"configurable": {"thread_id": "1"}}]
        )
        worker.start()
        worker.join()

    graph = chain(Flag, node).compile(checkpointer=saver, store=store)
    before = dict(vars(graph)), dict(graph.nodes)
    assert quick(graph, min_reach=50).passed()  # a graph in a plain thread is not traced
    assert (vars(graph), graph.nodes) == before
    assert not saver.storage and not inner_saver.storage
    assert [item.key for item in store.search(("shop",))] == ["name"]


def test_a_builder_is_not_marked_as_compiled():
    builder = chain(Flag, lambda state: None)
    assert quick(builder).passed() and not builder.compiled


def test_all_that_is_patched_is_put_back():
    def world():
        patched = (Pregel.stream, socket.socket.connect, socket.getaddrinfo, send.__code__)
        return patched, dict(os.environ), random.getstate()

    before = world()
    quick(chain(Flag, lambda state: send("hello") and None), effects=["send"])
    assert world() == before


def test_a_connection_is_blocked_and_is_no_fault():
    with listening() as listener:

        def node(state):
            socket.create_connection(("127.0.0.1", listener.port)).close()

        result = quick(chain(Flag, node))
        assert not listener.was_reached()
        assert not broken(result) and not result.passed()
        assert f"127.0.0.1:{listener.port}" in only(result, "completes").message
        assert confined(chain(Flag, node), allow_network=True).passed() and listener.was_reached()


def test_a_fallback_for_a_failed_connection_is_audited():
    with listening() as listener:

        def node(state):
            with contextlib.suppress(OSError), socket.socket() as client:
                client.connect(("127.0.0.1", listener.port))

        def insistent(state):
            while True:
                node(state)

        result = quick(chain(Flag, node))
        assert result.passed() and only(result, "completes").severity == "note"
        assert not broken(quick(chain(Flag, insistent)))
        assert not listener.was_reached()


def spin(state):
    while True:
        pass


async def wait(state):
    await asyncio.Event().wait()


@pytest.mark.parametrize("node", [spin, wait, lambda state: threading.Event().wait(3)])
def test_a_hang_is_a_finding(node):
    result = confined(chain(Flag, lambda state: None, node), timeout=0.4)
    finding = only(result, "completes")
    assert (finding.severity, finding.node) == ("fault", "n1")
    assert "hangs" in finding.message and finding.location.startswith("tests/audit/test_safety.py")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_hang_stops_the_graphs_threads_and_no_other():
    begun, released, outlived = threading.Event(), threading.Event(), []

    def bystander():
        while not released.wait(0.01):
            pass
        outlived.append(True)

    def node(state):
        helper.start()
        begun.set()
        helper.join()

    helper = threading.Thread(target=spin, args=[None], daemon=True)
    unrelated = threading.Thread(target=bystander, daemon=True)
    threading.Thread(target=lambda: begun.wait(30) and unrelated.start()).start()
    assert broken(quick(chain(Flag, node), timeout=0.4)) == ["completes"]
    released.set()
    unrelated.join()
    helper.join(30)
    assert outlived and not helper.is_alive()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells why a thread waits")
def test_waiting_for_a_core_is_no_hang():
    def work():
        os.sched_setaffinity(0, [core])
        watch.pulse()
        while time.thread_time() < 0.12:
            pass

    watch = guard.Guard(0.2)
    with crowded_core() as core:
        assert watch.run(work) is None


def test_a_starved_graph_is_not_judged(monkeypatch):
    held_up = {1: threads.Thread(os.getpid(), at_rest=False, queued=0.0)}
    monkeypatch.setattr(threads, "of_family", lambda *_: dict(held_up))
    monkeypatch.setattr(guard.Clock, "_read_cpu", lambda _: 0.0)
    monkeypatch.setattr(guard.Clock, "_read_childrens_cpu", lambda *_: 0.0)
    monkeypatch.setattr(guard, "PATIENCE", 0.2)
    with pytest.raises(UsageError, match="could not be judged"):
        guard.Guard(0.01).run(lambda: time.sleep(3))


def test_an_import_gets_more_time_but_not_for_ever(monkeypatch, tmp_path):
    (tmp_path / "slow_import.py").write_text("import time\ntime.sleep(0.6)")
    (tmp_path / "endless_import.py").write_text("import time\nwhile True: time.sleep(0.02)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(guard, "_IMPORT_SECONDS", 1.0)
    watch = guard.Guard(0.05)
    assert watch.run(lambda: (watch.pulse(), __import__("slow_import"))) is None
    assert "waiting" in watch.run(lambda: (watch.pulse(), __import__("endless_import"))).what


def test_it_works_within_a_running_event_loop():
    async def node(state):
        return {"typo": 1}

    async def main():
        return confined(chain(Flag, node))

    assert broken(asyncio.run(main())) == ["keys-declared"]


def send(text) -> dict[str, int]:
    raise AssertionError("an effect never runs")


async def send_later(text):
    raise AssertionError("an effect never runs")


def load_pages() -> list[Document]:
    raise AssertionError("a stubbed function never runs")


class Mailer:
    def post(self, text):
        return self


mailer, other_mailer = Mailer(), Mailer()
remove = functools.partial(send, "everything")


def test_an_effect_is_replaced_under_every_alias():
    async def node(state, captured=send, post=mailer.post):
        captured("by a default")
        await send_later("awaited")
        assert post("bound") is not mailer and other_mailer.post("another") is other_mailer
        remove()

    result = quick(chain(Flag, node), effects=["send", "send_later", "mailer.post", "remove"])
    assert result.passed()
    assert sum(finding.law == "crash-window" for finding in result.findings) == 4


def test_a_stub_follows_the_return_annotation():
    def node(state):
        assert load_pages()[0].page_content == "a page" and os.getcwd() == "/nowhere"  # noqa: PTH109

    stubs = {"load_pages": [{"page_content": "a page"}], "os.getcwd": "/nowhere"}
    assert quick(chain(Flag, node), stubs=stubs).passed()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"effects": ["sned"]}, "no function or tool named 'sned'"),
        ({"effects": ["mailer"]}, "not something to call"),
        ({"effects": "send"}, "takes a list"),
        ({"real_tools": ["absent"]}, "no tool named"),
        ({"ignore": ["no-eco"]}, "Did you mean no-echo"),
        ({"timeout": 0}, "timeout"),
        ({"examples": 0}, "at least 1"),
        ({"inputs": {"flag": True}}, "not one input"),
    ],
)
def test_a_wrong_option_is_refused(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        quick(chain(Flag, lambda state: None), **options)
