"""Lab `resume`: resuming without repeating a side effect."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from properties import strategies
from properties.authoring import Broken, Lab, Submission, require
from properties.authoring.second_process import in_new_process
from properties.compat.langgraph import graphs, rewiring
from properties.grading.specs import offered, starters
from properties.language import tr, translatable
from properties.oracles import resume as oracle
from properties.oracles.answers import agrees
from properties.safe_values import jsonable

_NAMES = "EMAILS State notify(state)"
_FIRST_INPUT = {"notified": False, "step": ""}
_WIRING = """\
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
builder = StateGraph(resume.State)
builder.add_node("notify", resume.notify)
builder.add_edge(START, "notify")
builder.add_edge("notify", END)
graph = builder.compile(checkpointer=MemorySaver())"""

Entry = tuple[str, dict[str, Any]]

LAB = Lab(
    "resume",
    "Resuming without repeating a side effect",
    starter=starters.files("resume"),
    translated_starter={"ko": starters.files("resume", "ko")},
)


def _enter(lab: Submission, entries: Sequence[Entry], saver: Any = None) -> list[dict[str, Any]]:
    """Wire START → notify → END and enter it with each (thread, input) in turn."""
    from langgraph.checkpoint.memory import MemorySaver
    from langgraph.graph import END, START, StateGraph

    lab.note(_WIRING, "notify")
    builder = StateGraph(lab.module.State)
    builder.add_node("notify", lab.module.notify)
    builder.add_edge(START, "notify")
    builder.add_edge("notify", END)
    graph = builder.compile(checkpointer=saver or MemorySaver())
    for key in _FIRST_INPUT:
        hint = tr("Declare `{key}` in State, so that each thread keeps its own.", key=key)
        require(
            key in graphs.state_keys(graph),
            tr("State lacks the key {key!r}.", key=key),
            hint=hint,
            blame="State",
        )
    results = []
    for thread, input in entries:
        config: Any = {"configurable": {"thread_id": thread}}
        lab.note(f"print(graph.invoke({input}, {config}), resume.EMAILS)")
        before = len(lab.module.EMAILS)
        state = graph.invoke(dict(input), config)
        results.append(
            {"sent": len(lab.module.EMAILS) - before, "notified": bool(state.get("notified"))}
        )
    return results


def _enter_from_file(lab: Submission, entries: Sequence[Entry], file: str) -> list[dict[str, Any]]:
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string(file) as saver:
        saver.conn.execute("PRAGMA synchronous = OFF")  # no power cut is being tested
        return _enter(lab, entries, saver)


def _entries(lab: Submission, order: Sequence[int], step: str = "") -> list[Entry]:
    """Each thread's first entry brings the flag. A later one leaves it alone."""
    names = {number: lab.new_name() for number in sorted(set(order))}
    return [
        (names[number], {"step": step} if number in order[:place] else _FIRST_INPUT)
        for place, number in enumerate(order)
    ]


def _expect_one_each(
    entries: Sequence[Entry], results: list[dict[str, Any]], hint: str = ""
) -> None:
    answer = oracle.notify([{"thread": thread} for thread, _ in entries])
    for place, (result, due) in enumerate(zip(results, answer, strict=True)):
        if not agrees(due, result):
            thread = entries[place][0]
            times = sum(own == thread for own, _ in entries[: place + 1])
            sent, owed = result["sent"], due["sent"]
            message = tr(
                "Entry {times} into the thread {thread!r} sent {sent} email(s), where it has to "
                "send {owed}.",
                times=times,
                thread=thread,
                sent=sent,
                owed=owed,
            )
            if sent == owed:
                message = tr(
                    "Entry {times} into the thread {thread!r} left `notified` false.",
                    times=times,
                    thread=thread,
                )
            raise Broken(message, jsonable(answer), results, hint, "notify")


def _own_graphs(lab: Submission) -> dict[str, Any]:
    return {name: own for name, own in vars(lab.module).items() if graphs.is_compiled(own)}


def _sent_by(lab: Submission, name: str) -> list[int] | None:
    """The emails of a first and a second entry into a graph of the module's own.

    None if it needs more than the lab's input to get to its end. It runs on a checkpointer of
    ours, since the module's may be a database that its demo has closed.
    """
    from langgraph.checkpoint.memory import MemorySaver

    graph = rewiring.with_checkpointer(getattr(lab.module, name), MemorySaver())
    graph, sent = rewiring.without_breakpoints(graph), []
    for thread, input in _entries(lab, [1, 1]):
        config = {"configurable": {"thread_id": thread}}
        lab.note(f"print(resume.{name}.invoke({input}, {config}), resume.EMAILS)", name)
        before = len(lab.module.EMAILS)
        try:
            graph.invoke(dict(input), config)
        except Exception:
            return None
        if graph.get_state(config).tasks:
            return None
        sent.append(len(lab.module.EMAILS) - before)
    return sent


def _notifying(lab: Submission) -> dict[str, list[int] | None]:
    """The module's graphs that send the email, or that cannot be run far enough to tell."""
    sent = {name: _sent_by(lab, name) for name in _own_graphs(lab)}
    return {name: counts for name, counts in sent.items() if counts is None or counts[0]}


step = LAB.step("A first run sends one email", names=_NAMES)


@step.property(
    hint=translatable(
        "The module's EMAILS did not grow. Check that a false flag gets past your guard, and that "
        "no local list hides EMAILS."
    )
)
def first_run_sends_one_email(lab: Submission) -> None:
    """A first run sends one email and leaves notified true."""
    entries = _entries(lab, [1])
    (result,) = _enter(lab, entries)
    hint = tr('The flag is never written. Return {"notified": True} once the email is sent.')
    if result["sent"] > 1:
        hint = tr("One email is one entry. Use append: extend and += add a text letter by letter.")
    _expect_one_each(entries, [result], hint if result["sent"] else "")


@step.property(hint=translatable("Add notify as a node, and lead an edge from START to it."))
def own_graph_runs_notify(lab: Submission) -> None:
    """If the module holds compiled graphs, one of them runs notify."""
    if names := list(_own_graphs(lab)):
        message = tr(
            "No compiled graph of the module sends the email: {names}.", names=", ".join(names)
        )
        require(_notifying(lab), message, blame=names[0])


step = LAB.step("Entering again sends nothing", names=_NAMES)


@step.property(
    {"again": st.integers(1, 5), "step": strategies.words(min_size=0)},
    examples=5,
    edges=[{"again": again, "step": ""} for again in (2, 3, 12)],
    hint=translatable(
        'When state["notified"] is true, return at once and send nothing, whatever else the state '
        "holds."
    ),
)
def reentry_sends_nothing(lab: Submission, again: int, step: str) -> None:
    """However often a thread is entered again, nothing more is sent and notified stays true."""
    entries = _entries(lab, [1] * (1 + again), step)
    results = _enter(lab, entries)
    hint = ""
    if results[0]["notified"] and not all(result["notified"] for result in results):
        hint = tr("The branch that skips the email clears the flag. Leave `notified` true there.")
    elif results[1]["sent"]:
        hint = _why_unguarded(lab)
    _expect_one_each(entries, results, hint)


@step.property(
    hint=translatable(
        "Without a checkpointer the flag is forgotten when a run ends. Compile with "
        "checkpointer=MemorySaver(), or a saver that outlives the process."
    )
)
def own_graph_remembers(lab: Submission) -> None:
    """If the module holds graphs that run notify, one has a checkpointer and sends no more."""
    if not (sent := _notifying(lab)):
        return
    saving = [name for name in sent if getattr(lab.module, name).checkpointer]
    first = next(iter(saving or sent))
    message = tr("No graph that runs notify has a checkpointer: {names}.", names=", ".join(sent))
    require(saving, message, blame=first)
    hint = tr("Run the guarded notify in this graph, and let no other node clear `notified`.")
    guarded = any(counts is None or counts[1] < counts[0] for counts in map(sent.get, saving))
    message = tr("{first} sends the email again when a thread is entered again.", first=first)
    require(guarded, message, hint=hint, blame=first)


def _why_unguarded(lab: Submission) -> str:
    """Tell the mistakes apart by when, if at all, notify looks at the flag."""
    sent_at_read: list[int] = []

    class Flag:
        def __bool__(self) -> bool:
            sent_at_read.append(len(lab.module.EMAILS))
            return True

        def __eq__(self, other: object) -> bool:
            return bool(self) == other

    before = len(lab.module.EMAILS)
    if lab.call_on_state("notify", {"notified": Flag(), "step": ""}) is None:
        return ""
    if not sent_at_read:
        return tr(
            "Nothing guards the email: the flag is written but never read. Return early, without "
            'sending, `if state["notified"]`.'
        )
    late = sent_at_read[0] > before
    return tr("The flag is checked after the email has gone. Check it first.") if late else ""


step = LAB.step("Each thread gets its own email", names=_NAMES)


@step.property(
    {"threads": st.lists(st.integers(1, 4), min_size=2, max_size=8)},
    examples=8,
    edges=[{"threads": order} for order in ([1, 2], [1, 2, 1, 2], [1, 1, 2], [*range(1, 13), 1])],
    hint=translatable(
        "A guard in a module-level variable, or in EMAILS itself, is shared by every thread. Keep "
        "the flag in the state, where each thread has its own."
    ),
)
def each_thread_sends_once(lab: Submission, threads: list[int]) -> None:
    """In any interleaving of threads, each sends exactly one email."""
    entries = _entries(lab, threads)
    _expect_one_each(entries, _enter(lab, entries))


step = LAB.step("A second process sends nothing", names=_NAMES)


@step.property(
    {"threads": st.integers(1, 3)},
    examples=2,
    hint=translatable(
        "A new process has none of the old one's variables; only the state comes back from the "
        "checkpoint. Decide from `notified` in the state alone."
    ),
)
def second_process_sends_nothing(lab: Submission, threads: int) -> None:
    """A second process that enters the thread again, from the same SQLite file, sends nothing."""
    from properties.compat.langgraph import watch

    entries = _entries(lab, [*range(threads)] * 2)
    file = str(Path(tempfile.mkdtemp(dir=lab.scratch), "checkpoints.sqlite"))
    saver = 'SqliteSaver(sqlite3.connect("checkpoints.sqlite", check_same_thread=False))'
    lab.note("import sqlite3\nfrom langgraph.checkpoint.sqlite import SqliteSaver")
    lab.note(_WIRING.partition("\n")[2].replace("MemorySaver()", saver), "notify")
    lab.note(f"config = {{'configurable': {{'thread_id': {entries[0][0]!r}}}}}")
    lab.note("first = not graph.get_state(config).values  # run this program twice")
    lab.note(
        f"print(graph.invoke({_FIRST_INPUT} if first else {entries[-1][1]}, config), resume.EMAILS)"
    )
    first = in_new_process(lab, _enter_from_file, entries[:threads], file)
    second = in_new_process(lab, _enter_from_file, entries[threads:], file)
    watch.count_runs(len(first + second))  # no watch sees into another process
    _expect_one_each(entries, first + second)


offered.for_resume(LAB)
