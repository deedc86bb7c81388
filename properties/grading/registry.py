"""The labs: those that are built in, and any that a file defines."""

import dataclasses
import functools
import hashlib
import os
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType

from properties.authoring import Lab, spec_errors
from properties.errors import UsageError
from properties.grading.specs import approve, resume, state, stream

LABS = {lab.id: lab for lab in (state.LAB, stream.LAB, approve.LAB, resume.LAB)}


def find_lab(name: str | os.PathLike[str]) -> Lab:
    """A built-in lab by its id, or the `LAB` of a Python file."""
    name = os.fspath(name)
    if name in LABS:
        return LABS[name]
    if not name.lower().endswith(".py"):
        raise UsageError(
            f"There is no lab {name!r}. The labs are {', '.join(LABS)}, or a FILE.py of your own."
        )
    try:
        source = Path(name).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the lab {name}: {error.strerror}.") from None
    return _load(str(Path(name).resolve()), source)


@functools.cache
def _load(file: str, source: bytes) -> Lab:
    # Not under the file's name, which may be that of the learner's module.
    module = ModuleType(f"graphlaws_lab_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = file, module
    with spec_errors.reported(file):
        exec(compile(source, file, "exec"), vars(module))
    lab = getattr(module, "LAB", None)
    if not isinstance(lab, Lab):
        raise UsageError(f"{Path(file).name} is not a lab: it does not define LAB = Lab(...).")
    if problem := _incomplete(lab):
        raise spec_errors.SpecError(Path(file).name, problem)
    return dataclasses.replace(lab, author_file=file)


def _incomplete(lab: Lab) -> str:
    for step in lab.steps:
        if not step.properties:
            return f"step {step.number} has no property, so nobody could pass it."
    for id, count in Counter(each.id for step in lab.steps for each in step.properties).items():
        if count > 1:
            return f"{count} properties have the id {id}. Give each function a name of its own."
    return "" if lab.steps else "it has no step."
