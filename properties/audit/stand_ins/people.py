"""Stand in for a person: answer an `interrupt()` in the form that its payload asks for."""

import builtins
import contextlib
import copy
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from properties.audit.core.case import Site, real_answers_of
from properties.audit.core.events import Answer, ModelCall
from properties.audit.core.faults import NEVER_APPROVES, UNOFFERED_ANSWER
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.generate import schema_scalars
from properties.audit.generate.from_schema import NoValidValue, is_valid, value_for
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.generate.parts import sweeping
from properties.audit.generate.uses import UNKNOWN, Use, fitted
from properties.audit.generate.vocabulary import Vocabulary
from properties.audit.generate.watching import handed_out
from properties.audit.stand_ins.network import BlockedForGood
from properties.audit.stand_ins.patching import functions_replaced
from properties.compat.langchain.chat_models import NamedSchema
from properties.compat.langgraph.driving import can_send
from properties.compat.langgraph.trace import Call, current_call
from properties.sameness import fields, same, snapshot

Tools = Mapping[str, NamedSchema]

_FREE_ANSWERS = 4
_MOST_TYPED = 60
_CHOICES_TRIED = 16
_MOST_PARTS = 500
_KINDS: dict[type, Any] = {str: "text", int: "number", float: "number", bool: "flag"}
_CHOICES = st.sampled_from([0, 0, *range(10)])
_DECISIONS = ("approve", "edit", "reject", "respond")
_INBOX_TYPES = {"accept": "accept", "edit": "edit", "ignore": "ignore", "respond": "response"}
_OPTION_KEYS = ("options", "choices", "allowed", "allowed_decisions", "actions", "answers")
_SLASHED = re.compile(r"[(\[]([\w-]+(?: ?[/|] ?[\w-]+)+)[)\]]")
_COMMENT = "Please try something else."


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
        offered = options_in(str(prompt)) or ["yes", "", *_generic(str(prompt), words)]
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
    guessed = not (given or schema or _in_own_form(pause.value, 0, tools, schema))
    words = run.learnt.vocabulary.words_of(call.path)
    options = options_in(pause.value) or _written_options(pause.value, call, run.learnt.vocabulary)
    is_choice = bool(schema or options or _in_own_form(pause.value, 0, tools, None))

    shown = [pause.value, call.given]
    marker = real_answers_of(recording.trace.turn)
    if is_real := recording.case.real and marker in recording.case.decisions:
        recording.decisions[marker] = recording.case.decisions[marker]

    def use_of(value: Any) -> Use:
        """Code may take both a word and a dict, and read each in its own way."""
        return run.learnt.uses.setdefault((call.path, "answer", type(value)), Use())

    def numbered(choice: int) -> Any:
        tries = range(choice, choice + 9)
        found = (answer_for(pause.value, each, schema, words, tools, options) for each in tries)
        value = next(filter(can_send, found), "yes")
        if guessed and isinstance(value, str | bool) and (use_of("").keys or use_of("").length):
            value = fitted(UNKNOWN, _typed_like(use_of(""), shown), sweeping(choice))
        if guessed and isinstance(value, dict | list):
            return fitted(value, _typed_like(use_of(value), shown), sweeping(choice))
        return value

    def fits(stored: Any) -> bool:
        own_form = _in_own_form(pause.value, 0, tools, schema)
        # A real person is not held to the answers that can be generated.
        if (own_form or (options_in(pause.value) and not schema)) and not is_real:
            return any(same(stored, numbered(choice)) for choice in range(30))
        if options and not (schema or is_real):
            return bool(stored)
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
        if run.learnt.needs_unusual and guessed and can_send(False) and not options:
            values |= st.just(False)
        value = recording.choose(site, values, fits)
        if guessed and isinstance(value, dict):  # it may lack what the code has come to read since
            whole = fitted(value, _typed_like(use_of(value), shown), sweeping(0), is_stored=True)
            value = recording.refine(site, whole)
    offered = not (given or schema or last) and options
    if offered and recording.fault(site, unlikely=[UNOFFERED_ANSWER]):
        value = _COMMENT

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
    if own := _in_own_form(payload, choice, tools or {}, schema):
        return own
    if schema:
        with contextlib.suppress(NoValidValue):
            # The sweep's second turn says yes and leaves nothing out.
            answer = value_for(NamedSchema("", dict(schema)), sweeping(choice ^ 1), words)
            if answer is not None and answer != {}:
                return answer
    options = options or options_in(payload) or _generic(payload, words)
    return copy.deepcopy(options[choice % len(options)])


def _in_own_form(payload: Any, choice: int, tools: Tools, schema: Any) -> Any:
    """The answer to a pause of LangChain's or LangGraph's own, or None for any other."""
    match payload:
        case {"action_requests": [*actions], "review_configs": [*reviews]} if actions:
            return {"decisions": _decisions(actions, reviews, choice, tools)}
        case {"type": "tool_approval", "name": str(), "args": _}:
            allowed = [kind for kind in _DECISIONS if f'"{kind}"' in json.dumps(schema)]
            return _decisions([payload], [{"allowed_decisions": allowed}], choice, tools)[0]
        case {"action_request": {"action": _}, "config": {}}:
            return _inbox_responses([payload], choice, tools)
        case [{"action_request": {"action": _}, "config": {}}, *_]:
            return _inbox_responses(payload, choice, tools)
    return None


def _spread(choice: int, place: int, kinds: Sequence[str]) -> str:
    """The first choices treat all actions alike, and later ones mix the decisions."""
    return kinds[(choice + place * (choice // len(kinds))) % len(kinds)]


def _decisions(
    actions: Sequence[Any], reviews: Sequence[Any], choice: int, tools: Tools
) -> list[Any]:
    by_name = {review.get("action_name"): review for review in reviews}
    decisions = []
    for place, action in enumerate(actions):
        review = by_name.get(action["name"], reviews[0] if reviews else {})
        allowed = [kind for kind in _DECISIONS if kind in review.get("allowed_decisions", ())]
        decision: dict[str, Any] = {"type": _spread(choice, place, allowed or ["approve"])}
        if decision["type"] == "edit":
            arguments = _edited(action["name"], action.get("args", {}), review, choice, tools)
            decision["edited_action"] = {"name": action["name"], "args": arguments}
        elif decision["type"] != "approve":
            decision["message"] = _COMMENT
        decisions.append(decision)
    return decisions


def _inbox_responses(requests: Sequence[Any], choice: int, tools: Tools) -> list[Any]:
    responses = []
    for place, request in enumerate(requests):
        action, config = request["action_request"], request["config"]
        allowed = [kind for flag, kind in _INBOX_TYPES.items() if config.get(f"allow_{flag}")]
        kind = _spread(choice, place, allowed or ["accept"])
        arguments: Any = _COMMENT if kind == "response" else None
        if kind == "edit":
            edited = _edited(action["action"], action.get("args", {}), {}, choice, tools)
            arguments = {"action": action["action"], "args": edited}
        responses.append({"type": kind, "args": arguments})
    return responses


def _edited(tool: str, arguments: Any, review: Mapping[str, Any], choice: int, tools: Tools) -> Any:
    """Other valid arguments, or the same ones where the tool's schema is not known."""
    form = tools.get(tool)
    if review.get("args_schema"):
        form = NamedSchema(tool, review["args_schema"])
    if form:
        with contextlib.suppress(NoValidValue):
            for turn in (choice, choice + 1):
                if (edited := value_for(form, sweeping(turn))) != arguments:
                    return edited
    return copy.deepcopy(arguments)


def options_in(payload: Any) -> list[Any]:
    """The options that a payload offers, as a list or in words such as `(yes/no)`."""
    if isinstance(payload, Mapping):
        for key in _OPTION_KEYS:
            if isinstance(payload.get(key), list | tuple | Mapping):
                return [value for value in map(_option_value, payload[key]) if value]
    slashed = _SLASHED.search(_wording(payload))
    return re.findall(r"[\w-]+", slashed[1]) if slashed else []


def _written_options(payload: Any, call: Call, vocabulary: Vocabulary) -> list[str]:
    """Under any other key: a list of single words that stand in the code, and not in the state.

    They may be something else, so the words that the node looks for are added to them.
    """
    for part in payload.values() if isinstance(payload, Mapping) else ():
        if not (isinstance(part, list | tuple) and part[1:] and set(map(type, part)) == {str}):
            continue
        are_words = all(vocabulary.is_written(word) and len(word.split()) == 1 for word in part)
        if are_words and not set(scalars_in(to_json(call.given))).issuperset(part):
            return list(dict.fromkeys([*part, *vocabulary.sought_by(call.path)]))
    return []


def _option_value(option: Any) -> Any:
    return option.get("value", option.get("id", option)) if isinstance(option, Mapping) else option


def _generic(payload: Any, words: Sequence[str]) -> list[Any]:
    verdicts = [
        {"approved": approved, "action": kind, "type": kind, "feedback": _COMMENT}
        for approved, kind in ((True, "approve"), (False, "reject"))
    ]
    plain = ["yes", "no", *schema_scalars.quoted(_wording(payload)), "approve", "reject", *words]
    return [*dict.fromkeys(plain), True, *verdicts]


def _wording(payload: Any) -> str:
    parts = payload.values() if isinstance(payload, Mapping) else [payload]
    return " ".join(part for part in parts if isinstance(part, str))
