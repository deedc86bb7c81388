"""Sound graphs with Send, Command, loops and joins."""

import asyncio
import operator
from typing import Annotated, Literal

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START
from langgraph.types import Command, Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Request(TypedDict):
    items: list[str]
    express: bool


class State(Request):
    log: Annotated[list[str], operator.add]
    position: int
    summary: str


def logging_graph(*names):
    builder = state_graph(State, Request)
    for name in names:
        builder.add_node(name, lambda state, name=name: {"log": [name]})
    return builder


def summarise(state):
    return {"summary": " ".join(state["log"])}


def map_reduce():
    def each_item(state):
        return [Send("shout", {"item": item}) for item in state["items"]] or "summarise"

    builder = logging_graph()
    builder.add_sequence([("shout", lambda task: {"log": [task["item"].upper()]}), summarise])
    builder.add_conditional_edges(START, each_item, ["shout", "summarise"])
    return builder.compile()


def finishes_out_of_order():
    """The first node by name, and the first Send, are the last to finish."""

    async def yield_then_log(turns, entry):
        for _ in range(turns):
            await asyncio.sleep(0)
        return {"log": [entry]}

    async def ant(state):
        return await yield_then_log(60, "ant")

    async def zebra(state):
        return await yield_then_log(0, "zebra")

    async def worker(task):
        return await yield_then_log(task["turns"], f"waited {task['turns']}")

    builder = logging_graph().add_node(zebra).add_node(ant).add_node(worker)
    builder.add_edge(START, "zebra").add_edge(START, "ant")
    builder.add_conditional_edges(
        "zebra",
        lambda state: [Send("worker", {"turns": turns}) for turns in (60, 30, 0)],
        ["worker"],
    )
    return builder.compile()


def command_routing():
    def choose(state) -> Command[Literal["courier", "post", "__end__"]]:
        if not state["items"]:
            return Command(update={"summary": "nothing to send"}, goto=END)
        return Command(update={"log": ["chosen"]}, goto="courier" if state["express"] else "post")

    return logging_graph("courier", "post").add_node(choose).add_edge(START, "choose").compile()


def command_sends():
    def hand_out(state) -> Command[Literal["pick"]]:
        return Command(
            update={"log": ["handed out"]},
            goto=[Send("pick", {"item": item}) for item in state["items"]],
        )

    return logging_graph("pick").add_node(hand_out).add_edge(START, "hand_out").compile()


def list_of_commands():
    def write_twice(state):
        return [Command(update={"log": ["first"]}), Command(update={"log": ["second"]})]

    builder = logging_graph().add_sequence([write_twice, summarise])
    return builder.add_edge(START, "write_twice").compile()


def empty_updates():
    def observe(state):
        return None

    def maybe_log(state):
        return {"log": ["express"]} if state["express"] else None

    return logging_graph().add_sequence([observe, maybe_log]).add_edge(START, "observe").compile()


def loop_over_input():
    def take_next(state):
        position = state.get("position", 0)
        return {"position": position + 1, "log": state["items"][position : position + 1]}

    def more(state):
        return state["position"] < min(len(state["items"]), 15)

    builder = logging_graph().add_node(take_next).add_node(summarise).add_edge(START, "take_next")
    builder.add_conditional_edges("take_next", more, {True: "take_next", False: "summarise"})
    return builder.compile()


def long_loop():
    """Needs more steps than the oldest default limit, and says so in its config."""

    def poll(state) -> Command[Literal["poll", "__end__"]]:
        position = state.get("position", 0) + 1
        finished = position >= (2 if state["express"] else 40)
        return Command(update={"position": position}, goto=END if finished else "poll")

    builder = logging_graph().add_node(poll).add_edge(START, "poll")
    return builder.compile().with_config(recursion_limit=60)


def loop_by_command():
    """Nothing but the Command itself tells that this graph has a loop."""

    def review(state):
        position = state.get("position", 0) + 1
        return Command(update={"position": position}, goto="write" if position < 3 else END)

    builder = logging_graph("write").add_node(review)
    return builder.add_edge(START, "write").add_edge("write", "review").compile()


def uneven_branches_joined():
    builder = logging_graph("short", "long", "longer").add_node(summarise)
    builder.add_edge(START, "short").add_edge(START, "long").add_edge("long", "longer")
    return builder.add_edge(["short", "longer"], "summarise").compile()


def join_fed_fully_or_not_at_all():
    builder = logging_graph("weigh", "label", "skip").add_node(summarise)
    builder.add_conditional_edges(
        START,
        lambda state: ["weigh", "label"] if state["items"] else "skip",
        ["weigh", "label", "skip"],
    )
    return builder.add_edge(["weigh", "label"], "summarise").compile()


def join_in_loop():
    builder = logging_graph("fork", "left", "right", "merge")
    builder.add_edge(START, "fork").add_edge("fork", "left").add_edge("fork", "right")
    builder.add_edge(["left", "right"], "merge")
    builder.add_conditional_edges(
        "merge", lambda state: END if len(state["log"]) >= 8 else "fork", ["fork", END]
    )
    return builder.compile()


def exclusive_branches_meet():
    """Only one branch runs, so neither the shared key nor the uneven lengths matter."""
    builder = logging_graph("queue", "deliver")
    builder.add_node("fast", lambda state: {"summary": "fast"})
    builder.add_node("slow", lambda state: {"summary": "slow"})
    builder.add_conditional_edges(
        START, lambda state: state["express"], {True: "fast", False: "queue"}
    )
    builder.add_edge("queue", "slow").add_edge("slow", "deliver").add_edge("fast", "deliver")
    return builder.compile()


def exclusive_parallel_writers():
    builder = logging_graph()
    builder.add_node("air", lambda state: {"summary": "by air"} if state["express"] else None)
    builder.add_node("sea", lambda state: None if state["express"] else {"summary": "by sea"})
    return builder.add_edge(START, "air").add_edge(START, "sea").compile()


def runnable_nodes():
    builder = logging_graph()
    count = RunnableLambda(lambda state: len(state["items"])) | (lambda size: {"position": size})
    return builder.add_node("count", count).add_edge(START, "count").compile()
