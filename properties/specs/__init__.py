"""The labs' properties. Importing them does not import LangGraph."""

from properties.errors import UsageError
from properties.specs import approve, resume, state, stream
from properties.specs.model import Lab

LABS = {lab.id: lab for lab in (state.LAB, stream.LAB, approve.LAB, resume.LAB)}


def find_lab(name: str) -> Lab:
    if name not in LABS:
        raise UsageError(f"There is no lab {name!r}. The labs are {', '.join(LABS)}.")
    return LABS[name]
