"""Within an audit, files behave as real ones do, and none changes."""

import ctypes
import os
import shutil
import tempfile
import threading
import zipfile
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import interrupt

from properties.audit.core.options import Options
from properties.audit.core.process import Process
from properties.audit.core.simulator import Simulator
from properties.audit.stand_ins import files
from properties.isolation import kernel
from properties.isolation.guard import Guard
from tests.audit.support import (
    acting,
    brief,
    broken,
    chain,
    confined,
    flawless,
    keys,
    only,
    quick,
    single_turns,
)

pytestmark = pytest.mark.any_langgraph


def append(path, _):
    with path.open("a") as file:
        file.write("+")


ACTIONS = {
    "write": lambda path, other: path.write_text(other.name),
    "append": append,
    "create": lambda path, _: path.open("x").close(),
    "truncate": lambda path, _: os.truncate(path, 1),
    "unlink": lambda path, _: path.unlink(),
    "mkdir": lambda path, _: path.mkdir(),
    "makedirs": lambda path, _: path.mkdir(parents=True, exist_ok=True),
    "rmdir": lambda path, _: path.rmdir(),
    "rmtree": lambda path, _: shutil.rmtree(path),
    "replace": lambda path, other: path.replace(other) and None,
    "copy": lambda path, other: shutil.copy2(path, other) and None,
}
PATHS = st.sampled_from(["a", "new", "d", "d/b", "d/new", "d/e", "d/e/c", "new/x", "link"])
STEPS = st.lists(st.tuples(st.sampled_from(sorted(ACTIONS)), PATHS, PATHS), max_size=5)


def seeded(folder):
    (folder / "d/e").mkdir(parents=True)
    for name in ("a", "d/b", "d/e/c"):
        (folder / name).write_text(name)
    (folder / "link").symlink_to("a")
    return folder


def contents(folder):
    found = {}
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in folders + names):
            found[str(path.relative_to(folder))] = path.is_file() and path.read_text()
    return found


def play(steps, folder):
    outcomes = []
    for action, path, other in steps:
        try:
            ACTIONS[action](folder / path, folder / other)
        except OSError:
            outcomes.append("refused")
        outcomes.append(contents(folder))
    return outcomes


@settings(max_examples=40, derandomize=True, deadline=None, phases=[Phase.explicit, Phase.generate])
@given(STEPS, STEPS)
@example([("replace", "d", "new")], [("append", "new/x", "a"), ("rmtree", "new", "a")])
@example([("replace", "d/e", "d/e"), ("replace", "link", "a")], [("write", "a", "a")])
@example([("replace", "link", "d/b")], [("create", "d/b", "a"), ("replace", "d/b", "d/e/c")])
def test_the_overlay_agrees_with_a_real_folder(at_import, in_a_run):
    with tempfile.TemporaryDirectory() as scratch:
        real, watched = seeded(Path(scratch, "real")), seeded(Path(scratch, "watched"))
        before = contents(watched)
        expected = play(at_import, real), play(in_a_run, real)
        (own := Path(scratch, "own")).mkdir()
        with files.installed(Simulator(Options(seed=0), Process(Guard(1), own)).run) as hooks:
            assert play(at_import, watched) == expected[0]
            hooks.after_import()
            for _ in range(2):
                hooks.before_run()
                assert play(in_a_run, watched) == expected[1]
        assert contents(watched) == before


def test_no_way_of_writing_reaches_a_file(tmp_path):
    before = contents(seeded(tmp_path))

    def write():
        (tmp_path / "shortcut").symlink_to(tmp_path / "a")
        (tmp_path / "shortcut").write_text("through a link")
        os.link(tmp_path / "d/b", tmp_path / "twin")
        (tmp_path / "twin").write_text("through a hard link")
        (tmp_path / "d/e/c").chmod(0o400)
        with tempfile.NamedTemporaryFile("w", dir=tmp_path, delete=False) as draft:
            draft.write("by a swap")
        os.replace(src=draft.name, dst=tmp_path / "d/b")  # noqa: PTH105
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(tmp_path / "z", "w") as z:
            shutil.move(shutil.copy(tmp_path / "a", folder), tmp_path / "moved")
            z.write(tmp_path / "moved", "moved")
        helper = threading.Thread(target=(tmp_path / "link").unlink)
        helper.start()
        helper.join()
        names = {"a", "d", "moved", "shortcut", "twin", "z"}
        assert set(os.listdir(tmp_path)) == names  # noqa: PTH208
        assert zipfile.ZipFile(tmp_path / "z").read("moved") == b"through a link"

    assert flawless(confined(acting(write)))
    assert contents(tmp_path) == before and (tmp_path / "d/e/c").stat().st_mode & 0o200


def test_allow_writes_lets_them_happen(tmp_path):
    assert confined(acting((tmp_path / "made").touch), allow_writes=True).passed()
    assert (tmp_path / "made").exists()


def test_the_calling_programs_other_threads_write_for_real(tmp_path):
    begun, written = threading.Event(), threading.Event()

    def bystander():
        begun.wait(30)
        (tmp_path / "theirs").write_text("kept")
        written.set()

    threading.Thread(target=bystander).start()
    assert flawless(quick(acting(lambda: (begun.set(), written.wait(30)))))
    assert (tmp_path / "theirs").read_text() == "kept"


def test_a_write_before_a_pause_is_a_repeated_effect(tmp_path):
    def graph(*steps):
        def node(state):
            for step in steps:
                step()

        return chain(keys(flag=bool), node).compile(MemorySaver())

    log, ask = lambda: append(tmp_path / "log", None), lambda: interrupt("Go on?")
    assert "test_files.py" in only(brief(graph(log, ask)), "effects-once").location
    assert not broken(brief(graph(ask, log)))
    assert not broken(brief(graph(lambda: (tmp_path / "out").mkdir(exist_ok=True), ask)))


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    result = brief(acting(lambda: (tmp_path / "absent/x").write_text("")))
    assert "absent/x'" in only(result, "completes").message
    assert "graphlaws-" not in only(result, "completes").message


def test_a_move_between_folders_works_on_landlocks_first_version(tmp_path, monkeypatch):
    if not kernel.can_refuse_writes():
        pytest.skip("needs Landlock")
    monkeypatch.setattr(kernel, "_landlock_version", lambda: 1)
    before = contents(seeded(tmp_path))

    def move():
        (tmp_path / "a").replace(tmp_path / "d/b")
        (tmp_path / "d/e").rename(tmp_path / "e")
        os.truncate(tmp_path / "e/c", 1)
        assert contents(tmp_path) == {"d": False, "d/b": "a", "e": False, "e/c": "d", "link": False}
        assert ctypes.CDLL(None).truncate(bytes(tmp_path / "a"), 0) == -1

    assert flawless(single_turns(acting(move), confined))
    assert contents(tmp_path) == before


def test_a_folders_descriptor_needs_no_proc(tmp_path, monkeypatch):
    before, readlink = contents(seeded(tmp_path)), Path.readlink
    monkeypatch.setattr(
        Path, "readlink", lambda path: readlink(Path(str(path).removeprefix("/proc")))
    )
    earlier = os.open(tmp_path, os.O_RDONLY)

    def remove():
        os.unlink("a", dir_fd=earlier)
        folder = os.open("d", os.O_RDONLY, dir_fd=earlier)
        os.unlink("b", dir_fd=folder)
        os.close(folder)
        assert not (tmp_path / "a").exists() and not (tmp_path / "d/b").exists()

    assert flawless(single_turns(acting(remove)))
    os.close(earlier)
    assert contents(tmp_path) == before
