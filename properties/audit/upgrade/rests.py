"""Run a case on the old graph, and keep its thread wherever it comes to rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unittest import mock

from properties.audit.core import case as cases
from properties.audit.core.case import Case, is_answer
from properties.audit.core.events import Answer, Edit
from properties.audit.core.history import History
from properties.audit.core.runner import Runner
from properties.audit.core.sequels import followed_by
from properties.audit.generate.json_form import to_json
from properties.audit.upgrade.outcome import Outcome, plain
from properties.audit.upgrade.questions import Exchange, exchanges_in
from properties.compat.langgraph.stored_threads import StoredThread, as_callers_resume
from properties.compat.langgraph.trace import Trace

Place = tuple[tuple[str, ...], int]
"""The nodes that wait, which at the end are none, and how many answers they have had."""


@dataclass(frozen=True, kw_only=True)
class Rest:
    """All that a process needs to go on with a thread, in the turn numbered `turn` of `case`.

    `resume` and `update` are what its caller sends. `answers` has those of each turn, of which
    this one has had `answered`. `numbered` keeps the sites of the case in step.
    """

    thread: StoredThread
    case: dict[str, Any]
    turn: int
    answers: tuple[tuple[Exchange, ...], ...]
    at_end: bool = False
    resume: Any = None
    update: Any = None
    answered: int = 0
    numbered: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Left:
    """A rest, with what the old graph knows of it: its `state`, and the `history` around it.

    It came after so many `calls` and `events`. One that is `by_crash` is between two pauses.
    The thread of one that `is_real` is a user's, so no report may show its values.
    """

    rest: Rest
    place: Place
    history: History
    state: dict[str, Any]
    calls: int
    events: int
    by_crash: bool = False
    is_real: bool = False

    @cached_property
    def before(self) -> Outcome:
        """What the turn had done by then, with the story of the whole thread."""
        whole = self.history
        part = replace(
            whole,
            trace=Trace(whole.trace.turn, whole.trace.calls[: self.calls]),
            events=whole.events[: self.events],
            moments=whole.moments[: self.events],
        )
        outcome = Outcome.of(part)
        return Outcome(ending="finished", story=outcome.story) if self.rest.at_end else outcome


def left_by(runner: Runner, case: Case, *, by_crash: bool = False) -> list[Left]:
    """The rests of the case's last turn: at its pauses and its end, or before any other step."""
    marks: list[tuple[Trace, dict[str, Any], dict[str, Any]]] = []
    thread_id = [""]

    def mark(value: Any, options: dict[str, Any]) -> Any:
        recording, thread_id[0] = runner.recording, _thread_id(options)
        trace, value = recording.trace, as_callers_resume(value)
        if trace.resumes and trace.turn == case.turns[-1]:
            pending = [
                event
                for event, moment in zip(recording.events, recording.moments, strict=True)
                if moment == len(trace.calls) and _is_sent(event, trace)
            ]
            rest = {
                "thread": StoredThread.in_memory(thread_id[0], runner.tracer.setup.saver),
                "resume": to_json(getattr(value, "resume", None), whole=True),
                "update": to_json(getattr(value, "update", None) or None, whole=True),
                "answered": sum(bool(each.site) for each in recording.so_far(Answer)),
                "numbered": {name: dict(tasks) for name, tasks in trace.numbered.items()},
            }
            left = {
                "place": _place(trace, recording.so_far(Answer)),
                "state": plain(trace.visits[0].final),
                "calls": len(trace.calls),
                "events": len(recording.events) - len(pending),
            }
            marks.append((trace, rest, left))
        return value

    depth = 1 + max(path.count("/") for path in runner.graph.paths()) if by_crash else 0
    with mock.patch.object(runner.simulator, "before_invoke", mark):
        history = runner.attempt(case, stored=True, calm=True, last_turn={"pause_depth": depth})
    common = _of_thread(history, history.case)
    found = [
        Left(rest=Rest(**common, **rest), history=history, by_crash=by_crash, **left)
        for trace, rest, left in marks
        if trace is history.trace
    ]
    if history.finished and not by_crash and runner.options.turns != 1:
        found.append(_at_end(history, runner.tracer.setup.saver, thread_id[0]))
    return list(_few_at_each_place(found))


def _at_end(history: History, saver: Any, thread_id: str) -> Left:
    """The next turn is the last one over again."""
    longer = _of_thread(history, followed_by(history.case, history, history.trace.turn))
    longer["answers"] += longer["answers"][-1:]
    return Left(
        rest=Rest(**longer, thread=StoredThread.in_memory(thread_id, saver), at_end=True),
        place=((), 0),
        history=history,
        state=plain(history.final),
        calls=len(history.trace.calls),
        events=len(history.events),
    )


def _of_thread(history: History, case: Case) -> dict[str, Any]:
    """Answers go by their questions and not by their sites, since questions may move."""
    answers = tuple(map(exchanges_in, history.turns))
    case = case.without(*filter(is_answer, case.decisions))
    document = cases.to_json(case, history.graph)
    return {"case": document, "turn": len(case.turns) - 1, "answers": answers}


def _thread_id(options: dict[str, Any]) -> str:
    return str(options["config"]["configurable"]["thread_id"])


def _is_sent(event: object, trace: Trace) -> bool:
    """Whether it goes with the resume that is about to start."""
    if isinstance(event, Answer) and event.site and event.call:
        return event.call.resumes == trace.resumes - 1
    return isinstance(event, Edit) and bool(event.update)


def _place(trace: Trace, answers: list[Answer]) -> Place:
    asking = [each.call for each in answers if each.call and _is_sent(each, trace)]
    if asking:
        earlier = sum(bool(each.call and each.call.site == asking[0].site) for each in answers)
        return tuple(sorted({call.path for call in asking})), earlier - 1
    due = {
        visit.path(node)
        for visit in trace.visits
        if visit.ending in ("before", "after")
        for task in (visit.steps[-1].tasks if visit.steps else ())
        for node in task.wakes or [task.node]
    }
    return tuple(sorted(due)), 0


def _few_at_each_place(found: list[Left]) -> Iterator[Left]:
    """Of a loop, the first round and the one that leaves it."""
    for left in found:
        rounds = [each for each in found if each.place == left.place]
        if left is rounds[0] or left is rounds[-1]:
            yield left
