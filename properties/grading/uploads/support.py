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
    found = [
        ((_importable(file.name, names),), file)
        for file in beside
        if names.canonical(file.name) not in own
    ]
    found += [item for folder in folders for item in _below(folder, ())]
    found.sort(key=_precedence)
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
        if not (clashes or file.problem or file.size > room) and _is_writable(parts):
            chosen["/".join(parts)] = file
            taken.add(key)
            parents |= above
            room -= file.size
    return chosen


def _importable(name: str, names: Names) -> str:
    """A helper's name as it was before a browser or a platform numbered it."""
    clean = without_copy_marks(name)
    return names.canonical(name) or (clean if clean.endswith(".py") else name)


def _below(folder: Folder, parents: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], File]]:
    parts = (*parents, folder.name)
    yield from (((*parts, file.name), file) for file in folder.files)
    for child in folder.folders.values():
        if child.kind == "folder":
            yield from _below(child, parts)


def _precedence(item: tuple[tuple[str, ...], File]) -> tuple[object, ...]:
    parts, file = item
    return not parts[-1].endswith(".py"), len(parts), parts[-1] != file.name, file.size, parts


def _is_writable(parts: tuple[str, ...]) -> bool:
    sizes = [len(part.encode()) for part in parts]
    return (
        max(sizes) <= _NAME_BYTES
        and sum(sizes) <= _PATH_BYTES
        and not any("\0" in part or not part.strip(".") for part in parts)
    )
