"""Give the input dicts whose keys are not declared the types that the code's use of them shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args, get_origin

from typing_extensions import TypedDict

from properties.audit.core.history import History
from properties.audit.generate.annotations import unwrap
from properties.audit.generate.input_space import InputSpace, Start, is_open_dict
from properties.audit.generate.parts import first
from properties.audit.generate.uses import UNKNOWN, Use, fitted
from properties.audit.generate.watching import Watch, handed_out
from properties.compat.langgraph.trace import Call

_MOST_TRIALS = 24
_SCALARS: dict[object, Any] = {"number": int, "flag": bool, "mapping": dict[str, Any]}


def types_by_use(
    space: InputSpace, start: Start, run: Callable[[Start], History]
) -> dict[str, Any]:
    """For each key that holds such a dict, or a list of them, into which the code looks.

    They are tried together, since what one lacks may hide how another is used. A key that is
    withheld joins them once a node has failed on its empty dict.
    """
    kinds = {key: unwrap(space.fields[key].type)[0] for key in space.holding_dicts}
    lists = [
        key
        for key, kind in kinds.items()
        if get_origin(kind) is list and any(map(is_open_dict, get_args(kind)))
    ]
    open_keys = [key for key, kind in kinds.items() if key in lists or is_open_dict(kind)]
    uses = {key: Use() for key in open_keys if key not in space.withheld}
    if not (open_keys and isinstance(start.input, dict)):
        return {}
    has_items = True
    for _ in range(_MOST_TRIALS):
        known = repr(uses)
        dicts = {key: _watched(key, use, has_items=has_items) for key, use in uses.items()}
        given = {key: [value] if key in lists else value for key, value in dicts.items()}
        history = run(replace(start, input={**start.input, **given}))
        _learn_from_error(uses, open_keys, history)
        if repr(uses) == known:
            if not (history.error and has_items):
                break
            has_items = False  # a loop over them may be what fails, and hide what comes after it
    records = {key: _record(use, space.loose_keys) for key, use in uses.items() if use.keys}
    return {
        key: list[record] if key in lists else record  # type: ignore[valid-type]
        for key, record in records.items()
    }


def _watched(key: str, use: Use, *, has_items: bool) -> Any:
    watch = Watch(on=True)
    known = {name: fitted(UNKNOWN, part, first, name) for name, part in use.keys.items()}
    if not has_items:
        known = {name: [] if type(part) is list else part for name, part in known.items()}
    value = handed_out(known, use, lambda: watch)
    if isinstance(value, dict):
        value[_mark(key)] = UNKNOWN
    return value


def _learn_from_error(uses: dict[str, Use], open_keys: Sequence[str], history: History) -> None:
    """A reducer may hand the nodes a plain copy, which shows a wanted key only by its error."""
    missed = history.error.args[:1] if isinstance(history.error, KeyError) else ()
    latest: dict[Call | None, str] = {}
    for read in history.reads:
        if read.key in open_keys:
            latest[read.call] = read.key
        elif (read.key,) == missed and read.lacking is not None:
            if not read.lacking and read.call in latest:
                uses.setdefault(latest[read.call], Use())
            for key, use in uses.items():
                if _mark(key) in read.lacking:
                    use.key(read.key)


def _mark(key: str) -> str:
    """An entry by which a copy of the dict is known."""
    return f"from {key}"


def _record(use: Use, loose: Sequence[str] = ()) -> Any:
    parts = dict.fromkeys(loose, Any) | {key: _type_of(part) for key, part in use.keys.items()}
    return TypedDict("Used", parts)  # type: ignore[operator]


def _type_of(use: Use) -> Any:
    if use.keys:
        return _record(use)
    if use.items and use.kind != "text":
        return list[_type_of(use.items)]  # type: ignore[misc]
    return _SCALARS.get(use.kind, str)
