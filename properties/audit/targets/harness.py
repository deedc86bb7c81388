"""Audit a target, or replay its findings."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import replace

from properties.audit import baseline, masking
from properties.audit.core import outline, trouble
from properties.audit.core.budget import Budget
from properties.audit.core.law import Seen
from properties.audit.core.options import Options
from properties.audit.core.results import DIFF_LAWS, SEVERITIES, UPGRADE_LAWS, AuditResult, Finding
from properties.audit.core.runner import Runner
from properties.audit.laws import LAWS
from properties.audit.masking.cases import explained, replayable
from properties.audit.rules.laws import RuleBook
from properties.audit.search.cache import CorpusCache
from properties.audit.search.loop import Phase, Search
from properties.audit.search.replay import Replay
from properties.audit.stand_ins.functions import refuse_unknown
from properties.audit.targets.installing import Host
from properties.audit.targets.loading import Loaded, prepared, scopes_of
from properties.audit.upgrade.successor import Successor
from properties.errors import UsageError
from properties.isolation.guard import Hang


def audit_target(
    name: str,
    load: Callable[[], Loaded],
    options: Options,
    replaying: Sequence[Finding] = (),
    budget: Budget | None = None,
    on_progress: Callable[[str], None] = lambda _: None,
    host: Host | None = None,
) -> AuditResult:
    """Search for findings, or with `replaying` run just their cases."""
    budget = budget or Budget(options.max_time)
    cache = CorpusCache(name, options)
    with prepared(name, load, options, host) as (runner, seen):
        rules = RuleBook(runner, scopes_of(runner.graph))
        seen.laws = sorted([*rules.laws, *LAWS], key=lambda law: SEVERITIES.index(law.severity))
        require_laws(options.ignore, [law.id for law in seen.laws])
        result, _ = examined(name, runner, seen, replaying, budget, on_progress, cache)
        result = masking.masked(result if replaying else rules.accounted_for(result))
    cache.write()
    return result


def examined(
    name: str,
    runner: Runner,
    seen: Seen,
    replaying: Sequence[Finding],
    budget: Budget,
    on_progress: Callable[[str], None],
    cache: CorpusCache | None = None,
    last_phases: Sequence[Phase] = (),
) -> tuple[AuditResult, Hang | None]:
    """Put a graph to `seen.laws`, on the cases of `replaying` or else on known and new ones."""
    guard, known = runner.guard, runner.options.known
    if replaying:
        replay = Replay(runner, seen, replayable(replaying))
        hang = _of_the_graph(guard.run(replay.work, budget.is_spent))
        return explained(replay.result(name, hang), replaying), hang
    replay = Replay(runner, seen, replayable(known))
    cache = cache or CorpusCache(name, runner.options)
    search = Search(runner, seen, budget, on_progress, cache, last_phases)

    def work() -> None:
        replay.work()
        search.work()

    hang = _of_the_graph(guard.run(work, budget.is_spent))
    replayed = explained(replay.result(name, hang), known)
    result = baseline.compared(search.result(name, hang), known, replayed)
    return replace(result, outline=outline.of(runner.graph, seen.histories)), hang


def _of_the_graph(hang: Hang | None) -> Hang | None:
    if hang and hang.is_own:
        raise trouble.stopped(hang.what, hang.stack)
    return hang


def require_known(other: Successor, unknown: Sequence[str], options: Options) -> None:
    """This version lacks the `unknown` names. That is fine if the `other` one has them."""
    if not options.rules:  # the settings may name one of those
        require_laws(options.ignore, [law.id for law in LAWS])
    also_unknown = other.answer()
    refuse_unknown([name for name in unknown if name in also_unknown], options)


def require_laws(ids: Sequence[str], known: Sequence[str]) -> None:
    known = [*known, *UPGRADE_LAWS, *DIFF_LAWS]
    for unknown in (each for each in ids if each not in known):
        close = difflib.get_close_matches(unknown, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The laws: {', '.join(known)}."
        raise UsageError(f"There is no law {unknown!r} to ignore. {hint}")
