"""Which inputs a caller would give a graph.

A graph with no input schema of its own accepts every key of its state, but callers pass only what
the nodes do not work out for themselves. So a key that some node writes is withheld, until a run
shows that it is needed.
"""

import contextlib
import functools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, get_args, get_origin

from hypothesis import strategies as st

from properties.audit.generate import offering
from properties.audit.generate.annotations import Field, fields_of, is_record, is_valid_json, unwrap
from properties.audit.generate.from_type import (
    CannotGenerate,
    Strategy,
    Values,
    build,
    holds_messages,
    names_in,
)
from properties.audit.generate.key_usage import GraphCode
from properties.audit.generate.offering import Offered
from properties.audit.generate.parts import Pick, first, picked
from properties.audit.generate.uses import Use, fitted, has_form_of
from properties.audit.generate.watching import MADE_UP
from properties.compat.hypothesis import sample
from properties.compat.langgraph.shape import ROOT, Shape
from properties.errors import UsageError
from properties.sameness import snapshot

_OFFERINGS = 16


@dataclass(frozen=True)
class Start:
    """What a caller hands over. `context` is None where it is given or there is none.

    `origin` is the number of the real input, or the id of the stored thread, that it comes from.
    """

    input: Any
    context: Any = None
    origin: int | str | None = field(default=None, compare=False, repr=False)


class InputSpace:
    """`uses` has what the code reads of each of the `open_dicts`, as learnt from some `crashes`."""

    def __init__(self, shape: Shape, *, with_context: bool, offered: Offered) -> None:
        self._shape, self.offered = shape, offered
        self.fields = {each.name: each for each in self._declared()}
        self.takes_any_setting = with_context and not shape.context_schema
        self._context = _context_fields(shape, offered) if with_context else []
        self.code = GraphCode(shape)
        facts_of = self.code.facts_of.values()
        self._returned = {key for each in facts_of for key in each.returned}
        self._looked_up = list(dict.fromkeys(key for each in facts_of for key in each.looked_up))
        self._indexed = {key for each in facts_of for key in each.indexed}
        self._open = shape.bare and is_open_dict(shape.input_schema)
        if self._open:
            self.fields = {key: Field(key, Any, required=True) for key in self._looked_up}
        self.guessing = self._open or set(shape.keys_of(shape.input_schema)) >= set(
            shape.keys_of(shape.state_schema)
        )
        self.withheld: set[str] = set()
        if self.guessing:
            self.withhold(self._returned)
        everything = [*self.fields.values(), *self._context]
        self.declared = {*shape.keys, *(name for each in everything for name in names_in(each))}
        self.loose_keys = [key for key in self._looked_up if key not in self.declared][:12]
        self._values = Values(self.loose_keys, functools.partial(offering.fitting, offered))
        self.uses: dict[str, Use] = {}
        self.crashes = Counter[object]()
        self._needed: set[str] = set()
        self._formatted: set[str] = set()

    @property
    def untyped(self) -> list[str]:
        return [each.name for each in self._passed() if unwrap(each.type)[0] is Any]

    @property
    def open_dicts(self) -> dict[str, type]:
        """The keys that hold a `dict` whose keys are not declared, or a `list` of such."""
        kinds: dict[str, type] = {}
        for key, each in self.fields.items():
            kind = unwrap(each.type)[0]
            for member in get_args(kind) if type(None) in get_args(kind) else [kind]:
                if is_open_dict(member):
                    kinds[key] = dict
                elif get_origin(member) is list and any(map(is_open_dict, get_args(member))):
                    kinds[key] = list
        return kinds

    def withhold(self, keys: Iterable[str]) -> None:
        conversations = [
            name for name, each in self.fields.items() if holds_messages(each.type, name)
        ]
        kept = set(["messages"] if "messages" in conversations else conversations[:1])
        if not _is_dict_like(self._shape.input_schema):
            kept |= {name for name, each in self.fields.items() if each.required}
        self.withheld |= (set(keys) & set(self.fields)) - kept - {ROOT}

    def require(self, key: Any) -> bool:
        """A node has missed `key`. Returns whether that changes what is passed."""
        if key not in self.fields or key in self._needed:
            return False
        if not (self.guessing or self._none_means_absent(self.fields[key])):
            return False
        self._needed.add(key)
        self.withheld.discard(key)
        return True

    def require_setting(self, key: str) -> bool:
        """A node has missed `key` in its config. Returns whether it is passed from now on."""
        if not self.takes_any_setting or any(each.name == key for each in self._context):
            return False
        self._context.append(Field(key, str, required=True))
        return True

    def require_format(self, key: str, texts: Sequence[str]) -> bool:
        """A parser has refused the text of `key`. Returns whether it is `texts` from now on."""
        if key not in self.fields or key in self._formatted:
            return False
        self._formatted.add(key)
        self.retype(key, Literal[*texts])
        return True

    def read_first(self) -> list[str]:
        """The withheld keys that the first nodes use, and so may expect from the caller.

        If they use none and nothing else is passed, the state's first key has to be the input.
        """
        facts_of = [self.code.facts_of[node] for node in self.code.first_nodes()]
        used = {key for each in facts_of for key in (*each.looked_up, *each.attributes)}
        keys = [key for key in self.fields if key in self.withheld & used]
        if keys or not self.is_empty():
            return keys
        return [key for key in list(self.fields)[:1] if key in self._looked_up]

    def is_empty(self) -> bool:
        return not self._passed()

    def retype(self, key: str, kind: Any) -> None:
        self.fields[key] = replace(self.fields[key], type=kind)

    @contextlib.contextmanager
    def always_passing(self, keys: Iterable[str]) -> Iterator[None]:
        """A run that lacks a key shows nothing of how it is used."""
        optional = [key for key in keys if not self.fields[key].required]
        self.fields |= {key: replace(self.fields[key], required=True) for key in optional}
        try:
            yield
        finally:
            self.fields |= {key: replace(self.fields[key], required=False) for key in optional}

    def strategy(self) -> st.SearchStrategy[Start]:
        fields = self._passed()
        inputs = self._record(replace(self._values, apart=self.open_dicts), fields, "--inputs")
        if self.fields and not self._open:
            inputs = self._never_empty(inputs, fields)
        if uses := self.uses:
            inputs = inputs.flatmap(
                lambda keys: picked(functools.partial(self._fitted, keys, uses))
            )
        return st.builds(
            self._start, inputs, self._record(self._values, self._context, "--context")
        )

    def accepts(self, part: str, key: str, value: Any) -> bool:
        """Whether a caller could pass this JSON as a key of the "input" or of the "context"."""
        fields = self.fields if part == "input" else {each.name: each for each in self._context}
        if key not in fields or holds_messages(kind := fields[key].type, key):
            return True
        if key in self._formatted and part == "input":
            return has_form_of(value, get_args(kind))
        return is_valid_json(kind, value)

    def may_leave_out(self, key: str) -> bool:
        passed = {each.name: each for each in self._passed()}
        return key not in passed or not passed[key].required

    def brought_up_to_date(self, start: Start) -> Start:
        """An earlier start, with the keys and formats that have proved necessary since."""
        given, context = start.input, start.context or {}
        is_record = isinstance(given, dict) and ROOT not in self.fields
        keys = [each for each in self._passed() if is_record and self._is_stale(each.name, given)]
        settings = [each for each in self._context if each.required and each.name not in context]
        if keys:
            start = replace(start, input=given | self._simplest(keys, "--inputs"))
        if settings:
            start = replace(start, context=context | self._simplest(settings, "--context"))
        if is_record and (full := self._fitted(start.input, self.uses, first)) != start.input:
            start = replace(start, input=full)
        return start

    def _fitted(self, given: Mapping[str, Any], uses: Mapping[str, Use], pick: Pick) -> Any:
        """An input whose open dicts have all that the code reads of them."""
        full = dict(given)
        for key in [key for key in self.open_dicts if key in uses and key in given]:
            use = Use(items=uses[key]) if type(given[key]) is list else uses[key]
            full[key] = fitted(given[key], use, pick, key)
            if self.offered and full[key] != given[key]:
                seed = pick(key, [None, *range(_OFFERINGS)])
                full[key] = offering.within(full[key], self.offered, seed)
        return full

    def _is_stale(self, key: str, given: Mapping[str, Any]) -> bool:
        if key not in given:
            return key in self._needed
        return key in self._formatted and not self.accepts("input", key, given[key])

    def _simplest(self, fields: list[Field], option: str) -> dict[str, Any]:
        required = [replace(each, required=True) for each in fields]
        return dict(sample(self._record(self._values, required, option)).value)

    def loosely_typed(self) -> set[str]:
        """The keys of an input or a context whose form is a guess, since no schema declares it."""
        fields = [*self._declared(), *self._context]
        return {field.name for field in fields if _is_loose(field.type)} - self.withheld

    def around(self, inputs: Strategy) -> st.SearchStrategy[Start]:
        """The caller's own inputs, with a context where one is needed."""
        contexts = self._record(self._values, self._context, "--context")
        return st.builds(Start, inputs, contexts if self._context else st.none())

    def values_of(self, annotation: Any, name: str) -> Strategy:
        return self._values.of(annotation, name)

    def _start(self, keys: Mapping[str, Any], context: dict[str, Any]) -> Start:
        state = {key: keys[key] for key in {**self.fields, **keys} if key in keys}
        schema = self._shape.input_schema
        if is_record(schema) and not _is_dict_like(schema):
            build(schema, snapshot(state))
        return Start(state.get(ROOT, state), context if self._context else None)

    def _never_empty(self, inputs: Strategy, fields: list[Field]) -> Strategy:
        """LangGraph refuses an input with no key."""
        if any(each.required for each in fields):
            return inputs
        if fields:
            return inputs.filter(bool)
        key = replace(next(iter(self.fields.values())), required=True)
        blank = [each for each in key.suggested[:1] if isinstance(each, str | int | float)]
        return st.just({key.name: blank[0]} if blank else self._simplest([key], "--inputs"))

    def _record(self, values: Values, fields: list[Field], option: str) -> Strategy:
        with contextlib.suppress(CannotGenerate):
            return values.record(fields)
        usable = []
        for each in fields:
            try:
                values.of_field(each)
                usable.append(each)
            except CannotGenerate as error:
                if each.required and option == "--context":
                    usable.append(replace(each, type=Literal[*[MADE_UP]]))
                elif each.required and not self._may_omit(each.name):
                    kind = getattr(error.args[0], "__name__", error.args[0])
                    raise UsageError(
                        f"Cannot generate a value of type {kind} for {each.name!r}. "
                        f"Supply real ones with {option}."
                    ) from None
        return values.record(usable)

    def _may_omit(self, key: str) -> bool:
        unread = key not in self._needed and key not in self._looked_up
        return self.guessing and unread and _is_dict_like(self._shape.input_schema)

    def _passed(self) -> list[Field]:
        return [
            self._as_passed(each)
            for name, each in self.fields.items()
            if name not in self.withheld or name in self._needed
        ]

    def _as_passed(self, each: Field) -> Field:
        if self._essential(each.name, each):
            return replace(each, required=True)
        return _never_none(each) if self._none_means_absent(each) else each

    def _none_means_absent(self, each: Field) -> bool:
        """Callers leave such a key out, and code that reads it with a default relies on that."""
        optional = type(None) in get_args(unwrap(each.type)[0]) and each.name not in self._indexed
        return optional and _is_dict_like(self._shape.input_schema) and not self._shape.bare

    def _essential(self, name: str, each: Field) -> bool:
        return name in self._needed or (name == "messages" and holds_messages(each.type, name))

    def _declared(self) -> list[Field]:
        schema = self._shape.input_schema
        if not is_record(schema):
            keys = self._shape.keys_of(schema)
            return [Field(key, self._shape.type_of(key), required=True) for key in keys]
        return [each for each in fields_of(schema) if each.name in self._shape.keys]


def _is_loose(annotation: Any, within: tuple[Any, ...] = ()) -> bool:
    if holds_messages(annotation, "") or (kind := unwrap(annotation)[0]) in within:
        return False
    if is_record(kind):
        return any(_is_loose(each.type, (*within, kind)) for each in fields_of(kind))
    if get_origin(kind) is Literal:
        return False
    is_bare = kind in (Any, object, dict, list, tuple, set) or (
        get_origin(kind) and not get_args(kind)
    )
    return bool(is_bare) or any(_is_loose(part, within) for part in get_args(kind))


def _never_none(each: Field) -> Field:
    kind, metadata = unwrap(each.type)
    rest = functools.reduce(operator.or_, (m for m in get_args(kind) if m is not type(None)))
    return replace(each, type=Annotated[rest, *metadata] if metadata else rest, required=False)


def _context_fields(shape: Shape, offered: Offered) -> list[Field]:
    """A default such as a model's name is left alone: only switches are varied."""
    schema = shape.settings_schema
    return [
        each
        for each in (fields_of(schema) if is_record(schema) else [])
        if each.required
        or each.name in offered
        or unwrap(each.type)[0] is bool
        or get_origin(each.type) is Literal
    ]


def is_open_dict(kind: Any) -> bool:
    kind = unwrap(kind)[0]
    is_dict = (get_origin(kind) or kind) is dict
    return is_dict and all(unwrap(value)[0] is Any for value in get_args(kind)[1:])


def _is_dict_like(schema: Any) -> bool:
    """Whether nothing checks that the schema's required keys are there."""
    return not (hasattr(schema, "__dataclass_fields__") or hasattr(schema, "model_fields"))
