"""The parameters that a step declares for a learner's function, such as "(old, new=None)"."""

import ast
import functools
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any


@functools.cache
def parse(parameters: str) -> Signature:
    """Defaults and annotations are not evaluated, since they may use the learner's names."""
    try:
        [function] = ast.parse(f"def f{parameters}: pass").body
    except SyntaxError:
        raise ValueError(f"{parameters} is not a list of parameters") from None
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    found = [Parameter(each.arg, Parameter.POSITIONAL_ONLY) for each in given.posonlyargs]
    found += [Parameter(each.arg, Parameter.POSITIONAL_OR_KEYWORD) for each in given.args]
    required = len(found) - len(given.defaults)
    found[required:] = [each.replace(default=...) for each in found[required:]]
    if given.vararg:
        found.append(Parameter(given.vararg.arg, Parameter.VAR_POSITIONAL))
    for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        found.append(
            Parameter(each.arg, Parameter.KEYWORD_ONLY, default=default or Parameter.empty)
        )
    if given.kwarg:
        found.append(Parameter(given.kwarg.arg, Parameter.VAR_KEYWORD))
    return Signature(found)


def misfit(parameters: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    """Why the parameters do not take these arguments, or "" if they do."""
    try:
        parse(parameters).bind(*args, **keywords)
    except TypeError as error:
        return str(error)
    return ""
