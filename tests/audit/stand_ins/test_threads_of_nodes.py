"""A graph that a node runs in a thread of its own is traced as being within that node."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.errors import GraphRecursionError

from properties.audit.core.events import ModelCall
from tests.audit.stand_ins.helpers import case, running
from tests.audit.support import chain, flawless, keys, only, quick

STATE = keys(topic=str, text=str)
INPUTS = keys(topic=str)
MODEL = FakeListChatModel(responses=["unused"])


def write(state):
    return {"text": str(MODEL.invoke(f"On {state['topic']}").content)}


def in_a_pool(work, topics):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, topics))


def in_threads(work, topics):
    results = dict.fromkeys(topics, "")
    threads = [
        threading.Thread(target=lambda topic=topic: results.update({topic: work(topic)}))
        for topic in topics
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    return list(results.values())


def nested(work, topics):
    return in_a_pool(lambda topic: in_threads(work, [topic])[0], topics)


def delegating(spread, node=write, before=lambda topic: None):
    helper = chain(STATE, node).compile()

    def lead(state):
        def work(topic):
            before(topic)
            return helper.invoke({"topic": topic})["text"]

        return {"text": " ".join(spread(work, ["a", "b"]))}

    return chain(STATE, lead, inputs=INPUTS).compile()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_sound_subagent_is_reached_and_passes():
    result = quick(delegating(in_threads), examples=2)
    assert flawless(result) and result.nodes_reached == ("n0", "n0/n0")


def test_a_crash_names_the_subagents_node():
    graph = delegating(in_a_pool, lambda state: {"text": undefined})  # noqa: F821
    assert only(quick(graph, examples=2), "completes").node == "n0/n0"


def test_a_subagents_loop_is_cut_off_as_early_as_any_other():
    helper = chain(STATE, lambda state: None).add_edge("n0", "n1")
    helper = helper.add_node("n1", lambda state: None).add_edge("n1", "n0").compile()
    graph = chain(STATE, lambda state: in_a_pool(helper.invoke, [state])[0]).compile()
    with running(graph) as runner:
        history = runner.attempt(case({"topic": ""}), limit=7)
    assert isinstance(history.error, GraphRecursionError) and len(history.trace.calls) <= 8


@pytest.mark.parametrize("spread", [in_threads, nested])
def test_sites_follow_the_order_in_which_threads_were_started(spread):
    graph = delegating(spread, before=lambda topic: threading.Event().wait(0.05 * (topic == "a")))
    with running(graph) as runner:
        calls = runner.attempt(case({"topic": ""})).of(ModelCall)
    assert [(call.site, call.request.messages[0].content) for call in calls] == [
        ("turn 0/n0#0/n0#0/model", "On a"),
        ("turn 0/n0#0/n0#1/model", "On b"),
    ]


def test_a_thread_that_waits_for_a_later_one_does_not_hang():
    helper = chain(STATE, lambda state: {"text": "done"}).compile()

    def lead(state):
        done = threading.Event()
        with ThreadPoolExecutor() as pool:
            pool.submit(done.wait)
            result = pool.submit(helper.invoke, {"topic": "a"}).result()
            done.set()
        return {"text": result["text"]}

    assert flawless(quick(chain(STATE, lead, inputs=INPUTS), examples=2))
