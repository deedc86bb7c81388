"""An audit's CPU time, against its runs with plain `invoke`: python -m tests.benchmarks.overhead

A run is one turn of one thread. The plain runs get the same inputs, and their model looks the same
replies up in a table. Where the audit made a run fail, the table runs out. Both sides share one
core at the same time, so that a slow minute weighs on them alike. It needs Linux.
"""

import contextlib
import multiprocessing
import os
import statistics
import time
from collections import defaultdict
from unittest import mock

from langgraph.config import get_config

from properties import audit_graph
from properties.audit.core.events import ModelCall
from properties.audit.core.turn import Turn
from properties.compat.langchain.chat_models import models_answered_by
from properties.sameness import snapshot
from tests.benchmarks import agent
from tests.benchmarks.timing import row


def scripts_kept(graph, scripts):
    """Keeps each run's input, and its replies by the node that asked."""
    original = Turn.drive

    def drive(turn, value, context):
        given, recording = snapshot(value), turn.simulator.run.recording
        try:
            original(turn, value, context)
        finally:
            replies = defaultdict(list)
            for each in recording.so_far(ModelCall):
                replies[each.node].append(each.reply)
            if turn.tracer.root.graph is graph:  # and not the self-check's
                scripts.append((given, replies))

    return mock.patch.object(Turn, "drive", drive)


def plain_seconds(graph, scripts):
    def reply(_):
        return replies.get(get_config()["metadata"]["langgraph_node"], []).pop(0)

    began = time.process_time()
    with models_answered_by(reply), mock.patch.object(agent.search, "func", lambda words: "text"):
        while scripts:
            value, replies = scripts.pop()
            with contextlib.suppress(IndexError):
                graph.invoke(value)
    return time.process_time() - began


def repeat_plainly(graph, seed, pipe):
    """Tells how many runs the audit makes, and at the end what they take, on average."""
    with scripts_kept(graph, scripts := []):
        audit_graph(graph, seed=seed)
    pipe.send(len(scripts))
    taken = []
    while not pipe.poll():
        taken.append(plain_seconds(graph, snapshot([(v, dict(r)) for v, r in scripts])))
    pipe.send(statistics.mean(taken))


def ratio_and_runs(graph, seed):
    forks = multiprocessing.get_context("fork")
    pipe, theirs = forks.Pipe()
    forks.Process(target=repeat_plainly, args=(graph, seed, theirs), daemon=True).start()
    runs, began = pipe.recv(), time.process_time()
    result = audit_graph(graph, seed=seed)
    audit = time.process_time() - began
    pipe.send("stop")
    assert result.passed() and not result.nodes_not_reached
    return audit / pipe.recv(), runs


def main():
    os.environ["OPENAI_API_KEY"] = "unused"
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    graph = agent.build()
    audit_graph(graph, seed=0, examples=2)  # for what is imported late
    for seed in (1, 2, 3):
        ratio, runs = ratio_and_runs(graph, seed)
        row(f"audit of an agent of 8 nodes, seed {seed}", ratio, f"its {runs} runs", 2)


if __name__ == "__main__":
    main()
