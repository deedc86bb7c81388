"""Find the objects of a class that this process holds."""

import gc
from typing import Any

HEAP_TYPE = 1 << 9


def instances_of(*classes: type) -> list[Any]:
    """Those of their subclasses too."""
    kinds = list(classes)
    for kind in kinds:
        kinds += type.__subclasses__(kind)
    known = set(map(id, kinds))
    # Only an instance of a heap type refers to its class. Asking for those is much quicker.
    is_quick = all(kind.__flags__ & HEAP_TYPE for kind in kinds)
    candidates = gc.get_referrers(*kinds) if is_quick else gc.get_objects()
    return [candidate for candidate in candidates if id(type(candidate)) in known]
