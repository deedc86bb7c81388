"""`--checkpoints`: the threads of a SQLite file, which is only read."""

import sqlite3
from contextlib import closing
from itertools import pairwise
from typing import TypedDict

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from properties import UsageError, audit_upgrade
from properties.audit.targets.settings import FORMATS
from properties.reports import audits
from tests.graphs.schemas import RENAMED
from tests.graphs.upgrades import loan, parcel, release

HOSTILE = "<b>\x1b[2J환불"


@pytest.fixture
def store(tmp_path):
    """Runs threads, each on its list of requests. The file stays open, as a server keeps it."""
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:

        def store(graph, threads):
            graph = graph.compile() if hasattr(graph, "compile") else graph
            for id, requests in threads.items():
                for each in requests:
                    stored = graph.copy({"checkpointer": saver})
                    stored.invoke(each, {"configurable": {"thread_id": id}})
            return tmp_path / "threads.db"

        yield store


def checked(old, new, file, **options):
    return audit_upgrade(old, new, checkpoints=file, seed=1, examples=2, **options)


def fates(result):
    return {each.id: (each.waiting, each.outcome) for each in result.real_threads}


def test_the_threads_that_would_break_are_listed_and_the_file_stays(store, unshrunk):
    answered = [{"amount": 3}, Command(resume="yes")]
    file = store(loan.old, {HOSTILE: [{"amount": 900}], "done": answered})
    before = {each: each.read_bytes() for each in file.parent.iterdir()}
    result = checked(loan.old, loan.both_renamed, file)
    assert fates(result) == {HOSTILE: (("decide",), "breaks"), "done": ((), "survives")}
    assert result.real_threads[0].findings == tuple(each.id for each in result.failures())
    assert {each: each.read_bytes() for each in file.parent.iterdir()} == before
    text, page = (audits.render(name, [result], "warning") for name in ("text", "html"))
    assert "1 would break, 1 would survive" in text and "\x1b" not in text
    assert "환불" in text and "&lt;b&gt;" in page


def test_a_real_value_breaks_where_no_generated_one_does(store, unshrunk):
    class Sturdy(parcel.Parcel):
        weight: int = parcel.Field(le=int("5000"))

    sizes = {"anvil": 9000, "book": 1}
    threads = {id: [{"weight": n, "service": "post"}] for id, n in sizes.items()}
    result = checked(parcel.old, parcel.build(Sturdy), store(parcel.old, threads), turns=1)
    assert fates(result) == {"anvil": (("send",), "breaks"), "book": (("send",), "survives")}
    [finding] = result.failures()
    assert "weight (less_than_equal)" in finding.message and finding.case is None
    assert "Stored thread: 'anvil'." in finding.message and "9000" not in finding.message


class Claim(TypedDict):
    patient: str


def claims(*names, check=lambda state: None, breakpoint=False):
    """The nodes in a row. The last one waits, and then checks."""

    def wait(state):
        if not breakpoint:
            interrupt("Pay? (yes/no)")
        check(state)

    builder = StateGraph(Claim)
    for before, name in pairwise([START, *names]):
        builder.add_node(name, wait if name == names[-1] else lambda state: {"patient": "x"})
        builder.add_edge(before, name)
    return builder.compile(interrupt_before=list(names[-1:]) if breakpoint else None)


def refuse_long_names(state):
    if state["patient"].count(" ") > 5 and state["patient"][-1:].isdigit():
        raise ValueError(f"no file for {state['patient'].upper()}")


@pytest.mark.parametrize("also_the_old", [False, True])
def test_no_output_has_a_stored_value(store, tmp_path, also_the_old, unshrunk):
    file = store(claims("pay"), {"claim-7": [{"patient": "Kim Haneul of Jeju, born in 1984"}]})
    # As on a server that prunes, only the last checkpoint has the value.
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("DELETE FROM checkpoints WHERE parent_checkpoint_id IS NULL")
    new = claims("pay", check=refuse_long_names)
    baseline = tmp_path / "baseline.json"
    old = new if also_the_old else claims("pay")
    result = checked(old, new, file, turns=1, baseline=baseline, update_baseline=True)
    [thread] = result.real_threads
    assert thread.outcome == ("unchecked" if also_the_old else "breaks")
    written = [audits.render(name, [result], "warning") for name in FORMATS]
    assert "haneul" not in "".join([*written, baseline.read_text("utf-8")]).lower()


def within(subgraph):
    return StateGraph(Claim).add_node("review", subgraph).add_edge(START, "review").compile()


@pytest.mark.parametrize("wrap", [lambda graph: graph, within])
@pytest.mark.parametrize("breakpoint", [False, True])
def test_a_thread_at_a_node_of_neither_version_breaks(store, wrap, breakpoint, unshrunk):
    older, now = (wrap(claims(name, breakpoint=breakpoint)) for name in ("manager", "pay"))
    store(older, {"left behind": [{"patient": "a"}]})
    result = checked(now, now, store(now, {"recent": [{"patient": "b"}]}), turns=1)
    [stranded, recent] = result.real_threads
    assert (stranded.outcome, recent.outcome) == ("breaks", "survives")
    assert stranded.waiting[0].endswith("manager")
    [finding] = result.failures()
    assert finding.law == "upgrade-keeps-work" and "'left behind'" in finding.message


def test_a_thread_after_a_plain_edge_to_a_node_of_neither_version_breaks(store, unshrunk):
    file = store(claims("intake", "manager"), {"old": [{"patient": "a"}]})
    now = claims("pay")
    assert checked(now, now, file, turns=1).real_threads[0].outcome == "breaks"


def test_a_thread_that_only_the_new_version_or_another_graph_knows_is_unchecked(store, unshrunk):
    store(loan.old, {"a loan": [{"amount": 900}]})
    file = store(claims("manager"), {"rolled back": [{"patient": "a"}]})
    result = checked(claims("pay"), claims("manager"), file, turns=1)
    assert [thread.outcome for thread in result.real_threads] == ["unchecked"] * 2


@pytest.mark.parametrize(
    ("new", "outcome"),
    [(release.question_put_last, "survives"), (release.join_reordered, "breaks")],
)
def test_a_thread_within_a_subgraph(store, new, outcome, unshrunk):
    file = store(release.old, {"half way": [{"version": "2"}, Command(resume="no")]})
    result = checked(release.old, new, file, turns=1)
    # Old versions show no state of a subgraph whose node has had an answer.
    assert fates(result) == {"half way": (("review/ask" if RENAMED else "review",), outcome)}


def test_threads_that_cannot_be_read_are_no_pass(store):
    file = store(loan.old, {"rotten": [{"amount": 1}]})
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE checkpoints SET checkpoint = x'c1'")
    result = checked(loan.old, loan.old, file, turns=1)
    assert result.verdict == "inconclusive"
    assert "The old graph cannot read it" in result.real_threads[0].reason


def other_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE checkpoints (name)")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "Cannot read .*: No such file"),
        (lambda path: path.mkdir(), "Cannot read .*: Is a directory"),
        (lambda path: path.touch(), "it has no table 'checkpoints'"),
        (lambda path: path.write_text("thread_id,step\n" * 20), "file is not a database"),
        (other_database, "it has no table 'checkpoints' as SqliteSaver writes it"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, make, words):
    make(file := tmp_path / "threads.db")
    with pytest.raises(UsageError, match=words):
        checked(loan.old, loan.old, file)
