"""A lab's oracles for a grader with a harness of their own: answers, vectors and the comparison."""

import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

from hypothesis import strategies as st
from pydantic_core import to_jsonable_python

from properties import drawing
from properties.authoring import Exactly, Lab, Open, spec_errors
from properties.authoring.oracle import Input, Oracle
from properties.difference import difference
from properties.errors import UsageError
from properties.grading.registry import find_lab
from properties.oracles.answers import agrees, nearest, settle, token
from properties.safe_values import safe_repr

LabName = str | os.PathLike[str]
Vector = dict[str, Any]

_LEAST_DRAWN = 20


def oracle(lab: LabName, function: str, /, **args: Any) -> Any:
    """The expected result of one of a lab's functions, with the reference's open choices.

    The keywords are the function's own parameters, and `catalog` or `risky` where they matter.
    """
    data: Input = {name: args.pop(name) for name in ("catalog", "risky") if name in args}
    return answer(find_lab(lab), function, args, data)


def find_oracle(lab: Lab, function: str) -> Oracle:
    if function not in lab.oracles:
        offered = ", ".join(lab.oracles) or "none"
        raise UsageError(f"Lab {lab.id} has no oracle {function!r}. It has {offered}.")
    return lab.oracles[function]


def answer(lab: Lab, function: str, args: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
    """The expected result in JSON's types."""
    found = find_oracle(lab, function)
    with spec_errors.reported(lab.author_file):
        return settle(found.answer(args, data)).value


def oracle_vectors(
    lab: LabName, *, count: int = 100, seed: int = 0, **options: Any
) -> Iterator[Vector]:
    """`count` vectors, which take the lab's functions in turn. Options: `catalog`, `risky`."""
    found = find_lab(lab)
    offered = {name: each for name, each in found.oracles.items() if each.given is not None}
    each_has = -(-count // max(1, len(offered)))
    series = []
    for name, each in list(offered.items())[:count]:
        with spec_errors.reported(found.author_file, each.function.__code__.co_firstlineno):
            inputs = _inputs(each, options, drawing.derive_seed(seed, name), each_has)
            series.append(list(filter(None, (_vector(each, one, options) for one in inputs))))
    if count and not any(series):
        raise UsageError(f"Lab {found.id} has no vectors: no oracle has arguments to draw.")
    turns = zip(*map(itertools.cycle, filter(None, series)), strict=True)
    yield from itertools.islice(itertools.chain.from_iterable(turns), count)


def assert_vector(vector: Mapping[str, Any], actual: Any) -> None:
    """Raise AssertionError, which says what differs, unless `actual` is right for the vector."""
    try:
        expected, pointers = vector["expected"], set(vector["open"])
    except (KeyError, TypeError):
        raise UsageError(f"A vector has `expected` and `open`: {safe_repr(vector)}") from None
    # Vectors of 0.1.0 have no `exact`, and its manual names the one function instead.
    exact = vector.get("exact", [""] if vector.get("function") == "build_public" else [])

    def marked(part: Any, pointer: str) -> Any:
        if pointer in pointers:
            return Open(part)
        if isinstance(part, list):
            return [marked(item, f"{pointer}/{index}") for index, item in enumerate(part)]
        if not isinstance(part, dict):
            return part
        items = {key: marked(item, f"{pointer}/{token(key)}") for key, item in part.items()}
        if pointer in exact:
            return Exactly(items)
        return {key: item for key, item in items.items() if not isinstance(item, Open)}

    due, given = marked(expected, ""), to_jsonable_python(actual, fallback=safe_repr)
    is_command = isinstance(given, dict) and given.keys() >= {"update", "goto"}
    if is_command and vector.get("call", "node") == "node" and not agrees(due, given):
        given = given["update"]
    if not agrees(due, given):
        raise AssertionError(difference(nearest(due, given), given))


def _inputs(offered: Oracle, data: Mapping[str, Any], seed: int, count: int) -> list[Input]:
    given = offered.given(data) if callable(offered.given) else offered.given
    # Hypothesis starts with its plainest values, so draw twice as many and take those last.
    source = st.fixed_dictionaries(dict(given or {}))
    return [*offered.edges, *drawing.draw(source, seed, max(_LEAST_DRAWN, 2 * count))[::-1]]


def _vector(offered: Oracle, drawn: Input, data: Mapping[str, Any]) -> Vector | None:
    """None where the lab leaves the whole result open, since that vector could not fail."""
    args = {each.name: drawn[each.name] for each in offered.parameters if each.name in drawn}
    right = settle(offered.answer(args if offered.call == "graph" else drawn, data))
    if not right.fixed:
        return None
    vector = {
        "function": offered.function.__name__,
        "args": args,
        "expected": right.value,
        "open": right.open,
        "exact": right.exact,
        "call": offered.call,
        "positional": offered.by_position(drawn),
    }
    return dict(to_jsonable_python(vector))
