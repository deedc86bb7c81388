"""Replies of the corpus, changed to call a tool that has yet to return."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from properties.audit.core.case import Case
from properties.audit.core.events import ModelCall
from properties.audit.core.runner import Runner
from properties.audit.generate import schema_scalars
from properties.audit.generate.from_schema import NoValidValue, is_valid, value_for
from properties.audit.generate.parts import sweeping
from properties.audit.search.corpus import Corpus
from properties.compat.langchain.chat_models import NamedSchema

_MOST_LISTED = 8


class UntriedTools:
    def __init__(self, corpus: Corpus, runner: Runner) -> None:
        self._corpus, self._learnt = corpus, runner.learnt
        self._tries = Counter[tuple[str, str]]()
        self._listed: dict[str, Iterator[dict[str, Any]]] = {}

    def next_case(self, *, most_tries: int) -> Case | None:
        for history in self._corpus.histories:
            for asked in history.of(ModelCall):
                for tool in asked.request.tools:
                    if (arguments := self._arguments(tool, asked.node, most_tries)) is not None:
                        reply = {"tool_calls": [{"name": tool.name, "args": arguments}]}
                        return history.case.with_values({asked.site: reply})
        return None

    def _arguments(self, tool: NamedSchema, node: str, most_tries: int) -> Any:
        tries = self._tries[node, tool.name]
        if tries < most_tries and self._corpus.is_untried(tool.name, node):
            self._tries[node, tool.name] += 1
            with contextlib.suppress(NoValidValue):
                return value_for(tool, sweeping(tries), self._learnt.words)
        if tool.name not in self._listed:
            self._listed[tool.name] = _for_each_listed(tool)
        return next(self._listed[tool.name], None)


def _for_each_listed(tool: NamedSchema) -> Iterator[dict[str, Any]]:
    """A description may list the values that a tool takes, such as the names of its subagents.

    Where a library compares them, no probe shows that.
    """
    with contextlib.suppress(NoValidValue):
        for name in schema_scalars.listed(tool.description)[:_MOST_LISTED]:
            plain = value_for(tool, sweeping(0))
            texts = {key: name for key, value in plain.items() if type(value) is str}
            if texts and is_valid(tool, plain | texts):
                yield plain | texts
