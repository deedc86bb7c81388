"""Part of `value-used`: a model's reply that changes nothing, or not what is tried again."""

import itertools
from collections.abc import Iterator
from typing import Any

from properties.audit.core.events import Answer, Effect, HttpRequest, ModelCall, StoreUse, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Violation
from properties.audit.core.runner import Rerun
from properties.audit.generate.json_form import fingerprint
from properties.audit.generate.marking import MARK, is_marked, with_marked_reply
from properties.audit.laws import leaks, places
from properties.audit.laws.wording import capital, show

_CHECKS = 2


def texts_by_node(history: History) -> dict[str, ModelCall]:
    """Each node's first reply in free text."""
    calls = (asked for asked in reversed(history.of(ModelCall)) if _is_free_text(asked))
    return {asked.node: asked for asked in calls}


def thrown_away(history: History, rerun: Rerun) -> Iterator[Violation]:
    for asked in texts_by_node(history).values():
        if (
            asked.call
            and rerun.is_due(("reply", asked.node), 1)
            and is_thrown_away(history, asked, rerun)
        ):
            yield Violation(
                about=("reply", asked.node),
                message=f"{capital(asked.call.title)} asks the model, and the reply goes nowhere: "
                "not to the state, a prompt, a tool, a service or a condition.",
                location=places.around(asked.call),
                node=asked.node,
                hint="Return the reply in the node's update, or leave the call out.",
                tentative=True,
                # What is read may be printed or logged.
                hardening=any(
                    r.call is asked.call and hasattr(asked.reply, r.key) for r in history.reads
                ),
                follows=(
                    Cause("keys-declared", asked.node),
                    Cause("state-untouched", asked.node),
                    Cause("replay"),
                ),
            )


def is_thrown_away(history: History, asked: ModelCall, rerun: Rerun) -> bool:
    assert asked.call
    text = str(asked.reply.content)
    if history.changed_memory or (text and text in fingerprint(asked.call.returned)):
        return False
    usual = _all_that_shows(history)
    # Code may cut a reply short at either end, or take a number out of it.
    others = (f"{MARK} {text} {MARK}", "")
    cases = (history.case.with_values({asked.site: {"content": other}}) for other in others)
    return all(_all_that_shows(rerun(case=case)) == usual for case in cases)


def not_tried(history: History, rerun: Rerun) -> Iterator[Violation]:
    """In a loop, the model writes anew after an effect, and the same effect follows again."""
    for asked, effect in itertools.islice(_same_tries(history), 1):
        if not rerun.is_due(("tried again", effect.node), _CHECKS):
            return
        marked = rerun(case=with_marked_reply(history.case, asked))
        is_used = any(leak.way != "prompt" for leak in leaks.outlets(marked))
        is_used |= any(is_marked((test.left, test.right)) for test in marked.conditions)
        is_used |= any(is_marked((sent.url, sent.json)) for sent in marked.of(HttpRequest))
        if asked.call and effect.call and any(_same_tries(marked)) and not is_used:
            yield Violation(
                about=("not tried", effect.node),
                message=f"{capital(asked.call.title)} asks the model again after a try, but its "
                f"new reply is not what is tried: {effect.call.title} calls {effect.name} with "
                f"{show(effect.arguments)} as before.",
                location=effect.location,
                node=effect.node,
                hint="Take the model's latest reply for the next try.",
            )


def _same_tries(history: History) -> Iterator[tuple[ModelCall, Effect]]:
    """A request that failed counts as a try too."""
    last_try: Effect | None = None
    asked: ModelCall | None = None
    rounds: set[str] = set()
    for event in history.events:
        if isinstance(event, ModelCall):
            is_again = event.node in rounds and _is_free_text(event)
            asked = event if is_again and last_try else None
            rounds.add(event.node)
        elif tried := _as_try(event):
            is_same = last_try and _summary(last_try) == _summary(tried)
            if asked and is_same and tried.call and tried.call.resumes == 0:
                yield asked, tried
            last_try, asked = tried, None


def _as_try(event: Any) -> Effect | None:
    if isinstance(event, HttpRequest) and event.json:
        name = f"{event.method} {event.url.partition('?')[0].rpartition('@')[2]}"
        return Effect(event.call, name, event.json, places.around(event.call))
    return event if isinstance(event, Effect) and event.is_write and event.arguments else None


def _summary(effect: Effect) -> str:
    return fingerprint([effect.node, effect.name, effect.arguments])


def _is_free_text(asked: ModelCall) -> bool:
    return bool(asked.call) and not (asked.request.output or asked.request.tools or asked.guessed)


def _all_that_shows(history: History) -> str:
    shown: list[Any] = [[call.returned for call in history.trace.calls], history.error is None]
    shown += ([test.outcome, repr(test.left), repr(test.right)] for test in history.conditions)
    for event in history.events:
        match event:
            case ModelCall():
                shown.append(event.request.messages)
            case ToolCall() | Effect():
                shown.append(event.arguments)
            case HttpRequest():
                shown.append([event.url, event.json])
            case StoreUse():
                shown.append([event.namespace, event.key, event.value, event.how])
            case Answer():
                shown.append(event.question)
    return fingerprint(shown)
