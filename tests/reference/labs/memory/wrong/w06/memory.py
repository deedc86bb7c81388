from langchain_core.messages import AIMessage, SystemMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph


def parse_command(text):
    text = text.strip()
    if text.lower().startswith("remember ") and "=" in text:
        parts = text[9:].split("=")
        topic = parts[0].strip().lower()
        value = parts[1].strip()
        if topic != "" and value != "":
            return ("remember", topic, value)
    elif text.lower().startswith("forget "):
        return ("forget", text[7:].strip().lower(), "")
    return ("chat", "", "")


def save_fact(store, user_id, topic, value):
    old = store.get(("facts", user_id), topic)
    store.put(("facts", user_id), topic, {"value": value})
    if old is None:
        return True
    return False


def load_facts(store, user_id):
    found = {}
    for item in store.search(("facts", user_id), limit=1000):
        found[item.key] = item.value["value"]
    lines = []
    for topic in sorted(found):
        lines.append(f"{topic}: {found[topic]}")
    return lines


def build_graph(model, store):
    # one node does everything
    def bot(state, config):
        user = config["configurable"].get("user_id", "guest")
        action, topic, value = parse_command(state["messages"][-1].content)
        if action == "remember":
            if save_fact(store, user, topic, value):
                reply = AIMessage("Saved " + topic + ".")
            else:
                reply = AIMessage("Updated " + topic + ".")
        elif action == "forget":
            if store.get(("facts", user), topic) is not None:
                store.delete(("facts", user), topic)
                reply = AIMessage("Forgot " + topic + ".")
            else:
                reply = AIMessage("Nothing saved about " + topic + ".")
        else:
            facts = load_facts(store, user)
            prompt = "You are a helpful assistant. "
            if len(facts) > 0:
                prompt += "Known facts:"
                for fact in facts:
                    prompt += "\n- " + fact
            else:
                prompt += "Nothing is known about this user."
            reply = model.invoke([SystemMessage(prompt)] + state["messages"][-5:])
        return {"messages": [reply]}

    g = StateGraph(MessagesState)
    g.add_node("bot", bot)
    g.add_edge(START, "bot")
    g.add_edge("bot", END)
    return g.compile(checkpointer=MemorySaver(), store=store)
