"""`value-used`."""

from dataclasses import dataclass

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.graph import MessagesState
from typing_extensions import TypedDict

from properties.audit.core.events import HttpRequest, Instructions, StoreUse
from properties.audit.generate.marking import MARK
from properties.audit.laws.values import value_used
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    graph,
    keeps,
    keys,
    level,
    line,
    only,
    seen,
    violations,
)

DRAFTS = graph(keys(text=str), "draft", "submit")
REPLY = "turn 0/draft#0/model"


def drafting(then, returns=lambda reply: None):
    """A run whose first node asks the model, and its reruns with other replies."""

    def run(case=None):
        reply = case.decisions[REPLY].value["content"] if case else "A draft."
        turn = Turn(DRAFTS).node("draft", returns(reply)).model(reply=reply)
        then(turn, reply)
        return turn.end()

    return run(), Rerun(run)


def test_a_reply_that_goes_nowhere():
    history, rerun = drafting(lambda turn, reply: turn.effect("log", "asked"))
    found = only(value_used, history, rerun)
    assert level(found) == "alarm"
    assert found.message.startswith("Node 'draft' asks the model, and the reply goes nowhere")
    kept, _ = drafting(lambda turn, reply: None, lambda reply: {"text": reply})
    assert value_used.confirm(found, history, rerun, seen(history))
    assert not value_used.confirm(found, history, rerun, seen(kept))


def test_a_reply_that_is_read_may_be_printed():
    found = only(value_used, *drafting(lambda turn, reply: turn.reads("content")))
    assert level(found) == "hardening"


@pytest.mark.parametrize(
    "then",
    [
        lambda turn, reply: turn.node("submit", {"text": reply[:3]}),
        lambda turn, reply: turn.model(reply, tools=["grade"]),
        lambda turn, reply: turn.tool("save", {"text": reply}),
        lambda turn, reply: turn.event(HttpRequest, "POST", "http://shop/", {"text": reply}),
        lambda turn, reply: turn.event(StoreUse, "put", (), "1", reply, {}),
        lambda turn, reply: turn.node("submit", pauses=reply).answer("ok"),
        lambda turn, reply: turn.compares(reply, "==", "GOOD", False),
    ],
    ids=["the state", "a prompt", "a tool", "a service", "the store", "a person", "a condition"],
)
def test_a_reply_that_is_put_to_use(then):
    assert keeps(value_used, *drafting(then))


def trying(attempt, second="Another draft."):
    """Two rounds of a draft and a try. `attempt` gets the first reply and the latest."""
    turn = Turn(DRAFTS)
    for reply in ("A draft.", second):
        turn.node("draft", {"text": reply}).model(reply=reply)
        attempt(turn.node("submit"), "A draft.", reply)
    return turn.end()


def runs_the_first(turn, first, latest):
    turn.effect("run", first)


def posts_the_first(turn, first, latest):
    turn.event(HttpRequest, "POST", "http://judge/?try=1", {"code": first})


@pytest.mark.parametrize(
    ("attempt", "call"),
    [
        (runs_the_first, "run with ['A draft.']"),
        (posts_the_first, "POST http://judge/ with {'code': 'A draft.'}"),
    ],
)
def test_a_new_reply_is_not_what_is_tried(attempt, call):
    assert only(value_used, trying(attempt), Rerun(trying(attempt, MARK))).message == (
        "Node 'draft' asks the model again after a try, but its new reply is not what is tried: "
        f"node 'submit' calls {call} as before."
    )


def test_a_new_reply_that_only_happened_to_be_the_same():
    def runs_the_latest(turn, first, latest):
        turn.effect("run", latest)

    history = trying(runs_the_latest, "A draft.")
    assert keeps(value_used, history, Rerun(trying(runs_the_latest, MARK)))
    assert keeps(value_used, history, Rerun(due=False))


CHAT = graph(MessagesState, "agent")
RULES, MORE = "Never promise a refund.", "Answer in French, please."


def instructing(prompt, *texts):
    turn = Turn(CHAT).node("agent")
    for number, text in enumerate(texts):
        turn.event(Instructions, text, f"middleware.py:{number}")
    return turn.model([("system", prompt)], tools=["look"]).end()


def test_instructions_that_a_middleware_replaces():
    history = instructing(MORE, RULES, MORE)
    found = only(value_used, history)
    assert found.location == "middleware.py:1" and found.message == (
        f"The instructions {RULES!r} are set up for the model of node 'agent', and a middleware "
        "replaces them before it is called."
    )
    assert value_used.confirm(found, history, Rerun(), seen(history))
    assert not value_used.confirm(found, history, Rerun(), seen(history, instructing(RULES)))


def test_instructions_that_arrive():
    both = f"{RULES}\n{MORE}"
    assert keeps(value_used, instructing(both, RULES, both))
    assert keeps(value_used, instructing("You serve Ann today.", "You serve {name} today.", MORE))
    assert keeps(value_used, instructing("Choose the tools to offer.", RULES))


@pytest.mark.parametrize(("later", "is_cut"), [([], True), ([SystemMessage(RULES)], False)])
def test_a_system_prompt_that_a_later_turn_lacks(later, is_cut):
    first = Turn(CHAT).node("agent").model([SystemMessage(RULES), "Hi"]).end()
    second = Turn(CHAT, after=first).node("agent").model([*later, AIMessage("Hi"), "More"]).end()
    assert [found.about for found in violations(value_used, second)] == [
        ("system prompt", "agent")
    ] * is_cut


PLAIN_CHAT = graph(keys(messages=list), "agent", "tools")
HELLO, NOTE = HumanMessage("Hello"), HumanMessage("A note.")


def overwriting(written, asks_again=True, is_summary=False):
    turn = Turn(PLAIN_CHAT, {"messages": [HELLO]})
    turn.node("agent", {"messages": [HELLO, AIMessage("Hi")]}).model([HELLO])
    turn.node("tools", {"messages": written})
    if is_summary:
        turn.model()
    if asks_again:
        turn.node("agent").model(written)
    return violations(value_used, turn.end(), Rerun(due=False))


def test_one_node_overwrites_the_conversation():
    [found] = overwriting([NOTE])
    assert found.message == (
        "Node 'tools' overwrites the conversation in 'messages', which other nodes add to. The "
        "next prompt has lost 2 earlier messages."
    )


def test_a_conversation_that_is_kept_cleared_summarised_or_over():
    assert not overwriting([HELLO, NOTE])
    assert not overwriting([])
    assert not overwriting([NOTE], is_summary=True)
    assert not overwriting([NOTE], asks_again=False)


class Request(TypedDict):
    topic: str
    most_words: int


class Essay(Request):
    essay: str


@dataclass
class Settings:
    width: int = 3


def write(state):
    return {"essay": state["topic"]}


def counts_words(state):
    return state["most_words"]


def essay(**schemas):
    shape = graph(Essay, write, **{"inputs": Request, **schemas})
    return Turn(shape, {"topic": "bees", "most_words": 5}).node("write")


def test_an_input_that_nothing_reads():
    history = essay().end()
    found = only(value_used, history, ALIKE)
    assert (level(found), line(found)) == ("alarm", "most_words: int")
    assert found.message.startswith("Nothing reads 'most_words', which the input declares")
    assert value_used.confirm(found, history, Rerun(history), seen(history))


def test_it_has_to_be_unread_on_every_path_once_every_node_has_run():
    history = essay().end()
    found = only(value_used, history, ALIKE)
    for other in (Turn(history.graph).end(), essay().reads("most_words").end()):
        assert not value_used.confirm(found, history, Rerun(history), seen(other))


def test_an_input_that_is_read_with_the_whole_state():
    history = essay().end()

    def formatting(prepare):
        "{topic}".format(**prepare(history.trace.calls[0], history.start.input))
        return history

    assert keeps(value_used, history, Rerun(formatting))


def test_an_input_that_another_graph_reads_is_hardening():
    history = essay().end()
    assert level(only(value_used, history, Rerun(history, own=[counts_words]))) == "hardening"


def test_a_graph_that_reads_no_input_still_has_to_be_given_one():
    history = Turn(graph(Essay, "idle", inputs=Request)).node("idle").end()
    assert [level(found) for found in violations(value_used, history, ALIKE)] == ["hardening"] * 2


def test_a_setting_that_nothing_reads():
    history = essay(inputs=None, context=Settings).end()
    found = only(value_used, history, ALIKE)
    assert (level(found), found.about) == ("alarm", ("unread", "the context", "width"))
    assert keeps(value_used, essay(inputs=None, context=Settings).reads("width").end())
