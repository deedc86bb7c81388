"""Keep a graph's corpus between audits, so that the next one tries the old cases first.

The cache is a convenience: a file that cannot be read or written counts as empty.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from properties.audit import masking
from properties.audit.core import case as cases
from properties.audit.core.case import Case, is_input
from properties.audit.core.options import Options
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import to_json
from properties.compat.hypothesis import cache_folder
from properties.compat.langgraph.shape import ROOT, Shape
from properties.errors import UsageError
from properties.safe_values import safe_repr

_MOST_CASES = 60
_MOST_GRAPHS = 200
_LARGEST_CASE = 50_000


class CorpusCache:
    """The cases of one graph under one set of options. Make it before the graph is confined."""

    def __init__(self, name: str, options: Options) -> None:
        key = safe_repr((Path.cwd(), name, options.recorded(), options.turns))
        self._file = cache_folder() / "corpus" / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        self._is_used = options.strategy is None and not options.is_upgrade
        self._stored: list[Any] = []
        self._kept: list[Any] | None = None
        with contextlib.suppress(OSError, ValueError, TypeError):
            if self._is_used and options.uses_cache:
                self._stored = list(json.loads(self._file.read_bytes()))

    def cases(self, graph: Shape, space: InputSpace) -> Iterator[tuple[Case, bool]]:
        """Those whose inputs a caller could still pass, each with whether it had a finding."""
        for document in self._stored:
            with contextlib.suppress(UsageError, LookupError, TypeError, ValueError):
                if dict(document).get("lists", {}) != graph.list_kinds:
                    continue
                case = cases.from_json(document, graph)
                if all(
                    _fits(case.decisions[site].value, space)
                    for site in filter(is_input, case.decisions)
                ):
                    yield case, document["failed"]

    def keep(self, failing: Iterable[Case], others: Iterable[Case], graph: Shape) -> None:
        """A case that holds a secret, or anything of a real input, is left out."""
        if not self._is_used:
            return
        documents = (
            cases.to_json(case, graph) | {"failed": corpus is failing}
            for corpus in (failing, others)
            for case in corpus
            if not case.origins
        )
        by_text = {json.dumps(document): document for document in documents if document["exact"]}
        small = [document for text, document in by_text.items() if len(text) <= _LARGEST_CASE]
        pairs = zip(small, masking.masked(small), strict=True)
        self._kept = [document for document, masked in pairs if document == masked][:_MOST_CASES]

    def write(self) -> None:
        if not self._kept:
            return
        with contextlib.suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft = self._file.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(self._kept), encoding="ascii")
            draft.replace(self._file)
            files = sorted(self._file.parent.iterdir(), key=lambda file: -file.stat().st_mtime)
            for file in files[_MOST_GRAPHS:]:
                file.unlink()


def _fits(start: Any, space: InputSpace) -> bool:
    given = to_json(start.input, whole=True)
    keys = given if isinstance(given, dict) and ROOT not in space.fields else {ROOT: given}
    settings = to_json(start.context or {}, whole=True)
    return (
        keys.keys() <= space.fields.keys() - space.withheld
        and all(space.accepts("input", key, value) for key, value in keys.items())
        and all(space.accepts("context", key, value) for key, value in settings.items())
        and space.brought_up_to_date(start) is start
    )
