"""Two steps in a row: the first answers commands, the second answers whatever is left."""

from functools import partial

from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore

PROMPT = ChatPromptTemplate([("system", "You are a helpful assistant. {memory}"), ("placeholder", "{recent}")])


def _after(keyword, text):
    size = len(keyword) + 1
    return text[size:].strip() if text[:size].lower() == keyword + " " else ""


def parse_command(text):
    text = text.strip()
    topic, _, value = map(str.strip, _after("remember", text).partition("="))
    if topic and value:
        return "remember", topic.lower(), value
    topic = _after("forget", text)
    return ("forget", topic.lower(), "") if topic else ("chat", "", "")


def save_fact(store, user_id, topic, value):
    place = (("facts", user_id), topic)
    previous = store.get(*place)
    store.put(*place, dict(value=value))
    return previous is None


def load_facts(store, user_id):
    items = list(store.search(("facts", user_id), limit=200))
    items.sort(key=lambda item: item.key)
    return [item.key + ": " + str(item.value["value"]) for item in items]


def _user_of(config):
    settings = config["configurable"]
    return settings["user_id"] if "user_id" in settings else "guest"


def update_memory(state: MessagesState, config: RunnableConfig, *, store: BaseStore):
    action, topic, value = parse_command(state["messages"][-1].content)
    user = _user_of(config)
    if action == "remember":
        return {"messages": [("ai", f"{'Saved' if save_fact(store, user, topic, value) else 'Updated'} {topic}.")]}
    if action == "forget":
        if not store.get(("facts", user), topic):
            return {"messages": [("ai", f"Nothing saved about {topic}.")]}
        store.delete(("facts", user), topic)
        return {"messages": [("ai", f"Forgot {topic}.")]}
    return {}


def answer(state: MessagesState, config: RunnableConfig, *, store: BaseStore, chain):
    if state["messages"][-1].type == "ai":
        return {}
    facts = load_facts(store, _user_of(config))
    memory = "Known facts:\n- " + "\n- ".join(facts) if facts else "Nothing is known about this user."
    return {"messages": [chain.invoke({"memory": memory, "recent": state["messages"][-5:]})]}


def build_graph(model, store):
    steps = [("update_memory", update_memory), ("answer", partial(answer, chain=PROMPT | model))]
    builder = StateGraph(MessagesState).add_sequence(steps)
    builder.add_edge(START, "update_memory")
    return builder.compile(checkpointer=InMemorySaver(), store=store)
