"""Find out by experiment how long a conversation has to be before a graph cuts it."""

from dataclasses import replace
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, convert_to_messages

from properties.audit.core.case import INPUT
from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.generate.conversation import messages_in, text_of, with_messages

_FIRST, _LATEST = "The first message.", "The latest reply."


class Size(NamedTuple):
    """A conversation of so many `turns`, in each of which a person adds so many `letters`."""

    turns: int
    letters: int


# Code that counts messages cuts one of the short ones, and code that counts tokens a later one.
_SIZES = [
    *(Size(turns, 0) for turns in (3, 6, 12, 20, 36)),
    *(Size(4, letters) for letters in (200, 1_000, 4_000, 8_000)),
    *(Size(turns, 8_000) for turns in (10, 20, 36)),
]


def size_when_cut(runner: Runner, history: History) -> Size | None:
    """The first size at which this run loses the start of its conversation, if it ever does."""
    if not _is_cut(runner, history, _SIZES[-1]):
        return None
    return next(size for size in _SIZES if size is _SIZES[-1] or _is_cut(runner, history, size))


def padding(letters: int) -> str:
    return " and so on" * (letters // 10)


def _is_cut(runner: Runner, history: History, size: Size) -> bool:
    graph, start = history.graph, history.start
    if not (given := messages_in(graph, start.input)):
        return False
    filler = padding(size.letters)
    # The latest turn is short, so that it fits into any window.
    turns = [(_FIRST + filler, "Gladly."), *[(filler or "Go on.", "Gladly.")] * (size.turns - 1)]
    earlier: list[Any] = []
    for question, reply in [*turns, ("And then?", _LATEST)]:
        earlier += [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    if isinstance(given[-1], BaseMessage):
        earlier = convert_to_messages(earlier)
    start = replace(start, input=with_messages(graph, start.input, [*earlier, given[-1]]))
    trial = runner.attempt(history.case.with_values({INPUT: start}), detailed=False)
    prompts = [" ".join(map(text_of, asked.request.messages)) for asked in trial.of(ModelCall)]
    if any(_LATEST in prompt and _FIRST not in prompt for prompt in prompts):
        return True
    kept = messages_in(graph, trial.result)
    return bool(kept) and not any(_FIRST in str(message) for message in kept or ())
