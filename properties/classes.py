"""Find the classes that this process holds."""

from typing import Any


def subclasses(base: type) -> list[type[Any]]:
    """Every class that derives from `base`, each once. No metaclass's own code is run."""
    found: dict[int, type] = {}
    waiting = [base]
    while waiting:
        children: list[type] = type.__subclasses__(waiting.pop())
        fresh = {id(cls): cls for cls in children if id(cls) not in found}
        found |= fresh
        waiting += fresh.values()
    return list(found.values())
