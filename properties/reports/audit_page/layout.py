"""Where each node, subgraph and edge of a graph goes on the page."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from properties.audit.core.results import Outline
from properties.reports.audit_page.layers import Arrangement, Point, arranged
from properties.reports.views import one_line

_START, _END = "__start__", "__end__"
_LETTER = 7.3  # of the page's 12 px monospace
_LONGEST_LABEL = 36
_MARGIN = 8
_DOT = 12
_NODE_HEIGHT = 28
_TITLE_HEIGHT = 24
_LOOP = 20
_HEAD = 7

Kind = Literal["node", "subgraph", "start", "end"]


@dataclass(frozen=True)
class Box:
    kind: Kind
    path: str
    label: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Arrow:
    """`curve` is an SVG path, and `head` the corners of a triangle."""

    curve: str
    head: str
    conditional: bool
    title: str


@dataclass(frozen=True)
class Layout:
    """An outer box comes before those within it."""

    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


def laid_out(outlines: Sequence[Outline]) -> Layout:
    top = _Plan({outline.within: outline for outline in outlines}, "")
    drawn = list(top.drawn(_MARGIN, _MARGIN))
    return Layout(
        round(top.arrangement.width + 2 * _MARGIN),
        round(top.arrangement.height + 2 * _MARGIN),
        [thing for thing in drawn if isinstance(thing, Box)],
        [thing for thing in drawn if isinstance(thing, Arrow)],
    )


class _Plan:
    """One graph. A subgraph is arranged first, and then counts as a box of its size."""

    def __init__(self, outlines: Mapping[str, Outline], within: str) -> None:
        self._outline = outline = outlines[within]
        self._paths = {node: f"{within}/{node}" if within else node for node in outline.nodes}
        self._inner = {
            node: _Plan(outlines, path)
            for node, path in self._paths.items()
            if path and path in outlines
        }
        self._sizes = {_START: (_DOT, _DOT), **{node: self._size(node) for node in outline.nodes}}
        self._sizes[_END] = _DOT, _DOT
        room = dict(self._sizes)
        links: dict[tuple[str, str], None] = {}
        for edge in outline.edges:
            if edge.source == edge.target:
                width, height = self._sizes[edge.source]
                room[edge.source] = width + 2 * _LOOP, height
            else:
                links[edge.source, edge.target] = None
        self.arrangement: Arrangement = arranged(room, list(links))

    def drawn(self, left: float, top: float) -> Iterator[Box | Arrow]:
        """Its boxes and arrows, with its corner at that point."""
        boxes = {}
        for name, slot in self.arrangement.slots.items():
            width, height = self._sizes[name]
            x, y = left + slot.x - width / 2, top + slot.top
            bounds = (round(number, 1) for number in (x, y, width, height))
            boxes[name] = Box(*self._named(name), *bounds)
            yield boxes[name]
            if inner := self._inner.get(name):
                yield from inner.drawn(x + (width - inner.arrangement.width) / 2, y + _TITLE_HEIGHT)
        for edge in self._outline.edges:
            if edge.source == edge.target:
                shape = _loop(boxes[edge.source])
            else:
                route = self.arrangement.routes[edge.source, edge.target]
                shape = _along([(left + x, top + y) for x, y in route])
            yield Arrow(*shape, edge.conditional, f"{edge.source} → {edge.target}")

    def _size(self, node: str) -> Point:
        width = _width(_label(node)) + 2 * _MARGIN
        if node not in self._inner:
            return width, _NODE_HEIGHT
        inner = self._inner[node].arrangement
        return max(width, inner.width + 2 * _MARGIN), _TITLE_HEIGHT + inner.height + _MARGIN

    def _named(self, name: str) -> tuple[Kind, str, str]:
        if name in (_START, _END):
            return "start" if name == _START else "end", "", ""
        return "subgraph" if name in self._inner else "node", self._paths[name], _label(name)


def _along(route: list[Point]) -> tuple[str, str]:
    """A curve that is upright at each of the points, and its head."""
    *before, (x, y) = route
    base = y - _HEAD if y > before[-1][1] else y + _HEAD
    curve = f"M{_points(route[0])}"
    for (x0, y0), (x1, y1) in pairwise([*before, (x, base)]):
        curve += f" C{_points((x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1))}"
    return curve, _points((x, y), (x - _HEAD / 2, base), (x + _HEAD / 2, base))


def _loop(box: Box) -> tuple[str, str]:
    """A curve from the box's right side back to it, and its head."""
    x, middle = box.x + box.width, box.y + box.height / 2
    out, back, far, base = middle - 7, middle + 7, x + 1.2 * _LOOP, x + _HEAD
    curve = f"M{_points((x, out))} C{_points((far, out), (far, back), (base, back))}"
    return curve, _points((x, back), (base, back - _HEAD / 2), (base, back + _HEAD / 2))


def _points(*points: Point) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _label(name: str) -> str:
    text, half = one_line(name), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


def _width(label: str) -> float:
    return _LETTER * sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in label)
