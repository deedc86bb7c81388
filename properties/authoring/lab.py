"""The shape of a spec: a lab has steps, and a step has properties."""

import builtins
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeVar

from hypothesis import strategies as st

from properties.authoring import documents, signatures
from properties.authoring.oracle import Calling, Given, Input, Oracle, Positional
from properties.authoring.submission import Submission
from properties.drawing import Scenario, Source
from properties.language import tr

Check = TypeVar("Check", bound=Callable[..., None])
Function = TypeVar("Function", bound=Callable[..., Any])

_NAME = re.compile(r"(\w+)(\(.*?\)(?=,?\s|$))?")

STAND_INS = tuple(f"⟦{number}⟧" for number in range(6))
"""Inputs are drawn once for a class, with these in place of each learner's own words."""


@dataclass(frozen=True, eq=False)
class Property:
    """`check(submission, **input)` raises `Broken` unless the property holds for that input."""

    id: str
    title: str
    check: Callable[..., None]
    hint: str
    source: Source[Any] | None
    examples: int
    edges: Sequence[Input]
    each_word: Callable[[str], Iterable[Input]] | None


@dataclass(frozen=True)
class Step:
    """`names` has the parameters of each name that was given some, such as "(old, new)".

    `earlier` has the lab's steps before this one.
    """

    lab: str
    number: int
    title: str
    names: Mapping[str, str]
    files: tuple[str, ...]
    earlier: tuple["Step", ...] = field(default=(), repr=False, compare=False)
    properties: list[Property] = field(default_factory=list)
    headings: dict[str, Sequence[str]] = field(default_factory=dict)

    @builtins.property
    def heading(self) -> str:
        return tr("Step {number}: {title}", number=self.number, title=tr(self.title))

    def sections(self, file: str, *headings: str) -> None:
        """Demand that a Markdown file has these second-level headings, each with some text."""
        if file not in self.files:
            raise ValueError(f"{file} is not among the step's files")
        self.headings[file] = headings
        if len(self.headings) > 1:
            return

        def report_has_its_sections(lab: Submission) -> None:
            """The Markdown report has its headings, each with text below it."""
            for name, wanted in self.headings.items():
                documents.require_sections(lab, name, wanted)

        if any(step.headings for step in self.earlier):  # an id is used once in a lab
            report_has_its_sections.__name__ += f"_{self.number}"
        hint = "Copy the heading exactly, on a line of its own that starts with ##."
        self.property(hint=hint)(report_has_its_sections)

    def property(
        self,
        given: Mapping[str, st.SearchStrategy[Any]] | type[Scenario] | None = None,
        *,
        hint: str = "",
        examples: int = 50,
        edges: Sequence[Input] = (),
        each_word: Callable[[str], Iterable[Input]] | None = None,
    ) -> Callable[[Check], Check]:
        """Add a property, whose title is its docstring. With no `given` it runs once.

        `edges` run on every seed, after the generated inputs, as do those that `each_word` makes
        of each of the learner's words. Put the smallest first: all the shrinking that they get is
        that a long text or list is cut short, so each of its beginnings has to be a valid input.
        """

        def add(check: Check) -> Check:
            _require_fit(check, ["actions"] if isinstance(given, type) else given or (), *edges)
            if examples < 1:
                raise ValueError("examples has to be at least 1")
            source = st.fixed_dictionaries(dict(given)) if isinstance(given, Mapping) else given
            name, title = f"{self.lab}.{check.__name__}", inspect.getdoc(check) or check.__name__
            self.properties.append(
                Property(name, title, check, hint, source, examples, edges, each_word)
            )
            return check

        return add


@dataclass(frozen=True)
class Lab:
    """A lab, whose learners hand in `<id>.py`.

    `starter` has the text of any starter file that is not to be generated. `words` reads the
    learner's own data. `error_hints` map a regex on an exception to a hint. `course_folder` is
    the last folder of the absolute paths that the course gives.
    """

    id: str
    title: str
    _: KW_ONLY
    starter: Mapping[str, str] = field(default_factory=dict)
    words: Callable[[Submission], Sequence[str]] = lambda _: ()
    error_hints: Mapping[str, str] = field(default_factory=dict)
    course_folder: str = ""
    steps: list[Step] = field(default_factory=list)
    oracles: dict[str, Oracle] = field(default_factory=dict)
    author_file: str = ""
    """Where it was loaded from, unless it is built in."""
    translated_starter: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each language, the files that take the place of those in `starter`."""
    stubs: Mapping[str, str] = field(default_factory=dict)
    """The starter's code for each name for which it is not to be generated."""

    def __post_init__(self) -> None:
        if not self.id.isidentifier():
            raise ValueError(f"the id {self.id!r} names a module, so it has to be an identifier")
        for pattern in self.error_hints:
            re.compile(pattern)

    @property
    def files(self) -> list[str]:
        """What a learner hands in, the module first."""
        documents = (name for step in self.steps for name in step.files)
        return list(dict.fromkeys([f"{self.id}.py", *documents]))

    @property
    def names(self) -> dict[str, str]:
        """What the module defines, each with its parameters if any step gives them."""
        pairs = [pair for step in self.steps for pair in step.names.items()]
        return dict(pairs) | {name: parameters for name, parameters in pairs if parameters}

    def step(self, title: str, *, names: str = "", files: str = "") -> Step:
        """Add the next step. Without one of its `names` or `files`, it is missing."""
        needed = dict(_NAME.findall(names))
        for parameters in filter(None, needed.values()):
            signatures.parse(parameters)
        number, earlier = len(self.steps) + 1, tuple(self.steps)
        self.steps.append(Step(self.id, number, title, needed, tuple(files.split()), earlier))
        return self.steps[-1]

    def oracle(
        self,
        given: Given | None = None,
        *,
        edges: Sequence[Input] = (),
        call: Calling = "function",
        positional: Positional | None = None,
    ) -> Callable[[Function], Function]:
        """Offer the right answers for the learner's function of the same name.

        With strategies `given` for its parameters it has vectors, of which `edges` come first.
        """

        def add(function: Function) -> Function:
            self.oracles[function.__name__] = Oracle(function, given, edges, call, positional)
            return function

        return add


def _require_fit(check: Callable[..., None], *inputs: Iterable[str]) -> None:
    if inspect.iscoroutinefunction(check) or inspect.isgeneratorfunction(check):
        raise TypeError(f"{check.__name__} would never run: a property is a plain function")
    for names in inputs:
        try:
            inspect.signature(check).bind("lab", **dict.fromkeys(names))
        except TypeError as error:
            wanted = ", ".join(["lab", *names])
            raise TypeError(f"{check.__name__} cannot take ({wanted}): {error}") from None


def with_own_words(value: Any, words: Callable[[], Sequence[str]]) -> Any:
    """A drawn input, with the learner's words in place of the stand-ins."""
    if isinstance(value, dict):
        return dict(with_own_words(pair, words) for pair in value.items())
    if isinstance(value, list):
        return [with_own_words(part, words) for part in value]
    if type(value) in (tuple, set, frozenset):
        return type(value)(with_own_words(part, words) for part in value)
    if isinstance(value, str) and "⟦" in value:
        own = words()
        for number, stand_in in enumerate(STAND_INS):
            value = value.replace(stand_in, own[number % len(own)])
    return value
