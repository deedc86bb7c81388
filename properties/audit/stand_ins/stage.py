"""Put the stand-ins in place, and give them the script of the current run."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from langsmith import tracing_context

from properties.audit.generate.validators import forget_classes
from properties.audit.stand_ins.models import ScriptedModel
from properties.audit.stand_ins.play import Play
from properties.audit.stand_ins.script import Script
from properties.audit.stand_ins.tools import Toolbox
from properties.compat.langchain.chat_models import models_answered_by
from properties.compat.langchain.tools import tools_supervised_by

_PROVIDERS = (
    "OPENAI AZURE_OPENAI ANTHROPIC GOOGLE GROQ MISTRAL COHERE FIREWORKS TOGETHER DEEPSEEK XAI "
    "OPENROUTER NVIDIA CEREBRAS PPLX UPSTAGE TAVILY EXA SERPER SERPAPI"
)
_PLACEHOLDERS = {f"{provider}_API_KEY": "placeholder" for provider in _PROVIDERS.split()}

# Not a context variable: threads that a node starts itself would not inherit one.
_playing: list[ScriptedModel] = []


def current_model() -> ScriptedModel:
    """The model of the open run. Outside one, as during an import, the simplest script rules."""
    return _playing[-1] if _playing else ScriptedModel((), (), Play())


@contextmanager
def offline(
    real_tools: Collection[str] = (), stubs: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Answer every chat model and stub every tool, then put everything back.

    `real_tools` run for real, and `stubs` gives tools their results. Both go by a tool's name or
    its function's, and a name that no tool has is ignored.
    """
    toolbox = Toolbox(real_tools, stubs or {})
    missing = {name: key for name, key in _PLACEHOLDERS.items() if not os.environ.get(name)}
    forget_classes()
    with (
        patch.dict(os.environ, missing),
        models_answered_by(lambda request: current_model().reply(request)),
        tools_supervised_by(lambda use: toolbox.supervise(use, current_model().play)),
    ):
        yield


@contextmanager
def playing(script: Script, words: Iterable[str] = ()) -> Iterator[Play]:
    """Have `script` decide the replies of one run, its resumes included. Text may be a word."""
    play = Play()
    _playing.append(ScriptedModel(script, sorted(set(words) - {""}), play))
    try:
        with tracing_context(enabled=False):
            yield play
    finally:
        _playing.pop()
