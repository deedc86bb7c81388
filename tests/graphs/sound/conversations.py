"""Sound graphs over `add_messages`, whose ids differ from run to run."""

from typing import Annotated

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from pydantic import BaseModel


def respond(state: MessagesState):
    return {"messages": [AIMessage(f"I have read {len(state['messages'])} messages")]}


def after_responding(node):
    return (
        StateGraph(MessagesState).add_sequence([respond, node]).add_edge(START, "respond").compile()
    )


def shorthand(state: MessagesState):
    return {"messages": [("user", "thanks"), {"role": "assistant", "content": "welcome"}, "bye"]}


def lone_message(state: MessagesState):
    return {"messages": HumanMessage("one message, not in a list")}


def forget_old(state: MessagesState):
    return {"messages": [RemoveMessage(id=message.id) for message in state["messages"][:-1]]}


def redact_last(state: MessagesState):
    return {"messages": [AIMessage("[redacted]", id=state["messages"][-1].id)]}


def return_history(state: MessagesState):
    """Not an echo: messages that are handed back replace themselves by id."""
    return {"messages": [*state["messages"], AIMessage("anything else?")]}


shorthand_messages = after_responding(shorthand)
single_message = after_responding(lone_message)
removes_messages = after_responding(forget_old)
edits_by_id = after_responding(redact_last)
returns_history = after_responding(return_history)

specialist = after_responding(lone_message)
shared_with_subgraph = (
    StateGraph(MessagesState)
    .add_sequence([respond, ("specialist", specialist)])
    .add_edge(START, "respond")
    .compile()
)


class Panel(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]


panel = StateGraph(Panel)
panel.add_node("optimist", lambda state: {"messages": [AIMessage("yes")]})
panel.add_node("sceptic", lambda state: {"messages": [AIMessage("no")]})
panel.add_edge(START, "optimist")
panel.add_edge(START, "sceptic")
parallel_messages = panel.compile()

message_list = (
    StateGraph(Annotated[list[AnyMessage], add_messages])
    .add_node("acknowledge", lambda messages: AIMessage(f"{len(messages)} received"))
    .add_edge(START, "acknowledge")
    .compile()
)
