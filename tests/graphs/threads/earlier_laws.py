"""What laws of single turns find in whole threads, and with injected faults."""

import json
import operator
from typing import Annotated

import httpx
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage
from langgraph.graph import END, START, MessagesState
from langgraph.types import RetryPolicy
from typing_extensions import TypedDict

from tests.graphs.schemas import RENAMED, state_graph
from tests.graphs.threads.parts import OFFLINE, in_a_row, model, remembering


class Chat(MessagesState):
    title: str


def text_of(reply):
    if isinstance(reply.content, str):
        return reply.content
    return "".join(block.get("text", "") for block in reply.content)


def titling(client, read):
    def name_chat(state):
        return {"title": read(client.invoke("Name this chat.")).strip()}

    return in_a_row(Chat, MessagesState, name_chat=name_chat).compile()


def reading(client):
    return titling(client, lambda reply: reply.content), titling(client, text_of)


def reply(state):
    return {"messages": [model.invoke(state["messages"])]}


def instructed(**fields):
    def instruct(state):
        return {"messages": [SystemMessage("Be brief.", **fields)]}

    return remembering(in_a_row(MessagesState, None, instruct=instruct, reply=reply))


def titled_by(client):
    def name_chat(state):
        return {"title": text_of(client.invoke("Name this chat."))}

    return in_a_row(Chat, MessagesState, name_chat=name_chat, reply=reply).compile()


def keep_text(state):
    return {"title": f"{state.get('title', '')}chat"}


def keep_words(state):
    return {"title": (state.get("title", "") + "chat").split()}


def send_notice(state):
    httpx.post("http://127.0.0.1:9/notices", json={"text": "An answer is on its way."})


def send_and_reply(state):
    send_notice(state)
    return reply(state)


class Stamped(MessagesState):
    stamps: list[str]


def unstamped(state):
    return {"stamps": []}


def stamp_in_place(state):
    state["stamps"].append("seen")
    return {"stamps": state["stamps"], **reply(state)}


def stamp_a_copy(state):
    return {"stamps": [*state["stamps"], "seen"], **reply(state)}


def retrying(*nodes, state=MessagesState):
    builder = state_graph(state)
    retry = {"retry_policy" if RENAMED else "retry": RetryPolicy(retry_on=Exception)}
    for before, node in zip([START, *(each.__name__ for each in nodes)], nodes, strict=False):
        builder.add_node(node, **retry if node is nodes[-1] else {}).add_edge(before, node.__name__)
    return builder.compile()


class Start(TypedDict):
    quick: bool


class Polishing(Start):
    passes: int


def polishing(passes):
    builder = in_a_row(
        Polishing, Start, polish=lambda state: {"passes": state.get("passes", 0) + 1}
    )
    builder.add_conditional_edges("polish", lambda s: "polish" if s["passes"] < passes else END)
    return builder.compile()


def logging_to_delta(update, reducer):
    from langgraph.channels.delta import DeltaChannel

    class Log(Start):
        log: Annotated[list[str], DeltaChannel(reducer)]

    return in_a_row(Log, Start, first=lambda state: {"log": ["first"]}, second=update).compile()


def concatenated(held, writes):
    return [*held, *(entry for write in writes for entry in write)]


def extended(held, writes):
    for write in writes:
        operator.iadd(held, write)
    return held


def only_new(state):
    return {"log": ["second"]}


def whole_log(state):
    return {"log": [*state["log"], "second"]}


class Checking(Start):
    problems: Annotated[list[str], lambda held, new: [] if new is None else held + new]


def mending(nothing_left):
    builder = in_a_row(Checking, Start, check=lambda state: {"problems": ["too long"]})
    builder.add_node("mend", nothing_left).add_edge("check", "mend")
    builder.add_node("escalate", lambda state: None)
    builder.add_node("publish", lambda state: None)
    builder.add_conditional_edges(
        "mend", lambda state: "escalate" if state["problems"] or not state["quick"] else "publish"
    )
    return builder.compile()


def clear_with_list(state):
    return {"problems": []}


def clear_with_none(state):
    return {"problems": None}


def forget_in_place(state):
    answer = model.invoke(state["messages"])
    state["messages"] = state["messages"][-2:]
    return {"messages": [answer]}


def forget_by_removal(state):
    removed = [RemoveMessage(id=each.id) for each in state["messages"][:-2]]
    return {"messages": [*removed, model.invoke(state["messages"])]}


def recalling(first_question):
    def recall(state):
        return {"messages": [first_question(state["messages"][0])]}

    return remembering(in_a_row(MessagesState, None, recall=recall, reply=reply))


def screened_by(client):
    def screen_and_reply(state):
        verdict = text_of(client.invoke("Is this chat civil?"))
        return {"title": verdict, **reply(state)}

    return in_a_row(Chat, MessagesState, reply=screen_and_reply).compile()


def titled_in_json(unwrap):
    def name_chat(state):
        text = text_of(model.invoke('Name this chat. Reply in JSON: {"title": "..."}'))
        parsed = json.loads(unwrap(text) or "{}")
        return {"title": parsed.get("title") if isinstance(parsed, dict) else None}

    return in_a_row(Chat, MessagesState, name_chat=name_chat).compile()


def unfenced(text):
    return text.removeprefix("```json").removesuffix("```")


thinker = ChatAnthropic(
    model="claude-sonnet-4-0", thinking={"type": "enabled", "budget_tokens": 1024}, **OFFLINE
)
blocks_from_this_provider = reading(thinker)
blocks_from_others = reading(model)
system_prompt_again = instructed(), instructed(id="instructions")
silent_tags = ["nostream", "langsmith:nostream"]
tokens_in_vain = titled_by(model), titled_by(model.with_config(tags=silent_tags))
verdict_in_vain = screened_by(model), screened_by(model.with_config(tags=silent_tags))
json_in_a_fence = titled_in_json(str.strip), titled_in_json(unfenced)
second_turn_crashes = tuple(
    remembering(in_a_row(Chat, MessagesState, keep=node)) for node in (keep_words, keep_text)
)
effect_retried = retrying(send_and_reply), retrying(send_notice, reply)
change_retried = tuple(
    retrying(unstamped, node, state=Stamped) for node in (stamp_in_place, stamp_a_copy)
)
past_usual_limit = polishing(30), polishing(20)
clear_adds = mending(clear_with_list), mending(clear_with_none)
trim_not_returned = tuple(
    remembering(in_a_row(MessagesState, None, reply=node))
    for node in (forget_in_place, forget_by_removal)
)
question_again = recalling(lambda said: HumanMessage(said.content)), recalling(lambda said: said)
if RENAMED:
    delta_echo = logging_to_delta(whole_log, concatenated), logging_to_delta(only_new, concatenated)
    delta_impure = logging_to_delta(only_new, extended), logging_to_delta(only_new, concatenated)
