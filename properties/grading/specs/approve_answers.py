"""Find answers that a learner's `confirm` takes: their form and their words are its own choice."""

import ast
import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from properties.authoring import Submission
from properties.authoring.submission import FOLDER
from properties.compat.langgraph import graphs
from properties.grading.specs.approve_ledger import payments
from properties.isolation import heartbeat
from properties.oracles.approve import AUTO_LIMIT
from properties.safe_values import safe_repr

if TYPE_CHECKING:
    from properties.compat.langgraph.watch import Run

AMOUNT = AUTO_LIMIT + 1
VERDICTS = "approve", "reject"
_COMMON = "yes", "no", "승인", "거절"
_MOST_WORDS, _MOST_KEYS, _MOST_REQUIRED = 60, 8, 5
_WORD = re.compile(r"\w[\w -]{0,19}")


class AnswerForm(NamedTuple):
    """A word or a boolean: bare, or in a mapping under `key`."""

    value: str | bool
    key: str | None = None


@dataclass(frozen=True)
class Ending:
    """Where an answer led. `given` went to ask_and_answer, and `resumed` from there to the graph.

    `carried` is false if this LangGraph takes such a value for no answer at all.
    """

    given: Any
    resumed: Any
    paid: bool
    facts: Mapping[tuple[Any, ...], str]
    carried: bool = True


class Answers:
    """Tries answers on a large case, each once, and notes none in the learner's program."""

    def __init__(self, lab: Submission) -> None:
        self._lab = lab
        self.ending = functools.cache(self._play)

    @functools.cached_property
    def telling(self) -> list[AnswerForm]:
        """The first answer that finishes the case, then one that ends otherwise, if they exist."""
        finishing = (answer for answer in self._candidates() if self.ending(answer))
        if not (first := next(finishing, None)):
            return []
        usual, again = self.ending(first), self._play(first)
        assert usual is not None
        # A name, a time or a running count differs from case to case, whatever the answer.
        noise = _differences(usual, again) if again else set()
        for answer in finishing:
            other = self.ending(answer)
            assert other is not None
            if other.resumed != usual.resumed and _differences(usual, other) - noise:
                return [first, answer]
        return [first]

    def in_own_form(self, verdict: str) -> tuple[Any, Any]:
        """What stands for "approve" or "reject", for ask_and_answer and for Command(resume=...)."""
        ending = self.ending(AnswerForm(verdict))
        if ending is None and self.ending(AnswerForm("any word")):
            return verdict, verdict  # the form is right, so it is this verdict that goes wrong
        if not (ending and ending.carried):
            endings = [own for each in self.telling if (own := self.ending(each)) and own.carried]
            if not endings:
                return verdict, verdict
            ending = endings[-VERDICTS.index(verdict)]
        return ending.given, ending.resumed

    def inverted(self) -> tuple[Any, Any] | None:
        """An approval that is not paid and a rejection that is, if there are such."""
        for key in dict.fromkeys([None, *(answer.key for answer in self.telling)]):
            for approval, rejection in (VERDICTS, (True, False)):
                yes, no = (
                    self.ending(AnswerForm(approval, key)),
                    self.ending(AnswerForm(rejection, key)),
                )
                # True is an approval only where a key says so: the question may be "Reject it?"
                if yes and no and "approv" in str(yes.given) and no.paid and not yes.paid:
                    return yes.given, no.given
        return None

    def _candidates(self) -> Iterator[AnswerForm]:
        """The likeliest first. The rest are made of the words that the module itself uses."""
        plain: list[str | bool] = [*VERDICTS, True, False]
        yield from map(AnswerForm, plain)
        words = _words_near_confirm(self._lab)
        keys = list(dict.fromkeys(["decision", *filter(str.isidentifier, words)]))[:_MOST_KEYS]
        yield from (AnswerForm(value, key) for key in keys for value in plain)
        others = [word for word in dict.fromkeys([*_COMMON, *words]) if word not in VERDICTS]
        yield from map(AnswerForm, others[:_MOST_WORDS])
        yield from (AnswerForm(word, key) for key in keys for word in others[: 2 * _MOST_KEYS])

    def _play(self, answer: AnswerForm) -> Ending | None:
        """None if the answer does not finish the case."""
        given: Any = answer.value if answer.key is None else {answer.key: answer.value}
        for _ in range(_MOST_REQUIRED):
            try:
                return self._finish(given, answer)
            except Exception as error:
                if not isinstance(given, dict) or not (keys := _missing_keys(error) - set(given)):
                    return None
                given |= {key: AMOUNT if "amount" in key else answer.value for key in sorted(keys)}
        return None

    def _finish(self, given: Any, answer: AnswerForm) -> Ending | None:
        from langgraph.errors import EmptyInputError

        from properties.compat.langgraph.watch import watch

        heartbeat.restart_clock()
        result, carried = None, True
        with watch(nodes=True) as runs:
            try:
                result = self._lab.module.ask_and_answer(AMOUNT, "", given, self._lab.new_name())
            except EmptyInputError:
                if _resumed(runs[-1]) is not False:
                    raise
                carried = False
                graphs.resume_each_task(runs[-1].graph, runs[-1].config, False)
        resume = next(run for run in runs if hasattr(run.input, "resume"))
        end = graphs.latest_state(resume.graph, resume.config)
        if end.tasks:
            return None
        facts = {
            path: safe_repr(part)
            for path, part in leaves({"state": end.values, "result": result})
            # To hand the answer back is not to act on it.
            if path[0] == "state" or part is not answer.value
        }
        return Ending(given, _resumed(resume), bool(payments(runs)), facts, carried)


answers_of = functools.lru_cache(maxsize=1)(Answers)


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each value within nested mappings and lists of numbers, with the keys that lead to it."""
    if isinstance(value, list | tuple) and value and all(type(part) is int for part in value):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from leaves(part, (*path, key))
    else:
        yield path, value


def _differences(one: Ending, other: Ending) -> set[tuple[Any, ...]]:
    compared = ("state", "result") if one.carried and other.carried else ("state",)
    return {path for path, _ in one.facts.items() ^ other.facts.items() if path[0] in compared}


def _resumed(run: "Run") -> Any:
    """The value in a run's Command(resume=...), also where it is addressed to one question."""
    value: Any = getattr(run.input, "resume", None)
    addressed = isinstance(value, Mapping) and [len(str(key)) >= 32 for key in value] == [True]
    return next(iter(value.values())) if addressed else value


def _missing_keys(error: Exception) -> set[str]:
    from pydantic import ValidationError

    if isinstance(error, ValidationError):
        return {str(each["loc"][0]) for each in error.errors() if each["type"] == "missing"}
    return {key for key in error.args if isinstance(error, KeyError) and isinstance(key, str)}


def _words_near_confirm(lab: Submission) -> list[str]:
    """The short strings and the field names in the learner's modules, the nearest first."""
    file, _, line = lab.place("confirm").rpartition(":")
    distances: list[tuple[bool, int, str]] = []
    for name in (name for name in lab.hand_in.files if name.endswith(".py")):
        try:
            tree = ast.parse((lab.scratch / FOLDER / name).read_bytes())
        except (OSError, SyntaxError, ValueError):  # a script that the module does not import
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant | ast.AnnAssign):
                word = node.value if isinstance(node, ast.Constant) else ast.unparse(node.target)
                if isinstance(word, str) and _WORD.fullmatch(word):
                    distances.append((name != file, abs(node.lineno - int(line) - 3), word))
    return list(dict.fromkeys(word for *_, word in sorted(distances)))
