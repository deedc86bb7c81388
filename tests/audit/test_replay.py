"""A finding's case fails again, passes once the fault is mended, and says when it does not fit."""

import dataclasses
import json
from typing import Any, Literal

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START
from langgraph.types import interrupt
from pydantic import BaseModel, create_model

from properties import UsageError, replay
from properties.reports import audits
from tests.audit.support import (
    brief,
    broken,
    chain,
    in_this_process,
    keys,
    listening,
    only,
    quick,
    searching,
    without_value_used,
)
from tests.graphs import random_defects, random_graphs
from tests.graphs.schemas import state_graph

Flag = keys(flag=bool)
Picking = keys(flag=bool, best=str)


class Choice(BaseModel):
    index: int


@pytest.fixture(autouse=True)
def no_forks():
    with in_this_process():
        yield


@pytest.fixture(scope="module")
def model():
    with listening() as listener:
        yield ChatOpenAI(api_key="unused", base_url=f"http://127.0.0.1:{listener.port}")
        assert not listener.was_reached()


def stored(result, folder):
    (path := folder / "audit.json").write_text(audits.render("json", [result], "warning"), "utf-8")
    return path


def outcomes(result):
    return [each.outcome for each in result.replayed if each.severity != "note"]


def picking(model, items=("a", "b"), form=Choice, prompt="Which?", name="pick"):
    def pick(state):
        reply = model.with_structured_output(form, method="function_calling").invoke(prompt)
        return {"best": items[dict(reply)["index"]]}

    return state_graph(Picking).add_node(name, pick).add_edge(START, name)


@pytest.fixture(scope="module")
def out_of_range(model):
    result = brief(picking(model), examples=30, shrinking=True)
    return dataclasses.replace(result, findings=tuple(result.failures()))


def test_a_finding_that_rests_on_a_reply_replays_from_its_json(model, out_of_range, tmp_path):
    finding = only(out_of_range, "survives-model")
    call = {"name": "Choice", "args": {"index": 2}}
    assert finding.case["decisions"]["turn 0/pick#0/model Choice"] == {"tool_calls": [call]}
    again = replay(stored(out_of_range, tmp_path), picking(model))
    assert (again.findings, again.examples, again.passed()) == ((finding,), 1, False)


@pytest.mark.any_langgraph
def test_it_replays_after_a_new_prompt_and_a_new_branch(model, out_of_range):
    builder = picking(model, prompt="Say 'first' or 'second'.")
    builder.add_node("greet", lambda state: model.invoke("Hi") and None).add_edge(START, "greet")
    assert outcomes(replay(out_of_range, builder)) == ["fails"]


def test_it_passes_once_the_fault_is_mended(model, out_of_range):
    mended = replay(out_of_range, picking(model, items="abc"))
    assert mended.passed() and outcomes(mended) == ["passes"]


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("change", "why"),
    [
        (
            {"form": {**Choice.model_json_schema(), "properties": {"index": {"enum": [0, 1]}}}},
            "no longer takes",
        ),
        ({"form": create_model("Other", index=(int, ...))}, "no longer at"),
        ({"name": "choose"}, "no longer at"),
    ],
)
def test_a_reply_that_has_no_place_is_no_pass(model, out_of_range, change, why):
    result = replay(out_of_range, picking(model, **change))
    assert not result.passed() and not result.findings and why in result.unfit()[0].reason


def misspelt(state):
    return {"typo": 1} if state["size"] > 5 else None


@pytest.fixture(scope="module")
def misspelling():
    return brief(chain(keys(size=int, tag=str), misspelt))


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("later", "outcome", "why"),
    [
        (chain(keys(count=int), lambda state: None), "unfit", "keys count"),
        (chain(keys(size=int), lambda state: None), "unfit", "no longer has 'tag'"),
        (chain(keys(size=int, tag=str), lambda state: 1 / 0), "unfit", "ZeroDivisionError"),
        (chain(keys(size=int, tag=str), lambda state: None, misspelt), "fails", ""),
        (chain(keys(size=int, tag=str), lambda state: None, lambda state: 1 / 0), "passes", ""),
    ],
)
def test_a_changed_graph(misspelling, later, outcome, why):
    [replayed] = replay(misspelling, later).replayed
    assert replayed.outcome == outcome and why in replayed.reason


def test_a_law_that_needs_a_whole_run_is_not_passed_by_half_of_one():
    state, unstorable = keys(flag=bool, value=Any), lambda state: {"value": object()}
    result = brief(chain(state, unstorable, inputs=Flag))
    assert outcomes(replay(result, chain(state, unstorable, lambda _: 1 / 0, inputs=Flag))) == [
        "unfit"
    ]


@pytest.mark.any_langgraph
def test_a_case_that_now_goes_another_way_says_so():
    later = state_graph(keys(size=int)).add_node("n0", misspelt)
    later.add_conditional_edges(START, lambda state: END, ["n0", END])
    [replayed] = replay(brief(chain(keys(size=int), misspelt)), later).replayed
    assert (replayed.outcome, replayed.reason) == ("passes", "The case no longer reaches 'n0'.")


@pytest.mark.any_langgraph
def test_one_of_two_findings_can_be_mended():
    both = brief(chain(Flag, lambda state: {"one": 1, "two": 2}))
    assert outcomes(replay(both, chain(Flag, lambda state: {"two": 2}))) == ["passes", "fails"]


@pytest.mark.any_langgraph
def test_a_value_that_json_cannot_hold_is_no_pass():
    graph = chain(keys(value=Any), lambda s: {"typo": 1} if isinstance(s["value"], set) else None)
    result = replay(brief(graph, inputs=st.just({"value": {1}})), graph)
    assert "JSON cannot hold" in result.unfit()[0].reason


@pytest.mark.any_langgraph
def test_a_long_text_is_stored_whole():
    graph = chain(keys(text=str), lambda s: {"typo": 1} if len(s["text"]) > 12_000 else None)
    assert outcomes(replay(brief(graph), graph)) == ["fails"]


def asking(options):
    def ask(state):
        return {"now": None, "later": {"typo": 1}}.get(interrupt({"options": options}))

    return chain(Flag, ask)


def test_an_answer_is_stored_as_its_value():
    result = brief(asking(["now", "later"]), ignore=["answer-matters"])
    assert outcomes(replay(result, asking(["never", "now", "soon", "later"]))) == ["fails"]
    assert outcomes(replay(result, asking(["now", "never"]))) == ["unfit"]


@pytest.mark.any_langgraph
def test_a_tools_result_is_used_while_it_has_the_tools_form():
    def graph(status):
        @tool
        def look_up() -> status:
            """Look up."""

        return chain(Flag, lambda state: {"typo": 1} if look_up.invoke({}) == "open" else None)

    result = brief(graph(Literal["open", "shut"]), effects=["look_up"])
    assert outcomes(replay(result, graph(Literal["shut", "open"]), effects=[])) == ["fails"]
    assert outcomes(replay(result, graph(int), effects=[])) == ["unfit"]


def test_an_injected_failure_that_no_longer_fires_is_never_passed_in_silence(model):
    def asking(calls):
        def ask(state):
            try:
                for each in calls:
                    each.invoke("?")
            except Exception:
                return {"typo": 1}

        return chain(Flag, ask)

    result = quick(asking([model]), strict=True)
    result = dataclasses.replace(result, findings=(only(result, "keys-declared"),))
    assert outcomes(replay(result, asking([model]))) == ["fails"]
    [gone] = replay(result, asking([])).replayed
    assert gone.outcome == "passes" and "no longer fires at turn 0/n0#0/model" in gone.reason
    moved = state_graph(Flag).add_node("n0", lambda _: None).add_edge(START, "n0")
    moved.add_node("later", lambda _: model.invoke("?") and None).add_edge("n0", "later")
    [moved] = replay(result, moved).replayed
    assert moved.outcome == "unfit" and "still can at turn 0/later#0/model" in moved.reason


def spin(state):
    while True:
        pass


def test_a_hang_replays_and_leaves_the_rest_unjudged():
    result = quick(chain(Flag, spin), timeout=0.2)
    [hang] = result.findings
    twice = dataclasses.replace(result, findings=(hang, hang))
    assert outcomes(replay(twice, chain(Flag, spin))) == ["fails", "unfit"]


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda report, finding: report.update(format=2), r"^\S+ has format 2"),
        (lambda report, finding: finding["case"].update(format=2), r"^\S+ has format 2"),
        (lambda report, finding: finding["case"].pop("decisions"), "at decisions"),
        (lambda report, finding: finding.pop("law"), r"at results\.0\.findings\.0\.law"),
        (lambda report, finding: report["results"][0]["options"].update(timeout=[]), "at timeout"),
        (lambda report, finding: finding.pop("case"), "earlier version"),
        (lambda report, finding: report["results"][0]["findings"].clear(), "no finding"),
    ],
)
def test_a_report_that_cannot_be_replayed_names_the_cause(out_of_range, tmp_path, edit, complaint):
    path = stored(out_of_range, tmp_path)
    report = json.loads(path.read_text("utf-8"))
    edit(report, report["results"][0]["findings"][0])
    path.write_text(json.dumps(report))
    with pytest.raises(UsageError, match=complaint):
        replay(path, chain(Flag, spin))


@pytest.mark.bulk
@pytest.mark.any_langgraph
@pytest.mark.parametrize("law", random_graphs.DEFECTS)
@without_value_used
@searching(later_turns=True, faults=True)
@settings(max_examples=2, derandomize=True, phases=[Phase.generate])
@given(random_graphs.blueprints(), st.integers(0, 99))
def test_a_planted_defect_gets_its_law_and_every_finding_replays(
    tmp_path_factory, law, blueprint, seed
):
    graph = random_graphs.build(random_graphs.DEFECTS[law](blueprint))
    result = quick(graph, examples=24, seed=seed)
    assert broken(result) == [law]
    again = replay(stored(result, tmp_path_factory.mktemp("report")), graph)
    assert {each.outcome for each in again.replayed} == {"fails"}
    assert again.failures() == result.failures()


@pytest.mark.bulk
@pytest.mark.any_langgraph
@without_value_used
@searching(later_turns=True, faults=True)
@settings(max_examples=3, derandomize=True, phases=[Phase.generate])
@given(random_graphs.blueprints(), st.integers(0, 99))
def test_a_planted_leftover_is_found_on_a_later_turn_and_replays(blueprint, seed):
    planted = random_graphs.plant(random_defects.tries_carried_over, blueprint, top_level=True)
    result = quick(graph := random_graphs.build(planted), examples=24, seed=seed)
    [finding] = [each for each in result.findings if each.key == "planted"]
    assert finding.law == "fresh-turn" and not broken(result)
    assert finding.id in [each.id for each in replay(result, graph).findings]
