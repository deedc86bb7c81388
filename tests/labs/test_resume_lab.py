import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import MemorySaver

from labs.resume import resume
from labs.resume.idempotent import MailService, build_graph

ROOT = Path(__file__).parents[2]
FIRST = {"notified": False, "step": ""}


@pytest.mark.parametrize(("guard", "emails"), [("flag", 2), ("key", 1)])
@pytest.mark.usefixtures("light_processes")
def test_a_process_killed_between_the_email_and_its_checkpoint(tmp_path, guard, emails):
    worker = [sys.executable, "-m", "tests.labs.crash_worker", str(tmp_path), guard]
    options = {"cwd": ROOT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*worker, "crash"], stdin=subprocess.PIPE, **options) as first:
        try:
            assert first.stdout.readline() == "in the window\n"
        finally:
            first.kill()
            first.wait()
    mail = MailService(tmp_path / "mail.db")
    assert first.returncode != 0
    assert len(mail.delivered()) == 1

    second = subprocess.run([*worker, "resume"], check=True, timeout=120, **options)
    assert second.stdout == "True sent\n"
    assert len(mail.delivered()) == emails


def test_the_key_gives_each_thread_one_email_even_if_the_flag_is_overwritten(tmp_path):
    mail = MailService(tmp_path / "mail.db")
    graph = build_graph(mail, MemorySaver())
    one, two = ({"configurable": {"thread_id": name}} for name in ("one", "two"))
    assert graph.invoke(FIRST, one) == {"notified": True, "step": "sent"}
    assert graph.invoke({"step": ""}, one) == {"notified": True, "step": "skipped"}
    graph.invoke(FIRST, one)
    assert len(mail.delivered()) == 1
    graph.invoke(FIRST, two)
    assert len(mail.delivered()) == 2


def test_the_flag_skips_a_second_entry(monkeypatch):
    monkeypatch.setattr(resume, "EMAILS", [])
    assert resume.notify(resume.notify(FIRST)) == {"notified": True, "step": "skipped"}
    assert len(resume.EMAILS) == 1
