"""Stand in for the embeddings, vector stores and loaders of installed packages.

They need a model, an index or a file that may be far away, so none is ever built or run. Those of
the user's own, and LangChain's store in memory, run for real.
"""

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from langchain_core.documents import Document

from properties.audit import source
from properties.audit.core.run import Run
from properties.audit.generate.parts import Pick, digest
from properties.audit.stand_ins import clients, failures, services
from properties.audit.stand_ins.patching import once_imported
from properties.audit.stand_ins.rewriting import awaitable, awaited_like
from properties.compat.langchain.chat_models import subclasses_taken_over

_SIZE = 8
_RUN_FOR_REAL = ("langchain_core", "langgraph")
_BUILDS = re.compile(r"a?(from_|load_local|construct_instance)")
_Methods = Callable[[Run, type], dict[str, Any]]


def installed(run: Run) -> contextlib.AbstractContextManager[None]:
    def family(base: str, methods: _Methods) -> Callable[[Any], Any]:
        return lambda module: _installed_subclasses(run, getattr(module, base), methods)

    patches = {
        "langchain_core.embeddings.embeddings": family("Embeddings", _embeddings),
        "langchain_core.vectorstores.base": family("VectorStore", _vector_store),
        "langchain_core.document_loaders.base": family("BaseLoader", _loader),
    }
    return once_imported(patches)


def vector(text: object, size: int | None = None) -> list[float]:
    """Of length 1, and the same for the same text."""
    parts = [1.0 + digest(text, place % _SIZE) % 9 for place in range(_SIZE)]
    parts = (parts * math.ceil((size or _SIZE) / _SIZE))[: size or _SIZE]
    length = math.hypot(*parts)
    return [part / length for part in parts]


@contextlib.contextmanager
def _installed_subclasses(run: Run, base: type, methods: _Methods) -> Iterator[None]:
    def take_over(cls: type) -> None:
        file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
        if source.is_installed(file) and not cls.__module__.startswith(_RUN_FOR_REAL):
            undo.enter_context(clients.emptied(run, cls))
            for name, method in methods(run, cls).items():
                undo.enter_context(mock.patch.object(cls, name, method, create=True))

    with contextlib.ExitStack() as undo, subclasses_taken_over(base, take_over):
        yield


def _embeddings(run: Run, cls: type) -> dict[str, Any]:
    def one(model: Any, text: str, *_: Any, **__: Any) -> list[float]:
        return vector(text, getattr(model, "dimensions", None))

    def many(model: Any, texts: list[str], *_: Any, **__: Any) -> list[list[float]]:
        return [one(model, text) for text in texts]

    methods: dict[str, Any] = {"embed_query": one, "embed_documents": many}
    return methods | {f"a{name}": awaitable(method) for name, method in methods.items()}


def _vector_store(run: Run, cls: type) -> dict[str, Any]:
    methods: dict[str, Any] = {"embeddings": None}
    for name, function in clients.public_methods(cls):
        title = clients.dotted(cls, name)
        if _BUILDS.match(name):
            methods[name] = classmethod(awaited_like(function, _blank))
        elif "search" in name:
            find = _finding(run, title, scored="score" in name)
            methods[name] = awaited_like(function, find)
        elif name != "as_retriever":
            methods[name] = clients.answering(run, title, function)
    return methods


def _blank(cls: Any, *_: Any, **__: Any) -> Any:
    return cls.__new__(cls)


def _loader(run: Run, cls: type) -> dict[str, Any]:
    load = _finding(run, clients.dotted(cls, "load"), scored=False)
    lazy = {"lazy_load": lambda loader: iter(load(loader))}

    async def alazy_load(loader: Any) -> Any:
        for document in load(loader):
            yield document

    return {"load": load, "aload": awaitable(load), "alazy_load": alazy_load, **lazy}


def _finding(run: Run, name: str, *, scored: bool) -> Callable[..., Any]:
    def usual(pick: Pick) -> list[Any]:
        # What is loaded at the import has to serve every run.
        count = 2 if run.is_import else pick("#", [2, 2, 2, 1, 3, 0])
        texts = [
            pick(f"{place}", [f"Passage {place + 1}.", *run.learnt.words]) for place in range(count)
        ]
        sources = (f"https://example.com/{digest(text) % 100_000}" for text in texts)
        found = [
            {"page_content": text, "metadata": {"source": address}}
            for text, address in zip(texts, sources, strict=True)
        ]
        return [[each, pick("score", [0.5, 0.99, 0.01])] for each in found] if scored else found

    def find(_: Any, *args: Any, **options: Any) -> Any:
        failures.of_service(run, name)
        kind = list[tuple[Document, float]] if scored else list[Document]
        return services.answer(run, name, {"args": args[:1]}, kind, usual)

    return find
