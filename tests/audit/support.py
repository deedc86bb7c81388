"""Build small graphs and read their audits."""

import importlib
import inspect
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from unittest import mock

import pytest
from langgraph.graph import START
from typing_extensions import TypedDict

from properties import audit_graph, replay
from properties.api import running
from properties.audit.search import loop
from properties.audit.targets import harness
from properties.isolation import kernel
from tests.graphs.schemas import RENAMED, state_graph

current_only = pytest.mark.skipif(not RENAMED, reason="needs a current LangGraph")

# A random graph need not read every input, and its stage that consults the model drops the reply.
without_value_used = mock.patch.object(
    harness, "LAWS", [law for law in harness.LAWS if law.id != "value-used"]
)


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


def confined(graph, **options):
    """A short audit, as a user's call makes it."""
    return audit_graph(graph, **{"seed": 0, "examples": 8, **options})


@contextmanager
def in_this_process():
    """Audits make no fork, so that a test can read what the graph has left in memory.

    The stand-ins hold, but native libraries are left alone, as if the kernel confined them.
    """
    with (
        mock.patch.object(running, "_confined", lambda name, options, audit: audit()),
        mock.patch.object(kernel, "refusing", {"writes", "connections"}),
    ):
        yield


def quick(graph, **options):
    with in_this_process():
        return confined(graph, **options)


@contextmanager
def searching(*, later_turns=False, faults=False, shrinking=False):
    """Meanwhile a search has its first turns, and of its other parts only those asked for."""
    parts = [
        (later_turns, loop.LaterTurns, "next_case"),
        (faults, loop.FaultInjection, "next_case"),
        (shrinking, loop, "shrink_all"),
    ]
    with ExitStack() as stack:
        for is_wanted, owner, name in parts:
            if not is_wanted:
                stack.enter_context(mock.patch.object(owner, name, return_value=None))
        yield


def brief(graph, *, later_turns=False, faults=False, shrinking=False, **options):
    """An audit with just the parts of the search that a test is about."""
    with searching(later_turns=later_turns, faults=faults, shrinking=shrinking):
        return quick(graph, **options)


def unshrunk(graph, **options):
    """For a test of the verdict, since shrinking can take as long as the search."""
    return brief(graph, later_turns=True, faults=True, **options)


def quick_replay(result, graph, **options):
    with in_this_process():
        return replay(result, graph, **options)


def single_turns(graph, audit=quick, **options):
    """For a node that makes assertions about the world as a first turn finds it."""
    return audit(graph, turns=1, ignore=["isolated", "survives-failure"], **options)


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


GRAPHLAWS = Path(sys.executable).with_name("graphlaws")


def graphlaws(*arguments, **options):
    command = [GRAPHLAWS, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


# A command that runs for long enough logs these, so whether they show depends on the machine.
PROGRESS = re.compile(r"Loading|\S+: (\d+ runs, .*|\d+ stored threads|shrinking a finding .*)")


def printed(code, *arguments):
    return output_of(graphlaws(*arguments), code)


def output_of(done, code):
    """The output of a command that exits with `code`, and has no complaint."""
    complaints = [line for line in done.stderr.splitlines() if not PROGRESS.fullmatch(line)]
    assert (done.returncode, complaints) == (code, []), done.stdout
    return done.stdout


def acting(action):
    """A graph of one node, which calls `action` and writes nothing."""

    def node(state):
        action()

    async def waiting(state):
        await action()

    return chain(keys(flag=bool), waiting if inspect.iscoroutinefunction(action) else node)


def flawless(result):
    """Whether every run finished, with nothing to read but descriptions and hardening."""
    findings = (each for each in result.findings if not each.hardening)
    noted = [each.message for each in findings if result.laws[each.law] != "note"]
    assert not noted, noted
    return result.passed() and result.finished == result.examples and not result.nodes_not_reached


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
