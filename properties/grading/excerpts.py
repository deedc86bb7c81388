"""Add to each failure the learner's own lines that it points to."""

import importlib.util
from dataclasses import replace

from properties.grading.results import Failure, Result
from properties.grading.uploads import Upload

_LINES_BEFORE = 3
_MOST_LINES = 25
_MOST_CHARACTERS = 200


def with_excerpts(result: Result, upload: Upload) -> Result:
    def shown(failure: Failure) -> Failure:
        return replace(failure, excerpt=_excerpt(upload, failure.location))

    steps = (replace(step, failures=tuple(map(shown, step.failures))) for step in result.steps)
    return replace(result, steps=tuple(steps))


def _excerpt(upload: Upload, location: str) -> str:
    """Numbered as the learner knows them, which in a notebook is within each cell."""
    name, _, number = location.rpartition(":")
    if not name.endswith(".py") or name not in upload.files or name in upload.supplied:
        return ""
    try:
        lines = importlib.util.decode_source(upload.files[name].read_bytes()).split("\n")
        named = int(number) - 1
        shown = _around(lines, named)
    except (OSError, SyntaxError, ValueError, IndexError):  # the failure says what is wrong with it
        return ""
    numbers = dict(enumerate(range(1, len(lines) + 1)))
    if (file := upload.from_notebooks.get(name)) and file.cells:
        numbers = {index: line for index, (_, line) in enumerate(file.cells.places)}
    rows = []
    for index in shown:
        mark, text = ">" if index == named else " ", lines[index][:_MOST_CHARACTERS]
        rows.append(f"{mark}{numbers.get(index, ''):4}  {text}".rstrip())
    return "\n".join(rows)


def _around(lines: list[str], named: int) -> range:
    """A line with the block that it opens, and within a function the few lines that lead to it."""
    depth, start, end = _indent(lines[named]), named, named + 1
    while depth and start > max(0, named - _LINES_BEFORE) and _indent(lines[start]):
        start -= 1
    while lines[end - 1].startswith("@") and end < len(lines):
        end += 1
    for index in range(end, min(len(lines), start + _MOST_LINES)):
        text = lines[index].strip()
        if text and _indent(lines[index]) <= depth and text[0] not in ")]}":
            break
        if text:
            end = index + 1
    return range(start, end)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
