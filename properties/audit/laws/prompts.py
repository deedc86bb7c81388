"""`prompt-sound`: no long text twice, no unfilled template, and nothing that piles up."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from properties.audit.core.events import Answer, ModelCall, StoreUse, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.conversation import text_of
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.laws import own_data, places
from properties.audit.laws.model import without_model
from properties.audit.laws.wording import capital, show
from properties.sameness import fields

_LONG_TEXT = 16
_DIFFERENT_WORDS = 12
_ROUNDS = 3
_SHORTEST_LINE = 12
_CHECKS = 2
# `{topic}`, or with an `f` missing before the quotes, `{state['topic']}` and `{state.topic}`.
_PLACEHOLDER = re.compile(r"""(?<!\{)\{(?:[\w.]+(?:\.get\(|[.\[]))?['"]?(\w+)['"]?[\])]?\}(?!\})""")
_ECHO = (Cause("no-echo"), Cause("replay"))


def _is_always_twice(found: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    """A text that goes with each item of a list is there twice only when there are two items."""
    node = found.node or ""
    text = _held_and_sent_twice(history, _first_calls(history)[node], rerun)
    alike = (_first_calls(other).get(node) for other in seen.histories if other.is_plain)
    return bool(text) and all(_written(asked).count(text) == 2 for asked in alike if asked)


@law(
    "prompt-sound",
    "warning",
    "Put it in the prompt in one place only.",
    confirm=_is_always_twice,
    skip_reason=without_model,
)
def prompt_sound(history: History, rerun: Rerun) -> Iterator[Violation]:
    yield from _piling_up(history)
    yield from _message_twice(history)
    for asked in _first_calls(history).values():
        yield from _unfilled(history, asked)
        if history.is_plain and rerun.is_due(("twice", asked.node, history.statements), _CHECKS):
            yield from _doubled(history, asked, rerun)


def prompt_of(asked: ModelCall) -> str:
    return "\n".join(map(text_of, asked.request.messages))


def lines_of(text: str) -> list[str]:
    """Those that are long enough not to come twice by chance."""
    return [line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE]


def _written(asked: ModelCall, kinds: Sequence[str] = ("system", "human")) -> str:
    """What the graph has put in a prompt. Replies and the results of tools may well repeat."""
    return "\n".join(text_of(m) for m in asked.request.messages if m.type in kinds)


def _first_calls(history: History) -> dict[str, ModelCall]:
    return {asked.node: asked for asked in reversed(history.of(ModelCall)) if asked.call}


def _doubled(history: History, asked: ModelCall, rerun: Rerun) -> Iterator[Violation]:
    if asked.call and (text := _held_and_sent_twice(history, asked, rerun)):
        prompt = _written(asked).strip()
        yield Violation(
            about=("twice", asked.node),
            message=f"{capital(asked.call.title)} sends the model this text twice in one prompt: "
            f"{show(text)}",
            location=places.around(asked.call),
            node=asked.node,
            tentative=True,
            # An instruction may be repeated at the very end, to stress it.
            hardening=prompt.endswith(text) and prompt.startswith(text),
            follows=_ECHO,
        )


def _held_and_sent_twice(history: History, asked: ModelCall, rerun: Rerun) -> str:
    """A long text that the run held as one value, and that stands in the prompt twice.

    Words that only come twice within other texts were written twice, so their author has meant it.
    """
    assert asked.call
    prompt = _written(asked)
    if len(prompt.split()) < 2 * _LONG_TEXT:
        return ""
    found = [use.value for use in history.of(StoreUse)] + [t.result for t in history.of(ToolCall)]
    values = scalars_in(to_json([asked.call.given, fields(history.context), found], whole=True))
    held = [*map(text_of, asked.request.messages), *values, *own_data.texts_in_memory(rerun)]
    texts = (value.strip() for value in held if isinstance(value, str))
    doubled = (text for text in texts if prompt.count(text) == 2 and _is_long(text))
    replies = [text_of(other.reply) for other in history.of(ModelCall)]
    own = (text for text in doubled if not any(text[:80] in reply for reply in replies))
    return max(own, key=len, default="")


def _is_long(text: str) -> bool:
    words = text.split()
    return len(words) >= _LONG_TEXT and len(set(words)) >= _DIFFERENT_WORDS


def _message_twice(history: History) -> Iterator[Violation]:
    """A retry may add the same reminder again, but then the model was asked in between."""
    prompts = history.of(ModelCall) if history.is_plain else []
    for number, asked in enumerate(prompts):
        for first, second in itertools.pairwise(asked.request.messages):
            if not (first.type == second.type == "human" and first.content == second.content):
                continue
            lines = lines_of(text_of(first))
            earlier = [_written(other).count(lines[0]) for other in prompts[:number] if lines]
            is_own = lines and lines[0] not in repr([history.start, *_made_up(history)])
            if (
                asked.call
                and is_own
                and _written(asked).count(lines[0]) > max(earlier, default=0) + 1
            ):
                yield Violation(
                    about=("message twice", asked.node),
                    message=f"{capital(asked.call.title)} sends the model the message "
                    f"{show(first.content)} twice in a row.",
                    location=places.around(asked.call),
                    node=asked.node,
                    hint="Add the message once. Two copies with no id count as two messages.",
                    follows=_ECHO,
                )
                return


def _made_up(history: History) -> list[object]:
    """Generated replies and answers often repeat a text where real ones would not."""
    replies = (asked.reply.content for asked in history.of(ModelCall))
    return [*replies, *(said.value for said in history.of(Answer))]


def _unfilled(history: History, asked: ModelCall) -> Iterator[Violation]:
    """A prompt may show a placeholder on purpose, but then the value is there as well."""
    assert asked.call
    prompt = _written(asked)
    for found in _PLACEHOLDER.finditer(prompt):
        key, values = found[1], {**(fields(history.context) or {}), **asked.call.given}
        texts = [str(part).strip().casefold() for part in scalars_in(to_json(values.get(key)))]
        texts = [text for text in texts if text not in ("", "none")]
        everything = prompt_of(asked).casefold()
        if texts and not any(
            text in everything or repr(text)[1:-1] in everything for text in texts
        ):
            yield Violation(
                about=("unfilled", asked.node, key),
                message=f"{capital(asked.call.title)} sends the model {found[0]} as it stands, "
                f"and the value of {key!r} is nowhere in the prompt.",
                location=places.around(asked.call),
                node=asked.node,
                key=key,
                hint="Fill the template in, with an f-string or with format().",
            )


def _piling_up(history: History) -> Iterator[Violation]:
    """A line of the first system prompt, of which each later prompt has one copy more."""
    rounds: dict[str, dict[str, ModelCall]] = defaultdict(dict)
    for asked in (asked for asked in history.in_thread(ModelCall) if asked.call):
        rounds[asked.node][asked.site] = asked
    for node, by_site in rounds.items():
        calls = list(by_site.values())[:_ROUNDS]
        if len(calls) < _ROUNDS or not (call := calls[-1].call):
            continue
        prompts = [_written(asked, ["system"]) for asked in calls]
        if len(prompts[0]) >= len(prompts[-1]):
            continue
        given = repr([turn.start for turn in history.turns])
        for line in lines_of(prompts[0]):
            first, second, third = (prompt.count(line) for prompt in prompts)
            if first < second < third and line not in given:
                yield Violation(
                    about=("piles up", node),
                    message=f"Each prompt of {call.title} has one more copy of the system prompt "
                    f"{show(line)}: {first}, {second}, then {third}.",
                    location=places.around(call),
                    node=node,
                    hint="Put the system prompt before the messages when you call the model, and "
                    "return only the reply.",
                    follows=_ECHO,
                )
                break
