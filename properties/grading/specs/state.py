"""Lab `state`: state is a set of merge rules."""

import functools
from collections.abc import Mapping
from typing import Any

from hypothesis import strategies as st

from properties import strategies
from properties.authoring import (
    STAND_INS,
    Broken,
    Exactly,
    Lab,
    Open,
    Submission,
    expect,
    one_of,
    require,
)
from properties.authoring.expect import expect_result, obeys
from properties.compat.langgraph import graphs
from properties.grading.specs import json_reports, offered, starters
from properties.language import tr, translatable
from properties.oracles import state as oracle
from properties.oracles.answers import agrees
from properties.reducers import algebra
from properties.reducers.folding import StreamedStep, find_divergence
from properties.variations import Written

_QUESTIONS = strategies.questions(STAND_INS)
_WRITES = strategies.reducer_writes()
_SOURCES = strategies.reducer_writes(unique=True)
_COUNTS = st.integers(0, 20) | st.integers(0, 10**9)
_OWN_KEY = {"intake": "target", "lookup": "found", "finish": "answer"}
_OWN_HINT = {
    "intake": translatable(
        "`target` is the CATALOG key that the question contains, wherever it stands."
    ),
    "lookup": translatable(
        "`found` is the target's count, and 0 is a count too. Only an unknown item gives -1."
    ),
    "finish": translatable(
        'The answer is exactly f"{target} 재고는 {found}개입니다", whatever the count.'
    ),
}
_KNOWN = STAND_INS[0]
_AWKWARD_QUESTIONS = (f"{STAND_INS[1]} {_KNOWN}", f"a\n{_KNOWN}", "a " * 150 + _KNOWN)


def _catalog(lab: Submission) -> dict[str, int]:
    catalog = lab.module.CATALOG
    is_catalog = isinstance(catalog, Mapping) and all(isinstance(key, str) for key in catalog)
    message = (
        tr("CATALOG is empty.")
        if is_catalog
        else tr("CATALOG is not a mapping of names to counts.")
    )
    hint = tr('Give it at least one item, as in {"사과": 12}.')
    require(is_catalog and catalog, message, hint=hint, blame="CATALOG")
    return dict(catalog)


def _distinct(count: int) -> list[str]:
    return [f"n{number}" for number in range(count, 0, -1)]


LAB = Lab(
    "state",
    "State is a set of merge rules",
    starter=starters.files("state"),
    translated_starter={"ko": starters.files("state", "ko")},
    course_folder="agstate",
    words=lambda lab: sorted(_catalog(lab)),
    error_hints={
        r"Invalid reducer signature": translatable(
            "A reducer takes exactly two arguments: (old, new)."
        ),
        r"no signature found": translatable(
            "LangGraph cannot use the built-in max as a reducer. Write keep_max(old, new) as a "
            "function of your own, and attach that."
        ),
        r"^KeyError|^StopIteration": translatable(
            "A key is read that is not there. If the question names no item, `found` is -1; and a "
            "state key has a value only once a node has written it."
        ),
    },
)

step = LAB.step(
    "Three nodes answer a question",
    names="CATALOG State intake(state) lookup(state) finish(state) build_graph()",
)


@step.property(
    {"question": _QUESTIONS},
    examples=28,
    edges=[{"question": text} for text in (" ", "?", _KNOWN * 2, *_AWKWARD_QUESTIONS)],
    each_word=lambda key: [
        {"question": text} for text in (key, f"a{key}는?", key[:-1], f"{key[:1]} {key[1:]}")
    ],
    hint=translatable(
        "Wire intake → lookup → finish, and return the compiled graph. `target`, `found` and "
        "`answer` have no reducer."
    ),
)
def graph_answers_from_the_catalog(lab: Submission, question: str) -> None:
    """intake, lookup and finish each write their own key, and leave the others alone."""
    lab.require_keys("build_graph", "question", *_OWN_KEY.values())
    catalog = _catalog(lab)
    run = lab.run("build_graph", {"question": question}, nodes=True)
    hint = tr("Wire the graph as START → intake → lookup → finish → END.")
    expect(tr("The order of the nodes"), [node.name for node in run.nodes], oracle.NODES, hint=hint)
    target = run.nodes[0].update.get("target")
    answer = oracle.stock(question, catalog, prefer=target)
    hints = _OWN_HINT
    if answer["found"] == -1 and isinstance(target, str) and target in catalog:
        hint = tr(
            "intake chose {target!r}, which the question does not contain. For such a question, "
            "`target` is no key of CATALOG.",
            target=target,
        )
        hints = {**hints, "lookup": hint}
    settled = ["question"]
    for node in run.nodes:
        hint = tr("Return only the keys that the node changes, never the whole state.")
        for key in settled:
            message = tr(
                "{node} returns {key!r}, which is not its to change.", node=node.name, key=key
            )
            require(key not in node.update, message, hint=hint, blame=node.name)
        own = _OWN_KEY[node.name]
        if not isinstance(answer[own], Open) or own in node.update:
            what, hint = tr("The update of {node}", node=node.name), hints[node.name]
            expect(what, node.update, {own: answer[own]}, hint=hint, blame=node.name)
        if not isinstance(answer[own], Open):
            settled.append(own)
    fixed = {key: value for key, value in answer.items() if not isinstance(value, Open)}
    expect(tr("The result of invoke"), run.emitted("invoke")[0], {"question": question, **fixed})


@step.property(
    {"item": st.sampled_from(STAND_INS), "count": st.integers(0, 10**7)},
    examples=8,
    edges=[{"item": _KNOWN, "count": count} for count in (0, 1, 1000)],
    each_word=lambda key: [{"item": key, "count": 0}],
    hint=_OWN_HINT["lookup"],
)
def any_count_is_reported(lab: Submission, item: str, count: int) -> None:
    """A module that reads its counts from CATALOG is right for other counts too, 0 among them."""
    usual = _catalog(lab)
    with lab.varied_data("CATALOG", {item: count}):
        run = lab.run("build_graph", {"question": item}, nodes=True)
    # A module that copied the counts when it was imported rightly gives the usual one.
    now, before = (
        oracle.stock(item, catalog, prefer=run.nodes[0].update.get("target"))
        for catalog in ({**usual, item: count}, usual)
    )
    for node in run.nodes[1:]:
        own, what = _OWN_KEY[node.name], tr("The update of {node}", node=node.name)
        answer = {own: one_of(now[own], before[own])}
        expect(what, node.update, answer, hint=_OWN_HINT[node.name], blame=node.name)


step = LAB.step("Without a reducer, the last write wins", names="overwrite_demo(names)")


@step.property(
    {"names": strategies.node_names(max_size=6)},
    examples=10,
    edges=[{"names": names} for names in (["b", "a"], ["A", "가 나"], *map(_distinct, (4, 20)))],
    hint=translatable(
        "Chain one node for each name, in the order given, and have each write [its name] to "
        "`seen`."
    ),
)
def last_write_wins(lab: Submission, names: list[str]) -> None:
    """overwrite_demo runs a chain in which each node writes its name over the one before."""
    try:
        result, runs = lab.watch("overwrite_demo", [names], nodes=True)
    except ValueError as error:
        if any(f"'{name}' is already being used as a state key" in str(error) for name in names):
            return  # the lab leaves such a name open
        raise
    run = max(runs, key=lambda each: len(each.nodes))
    hint = tr("`seen` is there to show what happens with no reducer. Remove the Annotated.")
    require("seen" not in graphs.reducers(run.graph), tr("`seen` has a reducer."), hint=hint)
    written = [node.update.get("seen") for node in run.nodes]
    captured = len(names) > 1 and agrees([[names[-1]]] * len(names), written)
    hint = tr(
        "A lambda looks its variable up when it is called, so every node sees the loop's last "
        "name. Bind the name now, with a factory function or `name=name`."
    )
    each_name = [[name] for name in names]
    expect(tr("What the nodes wrote to `seen`"), written, each_name, hint=hint if captured else "")
    require("seen" in graphs.state_keys(run.graph), tr("The demo's state lacks the key 'seen'."))
    hints = {
        "writes": tr("`writes` is the list of names, in the order given."),
        "state_after": tr("`state_after` is the whole list that the graph leaves in `seen`."),
    }
    expect_result("overwrite_demo", result, oracle.overwrite_demo(names), hints)


@step.property(
    {"written": strategies.words()},
    examples=3,
    hint=translatable(
        "Take `state_after` from what invoke returns. Do not work it out from the names."
    ),
)
def demo_reports_its_run(lab: Submission, written: str) -> None:
    """overwrite_demo gives what the graph left in `seen`, also when that is unusual."""
    vary = [Written({"seen": [f"VARIED-{written}"]})]
    result, runs = lab.watch("overwrite_demo", [["p", "q"]], nodes=True, vary=vary)
    left = max(runs, key=lambda each: len(each.nodes)).nodes[-1].update.get("seen")
    expect(tr("The result of overwrite_demo"), result, {"state_after": left})


def _expect_merged(lab: Submission, key: str, question: str, given: Any) -> None:
    """The nodes write what the lab lists, and the graph folds that as the key's reducer does."""
    name = oracle.REDUCER_NAMES[key]
    lab.reducer("build_graph", key, name)
    if key != "trace" and key not in graphs.input_keys(lab.graph("build_graph")):
        given = None
    extra = {} if given is None else {key: given}
    run = lab.run("build_graph", {"question": question, **extra}, nodes=True)
    for node, write in zip(run.nodes, oracle.WRITES[key], strict=False):
        hint = tr(
            "The lab has {node} write exactly {write!r} to `{key}`, whatever is there already.",
            node=node.name,
            write=write,
            key=key,
        )
        what = tr("What {node} writes to {key!r}", node=node.name, key=key)
        expect(what, node.update.get(key), write, hint=hint, blame=node.name)
    hint = tr("The reducer attached to `{key}` does not act as {name} does.", key=key, name=name)
    final, folded = run.emitted("invoke")[0].get(key), oracle.final_value(key, given)
    expect(tr("The final {key!r}", key=key), final, folded, hint=hint, blame=f"State.{key}")


def _expect_reducer(lab: Submission, name: str, key: str, old: Any, new: Any) -> None:
    answer = oracle.REDUCERS[key](old, new)
    expect(tr("The result of {name}", name=name), lab.call(name, old, new), answer)
    attached = graphs.reducers(lab.graph("build_graph", focus=False)).get(key)
    if attached not in (None, getattr(lab.module, name)) and old is not None:
        lab.note(f"print(state.build_graph().channels[{key!r}].operator({old!r}, {new!r}))")
        what, hint = (
            tr("The result of the reducer of {key!r}", key=key),
            tr("Attach {name} itself to `{key}`.", name=name, key=key),
        )
        expect(what, algebra.merge(attached, old, new), answer, hint=hint, blame=f"State.{key}")
    if algebra.pure(getattr(lab.module, name), old, new):
        lab.advise(
            tr(
                "{name} changes a list that it is given. LangGraph may call a reducer twice for "
                "one write, so build a new list.",
                name=name,
            )
        )


def _on_lists(lab: Submission, name: str) -> algebra.Reducer:
    """A reducer may return a tuple, but need not take one as a write."""
    return lambda old, new: list(lab.call(name, old, new))


step = LAB.step("trace accumulates", names="CATALOG build_graph")


@step.property(
    {"question": _QUESTIONS, "trace": _WRITES},
    examples=8,
    edges=[
        {"question": _KNOWN, "trace": trace} for trace in ([], ["intake"], ["a"] * 2, _distinct(30))
    ],
    hint=translatable(
        "Give `trace` the reducer operator.add, and have each node write only its own name."
    ),
)
def trace_accumulates(lab: Submission, question: str, trace: list[str]) -> None:
    """Each node's name is added to trace, on top of a trace given in the input."""
    _expect_merged(lab, "trace", question, trace or None)


step = LAB.step(
    "merge_sources keeps each source once", names="CATALOG build_graph merge_sources(old, new)"
)


@step.property(
    {"old": st.none() | _SOURCES, "new": _WRITES},
    examples=60,
    edges=[
        {"old": old, "new": new}
        for old in (None, [], ["a"], ["b", "a"], _distinct(100))
        for new in ([], [""], ["a", "a"], ["A", "a", " a"], ["c", "a", "c"], ["ab"], _distinct(30))
    ],
    hint=translatable(
        "Keep every value of `old` and then of `new`. Either may be empty, `old` may be None, and "
        '"" is a value too.'
    ),
)
def sources_keep_first_seen_order(lab: Submission, old: list[str] | None, new: list[str]) -> None:
    """merge_sources keeps each value once, in the order first seen."""
    try:
        _expect_reducer(lab, "merge_sources", "sources", old, new)
    except Broken as broken:
        actual = broken.actual
        if isinstance(actual, list) and sorted(map(str, actual)) == sorted(broken.expected):
            broken.hint = tr(
                "The order is lost, as it is in a set(). Keep each value where it first appears."
            )
        elif isinstance(actual, list) and len(set(map(str, actual))) < len(actual):
            broken.hint = broken.hint or tr("A value is there twice. `new` can repeat itself, too.")
        raise


@step.property(
    {"a": _SOURCES, "b": _SOURCES, "c": _WRITES},
    examples=25,
    hint=translatable(
        "The result must depend on the two arguments alone, and hold each of their values once."
    ),
)
def merge_sources_is_lawful(lab: Submission, a: list[str], b: list[str], c: list[str]) -> None:
    """merge_sources has [] as its identity, and is associative and idempotent."""
    f = _on_lists(lab, "merge_sources")
    obeys(
        "merge_sources",
        [
            algebra.identity(f, [], a),
            algebra.associative(f, a, b, c),
            algebra.idempotent(f, a, c),
        ],
    )


@step.property(
    {"question": _QUESTIONS, "sources": _SOURCES},
    examples=4,
    edges=[
        {"question": _KNOWN, "sources": given} for given in ([], ["재고목록", "a"], _distinct(5))
    ],
    hint=translatable("Attach merge_sources to `sources` with Annotated."),
)
def sources_are_merged(lab: Submission, question: str, sources: list[str]) -> None:
    """The graph's sources are a fold of the nodes' writes with merge_sources."""
    _expect_merged(lab, "sources", question, sources or None)


step = LAB.step(
    "keep_max keeps the peak, and calls add up", names="CATALOG build_graph keep_max(old, new)"
)


@step.property(
    {"old": _COUNTS, "new": _COUNTS},
    examples=25,
    edges=[
        {"old": old, "new": new}
        for old in (0, 1, 9, 10, 1000, 2**53 + 1)
        for new in (0, 1, 9, 10, 1001)
    ],
    hint=translatable(
        "Return the larger of the two numbers, whichever side it is on. 0 is a number too."
    ),
)
def peak_is_the_larger(lab: Submission, old: int, new: int) -> None:
    """keep_max gives the larger of the two."""
    _expect_reducer(lab, "keep_max", "peak_ms", old, new)


@step.property(
    {"a": _COUNTS, "b": _COUNTS, "c": _COUNTS},
    examples=25,
    hint=translatable("The result must be the larger argument, whatever was merged before."),
)
def keep_max_is_lawful(lab: Submission, a: int, b: int, c: int) -> None:
    """keep_max has 0 as its identity, and is associative, commutative and idempotent."""
    f = functools.partial(lab.call, "keep_max")
    obeys(
        "keep_max",
        [
            algebra.identity(f, 0, a),
            algebra.associative(f, a, b, c),
            algebra.commutative(f, a, b),
            algebra.idempotent(f, a, b),
        ],
    )


@step.property(
    {"question": _QUESTIONS, "given": _COUNTS},
    examples=3,
    edges=[{"question": _KNOWN, "given": given} for given in (0, 18)],
    hint=translatable("Attach keep_max to `peak_ms` and operator.add to `used_calls`."),
)
def peak_and_calls_are_merged(lab: Submission, question: str, given: int) -> None:
    """The graph's peak_ms is the largest write, and its used_calls their sum."""
    _expect_merged(lab, "peak_ms", question, given or None)
    _expect_merged(lab, "used_calls", question, given or None)


step = LAB.step(
    "keep_recent keeps the last three",
    names="CATALOG build_graph RECENT_KEEP keep_recent(old, new)",
)


@step.property(
    {"old": _WRITES, "new": _WRITES},
    examples=40,
    edges=[
        {"old": list("abcde")[:held], "new": list("vwxyz")[:fresh]}
        for held in range(5)
        for fresh in range(6)
    ]
    + [{"old": ["a"], "new": ["a"]}, {"old": [""], "new": [""]}, {"old": [], "new": _distinct(30)}],
    hint=translatable(
        "The result is the end of old + new: its last three entries, repeats included, or all of "
        "it if it is shorter."
    ),
)
def recent_is_the_last_three(lab: Submission, old: list[str], new: list[str]) -> None:
    """keep_recent merges, then keeps the last RECENT_KEEP, which is 3."""
    try:
        _expect_reducer(lab, "keep_recent", "recent", old, new)
    except Broken as broken:
        if isinstance(broken.actual, list) and len(broken.actual) > oracle.RECENT_KEEP:
            hint = tr(
                "More than three are left. Merge first, then cut to the last three, however many "
                "arrive."
            )
            broken.hint = broken.hint or hint
        raise
    hint = tr("The lab fixes RECENT_KEEP at 3.")
    expect("RECENT_KEEP", lab.constant("RECENT_KEEP"), oracle.RECENT_KEEP, hint=hint)


@step.property(
    {"a": strategies.reducer_writes(max_size=3), "b": _WRITES, "c": _WRITES},
    examples=25,
    hint=translatable("Trim after merging, so that no series of writes can leave more than three."),
)
def keep_recent_is_lawful(lab: Submission, a: list[str], b: list[str], c: list[str]) -> None:
    """keep_recent has [] as its identity, and is associative and bounded."""
    f = _on_lists(lab, "keep_recent")
    obeys(
        "keep_recent",
        [
            algebra.identity(f, [], a),
            algebra.associative(f, a, b, c),
            algebra.bounded(f, oracle.RECENT_KEEP, a, [b, c]),
        ],
    )


@step.property(
    {"question": _QUESTIONS, "recent": _WRITES},
    examples=4,
    edges=[{"question": _KNOWN, "recent": given} for given in ([], ["intake"], _distinct(4))],
    hint=translatable(
        "Attach keep_recent to `recent`: the limit lives in the reducer, not in the nodes."
    ),
)
def recent_is_merged(lab: Submission, question: str, recent: list[str]) -> None:
    """The graph's recent is the last three writes, after every node and not only at the end."""
    _expect_merged(lab, "recent", question, recent or None)
    start = {"question": question, "recent": recent}
    values = lab.run("build_graph", start, modes=["values"]).emitted("values")
    states = [{"recent": list(state.get("recent", []))} for state in values]
    supersteps = [
        StreamedStep([{"recent": write}], state)
        for write, state in zip(oracle.WRITES["recent"], states[1:], strict=False)
    ]
    if drift := find_divergence(states[0], supersteps, oracle.REDUCERS):
        what = tr("'recent' after {node}", node=oracle.NODES[drift.superstep - 1])
        expect(what, drift.streamed, drift.folded, blame="State.recent")


step = LAB.step(
    "Schemas keep the inside private",
    names="CATALOG build_graph InputState OutputState build_public()",
)


@step.property(
    {"question": _QUESTIONS},
    examples=6,
    edges=[{"question": text} for text in _AWKWARD_QUESTIONS],
    each_word=lambda key: [{"question": key}],
    hint=translatable(
        "Give StateGraph an input schema with only `question` and an output schema with only "
        "`answer`. Deleting the private keys by hand is no substitute."
    ),
)
def public_graph_gives_only_the_answer(lab: Submission, question: str) -> None:
    """build_public takes only the question, and gives exactly the answer of build_graph."""
    public = lab.graph("build_public")
    lab.note("print(state.build_public().get_input_jsonschema())")
    hint = tr("The input schema that StateGraph is given has `question`, and no other key.")
    expect(
        tr("The input schema's list of keys"), graphs.input_keys(public), ["question"], hint=hint
    )
    hint = tr("The output schema that StateGraph is given has `answer`, and no other key.")
    expect(
        tr("The output schema's list of keys"), graphs.output_keys(public), ["answer"], hint=hint
    )
    full = lab.run("build_graph", {"question": question}).emitted("invoke")[0]
    result = lab.run("build_public", {"question": question}).emitted("invoke")[0]
    hint = tr("Wire the same three nodes as in build_graph.")
    expect(tr("The result of invoke"), result, Exactly(answer=full.get("answer")), hint=hint)


step = LAB.step(
    "The reports",
    names="CATALOG build_graph build_public",
    files="state_report.json state_report.md",
)


@step.property(hint=translatable("Fill the report in from a real run of your graph, not by hand."))
def report_matches_a_run(lab: Submission) -> None:
    """state_report.json holds what the graphs give, and names the five reducers."""
    json_reports.check_state(lab)


step.sections(
    "state_report.md",
    "무엇을 상태에 두었나",
    "어떤 리듀서를 왜 붙였나",
    "자라지 않게 막은 곳",
    "바깥에 내보내지 않는 것",
)


offered.for_state(LAB)
