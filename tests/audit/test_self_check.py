"""If LangGraph moves an internal, the audit refuses to judge."""

import subprocess
import sys

import pytest

from properties.compat.langgraph import probes, supersteps, tracer
from properties.compat.langgraph.internals import module
from properties.compat.langgraph.scheduling import Scheduler
from properties.errors import UsageError
from tests.audit.support import chain, keys, quick
from tests.support import ROOT

GRAPH = chain(keys(flag=bool), lambda state: {"typo": 1})


@pytest.mark.parametrize(
    ("owner", "name", "blind", "symptom"),
    [
        (tracer.Tracer, "_apply_writes", lambda _, original: original, "the writes"),
        (tracer.Tracer, "_leave", lambda _, original: original, "the nodes|the writes"),
        (tracer.Tracer, "_tick", lambda _, original: original, "raised IndexError"),
        (probes, "_probed_writer", lambda writer, *_: writer, "a router"),
        (supersteps, "_ENDINGS", {}, "the nodes"),
        (Scheduler, "_superstep", lambda _, original: original, "their order"),
    ],
)
def test_a_blind_probe_ends_the_audit(monkeypatch, owner, name, blind, symptom):
    monkeypatch.setattr(owner, name, blind)
    with pytest.raises(UsageError, match=f"cannot watch .*({symptom})"):
        for _ in range(5):  # threads that nothing schedules may take the wanted order by chance
            quick(GRAPH)


def test_an_internal_that_is_gone_is_named(monkeypatch):
    monkeypatch.delattr(module("loop"), "apply_writes")
    with pytest.raises(UsageError, match="has no apply_writes"):
        quick(GRAPH)
    with pytest.raises(UsageError, match="has no module"):
        module("moved")


@pytest.mark.any_langgraph
def test_a_langgraph_whose_prebuilt_package_does_not_import_is_still_audited():
    """A plain install of 0.4.3 or 1.0.10 brings such a package."""
    code = (
        "import sys; sys.modules['langgraph.prebuilt'] = None\n"
        "from tests.audit.support import acting, quick\n"
        "assert quick(acting(lambda: None), examples=2).finished"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
