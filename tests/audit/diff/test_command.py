"""`graphlaws diff`, as docs/diff.md shows it."""

import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from properties import UsageError, diff_graphs
from properties.audit.core.results import AuditResult, Finding
from properties.audit.diff import other_python
from properties.isolation.scratch import scratch_folder
from properties.reports import audits
from tests.audit import forked
from tests.audit.forked import printed
from tests.manual import blocks

pytestmark = pytest.mark.any_langgraph

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]


@pytest.fixture
def refunds(tmp_path, monkeypatch):
    """The graph of the manual, committed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (path := Path("refunds.py")).write_text(blocks("diff.md", "python")[0], "utf-8")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "A version"]):
        subprocess.run([*GIT, *command], check=True)
    return path


def test_the_manuals_change_is_found_in_every_format_and_becomes_a_test(refunds):
    right = refunds.read_text()
    refunds.write_text(right.replace(">=", ">"))
    command, *shown = blocks("diff.md", "")[1].splitlines()
    outputs = [f"--output=diff.{ending}" for ending in ("md", "html", "sarif", "xml")]

    text = printed(1, *command.split()[2:], "--examples=10", *outputs)

    for row in shown:
        if row.startswith("  ") and "3f9c2ab41d07" not in row:
            assert row in text.splitlines()
    assert json.loads(Path("diff.json").read_text())["results"][0]["compared"] >= 10
    assert "**fault** `same-pauses` at `refunds.py:15`" in Path("diff.md").read_text()
    for ending in ("html", "sarif", "xml"):
        assert "The question to a person is gone" in Path(f"diff.{ending}").read_text("utf-8")
    printed(0, "write-test", "diff.json", "--output", "test_kept.py")
    refunds.write_text(right)
    with forked.host():
        runpy.run_path("test_kept.py")["test_same_pauses_refund"]()


def test_the_old_version_has_the_files_that_git_ignores(refunds):
    reading = 'LIMIT = int(open(__file__.replace("refunds.py", "limit.cfg")).read())'
    refunds.write_text(refunds.read_text().replace("LIMIT = 500", reading))
    Path("limit.cfg").write_text("500")
    Path(".gitignore").write_text("*.cfg\n")
    for command in (["add", "."], ["commit", "-qm", "A local limit"]):
        subprocess.run([*GIT, *command], check=True)

    assert "Passed" in printed(0, "diff", "refunds.py:graph", "--since", "HEAD", "--examples=2")


def test_another_environment_runs_the_old_version(refunds, tmp_path):
    """Its Python sets a variable, which stands for a library that behaves in another way."""
    python = tmp_path / "python"
    installed = tmp_path / "lib" / "properties"  # its own copy of graphlaws, which is not to run
    (installed / "audit" / "targets").mkdir(parents=True)
    for name in ("__init__.py", "audit/targets/worker.py"):
        (installed / name).write_text("raise SystemExit")
    variables = f'OLD_LIBRARY=1 PYTHONPATH="{installed.parent}"'
    python.write_text(f'#!/bin/sh\n{variables} exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    fee = 'state["amount"] - ("OLD_LIBRARY" in os.environ)}'
    refunds.write_text("import os\n" + refunds.read_text().replace('state["amount"]}', fee))

    text = printed(1, "diff", "refunds.py:graph", "--old-python", "./python", "--examples", "2")

    assert "against ./python" in text
    assert "The result's 'paid' was -1, and is now 0." in text


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n', "No module named .*Install graphlaws"),
        ("#!/bin/sh\n", "ended at once"),
        ("no program", "does not start"),
    ],
)
def test_an_environment_that_cannot_run_it_is_refused(script, message, tmp_path):
    (python := tmp_path / "python").write_text(script)
    python.chmod(0o755)

    with pytest.raises(UsageError, match=message), other_python.started(str(python), None, None):
        pass


def test_a_version_that_cannot_be_had_is_refused(refunds):
    with pytest.raises(UsageError, match="has no revision 'v9'"):
        diff_graphs("refunds.py:graph", since="v9")
    with pytest.raises(UsageError, match="takes an interpreter"):
        diff_graphs("refunds.py:graph", old_python=Path("absent/python"))
    with pytest.raises(UsageError, match="give a target"):
        diff_graphs(object(), old_python=sys.executable)


def test_a_killed_runs_folder_is_removed_and_a_live_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    killed = "from properties.isolation.scratch import *\nwith scratch_folder(): os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert len(list(tmp_path.iterdir())) == 1

    with scratch_folder() as first, scratch_folder() as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text_in_markdown():
    finding = Finding(law="same-outcome", severity="fault", message="``` <b>@team</b>")
    result = AuditResult(
        graph="a`b.py:graph",
        seed=1,
        examples=1,
        completed=1,
        findings=(finding,) * 11,
        obstacles=("`x` <i>",),
        interrupted=True,
    )

    text = audits.render("markdown", [result], "warning")

    assert "`` a`b.py:graph ``" in text
    assert "````text\n  what      ``` <b>@team</b>\n````" in text
    assert "The full report has 1 more." in text
    assert "- `` `x` <i> ``" in text
