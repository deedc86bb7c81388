"""`survives-model`, `survives-failure` and `valid-writes`."""

import asyncio
import functools
import json
import operator
import runpy
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated

import pytest
from langchain_core.exceptions import OutputParserException
from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import GraphRecursionError
from pydantic import BaseModel

from properties.audit.core import faults
from properties.audit.laws.failure import survives_failure
from properties.audit.laws.model import survives_model
from properties.audit.laws.writes import valid_writes
from properties.audit.stand_ins.failures import ENDLESS_RETRIES
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    calling,
    graph,
    keeps,
    keys,
    level,
    only,
    raised,
    seen,
    thrown,
    violations,
)

State = keys(draft=str, tags=list, problem=str, steps=Annotated[list, operator.add], tries=int)
SHAPE = graph(State, "write", "edit")


def picks(state):
    return ["a", "b"][2]


def crashing(error=None, **options):
    return Turn(SHAPE, **options).node("write", raises=error or raised(picks, {}))


def test_a_crash_on_a_valid_reply():
    found = only(survives_model, crashing().model().end())
    assert level(found) == "alarm" and found.message == (
        "Node 'write' crashed on a valid reply of the model: IndexError: list index out of range"
    )


def test_a_crash_on_an_odd_reply_has_its_own_hint():
    history = crashing().model().fault(faults.BLOCKS).fault(faults.NEVER_STOPS).end()
    found = only(survives_model, history)
    assert "crashed on replies as lists of blocks" in found.message and ".text" in found.hint
    assert survives_model.confirm(found, history, Rerun(), seen(history))


@pytest.mark.parametrize(
    "history",
    [
        crashing().end(),
        crashing().model(guessed=True).end(),
        crashing().model().end(undecided="no reply fitted"),
        crashing(GraphRecursionError()).model().end(),
        crashing(OutputParserException("")).model(structured=True).fault(faults.BLANK).end(),
        Turn(SHAPE)
        .node("write", pauses="Edit?")
        .answer({"type": "edit"})
        .node("write", raises=raised(picks, {}))
        .model()
        .end(),
    ],
    ids=["no model", "a guessed form", "set aside", "a loop", "the client's parser", "an edit"],
)
def test_a_crash_that_is_not_put_down_to_the_model(history):
    assert keeps(survives_model, history)


def test_code_that_chooses_to_fail_on_free_text_is_hardening():
    history = crashing(thrown(ValueError("no title"))).model().end()
    assert level(only(survives_model, history)) == "hardening"


@pytest.mark.parametrize(("argument", "expected"), [("soon", "hardening"), (None, "alarm")])
def test_a_tool_may_take_text_in_a_form_that_only_its_description_gives(argument, expected):
    error = raised(lambda: int(argument))
    turn = crashing(error).model(reply=calling("wait")).tool("wait", raised=error, error="failed")
    assert level(only(survives_model, turn.end())) == expected


def test_a_tools_error_that_the_graph_got_over_is_a_note():
    found = only(survives_model, Turn(SHAPE).node("write").tool("wait", error="KeyError").end())
    assert level(found) == "note"
    assert found.message == "The tool 'wait' raised KeyError. The graph went on."


def test_free_text_that_is_no_route():
    turn = Turn(graph(State, "write", routers=[("write", picks)])).node("write").model(reply="Up")
    assert (
        "chose 'up', which is not a node" in only(survives_model, turn.router("up").end()).message
    )


def is_blamed(history, *script, others=()):
    found = only(survives_model, history)
    return survives_model.confirm(found, history, Rerun(*script), seen(history, *others))


SURVIVOR = Turn(SHAPE).node("write").model(reply="Another.").end()


def test_the_model_is_blamed_if_other_replies_get_past_the_node():
    history = crashing().model().end()
    assert is_blamed(history, SURVIVOR)
    assert is_blamed(history, history, SURVIVOR)
    assert is_blamed(history, history, SURVIVOR, others=[SURVIVOR])


def test_the_model_is_blamed_if_its_replies_break_another_case_too():
    history = crashing().model().end()
    assert is_blamed(history, history, others=[SURVIVOR])
    assert not is_blamed(history, history, history, SURVIVOR, others=[SURVIVOR])


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (crashing(), True),
        (crashing().reads("index"), True),
        (crashing(raised(lambda: json.parse)), False),
        (crashing().reads("$MODEL_NAME"), False),
        (crashing().reads("context"), False),
        (crashing().reads("user", lacking={"thread_id": "1"}), False),
        (crashing(context={"index": 2}).reads("index"), False),
    ],
)
def test_if_no_reply_gets_past_the_model_is_blamed_for_want_of_another_cause(turn, expected):
    history = turn.model().end()
    assert is_blamed(history, history) == expected


def fails():
    raise TimeoutError


def hides(state):
    try:
        fails()
    except TimeoutError as error:
        return error


def reports(state):
    try:
        fails()
    except TimeoutError as error:
        state.setdefault("logged", True)
        return error


async def gathers(state):
    found = await asyncio.gather(return_exceptions=True)
    return {"tags": found}


def handled(returns=None, error=None, name=faults.TIMEOUT, shape=SHAPE, **more):
    return Turn(shape).node("write", returns).fault(name, error=error, **more)


def reads_the_draft(state):
    return state["draft"]


def test_a_later_node_crashes_on_what_the_handler_left_out():
    turn = handled({"problem": "late"}).node("edit", raises=raised(reads_the_draft, {}))
    found = only(survives_failure, turn.end())
    assert level(found) == "alarm" and found.message == (
        "After a timeout of the model in node 'write', node 'edit' raised KeyError: 'draft'"
    )


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("import writer\ngraph.invoke({'tags': [], 'tries': 0})", "hardening"),
        ("from shop.writer import graph\ngraph.stream(dict(tags=[], tries=0))", "hardening"),
        ("import writer\ngraph.invoke({'tags': []})", "alarm"),
        ("import writer\nEXAMPLE = {'tags': [], 'tries': 0}", "alarm"),
        ("import reader\ngraph.invoke({'tags': [], 'tries': 0})", "alarm"),
    ],
)
def test_a_key_that_the_users_own_caller_passes(tmp_path, monkeypatch, server, expected):
    (tmp_path / "server.py").write_text(server)
    (path := tmp_path / "writer.py").write_text("def edit(state):\n    pass\n")
    monkeypatch.setitem(sys.modules, "writer", SimpleNamespace(__file__=str(path)))
    shape = graph(State, "write", runpy.run_path(str(path), run_name="writer")["edit"])
    history = handled(shape=shape).node("edit", raises=KeyError("tries")).end()
    assert level(only(survives_failure, history)) == expected


def test_a_crash_after_a_later_guess_is_a_note():
    turn = handled().node("edit", raises=raised(picks, {})).tool("find", mode="stub", result=[])
    assert level(only(survives_failure, turn.end())) == "note"


def test_a_crash_after_a_turn_that_was_stopped():
    stopped = handled(name=faults.STOP).end(abandoned=True)
    found = only(survives_failure, crashing(after=stopped).end())
    assert found.message.startswith("After a turn that did not finish, node 'write' raised")


def test_a_failure_that_is_passed_on():
    error = TimeoutError()
    assert keeps(survives_failure, crashing(error).fault(faults.TIMEOUT, error=error).end())
    assert keeps(survives_failure, handled().node("edit", raises=thrown(KeyError("no"))).end())
    assert keeps(survives_failure, crashing().fault(faults.SERVER_ERROR).end())
    assert keeps(survives_failure, crashing().fault(faults.TIMEOUT).end(undecided="no reply"))
    assert keeps(survives_failure, crashing().end())


@pytest.mark.parametrize("is_injected", [True, False])
def test_a_tools_error_that_ends_the_run_is_hardening(is_injected):
    error = ConnectionError() if is_injected else thrown(ValueError("no such order"))
    turn = crashing(error).model(reply=calling("look")).tool("look", raised=error, error="failed")
    if is_injected:
        turn.fault(faults.TOOL_ERROR, error=error)
    found = only(survives_failure, turn.end())
    assert level(found) == "hardening"
    assert (
        found.message == "An error in the tool 'look' ends the run, though the model could go on."
    )


def test_a_model_that_is_down_is_asked_for_ever():
    found = only(survives_failure, handled(name=faults.OUTAGE).end(undecided=ENDLESS_RETRIES))
    assert found.message == "Node 'write' keeps asking a model that is down."


def test_an_error_that_is_hidden():
    found = only(survives_failure, handled({"draft": ""}, hides({})).end())
    assert level(found) == "hardening" and found.message == (
        "Node 'write' catches a timeout of the model, and the run ends with no sign of it."
    )


def test_an_error_that_is_dropped_from_gathered_results():
    in_a_library = raised(json.loads, "")
    in_a_library.__traceback__ = in_a_library.__traceback__.tb_next
    gathering = graph(State, ("write", gathers))
    assert not keeps(survives_failure, handled(error=in_a_library, shape=gathering).end())
    assert keeps(survives_failure, handled(error=in_a_library).end())


def test_an_error_that_leaves_a_sign_or_is_made_good():
    assert keeps(survives_failure, handled(error=reports({})).end())
    assert keeps(survives_failure, handled({"problem": "late"}, hides({})).end(), Rerun(SURVIVOR))
    assert keeps(survives_failure, handled(error=hides({})).model().end())
    assert keeps(survives_failure, handled(error=hides({})).node("write").end())
    assert keeps(survives_failure, handled().end())


STORED = graph(State, "write", "edit", checkpointer=MemorySaver())


def resumed(draft, **options):
    turn = Turn(STORED, **options).node("write").fault(faults.CRASH, detail="after 'write'")
    return turn.node("edit", {"draft": draft}).end()


@pytest.mark.parametrize(("served", "expected"), [(True, "alarm"), (False, "hardening")])
def test_a_resume_in_a_new_process_that_ends_otherwise(served, expected):
    history = resumed("0 paid", served=served)
    straight = Turn(STORED).node("write").node("edit", {"draft": "12 paid"}).end()
    found = only(survives_failure, history, Rerun(lambda calm: straight if calm else history))
    assert level(found) == expected and found.message == (
        "If the process dies after 'write' and another resumes the thread, the run ends with "
        "'draft' = '0 paid', not '12 paid'."
    )


def test_a_resume_that_ends_alike_or_has_nothing_to_compare_with():
    assert keeps(survives_failure, resumed("12 paid"), ALIKE)
    assert keeps(survives_failure, resumed("0 paid"), Rerun(crashing().end()))


def test_a_new_process_may_fill_its_cache_again():
    def run(turn, draft, *, asks_again):
        turn.tool("https://shop.example/prices", mode="service", result=12).node("edit", draft)
        if asks_again:
            turn.tool("https://shop.example/prices", mode="service", result=0)
        return turn.end()

    def crashed(*, asks_again):
        turn = Turn(STORED).fault(faults.CRASH, detail="after 'write'").node("write")
        return run(turn, {"draft": "0 paid"}, asks_again=asks_again)

    straight = run(Turn(STORED).node("write"), {"draft": "12 paid"}, asks_again=False)
    for asks_again in (True, False):
        history = crashed(asks_again=asks_again)
        rerun = Rerun(functools.partial(lambda own, calm: straight if calm else own, history))
        assert keeps(survives_failure, history, rerun) == asks_again


def refused_by_reducer(turn):
    return turn.end(error=raised(SHAPE.graph.channels["steps"].from_checkpoint([]).update, ["x"]))


def test_a_write_that_the_reducer_refuses():
    found = only(valid_writes, refused_by_reducer(Turn(SHAPE).node("write", {"steps": "x"})))
    assert level(found) == "alarm"
    assert found.message.startswith(
        "Node 'write' wrote 'x' to 'steps', and its reducer raised Type"
    )


def test_it_is_a_note_if_the_writer_had_a_guess_in_hand():
    turn = Turn(SHAPE).node("write", {"steps": "x"}).model(guessed=True)
    assert level(only(valid_writes, refused_by_reducer(turn))) == "note"


def test_an_input_that_the_reducer_refuses_is_no_write_of_the_graphs():
    assert keeps(valid_writes, refused_by_reducer(Turn(SHAPE, {"steps": "x"})))


class Parcel(BaseModel):
    days: int
    postage: int


PARCELS = graph(Parcel, "estimate", "post", inputs=keys(days=int))


def test_a_write_that_the_states_model_refuses():
    error = raised(lambda: Parcel(days="a week", postage=1))
    found = only(valid_writes, Turn(PARCELS).node("estimate", {"days": "a week"}).end(error=error))
    assert found.message.startswith("Node 'estimate' wrote 'a week' to 'days', and the check of")


def test_a_required_field_that_nothing_has_written():
    history = Turn(PARCELS).node("estimate").end(error=raised(lambda: Parcel(days=1)))
    assert only(valid_writes, history).message == (
        "After node 'estimate', the state's check requires 'postage', which nothing has written "
        "and the input does not take."
    )


def test_a_class_that_is_read_by_key():
    error = raised(lambda: Parcel(days=1, postage=1)["days"])
    found = only(valid_writes, Turn(PARCELS).node("post", raises=error).end())
    assert "used the state in a way that its schema does not allow" in found.message


@pytest.mark.parametrize(("read", "is_state"), [({"draft": "a"}, True), ({"id": 1}, False)])
def test_a_dict_that_is_read_by_attribute_under_any_name(read, is_state):
    turn = Turn(SHAPE).node("edit", given={"draft": "a"}, raises=raised(lambda: read.draft))
    assert len(violations(valid_writes, turn.end())) == is_state


def test_after_a_fatal_fault_only_the_handlers_own_slip_counts():
    error = TypeError("'NoneType' object is not iterable")
    assert keeps(valid_writes, crashing(error).fault(faults.TIMEOUT, error=error).end())


def counts_tags(state):
    tags = state["tags"]
    return len(tags)


def counting(input=None, written=None):
    turn = Turn(graph(State, "write", counts_tags), input).node("write", written)
    return turn.node("counts_tags", raises=raised(counts_tags, {"tags": None})).end()


def test_a_none_on_which_a_later_node_crashes():
    assert only(valid_writes, counting(written={"tags": None})).message.startswith(
        "Node 'write' wrote None to 'tags', on which node 'counts_tags' raised TypeError"
    )


def test_a_none_that_came_with_the_input_or_is_in_another_key():
    assert keeps(valid_writes, counting({"tags": None}))
    assert keeps(valid_writes, counting({"tags": None}, written={"tags": None}))
    assert keeps(valid_writes, counting(written={"draft": None}))


@dataclass
class Shipment:
    label: str = ""


def labels(state):
    state.lable = "fragile"
    return state


def labels_for_itself(state):
    state.lable = "fragile"
    state.label = state.lable
    return state


@pytest.mark.parametrize(("node", "lost"), [(labels, ["lable"]), (labels_for_itself, [])])
def test_an_attribute_that_is_no_field_of_the_dataclass(node, lost):
    history = Turn(graph(Shipment, node)).node(node.__name__, node(Shipment())).end()
    assert [found.key for found in violations(valid_writes, history)] == lost
