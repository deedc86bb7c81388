"""A case's made-up values as JSON, in which any part can be found and replaced."""

import copy
import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from properties.audit.core.case import Case, Site, is_answer, is_input, is_reply
from properties.audit.core.events import Answer, Event, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.generate import json_form
from properties.audit.generate.conversation import holds_conversation
from properties.audit.generate.input_space import InputSpace, Start
from properties.audit.generate.uses import json_in
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.shape import ROOT
from properties.errors import UsageError

Path = tuple[str | int | None, ...]
"""Keys and indexes from a site's value inwards. None steps into the JSON that a text holds."""

REMOVED: Any = object()
"""As a slot's new value, takes it out of its dict or list."""

_MOST_SLOTS = 400
# These say what kind of message or call it is, and are not its content.
_KINDS = ("role", "type", "quoted")
_FRAMING = (*_KINDS, "name", "id", "tool_call_id")


@dataclass(frozen=True, eq=False)
class Slot:
    """One part of the value at a site. The path of an input starts with "input" or "context".

    A key that could be passed but was not is `absent`.
    """

    site: Site
    path: Path
    value: Any
    absent: bool = False

    @property
    def name(self) -> str | None:
        """The innermost key on its path."""
        keys = [step for step in self.path if isinstance(step, str)]
        return next(reversed(keys), None)

    @cached_property
    def worked_out(self) -> dict[str, Any]:
        """Where mutations keep what they have found in it, for as long as it lives."""
        return {}

    @cached_property
    def names(self) -> set[str | int | None]:
        """The keys by which code may have read it: its own, and that of the state around it."""
        return {self.name, *self.path[1:2]} - {None}


class CaseEditor:
    """Edits the case of a history. Only what the audit made up, or may reduce, has slots."""

    def __init__(self, history: History, space: InputSpace, *, with_inputs: bool = True) -> None:
        self.case = history.case
        self._graph, self._space = history.graph, space
        self._documents: dict[Site, Any] = {}
        made_up = {_site_of(event, history) for turn in history.turns for event in turn.events}
        # All of a stored thread has to be reduced, also where it is an earlier run or beside one.
        is_stored = any(isinstance(origin, str) for origin in self.case.origins)
        self._framing = _KINDS if self.case.origins else _FRAMING
        for site, decision in self.case.decisions.items():
            if is_input(site) and with_inputs:
                parts = {"input": decision.value.input, "context": decision.value.context}
                self._documents[site] = json_form.to_json(parts, whole=True)
            elif site in made_up or is_reply(site) or (is_stored and is_answer(site)):
                self._documents[site] = decision.value

    def slots(self, *, limited: bool = True) -> list[Slot]:
        """Every part at every depth, the outer before the inner, and the latest site first."""
        most = _MOST_SLOTS if limited else None
        sites = reversed(self._documents)
        return [slot for site in sites for slot in itertools.islice(self._within(site), most)]

    def edited(self, changes: Mapping[Slot, Any]) -> Case | None:
        """None if no caller could pass the input that comes of it."""
        documents: dict[Site, Any] = {}
        # Later items go first, so that taking one out moves none that is still to be changed.
        for slot in sorted(changes, key=_place, reverse=True):
            if slot.site not in documents:
                documents[slot.site] = copy.deepcopy(self._documents.get(slot.site))
            documents[slot.site] = _replaced(documents[slot.site], slot.path, changes[slot])
        decisions = dict(self.case.decisions)
        for site, document in documents.items():
            if is_input(site) and (document := self._start(site, document)) is None:
                return None
            decisions[site] = Sample(document)
        return replace(self.case, decisions=decisions)

    def _within(self, site: Site) -> Iterator[Slot]:
        document = self._documents[site]
        if is_input(site):
            for part in ("input", "context"):
                if document[part] is not None:
                    yield from _parts(site, (part,), document[part], self._framing)
        elif is_reply(site) and isinstance(document, dict):
            for place, call in enumerate(document.get("tool_calls", ())):
                yield from _parts(site, ("tool_calls", place, "args"), call["args"], self._framing)
            if "content" in document:
                yield from _parts(site, ("content",), document["content"], self._framing)
        else:
            yield from _parts(site, (), document, self._framing)

    def _start(self, site: Site, document: dict[str, Any]) -> Start | None:
        """Keys that are as they were keep their objects, which JSON may not be able to hold."""
        start, before = self.case.decisions[site].value, self._documents[site]
        try:
            built = {
                "input": json_form.input_from_json(self._graph, document["input"], "The input"),
                "context": json_form.context_from_json(self._graph, document["context"]),
            }
        except UsageError:
            return None
        for part in ("input", "context"):
            old, new, objects = before[part], document[part], getattr(start, part)
            if not (isinstance(old, dict) and isinstance(new, dict)):
                if old != new and not self._space.accepts(part, ROOT, new):
                    return None
                continue
            if part == "input" and not all(map(self._space.may_leave_out, old.keys() - new.keys())):
                return None
            emptied = (key for key, value in old.items() if value and not new.get(key))
            if part == "input" and any(holds_conversation(self._graph, key) for key in emptied):
                return None  # a caller always says something
            for key, value in new.items():
                if key in old and repr(old[key]) == repr(value) and isinstance(objects, dict):
                    built[part][key] = objects.get(key, built[part][key])
                elif not self._space.accepts(part, key, value) and (
                    start.origin is None or self._space.accepts(part, key, old.get(key))
                ):
                    return None
        return Start(built["input"], built["context"], start.origin)


def _site_of(event: Event, history: History) -> Site | None:
    """Where the value is that the audit made up for this event, if it made one up."""
    if isinstance(event, Answer):
        return None if history.options.answers else event.site
    return event.site if isinstance(event, ModelCall | ToolCall) else None


def _parts(site: Site, path: Path, value: Any, framing: tuple[str, ...]) -> Iterator[Slot]:
    if isinstance(value, str) and not is_input(site) and (held := json_in(value)) is not None:
        if not value.rstrip().endswith(("}", "]")):  # words follow the JSON
            yield Slot(site, path, value)
        yield from _parts(site, (*path, None), held, framing)
        return
    yield Slot(site, path, value)
    if isinstance(value, dict):
        is_framed = value.keys() >= {"role", "content"} or (
            "content" in path and value.keys() == {"type", "text"}
        )
        for key, part in value.items():
            if not (is_framed and key in framing):
                yield from _parts(site, (*path, key), part, framing)
    elif isinstance(value, list):
        for place in reversed(range(len(value))):
            yield from _parts(site, (*path, place), value[place], framing)


def _place(slot: Slot) -> list[int]:
    return [step if isinstance(step, int) else 0 for step in slot.path]


def _replaced(holder: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if step is None:
        return json.dumps(_replaced(json_in(holder), rest, value))
    if not rest and value is REMOVED:
        del holder[step]
    elif holder is None:  # a case with no context so far
        return {step: value}
    else:
        holder[step] = _replaced(holder[step], rest, value) if rest else value
    return holder
