"""Sort files that people have put their own names on into a folder for each learner."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from properties.grading.uploads import names as naming
from properties.grading.uploads.names import Names
from properties.grading.uploads.platforms import LATE
from properties.grading.uploads.tree import Folder

_SEPARATOR = re.compile("[-_ ]+")
_MANY = 3


def sort_by_affix(folder: Folder, names: Names) -> None:
    _split_by_affix(folder, names)
    for child in folder.folders.values():
        sort_by_affix(child, names)


def _split_by_affix(folder: Folder, names: Names) -> None:
    affixed = {
        file: (LATE.sub("", found[0]), found[1])
        for file in folder.files
        if not names.canonical(file.name) and (found := names.affixed(file.name))
    }
    if not affixed:
        return
    owners = _owners(folder, list(affixed.values()), names)
    is_alone = len(owners) == 1 and not any(_plain_labs(inner, names) for inner in folder.walk())
    files, folder.files, home = folder.files, [], folder
    if folder.learner:
        shares = dict.fromkeys(owners, folder)
    elif is_alone:
        # One learner put their name on some of their files. The rest are theirs too.
        (owner,) = owners
        if folder.kind != "share" and re.search(r"\d", owner) and owner not in folder.name:
            home = folder.add(Folder(owner, kind="share"))
            for name, child in list(folder.folders.items()):
                if child.kind == "folder" and not naming.shape(name):
                    home.add(folder.folders.pop(name))
        shares = {owner: home}
    else:
        shares = {owner: folder.add(Folder(owner, kind="share")) for owner in sorted(owners)}
    plain = {names.canonical(file.name) for file in files}
    for file in files:
        affix, canonical = affixed.get(file) or _prefix_among(shares, file.name)
        renamed = replace(file, name=canonical, original=file.label)
        if affix in shares:
            shares[affix].files.append(renamed)
        elif file in affixed and canonical not in plain and _stands_in(affix, canonical, names):
            home.files.append(renamed)
        else:
            home.files.append(file)


def _owners(folder: Folder, affixed: list[tuple[str, str]], names: Names) -> set[str]:
    """The affixes that name people, and not a version or a helper such as `graph_state.py`."""
    numbered = Counter(name for affix, name in affixed if affix.isdigit() and names.lab_of(name))
    is_roll = max(numbered.values(), default=0) >= _MANY and not _plain_labs(folder, names)
    files: defaultdict[str, set[str]] = defaultdict(set)
    for affix, canonical in affixed:
        if not naming.is_version(affix) or (is_roll and affix.isdigit()):
            files[affix].add(canonical)
    authors = {affix for affix in files if any(map(names.lab_of, files[affix]))}
    if not _plain_labs(folder, names):
        return set(files) if len(authors) > 1 else authors
    counts = Counter(name for affix in authors for name in files[affix] if names.lab_of(name))
    if max(counts.values(), default=0) >= _MANY:
        return set(files)
    return {
        affix
        for affix in authors
        if re.search(r"\d{3}", affix) or not all(map(names.lab_of, files[affix]))
    }


def _stands_in(affix: str, canonical: str, names: Names) -> bool:
    return naming.is_version(affix) or not names.lab_of(canonical)


def _prefix_among(owners: dict[str, Folder], name: str) -> tuple[str, str]:
    """`("s017", "helpers.py")` for `s017_helpers.py`, if `s017` is an owner."""
    for cut in reversed(list(_SEPARATOR.finditer(name))):
        if (owner := LATE.sub("", name[: cut.start()])) in owners and name[cut.end() :]:
            return owner, name[cut.end() :]
    return "", name


def _plain_labs(folder: Folder, names: Names) -> bool:
    return any(names.lab_of(file.name) for file in folder.files)
