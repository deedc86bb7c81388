"""Tell which list in a pause's payload, if any, has the answers on offer.

No key's name says so. It is the list in which the code has been seen to find the answer. While the
code compares the answer with nothing, it is a list of short labels that the code itself writes.
Words in brackets, as in `(yes/no)`, are such labels until the code shows that it wants others.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from properties.audit.core.events import Answer
from properties.audit.core.observations import Condition
from properties.audit.generate import brackets, text_tests
from properties.audit.generate.json_form import scalars_in, to_json
from properties.sameness import fields

Path = tuple[object, ...]

_BRACKETS = object()
_KEYS = object()
_COMPARISONS = ("==", "in", "has", "starts", "ends")
_LONGEST_LABEL = 40
_DEEPEST = 3


class Menu(NamedTuple):
    """The `options` to answer with. With none, any answer is tried.

    It `is_choice` if a person is taken to pick from them, and `is_closed` if from them alone. It
    `is_proven` if it is closed, and the code has been seen to look for one of them.
    """

    options: list[Any]
    is_choice: bool = False
    is_closed: bool = False
    is_proven: bool = False


@dataclass(eq=False)
class Menus:
    """What the runs have shown of each pause, which goes by its node and its payload's keys.

    `is_written` says whether a text stands in the user's source.
    """

    is_written: Callable[[str], bool]
    _lists: dict[object, Path] = field(default_factory=dict)
    _words: dict[object, dict[Any, None]] = field(default_factory=dict)
    _texts: dict[object, list[str]] = field(default_factory=dict)

    def of(self, node: str, payload: Any, state: Any) -> Menu:
        if not (lists := lists_in(payload)):
            return Menu([])
        pause = _pause_of(node, payload)
        held = set(scalars_in(to_json(state, whole=True)))
        words = list(self._words.get(pause, ()))
        bracketed = [path for path in lists if path[0] is _BRACKETS]
        listed = {
            path: entries
            for path, entries in lists.items()
            if path[-1] is not _KEYS and path not in bracketed
        }
        labels = [path for path, entries in listed.items() if self._are_labels(entries, held)]
        worded = [path for path in bracketed if brackets.are_words(lists[path], held)]
        if (path := self._lists.get(pause)) in [*labels, *worded]:
            return Menu(lists[path], is_choice=True, is_closed=True, is_proven=True)
        if path in lists:
            return Menu(_joined([lists[path], words]), is_choice=True)
        if bracketed and (texts := self.texts_taken(node, payload)):
            return Menu(_joined([texts, words, lists[bracketed[-1]][:1]]))
        if brackets.are_overruled(wording(payload), words):
            bracketed = worded = []
        if worded:
            return Menu(lists[worded[-1]], is_choice=True, is_closed=True)
        if words:
            return Menu([])
        # Any field of a labelled record may be what a person sends.
        records = {path[:-1] for path in labels}
        options = _joined(listed[path] for path in listed if path[:-1] in records)
        is_choice = len(records) == 1 and len(options) > 1
        others = [*listed.values(), *(lists[path] for path in bracketed)]
        return Menu(options or _joined(others), is_choice)

    def texts_taken(self, node: str, payload: Any) -> list[str]:
        """Answers of the form that the code parses, or tests for."""
        return self._texts.get(_pause_of(node, payload), [])

    def learn(self, answer: Answer, conditions: Iterable[Condition]) -> bool:
        """Note what the code tested an answer for. Returns whether that was new."""
        lists = lists_in(answer.question) if answer.guessed else {}
        is_typed = answer.guessed and not answer.site
        if not (lists or is_typed):
            return False
        pause = _pause_of(answer.node, answer.question)
        words = self._words.setdefault(pause, {})
        before = len(words), pause in self._lists, pause in self._texts
        tests = [test for test in conditions if _comes_after(answer, test)]
        for sought in _compared_with(answer, tests) if lists else ():
            if isinstance(sought, bool) or (isinstance(sought, str) and self.is_written(sought)):
                words[sought] = None
            for path, entries in lists.items():
                if any(_is_like(entry, sought) for entry in entries):
                    self._lists.setdefault(pause, path)
        of_form = _tests_of_form(answer, tests)
        if texts := brackets.texts_wanted(wording(answer.question), answer.value, of_form):
            self._texts.setdefault(pause, texts)
        return (len(words), pause in self._lists, pause in self._texts) != before

    def _are_labels(self, entries: list[Any], held: set[Any]) -> bool:
        texts = list(filter(_is_label, entries))
        is_own = any(self.is_written(text) and text not in held for text in texts)
        return is_own and len(texts) == len(entries)


def lists_in(payload: Any) -> dict[Path, list[Any]]:
    """Each series of plain values in a payload, by the way to it.

    That is a list, one field of a list of records, the keys of an inner dict, or `(yes/no)` in the
    question.
    """
    numbered = enumerate(brackets.found_in(wording(payload)))
    found: dict[Path, list[Any]] = {(_BRACKETS, number): entries for number, entries in numbered}
    for path, values in _series(payload, ()):
        plain = [value for value in values if isinstance(value, str | int | float) and value != ""]
        if plain:
            found[path] = plain
    return found


def counterparts(answer: Any, old: Any, new: Any) -> tuple[list[Any], list[Any]]:
    """The list in an old question that has the answer, and that list in the new question."""
    now = lists_in(new)
    for path, entries in lists_in(old).items():
        if answer in entries:
            return entries, now.get(path) or (next(iter(now.values())) if len(now) == 1 else [])
    return [], []


def is_unlisted(answer: Answer) -> bool:
    """Whether the audit guessed it, though the pause may have listed the answers that it takes."""
    lists = lists_in(answer.question) if answer.guessed else {}
    return bool(lists) and all(answer.value not in entries for entries in lists.values())


def wording(payload: Any) -> str:
    parts = payload.values() if isinstance(payload, Mapping) else [payload]
    return " ".join(part for part in parts if isinstance(part, str))


def _pause_of(node: str, payload: Any) -> object:
    """Two plain questions of one node differ in their brackets. A count there names no pause."""
    entries = _joined(brackets.found_in(wording(payload)))
    return node, *(fields(payload) or ()), *(entry for entry in entries if not entry.isdigit())


def _series(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    if isinstance(value, list | tuple):
        columns: dict[object, list[Any]] = {}
        for item in value:
            cells = dict(enumerate(item)) if isinstance(item, list | tuple) else fields(item)
            for name, cell in (cells or {None: item}).items():
                columns.setdefault(name, []).append(cell)
        yield from (((*path, name), cells) for name, cells in columns.items())
    elif len(path) < _DEEPEST and (parts := fields(value)):
        if path:
            yield (*path, _KEYS), list(parts)
        for name, part in parts.items():
            yield from _series(part, (*path, name))


def _comes_after(answer: Answer, test: Condition) -> bool:
    """A pause is answered on resuming. An answer with no site was typed, within its call."""
    if not (test.call and answer.call):
        return False
    return test.call.resumes >= answer.call.resumes + bool(answer.site)


def _tests_of_form(answer: Answer, tests: list[Condition]) -> list[Condition]:
    of_form = (test for test in tests if test.operator in text_tests.OPERATORS)
    return [test for test in of_form if _bare(test.left.value) == _bare(answer.value)]


def _compared_with(answer: Answer, tests: list[Condition]) -> Iterator[Any]:
    for test in tests:
        if test.operator not in _COMPARISONS:
            continue
        for tested, other in ((test.left, test.right), (test.right, test.left)):
            if not tested.is_literal and _bare(tested.value) == _bare(answer.value):
                is_several = isinstance(other.value, list | tuple | dict)
                yield from filter(_is_telling, other.value if is_several else [other.value])


def _is_label(entry: Any) -> bool:
    return isinstance(entry, str) and len(entry) <= _LONGEST_LABEL


def _is_like(entry: Any, sought: Any) -> bool:
    """Code may look for a few words of a label."""
    if _is_label(entry) and isinstance(sought, str):
        return f" {_bare(sought)} " in f" {_bare(entry)} "
    return type(entry) is type(sought) and _bare(entry) == _bare(sought)


def _is_telling(value: Any) -> bool:
    """Code tests for a blank answer whatever it offers."""
    return isinstance(value, str | int | float) and _bare(value) != ""


def _bare(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


def _joined(lists: Iterable[list[Any]]) -> list[Any]:
    return list({repr(entry): entry for entries in lists for entry in entries}.values())
