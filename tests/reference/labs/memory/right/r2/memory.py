"""Memory lab, with Command and the store taken from the runtime."""

from operator import attrgetter
from typing import Literal

from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command


def _ns(user_id: str) -> tuple[str, str]:
    return "facts", user_id


def parse_command(text: str) -> tuple[str, str, str]:
    head, *tail = text.strip().split(" ", 1)
    match head.lower(), tail:
        case "forget", [topic]:
            return "forget", topic.strip().lower(), ""
        case "remember", [body] if "=" in body:
            topic, value = (part.strip() for part in body.split("=", 1))
            if topic and value:
                return "remember", topic.lower(), value
    return "chat", "", ""


def save_fact(store, user_id: str, topic: str, value: str) -> bool:
    before = store.get(_ns(user_id), topic)
    store.put(_ns(user_id), topic, {"value": value})
    return before is None


def load_facts(store, user_id: str) -> list[str]:
    hits = sorted(store.search(_ns(user_id), limit=100), key=attrgetter("key"))
    return [f"{hit.key}: {hit.value['value']}" for hit in hits]


def _front_desk(state: MessagesState, config: RunnableConfig, runtime: Runtime) -> Command[Literal["talk", "__end__"]]:
    who = config["configurable"].get("user_id", "guest")
    action, topic, value = parse_command(state["messages"][-1].content)
    if action == "chat":
        return Command(goto="talk")
    if action == "remember":
        verb = "Saved" if save_fact(runtime.store, who, topic, value) else "Updated"
    elif runtime.store.get(_ns(who), topic):
        runtime.store.delete(_ns(who), topic)
        verb = "Forgot"
    else:
        verb = "Nothing saved about"
    return Command(update={"messages": [AIMessage(f"{verb} {topic}.")]}, goto=END)


def build_graph(model, store):
    def talk(state: MessagesState, config: RunnableConfig, runtime: Runtime):
        facts = load_facts(runtime.store, config["configurable"].get("user_id", "guest"))
        known = "\n- ".join(["Known facts:", *facts]) if facts else "Nothing is known about this user."
        return {"messages": [model.invoke([SystemMessage(f"You are a helpful assistant. {known}"), *state["messages"][-5:]])]}

    builder = StateGraph(MessagesState)
    builder.add_node("front_desk", _front_desk)
    builder.add_node("talk", talk)
    builder.add_edge(START, "front_desk")
    return builder.compile(store=store, checkpointer=InMemorySaver())
