"""Make a result speak of a notebook's cells, not of the files that were made of them."""

import re
from dataclasses import replace

from properties.grading.results import Failure, Result
from properties.grading.uploads import Upload
from properties.language import tr

_PLACE = re.compile(r"(?<![\w/])(\w+\.\w+)(?::|, line )(\d+)")


def in_cells(result: Result, upload: Upload) -> Result:
    def place(found: re.Match[str]) -> str:
        file = upload.from_notebooks.get(found[1])
        if not (file and file.cells and file.cells.places):
            return found[0]
        cell, line = file.cells.places[min(int(found[2]), len(file.cells.places)) - 1]
        return tr("{file}, cell {cell}, line {line}", file=file.label, cell=cell, line=line)

    def located(failure: Failure) -> Failure:
        program, module = failure.reproduce, f"import {upload.lab}\n"
        if upload.is_notebook and program.startswith(module):  # to paste into a new cell
            program = f"import __main__ as {upload.lab}\n{program.removeprefix(module)}"
        message, location = (_PLACE.sub(place, t) for t in (failure.message, failure.location))
        return replace(failure, message=message, location=location, reproduce=program)

    if not upload.from_notebooks:
        return result
    return replace(
        result,
        steps=tuple(replace(s, failures=tuple(map(located, s.failures))) for s in result.steps),
        advice=tuple(_PLACE.sub(place, text) for text in result.advice),
        reason=result.reason and _PLACE.sub(place, result.reason),
    )
