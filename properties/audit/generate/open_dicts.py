"""Give an input dict whose keys are not declared the type that the code's use of it shows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args, get_origin

from typing_extensions import TypedDict

from properties.audit.generate.annotations import unwrap
from properties.audit.generate.input_space import Start, is_open_dict
from properties.audit.generate.uses import Use
from properties.audit.generate.watching import Watch, handed_out

_TRIALS = 3
_SCALARS: dict[object, Any] = {"number": int, "flag": bool, "mapping": dict[str, Any]}


def type_by_use(
    annotation: Any, key: str, start: Start, run: Callable[[Start], object], loose: Sequence[str]
) -> Any:
    """None unless `key` holds such a dict, or a list of them, and the code looks into it.

    `loose` has the keys that the code may look up on other paths.
    """
    kind = unwrap(annotation)[0]
    is_list = get_origin(kind) is list and any(map(is_open_dict, get_args(kind)))
    if not (is_list or is_open_dict(kind)) or not isinstance(start.input, dict):
        return None
    use, watch = Use(), Watch(on=True)
    for _ in range(_TRIALS):
        watched = handed_out({}, use, lambda: watch)
        run(replace(start, input={**start.input, key: [watched] if is_list else watched}))
    record = _record(use, loose) if use.keys else None
    return list[record] if record and is_list else record  # type: ignore[valid-type]


def _record(use: Use, loose: Sequence[str] = ()) -> Any:
    parts = dict.fromkeys(loose, Any) | {key: _type_of(part) for key, part in use.keys.items()}
    return TypedDict("Used", parts)  # type: ignore[operator]


def _type_of(use: Use) -> Any:
    if use.keys:
        return _record(use)
    if use.items and use.kind != "text":
        return list[_type_of(use.items)]  # type: ignore[misc]
    return _SCALARS.get(use.kind, str)
