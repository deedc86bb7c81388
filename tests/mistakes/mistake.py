"""A wrong solution, kept as a few edits of a right one."""

import json
import shutil
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]
LABS = ("state", "stream", "approve", "resume")
INSTALLED = "course" if version("langgraph") == "0.2.60" else "current"


@dataclass(frozen=True)
class Mistake:
    lab: str
    name: str
    # The step that teaches it: every earlier step passes, unless the mistake is fatal.
    # 0 for an edit that leaves the solution right.
    step: int
    # (file name, old text, new text). (file name, None, None) removes the file.
    edits: tuple[tuple[str, str | None, str | None], ...]
    # A folder in tests/solutions/<lab>, or None for labs/<lab>.
    base: str | None = None
    # The lab names this mistake as one that gets its own hint.
    listed: bool = False
    # Where it is a mistake: "course" is langgraph 0.2.60, "current" is anything later.
    versions: tuple[str, ...] = ("course", "current")
    # It stops the graph from running at all, so steps before `step` may fail too.
    fatal: bool = False
    imports: bool = True

    @property
    def applies(self):
        """Whether it is a mistake on the installed LangGraph."""
        return INSTALLED in self.versions

    def write(self, folder):
        folder = Path(folder)
        source = ROOT / "labs" / self.lab
        if self.base:
            source = ROOT / "tests" / "solutions" / self.lab / self.base
        ignore = shutil.ignore_patterns("__pycache__", "__init__.py")
        shutil.copytree(source, folder, ignore=ignore, dirs_exist_ok=True)
        for file, old, new in self.edits:
            path = folder / file
            if old is None:
                path.unlink()
                continue
            # As bytes, so that a file's line ends survive.
            text = path.read_bytes().decode()
            if (count := text.count(old)) != 1:
                raise ValueError(f"{self.lab}/{self.name}: {old!r} is in {file} {count} times")
            path.write_bytes(text.replace(old, new).encode())
        return folder


def maker(lab):
    """A short way to write a lab's mistakes, in which (old, new) edits the lab's module."""

    def make(step, name, *edits, **options):
        edits = tuple(edit if len(edit) == 3 else (f"{lab}.py", *edit) for edit in edits)
        return Mistake(lab, name, step, edits, **options)

    return make


def before(anchor, text):
    return anchor, text + anchor


def after(anchor, text):
    return anchor, anchor + text


def all_mistakes():
    own = [m for lab in LABS for m in import_module(f"tests.mistakes.{lab}").MISTAKES]
    # Written from the labs' text alone, as edits of right solutions that were written so too.
    blind = json.loads(Path(__file__).with_name("blind.json").read_text("utf-8"))
    return [*own, *(Mistake(**each) for each in blind)]


def fair_edits():
    """Unusual choices that a lab allows."""
    return import_module("tests.mistakes.fair").EDITS
