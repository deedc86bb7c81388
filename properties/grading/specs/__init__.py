"""The labs' properties. Importing them does not import LangGraph."""

from properties.authoring.lab import Lab
from properties.errors import UsageError
from properties.grading.specs import approve, resume, state, stream

LABS = {lab.id: lab for lab in (state.LAB, stream.LAB, approve.LAB, resume.LAB)}


def find_lab(name: str) -> Lab:
    if name not in LABS:
        raise UsageError(f"There is no lab {name!r}. The labs are {', '.join(LABS)}.")
    return LABS[name]
