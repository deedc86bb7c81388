"""`storable` and `resume-equivalent`."""

import itertools
import operator
from collections import Counter
from typing import Annotated, Any

import pytest
from langgraph.channels import UntrackedValue
from langgraph.types import Command, Send

from properties.audit.core.events import Connection
from properties.audit.core.results import finding_id
from properties.audit.generate.watching import MADE_UP
from properties.audit.laws.persistence import resume_equivalent, storable
from properties.compat.langgraph.storage import FORGETS_NONE
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    graph,
    judged,
    keeps,
    keys,
    level,
    only,
    seen,
    times_checked,
    unchecked,
)

State = keys(
    value=Any,
    spare=Any,
    log=Annotated[list, operator.add],
    handle=Annotated[str, UntrackedValue],
    said=str,
)
SHAPE = graph(State, "write", "read")


class Complaint:
    def __repr__(self):
        return "<Complaint>"


def run(update, said="the same", input=None, **reading):
    return Turn(SHAPE, input).node("write", update).node("read", {"said": said}, **reading).end()


def on_resume(usual, resumed):
    return Rerun(lambda pause_depth: resumed if pause_depth else usual)


def on_storing(usual, other):
    return Rerun(lambda stored: other if stored else usual)


def test_plain_data():
    history = run({"value": [1, {"a": None}], "log": ["a"]})
    rerun = Rerun(history)
    assert judged(storable, history, rerun) == judged(resume_equivalent, history, rerun) == []
    assert [how["pause_depth"] for how in rerun.asked] == [0, 1]


@pytest.mark.parametrize(
    ("update", "title"),
    [
        ({"value": Complaint()}, "wrote to 'value', <Complaint>,"),
        ({"log": [Complaint()]}, "wrote to 'log', [<Complaint>],"),
        (Command(goto=Send("read", Complaint())), "sent, <Complaint>,"),
    ],
)
def test_a_value_that_cannot_be_stored(update, title):
    found = only(storable, run(update), Rerun(run(update, raises=TypeError())))
    assert found.message.startswith(f"What node 'write' {title} cannot be stored.")


def test_a_value_that_a_real_run_never_stores():
    assert keeps(storable, run({"value": Complaint()}), ALIKE)


def test_a_huge_number_comes_of_a_generated_one():
    assert judged(storable, run({"value": {"huge": [2**70]}})) == []


def test_an_object_that_the_audit_made_up():
    assert "made up" in unchecked(storable, run({"value": Counter([MADE_UP])}))


def test_a_run_that_did_not_come_to_its_end_is_not_compared():
    blocked = Turn(SHAPE).node("write").event(Connection, "example.com", "", "fetch").end()
    for history in (run({}, raises=OSError()), blocked):
        assert judged(storable, history) == []


def test_a_value_that_comes_back_as_another():
    history = run({"spare": ("a",), "value": Counter("a")})
    crashing = run({}, raises=KeyError("b"))
    assert only(resume_equivalent, history, on_resume(history, crashing)).message == (
        "What node 'write' wrote to 'value', Counter({'a': 1}), comes back from a checkpoint as "
        "{'a': 1}. Paused and resumed from storage, node 'read' raised KeyError: 'b'"
    )


def test_a_value_that_changes_in_storage_with_no_harm():
    assert keeps(resume_equivalent, run({"value": Counter("a")}), ALIKE)


def test_an_input_that_comes_back_as_another():
    history, other = (run({}, said, {"value": Counter("a")}) for said in ("a Counter", "a dict"))
    found = only(resume_equivalent, history, on_resume(history, other))
    assert found.message.startswith("What the input wrote to 'value'")


def test_a_key_that_is_never_stored():
    history, other = (run({"handle": "open"}, said) for said in ("open", "gone"))
    assert only(resume_equivalent, history, on_resume(history, other)).message == (
        "What node 'write' wrote to 'handle', 'open', is never stored. Paused and resumed from "
        "storage, the run ends with 'said' = 'gone', not 'open'."
    )


def test_a_difference_with_no_value_to_blame():
    history, other = run({}), Turn(SHAPE).node("read", {"said": "the same"}).end()
    assert only(storable, history, on_storing(history, other)).message == (
        "With a checkpointer, the run takes another path, through ['read']."
    )


def test_a_none_that_old_versions_forget_is_a_note():
    history, other = (run({"value": None}, said) for said in ("None", "missing"))
    found = only(resume_equivalent, history, on_resume(history, other))
    assert level(found) == ("note" if FORGETS_NONE else "alarm")


def test_a_graph_that_pauses_is_resumed_whenever_it_is_stored():
    def pausing(said):
        turn = Turn(SHAPE).node("write", {"value": Counter("a")}).node("read", pauses="Go on?")
        return turn.answer("yes").node("read", {"said": said}).end()

    history = pausing("a Counter")
    rerun = on_storing(history, pausing("a dict"))
    assert keeps(storable, history, rerun) and not keeps(resume_equivalent, history, rerun)


def test_a_key_that_differs_by_itself_is_left_out():
    numbers = itertools.count()
    rerun = Rerun(lambda: run({}, f"at {next(numbers)}"))
    reason = unchecked(storable, run({}, "at first"), rerun)
    assert reason == "The graph differs from itself on one input, in 'said'."


def test_a_difference_still_shows_beside_such_a_key():
    numbers = itertools.count(1)
    rerun = Rerun(lambda stored: run({"value": next(numbers)}, "stored" if stored else "usual"))
    assert only(storable, run({"value": 0}, "usual"), rerun).key == "said"


def test_a_graph_whose_path_differs_by_itself():
    rerun = Rerun(Turn(SHAPE).node("read").end())
    assert unchecked(storable, run({}), rerun).endswith("in its course.")


def test_a_node_that_catches_the_audits_own_pause():
    history = run({})
    caught = Turn(SHAPE).enter("write", SHAPE).leave(ending="before").end()
    assert judged(resume_equivalent, history, on_resume(history, caught)) == []


def test_a_known_path_is_stored_again_only_for_a_value_that_changes():
    sturdy, fragile = run({"value": 1}), run({"value": Counter("a")})
    assert times_checked(storable, sturdy) == 100
    assert times_checked(storable, sturdy, seen(sturdy, novel=False)) == 4
    assert times_checked(storable, fragile, seen(fragile, novel=False)) == 64
    assert times_checked(storable, run({}, raises=OSError())) == 0


def test_a_value_is_not_compared_again_once_it_is_reported():
    history = run({"value": Counter("a")})
    known = seen(history, settled={finding_id("resume-equivalent", ("write", "value"))})
    assert storable.skip_reason(known) == "No run came to its end."
    assert times_checked(storable, history, known) == 0
    assert storable.skip_reason(known) is None
