"""The oracles and the solutions were written apart, and have to agree."""

import contextlib
import importlib.util
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph

from properties import assert_vector, oracle_vectors
from properties.grading.registry import LABS
from tests.support import ROOT


def fresh(lab, folder):
    spec = importlib.util.spec_from_file_location(f"fresh_{lab}", folder / f"{lab}.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def threads(module, names):
    builder = StateGraph(module.State).add_node("notify", module.notify).add_edge(START, "notify")
    graph, results = builder.compile(checkpointer=MemorySaver()), []
    for name in names:
        config, before = {"configurable": {"thread_id": name}}, len(module.EMAILS)
        flag = {} if graph.get_state(config).values else {"notified": False}
        state = graph.invoke({"step": "", **flag}, config)
        results.append({"sent": len(module.EMAILS) - before, "notified": state["notified"]})
    return results


def called(module, vector):
    """As docs/oracles.md says."""
    function, arguments = getattr(module, vector["function"]), vector["positional"]
    match vector["call"]:
        case "node":
            return function(module.State(**arguments[0]))
        case "graph":
            return function().invoke(arguments[0])
        case "scenario":
            return [getattr(module, name)(*args, **edit) for name, args, edit in arguments]
        case "threads":
            return threads(module, arguments)
    return function(*arguments)


def stored(lab, **options):
    return [json.loads(json.dumps(each)) for each in oracle_vectors(lab, **options)]


@pytest.mark.parametrize("lab", LABS)
@pytest.mark.parametrize("count", [28, pytest.param(140, marks=pytest.mark.bulk)])
def test_vectors_agree_with_the_reference_lab(lab, count):
    vectors = stored(lab, count=count if lab != "resume" else count // 7, seed=3)
    absent = set(LABS[lab].oracles) - {vector["function"] for vector in vectors}
    later_nodes = {"lookup", "finish", "keypoints", "actions", "compose", "triage"}
    assert absent <= {*later_nodes, "thread", "ask_and_answer"}
    for vector in vectors:
        # The oracle makes the reference's own choices. Only a race can differ.
        races = vector["function"].startswith(("rebuild", "run_updates", "run_multi"))
        actual = called(fresh(lab, ROOT / "labs" / lab), vector)
        assert_vector(vector if races else {**vector, "open": []}, actual)


def spoiled(value):
    if isinstance(value, dict) and value:
        return {key: spoiled(part) for key, part in value.items()}
    return list(map(spoiled, value)) if isinstance(value, list) and value else "spoiled"


@pytest.mark.any_langgraph
@pytest.mark.parametrize("lab", LABS)
def test_every_vector_can_fail(lab):
    for vector in oracle_vectors(lab, count=100, seed=1):
        with pytest.raises(AssertionError):
            assert_vector(vector, spoiled(vector["expected"]))


@pytest.mark.bulk
@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    "source", sorted((ROOT / "tests/solutions").glob("[!_]*/[!_]*")), ids=lambda path: path.name
)
def test_right_solutions_pass_their_vectors(source, tmp_path, monkeypatch):
    lab, folder = source.parent.name, shutil.copytree(source, tmp_path / "work")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.chdir(folder)
    # Only the grader leads the course's absolute paths to the copy.
    source = (folder / f"{lab}.py").read_text("utf-8")
    (folder / f"{lab}.py").write_text(re.sub(r'"/[\w/]+/ag[a-z]+', '".', source), "utf-8")
    module = fresh(lab, folder)
    own = {
        "catalog": dict(getattr(module, "CATALOG", {})),
        "risky": sorted(getattr(module, "RISKY", [])),
    }
    for vector in stored(
        lab, count=40, seed=2, **{key: value for key, value in own.items() if value}
    ):
        assert_vector(vector, called(fresh(lab, folder), vector))


@pytest.mark.any_langgraph
def test_vectors_of_release_0_1_0_are_still_compared():
    lines = Path(__file__).with_name("vectors-0.1.0.jsonl").read_text("utf-8").splitlines()
    for vector in map(json.loads, lines):
        assert_vector(vector, vector["expected"])
        if vector["function"] == "build_public":
            with pytest.raises(AssertionError, match="trace"):
                assert_vector(vector, {**vector["expected"], "trace": []})
    assert any("build_public" in line for line in lines)


@pytest.mark.any_langgraph
@pytest.mark.parametrize(
    ("actual", "right"),
    [
        ({"a/b": "any", "steps": {1: ("x", "other")}, "more": 1}, True),
        ({"steps": {1: ["x", None]}}, True),
        ({"a/b": 1, "steps": {1: ["x"]}}, False),
        ({"a/b": 1, "steps": {1: ["y", "y"]}}, False),
        (None, False),
    ],
)
def test_only_the_open_parts_may_differ(actual, right):
    vector = {"expected": {"a/b": 1, "steps": {"1": ["x", "y"]}}, "open": ["/a~1b", "/steps/1/1"]}
    with contextlib.nullcontext() if right else pytest.raises(AssertionError):
        assert_vector(vector, actual)


def test_vectors_repeat_for_a_seed_and_use_the_learners_data():
    first, again, other = (
        list(oracle_vectors("state", count=40, seed=seed, catalog={"kiwi": 3}))
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert any("kiwi" in vector["args"].get("question", "") for vector in first)
