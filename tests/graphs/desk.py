"""A refund desk, and the threads that it has had in production."""

import zlib
from typing import Annotated, Literal, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import add_messages
from langgraph.types import Command, interrupt
from pydantic import BaseModel

REPLIES = []


class Production(BaseChatModel):
    """Outside an audit, it says what `REPLIES` holds."""

    _llm_type = property(lambda _: "production")

    def _generate(self, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=REPLIES.pop(0))])

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **options)


model = Production()


def says(text="", tool=None, **arguments):
    calls = [{"name": tool, "args": arguments, "id": "call-1"}] if tool else []
    return AIMessage(text, tool_calls=calls, response_metadata={"finish_reason": "stop"})


def is_sealed(*values):
    """A checksum, which no search can reverse. It holds for the values of the thread `rare`."""
    return zlib.crc32(repr(values).encode()) == zlib.crc32(repr(RARE[: len(values)]).encode())


RARE = tuple(text[::-1] for text in ("1774-RO", "retteb ,sey", "htuos"))


def refund(order: str, note: str):
    """Refund an order."""


class Chat(TypedDict):
    messages: Annotated[list, add_messages]


def desk(pay=lambda *values: "paid", prompt="Help.", name="agent", nested=False):
    def agent(state):
        asked = [SystemMessage(prompt), *state["messages"]]
        return {"messages": [model.bind_tools([refund]).invoke(asked)]}

    def approve(state, config):
        calls = state["messages"][-1].tool_calls
        answer = interrupt("Pay? (yes/no)")
        region = config["configurable"].get("region")
        act = (lambda *_: "refused") if answer == "no" else pay
        results = [(act(call["args"]["order"], answer, region), call["id"]) for call in calls]
        return {"messages": [ToolMessage(text, tool_call_id=id) for text, id in results]}

    builder = StateGraph(Chat).add_node(name, agent).add_node(approve).add_edge(START, name)
    builder.add_conditional_edges(
        name, lambda state: "approve" if state["messages"][-1].tool_calls else END
    )
    builder.add_edge("approve", name)
    if nested:
        return StateGraph(Chat).add_node("desk", builder.compile()).add_edge(START, "desk")
    return builder


def fails_when_sealed(*values):
    if is_sealed(*values):
        raise LookupError("no such ledger")
    return "paid"


def holds_when_sealed(*values):
    return "held" if is_sealed(*values) else "paid"


def run(builder, saver, id, *requests, replies=(), **settings):
    REPLIES[:] = replies
    graph = builder.compile(checkpointer=saver)
    for request in requests:
        graph.invoke(request, {"configurable": {"thread_id": id, **settings}})
    assert not REPLIES


def writes(text):
    return {"messages": [("user", text)]}


def fill(saver, **how):
    """Three threads. Whatever names Haneul is private."""
    order, answer, region = RARE
    run(desk(**how), saver, "chat", writes("I am Haneul"), replies=[says("Hello, Haneul")])
    asks = says("One moment, Haneul", "refund", order=order, note="for Haneul")
    requests = writes("Haneul here"), writes("Refund it, says Haneul"), Command(resume=answer)
    replies = [says("Hi Haneul"), asks, says("Done, Haneul")]
    run(desk(**how), saver, "rare", *requests, replies=replies, region=region, name="Haneul")
    asks = says(tool="refund", order="OR-1", note="Haneul")
    run(desk(**how), saver, "waiting", writes("Haneul again"), replies=[asks])


class Triage(BaseModel):
    queue: Literal["sales", "billing", "legal"]
    reference: str


class Ticket(TypedDict, total=False):
    text: str
    team: str
    reference: str
    draft: str
    status: str


def tickets(send=lambda *values: None):
    """No reply is stored as a message."""

    def triage(state):
        found = model.with_structured_output(Triage).invoke(state["text"])
        return {"team": found.queue, "reference": found.reference}

    def draft(state):
        return {"draft": model.invoke("Answer it.").content}

    def review(state):
        verdict = model.invoke("Is it polite?").content
        send(state["reference"], state["draft"], state["team"], verdict)
        return {"status": "reviewed"}

    builder = StateGraph(Ticket).add_node(triage).add_node("write", draft).add_node(review)
    return builder.add_edge(START, "triage").add_edge("triage", "write").add_edge("write", "review")
