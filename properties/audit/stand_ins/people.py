"""Stand in for a person: answer an `interrupt()` in the form that its payload asks for."""

import contextlib
import copy
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from properties.audit.generate import schema_scalars
from properties.audit.generate.from_schema import NoValidValue, value_for
from properties.audit.stand_ins.script import sweeping
from properties.audit.stand_ins.stage import current_model
from properties.compat.langchain.chat_models import NamedSchema

_DECISIONS = ("approve", "edit", "reject", "respond")
_INBOX_TYPES = {"accept": "accept", "edit": "edit", "ignore": "ignore", "respond": "response"}
_OPTION_KEYS = ("options", "choices", "allowed", "allowed_decisions", "actions", "answers")
_SLASHED = re.compile(r"[(\[](\w+(?: ?[/|] ?\w+)+)[)\]]")
_COMMENT = "Please try something else."


def answer_for(
    payload: Any, choice: int, schema: Mapping[str, Any] | None = None, words: Iterable[str] = ()
) -> Any:
    """The answer numbered `choice`. Without a schema it is never falsy: LangGraph refuses those."""
    match payload:
        case {"action_requests": [*actions], "review_configs": [*reviews]} if actions:
            return {"decisions": _decisions(actions, reviews, choice)}
        case {"type": "tool_approval", "name": str(), "args": _}:
            allowed = [kind for kind in _DECISIONS if f'"{kind}"' in json.dumps(schema)]
            return _decisions([payload], [{"allowed_decisions": allowed}], choice)[0]
        case {"action_request": {"action": _}, "config": {}}:
            return _inbox_responses([payload], choice)
        case [{"action_request": {"action": _}, "config": {}}, *_]:
            return _inbox_responses(payload, choice)
    known = sorted(set(words) - {""})
    if schema:
        with contextlib.suppress(NoValidValue):
            # The sweep's second turn says yes and leaves nothing out.
            answer = value_for(NamedSchema("", dict(schema)), sweeping(choice ^ 1), known)
            if answer is not None and answer != {}:
                return answer
    options = _listed(payload) or _generic(payload, known)
    return copy.deepcopy(options[choice % len(options)])


def _spread(choice: int, place: int, kinds: Sequence[str]) -> str:
    """The first choices treat all actions alike, and later ones mix the decisions."""
    return kinds[(choice + place * (choice // len(kinds))) % len(kinds)]


def _decisions(actions: Sequence[Any], reviews: Sequence[Any], choice: int) -> list[Any]:
    by_name = {review.get("action_name"): review for review in reviews}
    decisions = []
    for place, action in enumerate(actions):
        review = by_name.get(action["name"], reviews[0] if reviews else {})
        allowed = [kind for kind in _DECISIONS if kind in review.get("allowed_decisions", ())]
        decision: dict[str, Any] = {"type": _spread(choice, place, allowed or ["approve"])}
        if decision["type"] == "edit":
            arguments = _edited(action["name"], action.get("args", {}), review, choice)
            decision["edited_action"] = {"name": action["name"], "args": arguments}
        elif decision["type"] != "approve":
            decision["message"] = _COMMENT
        decisions.append(decision)
    return decisions


def _inbox_responses(requests: Sequence[Any], choice: int) -> list[Any]:
    responses = []
    for place, request in enumerate(requests):
        action, config = request["action_request"], request["config"]
        allowed = [kind for flag, kind in _INBOX_TYPES.items() if config.get(f"allow_{flag}")]
        kind = _spread(choice, place, allowed or ["accept"])
        arguments: Any = _COMMENT if kind == "response" else None
        if kind == "edit":
            edited = _edited(action["action"], action.get("args", {}), {}, choice)
            arguments = {"action": action["action"], "args": edited}
        responses.append({"type": kind, "args": arguments})
    return responses


def _edited(tool: str, arguments: Any, review: Mapping[str, Any], choice: int) -> Any:
    """Other valid arguments, or the same ones where the tool's schema is not known."""
    form = current_model().tools_seen.get(tool)
    if review.get("args_schema"):
        form = NamedSchema(tool, review["args_schema"])
    if form:
        with contextlib.suppress(NoValidValue):
            for turn in (choice, choice + 1):
                if (edited := value_for(form, sweeping(turn))) != arguments:
                    return edited
    return copy.deepcopy(arguments)


def _listed(payload: Any) -> list[Any]:
    """The options that a payload offers, as a list or in words such as `(yes/no)`."""
    if isinstance(payload, Mapping):
        for key in _OPTION_KEYS:
            if isinstance(payload.get(key), list | tuple | Mapping):
                return [value for value in map(_option_value, payload[key]) if value]
    slashed = _SLASHED.search(_wording(payload))
    return re.findall(r"\w+", slashed[1]) if slashed else []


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
