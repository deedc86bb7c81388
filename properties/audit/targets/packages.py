"""Which package a file belongs to, so that it is imported as its own program imports it."""

import ast
from collections.abc import Iterator
from pathlib import Path

from properties.audit import source


def root_of(file: Path) -> Path:
    """The folder that holds the file's top package, or the file itself if it has none.

    A folder without `__init__.py` is a package too if a relative import reaches it.
    """
    top = min(_folders_reached(file), key=lambda folder: len(folder.parts), default=file)
    return next((each for each in top.parents if not (each / "__init__.py").is_file()), top)


def module_name(file: Path) -> str:
    return ".".join(file.relative_to(root_of(file)).with_suffix("").parts)


def _folders_reached(first: Path) -> Iterator[Path]:
    """By the relative imports that a file makes as it loads, and by those of what they load."""
    files = [first]
    for file in files:
        for node in getattr(source.syntax(str(file)), "body", ()):
            if isinstance(node, ast.ImportFrom) and 0 < node.level < len(file.parents):
                yield (folder := file.parents[node.level - 1])
                module = folder.joinpath(*(node.module or "").split("."))
                for named in (module, *(module / each.name for each in node.names)):
                    forms = Path(f"{named}.py"), named / "__init__.py"
                    files += [each for each in forms if each.is_file() and each not in files]
