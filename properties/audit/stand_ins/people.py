"""Stand in for a person: answer an `interrupt()` in the form that its payload asks for."""

import builtins
import contextlib
import copy
import itertools
from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from properties.audit.core.case import Site, real_answers_of
from properties.audit.core.events import Answer, ModelCall
from properties.audit.core.faults import NEVER_APPROVES, UNOFFERED_ANSWER
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.generate import menus, schema_scalars
from properties.audit.generate.from_schema import NoValidValue, is_valid, value_for
from properties.audit.generate.parts import sweeping
from properties.audit.generate.uses import UNKNOWN, Use, fitted
from properties.audit.generate.watching import handed_out
from properties.audit.stand_ins import review_forms
from properties.audit.stand_ins.network import BlockedForGood
from properties.audit.stand_ins.patching import functions_replaced
from properties.audit.stand_ins.review_forms import COMMENT, Tools
from properties.compat.langchain.chat_models import NamedSchema
from properties.compat.langgraph.driving import can_send
from properties.compat.langgraph.trace import Call, current_call
from properties.sameness import fields, same, snapshot

_FREE_ANSWERS = 4
_MOST_TYPED = 60
_CHOICES_TRIED = 16
_MOST_PARTS = 500
_KINDS: dict[type, Any] = {str: "text", int: "number", float: "number", bool: "flag"}
_CHOICES = st.sampled_from([0, 0, *range(10)])


def installed(run: Run) -> contextlib.AbstractContextManager[None]:
    """A node may also ask at the terminal. Nobody is there during the import."""

    def typed_in(_: Any, prompt: object = "") -> str:
        if (call := current_call.get()) is None:
            raise EOFError("nobody answers input() outside a node")
        recording, given = run.recording, run.options.answers
        earlier = recording.so_far(Answer)
        if len(earlier) > _MOST_TYPED:
            recording.gave_up = "no answer to input() ended a loop. Give one with --answer"
            raise BlockedForGood
        words = [word for word in run.learnt.vocabulary.words_of(call.path) if word.isalpha()]
        menu = run.learnt.menus.of(call.path, str(prompt), {})
        taken = run.learnt.menus.texts_taken(call.path, str(prompt))
        offered = menu.options or [*taken, "yes", "", *_generic(str(prompt), words)]
        texts = [each for each in given or offered if isinstance(each, str)] or ["yes"]
        asked = sum(each.call is call for each in earlier)
        turn = texts if asked < _FREE_ANSWERS else [texts[(asked - _FREE_ANSWERS) % len(texts)]]
        site = recording.next_site("typed")
        last = _insisted_on(recording, site, call)
        text = last.value if last else recording.choose(site, st.sampled_from(turn))
        recording.record(Answer(call, text, guessed=not given, question=prompt))
        return text

    return functions_replaced(run.process, {(builtins, "input"): typed_in}, aliases_in=None)


@own_work
def answer(run: Run, call: Call, pause: Any) -> Any:
    """Given answers are used in turn. A question that keeps coming back gets each answer."""
    recording, given = run.recording, run.options.answers
    earlier, schema = recording.so_far(Answer), getattr(pause, "response_schema", None)
    tools = {tool.name: tool for each in recording.so_far(ModelCall) for tool in each.request.tools}
    again = sum(each.node == call.path for each in earlier)
    is_review = bool(review_forms.answer(pause.value, 0, tools, schema))
    words = run.learnt.vocabulary.words_of(call.path)
    menu = menus.Menu([]) if is_review else run.learnt.menus.of(call.path, pause.value, call.given)
    guessed = not (given or schema or is_review or menu.is_proven)
    is_choice = bool(schema or is_review or menu.is_choice)

    shown = [pause.value, call.given]
    marker = real_answers_of(recording.trace.turn)
    if is_real := recording.case.real and marker in recording.case.decisions:
        recording.decisions[marker] = recording.case.decisions[marker]

    def use_of(value: Any) -> Use:
        """Code may take both a word and a dict, and read each in its own way."""
        kind = next((kind for kind in (str, dict, list) if isinstance(value, kind)), type(value))
        return run.learnt.uses.setdefault((call.path, "answer", kind), Use())

    def numbered(choice: int) -> Any:
        tries = range(choice, choice + 9)
        found = (answer_for(pause.value, n, schema, words, tools, menu.options) for n in tries)
        value = next(filter(can_send, found), "yes")
        if guessed and isinstance(value, str | bool) and (use_of("").keys or use_of("").length):
            value = fitted(UNKNOWN, _typed_like(use_of(""), shown), sweeping(choice))
        if guessed and isinstance(value, dict | list):
            return fitted(value, _typed_like(use_of(value), shown), sweeping(choice))
        return value

    def fits(stored: Any) -> bool:
        # A real person is not held to the answers that can be generated.
        if (is_review or (menu.is_closed and not schema)) and not is_real:
            return any(same(stored, numbered(choice)) for choice in range(30))
        if menu.is_choice and not (schema or is_real):
            return bool(stored) or stored in menu.options
        return not schema or is_valid(NamedSchema("", dict(schema)), stored)

    site = f"{recording.trace.turn}/answer#{len(earlier)}"
    if known := run.script.answer(call, pause.value):
        outgrown = isinstance(known.value, str | bool) and isinstance(numbered(0), dict | list)
        if given or (fits(known.value) and (is_real or not outgrown)):
            recording.decisions.setdefault(site, known)
    if last := _insisted_on(recording, site, call):
        value = last.value
    elif given:
        first = recording.choose(
            f"{recording.trace.turn}/first answer", st.integers(0, len(given) - 1)
        )
        due = st.just(given[(first + len(earlier)) % len(given)])
        value = recording.choose(site, due, lambda _: True, False)
    else:
        choices = _CHOICES if len(earlier) < _FREE_ANSWERS else st.just(0)
        values = choices.map(lambda n: numbered(n + again))
        # Code that asks `if answer:` takes any word for a yes.
        if run.learnt.needs_unusual and guessed and can_send(False) and not is_choice:
            values |= st.just(False)
        value = recording.choose(site, values, fits)
        if guessed and isinstance(value, dict):  # it may lack what the code has come to read since
            whole = fitted(value, _typed_like(use_of(value), shown), sweeping(0), is_stored=True)
            value = recording.refine(site, whole)
    offered = not (given or schema or last) and menu.is_choice
    if offered and recording.fault(site, unlikely=[UNOFFERED_ANSWER]):
        value = COMMENT

    def others() -> list[Any]:
        found = [*given] or [
            *map(numbered, range(_CHOICES_TRIED)),
            *[False] * (guessed and not offered),
        ]
        return list({repr(e): e for e in found if can_send(e) and not same(e, value)}.values())

    recording.record(Answer(call, value, guessed, site, pause.value, others, is_choice))
    if not guessed:
        return snapshot(value)
    recording.guesses.append(use_of(value))
    return handed_out(snapshot(value), use_of(value), run.watching)


def _insisted_on(recording: Recording, site: Site, call: Call) -> Answer | None:
    """A person who never approves says in each round of a loop what they said in the last."""
    earlier = (said for said in reversed(recording.so_far(Answer)) if said.node == call.path)
    last = next(earlier, None)
    if not (last and last.call and last.call.site != call.site):
        return None
    insists = recording.lasting(NEVER_APPROVES) or recording.fault(site, [NEVER_APPROVES])
    return last if insists else None


def _typed_like(use: Use, shown: Any) -> Use:
    """A key of an answer has the type that the same key has in the pause's payload or the state."""
    pending = [shown]
    for part in itertools.islice(pending, _MOST_PARTS):
        named = fields(part) or {}
        pending += part if isinstance(part, list | tuple) else named.values()
        for key, inner in use.keys.items():
            inner.kind = inner.kind or _KINDS.get(type(named.get(key)))
    for inner in use.keys.values():
        if inner.keys:
            _typed_like(inner, shown)
    return use


def answer_for(
    payload: Any,
    choice: int,
    schema: Any = None,
    words: Sequence[str] = (),
    tools: Tools | None = None,
    options: Sequence[Any] = (),
) -> Any:
    """The answer numbered `choice`. The first approves, and the next go through the others."""
    if own := review_forms.answer(payload, choice, tools or {}, schema):
        return own
    if schema:
        with contextlib.suppress(NoValidValue):
            # The sweep's second turn says yes and leaves nothing out.
            answer = value_for(NamedSchema("", dict(schema)), sweeping(choice ^ 1), words)
            if answer is not None and answer != {}:
                return answer
    options = options or _generic(payload, words)
    return copy.deepcopy(options[choice % len(options)])


def _generic(payload: Any, words: Sequence[str]) -> list[Any]:
    verdicts = [
        {"approved": approved, "action": kind, "type": kind, "feedback": COMMENT}
        for approved, kind in ((True, "approve"), (False, "reject"))
    ]
    plain = [
        "yes",
        "no",
        *schema_scalars.quoted(menus.wording(payload)),
        "approve",
        "reject",
        *words,
    ]
    return [*dict.fromkeys(plain), True, *verdicts]
