"""Carry a case from one version to the other, whatever the nodes of each are called.

A case names each reply after the node that asked for it. A script also says what was asked, so
that the other version gets the same reply to the same question.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from properties.audit.core import case as cases
from properties.audit.core.case import Case, Site
from properties.audit.core.faults import SUFFIX
from properties.audit.core.history import History
from properties.audit.generate.input_space import Start
from properties.audit.upgrade.questions import Answers, Exchange, exchanges_in
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.shape import Shape
from properties.errors import UsageError

_WAITING = "waiting/"


@dataclass(frozen=True)
class Asked:
    """One use of a stand-in. `question` is a digest of what it was asked, if that is known.

    `forced` is the only tool that a model could call.
    """

    site: Site
    node: str
    name: str
    question: int | None = None
    forced: str | None = None

    @property
    def kind(self) -> tuple[str, str]:
        """Only uses of one kind can stand for each other. All models are of one kind."""
        return self.site.partition("/")[0], "model" if cases.is_reply(self.site) else self.name


@dataclass(frozen=True)
class Script:
    """A `case` in JSON, with what was `asked` in its run, and each turn's `answers` to pauses."""

    case: dict[str, Any]
    asked: tuple[Asked, ...]
    answers: Mapping[str, Sequence[Exchange]]

    @classmethod
    def of(cls, history: History, asked: Sequence[Asked]) -> "Script":
        answers = {turn.trace.turn: exchanges_in(turn) for turn in history.turns}
        return cls(cases.to_json(history.case, history.graph), tuple(asked), answers)


class Prompter:
    """Gives a run the decisions of a script, as it comes to need them. Run its `case`.

    What the script does not have is taken from `own`, a case of the version that is running.
    """

    def __init__(self, script: Script, graph: Shape, own: Case | None = None) -> None:
        self._script = script
        self._given = _decisions(script.case, graph)
        moved = {use.site + ending for use in script.asked for ending in ("", SUFFIX)}
        # The order of parallel nodes names them, so it holds only if the script has it too.
        kept = own.decisions.items() if own else ()
        self._decisions = {site: value for site, value in kept if not site.endswith("/order")}
        for site, value in self._given.items():
            self._decisions[_WAITING + site if site in moved else site] = value
        self.case = Case(self._decisions, real=script.case["real"])
        self.rewind()

    def rewind(self) -> None:
        """A run begins."""
        self._left = list(self._script.asked)
        self.answers = {turn: Answers(said, 0) for turn, said in self._script.answers.items()}

    def prepare(self, use: Asked) -> None:
        """Put in the case what the script has for this use."""
        alike = [other for other in self._script.asked if other.kind == use.kind]
        same = [other for other in alike if use.question and other.question == use.question]
        unused = [other for other in same or alike if other in self._left]

        def likeness(other: Asked) -> tuple[bool, ...]:
            return other.name == use.name, other.site == use.site, other.node == use.node

        if unused:
            self._left.remove(match := max(unused, key=likeness))
            self._copy(match, use, SUFFIX)
            self._copy(match, use, "")
        elif same:  # it asks once more, and what failed then does not fail again
            self._copy(same[-1], use, "")

    def _copy(self, match: Asked, use: Asked, ending: str) -> None:
        given = self._given.get(match.site + ending)
        if given is None:
            self._decisions.pop(use.site + ending, None)
            return
        if use.forced and match.forced and not ending:  # the schema may have a new name
            calls = [{**call, "name": use.forced} for call in given.value.get("tool_calls", ())]
            given = replace(given, value={"tool_calls": calls}) if calls else given
        self._decisions[use.site + ending] = given


def _decisions(document: dict[str, Any], graph: Shape) -> Mapping[Site, Sample]:
    """An input that this version's schema refuses is passed as it is, as a caller would pass it."""
    try:
        return cases.from_json(document, graph).decisions
    except UsageError:
        values = dict(document["decisions"])
        for site in list(filter(cases.is_input, values)):
            context = values.pop(cases.context_beside(site), None)
            values[site] = Start(values[site], context)
        return {site: Sample(value) for site, value in values.items()}
