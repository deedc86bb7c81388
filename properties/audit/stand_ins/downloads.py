"""Stand in for what a graph fetches to set itself up: models, prompts and tables."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any
from unittest import mock

from langchain_core.messages import HumanMessage
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import RunnableLambda

from properties.audit.stand_ins.patching import once_imported
from properties.audit.stand_ins.retrieval import vector
from properties.audit.stand_ins.rewriting import rewritten

_CHROMA_SIZE = 384


def installed() -> AbstractContextManager[None]:
    patches: dict[str, Callable[[Any], AbstractContextManager[object]]] = {
        "tiktoken.registry": lambda module: rewritten(module.get_encoding, _encoding),
        "chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2": lambda module: mock.patch.object(
            module.ONNXMiniLM_L6_V2, "__call__", _embedded
        ),
        "langsmith.client": lambda module: rewritten(module.Client.pull_prompt, _any_prompt),
    }
    for kind in ("checkpoint", "store"):
        for database in ("postgres", "postgres.aio", "redis"):
            patches[f"langgraph.{kind}.{database}"] = _no_setup
    return once_imported(patches)


def _no_setup(module: Any) -> ExitStack:
    """The audit never uses a graph's own checkpointer or store, so neither needs its tables."""
    patches = ExitStack()
    for cls in (each for each in vars(module).values() if isinstance(each, type)):
        for name in vars(cls).keys() & {"setup", "asetup"}:
            idle = mock.AsyncMock if inspect.iscoroutinefunction(vars(cls)[name]) else mock.Mock
            patches.enter_context(mock.patch.object(cls, name, idle(return_value=None)))
    return patches


@functools.cache
def _encoding(encoding_name: str) -> Any:
    """tiktoken downloads its vocabularies. This one has a token for each byte."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    return sys.modules["tiktoken.core"].Encoding(
        encoding_name, pat_str=r"\s+|\S+", mergeable_ranks=ranks, special_tokens={}
    )


def _embedded(_: Any, input: list[str]) -> Any:
    """Chroma downloads its default model. A stored collection has vectors of that one's size."""
    vectors = [vector(text, _CHROMA_SIZE) for text in input]
    return getattr(sys.modules.get("chromadb.api.types"), "normalize_embeddings", list)(vectors)


def _any_prompt(*_: Any, **__: Any) -> Any:
    """A prompt from the hub, whose variables are not known."""
    return RunnableLambda(lambda values: ChatPromptValue(messages=[HumanMessage(str(values))]))
