"""What the labs assume of LangGraph, so that a release that changes it is noticed."""

import operator
import threading
import warnings
from importlib.metadata import version
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import EmptyInputError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

COURSE = version("langgraph") == "0.2.60"
THREAD = {"configurable": {"thread_id": "1"}}


class Public(TypedDict):
    value: int


class State(TypedDict):
    value: int
    done: bool
    trace: Annotated[list, operator.add]


def signs(name):
    return lambda state: {"trace": [name]}


def side_by_side(nodes, schema=State, **schemas):
    builder = StateGraph(schema, **schemas)
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
    return builder


def saved(node):
    return side_by_side({"node": node}).compile(checkpointer=MemorySaver())


def narrowed(**schemas):
    return side_by_side({"node": lambda state: {"value": 2, "done": True}}, **schemas).compile()


def asking():
    graph = saved(lambda state: {"value": interrupt("how much?")})
    return graph, graph.invoke({"value": 1}, THREAD)


def guarded(effects, fails_once=False):
    def node(state):
        if not state["done"]:
            effects.append("sent")
            if fails_once and len(effects) == 1:
                raise ConnectionError
        return {"done": True}

    return saved(node)


def test_the_built_in_max_is_refused_as_a_reducer():
    class Peak(TypedDict):
        peak: Annotated[int, max]

    with pytest.raises(ValueError, match="no signature found"):
        StateGraph(Peak)


def test_the_short_schema_keywords_work_and_are_later_deprecated():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        graph = narrowed(input=Public, output=Public)
    assert graph.invoke({"value": 1}) == {"value": 2}
    assert any("input_schema" in str(warning.message) for warning in caught) is not COURSE


def test_the_long_schema_keywords_came_after_the_course():
    if COURSE:
        with pytest.raises(TypeError, match="input_schema"):
            narrowed(input_schema=Public, output_schema=Public)
    else:
        graph = narrowed(input_schema=Public, output_schema=Public)
        assert graph.invoke({"value": 1}) == {"value": 2}


def test_an_output_schema_narrows_invoke_but_not_stream():
    graph = narrowed(**{"output" if COURSE else "output_schema": Public})
    assert graph.invoke({"value": 1}) == {"value": 2}
    assert list(graph.stream({"value": 1}, stream_mode="values"))[-1]["done"] is True
    assert list(graph.stream({"value": 1}, stream_mode="updates"))[-1]["node"]["done"] is True


def test_only_the_course_version_refuses_a_node_named_like_a_key():
    if COURSE:
        with pytest.raises(ValueError, match="state key"):
            side_by_side({"value": signs("value")})
    else:
        graph = side_by_side({"value": signs("value")}).compile()
        assert graph.invoke({"value": 1})["trace"] == ["value"]


@pytest.mark.parametrize(
    "name", ["a:b", "a|b", "__start__", "__end__", "__interrupt__", "__error__"]
)
def test_reserved_node_names_are_refused(name):
    with pytest.raises(ValueError, match="reserved"):
        side_by_side({name: signs(name)}).compile()


def test_an_integer_reducer_starts_from_zero():
    class Peak(TypedDict):
        peak: Annotated[int, lambda old, new: max(old, new)]

    graph = side_by_side({"node": lambda state: {"peak": -5}}, Peak).compile()
    assert graph.invoke({"peak": -9}) == {"peak": 0}


@pytest.mark.parametrize("update", [{}, {"unknown": 1}])
def test_an_empty_or_unknown_update_streams_as_none(update):
    graph = side_by_side({"node": lambda state: update}, Public).compile()
    assert list(graph.stream({"value": 1}, stream_mode="updates")) == [{"node": None}]
    assert graph.invoke({"value": 1}) == {"value": 1}


@pytest.mark.parametrize(("early", "late"), ["ab", "ba"])
def test_parallel_writes_stream_as_they_finish_and_merge_by_name(early, late):
    early_has_streamed = threading.Event()

    def waits(state):
        assert early_has_streamed.wait(30)
        return {"trace": [late]}

    graph = side_by_side({early: signs(early), late: waits}).compile()
    arrived = []
    for mode, event in graph.stream({"value": 1}, stream_mode=["updates", "values"]):
        if mode == "updates":
            arrived.extend(event)
            early_has_streamed.set()
    assert arrived == [early, late]
    assert event["trace"] == ["a", "b"]


def test_quick_parallel_nodes_start_in_the_order_added_or_by_name():
    # Quick nodes finish in the order that they start, which one worker makes certain.
    started = []
    nodes = {name: lambda state, name=name: started.append(name) for name in "bca"}
    side_by_side(nodes).compile().invoke({"value": 1}, {"max_concurrency": 1})
    assert started == list("bca" if COURSE else "abc")


def test_a_breakpoint_without_a_checkpointer_stops_silently_and_for_good():
    graph = side_by_side({"node": signs("node")}).compile(interrupt_before=["node"])
    assert graph.invoke({"value": 1}) == {"value": 1, "trace": []}
    with pytest.raises(EmptyInputError):
        graph.invoke(None)


def test_update_state_runs_the_router_again():
    builder = side_by_side({"first": signs("first")})
    builder.add_node("high", signs("high")).add_node("low", signs("low"))
    builder.add_conditional_edges("first", lambda state: "high" if state["value"] > 5 else "low")
    graph = builder.compile(checkpointer=MemorySaver(), interrupt_before=["high"])
    graph.invoke({"value": 9}, THREAD)
    assert graph.get_state(THREAD).next == ("high",)
    graph.update_state(THREAD, {"value": 1})
    assert graph.get_state(THREAD).next == ("low",)


def test_later_versions_add_the_interrupt_to_the_result():
    _, result = asking()
    questions = [asked.value for asked in result.pop("__interrupt__", [])]
    assert questions == ([] if COURSE else ["how much?"])
    assert result == {"value": 1, "trace": []}


@pytest.mark.parametrize("answer", ["", False, 0])
def test_a_falsy_answer_resumes_only_on_later_versions(answer):
    graph, _ = asking()
    if COURSE:
        with pytest.raises(EmptyInputError):
            graph.invoke(Command(resume=answer), THREAD)
    else:
        assert graph.invoke(Command(resume=answer), THREAD)["value"] == answer
        assert not graph.get_state(THREAD).next


def test_an_empty_mapping_as_the_answer_never_resumes():
    graph, _ = asking()
    if COURSE:
        with pytest.raises(EmptyInputError):
            graph.invoke(Command(resume={}), THREAD)
    else:
        graph.invoke(Command(resume={}), THREAD)
    assert graph.get_state(THREAD).next == ("node",)


def test_none_as_the_answer_raises():
    graph, _ = asking()
    with pytest.raises(EmptyInputError if COURSE else UnboundLocalError):
        graph.invoke(Command(resume=None), THREAD)


def test_none_on_a_finished_thread_runs_no_node():
    entries = []
    graph = saved(entries.append)
    graph.invoke({"value": 1}, THREAD)
    graph.invoke(None, THREAD)
    assert len(entries) == 1


def test_the_original_input_overwrites_the_guard_flag():
    effects = []
    graph = guarded(effects)
    graph.invoke({"done": False}, THREAD)
    graph.invoke({"value": 1}, THREAD)
    assert effects == ["sent"]
    graph.invoke({"done": False}, THREAD)
    assert effects == ["sent", "sent"]


def test_a_node_that_raises_after_its_effect_repeats_it():
    effects = []
    graph = guarded(effects, fails_once=True)
    with pytest.raises(ConnectionError):
        graph.invoke({"done": False}, THREAD)
    graph.invoke(None, THREAD)
    assert effects == ["sent", "sent"]
