"""Native libraries, whose writes and connections only the kernel can refuse."""

import contextlib
import functools
import importlib.machinery
import importlib.metadata
import re
import sys
from collections.abc import Collection

# These compute or parse, and leave files and sockets to Python.
_HARMLESS = frozenset(
    {
        # What LangChain and graphlaws need, and older versions of LangGraph.
        *("pydantic_core", "orjson", "ormsgpack", "msgpack", "xxhash", "zstandard", "yaml"),
        *("uuid_utils", "charset_normalizer", "markupsafe", "rpds", "hypothesis", "psutil"),
        *("coverage", "tomli"),
        # What the clients of model providers and of HTTP need.
        *("jiter", "tiktoken", "regex", "aiohttp", "multidict", "yarl", "frozenlist", "propcache"),
        *("websockets", "brotli", "wrapt", "greenlet", "sqlalchemy", "cryptography"),
        *("numpy", "pandas", "click", "colorama", "rich"),
    }
)
# Python's own native modules that open files by themselves. SQLite is led to copies.
_OF_PYTHON = ("dbm", "gdbm")


def library_of(module: str) -> str:
    """The name by which `--trust` knows the library that a module is part of."""
    return module.partition(".")[0].strip("_").lower().replace("-", "_")


def is_extension(file: object) -> bool:
    return isinstance(file, str) and file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES))


def needs_trust(module: str, trusted: Collection[str]) -> bool:
    """Whether the native code in a module may not run. A name covers `psycopg_binary` too."""
    top, library = module.partition(".")[0], library_of(module)
    if top in sys.stdlib_module_names and library not in _OF_PYTHON:
        return False
    if top.endswith("__mypyc") or module.startswith("google._upb"):  # compiled Python; protobuf
        return False
    if library in _HARMLESS or library in _needed_by_langgraph():
        return False
    return not any(f"{library}_".startswith(f"{library_of(name)}_") for name in trusted)


@functools.cache
def _needed_by_langgraph() -> frozenset[str]:
    """The packages that the installed LangGraph requires, at any remove. They vary by version."""
    needed = ["langgraph"]
    for package in needed:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            for requirement in importlib.metadata.requires(package) or ():
                name = library_of(re.split(r"[^\w-]", requirement)[0])
                if name not in needed and "extra" not in requirement.partition(";")[2]:
                    needed.append(name)
    return frozenset(needed)
