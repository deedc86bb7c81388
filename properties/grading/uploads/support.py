"""Choose the helper modules and data files that go with a lab's own files."""

from collections.abc import Iterator, Sequence

from properties.grading.uploads import limits
from properties.grading.uploads.names import Names, without_copy_marks
from properties.grading.uploads.tree import File, Folder

_NAME_BYTES = 255
_PATH_BYTES = 700


def support_files(
    beside: Sequence[File], folders: Sequence[Folder], lab: str, names: Names
) -> dict[str, File]:
    """Files by relative name, all of which can be written into one folder.

    Python comes first, then the shallow and the small, until the limits are reached.
    """
    own = names.labs[lab]
    found: list[tuple[tuple[str, ...], File]] = [
        ((name,), file)
        for file in beside
        if names.canonical(file.name) not in own
        for name in _spellings(file, names)
    ]
    found += [item for folder in folders for item in _below(folder, ())]
    # As a helper, `openai.ipynb` would hide the library.
    found = sorted((each for each in found if not each[1].is_notebook), key=_precedence)
    chosen: dict[str, File] = {}
    taken: set[tuple[str, ...]] = {(name,) for name in own}
    parents: set[tuple[str, ...]] = set()
    room = limits.SUPPORT_BYTES
    for parts, file in found:
        if len(chosen) == limits.SUPPORT_FILES:
            break
        # Compared without case, as macOS and Windows would.
        key = tuple(part.casefold() for part in parts)
        above = {key[:end] for end in range(1, len(key))}
        clashes = key in taken or key in parents or not taken.isdisjoint(above)
        fits = file.size <= min(room, limits.FILE_BYTES)
        if fits and not (clashes or file.problem) and _is_writable(parts):
            chosen["/".join(parts)] = file
            taken.add(key)
            parents |= above
            room -= file.size
    return chosen


def _spellings(file: File, names: Names) -> set[str]:
    """The names that the learner's code may know a file by, before or after it was renamed."""
    clean = names.canonical(file.name) or without_copy_marks(file.name)
    if not clean.endswith(".py"):
        return {file.name, clean}
    if not file.name[:-3].isidentifier():
        return {clean}
    # `graph_state.py` may have been taken for somebody's `state.py`.
    return {file.name, file.label} if names.lab_of(file.name) and not file.cells else {file.name}


def _below(folder: Folder, parents: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], File]]:
    parts = (*parents, folder.name)
    yield from (((*parts, f.name if f.cells else f.label), f) for f in folder.files)
    for child in folder.folders.values():
        if child.kind == "folder":
            yield from _below(child, parts)


def _precedence(item: tuple[tuple[str, ...], File]) -> tuple[object, ...]:
    parts, file = item
    renamed = parts[-1] != file.name or file.cells is not None
    return not parts[-1].endswith(".py"), len(parts), renamed, file.size, parts


def _is_writable(parts: tuple[str, ...]) -> bool:
    sizes = [len(part.encode()) for part in parts]
    return (
        max(sizes) <= _NAME_BYTES
        and sum(sizes) <= _PATH_BYTES
        and not any("\0" in part or not part.strip(".") for part in parts)
    )
