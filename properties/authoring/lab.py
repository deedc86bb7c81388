"""The shape of a spec: a lab has steps, and a step has properties."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hypothesis import strategies as st

from properties.authoring.submission import Submission
from properties.drawing import Scenario, Source

Input = dict[str, Any]
Check = TypeVar("Check", bound=Callable[..., None])

STAND_INS = tuple(f"⟦{number}⟧" for number in range(6))
"""Inputs are drawn once for a class, with these in place of each learner's own words."""


@dataclass(frozen=True)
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
    lab: str
    number: int
    title: str
    names: tuple[str, ...]
    files: tuple[str, ...]
    properties: list[Property] = field(default_factory=list)

    def property(
        self,
        given: Mapping[str, st.SearchStrategy[Any]] | type[Scenario] | None = None,
        *,
        hint: str,
        examples: int = 1,
        edges: Sequence[Input] = (),
        each_word: Callable[[str], Iterable[Input]] | None = None,
    ) -> Callable[[Check], Check]:
        """Add a property, whose title is its docstring. With no `given` it runs once.

        `edges` run on every seed, after the generated inputs, as do those that `each_word` makes
        of each of the learner's words. Put the smallest first: all the shrinking that they get is
        that a long text or list is cut short, so each of its beginnings has to be a valid input.
        """

        def add(check: Check) -> Check:
            source = st.fixed_dictionaries(dict(given)) if isinstance(given, Mapping) else given
            name, title = f"{self.lab}.{check.__name__}", check.__doc__ or ""
            self.properties.append(
                Property(name, title, check, hint, source, examples, edges, each_word)
            )
            return check

        return add


@dataclass(frozen=True)
class Lab:
    """`words` reads the learner's own data. `error_hints` map a regex on an exception to a hint.

    `course_folder` is the last folder of the absolute paths that the course gives.
    """

    id: str
    title: str
    words: Callable[[Submission], Sequence[str]] = lambda _: ()
    error_hints: Mapping[str, str] = field(default_factory=dict)
    course_folder: str = ""
    steps: list[Step] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        """What a learner hands in, the module first."""
        return [f"{self.id}.py", *(name for step in self.steps for name in step.files)]

    def step(self, title: str, *, names: str, files: str = "") -> Step:
        """Add the next step. Without one of its `names` or `files`, it is missing."""
        step = Step(self.id, len(self.steps) + 1, title, tuple(names.split()), tuple(files.split()))
        self.steps.append(step)
        return step


def with_own_words(value: Any, words: Callable[[], Sequence[str]]) -> Any:
    """A drawn input, with the learner's words in place of the stand-ins."""
    if isinstance(value, dict):
        return {key: with_own_words(part, words) for key, part in value.items()}
    if isinstance(value, list):
        return [with_own_words(part, words) for part in value]
    if isinstance(value, str) and "⟦" in value:
        own = words()
        for number, stand_in in enumerate(STAND_INS):
            value = value.replace(stand_in, own[number % len(own)])
    return value
