"""On random graphs, no name decides a verdict, and every finding replays in a new process."""

import json
import runpy

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.audit.support import current_only, graphlaws, quick, searching
from tests.graphs.random_sources import DEFECTS, MENUS, NAMES, designs, source

pytestmark = [pytest.mark.any_langgraph, pytest.mark.bulk, current_only]

seeded = settings(max_examples=2, derandomize=True, phases=[Phase.generate], deadline=None)


def written(folder, design, naming):
    file = folder / f"desk_{naming}.py"
    file.write_text(source(design, naming), "utf-8")
    return file


@pytest.mark.parametrize(
    ("defect", "menu"),
    [(defect, "words") for defect in (None, *DEFECTS)]
    + [(defect, menu) for defect in (None, "any answer approves") for menu in list(MENUS)[1:]],
)
@searching(later_turns=True, faults=True)
@seeded
@given(data=st.data(), seed=st.integers(0, 99))
def test_renaming_changes_no_verdict(tmp_path_factory, defect, menu, data, seed):
    design, folder = data.draw(designs(defect)) | {"menu": menu}, tmp_path_factory.mktemp("desk")
    outcomes = set()
    for naming in NAMES:
        graph = runpy.run_path(str(written(folder, design, naming)))["graph"]
        result = quick(graph, examples=24, seed=seed)
        laws = sorted((finding.law, finding.severity) for finding in result.findings)
        outcomes.add((result.verdict, *laws))
        expected = [DEFECTS[defect][0]] if defect else []
        assert [finding.law for finding in result.failures()] == expected, naming
    assert [verdict for verdict, *_ in outcomes] == ["failed" if defect else "passed"], outcomes


@pytest.mark.parametrize("defect", DEFECTS)
@settings(seeded, max_examples=1)
@given(data=st.data())
def test_every_finding_replays_in_a_new_process(tmp_path_factory, defect, data):
    folder = tmp_path_factory.mktemp("desk")
    target = f"{written(folder, data.draw(designs(defect)), 'korean').name}:graph"
    graphlaws("audit", target, "--seed=1", "--examples=24", "--output=found.json", cwd=folder)
    done = graphlaws("replay", "found.json", "--format=json", cwd=folder)
    [found] = json.loads((folder / "found.json").read_bytes())["results"]
    [again] = json.loads(done.stdout)["results"]
    outcomes = {case["id"]: case["outcome"] for case in again["replayed"]}
    assert done.returncode == 1 and set(outcomes.values()) == {"fails"}
    assert outcomes.keys() >= {finding["id"] for finding in found["findings"] if finding["case"]}
