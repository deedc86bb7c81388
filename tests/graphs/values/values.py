"""`value-used`. Each function builds the faulty graph, or else its sound twin."""

from dataclasses import asdict, dataclass
from typing import Literal

import httpx
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph
from tests.graphs.threads.parts import model


class Request(TypedDict):
    topic: str
    tone: Literal["warm", "dry"]


class Letter(Request, total=False):
    text: str
    tries: int
    printed: bool


def one_node(node, **schemas):
    return state_graph(Letter, Request, **schemas).add_node("write", node).add_edge(START, "write")


def an_input_is_never_read(faulty):
    """The twin names no key either, and hands the whole state to its template."""

    class Brief(Request):
        most_words: int

    class Short(Letter, Brief):
        pass

    def by_key(state):
        return {"text": model.invoke(f"Write about {state['topic']}, {state['tone']}.").content}

    def whole(state):
        return {
            "text": model.invoke("{topic}, {tone}, in {most_words} words.".format(**state)).content
        }

    graph = state_graph(Short, Brief).add_node("write", by_key if faulty else whole)
    return graph.add_edge(START, "write")


@dataclass
class Style:
    width: int = 70


def a_setting_is_never_read(faulty):
    def write(state, runtime):
        settings = {} if faulty else asdict(runtime.context)
        return {"text": model.invoke(f"{state['topic']} {state['tone']} {settings}").content}

    return one_node(write, context=Style)


def a_reply_is_thrown_away(faulty):
    def write(state):
        reply = model.invoke(f"Write about {state['topic']}, {state['tone']}.")
        return {"text": state["topic"] if faulty else reply.content[:1]}

    return one_node(write)


def the_first_draft_is_tried_again(faulty):
    def write(state):
        text = model.invoke(f"Lay out {state['topic']}, {state['tone']}.").content
        return {"text": state.get("text", text) if faulty else text}

    def send(state):
        try:
            httpx.post("http://printer.invalid/jobs", json={"page": state["text"]})
        except httpx.HTTPError:
            return {"tries": state.get("tries", 0) + 1, "printed": False}
        return {"printed": True}

    def route(state):
        return END if state["printed"] or state["tries"] > 2 else "write"

    graph = one_node(write).add_node(send).add_edge("write", "send")
    return graph.add_conditional_edges("send", route, ["write", END])


def the_system_prompt_is_for_one_turn(faulty):
    rules = SystemMessage("Answer as the harbour master would.")

    def chat(state):
        has_begun = any(message.type == "ai" for message in state["messages"])
        prompt = state["messages"] if faulty and has_begun else [rules, *state["messages"]]
        return {"messages": [model.invoke(prompt)]}

    graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
    return graph.compile(checkpointer=MemorySaver())


def a_middleware_replaces_the_instructions(faulty):
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_model_call

    @wrap_model_call
    def with_the_season(request, handler):
        kept = "" if faulty else f"{request.system_prompt}\n"
        return handler(request.override(system_message=SystemMessage(f"{kept}It is winter now.")))

    instructions = "Never promise a berth without a booking."
    return create_agent(model, system_prompt=instructions, middleware=[with_the_season])


def one_node_overwrites_the_conversation(faulty):
    class Talk(TypedDict):
        messages: list[AnyMessage]

    def plan(state):
        return {"messages": [*state["messages"], model.invoke(state["messages"])]}

    def object_(state):
        return {"messages": [*([] if faulty else state["messages"]), HumanMessage("Shorter.")]}

    def route(state):
        return END if state["messages"][-2].content == "Shorter." else "object_"

    graph = StateGraph(Talk).add_node(plan).add_node(object_).add_edge(START, "plan")
    return graph.add_conditional_edges("plan", route, ["object_", END]).add_edge("object_", "plan")
