"""Arrange a directed graph in rows, so that most edges point down and few cross.

This is Sugiyama's method: reverse the edges that close a cycle, give each box a row, lead a long
edge through a slot of its own in each row between its ends, order the rows, and space them.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

Point = tuple[float, float]

_GAP = 18
_GAP_BESIDE_AN_EDGE = 10
_ROW_GAP = 26
_WIDEST_ROW_GAP = 70
_SWEEPS = 8


@dataclass(eq=False)
class Slot:
    """A place in a row: a box, or with no size an edge that passes. `x` is its middle."""

    width: float = 0
    height: float = 0
    row: int = 0
    x: float = 0
    top: float = 0
    above: list["Slot"] = field(default_factory=list, repr=False)
    below: list["Slot"] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Arrangement:
    """`routes` has the points of each edge, from its source to its target."""

    width: float
    height: float
    slots: dict[str, Slot]
    routes: dict[tuple[str, str], list[Point]]


def arranged(sizes: Mapping[str, Point], edges: Sequence[tuple[str, str]]) -> Arrangement:
    """The first box has the top row to itself, and the last the bottom one. No edge is a loop."""
    slots = {name: Slot(width, height) for name, (width, height) in sizes.items()}
    backward = _closing_cycles(list(sizes), edges)
    downward = {edge: edge[::-1] if edge in backward else edge for edge in edges}
    _assign_rows(slots, list(downward.values()))
    chains = {edge: _chain(slots[upper], slots[lower]) for edge, (upper, lower) in downward.items()}
    by_row = defaultdict(list)
    for slot in [*slots.values(), *(slot for chain in chains.values() for slot in chain[1:-1])]:
        by_row[slot.row].append(slot)
    rows = _ordered([by_row[number] for number in sorted(by_row)])
    width = _spread(rows)
    bands = _stack(rows)
    routes = _routes(chains, bands)
    routes = {edge: route[::-1] if edge in backward else route for edge, route in routes.items()}
    return Arrangement(width, bands[max(bands)][1], slots, routes)


def _closing_cycles(names: list[str], edges: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """The edges that lead back to a box on the way from the first, in a depth-first walk."""
    closing = {edge for edge in edges if edge[1] == names[0] or edge[0] == names[-1]}
    targets = defaultdict(list)
    for source, target in edges:
        if (source, target) not in closing:
            targets[source].append(target)
    seen: set[str] = set()
    for root in names:
        way: dict[str, Iterator[str]] = {} if root in seen else {root: iter(targets[root])}
        while way:
            seen.add(source := next(reversed(way)))
            following = next(way[source], None)
            if following is None:
                del way[source]
            elif following in way:
                closing.add((source, following))
            elif following not in seen:
                way[following] = iter(targets[following])
    return closing


def _assign_rows(slots: dict[str, Slot], edges: list[tuple[str, str]]) -> None:
    first, *middle, last = slots
    uppers = {first: [], **{name: [first] for name in middle}, last: [first, *middle]}
    for upper, lower in edges:
        uppers[lower].append(upper)
    for name in TopologicalSorter(uppers).static_order():
        slots[name].row = max((slots[upper].row + 1 for upper in uppers[name]), default=0)


def _chain(upper: Slot, lower: Slot) -> list[Slot]:
    chain = [upper, *(Slot(row=row) for row in range(upper.row + 1, lower.row)), lower]
    for higher, deeper in pairwise(chain):
        higher.below.append(deeper)
        deeper.above.append(higher)
    return chain


def _ordered(rows: list[list[Slot]]) -> list[list[Slot]]:
    """Sort each row by where its neighbours are, down and up in turn, and keep the best order."""
    places = {slot: float(place) for row in rows for place, slot in enumerate(row)}
    tried = []
    for sweep in range(_SWEEPS):
        is_down = sweep % 2 == 0
        for row in rows if is_down else reversed(rows):
            for slot in row:
                if neighbours := slot.above if is_down else slot.below:
                    places[slot] = fmean(places[neighbour] for neighbour in neighbours)
            row.sort(key=places.__getitem__)
            places.update((slot, place) for place, slot in enumerate(row))
        tried.append((_crossings(rows, places), [row.copy() for row in rows]))
    return min(tried, key=lambda order: order[0])[1]


def _crossings(rows: list[list[Slot]], places: dict[Slot, float]) -> int:
    count = 0
    for row in rows:
        links = sorted((places[slot], places[lower]) for slot in row for lower in slot.below)
        earlier_ends: list[float] = []
        for _, end in links:
            count += len(earlier_ends) - bisect_right(earlier_ends, end)
            insort(earlier_ends, end)
    return count


def _spread(rows: list[list[Slot]]) -> float:
    """Move each slot towards its neighbours, and give the width of the whole."""
    for _ in range(_SWEEPS):
        for row in [*rows, *reversed(rows)]:
            wishes = [fmean([n.x for n in slot.above + slot.below] or [0]) for slot in row]
            _place_near(row, wishes)
    slots = [slot for row in rows for slot in row]
    left = min(slot.x - slot.width / 2 for slot in slots)
    for slot in slots:
        slot.x -= left
    return max(slot.x + slot.width / 2 for slot in slots)


def _place_near(row: list[Slot], wishes: list[float]) -> None:
    """Slots that would overlap move as one block, to the mean of where they wish to be."""
    offsets = [0.0]
    for left, right in pairwise(row):
        gap = _GAP if left.width and right.width else _GAP_BESIDE_AN_EDGE
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + gap)
    blocks: list[list[float]] = []
    for wish, offset in zip(wishes, offsets, strict=True):
        blocks.append([wish - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [shift for block in blocks for shift in [fmean(block)] * len(block)]
    for slot, shift, offset in zip(row, shifts, offsets, strict=True):
        slot.x = shift + offset


def _stack(rows: list[list[Slot]]) -> dict[int, Point]:
    """The top and the bottom of each row. Edges that go far across get more room."""
    bands, top = {}, 0.0
    for row in rows:
        bottom = top + max(slot.height for slot in row)
        bands[row[0].row] = top, bottom
        for slot in row:
            slot.top = top
        across = max((abs(slot.x - lower.x) for slot in row for lower in slot.below), default=0)
        top = bottom + min(_ROW_GAP + across / 8, _WIDEST_ROW_GAP)
    return bands


def _routes(
    chains: dict[tuple[str, str], list[Slot]], bands: dict[int, Point]
) -> dict[tuple[str, str], list[Point]]:
    """An edge runs straight down through a row, and bends only in the space between two."""
    leaving, arriving = defaultdict(list), defaultdict(list)
    for edge, chain in chains.items():
        leaving[chain[0]].append((chain[1].x, edge))
        arriving[chain[-1]].append((chain[-2].x, edge))
    starts, ends = _ports(leaving), _ports(arriving)
    routes = {}
    for edge, (upper, *between, lower) in chains.items():
        route = [(starts[edge], upper.top + upper.height), (starts[edge], bands[upper.row][1])]
        route += [(slot.x, y) for slot in between for y in bands[slot.row]]
        routes[edge] = list(dict.fromkeys([*route, (ends[edge], lower.top)]))
    return routes


def _ports(
    edges_at: dict[Slot, list[tuple[float, tuple[str, str]]]],
) -> dict[tuple[str, str], float]:
    """Where each edge meets its box: side by side, in the order of where they lead."""
    ports = {}
    for slot, edges in edges_at.items():
        step = min(slot.width / (len(edges) + 1), _GAP)
        for place, (_, edge) in enumerate(sorted(edges)):
            ports[edge] = slot.x + step * (place - (len(edges) - 1) / 2)
    return ports
