"""Part of `value-used`: instructions that were set up for the model, and do not reach it."""

from collections.abc import Iterator

from properties.audit.core.events import Instructions, ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.generate.conversation import text_of
from properties.audit.laws import places
from properties.audit.laws.prompts import lines_of, prompt_of
from properties.audit.laws.wording import capital, show


def replaced(history: History) -> Iterator[Violation]:
    """A middleware has put its own system prompt in place of the one that it was given."""
    for event, lines in _lost(history)[:1]:
        yield Violation(
            about=("instructions", event.node, lines[0]),
            message=f"The instructions {show(lines[0])} are set up for the model of node "
            f"{event.node!r}, and a middleware replaces them before it is called.",
            location=_replacer(history, event) or places.around(event.call),
            node=event.node,
            hint="Add to the request's system message, in place of replacing it.",
            tentative=True,
        )


def ever_arrive(history: History, others: list[History]) -> bool:
    """A middleware may replace them for some users only."""
    lines = [line for _, lost in _lost(history)[:1] for line in lost]
    return any(
        line in prompt_of(asked) for h in others for asked in h.of(ModelCall) for line in lines
    )


def cut_off(history: History) -> Iterator[Violation]:
    """A node's prompts begin with a system message, until its conversation is trimmed."""
    first: dict[str, ModelCall] = {}
    for asked in history.in_thread(ModelCall):
        earlier = first.setdefault(f"{asked.node}/{asked.site.rpartition('/')[2]}", asked)
        system = [text_of(m) for m in earlier.request.messages[:1] if m.type == "system"]
        kinds = {message.type for message in asked.request.messages}
        is_later = "ai" in kinds and asked.request.tools == earlier.request.tools
        lines = lines_of(system[0]) if system and is_later else []
        if asked.call and lines and "system" not in kinds and lines[0] not in prompt_of(asked):
            yield Violation(
                about=("system prompt", asked.node),
                message=f"{capital(asked.call.title)} sends the model the system prompt "
                f"{show(lines[0])} at first, and later in the same thread sends none.",
                location=places.around(asked.call),
                node=asked.node,
                hint="Put the system prompt before the messages on every call, after any cut.",
            )
            return


def _lost(history: History) -> list[tuple[Instructions, list[str]]]:
    """Each addition to a system prompt of which no line is in the prompt that follows."""
    lost, added = [], list[tuple[Instructions, list[str]]]()
    for event in history.events:
        if isinstance(event, Instructions):
            known = {line for _, lines in added for line in lines}
            added.append((event, [line for line in lines_of(event.text) if line not in known]))
        elif isinstance(event, ModelCall) and added and event.call is added[-1][0].call:
            prompt = prompt_of(event)
            # A middleware may ask a model of its own first, such as to choose tools.
            if all(line in prompt for line in lines_of(added[-1][0].text)):
                lost += [(e, new) for e, new in added if new and not _has_any(prompt, new)]
            added = []
    return lost


def _has_any(prompt: str, lines: list[str]) -> bool:
    """A line with a placeholder arrives filled in."""
    return any(line in prompt or "{" in line for line in lines)


def _replacer(history: History, lost: Instructions) -> str:
    later = history.events[history.events.index(lost) + 1 :]
    own = (e for e in later if isinstance(e, Instructions) and lost.text not in e.text)
    return next((event.location for event in own), "")
