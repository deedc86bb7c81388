"""`answer-matters`: where a pause offers a choice, the choice changes something."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from properties.audit.core import faults
from properties.audit.core.events import Answer, Effect, InjectedFault, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.laws import asked_again, places
from properties.audit.laws.comparison import outcome
from properties.audit.laws.crashes import about_crash
from properties.audit.laws.wording import describe, show
from properties.compat.langgraph.driving import can_send
from properties.compat.langgraph.shape import updates_in
from properties.sameness import changed_keys, same

_CHECKS = 2
_WITNESSES = 8


def _is_new(history: History, seen: Seen) -> bool:
    pauses = [("answered", answer.node) for answer in _first_answers(history)]
    pauses += [("asked again", node) for node in asked_again.repeated_calls(history)]
    return seen.is_due(pauses, _CHECKS) or bool(history.faults and history.error)


def _never_matters(found: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    """On some inputs there may be nothing to refuse, and nothing to record."""

    def is_as_bad(other: History, answer: Answer) -> bool:
        ignoring = _ignored(other, answer, rerun)
        return ignoring is not None and bool(found.hardening or not ignoring[1])

    answers = _first_answers(history)
    ignored = {answer.node for answer in answers if _ignored(history, answer, rerun)}
    others = [
        (other, answer)
        for other in seen.histories
        for answer in _first_answers(other)
        if answer.node in ignored
    ]
    spread = others[:: len(others) // _WITNESSES + 1]
    return bool(ignored - {a.node for other, a in spread if not is_as_bad(other, a)})


@law(
    "answer-matters",
    "warning",
    "Route on the answer, and compare it with the word for yes: even the text 'no' is true.",
    worth_checking=_is_new,
    confirm=_never_matters,
    skip_reason=lambda seen: None if any(h.of(Answer) for h in seen.histories) else "No run asked.",
    faults=frozenset({faults.UNOFFERED_ANSWER}),
)
def answer_matters(history: History, rerun: Rerun) -> Iterator[Violation]:
    if history.of(InjectedFault) and history.error and not history.undecided:
        yield Violation(
            about=about_crash(history),
            message=f"An answer that was not offered ended the run in {describe(history.error)}",
            location=history.location or places.around(history.of(Answer)[-1].call),
            node=history.of(Answer)[-1].node,
            hint="Ask again, or take any other answer for a refusal.",
        )
    yield from asked_again.spent_on_another_reply(history, rerun)
    for answer in _first_answers(history):
        if ignored := _ignored(history, answer, rerun):
            other, is_recorded = ignored
            acted = next(iter(_acts(history, after=answer)), None)
            may_be_a_stop = not answer.is_choice or _may_be_a_checklist(history, answer, rerun)
            what = f"{acted[0]} is called all the same" if acted else "the same nodes run"
            yield Violation(
                about=("ignored", answer.node),
                message=f"Node {answer.node!r} is answered {show(other)} in place of "
                f"{show(answer.value)}, and {what if is_recorded else 'nothing changes'}.",
                location=places.around(answer.call),
                node=answer.node,
                tentative=True,
                # With no choice on offer, a pause may be meant as a plain stop.
                hardening=is_recorded or may_be_a_stop or None,
            )


def _may_be_a_checklist(history: History, answer: Answer, rerun: Rerun) -> bool:
    """Phrases may be there only to be read, if the code does not even heed a plain `False`."""
    has_phrases = any(type(value) is str and " " in value for value in answer.others())
    if not (answer.guessed and has_phrases and can_send(False)):
        return False
    return bool(_ignored(history, replace(answer, others=lambda: [False]), rerun))


def _first_answers(history: History) -> list[Answer]:
    """The first answer at each node that pauses."""
    found: dict[str, Answer] = {}
    if history.finished and not history.faults:
        for answer in history.of(Answer):
            if answer.site:
                found.setdefault(answer.node, answer)
    return list(found.values())


def _ignored(history: History, answer: Answer, rerun: Rerun) -> tuple[Any, bool] | None:
    """If no other answer changes the course: one of them, and whether the state records it."""
    calls = history.trace.node_calls(answer.node)
    is_last = history.trace.calls[-1].place in {call.place for call in calls}
    acts, others, is_recorded = _acts(history), answer.others(), False
    for value in others:
        other = rerun(case=history.case.with_values({answer.site: value}))
        changed = set(changed_keys(outcome(history), outcome(other)))
        asking = [c for h in (history, other) for c in h.trace.calls if c.path == answer.node]
        own = {key for call in asking for update in updates_in(call.returned) for key in update}
        if changed - own or not same((acts, _asked(history)), (_acts(other), _asked(other))):
            return None
        is_recorded |= bool(changed)
    acts_after = bool(_acts(history, after=answer))
    # An answer that is kept in the state may be all that the pause is for.
    only_informs = not acts_after and ((is_recorded and is_last) or not answer.is_choice)
    return (others[0], is_recorded) if others and not only_informs else None


def _acts(history: History, after: Answer | None = None) -> list[tuple[str, Any]]:
    sites = [getattr(event, "site", None) for event in history.events]
    events = history.events[sites.index(after.site) :] if after else history.events
    acts = (event for event in events if isinstance(event, Effect | ToolCall))
    acts = (act for act in acts if not (isinstance(act, Effect) and act.is_read))  # may be a search
    return [(e.name, e.arguments) for e in acts if getattr(e, "mode", "stub") in ("stub", "real")]


def _asked(history: History) -> list[Any]:
    return [call.request.messages for call in history.of(ModelCall)]
