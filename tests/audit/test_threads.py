"""Each law of threads and injected faults tells a faulty graph from its twin, at its own level."""

import contextlib
import importlib
import operator
import threading
from collections import UserList
from typing import Annotated

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import MessagesState
from pydantic import BaseModel

from tests.audit.support import (
    brief,
    broken,
    chain,
    current_only,
    keys,
    quick,
    quick_replay,
    unshrunk,
)
from tests.graphs.schemas import RENAMED
from tests.graphs.threads.parts import in_a_row, model, remembering

HARDENING = "hardening"
course_only = pytest.mark.skipif(RENAMED, reason="needs langgraph 0.2.60")
# The twins are sketches, which leave a key of their shared input or a reply unused.
SKETCHY = ["value-used"]
# A plain run takes these, which between them need each kind of injected fault and of probe.
SAMPLED = (
    *("name_with_space", "field_renamed", "argument_not_passed", "handoff_dropped"),
    *("inner_checkpointer", "other_answer_raises", "pause_caught", "changed_meanwhile"),
    *("cache_key_too_narrow", "plain_sleep", "plain_invoke", "kept_outside_state"),
    *("flag_never_reset", "tokens_in_vain", "effect_retried", "past_usual_limit", "delta_impure"),
)


def pair(name, level, says, *marks, law=None, examples=6):
    law = law or name.partition(".")[0].replace("_", "-")
    marks = [*marks, *[pytest.mark.bulk] * (not name.endswith(SAMPLED))]
    return pytest.param(name, law, level, says, examples, marks=marks, id=name)


def earlier(name, law, *more, **options):
    return pair(f"earlier_laws.{name}", *more, law=law, **options)


PAIRS = pytest.mark.parametrize(
    ("name", "law", "level", "says", "examples"),
    [
        pair("valid_history.window_splits_call", "fault", "no call before it", examples=30),
        pair("valid_history.call_left_open", HARDENING, "no result straight after"),
        pair("valid_history.name_with_space", "fault", "the name 'copy editor'"),
        pair("valid_history.only_system", "fault", "only system messages"),
        pair("valid_history.marker_in_prompt", "fault", "a RemoveMessage"),
        pair("valid_history.empty_question", "fault", "an empty message", examples=12),
        pair("valid_history.empty_after_reply", "fault", "an empty message", examples=12),
        pair("valid_writes.field_renamed", "fault", "no field of Shipment"),
        pair("valid_writes.handler_misses_field", "fault", "its schema does not allow"),
        pair("valid_writes.reducer_refuses", "fault", "Node 'pack' wrote 'boxed'"),
        pair("valid_writes.none_for_a_list", "fault", "Node 'label' wrote None"),
        pair("valid_writes.model_refuses", "fault", "Node 'estimate' wrote 'a week'"),
        pair("valid_writes.class_read_by_key", "fault", "its schema does not allow"),
        pair("valid_writes.required_too_early", "fault", "requires 'postage'"),
        pair("wired.argument_not_passed", "warning", "nothing passes it"),
        pair("wired.state_asked_of_model", "warning", "the model makes it up"),
        pair("wired.edge_beside_router", "warning", "a fixed edge led to 'pay'"),
        pair("wired.key_of_another_path", "warning", "Only 'review' would have"),
        pair("wired.nothing_to_send", HARDENING, "'write' never ran"),
        pair("wired.tool_not_runnable", "warning", "the tool 'fares'"),
        pair("wired.handoff_dropped", "warning", "to go to 'clerk'"),
        pair("wired.cut_off_is_final", HARDENING, "taken for the final answer", examples=12),
        pair("wired.inner_checkpointer", "warning", "no turn remembers"),
        pair("loop_bounded.limit_tested_last", "warning", "far past its limit", examples=12),
        pair("loop_bounded.round_not_counted", "warning", "'drafts' stays at 0", examples=12),
        pair("loop_bounded.recursion_limit_first", "warning", "ends the run first"),
        pair("loop_bounded.without_limit", HARDENING, "Only the model ends", examples=12),
        pair("loop_bounded.until_it_parses", HARDENING, "Only the model ends"),
        pair("answer_matters.no_counts_as_yes", "warning", "nothing changes"),
        pair("answer_matters.other_answer_raises", HARDENING, "KeyError"),
        pair("answer_matters.drafted_again", "warning", "a reply that nobody has seen"),
        pair("answer_matters.drafted_alike", HARDENING, "a resume calls it again"),
        pair("answer_matters.pause_caught", "warning", "nobody is asked", law="pause-resumable"),
        pair("isolated.kept_from_first_thread", "warning", "had just run"),
        pair("isolated.changed_meanwhile", "warning", "at the same time"),
        pair("isolated.shared_counter", "warning", "in another order"),
        pair("isolated.cache_key_too_narrow", "warning", "had just run", current_only),
        pair("non_blocking.plain_sleep", "warning", "sleep"),
        pair("non_blocking.plain_invoke", "warning", "a model"),
        pair("survives_failure.kept_outside_state", HARDENING, "'0 paid', not '12 paid'"),
        pair("survives_failure.handler_skips_key", "fault", "KeyError"),
        pair("survives_failure.error_hidden", HARDENING, "no sign of it"),
        pair("survives_failure.gathered_error_dropped", HARDENING, "no sign of it"),
        pair("survives_failure.retried_forever", HARDENING, "keeps asking"),
        pair("survives_failure.tool_error_ends_run", HARDENING, "the model could go on"),
        pair("fresh_turn.flag_never_reset", HARDENING, "'blocked' = True carries over"),
        pair("fresh_turn.key_grows", HARDENING, "1, 2, 3 items"),
        pair("fresh_turn.trim_falls_short", HARDENING, "it still grows", examples=30),
        earlier("clear_adds", "no-lost-write", "warning", "still holds ['too long']"),
        earlier("trim_not_returned", "state-untouched", "warning", "changed 'messages'"),
        earlier("question_again", "no-echo", HARDENING, "an earlier turn's message"),
        earlier("blocks_from_this_provider", "survives-model", "warning", "'list' object"),
        earlier("blocks_from_others", "survives-model", HARDENING, "lists of blocks"),
        earlier("system_prompt_again", "no-echo", "warning", "on every turn"),
        earlier("tokens_in_vain", "private", HARDENING, "end in no message"),
        earlier("verdict_in_vain", "private", HARDENING, "end in no message"),
        earlier("json_in_a_fence", "survives-model", HARDENING, "JSON in a code fence"),
        earlier("second_turn_crashes", "valid-writes", "fault", "Node 'keep' wrote ['chat']"),
        earlier("effect_retried", "effects-once", "fault", "retr"),
        earlier("change_retried", "state-untouched", "warning", "['seen', 'seen'], not ['seen']"),
        earlier("past_usual_limit", "completes", "fault", "at 25", course_only),
        earlier("delta_echo", "no-echo", "warning", "handed back", current_only),
        earlier("delta_impure", "reducer-pure", "fault", "in place", current_only),
    ],
)


def twins(name):
    """Made afresh, since some keep things in their module."""
    file, _, attribute = name.partition(".")
    module = importlib.import_module(f"tests.graphs.threads.{file}")
    return getattr(importlib.reload(module), attribute)


def of_law(result, law):
    return [each for each in result.findings if each.law == law]


@PAIRS
def test_the_faulty_graph_breaks_its_law_alone_and_replays(name, law, level, says, examples):
    result = unshrunk(twins(name)[0], examples=examples, ignore=SKETCHY)
    finding = next((each for each in of_law(result, law) if says in each.message), None)
    assert finding, result.findings
    assert (HARDENING if finding.hardening else finding.severity) == level
    assert set(broken(result)) == (set() if level == HARDENING else {law})
    assert finding.location.startswith("tests/graphs/threads/")
    assert finding.id in [each.id for each in quick_replay(result, twins(name)[0]).findings]


@pytest.mark.bulk
@PAIRS
def test_the_sound_twin_keeps_it(name, law, level, says, examples):
    result = quick(twins(name)[1], examples=examples, ignore=SKETCHY)
    assert result.passed() and not result.nodes_not_reached, result.findings
    assert not [each for each in of_law(result, law) if says in each.message]


def test_a_mark_leaves_a_count_small_and_still_shows_a_leaked_id():
    sizes, first = UserList(), {}

    def greet(state):
        sizes.append(len(range(state["copies"])))
        return {"note": str(first.setdefault("user", state["user_id"]))}

    given = keys(copies=int, user_id=int)
    graph = in_a_row(keys(copies=int, user_id=int, note=str), given, greet=greet).compile()
    assert "isolated" in broken(quick(graph))
    assert max(sizes) < 100


def test_a_later_turns_crash_is_not_excused_by_a_node_of_a_similar_name():
    class Need(BaseModel):
        """Whether to write again."""

        again: bool

    class Chat(MessagesState):
        draft: str

    def writer(state):
        if state.get("draft"):
            model.with_structured_output(Need).invoke("Is a second draft needed?")

    def write(state):
        return {"draft": state["draft"] + 1 if state.get("draft") else "first"}

    builder = in_a_row(Chat, MessagesState, writer=writer, write=write)
    assert broken(unshrunk(remembering(builder))) == ["completes"]


def test_a_node_that_chooses_to_fail_on_an_odd_reply_is_only_hardening():
    def checking(state):
        if not (said := model.invoke("Name this chat.").content):
            raise ValueError("no title")
        return {"title": str(said)}

    def stumbling(state):
        return {"title": str(model.invoke("Name this chat.").content[0])}

    def findings(node):
        graph = in_a_row(keys(flag=bool, title=str), keys(flag=bool), name_chat=node).compile()
        return [
            (f.hardening, f.message) for f in of_law(unshrunk(graph, examples=1), "survives-model")
        ]

    crash = "Node 'name_chat' crashed on a blank reply: "
    assert findings(checking) == [(True, f"{crash}ValueError: no title")]
    assert findings(stumbling) == [(False, f"{crash}IndexError: string index out of range")]


def test_a_thread_ends_before_its_state_is_too_large_to_run():
    def echo(state):
        size = len(state["log"])
        marks = {"large": 1} if size // 50 else {}
        marks |= {"huge": 1} if size // 5_000 else {}
        return {"log": [*state["log"], "seen"] * 73, **marks}

    state = keys(flag=bool, log=Annotated[list[str], operator.add])
    graph = chain(state, echo, inputs=keys(flag=bool)).compile(MemorySaver())
    result = brief(graph, later_turns=True, examples=1, turns=3)
    assert [each.key for each in result.findings if each.law == "keys-declared"] == ["large"]


class Desk:
    customer = None


@pytest.mark.parametrize(
    ("guard", "is_isolated"),
    [(threading.Lock, True), (threading.RLock, True), (contextlib.nullcontext, False)],
)
def test_another_thread_runs_meanwhile_unless_a_lock_is_held(guard, is_isolated):
    desk, gate = Desk(), guard()

    def greet(state):
        with gate:
            desk.customer = state["customer"]
            model.invoke("Think of a greeting.")
            return {"greeting": f"Hello, {desk.customer}"}

    graph = chain(keys(customer=str, greeting=str), greet, inputs=keys(customer=str))
    result = brief(graph, faults=True, ignore=SKETCHY, timeout=3)
    assert broken(result) == ([] if is_isolated else ["isolated"])
