"""Find the objects of a class that this process holds."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from properties.classes import subclasses

HEAP_TYPE = 1 << 9

_FROZEN_BY_PYTHON = 1_000
_frozen: dict[type, list[Any]] = {}


def instances_of(*classes: type) -> list[Any]:
    """Those of their subclasses too."""
    known = _subclasses_by_id(*classes)
    kinds = list(known.values())
    # Only an instance of a heap type refers to its class. Asking for those is much quicker.
    is_quick = all(kind.__flags__ & HEAP_TYPE for kind in kinds)
    candidates = gc.get_referrers(*kinds) if is_quick else gc.get_objects()
    return [candidate for candidate in candidates if id(type(candidate)) in known]


def also_frozen(kind: type) -> list[Any]:
    """All its instances. The garbage collector passes over frozen ones, so a list has those."""
    if kind not in _frozen and is_frozen():
        gc.unfreeze()
        _frozen.update({known: _listed(known) for known in (*_frozen, kind)})
        gc.freeze()
    return [*_frozen.get(kind, ()), *_listed(kind)]


def freeze_leaving_out(kind: type) -> None:
    """Freeze all that exists now. `also_frozen` then gives only the later instances of `kind`."""
    gc.freeze()
    _frozen.clear()
    _frozen[kind] = []


def is_frozen() -> bool:
    return bool(_frozen) or gc.get_freeze_count() > _FROZEN_BY_PYTHON


@contextlib.contextmanager
def frozen_heap() -> Iterator[None]:
    """Meanwhile, the garbage collector leaves alone all that exists now."""
    gc.freeze()
    _frozen.clear()
    try:
        yield
    finally:
        gc.unfreeze()
        _frozen.clear()


def _listed(kind: type) -> list[Any]:
    kinds = _subclasses_by_id(kind)
    return [item for item in gc.get_objects() if id(type(item)) in kinds]


def _subclasses_by_id(*classes: type) -> dict[int, type]:
    return {id(kind): kind for base in classes for kind in (base, *subclasses(base))}
