"""A chat with long-term memory for each user."""

from typing import Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore

__all__ = ["parse_command", "save_fact", "load_facts", "build_graph"]

WINDOW: int = 5


def parse_command(text: str) -> tuple[str, str, str]:
    """Read a message as (action, topic, value)."""
    keyword, _, rest = text.strip().partition(" ")
    if keyword.lower() == "remember":
        topic, _, value = rest.partition("=")
        if topic.strip() and value.strip():
            return "remember", topic.strip().lower(), value.strip()
    if keyword.lower() == "forget" and rest.strip():
        return "forget", rest.strip().lower(), ""
    return "chat", "", ""


def save_fact(store: BaseStore, user_id: str, topic: str, value: str) -> bool:
    """Save a fact and say whether its topic is new."""
    is_new = store.get(("facts", user_id), topic) is None
    store.put(("facts", user_id), topic, {"value": value})
    return is_new


def load_facts(store: BaseStore, user_id: str) -> list[str]:
    """List a user's facts by topic."""
    items = store.search(("facts", user_id))
    return [f"{item.key}: {item.value['value']}" for item in sorted(items, key=lambda item: item.key)]


def _user(config: RunnableConfig) -> str:
    return config["configurable"].get("user_id", "guest")


def _system(facts: list[str]) -> SystemMessage:
    if not facts:
        return SystemMessage("You are a helpful assistant. Nothing is known about this user.")
    return SystemMessage("You are a helpful assistant. Known facts:\n" + "\n".join(f"- {fact}" for fact in facts))


def build_graph(model: BaseChatModel, store: BaseStore) -> CompiledStateGraph:
    """Build the chat."""

    def choose(state: MessagesState) -> Literal["remember", "forget", "chat"]:
        return parse_command(state["messages"][-1].content)[0]

    def remember(state: MessagesState, config: RunnableConfig) -> dict[str, list[AnyMessage]]:
        _, topic, value = parse_command(state["messages"][-1].content)
        is_new = save_fact(store, _user(config), topic, value)
        return {"messages": [AIMessage(f"Saved {topic}." if is_new else f"Updated {topic}.")]}

    def forget(state: MessagesState, config: RunnableConfig) -> dict[str, list[AnyMessage]]:
        _, topic, _ = parse_command(state["messages"][-1].content)
        namespace = ("facts", _user(config))
        if store.get(namespace, topic) is None:
            return {"messages": [AIMessage(f"Nothing saved about {topic}.")]}
        store.delete(namespace, topic)
        return {"messages": [AIMessage(f"Forgot {topic}.")]}

    def chat(state: MessagesState, config: RunnableConfig) -> dict[str, list[AnyMessage]]:
        system = _system(load_facts(store, _user(config)))
        return {"messages": [model.invoke([system, *state["messages"][-WINDOW:]])]}

    builder = StateGraph(MessagesState)
    for node in (remember, forget, chat):
        builder.add_node(node)
        builder.add_edge(node.__name__, END)
    builder.add_conditional_edges(START, choose)
    return builder.compile(checkpointer=InMemorySaver(), store=store)
