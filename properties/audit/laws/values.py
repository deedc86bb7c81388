"""`value-used`: what a caller declares, a model replies or an author sets up is put to use."""

from collections.abc import Iterator

from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.laws import instructions, overwritten, replies, unread

_WITNESSES = 8


def _holds_everywhere(found: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    if found.key:
        return unread.is_never_read(found.key, history, rerun, seen)
    if found.about[0] == "instructions":
        return not instructions.ever_arrive(history, seen.histories)
    paths = {other.statements: other for other in seen.histories if other.finished}
    calls = (
        (other, replies.texts_by_node(other).get(found.node or "")) for other in paths.values()
    )
    witnesses = [(other, asked) for other, asked in calls if asked][:_WITNESSES]
    return all(replies.is_thrown_away(other, asked, rerun) for other, asked in witnesses)


@law(
    "value-used",
    "warning",
    "Use the value, or stop asking for it.",
    confirm=_holds_everywhere,
)
def value_used(history: History, rerun: Rerun) -> Iterator[Violation]:
    yield from overwritten.conversations(history)
    yield from instructions.cut_off(history)
    yield from instructions.replaced(history)
    yield from replies.not_tried(history, rerun)
    if history.is_plain and history.finished:
        yield from replies.thrown_away(history, rerun)
        if rerun.is_due("unread keys", 1):
            yield from unread.unread_keys(history, rerun)
