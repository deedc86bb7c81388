"""Made-up values that note, in a `Use`, what code does with them.

They go only into trial runs, which no law judges, and answer to anything so that the run goes on.
"""

import copy
import re
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self, SupportsIndex

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from properties.audit import source
from properties.audit.generate.parts import first
from properties.audit.generate.uses import FILLER_KEY, RESULT, UNKNOWN, Use, fitted

MADE_UP = "<made-up object>"

# Only a first guess at what an answer leaves out. The search tries the other way too.
_FAILURE = re.compile(r"err(or)?s?($|[_ ])|fail|exception|^(detail|note|information)$", re.I)
_MOST_COMPARED = 8
_SAMPLES: tuple[tuple[Any, object], ...] = (("mapping", {}), ("number", 1), ("flag", True))
_TEXT_METHODS = "strip lower upper split splitlines replace startswith endswith encode"
_ARITHMETIC = "sub rsub mul rmul truediv rtruediv floordiv mod pow neg abs round"


@dataclass(eq=False)
class Watch:
    """`texts` and `mappings` have what a run has handed out, since a parser may get a copy.

    `open_models` has, by a class's name, the answers that became a model with extra fields.
    `on_call` gets the name, arguments and options of each call of a made-up object, in any run.
    `invented` has what such objects gave that no case holds.
    """

    on: bool = False
    on_call: Callable[[str, tuple[Any, ...], dict[str, Any]], None] = lambda *_: None
    has_handed_out: bool = False
    texts: dict[str, Use] = field(default_factory=dict)
    mappings: list[tuple[dict[str, Any], Use]] = field(default_factory=list)
    open_models: dict[str, list[Use]] = field(default_factory=dict)
    invented: list[Any] = field(default_factory=list)

    def use_of(self, text: str) -> Use | None:
        """Code that looks in vain for braces in the latest text is left with a part of it."""
        latest = next(reversed(self.texts), None)
        cut_from_latest = latest is not None and text.strip() in latest and "{" not in text
        return self.texts.get(text.strip()) or (
            self.texts[latest or ""] if cut_from_latest else None
        )

    def uses_within(self, values: Iterable[Any], depth: int = 2) -> list[Use]:
        """Those of the made-up values among these, and within the lists among them."""
        found = []
        for value in values:
            if isinstance(value, _Watched):
                found.append(value._use)
            elif type(value) is str and value.startswith(UNKNOWN) and value in self.texts:
                found.append(self.texts[value])
            if isinstance(value, list | tuple) and depth:
                found += self.uses_within(value, depth - 1)
        return list(dict.fromkeys(found))


Watching = Callable[[], Watch]


def handed_out(value: Any, use: Use, watching: Watching) -> Any:
    """`value` as code gets it: watched in a trial run, and with objects where it wants them."""
    watch = watching()
    watch.has_handed_out = True
    if isinstance(value, str):
        if not watch.on:
            return value
        text = f"{UNKNOWN}{len(watch.texts)}" if value == UNKNOWN else value
        watch.texts[text.strip()] = use
        return _Text(text, use, watching)
    if type(value) is dict:
        if use.is_object:
            return Object(value, use, watching)
        uses = {key: use.key(key) if watch.on else use.keys.get(key, Use()) for key in value}
        parts = {key: handed_out(item, uses[key], watching) for key, item in value.items()}
        return _Mapping(parts, use, watching) if watch.on else parts
    if type(value) is list and (watch.on or use.items):
        items = [handed_out(item, use.item(), watching) for item in value]
        return _List(items, use, watching) if watch.on else items
    if type(value) is tuple:
        return tuple(handed_out(item, use.item(), watching) for item in value)
    if isinstance(value, BaseModel) and not isinstance(value, BaseMessage):
        value = copy.copy(value)
        for name, part in vars(value).items():
            if isinstance(part, dict | list | BaseModel):
                vars(value)[name] = handed_out(part, use.key(name), watching)
    return value


def note_type_test(value: Any, wanted: Any) -> None:
    """Code that asks whether a made-up value is of some type gets that type from now on."""
    if type(value) not in (_Text, _Mapping):
        return
    use = value._use
    if use.kind or use.keys or use.items:
        return
    if isinstance(value, wanted):
        use.kind = "text" if type(value) is _Text else "mapping"
    elif isinstance([], wanted) and not isinstance({}, wanted):
        use.item()
    else:
        use.kind = next((kind for kind, sample in _SAMPLES if isinstance(sample, wanted)), None)


def _by_user() -> bool:
    """Libraries try attributes and protocols on whatever they get, which shows no need."""
    return source.is_own_frame(sys._getframe(2))


class _Watched:
    """What any value answers to."""

    _use: Use
    _watching: Watching

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("_use", "_watching"):
            raise AttributeError(name)
        if not (_by_user() or name in self._use.needed):
            raise AttributeError(name)
        if name in _TEXT_METHODS.split() and isinstance(self, dict):
            self._use.kind = "text"
            return getattr(UNKNOWN, name)
        if self._use.is_json:
            return self._method_of_json(name)
        return self._part(name, self._use.attribute(name))

    def _method_of_json(self, name: str) -> Any:
        """A prompt may have suggested an object where the code wants an array, or the reverse."""
        use, of_list, of_dict = self._use, name in vars(list), name in vars(dict)
        if of_list and not (of_dict and use.keys):
            use.kind = use.kind if of_dict else "list"
            return getattr(self._items(), name)
        if of_dict and isinstance(self, list):
            use.kind = "mapping"
            return getattr(_Mapping({}, use, self._watching), name)
        raise AttributeError(name)

    def _part(self, name: str, use: Use) -> Any:
        value = fitted(UNKNOWN, use, first, name)
        self._watching().invented.append(value)
        return handed_out(value, use, self._watching)

    def _use_of(self, key: str) -> Use:
        """A key may be made up too. Only in a trial run does it have a number of its own."""
        is_numbered = type(key) is _Text and key.startswith(UNKNOWN)
        return self._use.key(UNKNOWN if is_numbered else str.__str__(key))

    def _looked_up(self, key: Any, default: Any = None) -> Any:
        if not isinstance(key, str) or _FAILURE.search(key):
            self._use.kind = self._use.kind or "mapping"
            return default
        use = self._use_of(key)
        if isinstance(default, list | tuple):
            use.item()
        kinds: dict[type, Any] = {dict: "mapping", int: "number", float: "number", bool: "flag"}
        use.kind = use.kind or kinds.get(type(default))
        return self._part(key, use)

    def _items(self) -> list[Any]:
        return [self._part("", self._use.item()) for _ in range(2)]

    def _at(self, index: int) -> Any:
        self._use.length = max(self._use.length, index + 1, -index)
        return self._part("", self._use.item())


class _Mapping(_Watched, dict[str, Any]):
    def __init__(self, parts: dict[str, Any], use: Use, watching: Watching) -> None:
        super().__init__(parts)
        self._use, self._watching = use, watching
        watching().mappings.append((parts, use))

    def __missing__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self._items()
        if isinstance(key, int):
            return self._at(key)
        use = self._use_of(key)
        use.presence = use.presence and "needed"
        return self._part(key, use)

    def __getitem__(self, key: Any) -> Any:
        return self.__missing__(key) if isinstance(key, slice) else super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        if isinstance(key, str) and _by_user() and not self._is_left_out(key):
            if not super().__contains__(key) and (part := self._looked_up(key)) is not None:
                self[key] = part
            if use := self._use.keys.get(key):
                use.presence = use.presence or "tested"
        return super().__contains__(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items()) if not len(self) and _by_user() else super().__iter__()

    def __bool__(self) -> bool:
        return True

    def get(self, key: Any, default: Any = None) -> Any:
        known = super().__contains__(key) or self._is_left_out(key) or not _by_user()
        return super().get(key, default) if known else self._looked_up(key, default)

    def _is_left_out(self, key: Any) -> bool:
        use = self._use.keys.get(key)
        return bool(use and use.presence == "tested") and not super().__contains__(key)


class _List(_Watched, list[Any]):
    def __init__(self, items: list[Any], use: Use, watching: Watching) -> None:
        super().__init__(items)
        self._use, self._watching = use, watching

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int):
            spare = self._at(index)
            return super().__getitem__(index) if -len(self) <= index < len(self) else spare
        return self._looked_up(index) if isinstance(index, str) else super().__getitem__(index)

    def __bool__(self) -> bool:
        self._use.tested |= _by_user()
        return len(self) > 0


class _Callable(_Watched):
    """What a client or a session answers to."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self._watching().on_call(self._use.name, arguments, options)
        use = self._use.attribute(RESULT)
        return settled(self._part(RESULT, use), use)

    def __enter__(self) -> Self:
        self._use.kind = "object"
        return self

    def __exit__(self, *_: object) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *_: object) -> None:
        pass

    async def __aiter__(self) -> AsyncIterator[Any]:
        self._use.kind = "object"
        for item in self._items():
            yield item


class _Text(_Callable, str):
    """Text, until code treats it as something else.

    A list can be sliced too, so a slice stands for the whole, and has its own text in `_piece`.
    """

    __hash__ = str.__hash__
    _piece: str | None = None

    def __new__(cls, text: str, use: Use, watching: Watching) -> Self:
        made = super().__new__(cls, text)
        made._use, made._watching = use, watching
        return made

    def __await__(self) -> Any:
        self._use.awaited |= _by_user()
        return _ready(self).__await__()

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if isinstance(key, slice):
            sliced = _Text(self, self._use, self._watching)
            sliced._piece = str.__getitem__(self._as_it_stands(), key)
            return sliced
        if not _by_user():
            return str.__getitem__(self, key)  # type: ignore[index]
        return self._part(key, self._use_of(key)) if isinstance(key, str) else self._at(int(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self._use.kind = self._use.kind or "mapping"

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items()) if _by_user() else str.__iter__(self)

    def __contains__(self, part: object) -> bool:
        return _by_user() and self._note(part)

    def __eq__(self, other: object) -> bool:
        if _by_user():
            self._note(other)
        return str.__eq__(self, other) is True

    def __ne__(self, other: object) -> bool:
        if _by_user():
            self._note(other)
        return str.__eq__(self, other) is not True

    def __bool__(self) -> bool:
        self._use.tested |= _by_user()
        return str.__len__(self) > 0

    def __int__(self) -> int:
        return int(self._to_convert())

    def __float__(self) -> float:
        return float(self._to_convert())

    def __format__(self, form: str) -> str:
        return format(self._number() if re.search(r"[,%dfeg]$", form) else str(self), form)

    def __add__(self, other: Any) -> Any:
        if type(other) is _Text:  # only what code does with the sum shows what both are
            return _Text(str.__add__(self, other), self._use, self._watching)
        return str.__add__(self, other) if isinstance(other, str) else self._like(other) + other

    def __radd__(self, other: Any) -> Any:
        return str.__add__(other, self) if isinstance(other, str) else other + self._like(other)

    def __or__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        self._use.kind = "mapping"
        return dict(other)

    __ror__ = __or__

    def __lt__(self, other: Any) -> bool:
        return self._ordered(other)

    def __gt__(self, other: Any) -> bool:
        return not self._ordered(other)

    __le__, __ge__ = __lt__, __gt__

    def get(self, *arguments: Any, **options: Any) -> Any:
        """With no key, it is an object's method, as a future has one."""
        if arguments:
            return self._looked_up(*arguments, **options)
        return self._part("get", self._use.attribute("get"))(**options)

    def items(self) -> list[tuple[str, Any]]:
        return [(FILLER_KEY, self._looked_up(FILLER_KEY))]

    def keys(self) -> list[str]:
        return [key for key, _ in self.items()]

    def values(self) -> list[Any]:
        return [value for _, value in self.items()]

    def _note(self, value: object) -> bool:
        """Whether it is a value to try: one that the code wrote, and that is no failure."""
        compared = self._use.compared
        constants = sys._getframe(2).f_code.co_consts
        written = [
            *constants,
            *(part for each in constants if type(each) is tuple for part in each),
        ]
        wanted = (
            type(value) in (str, int, bool) and value in written and not _FAILURE.search(str(value))
        )
        if wanted and value not in compared and len(compared) < _MOST_COMPARED:
            compared.append(value)
        return wanted

    def _as_it_stands(self) -> str:
        return str.__str__(self) if self._piece is None else self._piece

    def _to_convert(self) -> str | int:
        """What has been used as text stays text, and so has to be one that can be parsed."""
        if self._use.kind != "text" and self._piece is None:
            return self._number()
        self._use.kind = "text"
        return self._as_it_stands()

    def _number(self) -> int:
        self._use.kind = "number"
        return 1

    def _like(self, other: Any) -> Any:
        return self._items() if isinstance(other, list) else self._number()

    def _ordered(self, other: Any) -> bool:
        if type(other) in (int, float) and self._number() and not self._use.compared:
            self._use.compared += [other + 1, other - 1, other]
        return False


def _as_text(name: str) -> Callable[..., Any]:
    def method(text: _Text, *args: Any, **options: Any) -> Any:
        if _by_user():
            text._use.kind = text._use.kind or "text"
        result = getattr(str, name)(text, *args, **options)
        return text if isinstance(result, str) and str.__eq__(text, result) else result

    return method


def _as_number(name: str) -> Callable[..., Any]:
    def method(text: _Text, *others: Any) -> Any:
        number = float(text._number()) if others else text._number()
        operands = [other._number() if isinstance(other, _Text) else other for other in others]
        return getattr(number, name)(*operands)

    return method


for _name in _TEXT_METHODS.split():
    setattr(_Text, _name, _as_text(_name))
for _name in (f"__{each}__" for each in _ARITHMETIC.split()):
    setattr(_Text, _name, _as_number(_name))


class Object(_Callable):
    """Stands for a library's object, in any run. It has each attribute that code asks for."""

    def __init__(self, parts: dict[str, Any], use: Use, watching: Watching) -> None:
        self._parts, self._use, self._watching = parts, use, watching

    def __repr__(self) -> str:
        return MADE_UP

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._part(key, self._use_of(key))
        return self._at(key) if isinstance(key, int) else self

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items())

    def __len__(self) -> int:
        return 2

    def __await__(self) -> Any:
        return _ready(self).__await__()

    def _part(self, name: str, use: Use) -> Any:
        if name not in self._parts:
            return super()._part(name, use)
        return handed_out(self._parts[name], use, self._watching)


def is_made_up(value: object, *, loading: bool) -> bool:
    """Whether it stands for a client. During the import, that is not yet told from text."""
    return type(value) is Object or (loading and type(value) is _Text)


def lacked_attribute(error: BaseException) -> tuple[Use, str] | None:
    """The use of the made-up object, and the attribute, for want of which a library has failed."""
    if isinstance(error, AttributeError) and isinstance(error.obj, _Callable) and error.name:
        return None if error.obj._use.is_json else (error.obj._use, error.name)
    return None


def settled(value: Any, use: Use) -> Any:
    """The result of a call, to be awaited if the code does so."""
    return _ready(value) if use.awaited and not isinstance(value, _Text | Object) else value


async def _ready(value: Any) -> Any:
    return value
