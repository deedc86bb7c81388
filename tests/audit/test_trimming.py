"""A thread is made as long as it takes for the graph to cut it, however the cut is written."""

import functools
from collections import UserList
from unittest import mock

import pytest
from langchain_core.messages import trim_messages
from langgraph.graph import MessagesState

from properties.audit.search import later_turns
from tests.audit.support import brief, chain
from tests.graphs.threads.parts import model


def letters(messages):
    return sum(len(message.content) for message in messages)


shorten = functools.partial(trim_messages, token_counter=letters)


def longest_thread(window):
    def reply(state):
        return {"messages": [model.invoke(window(state["messages"]))]}

    sizes, real = UserList(), later_turns.Threads.long

    def long(threads, size):
        sizes.append(size)
        return real(threads, size)

    with mock.patch.object(later_turns.Threads, "long", long):
        brief(chain(MessagesState, reply), later_turns=True, examples=30)
    return sizes[0] if sizes else None


@pytest.mark.parametrize(
    ("window", "size"),
    [
        (lambda said: said, None),
        (lambda said: said[-1:], None),
        (lambda said: list(reversed(list(reversed(said))[:20])), (12, 0)),
        (lambda said: shorten(said, max_tokens=3_000, start_on="human"), (4, 1_000)),
    ],
    ids=["whole", "last message", "counted", "weighed by a library"],
)
def test_the_size_at_which_a_conversation_is_cut(window, size):
    assert longest_thread(window) == size
