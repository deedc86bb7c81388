"""Sort a flat export, where a file's name says whose it is, into a folder for each learner."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from properties.grading.uploads import names as naming
from properties.grading.uploads.names import Names
from properties.grading.uploads.tree import File, Folder

# Each gives `who`, which is the same on all of a learner's files, and the file's own `name`.
_PLATFORMS = tuple(
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"(?P<who>.+)_assignsubmission_file_(?P<name>.+)",
        r"(?P<who>.+)_attempt_\d{4}(?:-\d\d){5}_(?P<name>.+)",
        r"(?P<who>.+?(?:_\d+)+)(?:_late)?_\d+_(?P<name>.+)",
    )
)
_LATE = re.compile(r"_late(?=_|$)|^late_", re.IGNORECASE)
_SEPARATOR = re.compile("[-_ ]+")
_MANY = 3


def sort_by_owner(folder: Folder, names: Names) -> None:
    """Move the files that carry an owner's name into a folder of that name, at every level."""
    if folder.kind != "share":
        _split_platform_export(folder, names)
    _split_by_affix(folder, names)
    for child in folder.folders.values():
        sort_by_owner(child, names)


def _split_platform_export(folder: Folder, names: Names) -> None:
    zips = [child for child in folder.folders.values() if child.kind == "zip"]
    items: list[File | Folder] = [*folder.files, *zips]
    owned = [(item, *found) for item in items if (found := _platform_name(item.name))]
    # A photo or a log may be named this way too, so one name proves nothing.
    with_work = any(names.canonical(name) or names.affixed(name) for _, _, name in owned)
    if not with_work and (_plain_labs(folder, names) or not _holds_code(owned)):
        return
    # In `s_2024_001_state.py`, `s_2024_002_state.py`, ... the last number is the learner.
    if max(Counter((who, name) for _, who, name in owned).values()) >= _MANY:
        return
    shares: dict[str, Folder] = {}
    folder.files = [file for file in folder.files if not _platform_name(file.name)]
    for item, who, name in owned:
        if who not in shares:
            shares[who] = folder.add(Folder(who, kind="share"))
        if isinstance(item, File):
            shares[who].files.append(replace(item, name=name, original=item.name))
        else:
            del folder.folders[item.name]
            item.name = name
            shares[who].add(item)


def _holds_code(owned: list[tuple[File | Folder, str, str]]) -> bool:
    return any(isinstance(item, Folder) or name.endswith(".py") for item, _, name in owned)


def _platform_name(name: str) -> tuple[str, str] | None:
    for pattern in _PLATFORMS:
        if found := pattern.fullmatch(name):
            return _LATE.sub("", found["who"]), found["name"]
    return None


def _split_by_affix(folder: Folder, names: Names) -> None:
    affixed = {
        file: (_LATE.sub("", found[0]), found[1])
        for file in folder.files
        if not names.canonical(file.name) and (found := names.affixed(file.name))
    }
    if not affixed:
        return
    owners = _owners(folder, list(affixed.values()), names)
    is_alone = len(owners) == 1 and not any(_plain_labs(inner, names) for inner in folder.walk())
    files, folder.files, home = folder.files, [], folder
    if is_alone:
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
        if (owner := _LATE.sub("", name[: cut.start()])) in owners and name[cut.end() :]:
            return owner, name[cut.end() :]
    return "", name


def _plain_labs(folder: Folder, names: Names) -> bool:
    return any(names.lab_of(file.name) for file in folder.files)
