"""The edges of the laws: near misses that are sound, and faults that hide well."""

import enum
import itertools
import operator
import random
import runpy
import secrets
import threading
import uuid
from collections import Counter, UserList
from typing import Annotated, Any

import pytest
from langchain_core.runnables.config import ensure_config
from langgraph.channels import AnyValue, Topic
from langgraph.checkpoint.memory import MemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import END, START
from langgraph.types import Command, RetryPolicy, Send, interrupt
from typing_extensions import TypedDict

from properties.compat.langgraph.storage import FORGETS_NONE
from tests.audit.support import (
    brief,
    broken,
    chain,
    current_only,
    keys,
    only,
    quick,
    reasons,
    side_by_side,
    unshrunk,
)
from tests.graphs.schemas import RENAMED, state_graph

Flag = keys(flag=bool)
CLEAR = object()


def writing(annotation, *values, build=chain):
    """A graph whose nodes each write one of the values to the key `value`."""
    nodes = [lambda state, value=value: {"value": value} for value in values]
    return build(keys(flag=bool, value=annotation), *nodes, inputs=Flag)


def reduced(kind, reducer):
    return Annotated[kind, lambda held, new: reducer(held, new)]


@pytest.mark.parametrize(
    ("annotation", "write", "altered"),
    [
        (reduced(float, min), 2.5, True),
        (reduced(int, operator.mul), 3, True),
        (reduced(float, lambda a, b: (a + b) / 2), 4.0, True),
        (reduced(set, operator.and_), {"a"}, True),
        (reduced(str, lambda a, b: b if a is None else a), "first", True),
        (reduced(str, lambda a, b: f"{a}, {b}"), "first", True),
        (reduced(str, lambda a, b: f"{a}{b}\n"), "line", False),
        (reduced(int, lambda a, b: max(0, a + b)), -5, False),
        (reduced(int, lambda a, b: a if b < 0 else b), -1, False),
        (reduced(int, lambda a, b: a + 1), 2, False),
        (reduced(list, lambda a, b: sorted({*a, *b})), ["b", "a", "b"], False),
        (reduced(list, lambda a, b: a + [item for item in b if item]), [""], False),
    ],
)
def test_neutral_start_blames_the_start_and_not_the_reducer(annotation, write, altered):
    assert broken(unshrunk(writing(annotation, write))) == ["neutral-start"] * altered


def best(held, new):
    return max(held, new, key=lambda offer: offer.get("score", 0))


@pytest.mark.parametrize(
    ("annotation", "writes", "lost"),
    [
        (reduced(str, lambda a, b: a or b), ["x", "y"], True),
        (reduced(dict, operator.or_), [{"a": 1, "x": 1}, {"a": 2, "y": 1}], True),
        (Annotated[str, AnyValue], ["x", "y"], True),
        (reduced(dict, best), [{"score": 1, "by": "a"}, {"score": 1, "by": "b"}], False),
        (reduced(list, lambda a, b: (a + b)[-2:]), [["a"], ["b"], ["c"]], False),
        (Annotated[list, Topic], ["x", "y"], False),
    ],
)
def test_no_lost_write_spares_ties_and_windows(annotation, writes, lost):
    graph = writing(annotation, *writes, build=side_by_side)
    assert broken(unshrunk(graph)) == ["no-lost-write"] * lost


def add_counts(held, new):
    return {key: held.get(key, 0) + new.get(key, 0) for key in {**held, **new}}


@pytest.mark.parametrize(
    ("annotation", "first", "second", "echoes"),
    [
        (reduced(str, operator.add), "a", lambda held: held + "b", True),
        (reduced(list, operator.add), ["b"], lambda held: sorted([*held, "a"]), True),
        (reduced(dict, add_counts), {"a": 1}, lambda held: {**held, "b": 1}, True),
        (reduced(str, operator.add), "a", lambda held: "ab", False),
        (reduced(list, operator.add), ["a"], lambda held: held[-1:], False),
        (reduced(int, operator.add), 10, lambda held: held // 10, False),
        (reduced(int, max), 10, lambda held: held + 1, False),
    ],
)
def test_no_echo_tells_an_echo_from_a_coincidence(annotation, first, second, echoes):
    state = keys(flag=bool, value=annotation)
    nodes = (lambda _: {"value": first}, lambda state: {"value": second(state["value"])})
    assert broken(unshrunk(chain(state, *nodes, inputs=Flag))) == ["no-echo"] * echoes


def test_an_echo_that_doubles_in_a_loop_does_not_fill_the_memory():
    state = keys(flag=bool, log=Annotated[list, operator.add])
    builder = chain(state, lambda state: {"log": [*state["log"], "again"]}, inputs=Flag)
    builder.add_edge("n0", "n0")
    result = brief(builder, examples=1)
    assert "no-echo" in broken(result)


def test_a_sentinel_known_by_identity_replays():
    annotation = reduced(list, lambda held, new: [] if new is CLEAR else held + [new])  # noqa: RUF005
    assert unshrunk(writing(annotation, "a", CLEAR), ignore=["storable"]).passed()


def test_a_reducer_with_a_memory_breaks_replay():
    seen = set()

    def first_time_only(held, new):
        fresh = [item for item in new if item not in seen]
        seen.update(new)
        return held + fresh

    assert "replay" in broken(unshrunk(writing(Annotated[list, first_time_only], ["a"])))


def test_a_reducer_that_stamps_its_writes_is_skipped():
    result = unshrunk(writing(reduced(list, lambda a, b: [*a, (uuid.uuid4().hex, b)]), "a"))
    assert result.passed() and "two results" in reasons(result, "replay")


def test_only_the_parallel_node_that_mutates_is_blamed():
    def innocent(state):
        return None

    def guilty(state):
        state["items"].append("x")

    graph = side_by_side(keys(items=list[str]), innocent, guilty, innocent)
    assert only(unshrunk(graph, examples=1), "replay").node == "n1"
    assert only(unshrunk(graph, examples=1, ignore=["replay"]), "state-untouched").node == "n1"


class Inner(TypedDict):
    tags: Annotated[list, operator.add]


@pytest.mark.parametrize("annotation", [Inner, list[Annotated[str, operator.add]]])
def test_a_reducer_below_the_key_is_not_in_force(annotation):
    assert broken(unshrunk(writing(annotation, None))) == ["reducer-active"]


def test_the_second_of_two_lambdas_is_not_in_force():
    state = keys(flag=bool, log=Annotated[list, lambda a, b: a + b])
    inputs = keys(flag=bool, log=Annotated[list, lambda a, b: b])
    assert broken(unshrunk(chain(state, lambda state: None, inputs=inputs))) == ["reducer-active"]


def test_a_hidden_reducer_is_the_one_cause_of_its_conflict():
    graph = writing(Annotated[list, operator.add] | None, ["a"], ["b"], build=side_by_side)
    [finding] = unshrunk(graph).failures()
    assert (finding.law, finding.also) == ("reducer-active", ("completes",))


@pytest.mark.parametrize(
    "node", [lambda state: "a text", lambda state: Command(goto=[Send("nowhere", {})])]
)
def test_a_return_value_that_langgraph_cannot_use(node):
    assert broken(unshrunk(chain(Flag, node))) == ["completes"]


def test_a_value_that_storage_changes_is_not_compared_again_once_reported():
    calls = UserList()

    def count(state):
        calls.append(state["word"])
        return {"counts": Counter(state["word"]), "spare": Counter(state["word"])}

    state = keys(word=str, counts=dict, spare=dict, total=int)
    graph = chain(state, count, lambda s: {"total": s["counts"]["absent"]}, inputs=keys(word=str))
    assert broken(quick(graph, examples=40)) == ["resume-equivalent"]
    assert len(calls) < 5 * 40


def countdown(**config):
    builder = chain(keys(left=int), lambda state: {"left": state["left"] - 1})
    builder.add_conditional_edges("n0", lambda state: "n0" if state["left"] > 0 else END)
    return builder.compile().with_config(config)


def test_a_long_loop_is_not_an_endless_one():
    assert brief(countdown(), inputs=[{"left": 90}], examples=0).passed()
    too_long = brief(countdown(), inputs=[{"left": 10**6}], examples=0)
    assert not broken(too_long) and "large number" in reasons(too_long, "completes")


def collecting(is_done, calls):
    def collect(state):
        calls.append(state["pages"])
        return {"pages": ["page"]}

    builder = chain(keys(wanted=int, pages=Annotated[list[str], operator.add]), collect)
    return builder.add_conditional_edges("n0", lambda state: END if is_done(state) else "n0")


def test_a_loop_whose_rounds_are_alike_is_followed_a_short_way():
    graph = collecting(lambda state: "last" in state["pages"], calls := UserList())
    finding = only(brief(graph, inputs=[{"wanted": 1}], examples=0, shrinking=True), "completes")
    assert finding.severity == "fault" and "after 250 supersteps" in finding.message
    assert max(map(len, calls)) <= 250


MOST_PAGES = 300


@pytest.mark.bulk
@pytest.mark.parametrize(
    ("is_done", "wanted"),
    [
        (lambda state: ensure_config()["metadata"]["langgraph_step"] == MOST_PAGES, 1),
        (lambda state: ensure_config()["metadata"]["langgraph_step"] == state["wanted"], 300),
        (lambda state: len(state["pages"]) == 2 * state["wanted"], 150),
        (lambda state: len(state["pages"]) // 100 == 3, 1),
    ],
)
def test_a_loop_whose_rounds_are_alike_may_end_at_a_count(is_done, wanted):
    result = quick(collecting(is_done, []), inputs=[{"wanted": wanted}], examples=0, turns=1)
    assert result.finished == 1 and not broken(result)


def test_a_counter_that_callers_start_at_zero_is_no_endless_loop():
    builder = chain(keys(tries=int), lambda state: {"tries": state["tries"] + 1})
    builder.add_conditional_edges("n0", lambda state: END if state["tries"] == 3 else "n0")
    result = brief(builder.compile().with_config(recursion_limit=30))
    assert result.passed() and only(result, "completes").severity == "note"


def test_the_graphs_own_recursion_limit_counts():
    result = brief(countdown(recursion_limit=5), inputs=[{"left": 9}], examples=0, shrinking=True)
    assert "limit of 5" in only(result, "completes").message


def test_a_crash_is_a_fault_only_on_a_real_input():
    graph = chain(keys(size=int, share=float), lambda state: {"share": 1 / state["size"]})
    assert only(unshrunk(graph), "completes").severity == "note"
    real = only(unshrunk(graph, inputs=[{"size": 0}]), "completes")
    assert (real.severity, real.location.partition(":")[0]) == ("fault", "tests/audit/test_laws.py")


def test_an_audit_that_no_input_gets_through_does_not_pass():
    result = unshrunk(chain(Flag, lambda state: 1 / 0))
    assert not broken(result) and not result.passed()


def test_retries_do_not_wait():
    attempts = itertools.count()

    def flaky(state):
        if next(attempts) % 2 == 0:
            raise ConnectionError

    policy = {"retry_policy" if RENAMED else "retry": RetryPolicy(initial_interval=60)}
    builder = state_graph(Flag).add_node("flaky", flaky, **policy).add_edge(START, "flaky")
    assert unshrunk(builder).passed()


def test_a_fan_in_that_misses_the_slower_branchs_key():
    builder = side_by_side(keys(flag=bool, slow=int), lambda s: None, lambda s: None, inputs=Flag)
    builder.add_node("later", lambda state: {"slow": 1})
    builder.add_node("join", lambda state: {"slow": state["slow"]})
    builder.add_edge("n0", "join").add_edge("n1", "later").add_edge("later", "join")
    assert broken(unshrunk(builder)) == ["once-per-run"]


def test_a_node_beside_a_loop_may_run_at_every_turn():
    state = keys(flag=bool, turns=Annotated[int, operator.add])
    builder = chain(state, lambda state: {"turns": 1}, lambda state: None, inputs=Flag)
    builder.add_node("log", lambda state: None).add_edge("n0", "log").add_edge("n1", "log")
    builder.add_conditional_edges("n1", lambda state: "n0" if state["turns"] < 2 else END)
    assert unshrunk(builder).passed()


def test_chance_that_no_seed_controls_is_skipped():
    graph = chain(keys(flag=bool, side=int), lambda state: {"side": secrets.randbits(60)})
    result = unshrunk(graph)
    assert result.passed() and "differs from itself on one input, in 'side'" in reasons(
        result, "storable"
    )


def test_a_difference_shows_beside_a_key_that_always_differs():
    def read(state):
        return {"kind": type(state["value"]).__name__, "id": random.random()}

    state = keys(flag=bool, value=Any, kind=str, id=float)
    result = unshrunk(chain(state, lambda state: {"value": Counter("a")}, read, inputs=Flag))
    assert broken(result) == ["resume-equivalent"]
    assert "'id'" in reasons(result, "resume-equivalent")


def test_a_resume_within_a_subgraph_is_checked():
    state = keys(flag=bool, tally=Any, missing=int)
    inner = chain(state, lambda s: {"tally": Counter()}, lambda s: {"missing": s["tally"]["a"]})
    graph = chain(keys(flag=bool, missing=int), inner.compile(), inputs=Flag)
    assert only(unshrunk(graph), "resume-equivalent").node == "n0/n0"


def test_values_that_change_in_storage_without_harm_are_sound():
    assert unshrunk(writing(Any, ("a", 1), Counter("ab"), 2**70)).passed()


@pytest.mark.skipif(not FORGETS_NONE, reason="only old versions lose a stored None")
def test_a_none_that_langgraph_loses_is_only_a_note():
    nodes = (lambda state: {"value": None}, lambda state: {"flag": state["value"] is None})
    result = unshrunk(chain(keys(flag=bool, value=Any), *nodes, inputs=Flag))
    assert only(result, "resume-equivalent").severity == "note"


class Plain:
    size = 1


def test_the_graphs_own_serializer_is_used():
    builder = writing(Any, Plain())
    pickling = MemorySaver(serde=JsonPlusSerializer(pickle_fallback=True))
    assert broken(unshrunk(builder)) == ["storable"]
    assert unshrunk(builder.compile(checkpointer=pickling)).passed()


def test_a_value_that_cannot_even_be_copied_is_unstorable():
    assert broken(unshrunk(writing(Any, {"lock": threading.Lock()}))) == ["storable"]


def notify(*details):
    raise AssertionError("an effect never runs")


def test_a_repeated_effect_is_found_though_its_arguments_vary():
    def ask(state):
        notify(uuid.uuid4())
        interrupt("go on?")

    assert broken(unshrunk(chain(Flag, ask), effects=["notify"])) == ["effects-once"]


def test_an_effect_at_each_turn_of_a_pausing_loop_is_no_repeat():
    def ask(state):
        answer = interrupt("again? (yes/no)")
        notify("the same words")
        return Command(goto="n0" if answer == "yes" else END)

    result = unshrunk(chain(Flag, ask), effects=["notify"])
    assert result.passed() and only(result, "crash-window").severity == "note"


def test_given_answers_are_used_in_turn():
    def ask(state):
        assert (interrupt("name?"), interrupt("sure?")) == ("Ann", False)

    result = unshrunk(chain(Flag, ask), answers=["Ann", False], inputs=[{"flag": True}], examples=0)
    assert result.passed()


def test_a_breakpoint_that_no_edit_gets_past_is_given_up():
    builder = chain(keys(flag=bool, edited=bool), lambda state: None, inputs=Flag)
    builder.add_conditional_edges("n0", lambda state: "n0", ["n0", END])
    result = brief(builder.compile(MemorySaver(), interrupt_before=["n0"]), examples=1)
    assert not broken(result) and "still pausing" in reasons(result, "completes")
    assert (result.verdict, result.finished) == ("inconclusive", 0)
    assert "kept pausing" in result.obstacles[0]


def test_a_private_key_is_found_within_another_value():
    found = only(unshrunk(writing(Any, [{"cost": 3}]), private=["cost"]), "private")
    assert found.node == "n0" and "invoke()" in found.message


@current_only
def test_an_overwrite_loses_a_parallel_write():
    from langgraph.types import Overwrite

    annotation = Annotated[list, operator.add]
    graph = writing(annotation, Overwrite(["a"]), ["b"], build=side_by_side)
    assert broken(unshrunk(graph)) == ["no-lost-write"]


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("annotation", "write", "traits"),
    [
        (reduced(int, operator.add), 2, "identity 0 and is associative, commutative, not idem"),
        (reduced(set[int], operator.or_), {2}, "commutative, idempotent, not bounded"),
        (reduced(list[str], lambda a, b: (a + b)[-20:]), ["a"], "not idempotent, bounded"),
        (reduced(float | None, lambda a, b: (a + b) / 2), 1.0, "no identity and is not associ"),
    ],
)
def test_the_algebra_is_described(annotation, write, traits):
    assert traits in only(brief(writing(annotation, write)), "algebra").message


def test_an_enum_member_that_langgraph_cannot_route_by():
    route = enum.Enum("Route", {"NEXT": "next"}, type=str)
    builder = chain(Flag, lambda state: None).add_node("next", lambda state: None)
    builder.add_conditional_edges("n0", lambda state: route.NEXT)
    assert broken(unshrunk(builder)) == ["completes"]


@pytest.mark.any_langgraph
def test_the_first_key_is_the_input_when_every_key_is_written():
    def tidy(state):
        return {"query": "", "anwser": "x"} if state["query"].startswith("/") else {}

    graph = chain(keys(query=str, answer=str), lambda state: {"answer": "a"}, tidy)
    assert broken(unshrunk(graph)) == ["keys-declared"]


@pytest.mark.any_langgraph
def test_a_word_that_the_first_node_looks_for_comes_from_the_caller():
    def translate(state):
        if state.get("lang") == "fr":
            return {"outt": "x"}
        return {"lang": "en", "out": state["text"]}

    assert broken(unshrunk(chain(keys(text=str, lang=str, out=str), translate))) == [
        "keys-declared"
    ]


@pytest.mark.any_langgraph
def test_a_misspelt_private_key_is_pointed_out():
    assert "Did you mean 'value'?" in reasons(
        unshrunk(writing(Any, 1), private=["valeu"]), "private"
    )


@pytest.mark.any_langgraph
def test_a_findings_id_is_the_same_for_any_seed_and_wherever_its_line_is(tmp_path):
    def ids(padding, seed):
        path = tmp_path / str(seed) / "nodes.py"
        path.parent.mkdir()
        path.write_text(f"{padding}def share(state):\n    return 1 / state['size'] and None\n")
        graph = chain(keys(size=int), runpy.run_path(str(path))["share"], lambda _: {"typo": 1})
        return [(finding.id, finding.law) for finding in brief(graph, seed=seed).findings]

    first = ids("", 1)
    assert first == ids("\n\n", 2) and len(set(first)) == 2
