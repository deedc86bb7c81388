import importlib.util
import sys
from importlib.machinery import PathFinder

import pytest

from properties import cli
from properties.cli import launcher

pytestmark = pytest.mark.any_langgraph


def test_it_starts_the_command(monkeypatch):
    monkeypatch.setattr(cli, "main", lambda: sys.exit("started"))
    with pytest.raises(SystemExit, match="started"):
        launcher.main()


def test_a_projects_own_properties_is_named(monkeypatch, tmp_path, capsys):
    (tmp_path / "properties.py").touch()
    theirs = PathFinder.find_spec("properties", [str(tmp_path)])
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
        patch.setattr(importlib.util, "find_spec", lambda name: theirs)
        launcher.main()
    assert f"finds that name at {tmp_path / 'properties.py'}." in capsys.readouterr().err
