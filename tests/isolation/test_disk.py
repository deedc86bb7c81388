"""A job may write only so much."""

import os
import sys
import time

import pytest

from properties.isolation import disk
from properties.isolation.jobs import MEGABYTE, Done
from tests.isolation.support import job, outcome

pytestmark = pytest.mark.any_langgraph

LIMIT = 2 * MEGABYTE
TOO_MUCH = "wrote more than 2 MB to files"
WRITERS = {
    "one write": "open('a', 'w').write('x' * 10**7)",
    "a swallowed error": (
        "while True:\n    try: open('a', 'a').write('x' * 10**5)\n    except BaseException: pass"
    ),
    "logging": (
        "import logging\nlogging.basicConfig(filename='a')\nwhile True: logging.error('x' * 999)"
    ),
    "many files": (
        "while True:\n    open(str(time.time()), 'w').write('x' * 10**5)\n    time.sleep(0.001)"
    ),
    "done before the host looks": (
        "os.mkdir('in')\nfor name in 'abc': open('in/' + name, 'w').write('x' * 10**6)"
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_writing_too_much_is_an_accident(writer, pool):
    found = outcome(pool, WRITERS[writer], disk=LIMIT)
    assert (found.kind, found.what, found.note) == ("disk", TOO_MUCH, "note")


def test_empty_files_count_too(monkeypatch, tmp_path):
    monkeypatch.setattr(disk, "MAX_FILES", 2)
    for name, expected in zip("abc", [None, None, "made more than 2 files"], strict=True):
        (tmp_path / name).touch()
        assert disk.excess(tmp_path, LIMIT, 0) == expected


def test_given_files_and_links_do_not_count(pool, tmp_path):
    (tmp_path / "large").write_bytes(bytes(2 * LIMIT))
    code = f"os.symlink({str(tmp_path)!r}, 'link')\n{WRITERS['done before the host looks']}"
    assert outcome(pool, code, disk=LIMIT, copies=2 * MEGABYTE) == Done(None)


def test_the_space_is_freed_before_the_outcome_is_read(pool):
    outcomes = pool.run(
        [job("time.sleep(0.5)"), job(f"time.sleep(1)\n{WRITERS['one write']}", disk=LIMIT)]
    )
    next(outcomes)
    waiting = pool._folder / str(pool._submitted - 1) / "work"
    deadline = time.monotonic() + 30
    while waiting.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    list(outcomes)


def test_what_is_written_elsewhere_is_a_copy_and_counts(pool, tmp_path):
    write = f"open({str(tmp_path / 'log')!r}, 'ab', 0).write(bytes(2**19))"
    assert outcome(pool, f"while True: {write}", disk=LIMIT).what == TOO_MUCH
    assert outcome(pool, write, disk=LIMIT) == Done(None)
    assert not (tmp_path / "log").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs the count of bytes written")
def test_writes_that_no_folder_shows_count_too(pool):
    code = f"while True: open({os.devnull!r}, 'wb').write(bytes(10**6))"
    assert outcome(pool, code, disk=LIMIT).what == TOO_MUCH
