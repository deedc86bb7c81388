"""The drawing of a graph, whatever its edges."""

import random
import subprocess
import sys
from itertools import combinations, pairwise

import pytest

from properties.reports.audit_page.layers import arranged

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize("seed", range(20))
def test_no_box_overlaps_another_and_no_edge_runs_through_one(seed):
    chance = random.Random(seed)
    sizes = {f"n{n}": (chance.randint(12, 150), chance.choice([28, 200])) for n in range(2 + seed)}
    edges = list({tuple(chance.sample(list(sizes), 2)): None for _ in range(2 * seed)})
    drawn = arranged(sizes, edges)
    bounds = {
        name: (slot.x - slot.width / 2, slot.top, slot.x + slot.width / 2, slot.top + slot.height)
        for name, slot in drawn.slots.items()
    }

    def overlap(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    assert not any(overlap(a, b) for a, b in combinations(bounds.values(), 2))
    for (source, target), route in drawn.routes.items():
        for (x, y), name in ((route[0], source), (route[-1], target)):
            left, top, right, bottom = bounds[name]
            assert left < x < right and y in (top, bottom)
        for (x0, y0), (x1, y1) in pairwise(route):
            span = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
            assert not any(overlap(span, box) for box in bounds.values())


def test_the_page_needs_no_graphviz():
    code = "import sys; sys.modules['pygraphviz'] = None; import properties.reports.audit_page"
    subprocess.run([sys.executable, "-c", code], check=True)
