"""Random sound graphs, and defects to plant in them.

A blueprint is plain data: `{"stages": [...], "asynchronous": bool, "site": int}`. Stages run one
after another, each entered by one node and left by one node. `site` decides where a defect goes.
Every node is reached by some input, and no run takes more than 24 supersteps.
"""

import asyncio
import operator
from copy import deepcopy
from functools import partial
from itertools import pairwise
from typing import Annotated, Literal

from hypothesis import strategies as st
from langgraph.graph import START, add_messages
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from tests.graphs.random_defects import PLANTERS, model
from tests.graphs.schemas import state_graph

MOST_SUPERSTEPS = 18  # With a defect added, still within the oldest default recursion limit.
# A branch reads the flag of its own depth, so nested branches cannot contradict each other.
FLAGS = ("outer", "inner")


class Input(TypedDict):
    outer: bool
    inner: bool
    size: Literal[0, 1, 2, 3]


def highest(current, update):
    return max((value for value in (current, update) if value is not None), default=None)


def union(current, update):
    return sorted({*current, *update})


# Each shared key's annotation, and what the node of a given name writes to it.
CHANNELS = {
    "trail": (Annotated[list[str], operator.add], lambda name: [name]),
    "total": (Annotated[int, operator.add], len),
    "seen": (Annotated[dict[str, int], operator.or_], lambda name: {name: len(name)}),
    "tags": (Annotated[list[str], union], lambda name: [name[-1]]),
    "peak": (Annotated[int | None, highest], lambda name: -len(name)),
    "messages": (Annotated[list, add_messages], lambda name: [("assistant", name)]),
    "latest": (str, str),
}
REDUCED = [key for key in CHANNELS if key != "latest"]


def blueprints():
    stages = _stage_lists(0, 4).filter(lambda stages: _supersteps(stages) <= MOST_SUPERSTEPS)
    return st.fixed_dictionaries(
        {"stages": stages, "asynchronous": st.booleans(), "site": st.integers(0, 30)}
    )


def build(blueprint):
    """The blueprint's `StateGraph`, not compiled."""
    return _Wiring(blueprint["asynchronous"]).graph(blueprint["stages"], "n")


def _stage_lists(depth, longest=2):
    def stage(kind, **fields):
        return st.fixed_dictionaries({"kind": st.just(kind), **fields})

    def writes(keys):
        return st.lists(st.sampled_from(keys), min_size=1, max_size=3, unique=True)

    arm = st.lists(writes(REDUCED), min_size=1, max_size=2)
    kinds = [
        stage("step", writes=writes(list(CHANNELS))),
        stage("fan_out", arms=st.lists(arm, min_size=2, max_size=3)),
        stage("map", writes=writes(REDUCED)),
        stage("consult"),
        stage("ask"),
    ]
    if depth < len(FLAGS):
        inner = _stage_lists(depth + 1)
        flag = st.just(FLAGS[depth])
        kinds += [
            stage("branch", flag=flag, by_command=st.booleans(), then=inner, otherwise=inner),
            stage("loop", most_rounds=st.integers(2, 3), body=inner),
            stage("subgraph", body=inner),
        ]
    return st.lists(st.one_of(kinds), min_size=1, max_size=longest)


def _supersteps(stages):
    def longest_run(stage):
        match stage["kind"]:
            case "fan_out":
                return 2 + max(map(len, stage["arms"]))
            case "map":
                return 3
            case "branch":
                return 2 + max(_supersteps(stage["then"]), _supersteps(stage["otherwise"]))
            case "loop":
                return 2 + stage["most_rounds"] * (_supersteps(stage["body"]) + 1)
            case "subgraph":
                return 1 + _supersteps(stage["body"])
        return 1

    return sum(map(longest_run, stages))


def _update(name, keys):
    return {key: CHANNELS[key][1](name) for key in keys}


class _Wiring:
    """Collects one graph. A stage's method adds its nodes and gives its first and last."""

    def __init__(self, asynchronous):
        self.asynchronous = asynchronous
        self.keys = {key: annotation for key, (annotation, _) in CHANNELS.items()}
        self.nodes = {}
        self.edges = []
        self.routes = []

    def graph(self, stages, name):
        first, _ = self.sequence(stages, name)
        state = TypedDict("State", {**Input.__annotations__, **self.keys})
        # With `Input` as its input, a subgraph starts empty and has nothing to echo.
        builder = state_graph(state, Input)
        for node, action in self.nodes.items():
            builder.add_node(node, action)
        for source, target in [(START, first), *self.edges]:
            builder.add_edge(source, target)
        for source, router, targets in self.routes:
            builder.add_conditional_edges(source, router, targets)
        return builder

    def node(self, name, action):
        async def awaited(state):
            return await asyncio.to_thread(action, state)

        self.nodes[name] = awaited if self.asynchronous else action
        return name

    def writer(self, name, keys=("trail",)):
        return self.node(name, lambda state: _update(name, keys))

    def chain(self, *names):
        self.edges += pairwise(names)
        return names[0], names[-1]

    def sequence(self, stages, name):
        ends = [
            getattr(self, stage["kind"])(stage, f"{name}_{index}")
            for index, stage in enumerate(stages)
        ]
        self.edges += [(before[1], after[0]) for before, after in pairwise(ends)]
        return ends[0][0], ends[-1][1]

    def step(self, stage, name):
        return self.chain(self.writer(name, stage["writes"]))

    def consult(self, stage, name):
        def consult(state):
            try:
                model.invoke("Any news?")
            except Exception as error:
                return {"latest": f"failed: {error}"}
            return {"latest": "consulted"}

        return self.chain(self.node(name, consult))

    def ask(self, stage, name):
        def ask(state):
            return {"trail": ["approved" if interrupt("Approve? (yes/no)") == "yes" else "refused"]}

        return self.chain(self.node(name, ask))

    def fan_out(self, stage, name):
        fork, join = self.writer(f"{name}_fork"), self.writer(f"{name}_join")
        tips = []
        for number, arm in enumerate(stage["arms"]):
            steps = [self.writer(f"{name}_arm{number}_{i}", keys) for i, keys in enumerate(arm)]
            tips.append(self.chain(fork, *steps)[1])
        self.edges.append((tips, join))
        return fork, join

    def map(self, stage, name):
        scatter, gather = self.writer(f"{name}_scatter"), self.writer(f"{name}_gather")
        worker = self.node(
            f"{name}_worker", lambda task: _update(f"{name}_item{task['item']}", stage["writes"])
        )

        def each_item(state):
            return [Send(worker, {"item": item}) for item in range(state["size"])] or gather

        self.routes.append((scatter, each_item, [worker, gather]))
        self.chain(worker, gather)
        return scatter, gather

    def branch(self, stage, name):
        choose, meet = f"{name}_choose", self.writer(f"{name}_meet")
        then = self.sequence(stage["then"], f"{name}_then")
        otherwise = self.sequence(stage["otherwise"], f"{name}_else")
        self.edges += [(then[1], meet), (otherwise[1], meet)]

        def route(state):
            return then[0] if state[stage["flag"]] else otherwise[0]

        if stage["by_command"]:
            self.node(choose, lambda state: Command(update={"trail": [choose]}, goto=route(state)))
            # LangGraph reads a Command's destinations from the node's return annotation.
            self.nodes[choose].__annotations__["return"] = Command[Literal[then[0], otherwise[0]]]
        else:
            self.routes.append((self.writer(choose), route, [then[0], otherwise[0]]))
        return choose, meet

    def loop(self, stage, name):
        rounds = f"{name}_rounds"
        self.keys[rounds] = int
        enter = self.node(f"{name}_enter", lambda state: {rounds: 0})
        count = self.node(f"{name}_count", lambda state: {rounds: state[rounds] + 1})
        leave = self.writer(f"{name}_leave")
        first, last = self.sequence(stage["body"], f"{name}_body")
        self.edges += [(enter, first), (last, count)]

        def again(state):
            return first if state[rounds] < min(state["size"], stage["most_rounds"]) else leave

        self.routes.append((count, again, [first, leave]))
        return enter, leave

    def subgraph(self, stage, name):
        self.nodes[name] = _Wiring(self.asynchronous).graph(stage["body"], name).compile()
        return name, name

    def defect(self, stage, name):
        return stage["planter"](self, name)


def _sites(stages):
    """Each place for one more stage, except in loops, where a node may rightly run twice."""
    for index in range(len(stages) + 1):
        yield stages, index
    for stage in stages:
        if stage["kind"] != "loop":
            for part in ("then", "otherwise", "body"):
                if part in stage:
                    yield from _sites(stage[part])


def plant(planter, blueprint, *, top_level=False):
    planted = deepcopy(blueprint)
    sites = [s for s in _sites(planted["stages"]) if s[0] is planted["stages"] or not top_level]
    stages, index = sites[planted["site"] % len(sites)]
    stages.insert(index, {"kind": "defect", "planter": planter})
    return planted


DEFECTS = {law: partial(plant, planter) for law, planter in PLANTERS.items()}
