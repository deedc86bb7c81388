"""Find the libraries that a module imports, so that the host can import them once for all steps."""

import ast
import warnings
from collections.abc import Collection
from pathlib import Path

# The host is not confined, so it takes only those that are known to do nothing as they load.
_PACKAGES = ("langgraph", "langchain", "langchain_core", "langchain_openai", "langchain_anthropic")


def imported_by(module: Path, own_files: Collection[str]) -> tuple[str, ...]:
    """Those at its top level, but for any that one of the files beside it would hide."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(module.read_bytes()).body
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):  # its import tells
        return ()
    names = []
    for statement in statements:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            names.append(statement.module)
    packages = set(_PACKAGES) - {file.partition("/")[0].removesuffix(".py") for file in own_files}
    return tuple(name for name in names if name.partition(".")[0] in packages and "._" not in name)
