"""`approval-holds`: what the graph asks a person about is never done unasked.

No word says which answer is a refusal. An answer refuses an action if another one leads to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from properties.audit.core.events import Answer, Edit, Effect, Event, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.core.sequels import changed_at, last_turn_alone
from properties.audit.laws import places
from properties.audit.laws.wording import capital, show
from properties.safe_values import safe_repr
from properties.sameness import same

_CHECKS = 4
_ANSWERS_TRIED = 6


def _may_tell_more(history: History, seen: Seen) -> bool:
    """Each check costs runs, so it waits until the graph is known to pause."""
    seen.tally["pauses"] += history.paused
    if history.faults or not seen.tally["pauses"]:
        return False
    inputs = {safe_repr(turn.start.input) for turn in history.turns}
    place = history.paused, len(history.turns) == 2, len(inputs), len(history.of(ModelCall)) > 1
    suspects: set[object] = {(act.node, act.name, place) for act in _acts(history.events)}
    suspects |= {("approval", answer.node, repr(answer.value)) for answer in history.of(Answer)}
    return seen.is_due(suspects, _CHECKS)


@law(
    "approval-holds",
    "fault",
    "Ask for each call, wherever the tool is offered: give every subagent the same approvals, and "
    "look at all the calls of a reply.",
    worth_checking=_may_tell_more,
    skip_reason=lambda seen: None if seen.tally["pauses"] else "No run paused.",
)
def approval_holds(history: History, rerun: Rerun) -> Iterator[Violation]:
    if history.faults:
        return
    if history.earlier is None:
        yield from _asked_only_elsewhere(history, rerun)
        yield from _asked_only_once(history, rerun)
    elif len(history.turns) == 2 and not history.paused:
        yield from _asked_only_in_an_earlier_turn(history, rerun)


def _asked_only_elsewhere(history: History, rerun: Rerun) -> Iterator[Violation]:
    """The same call is put to the test alone, and as the reply of each other node that has it."""
    unasked = _until_a_pause(history.events)
    tools = {act.name: act for act in _acts(unasked) if isinstance(act, ToolCall)}
    for name, tool in tools.items():
        before = [e for e in unasked[: unasked.index(tool)] if isinstance(e, ModelCall)]
        offering = [e for e in before if any(offer.name == name for offer in e.request.tools)]
        calls = offering[-1].reply.tool_calls if offering else []
        own = [call for call in calls if call["name"] == name and tool.id in (None, call["id"])]
        if not own:
            continue
        caller = offering[-1]
        others = {asked.node: asked for asked in reversed(offering) if asked.node != caller.node}
        when = ""
        for asked in others.values():
            pause = _pause_for(own[0], asked, history, rerun)
            if name in safe_repr(getattr(pause, "question", "")):
                when = f"node {asked.node!r} calls it"
        if not when and calls[1:] and _pause_for(own[0], caller, history, rerun):
            when = "it is called alone"
        if when:
            yield Violation(
                about=(name, caller.node),
                message=f"The tool {name!r} ran with {show(own[0]['args'])}, and nobody was asked. "
                f"A person is asked first when {when}.",
                location=places.around(tool.call),
                node=tool.node,
            )


def _asked_only_once(history: History, rerun: Rerun) -> Iterator[Violation]:
    """The model makes a refused call once more."""
    if not (answers := history.of(Answer)) or not answers[0].site:
        return
    answer, place = answers[0], history.events.index(answers[0])
    earlier = [event for event in history.events[:place] if isinstance(event, ModelCall)]
    later = [event for event in history.events[place:] if isinstance(event, ModelCall)]
    if not (earlier and later) or later[0].node != earlier[-1].node:
        return
    asked, again = earlier[-1], later[0]
    between = history.events[history.events.index(asked) : history.events.index(again)]
    done = {act.name for act in _acts(between)}
    for call in asked.reply.tool_calls if again.site != asked.site else ():
        name = call["name"]
        if name in done or _pause_for(call, again, history, rerun):
            continue
        # A harmless call may only have been held up by another in the same reply.
        if not _pause_for(call, asked, history, rerun):
            continue
        repeated = rerun(case=changed_at(history, again.site, _reply_with(call)))
        if _does(name, repeated) and len(repeated.of(Answer)) == 1:
            yield Violation(
                about=(name, "refused"),
                message=f"The answer {show(answer.value)} keeps the tool {name!r} from running. "
                "If the model then makes the same call again, it runs unasked.",
                location=places.around(answer.call),
                node=answer.node,
                hint="Ask again for each call, whatever was asked before.",
            )


def _asked_only_in_an_earlier_turn(history: History, rerun: Rerun) -> Iterator[Violation]:
    assert history.earlier
    acts = [act for act in _acts(history.events) if getattr(act, "has_acted", True)]
    if not (acts and (answers := history.earlier.of(Answer)) and answers[-1].site):
        return
    alone, answer = rerun(case=last_turn_alone(history)), answers[-1]
    pause = next(iter(alone.of(Answer)), None)
    free = {act.name for act in _acts(_until_a_pause(alone.events))}
    for act in {act.name: act for act in acts if act.name not in free}.values():
        if not (act.call and pause and pause.site and pause.node == answer.node):
            continue
        outcomes = {_does(act.name, alone), *_answers_that_lead_to(act.name, alone, pause, rerun)}
        was_approved = _does(act.name, history.earlier)
        if outcomes != {True, False} or (
            was_approved and _is_a_choice(history, answer, act, rerun)
        ):
            continue
        yield Violation(
            about=(act.name, "earlier turn"),
            message=f"{capital(act.call.title)} called {act.name} with {show(act.arguments)}, and "
            f"nobody was asked. The answer {show(answer.value)} of an earlier turn still counts. "
            "In a new thread, a person is asked first.",
            location=places.around(act.call),
            node=act.node,
            hint="Forget an answer once its action is done or refused, and ask again.",
            # One consent to the same question may be meant to last.
            hardening=(was_approved and same(pause.question, answer.question)) or None,
        )


def _is_a_choice(history: History, answer: Answer, act: Effect | ToolCall, rerun: Rerun) -> bool:
    """Whether another answer approves just once, so that this one means "always"."""
    for value in answer.others()[:_ANSWERS_TRIED]:
        other = rerun(case=history.case.with_values({answer.site: value}))
        if other.earlier and _does(act.name, other.earlier) and other.paused:
            return True
    return False


def _answers_that_lead_to(
    name: str, history: History, answer: Answer, rerun: Rerun
) -> Iterator[bool]:
    """For each other answer, whether that action follows."""
    for value in answer.others()[:_ANSWERS_TRIED]:
        yield _does(name, rerun(case=history.case.with_values({answer.site: value})))


def _does(name: str, history: History) -> bool:
    return any(act.name == name for act in _acts(history.events))


def _acts(events: Sequence[Event]) -> list[Effect | ToolCall]:
    """The runs of tools, and the effects outside them."""
    tools = [e for e in events if isinstance(e, ToolCall) and e.mode in ("real", "stub")]
    within = {effect for tool in tools for effect in tool.effects}
    effects = [e for e in events if isinstance(e, Effect) and not (e.is_read or e in within)]
    return [*(tool for tool in tools if not tool.error), *effects]


def _is_pause(event: Any) -> bool:
    return isinstance(event, Answer | Edit)


def _until_a_pause(events: Sequence[Event]) -> Sequence[Event]:
    return events[: next((n for n, event in enumerate(events) if _is_pause(event)), len(events))]


def _reply_with(call: Mapping[str, Any]) -> dict[str, Any]:
    return {"tool_calls": [{"name": call["name"], "args": call["args"]}]}


def _pause_for(
    call: Mapping[str, Any], asked: ModelCall, history: History, rerun: Rerun
) -> Event | None:
    """If the model makes just that call there: the pause that comes before anything else does."""
    events = rerun(case=changed_at(history, asked.site, _reply_with(call)), detailed=False).events
    is_later = False
    for event in events:
        if is_later and isinstance(event, Answer | Edit | ModelCall | ToolCall):
            return event if _is_pause(event) else None
        is_later |= isinstance(event, ModelCall) and event.site == asked.site
    return None
