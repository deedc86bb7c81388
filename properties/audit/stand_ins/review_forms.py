"""Answer the pauses that LangChain and LangGraph build themselves, to have a tool call reviewed."""

import contextlib
import copy
import json
from collections.abc import Mapping, Sequence
from typing import Any

from properties.audit.generate.from_schema import NoValidValue, value_for
from properties.audit.generate.parts import sweeping
from properties.compat.langchain.chat_models import NamedSchema

Tools = Mapping[str, NamedSchema]

COMMENT = "Please try something else."
_DECISIONS = ("approve", "edit", "reject", "respond")
_INBOX_TYPES = {"accept": "accept", "edit": "edit", "ignore": "ignore", "respond": "response"}


def answer(payload: Any, choice: int, tools: Tools, schema: Any) -> Any:
    """The answer numbered `choice`, or None for a pause of any other form."""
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
            decision["message"] = COMMENT
        decisions.append(decision)
    return decisions


def _inbox_responses(requests: Sequence[Any], choice: int, tools: Tools) -> list[Any]:
    responses = []
    for place, request in enumerate(requests):
        action, config = request["action_request"], request["config"]
        allowed = [kind for flag, kind in _INBOX_TYPES.items() if config.get(f"allow_{flag}")]
        kind = _spread(choice, place, allowed or ["accept"])
        arguments: Any = COMMENT if kind == "response" else None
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
