"""Build small graphs and read their audits."""

import importlib
import socket
from contextlib import contextmanager
from itertools import pairwise

import pytest
from langgraph.graph import START
from typing_extensions import TypedDict

from properties import audit_graph
from tests.graphs.schemas import RENAMED, state_graph

current_only = pytest.mark.skipif(not RENAMED, reason="needs a current LangGraph")


def keys(**annotations):
    return TypedDict("State", annotations)


def chain(state, *nodes, inputs=None, context=None):
    """The nodes in a row, named n0, n1 and so on."""
    builder = state_graph(state, inputs, context=context)
    names = [f"n{index}" for index in range(len(nodes))]
    for name, node in zip(names, nodes, strict=True):
        builder.add_node(name, node)
    for edge in pairwise([START, *names]):
        builder.add_edge(*edge)
    return builder


def side_by_side(state, *nodes, inputs=None):
    builder = state_graph(state, inputs)
    for index, node in enumerate(nodes):
        builder.add_node(f"n{index}", node)
        builder.add_edge(START, f"n{index}")
    return builder


def quick(graph, **options):
    return audit_graph(graph, **{"seed": 0, "examples": 8, **options})


def broken(result):
    return [finding.law for finding in result.failures()]


def only(result, law):
    [finding] = [finding for finding in result.findings if finding.law == law]
    return finding


def reasons(result, law):
    return " ".join(skip.reason for skip in result.skipped if skip.law == law)


def load(case):
    if case.current_only and not RENAMED:
        pytest.skip("needs a current LangGraph")
    file, name = case.target.split(":")
    return getattr(importlib.import_module(file.removesuffix(".py").replace("/", ".")), name)


class Listener:
    def __init__(self, server):
        self._server = server
        self.port = server.getsockname()[1]

    def was_reached(self):
        try:
            self._server.accept()[0].close()
        except BlockingIOError:
            return False
        return True


@contextmanager
def listening():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield Listener(server)
