"""Learn what belongs in an input's dict whose keys are not declared, from a run that it failed."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from properties.audit.core import lessons
from properties.audit.core.case import INPUT, Case
from properties.audit.core.history import History
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.parts import first
from properties.audit.generate.uses import UNKNOWN, Use, fitted
from properties.audit.generate.vocabulary import words_sought
from properties.audit.generate.watching import Watch, handed_out

_MOST_TRIALS = 24
_LESSONS_OF_A_CRASH = 4


def learn_uses(space: InputSpace, crash: History, run: Callable[[Case], History]) -> bool:
    """Whether the run gets past its crash with dicts that have what the code reads of them.

    They do from now on. All are watched together, since what one lacks may hide how another is
    used. `run` makes a run that no law sees.
    """
    start, place = crash.case.start, _place(crash)
    is_read = any(map(crash.has_read, space.open_dicts))
    if not (crash.error and is_read and isinstance(start.input, dict)):
        return False
    if (taught := space.crashes[place]) >= _LESSONS_OF_A_CRASH:
        return False
    space.crashes[place] = _LESSONS_OF_A_CRASH
    uses = {key: Use(is_json=True) for key in space.open_dicts if key not in space.withheld}
    uses |= {key: copy.deepcopy(use) for key, use in space.uses.items() if key in space.open_dicts}
    has_items = True

    def run_watched(watch: Watch | None = None) -> History:
        given, watch = dict(start.input), watch or Watch(on=True)
        for key, use in uses.items():
            watched = _watched(key, start.input.get(key), use, watch, has_items=has_items)
            given[key] = [watched] if space.open_dicts[key] is list else watched
        return run(crash.case.with_values({INPUT: replace(start, input=given)}))

    for _ in range(_MOST_TRIALS):
        known, watch = repr(uses), Watch(on=True)
        trial = run_watched(watch)
        _learn_from_conditions(watch, trial)
        _learn_from_error(space, uses, trial)
        if repr(uses) == known and not lessons.learn(trial, watch, run_watched):
            if not (trial.error and has_items):
                break
            has_items = False  # a loop over them may be what fails, and hide what comes after it
    uses = {key: use for key, use in uses.items() if use.keys}
    if _place(trial) == place or repr(uses) == repr(space.uses):
        return False
    # The trials may have left the way to this crash, so it may have more to teach.
    space.uses, space.crashes[place] = uses, taught + 1
    for key in uses.keys() & space.withheld:
        space.require(key)
    return True


def _place(history: History) -> object:
    return history.location, type(history.error), history.missed_key, history.failed_on_none


def _watched(key: str, given: Any, use: Use, watch: Watch, *, has_items: bool) -> Any:
    """A dict with the keys that are known so far, whose values stay those that led to the crash."""
    given = given if type(given) is dict else {}
    known = {
        name: fitted(given.get(name, UNKNOWN), part, first, name) for name, part in use.keys.items()
    }
    lists = [name for name, part in known.items() if type(part) is list]
    for name in [name for name in lists if len(use.keys[name].lengths) > 1]:
        # A graph may do all its work once for each item.
        known[name], use.keys[name].lengths = known[name][:1] if has_items else [], (1, 1, 2)
        use.keys[name].tested |= not has_items
    value = handed_out(known, use, lambda: watch)
    value[_mark(key)] = UNKNOWN
    return value


def _learn_from_conditions(watch: Watch, trial: History) -> None:
    """A watched text shows neither a parser's format nor a comparison with an enum by itself."""
    for condition in trial.conditions:
        if condition.operator == "parses" and (use := watch.texts.get(condition.left.value)):
            use.examples = use.examples or condition.right.value
        elif condition.operator in ("==", "in"):
            for text, word in words_sought(condition):
                use = watch.texts.get(text.value) if type(text.value) is str else None
                if use and word not in (*use.compared, *watch.texts):
                    use.compared.append(word)


def _learn_from_error(space: InputSpace, uses: dict[str, Use], trial: History) -> None:
    """A reducer may hand the nodes a plain copy, which shows a wanted key only by its error.

    Unless that names the key, it may be any that the failing node has looked for in vain.
    A key that callers were not thought to pass joins in once a node has failed on its empty dict.
    """
    missed = trial.error.args[:1] if isinstance(trial.error, KeyError) else ()
    latest = None
    for read in (read for read in trial.reads if read.call is trial.crashed):
        if read.key in space.open_dicts:
            latest = read.key
        elif read.lacking is not None and missed in ((read.key,), ()):
            if latest and not read.lacking:
                uses.setdefault(latest, Use(is_json=True))
            for key, use in uses.items():
                if _mark(key) in read.lacking:
                    use.key(read.key)


def _mark(key: str) -> str:
    """An entry by which a copy of the dict is known."""
    return f"from {key}"
