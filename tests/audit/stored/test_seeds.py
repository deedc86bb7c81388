"""`--checkpoints` in an audit and a diff: stored threads are cases."""

import operator
import sqlite3
from contextlib import closing
from typing import Annotated

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from properties import diff_graphs, replay
from properties.audit.laws import LAWS
from properties.audit.search import cache, stored_threads
from properties.audit.stored import copies
from properties.audit.targets.settings import FORMATS
from properties.reports import audits
from tests.audit.support import chain, current_only, in_this_process, keys, only, quick, reasons
from tests.graphs import desk
from tests.graphs.desk import RARE, run, says, writes


@pytest.fixture
def file(tmp_path):
    return tmp_path / "threads.db"


@pytest.fixture
def saver(file):
    with SqliteSaver.from_conn_string(str(file)) as saver:
        yield saver


def replayed(graph, file, **options):
    """Only for crashes, which is far quicker."""
    others = [law.id for law in LAWS if law.id != "completes"]
    return quick(graph, checkpoints=file, **{"examples": 0, "ignore": others, **options})


def outcomes(result):
    return {thread.id: thread.outcome for thread in result.real_threads}


@pytest.mark.parametrize(
    ("then", "now"),
    [({}, {"name": "assistant"}), ({"nested": True},) * 2],
)
def test_a_crash_needs_a_real_reply_answer_and_setting(saver, file, then, now):
    desk.fill(saver, **then)
    graph = desk.desk(desk.fails_when_sealed, prompt="Be brief.", **now)
    result = replayed(graph, file)
    finding = only(result, "completes")
    assert (finding.severity, finding.origin) == ("fault", "stored thread 'rare'")
    assert finding.answers == (RARE[1],) and finding.context["region"] == RARE[2]
    assert outcomes(result) == dict.fromkeys(["waiting", "rare", "chat"], "replayed")
    with in_this_process():
        assert [each.outcome for each in replay(result, graph).replayed] == ["fails"]


@pytest.mark.bulk
def test_nothing_written_has_a_value_that_no_finding_needs(saver, file, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    desk.fill(saver)
    baseline = tmp_path / "baseline.json"
    graph = desk.desk(desk.fails_when_sealed)
    result = replayed(graph, file, examples=10, ignore=(), baseline=baseline, update_baseline=True)
    assert only(result, "completes").case
    written = [audits.render(name, [result], "warning", verbose=True) for name in FORMATS]
    written += [path.read_text("utf-8") for path in tmp_path.rglob("*.json")]
    assert "haneul" not in "".join(written).lower()


def test_an_answer_that_no_person_gave_stays_in_doubt(saver, file):
    def pay(order, *_):
        return desk.fails_when_sealed(order)

    asks = says(tool="refund", order=RARE[0], note="")
    run(desk.desk(), saver, "waiting", writes("Refund it"), replies=[asks])
    assert only(replayed(desk.desk(pay), file), "completes").severity == "note"


def test_a_crash_on_a_later_real_turn_is_a_fault(saver, file):
    def keeping(check):
        def keep(state):
            check(*state["words"], state["word"])
            return {"words": [state["word"]]}

        return chain(keys(word=str, words=Annotated[list, operator.add]), keep)

    run(keeping(lambda *_: None), saver, "long", *({"word": word} for word in RARE))
    graph = keeping(lambda *words: words[2:] and desk.fails_when_sealed(*words))
    finding = only(replayed(graph, file), "completes")
    assert finding.severity == "fault" and "turn 3" in finding.message


def test_a_senders_name_and_the_words_after_json_are_reduced_too(saver, file):
    def reading(check):
        def read(state):
            check(desk.model.invoke("Which order?").content.partition("}")[0][11:-1])
            return {"said": [says(reply)]}

        return chain(keys(chat=list[dict], said=list), read)

    reply = f'{{"order": "{RARE[0]}"}} Bye, Haneul'
    given = {"chat": [{"role": "user", "content": "Hi", "name": "Haneul"}]}
    run(reading(lambda _: None), saver, "named", given, replies=[says(reply)])
    finding = only(replayed(reading(desk.fails_when_sealed), file), "completes")
    assert RARE[0] in str(finding.case) and "haneul" not in repr(finding).lower()


def test_a_diff_says_which_threads_would_differ(saver, file):
    desk.fill(saver)
    new = desk.desk(desk.holds_when_sealed, name="assistant")
    result = diff_graphs(desk.desk(), new, checkpoints=file, seed=1, examples=0)
    assert outcomes(result) == {"waiting": "same", "rare": "differs", "chat": "same"}
    [finding] = result.failures()
    assert result.real_threads[1].findings == (finding.id,)
    text = audits.render("text", [result], "warning")
    assert "1 would differ, 2 would be the same" in text and "thread 'rare'" in text
    assert "haneul" not in audits.render("json", [result], "warning").lower()


def test_replies_are_worked_out_from_the_values_that_a_node_stored(saver, file):
    def send(reference, draft, team, verdict):
        assert verdict != "reviewed" or not desk.is_sealed(reference, draft)
        if desk.is_sealed(reference, draft) and team == "legal":
            raise LookupError("no such team")

    replies = [says(tool="Triage", queue="legal", reference=RARE[0]), says(RARE[1]), says("Yes")]
    run(desk.tickets(), saver, "ticket", {"text": "Sue them"}, replies=replies)
    finding = only(replayed(desk.tickets(send), file), "completes")
    assert "LookupError" in finding.message and finding.origin == "stored thread 'ticket'"


def test_each_parallel_task_gets_its_own_reply(saver, file):
    def fanning(check):
        state = keys(topics=list[str], notes=Annotated[list, operator.add])
        builder = StateGraph(state).add_node("check", check)
        builder.add_node("note", lambda topic: {"notes": [desk.model.invoke(topic).content]})
        builder.add_conditional_edges(START, lambda s: [Send("note", t) for t in s["topics"]])
        return builder.add_edge("note", "check")

    desk.REPLIES[:] = map(says, RARE)
    config = {"configurable": {"thread_id": "fan"}, "max_concurrency": 1}
    fanning(lambda _: None).compile(saver).invoke({"topics": ["a", "b", "c"]}, config)

    def check(state):
        if len(state["notes"]) == 3:
            desk.fails_when_sealed(*state["notes"])

    assert "LookupError" in only(replayed(fanning(check), file), "completes").message


def test_a_node_that_asks_twice_gets_both_answers(saver, file):
    def asking(then):
        def ask(state):
            then(interrupt("Which order?"), interrupt("Sure?"))
            return {"n": 1}

        return chain(keys(n=int), ask)

    answers = [Command(resume=answer) for answer in RARE[:2]]
    run(asking(lambda *_: None), saver, "twice", {"n": 0}, *answers)
    assert only(replayed(asking(desk.fails_when_sealed), file), "completes").answers == RARE[:2]


@current_only
def test_a_thread_goes_to_the_user_whose_context_it_has(saver, file):
    desk.fill(saver)
    users = [{"region": "north"}, {"region": RARE[2]}]
    result = replayed(desk.desk(desk.fails_when_sealed), file, contexts=users)
    assert only(result, "completes").context == users[1]


def test_what_cannot_be_replayed_is_counted_with_its_reason(saver, file):
    count = chain(keys(n=int), lambda state: {"n": 1})
    run(chain(keys(city=str), lambda state: None), saver, "other input", {"city": "Jeju"})
    other = StateGraph(keys(n=int, m=int)).add_node("x", lambda _: {"m": 1}).add_edge(START, "x")
    run(other, saver, "other graph", {"n": 1})
    for id in ("pruned", "damaged", "edited"):
        run(count, saver, id, {"n": 0})
    count.compile(saver).update_state({"configurable": {"thread_id": "edited"}}, {"n": 5})
    run(count, saver, "edited", {"n": 0})
    run(count, saver, "long", *[{"n": 0}] * 3)
    with closing(sqlite3.connect(file)) as database, database:
        first = "thread_id = 'pruned' AND parent_checkpoint_id IS NULL"
        database.execute(f"DELETE FROM checkpoints WHERE {first}")
        database.execute("UPDATE checkpoints SET type = 'Haneul' WHERE thread_id = 'damaged'")
    result = replayed(count, file, turns=2)
    assert {id for id, end in outcomes(result).items() if end == "replayed"} == {"edited", "long"}
    told = reasons(result, "stored threads")
    for why in ("first input", "serializer", "another graph", "not take", "edited", "2 turns"):
        assert why in told
    assert result.passed() and "Haneul" not in told
    assert "no checkpointer" in reasons(replayed(count.compile(), file), "stored threads")


@pytest.mark.parametrize("limit", [(copies, "MOST_SEEDS"), (stored_threads, "_TURNS_IN_ALL")])
def test_the_latest_threads_are_the_sample(saver, file, monkeypatch, limit):
    monkeypatch.setattr(*limit, 2)
    count = chain(keys(n=int), lambda state: {"n": 1})
    for id in "bcda":
        run(count, saver, id, {"n": 0})
    result = replayed(count, file)
    assert list(outcomes(result)) == ["a", "d"]
    assert "latest 2 of 4" in reasons(result, "stored threads")


def test_no_thread_is_no_pass(saver, file):
    saver.setup()
    result = replayed(desk.desk(), file)
    assert result.verdict == "inconclusive" and "holds none" in reasons(result, "stored threads")
