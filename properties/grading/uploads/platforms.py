"""Sort a platform's export into a folder for each learner, by that platform's rule for names."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace

from properties.grading.results import Learner
from properties.grading.uploads.names import Names
from properties.grading.uploads.tree import File, Folder

# `file` is the name that the learner gave. Text that was typed into the platform has none.
_RULES = {
    "Moodle": r"(?P<who>(?P<name>.+?)(?:_(?P<id>\d+))?)_assignsubmission_"
    r"(?:file_?(?P<file>.*)|[a-z].*)",
    "Blackboard": r"(?P<who>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)",
    "Canvas": r"(?P<who>(?:late_)?anon_(?P<anon>[a-z\d]{5})|(?P<name>.+?)(?:_late)?_(?P<id>\d+))"
    r"_(?:\d+_(?P<file>.+)|(?:text|link)\.html)",
}
LATE = re.compile(r"_late(?=_|$)|^late_", re.IGNORECASE)
_MANY = 3


def sort_by_learner(folder: Folder, names: Names) -> None:
    for platform, rule in _RULES.items():
        items: list[File | Folder] = [*folder.files, *folder.folders.values()]
        named = [
            (item, found.groupdict())
            for item in items
            if isinstance(item, File) or item.kind == "zip" or platform == "Moodle"
            if (found := re.fullmatch(rule, item.name, re.IGNORECASE | re.DOTALL))
        ]
        if named and (platform != "Canvas" or _is_canvas(named, folder, names)):
            _sort(folder, platform, named)
    for child in folder.folders.values():
        if not child.learner:
            sort_by_learner(child, names)


_Named = list[tuple[File | Folder, dict[str, str]]]


def _is_canvas(named: _Named, folder: Folder, names: Names) -> bool:
    """A photo or a log may be named this way too, and so may `s_2024_001_state.py`."""
    files = [(parts["who"], parts["file"] or "") for _, parts in named]
    modules = (file.replace(".ipynb", ".py") for _, file in files)
    if not any(names.canonical(file) or names.affixed(file) for file in modules):
        has_code = any(file.lower().endswith((".py", ".ipynb", ".zip")) for _, file in files)
        if not has_code or any(names.lab_of(file.name) for file in folder.files):
            return False
    return max(Counter(files).values()) < _MANY


def _sort(folder: Folder, platform: str, named: _Named) -> None:
    gone = {item for item, _ in named}
    folder.files = [file for file in folder.files if file not in gone]
    folder.folders = {name: each for name, each in folder.folders.items() if each not in gone}
    by_learner: defaultdict[str, _Named] = defaultdict(list)
    for item, parts in named:
        by_learner[LATE.sub("", parts["who"])].append((item, parts))
    # Blackboard puts the assignment's title before each user name, and either may have a _.
    title = os.path.commonprefix(list(by_learner)).rpartition("_")[0]  # noqa: RUF071 (no paths)
    for who, own in by_learner.items():
        parts = own[0][1]
        user = who.removeprefix(f"{title}_") if platform == "Blackboard" else None
        late = bool(LATE.search(parts["who"])) if platform == "Canvas" else None
        learner = Learner(
            platform, user or parts["name"], user or parts["id"] or parts.get("anon"), late
        )
        whole = (item for item, each in own if isinstance(item, Folder) and each["file"] == "")
        share = folder.add(replace(next(whole, Folder(who)), kind="share", learner=learner))
        handed_in = [(item, each) for item, each in own if each["file"]]
        if not handed_in and not share.files:  # so that the reason can name what there is
            typed = (item.files if isinstance(item, Folder) else [item] for item, _ in own)
            share.files = [file for files in typed for file in files]
        latest = max((each.get("time", "") for _, each in handed_in), default="")
        for item, each in handed_in:
            if each.get("time", "") == latest and isinstance(item, File):
                share.files.append(replace(item, name=each["file"], original=item.name))
            elif each.get("time", "") == latest and isinstance(item, Folder):
                share.add(replace(item, name=each["file"]))
