"""An audit's CPU time, against its runs with plain `invoke`: python -m tests.benchmarks.overhead

The plain runs get the same inputs, and their model looks the same replies up in a table.
"""

import os
import statistics
import time
from unittest import mock

from langgraph.config import get_config

from properties import audit_graph
from properties.audit.core.events import ModelCall
from properties.audit.core.runner import Runner
from properties.audit.core.search import Search
from properties.compat.langchain.chat_models import models_answered_by
from properties.sameness import snapshot
from tests.benchmarks import agent
from tests.benchmarks.timing import row


def recorded(owner, name, keep):
    original = getattr(owner, name)

    def call(*args, **options):
        result = original(*args, **options)
        keep(args[-1] if result is None else result)
        return result

    return mock.patch.object(owner, name, call)


def script(history):
    """The input, and each reply by the node that asked, in turn."""
    replies = {}
    for each in history.of(ModelCall):
        replies.setdefault(each.node, []).append(each.reply)
    return snapshot(history.case.start.input), replies


def plain_seconds(graph, scripts):
    waiting = {}
    began = time.process_time()
    with models_answered_by(lambda _: waiting[get_config()["metadata"]["langgraph_node"]].pop(0)):
        for value, replies in scripts:
            waiting = {node: list(each) for node, each in replies.items()}
            graph.invoke(value)
    return time.process_time() - began


def main():
    os.environ["OPENAI_API_KEY"] = "unused"
    graph, ratios = agent.build(), []
    audit_graph(graph, seed=0, examples=2)  # for what is imported late
    for seed in (1, 2, 3):
        every, examples, began = [], [], time.process_time()
        with recorded(Runner, "_attempt", every.append), recorded(Search, "_note", examples.append):
            result = audit_graph(graph, seed=seed)
        audit = time.process_time() - began
        every = [each for each in every if each.graph.graph is graph]  # less the self-check
        assert result.passed() and not result.nodes_not_reached
        with mock.patch.object(agent.search, "func", lambda words: "text"):
            plain = [plain_seconds(graph, [*map(script, each)]) for each in (every, examples)]
        ratios.append([audit / each for each in plain])
    of_all, of_examples = map(statistics.median, zip(*ratios, strict=True))
    row(f"audit of an agent of 8 nodes, {len(every)} runs", of_all, "the same runs", 2)
    row(f"the same, against its {len(examples)} examples alone", of_examples, "those runs")


if __name__ == "__main__":
    main()
