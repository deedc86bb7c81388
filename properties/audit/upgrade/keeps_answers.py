"""`upgrade-keeps-answers`: each answer goes to the question that it was given for."""

from collections.abc import Iterator

from properties.audit.core.law import Violation
from properties.audit.generate import menus
from properties.audit.upgrade.comparison import Comparison
from properties.audit.upgrade.questions import Exchange, is_rather, is_same

HINT = (
    "Answers go to a node's interrupt() calls by position. Keep the old calls in their order, and "
    "add a new one after them, or in a node of its own."
)


def check(c: Comparison) -> Violation | None:
    found = [
        each
        for given, taken in _paired(c)
        for each in (_misled(c, given, taken) if taken else _unheard(c, given))
    ]
    return min(found, key=lambda each: bool(each.hardening), default=None)


def _paired(c: Comparison) -> list[tuple[Exchange, Exchange | None]]:
    """Each answer as the old graph takes it, and as the new one does."""
    left, pairs = list(c.upgraded.delivered), list[tuple[Exchange, Exchange | None]]()
    known = {each.node for each in c.kept.delivered}
    for given in c.kept.delivered:
        here = [each for each in left if each.node == given.node]
        moved = [each for each in left if each.answer == given.answer and each.node not in known]
        taken = next(iter([*(e for e in here if e.task == given.task), *here, *moved]), None)
        left = [each for each in left if each is not taken]
        pairs.append((given, taken))
    return pairs


def _misled(c: Comparison, given: Exchange, taken: Exchange) -> Iterator[Violation]:
    """A question that is only reworded keeps its answer."""

    def beside(own: Exchange, asked: tuple[Exchange, ...]) -> list[Exchange]:
        return [each for each in asked if each.task == own.task or given.node != taken.node]

    old, new = given.question, taken.question
    _, offered = menus.counterparts(given.answer, old, new)
    is_later = any(is_rather(old, e.question, than=new) for e in beside(taken, c.upgraded.asked))
    is_another = any(is_rather(new, e.question, than=old) for e in beside(given, c.kept.asked))
    said, line = f"has the answer {c.show(given.answer)} to {c.show(old)}", c.change.new.nodes.get
    if is_later or is_another:
        what = f"{said}, which is taken for the answer to {c.show(new)}."
        yield c.violation(("question", given.node), what, line(taken.node))
    elif c.lost and offered and given.answer not in offered:
        yield c.violation(
            ("options", given.node),
            f"{said}, which {c.show(new)} does not offer, so the thread goes another way.",
            line(taken.node),
            hint="Take the old answers too, until no thread has been asked the old question.",
        )


def _unheard(c: Comparison, given: Exchange) -> Iterator[Violation]:
    """It is no loss if new threads are not asked either."""
    again, fresh = (
        [each for each in outcome.asked if is_same(each.question, given.question)]
        for outcome in (c.upgraded, c.fresh)
    )
    for moved in [*again, *fresh][:1]:
        end = "is asked again" if again else f"goes on unasked, since {moved.node!r} is past"
        yield c.violation(
            ("unheard", given.node),
            f"loses the answer {c.show(given.answer)} to {c.show(given.question)}, and {end}.",
            c.change.new.nodes.get(moved.node),
            hint=f"Keep the interrupt() in {given.node!r} until no thread waits there.",
            hardening=bool(again),
        )
