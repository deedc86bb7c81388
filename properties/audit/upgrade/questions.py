"""Which question each answer goes to, and whether two questions are one."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from properties.audit.core.events import Answer
from properties.audit.core.history import History
from properties.audit.generate import menus
from properties.audit.generate.json_form import to_json
from properties.audit.stand_ins.rewriting import copied, rewritten
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.trace import Call, current_call

_WORD = re.compile(r"\w+")
_ID_OR_TIME = re.compile(r"(?=[\w:.+-]*\d)[\w:.+-]{8,}")


@dataclass(frozen=True)
class Exchange:
    """One call of `interrupt()`, in JSON. `task` tells apart the runs of a node."""

    node: str
    task: str
    question: Any
    answer: Any = None
    is_answered: bool = True


def exchanges_in(turn: History) -> tuple[Exchange, ...]:
    """Its pauses with their answers. What is typed at the terminal is none."""
    return tuple(
        Exchange(said.node, said.site, *to_json([said.question, said.value], whole=True))
        for said in turn.of(Answer)
        if said.site
    )


def overheard(listen: Callable[[Call, Exchange], None]) -> AbstractContextManager[None]:
    """A question that is answered from storage makes no pause, so only its call shows it."""
    real = copied(interrupt)

    def tell(question: Any, answer: Any, *, is_answered: bool) -> None:
        if call := current_call.get():
            said = to_json(question, whole=True), to_json(answer, whole=True)
            listen(call, Exchange(call.path, call.site, *said, is_answered))

    def ask(value: Any, *args: Any, **options: Any) -> Any:
        try:
            answer = real(value, *args, **options)
        except GraphInterrupt:
            tell(value, None, is_answered=False)
            raise
        tell(value, answer, is_answered=True)
        return answer

    return rewritten(interrupt, ask)


class Answers:
    """Has a person say again what they said, wherever each question now comes."""

    def __init__(self, given: Sequence[Exchange], spent: int) -> None:
        self._given, self._left = given, list(given[spent:])

    def to(self, call: Call, payload: Any) -> Sample | None:
        question = to_json(payload, whole=True)
        same = [each for each in self._left if is_same(each.question, question)]
        here = [each for each in self._left if each.node == call.path]
        # It may be asked again, or a question that is new at its node has taken its answer.
        taken = [each for each in self._given if is_same(each.question, question)]
        for said in [*(e for e in same if e in here), *same, *taken[-1:], *here][:1]:
            if said in self._left:
                self._left.remove(said)
            old, new = menus.counterparts(said.answer, said.question, question)
            renamed = said.answer in old and said.answer not in new and len(old) == len(new)
            return Sample(new[old.index(said.answer)] if renamed else said.answer)
        return None


def is_same(one: Any, other: Any) -> bool:
    return _words(one) == _words(other)


def is_rather(question: Any, candidate: Any, *, than: Any) -> bool:
    """Whether `candidate` is plainly the question, perhaps reworded, and `than` is not."""
    if is_same(question, than) or is_same(candidate, than):
        return False
    if is_same(question, candidate):
        return True
    own, near, far = (set(_words(each)) for each in (question, candidate, than))
    shared = own & near & far

    def likeness(other: set[str]) -> float:
        return len((own & other) - shared) / max(len((own | other) - shared), 1)

    return likeness(near) >= 0.5 and likeness(near) > 2 * likeness(far)


def _words(question: Any) -> list[str]:
    return _WORD.findall(_ID_OR_TIME.sub("", str(question)).casefold())
