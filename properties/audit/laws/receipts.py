"""Tell a request that is sent to change something from one that is sent for its answer.

A payment and a search are both a POST. So each part of the answer is changed in turn. The answer
is a mere receipt if that changes nothing but single values in the state.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args

from properties.audit.core.events import Effect, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.runner import Rerun
from properties.audit.generate.annotations import unwrap
from properties.audit.generate.uses import UNKNOWN, from_json
from properties.compat.langgraph.shape import updates_in
from properties.compat.langgraph.trace import Call
from properties.sameness import changed_keys

Purpose = Literal["change", "search", "unknown"]

_MOST_EXPERIMENTS = 6
_SINGLE_VALUES = {str, int, float, bool, type(None)}


def purpose(history: History, effect: Effect, rerun: Rerun, *, until_pause: bool) -> Purpose:
    """What the effect is for. With `until_pause`, the use of its answer after that has no say."""
    answer, call = effect.answer, effect.call
    if answer is None or call is None:
        return "unknown" if effect.is_opaque else "change"
    if answer.mode == "given":
        return "unknown" if effect.is_read else "change"
    is_json_text = isinstance(answer.result, str) and answer.result.startswith(("[", "{"))
    value = from_json(answer.result) if is_json_text else answer.result
    if _holds_list(value):
        return "search"

    def uses(run: History) -> dict[str, Any]:
        return _uses(run, call, answer.site, call.resumes if until_pause else None)

    usual = uses(history)
    unsteady = set(changed_keys(usual, uses(rerun())))
    for variant in itertools.islice(_variants(value), _MOST_EXPERIMENTS):
        changed = json.dumps(variant) if is_json_text else variant
        other = rerun(case=history.case.with_values({answer.site: changed}))
        is_refused = other.error is not None and type(other.error) is not type(history.error)
        if not is_refused and set(changed_keys(usual, uses(other))) - unsteady:
            return "unknown"
    return "change"


def _holds_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_list, value.values()))
    return isinstance(value, list)


def _variants(value: Any) -> Iterator[Any]:
    """Copies of a JSON value, each with one part changed."""
    if isinstance(value, dict):
        if not value:
            yield {UNKNOWN: UNKNOWN}
        for key, part in value.items():
            for variant in _variants(part):
                yield value | {key: variant}
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield value + 1
    else:
        yield f"other {value}"


def _uses(run: History, sender: Call, site: str, last_resume: int | None) -> dict[str, Any]:
    """All that may have been made of the answer at `site`, but for single values in the state."""

    def counts(call: Call | None) -> bool:
        return last_resume is None or call is None or call.resumes <= last_resume

    calls = [call for call in run.trace.calls if counts(call)]
    prompts = [asked.request.messages for asked in run.of(ModelCall) if counts(asked.call)]
    others = [other for other in run.of(ToolCall) if other.site != site and counts(other.call)]
    uses: dict[str, Any] = {
        "pauses": [pause.value for call in calls for pause in call.pauses or ()],
        "prompts": [message.content for prompt in prompts for message in prompt],
        "calls": [(other.name, other.arguments, other.fingerprint) for other in others],
        "results": [other.result for other in others],
    }
    for call in calls:
        if call.place != sender.place:
            continue
        for update in updates_in(call.returned):
            for key, value in update.items():
                if key in call.shape.keys and not _is_single(call.shape.type_of(key)):
                    uses[f"key {key}"] = _without_ids(value)
    return uses


def _is_single(annotation: Any) -> bool:
    kind = unwrap(annotation)[0]
    members = get_args(kind)
    return set(members if type(None) in members else [kind]) <= _SINGLE_VALUES


def _without_ids(value: Any) -> Any:
    """A message gets a new id in each run."""
    if isinstance(value, list):
        return [_without_ids(item) for item in value]
    return getattr(value, "content", value)
