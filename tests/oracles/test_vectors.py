"""The oracles and the reference labs were written apart, and have to agree."""

import importlib.util
import json
import sys

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph

from properties import oracle_vectors, oracles
from tests.support import ROOT


def fresh(lab):
    spec = importlib.util.spec_from_file_location(f"fresh_{lab}", ROOT / "labs" / lab / f"{lab}.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def notify(module, actions):
    builder = StateGraph(module.State).add_node(module.notify).add_edge(START, "notify")
    graph, results = builder.compile(checkpointer=MemorySaver()), []
    for action in actions:
        config, before = {"configurable": {"thread_id": action["thread"]}}, len(module.EMAILS)
        flag = {} if graph.get_state(config).values else {"notified": False}
        state = graph.invoke({"step": "", **flag}, config)
        results.append({"sent": len(module.EMAILS) - before, "notified": state["notified"]})
    return results


def resume_case(module, actions):
    results = []
    for action in actions:
        try:
            results.append(getattr(module, action["function"])(**action["args"]))
        except ValueError:
            results.append(None)
    return results


def reference(lab, function, args):
    module = fresh(lab)
    if function in ("notify", "resume_case"):
        return globals()[function](module, **args)
    if function == "build_graph" and lab == "approve":
        state = module.build_graph().invoke(module.new_case(**args))
        return {key: state[key] for key in ("outcome", "paid", "trace")}
    if function.startswith("build_"):
        return getattr(module, function)().invoke(args)
    extra = {"writer": lambda chunk: None} if function == "compose" else {}
    return getattr(module, function)(**args, **extra)


def blanked(value, pointers):
    root = {"": json.loads(json.dumps(value))}
    for pointer in pointers:
        *path, last = pointer.split("/")
        holder = root
        for token in path:
            holder = holder[int(token) if isinstance(holder, list) else token]
        holder[int(last) if isinstance(holder, list) else last] = None
    return root[""]


@pytest.mark.parametrize("lab", ["state", "stream", "approve", "resume"])
def test_vectors_agree_with_the_reference_lab(lab):
    vectors = list(oracle_vectors(lab, count=140 if lab != "resume" else 20, seed=3))
    assert {vector["function"] for vector in vectors} == set(oracles.functions(lab))
    for vector in vectors:
        actual = reference(lab, vector["function"], vector["args"])
        # The oracle makes the reference's own choices. Only a race and an error's text can differ.
        races = vector["function"].startswith(("rebuild", "run_updates", "run_multi"))
        errs = "error" in json.dumps(vector["expected"])
        skipped = vector["open"] if races or errs else []
        assert blanked(actual, skipped) == blanked(vector["expected"], skipped), vector


def test_vectors_repeat_for_a_seed_and_use_the_learners_data():
    first, again, other = (
        list(oracle_vectors("state", count=40, seed=seed, catalog={"kiwi": 3}))
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert {"state": {"target": "kiwi"}} in [vector["args"] for vector in first]
