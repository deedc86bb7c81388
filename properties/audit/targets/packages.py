"""Which package a file belongs to, so that it is imported as its own program imports it."""

import ast
from collections.abc import Iterator
from pathlib import Path

from properties.audit import syntax


def root_of(file: Path) -> Path:
    """The folder that holds the file's top package, or the file itself if it has none.

    A folder without `__init__.py` is a package too if an import reaches or names it.
    """
    top = min(_folders_reached(file), key=lambda folder: len(folder.parts), default=file)
    return next((each for each in top.parents if not (each / "__init__.py").is_file()), top)


def module_name(file: Path) -> str:
    return ".".join(file.relative_to(root_of(file)).with_suffix("").parts)


def folders_within(file: Path) -> list[Path]:
    """The packages around a file, from which it may also import, as if `src` were no package.

    A module anywhere on the path would hide a top package of its name that has no `__init__.py`.
    """
    root, top = root_of(file), module_name(file).partition(".")[0]
    around = (each for each in file.parents if root in each.parents)
    is_marked = (root / top / "__init__.py").is_file()
    return [each for each in around if is_marked or not (each / f"{top}.py").exists()]


def _folders_reached(first: Path) -> Iterator[Path]:
    """By the relative imports that a file makes as it loads, and by those of what they load."""
    yield from _folders_named(first)
    files = [first]
    for file in files:
        for node in getattr(syntax.of(str(file)), "body", ()):
            if isinstance(node, ast.ImportFrom) and 0 < node.level < len(file.parents):
                yield (folder := file.parents[node.level - 1])
                module = folder.joinpath(*(node.module or "").split("."))
                for named in (module, *(module / each.name for each in node.names)):
                    forms = Path(f"{named}.py"), named / "__init__.py"
                    files += [each for each in forms if each.is_file() and each not in files]


def _folders_named(file: Path) -> Iterator[Path]:
    """As `graph/graph.py` names its folder in `import graph.nodes`, which it would itself hide."""
    names = []
    for node in getattr(syntax.of(str(file)), "body", ()):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names += [f"{node.module}.{each.name}" for each in node.names]
    for top, inner, *_ in (name.split(".") for name in names if "." in name):
        for folder in (each for each in file.parents if each.name == top):
            is_there = (folder / inner).is_dir() or (folder / f"{inner}.py").is_file()
            if is_there and not (file.parent / top).is_dir():
                yield folder
