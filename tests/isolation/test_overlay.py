"""The view of the files changes as a real folder would, and the real files stay as they are."""

import errno
import os
from pathlib import Path

import pytest

from properties.isolation.overlay import Overlay
from tests.grading.uploads.shelf import write

pytestmark = pytest.mark.any_langgraph
FILES = {"a": "one", "in/b": "two", "in/deep/c": "three"}


@pytest.fixture
def overlay(tmp_path, monkeypatch):
    write(real := tmp_path / "real", FILES)
    monkeypatch.chdir(real)
    yield Overlay(tmp_path / "scratch")
    files = (path for path in real.rglob("*") if path.is_file())
    assert {str(path.relative_to(real)): path.read_text() for path in files} == FILES


def text(overlay, name):
    return Path(overlay.reading(name)).read_text()


def test_a_folder_moves_with_all_that_it_holds(overlay):
    overlay.move("in", "out")
    assert list(overlay.listing(".")) == ["a", "out"]
    assert (text(overlay, "out/b"), text(overlay, "out/deep/c")) == ("two", "three")


def test_a_file_moves_where_the_kernel_refuses_a_rename(overlay, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "replace", refuse)
    overlay.move("a", "in/b")
    assert (list(overlay.listing(".")), text(overlay, "in/b")) == (["in"], "one")


@pytest.mark.parametrize(
    ("change", "number"),
    [
        (lambda overlay: overlay.remove("in", folder=False), errno.EISDIR),
        (lambda overlay: overlay.remove("a", folder=True), errno.ENOTDIR),
        (lambda overlay: overlay.remove("in", folder=True), errno.ENOTEMPTY),
        (lambda overlay: overlay.move("in/deep", "in"), errno.ENOTEMPTY),
    ],
)
def test_what_the_system_would_refuse_is_refused(change, number, overlay):
    with pytest.raises(OSError, match=os.strerror(number)):
        change(overlay)


def test_a_link_that_only_the_view_has_is_followed_but_not_for_ever(overlay):
    Path(overlay.writing("link", follow=False)).symlink_to("in/b")
    Path(overlay.writing("loop", follow=False)).symlink_to("loop")
    assert text(overlay, "link") == "two"
    with pytest.raises(OSError, match=os.strerror(errno.ELOOP)):
        overlay.reading("loop")


def test_a_rewind_returns_to_the_mark(overlay):
    Path(overlay.writing("in/b")).write_text("marked")
    overlay.mark()
    Path(overlay.writing("a")).write_text("later")
    Path(overlay.writing("new")).write_text("later")
    overlay.remove("in", folder=True, contents=True)
    assert list(overlay.listing(".")) == ["a", "new"]
    overlay.rewind()
    assert list(overlay.listing(".")) == ["a", "in"]
    assert [text(overlay, name) for name in FILES] == ["one", "marked", "three"]
