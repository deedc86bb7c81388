"""What one version of a graph is made of, as plain data, and how two versions differ."""

import re
from dataclasses import dataclass
from typing import Any

from properties.audit import source, syntax
from properties.audit.generate.input_space import InputSpace
from properties.audit.laws import places
from properties.audit.laws.wording import first_of
from properties.compat.langgraph import edges
from properties.compat.langgraph.shape import Shape

_MODULE = re.compile(r"(?:[\w<>]+\.)+(?=\w)")
_MOST_NAMED = 4


@dataclass(frozen=True)
class Key:
    """`users` are the nodes whose code, or whose routers', names it."""

    type: str
    users: frozenset[str]
    location: str
    is_output: bool


@dataclass(frozen=True)
class Join:
    sources: tuple[str, ...]
    node: str


@dataclass(frozen=True)
class Parts:
    """Nodes and keys go by their paths. `nodes` and `joins` have the user's line for each."""

    nodes: dict[str, str]
    keys: dict[str, Key]
    joins: dict[Join, str]
    home: str

    @classmethod
    def of(cls, graph: Shape, space: InputSpace, home: str) -> "Parts":
        parts = cls({}, {}, {}, places.of_wiring(graph, ("add_node",), []) or home)
        for prefix, shape in graph.walk():
            parts.nodes.update({prefix + n: places.of_node(shape, n) for n in shape.nodes})
            for key in shape.keys:
                users = (prefix + n for n in shape.nodes if _uses(shape, n, key, space, prefix))
                parts.keys[prefix + key] = Key(
                    _type_name(shape.type_of(key)),
                    frozenset(users),
                    places.of_key(shape, key),
                    not prefix and key in shape.outputs,
                )
            for sources, node in edges.joins(shape):
                join = Join(tuple(prefix + each for each in sources), prefix + node)
                parts.joins[join] = places.of_wiring(shape, ("add_edge",), [*sources, node])
        return parts

    def place(self, *lines: str | None) -> str:
        """The first of those lines that is the user's own."""
        own = (line for line in lines if line and source.is_own_line(line))
        return next(own, self.home)


@dataclass(frozen=True)
class Change:
    old: Parts
    new: Parts

    @property
    def alike_keys(self) -> list[tuple[str, str]]:
        """Each key that is gone, with each new one of its type."""
        return [
            (gone, added)
            for gone, a in _only_in(self.old.keys, self.new.keys).items()
            for added, b in _only_in(self.new.keys, self.old.keys).items()
            if a.type == b.type and _within(gone) == _within(added)
        ]

    @property
    def renamed_keys(self) -> dict[str, str]:
        """Each key that is gone, if a new one of its type is used by much the same nodes."""
        pairs = []
        for gone, added in self.alike_keys:
            then, now = self.old.keys[gone].users, self.new.keys[added].users
            pairs.append((len(then & now) / max(len(then | now), 1), gone, added))
        renamed: dict[str, str] = {}
        for overlap, gone, added in sorted(pairs, key=lambda pair: -pair[0]):
            if overlap >= 0.5 and added not in renamed.values():
                renamed.setdefault(gone, added)
        return renamed

    @property
    def input_keys(self) -> dict[str, str]:
        """For a new thread's input, in which a wrong guess shows as another outcome."""
        old, new = self.old.keys, self.new.keys
        gone, added = (
            [key for key in _only_in(*sides) if "/" not in key]
            for sides in ((old, new), (new, old))
        )
        only = dict(zip(gone, added, strict=True)) if len(gone) == len(added) == 1 else {}
        return only | self.renamed_keys

    def __str__(self) -> str:
        """As a sentence that follows another."""
        old, new = self.old, self.new
        kept = [key for key in old.keys if key in new.keys]
        told = [
            *_counted("drops the node", _only_in(old.nodes, new.nodes)),
            *_counted("adds the node", _only_in(new.nodes, old.nodes)),
            *_counted("drops the key", _only_in(old.keys, new.keys)),
            *_counted("adds the key", _only_in(new.keys, old.keys)),
            *(
                f"makes {key!r} {new.keys[key].type} in place of {old.keys[key].type}"
                for key in [k for k in kept if old.keys[k].type != new.keys[k].type][:_MOST_NAMED]
            ),
        ]
        return f" The new graph {'; '.join(told)}." if told else ""


def _uses(shape: Shape, node: str, key: str, space: InputSpace, prefix: str) -> bool:
    facts = space.code.facts_of[prefix + node]
    is_read = key in facts.looked_up or key in facts.attributes
    return is_read or key in facts.returned or syntax.names(shape.nodes[node], key)


def _type_name(annotation: Any) -> str:
    name = annotation.__name__ if isinstance(annotation, type) else repr(annotation)
    return _MODULE.sub("", name)


def _only_in(these: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in these.items() if name not in others}


def _within(path: str) -> str:
    return path.rpartition("/")[0]


def _counted(words: str, paths: dict[str, Any]) -> list[str]:
    """A subgraph's own nodes come and go with it."""
    names = [path for path in paths if _within(path) not in paths]
    return [f"{words}{'s' * bool(names[1:])} {first_of(names, _MOST_NAMED)}"] if names else []
