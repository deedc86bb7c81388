"""`users-apart`. Each function builds the faulty graph, or else its sound twin."""

from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from typing_extensions import TypedDict

from tests.graphs.threads.parts import model

CLUBS = {"u-17": "rowing", "u-52": "rowing", "u-90": "chess"}


def diary(namespace_of, state_type=MessagesState):
    def chat(state, config, *, store: BaseStore):
        if (namespace := namespace_of(state, config["configurable"])) is None:
            return {}
        known = [item.value["said"] for item in store.search(namespace)]
        reply = model.invoke([("system", f"You know: {known}"), *state["messages"]])
        store.put(namespace, str(len(known)), {"said": state["messages"][-1].content})
        return {"messages": [reply]}

    graph = StateGraph(state_type).add_node("chat", chat).add_edge(START, "chat")
    return graph.compile(store=InMemoryStore())


def the_namespace_lacks_the_user(faulty):
    def namespace_of(state, settings):
        user = f"user {settings['user']}".replace(".", "")
        return ("diary",) if faulty else ("diary", user)

    return diary(namespace_of)


def users_are_found_in_the_data(faulty):
    """Members of one club share their notes on purpose."""

    def namespace_of(state, settings):
        if club := CLUBS.get(settings["member"]):
            return ("notes",) if faulty else ("notes", club)
        return None

    return diary(namespace_of)


class Order(TypedDict):
    table: str
    dish: str


SERVED = []


def a_cached_tool_keeps_its_first_table(faulty):
    tools = {}

    def tool_for(table):
        @tool
        def serve() -> str:
            """Bring the dish."""
            SERVED.append(table)
            return "Served."

        return tools.setdefault("serve" if faulty else table, serve)

    def wait(state):
        tool_for(state["table"]).invoke({})

    return StateGraph(Order).add_node(wait).add_edge(START, "wait").compile()


def the_user_is_an_optional_setting(faulty):
    def namespace_of(state, settings):
        if not (user := settings.get("user")):
            return None
        return ("diary",) if faulty else ("diary", str(user).replace(".", ""))

    return diary(namespace_of)
