"""Sound graphs that use config, a store, a stream writer, retries or a factory."""

import operator
from typing import Annotated

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START
from langgraph.managed import RemainingSteps
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import StreamWriter
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Visitor(TypedDict):
    name: str


class State(Visitor):
    greeting: str


class Settings(TypedDict):
    salutation: str


def greet(state: State):
    return {"greeting": f"Hello, {state['name']}"}


def greeter(node, context=None):
    return (
        state_graph(State, Visitor, context=context)
        .add_node("greet", node)
        .add_edge(START, "greet")
    )


uncompiled = greeter(greet)


def make_graph():
    return greeter(greet).compile()


def make_builder():
    return greeter(greet)


def make_from_config(config: RunnableConfig):
    return greeter(greet).compile(debug=config.get("configurable", {}).get("debug", False))


def greet_as_configured(state: State, config: RunnableConfig):
    salutation = config.get("configurable", {}).get("salutation", "Hello")
    return {"greeting": f"{salutation}, {state['name']}"}


reads_config = greeter(greet_as_configured, Settings).compile()


def remember(state: State, *, store: BaseStore):
    store.put(("visitors",), "latest", {"name": state["name"]})
    return {"greeting": f"Noted, {store.get(('visitors',), 'latest').value['name']}"}


uses_store = greeter(remember).compile(MemorySaver(), store=InMemoryStore())


def count_visits(state: State, *, store: BaseStore):
    seen = store.get(("visitors",), "count")
    visits = seen.value["visits"] + 1 if seen else 1
    store.put(("visitors",), "count", {"visits": visits})
    return {"greeting": f"You are visitor {visits}"}


remembers_across_runs = greeter(count_visits).compile(store=InMemoryStore())


def greet_with_progress(state: State, writer: StreamWriter):
    writer({"progress": "halfway"})
    return greet(state)


writes_custom_stream = greeter(greet_with_progress).compile()


def greet_aloud(state: State):
    print("greeting", ascii(state["name"]))
    return greet(state)


prints = greeter(greet_aloud).compile()


class Budgeted(State):
    rounds: Annotated[int, operator.add]
    remaining_steps: RemainingSteps


def polish_again(state: Budgeted):
    return "polish" if state["remaining_steps"] > 2 and state["rounds"] < 3 else END


watches_remaining_steps = (
    state_graph(Budgeted, Visitor)
    .add_node("polish", lambda state: {"rounds": 1})
    .add_edge(START, "polish")
    .add_conditional_edges("polish", polish_again, ["polish", END])
    .compile()
)


def fetch_weather(city):
    raise ConnectionError(f"no weather service is set up for {city}")


def greet_with_weather(state: State):
    return {"greeting": f"It is {fetch_weather(state['name'])['sky']} today"}


needs_stub = greeter(greet_with_weather).compile()
