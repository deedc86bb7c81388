"""Learn from a few trial runs which keys a caller passes, and of what type."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import START

from properties.audit import source
from properties.audit.core.case import INPUT, Case
from properties.audit.core.history import History
from properties.audit.generate import example_files, formats, loose_lists, open_dicts
from properties.audit.generate.input_space import InputSpace
from properties.compat.hypothesis import Sample
from properties.drawing import draw
from properties.sameness import same

_TRIALS = 4
_SEED = 0  # the same for every audit, so that what is passed does not depend on the seed
_KINDS = (str, int, list[str], list[int], dict[str, Any], list[dict[str, Any]])


def calibrate(
    space: InputSpace,
    run: Callable[[Case], History],
    on_trial: Callable[[History], None] = lambda history: None,
    has_time: Callable[[], bool] = lambda: True,
) -> None:
    """`on_trial` gets each run of a drawn input, and none of those in which a dict is watched."""

    def attempt(case: Case) -> History:
        history = run(case)
        on_trial(history)
        return history

    def trials() -> list[History]:
        while True:
            starts = draw(space.strategy(), _SEED, _TRIALS)
            first, *others = (Case({INPUT: Sample(start)}) for start in starts)
            runs = [attempt(first), *(attempt(case) for case in others if has_time())]
            has_learnt = any([learn(space, history) for history in runs])  # noqa: C419 - from each
            lessons = (
                lesson(space, trial, run)
                for lesson in (loose_lists.learn_kind, open_dicts.learn_uses)
                for trial in runs
                if has_time()
            )
            if not (has_learnt or any(lessons)):
                return runs

    if space.guessing:
        space.withhold(key for history in trials() for key in _worked_out(history))
        if space.is_empty() or not any(history.error is None for history in trials()):
            for key in space.read_first():
                space.require(key)
    with space.always_passing(space.untyped):
        for key in space.untyped:
            if all(history.error is None for history in trials()):
                break
            scores = []
            for kind in (space.fields[key].type, *_KINDS):
                space.retype(key, kind)
                scores.append((_score(trials()), kind))
            space.retype(key, max(scores, key=lambda score: score[0])[1])
    if space.open_dicts or loose_lists.keys_in(space):
        trials()


def learn(space: InputSpace, history: History) -> bool:
    """Whether the run failed for want of a key, or of a format, that is passed from now on."""
    if any(_learn_format(space, history, each) for each in (history.error, *history.parse_errors)):
        return True
    unset = history.unset_settings
    if any(key in space.offered and space.require_setting(key) for key in unset):
        return True
    if (key := history.missed_key) is None:
        return False
    return space.require_setting(key) if key in unset else space.require(key)


def _learn_format(space: InputSpace, history: History, error: BaseException | None) -> bool:
    given, wanted = history.case.start.input, formats.texts_wanted(error) or _file_wanted(error)
    if not (error and wanted and isinstance(given, dict)):
        return False
    refused, texts = wanted
    line = source.line_at(source.raised_at(error))
    keys = [key for key, value in given.items() if type(value) is str and value == refused]
    keys = [key for key in keys if key in line] or ([] if history.conversation else keys)
    # Code that catches the error has a path for such text too.
    return len(keys) == 1 and space.require_format(
        keys[0], [*texts, *[refused] * (not history.error)]
    )


def _file_wanted(error: BaseException | None) -> tuple[str, tuple[str, ...]] | None:
    if not (isinstance(error, FileNotFoundError) and isinstance(error.filename, str)):
        return None
    return error.filename, example_files.names_for(source.line_at(source.raised_at(error)))


def is_telling(space: InputSpace, history: History) -> bool:
    """Whether a run that the audit learns from shows a flaw too: a key that one path never set."""
    key, call = history.missed_key, history.crashed
    if not (key and call):
        return False
    late = call.path not in space.code.first_nodes()
    return late and space.code.is_worked_out_elsewhere(key, call.path)


def _worked_out(history: History) -> set[str]:
    """The keys that nodes wrote. To hand a value on unchanged is not to work it out."""
    return {
        write.key
        for visit, step in history.trace.steps()
        for write in step.writes
        if visit.parent is None
        and write.task.node != START
        and not (write.key in step.before and same(step.before[write.key], write.value))
    }


def _score(trials: list[History]) -> tuple[int, float]:
    """Statements come first, since an empty value of any type may finish a run by skipping them."""
    passed = {statement for trial in trials for statement in trial.passed_statements}
    return len(passed), sum(map(_progress, trials))


def _progress(history: History) -> float:
    """A run that fails further down in a node has got further."""
    if history.error is None:
        return 1e6
    finished = sum(call.finished for call in history.trace.calls)
    return 1e3 * finished + source.number_at(history.location) / 1e3
