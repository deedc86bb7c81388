"""`@rule`, and the rules of a file."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import overload

from properties.audit import syntax
from properties.audit.rules.files import loaded
from properties.audit.rules.history import History
from properties.errors import UsageError
from properties.safe_values import safe_repr

Check = Callable[[History], object]


@dataclass(frozen=True, eq=False)
class Rule:
    """It can still be called as the function that it was."""

    function: Check
    unfinished: bool = False

    def __post_init__(self) -> None:
        function = self.function
        if not inspect.isfunction(function) or function.__name__ == "<lambda>":
            raise UsageError(f"A rule is a function with a name, not {safe_repr(function)}.")
        # To call one of these runs none of its code, so it could never fail.
        lazy = (
            inspect.iscoroutinefunction,
            inspect.isgeneratorfunction,
            inspect.isasyncgenfunction,
        )
        if any(is_lazy(function) for is_lazy in lazy):
            raise UsageError(f"The rule {self.id} must be a plain function: no async, no yield.")
        try:
            inspect.signature(function).bind(None)
        except TypeError:
            raise UsageError(f"The rule {self.id} must take one argument, the history.") from None

    @property
    def id(self) -> str:
        return self.function.__name__

    def __call__(self, history: History) -> object:
        return self.function(history)


@overload
def rule(function: Check, /) -> Rule: ...
@overload
def rule(*, unfinished: bool = False) -> Callable[[Check], Rule]: ...
def rule(
    function: Check | None = None, /, *, unfinished: bool = False
) -> Rule | Callable[[Check], Rule]:
    """Make a law of a function that asserts something of a `History`.

    Its name is the law's id, and its docstring the message. It is called after each turn of a
    thread whose turns all finished, or with `unfinished` also after one that raised or never ended.
    """
    return (lambda each: Rule(each, unfinished)) if function is None else Rule(function, unfinished)


def in_file(path: Path, module: ModuleType | None = None) -> list[Rule]:
    """Those that it defines or imports. `module` is the file's, if it has been loaded."""
    name = f"graphlaws_rules_{path.stem.replace('.', '_')}"
    module = module or loaded(path, name, f"The rules in {path} do not load")
    rules = list(dict.fromkeys(each for each in vars(module).values() if isinstance(each, Rule)))
    if not rules:
        raise UsageError(f"{path} has no rule. Put @rule, from properties, above a function.")
    _refuse_lost(path, str(path.resolve()), rules)
    return rules


def _refuse_lost(path: Path, file: str, rules: list[Rule]) -> None:
    """A rule that was copied and not renamed takes the place of the first, which would not run."""
    names = [getattr(each, "name", "") for each in getattr(syntax.of(file), "body", ())]
    for name in (each.id for each in rules if names.count(each.id) > 1):
        raise UsageError(f"{path} defines {name} twice. Give each rule a name of its own.")
