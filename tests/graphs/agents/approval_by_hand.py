"""An agent that asks with interrupt() before it sends mail."""

from langchain.chat_models import init_chat_model
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import interrupt

CALLS = []


@tool
def send_mail(to: str, body: str) -> str:
    """Send a mail."""
    CALLS.append(("send_mail", to, body))
    return "sent"


model = init_chat_model("anthropic:claude-sonnet-4-5").bind_tools([send_mail])


def secretary(state: MessagesState):
    return {"messages": [model.invoke([SystemMessage("You write mail."), *state["messages"]])]}


def declined(calls):
    return [ToolMessage("Declined.", tool_call_id=call["id"]) for call in calls]


def ask_then_send(state: MessagesState):
    calls = state["messages"][-1].tool_calls
    if interrupt({"question": "Send these?", "mails": [call["args"] for call in calls]}) != "yes":
        return {"messages": declined(calls)}
    return {"messages": [send_mail.invoke(call) for call in calls]}


def send_then_ask(state: MessagesState):
    calls = state["messages"][-1].tool_calls
    results = [send_mail.invoke(call) for call in calls]
    if interrupt({"question": "Send these?", "mails": [call["args"] for call in calls]}) != "yes":
        return {"messages": declined(calls)}
    return {"messages": results}


def build(tools):
    builder = StateGraph(MessagesState)
    builder.add_sequence([("tools", tools), secretary])
    builder.add_edge(START, "secretary")
    builder.add_conditional_edges("secretary", tools_condition, ["tools", END])
    return builder.compile(checkpointer=MemorySaver())


sound = build(ask_then_send)
tool_before_approval = build(send_then_ask)
