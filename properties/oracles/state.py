"""Lab `state`: what each reducer, node and graph must give."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from properties.errors import UsageError
from properties.oracles.answers import Exactly, Open, one_of
from properties.oracles.arguments import field

CATALOG: Mapping[str, int] = {"사과": 12, "배": 0, "포도": 7}
RECENT_KEEP = 3
NODES = ("intake", "lookup", "finish")
WRITES: dict[str, tuple[Any, Any, Any]] = {
    "trace": (["intake"], ["lookup"], ["finish"]),
    "sources": (["질문"], ["질문", "재고목록"], ["재고목록"]),
    "used_calls": (1, 1, 1),
    "peak_ms": (4, 17, 9),
    "recent": (["intake"], ["lookup"], ["finish:작성", "finish:검토"]),
}
"""What the three nodes write to each key that has a reducer."""


def add(old: Any, new: Any) -> Any:
    return old + new


def merge_sources(old: Sequence[str] | None, new: Sequence[str]) -> list[str]:
    """Each value once, in the order first seen."""
    both = list(old or ()) + list(new)
    return [value for place, value in enumerate(both) if both.index(value) == place]


def keep_max(old: int, new: int) -> int:
    """The larger of the two."""
    return old if new < old else new


def keep_recent(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The last three of both together."""
    both = list(old) + list(new)
    while len(both) > RECENT_KEEP:
        del both[0]
    return both


REDUCERS: dict[str, Callable[[Any, Any], Any]] = {
    "trace": add,
    "sources": merge_sources,
    "used_calls": add,
    "peak_ms": keep_max,
    "recent": keep_recent,
}


REDUCER_NAMES = {
    "trace": "operator.add",
    "sources": "merge_sources",
    "used_calls": "operator.add",
    "peak_ms": "keep_max",
    "recent": "keep_recent",
}


def final_value(key: str, given: Any = None) -> Any:
    """A key's value after the three nodes, on top of one given in the input."""
    value = type(WRITES[key][0])()
    for write in WRITES[key] if given is None else (given, *WRITES[key]):
        value = REDUCERS[key](value, write)
    return value


def overwrite_demo(names: Sequence[str]) -> dict[str, Any]:
    """Every name is written, and only the last one stays."""
    if not names:
        raise UsageError("The lab leaves overwrite_demo open for no names. Give at least one.")
    return {"writes": list(names), "state_after": [names[-1]]}


def stock(question: str, catalog: Mapping[str, int], prefer: Any = None) -> dict[str, Any]:
    """`target`, `found` and `answer`. Of several keys in the question, `prefer` picks one."""
    named = [name for name in catalog if question.find(name) >= 0]
    if not named:
        return {"target": Open(""), "found": -1, "answer": Open(_sentence("", -1))}
    choices = [
        {"target": name, "found": catalog[name], "answer": _sentence(name, catalog[name])}
        for name in ([prefer] if prefer in named else named)
    ]
    if len(choices) == 1:
        return choices[0]
    return {key: one_of(*(choice[key] for choice in choices)) for key in choices[0]}


def intake(state: Mapping[str, Any], *, catalog: Mapping[str, int] = CATALOG) -> dict[str, Any]:
    """The node's update, for a state with a question."""
    return _update("intake", target=stock(field(state, "question", str), catalog)["target"])


def lookup(state: Mapping[str, Any], *, catalog: Mapping[str, int] = CATALOG) -> dict[str, Any]:
    """The node's update, for a state with a target."""
    target = field(state, "target", str)
    return _update("lookup", found=catalog[target] if target in catalog else -1)  # noqa: SIM401


def finish(state: Mapping[str, Any]) -> dict[str, Any]:
    """The node's update, for a state with a target and what was found."""
    found = field(state, "found", int)
    sentence = _sentence(field(state, "target", str), found)
    return _update("finish", answer=Open(sentence) if found == -1 else sentence)


def build_graph(question: str, *, catalog: Mapping[str, int] = CATALOG) -> dict[str, Any]:
    """What the graph's invoke returns for this question."""
    merged = {key: final_value(key) for key in WRITES}
    return {"question": question, **stock(question, catalog), **merged}


def build_public(question: str, *, catalog: Mapping[str, int] = CATALOG) -> dict[str, Any]:
    """What the public graph's invoke returns for this question."""
    return Exactly(answer=stock(question, catalog)["answer"])


def report() -> dict[str, Any]:
    """The figures of state_report.json."""
    return {
        **{key: final_value(key) for key in ("trace", "sources", "used_calls", "peak_ms")},
        "recent_len": len(final_value("recent")),
        "public_keys": ["answer"],
    }


def _update(node: str, **own: Any) -> dict[str, Any]:
    return own | {key: writes[NODES.index(node)] for key, writes in WRITES.items()}


def _sentence(target: str, found: int) -> str:
    return target + " 재고는 " + str(found) + "개입니다"
