"""`completes`: a crash is a note, unless no made-up value has a say in it."""

import importlib
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage

from properties.audit.core.events import Edit
from properties.audit.core.observations import Probe
from properties.audit.laws.blanks import swapped
from properties.audit.laws.completion import completes
from properties.audit.laws.retyping import guesses_in
from tests.audit.laws.histories import (
    Rerun,
    Turn,
    graph,
    keys,
    level,
    literal,
    only,
    raised,
    seen,
    statement_in,
    thrown,
    violations,
)

State = keys(size=int, name=str, plan=str)


def running(node, input=None, **options):
    """The node is called as a plain function, for the error that it raises."""
    input = {"size": 0} if input is None else input
    turn = Turn(graph(State, node), input, **options).runs(statement_in(node))
    return turn.node(node.__name__, raises=raised(node, input))


def passing(history, input=None):
    """A run that gets past the statement on which that history has failed."""
    turn = Turn(history.graph, input or history.start.input).runs(*history.statements)
    return turn.node(history.crashed.node)


def graver(history, rerun=None):
    """What the law says beside the note that any crash gets."""
    note, *others = violations(completes, history, rerun)
    assert level(note) == "note"
    return next(iter(others), None)


def is_confirmed(history, rerun, *others):
    found = graver(history, rerun)
    assert found.tentative
    return completes.confirm(found, history, rerun, seen(history, *others))


def divides(state):
    return {"size": 1 // state["size"]}


def test_a_crash_on_a_generated_input_is_a_note():
    found = only(completes, running(divides).end())
    assert found.message.startswith("On a generated input, node 'divides' raised ZeroDivisionError")
    assert level(found) == "note" and found.hint.startswith("If callers can send this input")


def test_a_crash_on_a_real_input_is_a_fault():
    found = only(completes, running(divides, real=True).end())
    assert level(found) == "alarm" and found.hint.startswith("Handle this input")


@pytest.mark.parametrize(
    ("turn", "advice"),
    [
        (
            running(divides, real=True).tool("GET http://shop/", mode="service", result='{"n": 0}'),
            """--stub 'GET http://shop/={"n": 0}'""",
        ),
        (running(divides, real=True).model(guessed=True), "Structured output would settle it."),
        (running(divides, real=True).event(Edit, {"size": 0}), "refuse it in the input schema."),
    ],
)
def test_it_is_a_note_again_after_a_made_up_answer(turn, advice):
    found = only(completes, turn.end())
    assert level(found) == "note" and found.hint.endswith(advice)


@pytest.mark.parametrize(("answers", "expected"), [([], "note"), (["0"], "alarm")])
def test_a_persons_answer_is_made_up_unless_it_was_given(answers, expected):
    turn = Turn(graph(State, divides), real=True, answers=answers).node("divides", pauses="Size?")
    history = turn.answer("0").node("divides", raises=raised(divides, {"size": 0})).end()
    assert level(only(completes, history)) == expected


def test_a_write_that_the_audit_may_have_refused():
    history = Turn(graph(State, "a")).node("a", raises=thrown(PermissionError())).end()
    assert "--allow-writes" in only(completes, history).hint


def test_a_crash_that_only_a_later_turn_has_is_a_fault():
    first = Turn(graph(State, divides)).node("divides").end()
    second = running(divides, after=first).end()
    found = only(completes, second, Rerun(first))
    assert level(found) == "alarm"
    assert found.message.startswith("On turn 2 of a thread, and not when that turn comes first,")
    assert level(only(completes, second, Rerun(running(divides).end()))) == "note"


def test_a_question_that_only_a_later_turn_asks_gets_a_reply_of_its_own():
    first = Turn(graph(State, divides)).node("divides").end()
    second = running(divides, after=first).model().end()
    assert level(only(completes, second, Rerun(first))) == "note"


def misspells(state):
    return sise  # noqa: F821


def evaluates(state):
    return eval("sise")


def price(amount, currency):
    return amount


def forgets_an_argument(state):
    return price(1)


def unpacks_its_input(state):
    return price(*state.values())


def miscalls_a_library(state):
    return json.dumps()


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (misspells, "alarm"),
        (forgets_an_argument, "alarm"),
        (evaluates, "note"),
        (unpacks_its_input, "note"),
        (miscalls_a_library, "note"),
    ],
)
def test_a_wrong_name_or_call_is_a_fault_at_once(node, expected):
    assert level(violations(completes, running(node).end())[0]) == expected


def test_a_node_that_wants_more_than_langgraph_passes():
    shape = graph(State, price)
    error = raised(shape.nodes["price"].invoke, {})
    error.__traceback__ = error.__traceback__.tb_next
    found = only(completes, Turn(shape).node("price", raises=error).end())
    assert level(found) == "alarm" and found.hint.startswith("Make the call fit")


class Desk:
    pass


def lacks_a_method(state):
    return Desk().layout()


def lacks_a_package(state):
    return importlib.import_module("no_such_package")


def lacks_a_file(state):
    return Path(state.get("name", "no-such-file")).read_text()


def mixes_types(state):
    return "No. " + state["size"]


def leaves_a_field_open(state):
    return "Dear {guest}".format(**state)


def uses_a_none(state):
    return state.get("name").upper()


def refuses(state):
    if state: raise TypeError("nonsense")  # noqa: E701 # fmt: skip


def stumbles_while_refusing(state):
    raise ValueError("No. " + state["size"])


@pytest.mark.parametrize(
    ("node", "hint"),
    [
        (lacks_a_method, "Define 'layout', or correct the name."),
        (lacks_a_package, "Install the package"),
        (lacks_a_file, "Add the file or its folder"),
        (mixes_types, "The types that meet in this statement do not fit."),
        (stumbles_while_refusing, "The types that meet in this statement do not fit."),
        (leaves_a_field_open, "Pass a value for that name"),
    ],
)
def test_a_statement_that_no_draw_gets_past_is_a_fault(node, hint):
    history = running(node).end()
    found = graver(history)
    assert level(found) == "alarm" and found.hint.startswith(hint)
    assert found.message.startswith(f"Node {node.__name__!r} raises whenever a run gets here")
    assert is_confirmed(history, Rerun(history))
    assert not is_confirmed(history, Rerun(history), passing(history).end())
    assert not is_confirmed(history, Rerun(passing(history).end()))


@pytest.mark.parametrize(
    "turn",
    [
        running(uses_a_none),
        running(refuses),
        running(lacks_a_file, {"name": "made-up.txt"}),
        running(leaves_a_field_open).compares("guest", "in", {}, False),
    ],
    ids=["a key left out", "on purpose", "a made-up path", "a lookup that missed"],
)
def test_a_crash_that_a_made_up_value_may_cause_stays_a_note(turn):
    assert graver(turn.end()) is None


def test_an_answer_that_the_code_looks_for_is_no_guess():
    turn = Turn(graph(State, mixes_types)).node("mixes_types", pauses="Go?")
    turn.answer("yes", guessed=True).node("mixes_types", raises=raised(mixes_types, {"size": 0}))
    assert [guess.value for guess in guesses_in(turn.end())] == ["yes"]
    assert guesses_in(turn.compares("yes", "==", literal("yes")).end()) == []


def test_a_crash_after_an_edit_of_the_state_is_not_confirmed():
    history = running(mixes_types).event(Edit, {"size": 0}).end()
    assert not is_confirmed(history, Rerun(history))


def test_the_replies_and_each_input_key_are_drawn_again():
    history = running(mixes_types).model().model().end()
    rerun = Rerun(history)
    assert is_confirmed(history, rerun, Turn(history.graph, {"name": "Ann"}).end())
    cases = [how["case"] for how in rerun.asked]
    assert [case.seed for case in cases[:6]] == list(range(6))
    assert cases[-1].start.input == {"size": 0, "name": "Ann"}


def reads_a_plan(state):
    return {"name": state["plan"]}


def writes_a_plan(state):
    return {"plan": "read"}


def test_a_key_that_the_state_never_has():
    history = running(reads_a_plan).reads("plan", lacking={"size": 0}).end()
    assert graver(history).hint.startswith("The state never has 'plan' here.")
    assert is_confirmed(history, Rerun(history))


def test_a_key_that_another_node_works_out_is_for_other_laws():
    turn = Turn(graph(State, reads_a_plan, writes_a_plan)).runs(statement_in(reads_a_plan))
    turn.node("reads_a_plan", raises=raised(reads_a_plan, {})).reads("plan", lacking={})
    assert not is_confirmed(turn.end(), Rerun())


PARTS = {
    "bolt": {"per_box": 50, "maker": "Ash"},
    "beam": {"per_box": 0, "maker": None, "bulky": True},
}
TEAMS = {"sales": 1, "repairs": 2}


def reads_a_record(state):
    return PARTS[state["name"]]["bulky"]


def test_a_record_of_the_users_that_lacks_a_key():
    history = running(reads_a_record, {"name": "bolt"}).reads("bulky", lacking=PARTS["bolt"]).end()
    assert graver(history).hint.startswith("This record has no 'bulky'.")
    assert is_confirmed(history, Rerun(own=[reads_a_record]))
    assert not is_confirmed(history, Rerun())


def looks_a_team_up(state):
    return TEAMS["billing" if state["size"] else state["name"][::-1]]


@pytest.mark.parametrize(
    ("input", "missed", "is_own"),
    [
        ({"size": 1}, "billing", True),
        ({"size": 0, "name": "abc"}, "cba", False),
        ({"size": 1, "name": "billing"}, "billing", False),
    ],
)
def test_a_table_that_lacks_a_key_which_the_code_itself_chose(input, missed, is_own):
    history = running(looks_a_team_up, input).compares(missed, "in", TEAMS, False).end()
    found = graver(history, Rerun(own=[looks_a_team_up]))
    hint = "Your own code chose the key 'billing'. Add it to this table."
    assert (found and found.hint) == (hint if is_own else None)


def counts_boxes(state):
    return state["size"] / PARTS[state["name"]]["per_box"]


def names_the_maker(state):
    return PARTS[state["name"]]["maker"].upper()


def shares_out(state):
    return PARTS[state["name"]]["per_box"] / state["size"]


LOOKUP = Probe(__file__, 1)


def ordering(node, input, statement=None):
    """What a run of that node would show, on any input."""
    turn = Turn(graph(State, node), input).runs(statement or statement_in(node))
    try:
        node(input)
    except Exception as error:
        turn.node(node.__name__, raises=error)
    else:
        turn.node(node.__name__)
    return turn.compares(input["name"], "in", PARTS, probe=LOOKUP).end()


def is_the_records_fault(node, input):
    history = ordering(node, input)

    def again(case, prepare):
        changed = case.start.input if case else prepare(history.crashed, input)
        return ordering(node, changed, history.failed_statement)

    return is_confirmed(history, Rerun(again, own=[node]))


@pytest.mark.parametrize("node", [counts_boxes, names_the_maker])
def test_a_zero_or_a_none_in_the_users_own_table_is_a_fault(node):
    found = graver(ordering(node, {"name": "beam", "size": 0}), Rerun(own=[node]))
    assert level(found) == "alarm" and "raises on the record 'beam' of your own" in found.message
    assert is_the_records_fault(node, {"name": "beam", "size": 0})


def divides_by_a_sum(state):
    return 1 / (PARTS[state["name"]]["per_box"] + state["size"])


def test_a_zero_in_the_record_is_not_blamed_for_one_in_the_input():
    assert not is_the_records_fault(shares_out, {"name": "beam", "size": 0})
    assert not is_the_records_fault(divides_by_a_sum, {"name": "beam", "size": 0})
    assert (
        graver(ordering(shares_out, {"name": "bolt", "size": 0}), Rerun(own=[shares_out])) is None
    )


def test_a_table_that_the_import_did_not_leave_may_be_made_up():
    assert graver(ordering(counts_boxes, {"name": "beam", "size": 1})) is None


def test_a_null_in_a_row_of_the_users_database_is_a_fault():
    rows = {(name,): row for name, row in PARTS.items()}
    turn = running(names_the_maker, {"name": "beam"})
    history = turn.compares(("beam",), "in", rows, probe=Probe(__file__, 1, "execute")).end()
    assert "on the record 'beam' of" in graver(history).message
    rerun = Rerun(passing(history).end(), history)
    assert is_confirmed(history, rerun)
    assert rerun.asked[0]["prepare"](history.crashed, {"name": "beam"}) == {"name": "bolt"}


def test_a_key_is_swapped_within_texts_messages_and_objects():
    @dataclass(frozen=True)
    class Order:
        part: str
        messages: list

    order = Order("beam", [HumanMessage("One beam, please.")])
    assert swapped(order, "beam", "bolt") == Order("bolt", [HumanMessage("One bolt, please.")])
    assert order.part == "beam"
    assert swapped({"size": 0.0, "urgent": False}, 0, 1) == {"size": 1, "urgent": False}
