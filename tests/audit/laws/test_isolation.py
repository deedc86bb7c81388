"""`isolated` and `users-apart`. All that another thread or user gave bears a mark."""

import enum
from dataclasses import dataclass
from typing import Literal

import pytest
from langgraph.graph import START

from properties.audit.core.events import Effect, StoreUse
from properties.audit.core.faults import OTHER_FIRST, OTHER_MEANWHILE
from properties.audit.generate.marking import MARK
from properties.audit.laws.isolation import isolated
from properties.audit.laws.users import users_apart
from tests.audit.laws.histories import (
    ALIKE,
    Rerun,
    Turn,
    graph,
    keeps,
    keys,
    level,
    line,
    literal,
    only,
    seen,
    times_checked,
)

State = keys(name=str, town=str, text=str, left=int, right=int)
THEIRS = f"Bo {MARK}"


def greet(state):
    raise NotImplementedError


SHAPE = graph(State, greet, "send")


def beside_another(fault=OTHER_FIRST, name="Ann", **more):
    return Turn(SHAPE, {"name": name}).fault(fault, **more)


@pytest.mark.parametrize(
    ("turn", "did"),
    [
        (beside_another().node("greet", {"text": THEIRS}), f"wrote {THEIRS!r}"),
        (beside_another().node("greet").model(THEIRS), f"sent the model {THEIRS!r}"),
        (beside_another().node("greet").effect("mail", THEIRS), f"called mail with {[THEIRS]}"),
        (beside_another().node("greet", pauses=THEIRS).answer("ok"), f"showed a person {THEIRS!r}"),
    ],
)
def test_what_another_thread_was_given_turns_up(turn, did):
    found = only(isolated, turn.end())
    assert level(found) == "alarm" and found.message == (
        f"Node 'greet' {did}, which comes from the input of another thread that had just run."
    )


def test_a_thread_that_keeps_to_itself():
    assert keeps(isolated, beside_another().node("greet", {"text": "Ann"}).model("Ann").end())
    assert keeps(isolated, beside_another(name=THEIRS).node("greet", {"text": THEIRS}).end())


def test_a_leak_is_told_at_the_node_where_it_came_in():
    history = beside_another().node("greet", {"text": THEIRS}).node("send").model(THEIRS).end()
    found = only(isolated, history)
    assert (found.node, line(found)) == ("send", "def greet(state):")


def test_a_file_may_be_meant_for_all_threads():
    written = (Effect(None, "write", [THEIRS], ""),)
    turn = beside_another(OTHER_MEANWHILE, others=written).node("greet", {"text": THEIRS})
    found = only(isolated, turn.end())
    assert level(found) == "hardening" and found.message.endswith("ran at the same time.")


PARALLEL = graph(State, "a", "b", "c", "d", edges=[(START, "a"), (START, "b")])


def side_by_side(left=1, right=2, **second):
    turn = Turn(PARALLEL).node("a", {"left": left}).decide("turn 0/a#0/order", [])
    return turn.node("b", {"right": right}, beside=True, **second)


def by_order(usual, turned, site):
    return Rerun(lambda case: turned if case and case.decisions[site].value else usual)


def test_parallel_nodes_whose_order_matters():
    history = side_by_side().end()
    rerun = by_order(history, side_by_side(2, 1).end(), "turn 0/a#0/order")
    assert only(isolated, history, rerun).message == (
        "When 'a' and 'b' run in another order, the run ends with 'left' = 2, not 1."
    )
    assert rerun.asked[1]["case"].decisions["turn 0/a#0/order"].value == ["b#0", "a#0"]


def test_only_the_superstep_that_matters_is_named():
    def run(text):
        turn = side_by_side().node("c", {"text": text}).decide("turn 0/c#0/order", [])
        return turn.node("d", beside=True).end()

    found = only(isolated, run("x"), by_order(run("x"), run("y"), "turn 0/c#0/order"))
    assert found.message.startswith("When 'c' and 'd' run") and found.node == "c"
    assert found.is_habit and found.key == "text"


def test_parallel_nodes_whose_order_does_not_matter():
    history = side_by_side().end()
    assert keeps(isolated, history, ALIKE)
    assert keeps(isolated, history, Rerun(history, side_by_side(2, 1).end(undecided="no reply")))
    assert times_checked(isolated, history) == 3
    assert times_checked(isolated, beside_another().end()) == 100


def test_a_shared_cache_is_filled_by_whichever_node_runs_first():
    def run(filler, left):
        turn = Turn(PARALLEL).node("a", {"left": left}).decide("turn 0/a#0/order", [])
        if filler == "a":
            turn.tool("https://shop.example/prices", mode="service", result=left)
        turn.node("b", beside=True)
        if filler == "b":
            turn.tool("https://shop.example/prices", mode="service", result=left)
        return turn.end()

    history, site = run("a", 1), "turn 0/a#0/order"
    assert keeps(isolated, history, by_order(history, run("b", 2), site))
    assert not keeps(isolated, history, by_order(history, run("a", 2), site))


def test_parallel_nodes_that_ask_are_not_turned():
    turn = side_by_side(pauses="Go?").answer("yes").node("b", beside=True)
    assert keeps(isolated, turn.end())


class Tone(enum.Enum):
    WARM = 1
    COOL = 2


@dataclass
class Settings:
    user: str = ""
    tone: Tone = Tone.WARM
    size: Literal["short", "long"] | None = None


USERS = graph(State, "chat", context=Settings)


def writer(context=None, input=None, under=("diary",), shape=USERS):
    turn = Turn(shape, input or {"text": THEIRS}, context=context).node("chat")
    return turn.event(StoreUse, "put", under, "1", THEIRS, {}) if under else turn


def reader(context=None, input=None, under=("diary",), shape=USERS, **options):
    turn = Turn(shape, input or {"text": "Hi"}, context=context, **options).node("chat")
    return turn.event(StoreUse, "search", under, None, [THEIRS], {}) if under else turn


def after(other, turn):
    return turn.end(others=(other.end(),))


def test_a_namespace_without_the_user():
    found = only(users_apart, after(writer({"user": "bo"}), reader({"user": "ann"}).model(THEIRS)))
    assert level(found) == "alarm" and found.message == (
        "Node 'chat' read from the store, under ('diary',), what another user had given, and node "
        f"'chat' sent the model {THEIRS!r}."
    )


def test_what_is_read_and_goes_nowhere():
    assert keeps(users_apart, after(writer({"user": "bo"}), reader({"user": "ann"}).model()))


def test_a_mark_of_the_users_own():
    turn = reader({"user": "ann"}, {"text": THEIRS}).model(THEIRS)
    assert keeps(users_apart, after(writer({"user": "bo"}), turn))


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [({}, {}), ({"tone": Tone.WARM}, {"tone": Tone.COOL}), ({"size": "short"}, {"size": "long"})],
)
def test_nothing_or_a_mere_switch_tells_the_two_apart(theirs, mine):
    assert keeps(users_apart, after(writer(theirs), reader(mine).model(THEIRS)))


def test_an_input_that_the_store_is_keyed_by_names_a_user():
    other = writer(input={"name": "bob"}, under=("diary", "user:bob"))
    turn = reader(input={"name": "ann"}).model(THEIRS)
    assert level(only(users_apart, after(other, turn))) == "alarm"


def test_an_input_that_only_may_name_a_user_is_hardening():
    other = writer(input={"name": THEIRS, "text": THEIRS})
    assert level(only(users_apart, after(other, reader().model(THEIRS)))) == "hardening"


def test_users_may_share_what_is_kept_under_their_town():
    other = writer({"user": "bo"}, {"town": "Ely"})
    turn = reader({"user": "ann"}, {"town": "Ely"}, under=("news", "Ely")).model(THEIRS)
    assert keeps(users_apart, after(other, turn))


def test_users_may_share_what_their_club_keeps():
    clubs = {"ann": "rowing", "bo": "rowing"}
    other = writer({"user": "bo"}).compares("bo", "in", clubs)
    turn = reader({"user": "ann"}, under=("notes", "rowing")).compares("ann", "in", clubs)
    assert keeps(users_apart, after(other, turn.model(THEIRS)))


@pytest.mark.parametrize(("right", "is_leak"), [("Ely", False), (literal("Ely"), True)])
def test_the_code_may_find_the_two_to_be_the_same(right, is_leak):
    other = writer({"user": "bo"}, {"town": "Ely"})
    turn = reader({"user": "ann"}, {"town": "Ely"}).compares("Ely", "==", right).model(THEIRS)
    assert keeps(users_apart, after(other, turn)) != is_leak


def test_an_optional_setting_names_no_user_if_the_leak_is_the_same_without_it():
    shape = graph(State, "chat")
    other = writer({"debug": "on"}, shape=shape)
    history = after(other, reader({"debug": "off"}, shape=shape).model(THEIRS))
    assert keeps(users_apart, history, ALIKE)
    assert not keeps(users_apart, history, Rerun(Turn(shape).end()))


def test_a_setting_that_the_store_is_keyed_by_names_a_user():
    shape = graph(State, "chat")
    other = writer({"who": THEIRS}, under=("diary", THEIRS), shape=shape)
    assert not keeps(users_apart, after(other, reader({"who": "ann"}, shape=shape).model(THEIRS)))


def test_a_leak_through_memory_into_the_result():
    turn = reader({"user": "ann"}, under=None).node("chat", {"text": THEIRS})
    found = only(users_apart, after(writer({"user": "bo"}, under=None), turn))
    assert level(found) == "alarm" and found.message == (
        f"Node 'chat' wrote {THEIRS!r}. That comes from another user, through what the process "
        "keeps in memory."
    )


@pytest.mark.parametrize(
    ("contexts", "expected"), [([], "hardening"), ([{"user": "ann"}, {"user": "bo"}], "alarm")]
)
def test_a_database_may_be_meant_for_all_unless_users_were_given(contexts, expected):
    other = writer({"user": "bo"}, under=None).effect("SQLite", THEIRS)
    turn = reader({"user": "ann"}, under=None, contexts=contexts).model(THEIRS)
    assert level(only(users_apart, after(other, turn))) == expected


def test_a_tool_that_records_another_users_input_needs_no_context():
    turn = reader(under=None).tool("serve", kept=(THEIRS,))
    found = only(users_apart, after(writer(under=None), turn))
    assert found.message.startswith(f"Node 'chat' had the tool 'serve' record {THEIRS!r}.")
    assert keeps(users_apart, after(writer(under=None), reader(under=None).model(THEIRS)))


def test_the_law_needs_another_user():
    known = seen(alone := reader().end())
    assert times_checked(users_apart, alone, known) == 0 and users_apart.skip_reason(known)
    assert times_checked(users_apart, after(writer(), reader()), known) == 100
    assert users_apart.skip_reason(known) is None
