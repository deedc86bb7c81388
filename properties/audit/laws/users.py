"""`users-apart`: what one user gave reaches no other user."""

from collections.abc import Iterator
from dataclasses import replace

from properties.audit.core.case import INPUT
from properties.audit.core.events import Effect, StoreUse
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.marking import is_marked
from properties.audit.laws import identity, leaks, places
from properties.audit.laws.leaks import Leak
from properties.audit.laws.wording import capital, show

_STORE_HINT = "Put the user's id in the namespace, wherever the store is written and read."


def _without_others(seen: Seen) -> str | None:
    return None if seen.tally["another user"] else "No run left anything for another user to find."


def _has_others(history: History, seen: Seen) -> bool:
    seen.tally["another user"] += bool(history.others)
    return bool(history.others)


@law(
    "users-apart",
    "warning",
    "Keep what belongs to a user under that user's id, and build what depends on it for each run.",
    worth_checking=_has_others,
    skip_reason=_without_others,
)
def users_apart(history: History, rerun: Rerun) -> Iterator[Violation]:
    """Only the other user's values bear the mark, so wherever it shows they have come from them."""
    decisions = history.case.decisions
    own = (decisions[site].value for site in decisions if site.startswith("turn"))
    if len(history.others) != 1 or any(map(is_marked, own)):
        return
    [other], leak = history.others, next(_leaks(history), None)
    reads = [use for use in history.in_thread(StoreUse) if use.is_read and is_marked(use.value)]
    if leak is None or identity.is_taken_for_the_same(history, other, reads):
        return
    is_another = identity.is_declared_another(history, other) and not _needs_no_name(history, rerun)
    marked_keys = sum(map(is_marked, identity.inputs_of(other).values()))
    if reads and reads[0].call and (is_another or marked_keys > 1):
        yield Violation(
            about=("store", reads[0].node),
            message=f"{capital(reads[0].call.title)} read from the store, under "
            f"{show(reads[0].namespace)}, what another user had given, and {leak}.",
            location=places.around(reads[0].call),
            node=reads[0].node,
            hint=_STORE_HINT,
            hardening=not is_another,
        )
    elif not reads and (is_another or (marked_keys and leak.way == "record")):
        is_stored = any(effect.answer is None for effect in other.of(Effect))
        through = "a file or a database" if is_stored else "what the process keeps in memory"
        yield Violation(
            about=("shared", leak.call.path),
            message=f"{capital(str(leak))}. That comes from another user, through {through}.",
            location=places.around(leak.call),
            node=leak.call.path,
            # A table may be meant for all, but users that were given are meant to be apart.
            hardening=is_stored and not history.options.contexts,
            follows=(Cause("isolated"),),
        )


def _needs_no_name(history: History, rerun: Rerun) -> bool:
    """Whether the only settings that differ are optional ones, such as a flag for debugging.

    No schema declares them, nothing is kept under them, and the leak is the same without them.
    """
    [other], graph = history.others, history.graph
    if history.options.users or graph.settings_schema:
        return False
    places = [(use.namespace, use.key) for use in other.of(StoreUse)]
    if not (other.start.context or history.start.context) or is_marked(places):
        return False
    start = replace(history.case.start, context=None)
    return any(_leaks(rerun(case=history.case.with_values({INPUT: start}))))


def _leaks(history: History) -> Iterator[Leak]:
    yield from leaks.outlets(history)
    yield from leaks.records(history)
    if is_marked(history.result):
        yield from leaks.writes(history)
