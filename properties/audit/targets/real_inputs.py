"""Read the file of `--inputs`: JSON Lines, or one JSON array."""

import json
import re
from pathlib import Path
from typing import Any

from properties.decoding import read_text
from properties.errors import UsageError
from properties.safe_values import MAX_WHOLE_DEPTH

_MOST_INPUTS = 100_000
_SPACE = re.compile(r"\s*")


def read(path: Path) -> tuple[list[Any], list[str]]:
    """The values, and where each input stands in the file.

    A value may take several lines. Only the graph can tell whether a lone array is one input.
    """
    text, decoder, inputs = read_text(path), json.JSONDecoder(), []
    at, counted, line, places = 0, 0, 1, []
    try:
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, at), at
            places.append(f"line {line} of {path}")
            value, at = decoder.raw_decode(text, at)
            inputs.append(value)
    except json.JSONDecodeError as error:
        raise UsageError(f"Line {error.lineno} of {path} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise _too_deep(path, len(inputs) + 1) from None
    except ValueError as error:  # a number with too many digits
        raise UsageError(f"Input {len(inputs) + 1} of {path} cannot be read: {error}.") from None
    listed = inputs[0] if len(inputs) == 1 and isinstance(inputs[0], list) else inputs
    if not inputs:
        raise UsageError(f"{path} holds no inputs.")
    if len(listed) > _MOST_INPUTS:
        raise UsageError(f"{path} holds {len(listed):,} inputs. The limit is {_MOST_INPUTS:,}.")
    for number, value in enumerate(listed, start=1):
        if _depth(value) > MAX_WHOLE_DEPTH:
            raise _too_deep(path, number)
    if listed is not inputs:
        places = [f"input {number} of {path}" for number in range(1, len(listed) + 1)]
    return inputs, places


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, list | dict)]:
        depth += 1
        level = [part for each in level for part in (each.values() if type(each) is dict else each)]
    return depth


def _too_deep(path: Path, number: int) -> UsageError:
    return UsageError(f"Input {number} of {path} is nested more than {MAX_WHOLE_DEPTH} deep.")
