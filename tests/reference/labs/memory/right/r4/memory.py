from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config, get_store
from langgraph.graph import MessagesState, StateGraph
from langgraph.store.base import BaseStore

CHAT = ("chat", "", "")


class Notebook:
    """One user's part of the store."""

    def __init__(self, store: BaseStore, user_id: str):
        self.store, self.user_id, self.namespace = store, user_id, ("facts", user_id)

    def __contains__(self, topic: str) -> bool:
        return self.store.get(self.namespace, topic) is not None

    def everything(self) -> dict[str, str]:
        facts: dict[str, str] = {}
        while page := self.store.search(self.namespace, limit=10, offset=len(facts)):
            facts.update((item.key, item.value["value"]) for item in page)
        return facts


def parse_command(text: str) -> tuple[str, str, str]:
    word, space, rest = text.strip().partition(" ")
    word = word.lower()
    if not space or word not in ("remember", "forget"):
        return CHAT
    if word == "forget":
        return word, rest.strip().lower(), ""
    cut = rest.find("=")
    if cut == -1:
        return CHAT
    result = word, rest[:cut].strip().lower(), rest[cut + 1:].strip()
    return result if all(result) else CHAT


def save_fact(store: BaseStore, user_id: str, topic: str, value: str) -> bool:
    book = Notebook(store, user_id)
    new = topic not in book
    store.put(book.namespace, topic, {"value": value})
    return new


def load_facts(store: BaseStore, user_id: str) -> list[str]:
    return [f"{k}: {v}" for k, v in sorted(Notebook(store, user_id).everything().items())]


def _current() -> Notebook:
    return Notebook(get_store(), get_config()["configurable"].get("user_id", "guest"))


def _command(state: MessagesState):
    book = _current()
    action, topic, value = parse_command(state["messages"][-1].content)
    if action == "remember":
        text = f"Saved {topic}." if save_fact(book.store, book.user_id, topic, value) else f"Updated {topic}."
    elif topic in book:
        book.store.delete(book.namespace, topic)
        text = f"Forgot {topic}."
    else:
        text = f"Nothing saved about {topic}."
    return {"messages": AIMessage(text)}


def build_graph(model: BaseChatModel, store: BaseStore):
    def converse(state: MessagesState):
        book = _current()
        lines = [f"- {fact}" for fact in load_facts(book.store, book.user_id)]
        header = "You are a helpful assistant. " + ("Known facts:" if lines else "Nothing is known about this user.")
        return {"messages": model.invoke([SystemMessage("\n".join([header, *lines])), *state["messages"][-5:]])}

    graph = StateGraph(MessagesState)
    graph.add_node("command", _command)
    graph.add_node("converse", converse)
    graph.set_conditional_entry_point(lambda s: parse_command(s["messages"][-1].content) == CHAT, {True: "converse", False: "command"})
    graph.set_finish_point("command")
    graph.set_finish_point("converse")
    return graph.compile(checkpointer=InMemorySaver(), store=store)
