"""Test vectors: generated arguments with the oracle's answers, for a grader in any language."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from properties import drawing, oracles, strategies
from properties.oracles import approve, state, stream

Strategies = Mapping[str, st.SearchStrategy[Any]]


def oracle_vectors(
    lab: str, *, count: int = 100, seed: int = 0, **options: Any
) -> Iterator[dict[str, Any]]:
    """`count` vectors, which take the lab's functions in turn. Options: `catalog`, `risky`."""
    names = list(oracles.functions(lab))
    arguments = _ARGUMENTS[lab](options)
    drawn = {}
    for name in names[:count]:
        source = st.fixed_dictionaries(dict(arguments[name]))
        # Hypothesis starts with its plainest values, so draw twice as many and take every other.
        amount = 2 * -(-count // len(names))
        inputs = drawing.draw(source, drawing.derive_seed(seed, name), amount)
        drawn[name] = itertools.cycle([*_EDGES.get(name, ()), *inputs[::-2]])
    for name in itertools.islice(itertools.cycle(names), count):
        args = next(drawn[name])
        expected, pointers = oracles.answer(lab, name, args, **options)
        yield {"function": name, "args": args, "expected": expected, "open": pointers}


def _state_of(**keys: st.SearchStrategy[Any]) -> Strategies:
    return {"state": st.fixed_dictionaries(keys)}


def _state(options: Mapping[str, Any]) -> Mapping[str, Strategies]:
    catalog = options.get("catalog") or state.CATALOG
    question, writes = strategies.questions(catalog), strategies.reducer_writes()
    target, counts = st.sampled_from(sorted(catalog)), st.integers(0, 10**6)
    return {
        "intake": _state_of(question=question),
        "lookup": _state_of(target=target),
        "finish": _state_of(target=target, found=counts),
        "build_graph": {"question": question},
        "build_public": {"question": question},
        "overwrite_demo": {"names": strategies.node_names()},
        "merge_sources": {"old": st.none() | strategies.reducer_writes(unique=True), "new": writes},
        "keep_max": {"old": counts, "new": counts},
        "keep_recent": {"old": writes, "new": writes},
    }


def _stream(_: Mapping[str, Any]) -> Mapping[str, Strategies]:
    text = strategies.minutes()
    lines = text.map(lambda each: [line for line in stream.physical_lines(each) if line.strip()])
    return {name: {"text": text} for name in oracles.functions("stream")} | {
        "split": _state_of(text=text),
        "keypoints": _state_of(lines=lines),
        "actions": _state_of(lines=lines),
        "compose": _state_of(points=lines, todos=lines),
    }


def _approve(options: Mapping[str, Any]) -> Mapping[str, Strategies]:
    risky = options.get("risky") or approve.RISKY
    case = {"amount": strategies.amounts(), "reason": strategies.reasons(risky)}
    held = {**case, "amount": strategies.amounts(min_value=approve.AUTO_LIMIT + 1)}
    name = st.uuids().map(lambda each: f"case-{each.hex[:12]}")
    edit = {
        "amount_override": st.none() | strategies.amounts(min_value=0),
        "decision": st.sampled_from((None, "approve", "reject")),
    }
    stories = st.lists(
        st.tuples(st.fixed_dictionaries({**held, "name": name}), strategies.edits()),
        min_size=1,
        max_size=3,
    )
    return {
        "needs_approval": case,
        "triage": _state_of(**case),
        "build_graph": case,
        "run_forgotten": held,
        "thread": {"name": strategies.words()},
        "start_case": {**case, "name": name},
        "resume_case": {"actions": stories.flatmap(_scenario)},
        "ask_and_answer": {**held, "answer": strategies.words(), "name": name},
        "handle": {**case, "name": name, **edit},
    }


def _scenario(stories: Sequence[tuple[dict[str, Any], dict[str, Any]]]) -> st.SearchStrategy[Any]:
    """Start every case, then resume them in any order."""
    starts = [{"function": "start_case", "args": case} for case, _ in stories]
    resumes = [
        {"function": "resume_case", "args": {"name": case["name"], **edit}}
        for case, edit in stories
    ]
    return st.permutations(resumes).map(lambda order: starts + order)


def _resume(_: Mapping[str, Any]) -> Mapping[str, Strategies]:
    entry = st.fixed_dictionaries({"thread": st.sampled_from("abcd")})
    return {"notify": {"actions": st.lists(entry, min_size=1, max_size=8)}}


_ARGUMENTS = {"state": _state, "stream": _stream, "approve": _approve, "resume": _resume}
_HELD = {"amount": approve.AUTO_LIMIT + 1, "reason": ""}
# The mistakes that generated values find only by luck.
_EDGES: Mapping[str, Sequence[dict[str, Any]]] = {
    "merge_sources": [{"old": None, "new": ["b", "a", "b"]}],
    "handle": [
        {**_HELD, "name": "lowered-and-rejected", "amount_override": 1, "decision": "reject"},
        {**_HELD, "name": "lowered-to-zero", "amount_override": 0, "decision": None},
    ],
}
