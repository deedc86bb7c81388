"""Lab `stream`: every event of every stream mode, worked out from the text alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from properties.oracles.answers import Linked, Open, one_of
from properties.oracles.arguments import field

DECISION, TODO = "결정", "하기로"
SUPERSTEPS = (("split",), ("actions", "keypoints"), ("compose",))
MERGED_ORDER = ["split", "actions", "keypoints", "compose"]
OTHER_ORDER = ["split", "keypoints", "actions", "compose"]
_OTHER_SEPARATORS = set("\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")


def physical_lines(text: str) -> list[str]:
    """Every line, blank ones too. What follows the final line end is no line."""
    *ended, rest = text.split("\n")
    return [line.removesuffix("\r") for line in ended] + ([rest] if rest else [])


def updates(text: str) -> dict[str, dict[str, Any]]:
    """What each node writes."""
    lines = [line for line in physical_lines(text) if line and not line.isspace()]
    points, todos = _containing(DECISION, lines), _containing(TODO, lines)
    written = {
        "split": {"lines": _loosely(lines, text)},
        "keypoints": {"points": _loosely(points, text)},
        "actions": {"todos": _loosely(todos, text)},
        "compose": {"summary": _counted(_summary(len(points), len(todos)), text)},
    }
    return {node: {**update, "trace": [node]} for node, update in written.items()}


def split(state: Mapping[str, Any]) -> dict[str, Any]:
    """The node's update, for a state with a text."""
    return updates(field(state, "text", str))["split"]


def keypoints(state: Mapping[str, Any]) -> dict[str, Any]:
    """The node's update, for a state with lines."""
    points = _containing(DECISION, field(state, "lines", Sequence[str]))
    return {"points": _loosely(points, ""), "trace": ["keypoints"]}


def actions(state: Mapping[str, Any]) -> dict[str, Any]:
    """The node's update, for a state with lines."""
    todos = _containing(TODO, field(state, "lines", Sequence[str]))
    return {"todos": _loosely(todos, ""), "trace": ["actions"]}


def compose(state: Mapping[str, Any]) -> dict[str, Any]:
    """The node's update, for a state with points and todos."""
    points, todos = (len(field(state, key, Sequence[str])) for key in ("points", "todos"))
    return {"summary": _summary(points, todos), "trace": ["compose"]}


def start(text: str) -> dict[str, Any]:
    """The graph's input."""
    return {"text": text, "trace": []}


def run_values(text: str) -> list[dict[str, Any]]:
    """The input, then the state after each superstep."""
    written, events = updates(text), [start(text)]
    for nodes in SUPERSTEPS:
        state = dict(events[-1])
        for node in nodes:
            state |= written[node]
        events.append(state | {"trace": events[-1]["trace"] + list(nodes)})
    return events


def run_updates(text: str) -> Linked:
    """One event per node. The two parallel ones come in either order."""
    ours, other = (updates_in_order(text, order) for order in (MERGED_ORDER, OTHER_ORDER))
    return _either(ours, other)


def updates_in_order(text: str, order: Sequence[str]) -> list[dict[str, Any]]:
    written = updates(text)
    return [{node: written[node]} for node in order]


def rebuild(text: str) -> dict[str, Any]:
    """The final state, with the parallel names in either order."""
    return run_values(text)[-1] | {"trace": _either_order()}


def rebuild_report(text: str) -> dict[str, Any]:
    """Whether the rebuilt state is the merged one, and the order of each trace."""
    return {
        "same": one_of(True, False),
        "stream_order": _either_order(),
        "merged_order": MERGED_ORDER,
    }


def report_for_order(order: Sequence[str]) -> dict[str, Any]:
    """`rebuild_report`, once it is known how the updates arrived."""
    same = True if list(order) == MERGED_ORDER else one_of(True, False)
    return {"same": same, "stream_order": list(order), "merged_order": MERGED_ORDER}


def run_debug(text: str) -> dict[int, list[str]]:
    """The nodes of each superstep. JSON makes strings of the integer keys."""
    return {number: list(nodes) for number, nodes in enumerate(SUPERSTEPS, start=1)}


def run_multi(text: str) -> list[tuple[str, Any]]:
    """The updates and values events together, each with its mode."""
    events, values = run_updates(text), run_values(text)
    wholes = (interleave(whole, values) for whole in events.wholes)
    return Linked(interleave(events, values), wholes)


def interleave(update_events: Sequence[Any], values: Sequence[Any]) -> list[tuple[str, Any]]:
    remaining, events = iter(update_events), [("values", values[0])]
    for nodes, state in zip(SUPERSTEPS, values[1:], strict=True):
        events += [("updates", next(remaining)) for _ in nodes] + [("values", state)]
    return events


def mode_sequence(text: str) -> list[str]:
    """The modes of run_multi's events."""
    return [event[0] for event in run_multi(text)]


def run_custom(text: str) -> list[dict[str, Any]]:
    """The two chunks that compose sends."""
    lines = physical_lines(text)
    return [
        {"stage": "compose", key: _counted(len(_containing(word, lines)), text)}
        for key, word in (("points", DECISION), ("todos", TODO))
    ]


def compare_invoke(text: str) -> dict[str, Any]:
    """How the streams compare with invoke."""
    return {
        "same": True,
        "first_node": MERGED_ORDER[0],
        "values_events": len(SUPERSTEPS) + 1,
        "updates_events": len(MERGED_ORDER),
    }


def _containing(word: str, lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.find(word) >= 0]


def _summary(points: int, todos: int) -> str:
    return "결정 " + str(points) + "건 · 할 일 " + str(todos) + "건"


def _either_order() -> list[Any]:
    return _either(MERGED_ORDER, OTHER_ORDER)


def _either(ours: Sequence[Any], other: Sequence[Any]) -> Linked:
    """Four items, of which the middle two may change places."""
    items = [ours[0], one_of(ours[1], other[1]), one_of(ours[2], other[2]), ours[3]]
    return Linked(items, (ours, other))


def _loosely(lines: Sequence[str], text: str) -> Any:
    """A line may keep or lose the white space around it, the \\r of its line end included."""
    return _counted(
        [_trimmed(line) if line != line.strip() or f"{line}\r" in text else line for line in lines],
        text,
    )


def _trimmed(line: str) -> Open:
    return Open(line, lambda actual: isinstance(actual, str) and actual.strip() == line.strip())


def _counted(value: Any, text: str) -> Any:
    """What rests on where lines end is open when the text has an unusual separator."""
    return Open(value) if _OTHER_SEPARATORS.intersection(text.replace("\r\n", "")) else value
