import re

from langchain_core.messages import AIMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph

REMEMBER = re.compile(r"remember ([^=]*)=(.*)", re.I | re.S | re.A)
FORGET = re.compile(r"forget (.+)", re.I | re.S | re.A)


class Work(MessagesState):
    """Scratch values, hidden from callers by the input and output schemas."""

    user: str
    action: str
    topic: str
    value: str
    facts: list[str]


def parse_command(text):
    if m := FORGET.fullmatch(text.strip()):
        return "forget", m[1].strip().lower(), ""
    if (m := REMEMBER.fullmatch(text.strip())) and m[1].strip() and m[2].strip():
        return "remember", m[1].strip().lower(), m[2].strip()
    return "chat", "", ""


def save_fact(store, user_id, topic, value):
    existed = bool(store.get(namespace=("facts", user_id), key=topic))
    store.put(namespace=("facts", user_id), key=topic, value={"value": value})
    return not existed


def load_facts(store, user_id):
    pairs = [(i.key, i.value["value"]) for i in store.search(("facts", user_id), limit=100)]
    return ["{}: {}".format(*pair) for pair in sorted(pairs)]


def build_graph(model, store):
    def understand(state: Work, config):
        action, topic, value = parse_command(state["messages"][-1].content)
        return {"user": config["configurable"].get("thread_id", "guest"), "action": action, "topic": topic, "value": value}

    def write(state: Work):
        fresh = save_fact(store, state["user"], state["topic"], state["value"])
        return {"messages": [AIMessage(("Saved {}." if fresh else "Updated {}.").format(state["topic"]))]}

    def erase(state: Work):
        where = ("facts", state["user"])
        if store.get(where, state["topic"]):
            store.delete(where, state["topic"])
            return {"messages": [AIMessage(f"Forgot {state['topic']}.")]}
        return {"messages": [AIMessage(f"Nothing saved about {state['topic']}.")]}

    def recall(state: Work):
        return {"facts": load_facts(store, state["user"])}

    def respond(state: Work):
        text = "You are a helpful assistant. Nothing is known about this user."
        if state["facts"]:
            text = "You are a helpful assistant. Known facts:" + "".join("\n- " + f for f in state["facts"])
        return {"messages": [model.invoke([SystemMessage(text)] + state["messages"][-5:])]}

    flow = StateGraph(Work, input_schema=MessagesState, output_schema=MessagesState)
    for step in (understand, write, erase, recall, respond):
        flow.add_node(step)
    flow.add_edge(START, "understand")
    flow.add_conditional_edges("understand", lambda s: s["action"], {"remember": "write", "forget": "erase", "chat": "recall"})
    flow.add_edge("recall", "respond")
    for last in ("write", "erase", "respond"):
        flow.add_edge(last, END)
    return flow.compile(checkpointer=InMemorySaver(), store=store)
