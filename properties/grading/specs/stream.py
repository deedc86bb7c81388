"""Lab `stream`: what comes out of a graph, and when."""

import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hypothesis import strategies as st

from properties import strategies
from properties.authoring import (
    Broken,
    Exactly,
    Lab,
    Step,
    Submission,
    expect,
    one_of,
    require,
)
from properties.authoring.expect import expect_result, hint_by_key
from properties.compat.langgraph import graphs
from properties.grading.specs import json_reports, offered, starters
from properties.language import tr, translatable
from properties.oracles import scripts
from properties.oracles import stream as oracle
from properties.oracles.answers import agrees
from properties.oracles.scripts import Script
from properties.reducers import algebra
from properties.reducers.folding import StreamedStep, find_divergence
from properties.safe_values import jsonable
from properties.variations import Reported, Scripted, Variation, Withheld, in_order

if TYPE_CHECKING:
    from properties.compat.langgraph.watch import Run

_TEXT = {"text": strategies.minutes()}
_RACE = {**_TEXT, "slower": st.sampled_from(oracle.SUPERSTEPS[1])}
_KEYS = ("text", "lines", "points", "todos", "summary", "trace")
_NODES = oracle.MERGED_ORDER
# Unequal counts, a line of both kinds, a repeat, blanks and CRLF, all in one.
_MIXED = "결정\n \n결정 하기로\r\n\r\n결정\n"
_LONG = f"결정 하기로 {'a' * 33}\n" * 110
_EDGES = [{"text": text} for text in ("하기로", _MIXED, _LONG)]
_RACE_EDGES = [{"text": "", "slower": "actions"}, {"text": "", "slower": "keypoints"}]
_RACE_EDGES += [{"text": text, "slower": "actions"} for text in (_MIXED, _LONG)]
_LINE_EDGES = (
    *("a", " ", "\n", "\r\n", "a\r\n\r\nb", "a\na", "b\na", "# a", "- a", "a b", "a. b"),
    *("결정", "하기로", "a결정a", "a하기로a", "결 정", "하기"),
    *("결정결정", "하기로하기로", " 결정 ", "결정하기로"),
    *("결정\n결정", "하기로\n하기로", "b결정\na결정", "b하기로\na하기로", "a\n\n결정"),
    *("하 기로", "미결정", "결정 안 함", "안 하기로", "하기로 했다", "결정: a", "결정?", "하기로?"),
    *(
        f"{mark} 결정하기로 {mark}"
        for mark in ("*", "•", "1.", ">", "//", "[x]", '"', "\\n", "\t-")
    ),
    "결정하기로\n" * 300,
    "결정하기로" * 300,
    "a" * 1000 + "결정하기로",
)
_NODE_HINTS = {
    "split": translatable(
        "Lines end in \\n or \\r\\n, and the last may have no end. Keep every line that is not "
        "blank as it is, in order, repeats included."
    ),
    "keypoints": translatable(
        "Take every line that contains 결정, wherever it stands, and no other. Repeated lines all "
        "count."
    ),
    "actions": translatable(
        "Take every line that contains 하기로, wherever it stands, and no other. Repeated lines "
        "all count, and a line can be a decision as well."
    ),
    "compose": translatable(
        'The summary is exactly f"결정 {len(points)}건 · 할 일 {len(todos)}건".'
    ),
}
_UNPROCESSED = translatable(
    "Return list(graph.stream(...)) as it is, without unpacking or changing the events."
)

_LINES = st.lists(strategies.words(max_size=2), max_size=2)
_WRITES = [
    st.tuples(st.just(node), strategies.words(min_size=0) if key == "summary" else _LINES)
    for node, key in scripts.OWN_KEY.items()
]
_SUPERSTEPS = st.lists(st.one_of(_WRITES), min_size=1, max_size=3).map(dict)
_SCRIPT = {"script": st.lists(_SUPERSTEPS, max_size=5).map(scripts.completed)}
_BEGINNINGS: list[Script] = [
    [{"keypoints": ["a"]}],
    [{"split": ["a"]}, {"split": ["b"]}, {"split": []}],
    [{"compose": "a", "split": [], "keypoints": [], "actions": ["a"]}, {"compose": "b"}],
]
_SCRIPT_EDGES = [{"script": scripts.completed(beginning)} for beginning in _BEGINNINGS]
_ONE_KEY = {"key": st.sampled_from(_KEYS[1:]), "word": strategies.words()}
_EACH_KEY = [{"key": key, "word": "a"} for key in _KEYS[1:]]
_ONE_OF_EACH = "결정 하기로"
_READ_THE_RUN = translatable(
    "Work the answer out from the events that come, not from those that usually do."
)
_REPORT_HINTS = {
    "same": translatable("When the rebuilt state and the last values event agree, `same` is True."),
    "stream_order": translatable("`stream_order` is the trace that rebuild gives, as it is."),
    "merged_order": translatable("`merged_order` is the trace of the last values event, as it is."),
}
_COMPARISON_HINTS = {
    "same": translatable("`same` compares the last values event with what invoke returns."),
    "first_node": translatable(
        "`first_node` is the name of a node: the key of the first updates event."
    ),
    "values_events": translatable(
        "`values_events` counts every event of the values stream, the input too."
    ),
    "updates_events": translatable(
        "`updates_events` counts the events of the updates stream itself."
    ),
}

LAB = Lab(
    "stream",
    "What comes out, and when",
    starter=starters.files("stream"),
    translated_starter={"ko": starters.files("stream", "ko")},
    course_folder="agstream",
    error_hints={
        r"InvalidUpdateError: At key 'trace'": translatable(
            "Both parallel nodes write `trace` in one superstep, which takes a reducer: `trace: "
            "Annotated[list[str], operator.add]`."
        ),
        r"InvalidUpdateError: At key": translatable(
            "Both parallel nodes write this key. Have each return only the keys that it changes."
        ),
        r"missing 1 required positional argument: 'writer'": translatable(
            "LangGraph passes the writer only to a parameter that is annotated `writer: "
            "StreamWriter`."
        ),
    },
)


def _arrival(run: "Run") -> list[str]:
    """The nodes, in the order that their updates came out."""
    return [node for event in run.emitted("updates") for node in event]


def _runs_of(name: str, text: str, runs: "list[Run]", *modes: str) -> "list[Run]":
    """The runs of the lab's graph, on this text, in one of these modes."""
    ours = [
        run
        for run in runs
        if text == (run.input.get("text") if isinstance(run.input, Mapping) else run.input.text)
        and set(_NODES) <= set(graphs.node_names(run.graph))
        and set(modes) & set(run.modes)
    ]
    how = "invoke" if modes == ("invoke",) else f'stream_mode="{modes[0]}"'
    hint = tr(
        "Run build_graph() on start(text) with {how}, and take the answer from that run.", how=how
    )
    require(
        ours,
        tr("{name} did not run the lab's graph on its text with {how}.", name=name, how=how),
        hint=hint,
    )
    return ours


def _scripted(lab: Submission, name: str, script: Script) -> "tuple[Any, list[Run]]":
    return lab.watch(name, [""], vary=[Scripted(scripts.updates(script))])


def _unusual(key: str, word: str) -> dict[str, Any]:
    """A last value that _ONE_OF_EACH does not give. It is as long, so lengths cannot tell."""
    word = f"VARIED-{word}"
    return {key: word if key == "summary" else [word] * (len(_NODES) if key == "trace" else 1)}


def _expect_unequal(name: str, result: Any, key: str, word: str) -> None:
    """The function has been given two states that differ in `key`, and has to say so."""
    if isinstance(result, Mapping) and result.get("same"):
        usual, varied = oracle.run_values(_ONE_OF_EACH)[-1][key], _unusual(key, word)[key]
        message = tr(
            "So `{key}` is {varied!r} in one state and {usual!r} in the other, but {name} says "
            "that they are the same.",
            key=key,
            varied=varied,
            usual=usual,
            name=name,
        )
        raise Broken(message, {"same": False}, jsonable({"same": result["same"]}))


def _events(
    lab: Submission,
    name: str,
    text: str,
    *modes: str,
    last: str | None = None,
    vary: Sequence[Variation] = (),
) -> "Run":
    """Call a function that must return one stream as it came. Gives the run of that stream."""
    result, runs = lab.watch(name, [text], last=last, vary=vary)
    runs = [run for run in _runs_of(name, text, runs, modes[0]) if set(modes) <= set(run.modes)]
    require(
        runs,
        tr("{name} did not make one run with stream_mode={value}.", name=name, value=list(modes)),
    )
    streams = [run.events if len(modes) > 1 else run.emitted(modes[0]) for run in runs]
    place = next((at for at, stream in enumerate(streams) if agrees(stream, result)), 0)
    if not agrees(streams[place], result):
        hint = _READ_THE_RUN if vary else _UNPROCESSED
        if not vary and _changes_its_state(lab, text):
            hint = tr(
                "A node changes the state that it is given, and with it the earlier events. "
                "Return new values instead."
            )
        expect(tr("The result of {name}", name=name), result, streams[place], hint=hint)
    return runs[place]


def _changes_its_state(lab: Submission, text: str) -> bool:
    """Whether the graph's events are other ones at the end than when they came out."""
    from properties.compat.langgraph.watch import watch

    graph, config = (
        lab.graph("build_graph", focus=False),
        {"configurable": {"thread_id": lab.new_name()}},
    )
    with watch() as runs:
        events = list(graph.stream(oracle.start(text), config, stream_mode="values"))
    return not agrees(runs[0].emitted("values"), events)


def _add_passing_on(step: Step, name: str, *modes: str) -> None:
    def check(lab: Submission, script: Script) -> None:
        _events(lab, name, "", *modes, vary=[Scripted(scripts.updates(script))])

    check.__name__ = f"{name}_passes_any_run_on"
    check.__doc__ = f"{name} gives the events of the run that it made, also of an unusual one."
    step.property(_SCRIPT, examples=2, edges=_SCRIPT_EDGES[1:], hint=_UNPROCESSED)(check)


step = LAB.step(
    "values gives the state after each superstep",
    names="State split(state) keypoints(state) actions(state) compose(state, writer) "
    "build_graph() start(text) run_values(text)",
)


@step.property(
    hint=translatable(
        "Give split an edge to each of keypoints and actions, and both an edge to compose. "
        "Chained, the two do not run in parallel."
    )
)
def two_nodes_run_in_parallel(lab: Submission) -> None:
    """The graph is split, then keypoints beside actions, then compose; only trace appends."""
    graph = lab.graph("build_graph")
    lab.require_keys("build_graph", *_KEYS)
    for name in sorted(set(graphs.node_names(graph)) & set(graphs.state_keys(graph))):
        lab.advise(
            tr(
                "The node {name} is named like a state key, which langgraph 0.2.60 refuses.",
                name=name,
            )
        )
    hint = tr("Add the four nodes under the lab's names, none of which is the name of a state key.")
    expect(tr("The list of nodes"), sorted(graphs.node_names(graph)), sorted(_NODES), hint=hint)
    append = lab.reducer("build_graph", "trace", "operator.add")
    hint = tr("Attach operator.add to `trace`.")
    what = tr("A merge of ['a'] and ['a', 'b'] in trace")
    merged = algebra.merge(append, ["a"], ["a", "b"])
    expect(what, merged, ["a", "a", "b"], hint=hint, blame="State.trace")
    for key, reducer in graphs.reducers(graph).items():
        old, new = ("a", "b") if key in ("text", "summary") else (["a"], ["b"])
        merges = key in _KEYS[:-1] and not agrees(new, algebra.merge(reducer, old, new))
        hint = tr("Only `trace` appends. Every other key has one writer and needs no reducer.")
        require(
            not merges, tr("The key {key!r} accumulates.", key=key), hint=hint, blame=f"State.{key}"
        )
    supersteps: dict[int, list[str]] = {}
    for node in lab.run("build_graph", oracle.start(_MIXED), nodes=True).nodes:
        supersteps.setdefault(node.superstep, []).append(node.name)
    if not agrees(oracle.SUPERSTEPS, ran := list(map(sorted, supersteps.values()))):
        order = in_order(ran)
        message = tr("The graph runs {order}.", order=order)
        raise Broken(message, jsonable(oracle.SUPERSTEPS), ran)


@step.property(
    _TEXT,
    examples=80,
    edges=[{"text": text} for text in _LINE_EDGES],
    hint=translatable("Minutes may be empty, and may have no decision and no to-do."),
)
def nodes_summarise_the_minutes(lab: Submission, text: str) -> None:
    """Each node writes its own key and its own name, for any minutes."""
    answers, state = oracle.updates(text), oracle.start(text)
    for node in _NODES:
        update = lab.call_on_state(node, state)
        if not agrees(answers[node], update):
            break
        state |= {**update, "trace": state["trace"] + [node]}
    else:
        return
    # Called alone, a node may miss something that the graph supplies. A real run decides.
    for ran in lab.run("build_graph", oracle.start(text), nodes=True).nodes:
        what, hint = tr("The update of {node}", node=ran.name), _NODE_HINTS[ran.name]
        if _has_blank(ran.update.get("lines")):
            hint = tr("A blank line is left. A line of spaces, or of a lone \\r, is blank too.")
        if not agrees([ran.name], ran.update.get("trace")):
            hint = tr('Every node writes its own name, and only that: "trace": [name].')
        expect(what, ran.update, answers[ran.name], hint=hint, blame=ran.name)


def _has_blank(lines: Any) -> bool:
    return isinstance(lines, list) and any(not str(line).strip() for line in lines)


@step.property(
    _TEXT,
    examples=6,
    edges=[*_EDGES, {"text": " a\r\n"}],
    hint=translatable("Each node returns its changes without touching the state that it is given."),
)
def values_follow_the_supersteps(lab: Submission, text: str) -> None:
    """run_values gives four events: the input, then the state after each superstep."""
    hint = tr('start(text) is {"text": text, "trace": []}, with the text as it is.')
    expect(tr("The result of start"), lab.call("start", text), oracle.start(text), hint=hint)
    values = _events(lab, "run_values", text, "values").emitted("values")
    expect(tr("The values stream"), values, oracle.run_values(text))


_add_passing_on(step, "run_values", "values")

step = LAB.step("updates gives one event per node", names="run_updates(text)")


@step.property(
    _RACE,
    examples=5,
    edges=_RACE_EDGES,
    hint=translatable(
        "An updates event is one {node: update} for each node, not one for each superstep."
    ),
)
def updates_are_per_node(lab: Submission, text: str, slower: str) -> None:
    """run_updates gives four events, whichever parallel node finishes last."""
    try:
        run = _events(lab, "run_updates", text, "updates", last=slower)
    except Broken as broken:
        if isinstance(broken.actual, list) and len(broken.actual) == len(oracle.SUPERSTEPS):
            broken.hint = ""
        raise
    expect(tr("The updates stream"), run.emitted("updates"), oracle.run_updates(text))


_add_passing_on(step, "run_updates", "updates")

step = LAB.step(
    "The updates rebuild the state", names="build_graph REDUCERS rebuild(text) rebuild_report(text)"
)


@step.property(
    _RACE,
    examples=3,
    edges=_RACE_EDGES[1:],
    hint=translatable(
        "Every change has to travel in a node's return value. Do not change the state in place."
    ),
)
def updates_replay_every_state(lab: Submission, text: str, slower: str) -> None:
    """The updates, folded outside the graph, give every values event and invoke's result."""
    run = lab.run("build_graph", oracle.start(text), modes=["updates", "values"], last=slower)
    written = {node: update for event in run.emitted("updates") for node, update in event.items()}
    first, *states = [_lab_keys(state) for state in run.emitted("values")]
    supersteps = [
        StreamedStep([_lab_keys(written.get(node) or {}) for node in nodes], state)
        for nodes, state in zip(oracle.SUPERSTEPS, states, strict=False)
    ]
    if drift := find_divergence(
        first, supersteps, {"trace": lambda old, new: [*old, *new]}, same=agrees
    ):
        what = tr("{key!r} after superstep {number}", key=drift.key, number=drift.superstep)
        expect(what, drift.streamed, drift.folded)
    result = lab.run("build_graph", oracle.start(text)).emitted("invoke")[0]
    expect(tr("The result of invoke"), result, states[-1])


def _lab_keys(state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: state[key] for key in _KEYS if key in state}


@step.property(
    _RACE,
    examples=3,
    edges=_RACE_EDGES,
    hint=translatable("Apply every key of every update, an empty value too."),
)
def rebuild_folds_the_updates(lab: Submission, text: str, slower: str) -> None:
    """rebuild gives the last state, with trace in the order that the updates arrived."""
    reducers = lab.constant("REDUCERS")
    hint = tr('The lab fixes REDUCERS at {"trace": "append"}.')
    expect("REDUCERS", reducers, {"trace": "append"}, hint=hint)
    appending = [key for key, rule in reducers.items() if rule == "append" and key in _KEYS]
    expect(tr("The list of keys that REDUCERS appends"), appending, ["trace"], hint=hint)
    result, runs = lab.watch("rebuild", [text], last=slower)
    orders = map(_arrival, _runs_of("rebuild", text, runs, "updates"))
    hints = {
        "text": tr("No update brings `text`. Start from start(text)."),
        "trace": tr(
            "Append each update's `trace` to the end of what is there, in the order that the "
            "updates arrive."
        ),
    }
    expect_result("rebuild", result, oracle.rebuild(text) | {"trace": one_of(*orders)}, hints)


@step.property(
    _SCRIPT,
    examples=8,
    edges=_SCRIPT_EDGES,
    hint=translatable(
        "A node may run more than once. Append only to a key that REDUCERS lists, and overwrite "
        "any other, a list too."
    ),
)
def rebuild_follows_the_run(lab: Submission, script: Script) -> None:
    """rebuild folds the updates that come, whichever nodes run and whatever they write."""
    result, runs = _scripted(lab, "rebuild", script)
    orders = map(_arrival, _runs_of("rebuild", "", runs, "updates"))
    answers = (scripts.rebuild("", script, order) for order in orders)
    expect(tr("The result of rebuild"), result, one_of(*answers))


@step.property(
    _RACE,
    examples=2,
    edges=_RACE_EDGES[1:],
    hint=translatable(
        "`stream_order` is the trace that rebuild gives, `merged_order` that of the last values "
        "event. When the two agree, `same` is True."
    ),
)
def rebuild_report_compares_the_orders(lab: Submission, text: str, slower: str) -> None:
    """rebuild_report sets the rebuilt trace beside the merged one."""
    result, runs = lab.watch("rebuild_report", [text], last=slower)
    _runs_of("rebuild_report", text, runs, "values", "invoke")
    orders = map(_arrival, _runs_of("rebuild_report", text, runs, "updates"))
    answers = list(map(oracle.report_for_order, orders))
    hint = hint_by_key(result, answers[0], _REPORT_HINTS)
    expect(tr("The result of rebuild_report"), result, one_of(*answers), hint=hint)


@step.property(
    _ONE_KEY,
    examples=1,
    edges=_EACH_KEY,
    hint=translatable(
        "Work `same` out by comparing the whole last values event with the whole rebuilt state, "
        "in every key."
    ),
)
def rebuild_report_follows_the_run(lab: Submission, key: str, word: str) -> None:
    """rebuild_report notices when the last state is not the rebuilt one, for any one key."""
    last = {"trace": oracle.MERGED_ORDER, **_unusual(key, word)}
    vary = [Reported(mode, _unusual(key, word)) for mode in ("values", "invoke")]
    result, _ = lab.watch("rebuild_report", [_ONE_OF_EACH], last="keypoints", vary=vary)
    _expect_unequal("rebuild_report", result, key, word)
    answer = {"same": False, "merged_order": last["trace"]}
    expect_result("rebuild_report", result, answer, {"merged_order": _REPORT_HINTS["merged_order"]})


step = LAB.step("debug shows the supersteps", names="run_debug(text)")


def _expect_supersteps(result: Any, answer: Mapping[int, list[str]], hint: str = "") -> None:
    steps = json_reports.numbered(result)
    expect(tr("The result of run_debug"), steps, Exactly(answer), hint=hint)


def _debug_hint(result: Any, answer: Mapping[int, list[str]]) -> str:
    steps = json_reports.numbered(result)
    if not isinstance(steps, Mapping) or steps.keys() != answer.keys():
        return tr("Key the mapping by each event's `step` as it is, an integer.")
    if any(
        isinstance(names, list) and len(names) > len(answer[step]) for step, names in steps.items()
    ):
        return tr('Count only events whose type is "task": each node also has a "task_result".')
    return ""


@step.property(
    _TEXT,
    examples=3,
    edges=_EDGES[1:],
    hint=translatable("Give each superstep the sorted list of all its nodes."),
)
def debug_lists_each_superstep(lab: Submission, text: str) -> None:
    """run_debug maps each superstep to its nodes, sorted."""
    result, runs = lab.watch("run_debug", [text])
    _runs_of("run_debug", text, runs, "debug", "tasks")
    answer = oracle.run_debug(text)
    _expect_supersteps(result, answer, _debug_hint(result, answer))


@step.property(
    _SCRIPT,
    examples=6,
    edges=_SCRIPT_EDGES,
    hint=_READ_THE_RUN,
)
def debug_follows_the_run(lab: Submission, script: Script) -> None:
    """run_debug lists the supersteps that there were."""
    result, _ = _scripted(lab, "run_debug", script)
    _expect_supersteps(result, scripts.run_debug(script))


@step.property(
    {"type": st.just("task_result")},
    examples=1,
    edges=[{"type": "task"}],
    hint=translatable('Read the events whose type is "task", and none of type "task_result".'),
)
def debug_reads_the_task_events(lab: Submission, type: str) -> None:
    """run_debug goes by the task events alone."""
    result, runs = lab.watch("run_debug", [""], vary=[Withheld(type, "actions")])
    if not any("tasks" in run.modes for run in runs):  # a later LangGraph's mode for the same
        answer = scripts.run_debug(scripts.completed([]), "actions" if type == "task" else None)
        _expect_supersteps(result, answer)


step = LAB.step("Two modes at once", names="run_multi(text) mode_sequence(text)")


@step.property(
    _RACE,
    examples=3,
    edges=_RACE_EDGES[1:],
    hint=translatable('Stream with stream_mode=["updates", "values"], and no other mode.'),
)
def multi_pairs_each_event_with_its_mode(lab: Submission, text: str, slower: str) -> None:
    """run_multi gives (mode, value) tuples: a superstep's updates, then its values."""
    run = _events(lab, "run_multi", text, "updates", "values", last=slower)
    expect(tr("The stream of run_multi"), run.events, oracle.run_multi(text))


_add_passing_on(step, "run_multi", "updates", "values")


@step.property(
    _TEXT,
    examples=2,
    edges=_EDGES[1:],
    hint=translatable("List the first item of each of run_multi's tuples, in order."),
)
def modes_alternate(lab: Submission, text: str) -> None:
    """mode_sequence lists the eight modes of that stream."""
    result, runs = lab.watch("mode_sequence", [text])
    _runs_of("mode_sequence", text, runs, "updates")
    expect(tr("The result of mode_sequence"), result, oracle.mode_sequence(text))


@step.property(
    _SCRIPT,
    examples=4,
    edges=_SCRIPT_EDGES,
    hint=_READ_THE_RUN,
)
def modes_follow_the_run(lab: Submission, script: Script) -> None:
    """mode_sequence lists the modes of the events that there were."""
    result, _ = _scripted(lab, "mode_sequence", script)
    expect(tr("The result of mode_sequence"), result, scripts.mode_sequence(script))


step = LAB.step("Progress goes to the custom stream", names="compose build_graph run_custom(text)")


@step.property(
    _TEXT,
    examples=8,
    edges=[*_EDGES, {"text": "결정"}, {"text": "하기로\n하기로"}],
    hint=translatable(
        'In compose, call writer({"stage": "compose", "points": n}), then the same with "todos", '
        "also when a count is 0."
    ),
)
def compose_reports_progress(lab: Submission, text: str) -> None:
    """run_custom gives compose's two chunks."""
    try:
        chunks = _events(lab, "run_custom", text, "custom").emitted("custom")
        due, hint = oracle.run_custom(text), ""
        if len(chunks) == len(due):
            hint = tr("The first chunk has the number of `points`, and the second that of `todos`.")
        expect(tr("The custom stream"), chunks, due, hint=hint, blame="compose")
    except Broken:
        # Progress that went into the state is the likelier cause, and has the better hint.
        _require_clean_state(lab.run("build_graph", oracle.start(text), modes=["values"]))
        raise


@step.property(
    _TEXT, examples=1, edges=_EDGES[1:], hint=translatable("Send both chunks from compose itself.")
)
def progress_stays_out_of_the_state(lab: Submission, text: str) -> None:
    """The chunks come from compose, and neither stays in the state."""
    run = lab.run("build_graph", oracle.start(text), modes=["values", "custom"])
    _require_clean_state(run)
    modes = [mode for mode, _ in run.events]
    order = ["values"] * 3 + ["custom"] * 2 + ["values"]
    expect(tr("The order of the events"), modes, order, blame="compose")
    if "writer" not in inspect.signature(lab.module.compose).parameters:
        lab.advise(
            tr("Give compose a parameter `writer: StreamWriter`, as langgraph 0.2.60 needs.")
        )


@step.property({"count": st.integers(1, 99)}, examples=2, hint=_UNPROCESSED)
def run_custom_passes_any_run_on(lab: Submission, count: int) -> None:
    """run_custom gives the chunks that came, also when they are unusual."""
    vary = [Reported("custom", {"points": count, "todos": count + 1})]
    _events(lab, "run_custom", "", "custom", vary=vary)


def _require_clean_state(run: "Run") -> None:
    hint = tr(
        "Progress is for the watcher, not for the state. Hand it to writer(...) and return none."
    )
    for key, value in run.emitted("values")[-1].items():
        written = "" if key in _KEYS else f"{key} {value!r}"
        stays = "stage" in written and "compose" in written
        require(
            not stays,
            tr("Progress stays in the state, under {key!r}.", key=key),
            hint=hint,
            blame="compose",
        )


step = LAB.step("invoke is the last values event", names="compare_invoke(text)")


@step.property(
    _TEXT,
    examples=2,
    edges=_EDGES[1:],
    hint=translatable(
        "Run the graph on the text three times: with invoke, for its values, and for its updates."
    ),
)
def streams_agree_with_invoke(lab: Submission, text: str) -> None:
    """compare_invoke measures both streams and compares the last state with invoke."""
    result, runs = lab.watch("compare_invoke", [text])
    for mode in ("invoke", "values", "updates"):
        _runs_of("compare_invoke", text, runs, mode)
    expect_result("compare_invoke", result, oracle.compare_invoke(text), _COMPARISON_HINTS)


@step.property(
    _SCRIPT,
    examples=5,
    edges=_SCRIPT_EDGES,
    hint=_READ_THE_RUN,
)
def comparison_follows_the_run(lab: Submission, script: Script) -> None:
    """compare_invoke counts the events that there were, and names the node that came first."""
    result, _ = _scripted(lab, "compare_invoke", script)
    expect_result("compare_invoke", result, scripts.compare_invoke(script), _COMPARISON_HINTS)


@step.property(
    _ONE_KEY,
    examples=1,
    edges=_EACH_KEY,
    hint=translatable(
        "Work `same` out, by comparing the whole last values event with invoke's whole result."
    ),
)
def same_is_a_real_comparison(lab: Submission, key: str, word: str) -> None:
    """compare_invoke notices when invoke gives something else, for any one key."""
    vary = [Reported("invoke", _unusual(key, word))]
    result, _ = lab.watch("compare_invoke", [_ONE_OF_EACH], vary=vary)
    _expect_unequal("compare_invoke", result, key, word)
    expect(tr("The result of compare_invoke"), result, {"same": False})


step = LAB.step(
    "The minutes and the reports",
    names="rebuild_report run_debug mode_sequence run_custom compare_invoke",
    files="minutes.txt stream_report.json stream_report.md",
)


@step.property(hint=translatable("Leave a line blank between two others."))
def minutes_have_each_kind_of_line(lab: Submission) -> None:
    """minutes.txt has a decision, a to-do and a blank line."""
    lines = oracle.physical_lines(lab.text("minutes.txt"))
    for word, message in (
        (oracle.DECISION, tr("minutes.txt has no decision line.")),
        (oracle.TODO, tr("minutes.txt has no to-do line.")),
    ):
        hint = tr("Write a line with {word}.", word=word)
        require(any(word in line for line in lines), message, hint=hint, blame="minutes.txt")
    message = tr("minutes.txt has no blank line (the file's final line end is not one).")
    require(_has_blank(lines), message, blame="minutes.txt")


@step.property(hint=translatable("Fill the report in from a real run on minutes.txt, not by hand."))
def report_matches_a_run(lab: Submission) -> None:
    """stream_report.json holds what the streams give for minutes.txt."""
    json_reports.check_stream(lab)


step.sections(
    "stream_report.md",
    "다섯 가지 방식이 각각 무엇을 주나",
    "갱신만으로 상태를 다시 세우려면",
    "화면에 먼저 보여 줄 수 있는 것",
    "현장에서 무엇을 고르나",
)


offered.for_stream(LAB)
