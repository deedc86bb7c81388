"""Sound graphs whose reducers break algebraic laws on purpose, or whose writes look suspect."""

import operator
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Job(TypedDict):
    name: str
    redo: bool


def add_writers(value_type, writes):
    class State(Job):
        value: value_type

    builder = state_graph(State, Job)
    for index, write in enumerate(writes):
        builder.add_node(f"write_{index}", lambda state, write=write: {"value": write(state)})
    return builder


def in_turn(value_type, *writes):
    builder = add_writers(value_type, writes).add_edge(START, "write_0")
    for index in range(1, len(writes)):
        builder.add_edge(f"write_{index - 1}", f"write_{index}")
    return builder.compile()


def side_by_side(value_type, *writes):
    builder = add_writers(value_type, writes)
    for index in range(len(writes)):
        builder.add_edge(START, f"write_{index}")
    return builder.compile()


def merge_or_delete(current, update):
    return {key: value for key, value in (current | update).items() if value is not None}


none_deletes = in_turn(
    Annotated[dict[str, str | None], merge_or_delete],
    lambda state: {"draft": state["name"], "notes": "kept"},
    lambda state: {"draft": None},
)


def merge_or_clear(current, update):
    return current | update if update else {}


empty_clears = in_turn(
    Annotated[dict[str, str], merge_or_clear],
    lambda state: {"cached": state["name"]},
    lambda state: {} if state["redo"] else {"fresh": "yes"},
)


def append_or_override(current, update):
    if isinstance(update, dict) and update.get("type") == "override":
        return update["value"]
    return current + update


sentinel_overrides = in_turn(
    Annotated[list[str], append_or_override],
    lambda state: [state["name"]],
    lambda state: (
        {"type": "override", "value": [*state["value"], "again"]} if state["redo"] else ["more"]
    ),
)


def merge_strictly(current, update):
    for key in current.keys() & update.keys():
        if current[key] != update[key]:
            raise ValueError(f"conflicting values for {key}")
    return current | update


conflict_raises = side_by_side(
    Annotated[dict[str, str], merge_strictly],
    lambda state: {"job": state["name"], "cpu": "ok"},
    lambda state: {"job": state["name"], "disk": "ok"},
)

sliding_window = in_turn(
    Annotated[list[str], lambda current, update: (current + update)[-2:]],
    lambda state: ["opened", state["name"]],
    lambda state: ["worked"],
    lambda state: ["closed"],
)


def push_or_pop(stack, update):
    return stack[:-1] if update == "pop" else [*stack, update]


dialog_stack = in_turn(
    Annotated[list[str], push_or_pop],
    lambda state: "flights",
    lambda state: "hotels",
    lambda state: "pop",
)

latest_wins_in_turn = in_turn(
    Annotated[str, lambda current, update: update], lambda state: "started", lambda state: "done"
)

same_write_in_parallel = side_by_side(
    Annotated[str, lambda current, update: update],
    lambda state: state["name"],
    lambda state: state["name"],
)

parallel_maximum = side_by_side(
    Annotated[int, lambda current, update: max(current, update)],
    lambda state: len(state["name"]),
    lambda state: 3,
)

parallel_any = side_by_side(
    Annotated[bool, operator.or_], lambda state: state["redo"], lambda state: False
)

parallel_nothing_to_add = side_by_side(
    Annotated[list[str], operator.add], lambda state: ["found"], lambda state: []
)

union_handed_back = in_turn(
    Annotated[list[str], lambda current, update: list(dict.fromkeys(current + update))],
    lambda state: ["base", state["name"]],
    lambda state: [*state["value"], "extra"],
)

# Each second write equals the value held, by coincidence and not by echo.
equal_entries = in_turn(
    Annotated[list[str], operator.add], lambda state: ["tick"], lambda state: ["tick"]
)
equal_increments = in_turn(
    Annotated[int, operator.add], lambda state: 1, lambda state: 1, lambda state: 2
)


def extend_a_copy(current, update):
    merged = list(current or [])
    merged.extend(update if isinstance(update, list) else [update])
    return merged


accepts_item_or_list = in_turn(
    Annotated[list[str] | None, extend_a_copy], lambda state: [state["name"]], lambda state: "one"
)
