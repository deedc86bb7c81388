"""A state and a node for graphs whose code does not matter. Laws read the files of both."""

from typing_extensions import TypedDict


def keys(**annotations):
    return TypedDict("State", annotations)


def never_run(state):
    raise AssertionError("No graph is run here.")
