"""The right answers, in plain Python: no LangGraph, and no code shared with any solution."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from properties.errors import UsageError
from properties.oracles import approve, resume, state, stream
from properties.oracles.answers import settle
from properties.oracles.arguments import check_arguments

_LABS = {"state": state, "stream": stream, "approve": approve, "resume": resume}


def functions(lab: str) -> dict[str, Callable[..., Any]]:
    """A lab's oracles, under the lab's own function names."""
    if lab not in _LABS:
        raise UsageError(f"There is no lab {lab!r}. The labs are {', '.join(_LABS)}.")
    return {function.__name__: function for function in _LABS[lab].OFFERED}


def find(lab: str, function: str) -> Callable[..., Any]:
    offered = functions(lab)
    if function not in offered:
        raise UsageError(f"Lab {lab} has no oracle {function!r}. It has {', '.join(offered)}.")
    return offered[function]


def answer(
    lab: str, function: str, args: Mapping[str, Any], **options: Any
) -> tuple[Any, list[str]]:
    """The expected result in JSON's types, and pointers to its open parts.

    `options` hold the learner's data, and go to the oracles that depend on them.
    """
    found = find(lab, function)
    takes = inspect.signature(found).parameters
    given = {name: value for name, value in options.items() if name in takes and value is not None}
    arguments = {**given, **args}
    check_arguments(found, arguments)
    return settle(found(**arguments))


def oracle(lab: str, function: str, /, **args: Any) -> Any:
    """The expected result of one of a lab's functions, with the reference's open choices.

    The keywords are the function's own parameters, and `catalog` or `risky` where they matter.
    """
    options = {name: args.pop(name) for name in ("catalog", "risky") if name in args}
    return answer(lab, function, args, **options)[0]
