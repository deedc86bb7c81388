"""Search the old version of a graph for threads that the new version breaks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from properties.audit import baseline, masking
from properties.audit.core.budget import Budget
from properties.audit.core.law import Seen
from properties.audit.core.results import AuditResult, Finding, Skip
from properties.audit.core.runner import Runner
from properties.audit.targets.harness import examined, require_known
from properties.audit.upgrade import successor
from properties.audit.upgrade.deploy import RESUMES, Deploy, told_place
from properties.audit.upgrade.real_threads import RealThreads
from properties.audit.upgrade.successor import Gone, Prepare, Successor
from properties.audit.upgrade.version import Version
from properties.errors import UsageError


def upgrade_target(
    name: str,
    old: Prepare,
    new: Prepare,
    replaying: Sequence[Finding],
    budget: Budget,
    on_progress: Callable[[str], None] = lambda _: None,
) -> AuditResult:
    """`name` is the new version's. With `replaying`, run just the cases of those findings."""
    unknown: list[str] = []
    with (
        successor.started(new, _served) as other,
        old(lambda names, _: unknown.extend(names)) as (runner, seen),
    ):
        deploy = _deploy(name, runner, seen, other, unknown)
        seen.laws = deploy.laws
        result, hang = examined(name, runner, seen, replaying, budget, on_progress)
        if replaying:
            return masking.masked(_unless_unjudged(result, deploy))
        obstacles = [f"The old graph {hang.what}."] if hang else []
        checkpoints = runner.options.stored_threads
        if checkpoints and seen.histories and not runner.guard.has_stopped:
            real, usual = RealThreads(deploy, checkpoints, budget), seen.histories[0].case
            hang = runner.guard.run(lambda: real.work(usual, on_progress))
            obstacles += [f"On a stored thread, the old graph {hang.what}."] if hang else []
            result = _with_real(result, real, runner)
            if real.judged and all(each.outcome == "unchecked" for each in real.judged):
                obstacles.append("No stored thread could be checked.")
        if checkpoints and budget.ran_out:
            obstacles.append("The time ran out before every stored thread was checked.")
        result = replace(result, interrupted=budget.ran_out)
        return masking.masked(_accounted_for(result, deploy, obstacles))


def _served(runner: Runner, seen: Seen) -> AbstractContextManager[Version]:
    return nullcontext(Version(runner, seen.space))


def _deploy(name: str, runner: Runner, seen: Seen, other: Successor, unknown: list[str]) -> Deploy:
    options, old = runner.options, Version(runner, seen.space)
    try:
        require_known(other, unknown, options)
        deploy = Deploy(old, other, other.call("described"))
        other.call("succeed", deploy.change.input_keys)
    except Gone as gone:
        raise UsageError(f"{name} does not run: it {gone}.") from None
    other.while_waiting = runner.guard.rest
    return deploy


def _with_real(result: AuditResult, real: RealThreads, runner: Runner) -> AuditResult:
    """A real thread that breaks is a fault, though it has died between two pauses."""
    grave = {each.id for each in result.findings if not each.hardening}
    more = [each for each in real.findings() if each.id not in grave and not each.hardening]
    generated = [each for each in result.findings if each.id not in {f.id for f in more}]
    result = replace(result, findings=(*more, *generated), real_threads=tuple(real.judged))
    ids = {each.id for each in more}
    merged = baseline.compared(result, [each for each in runner.options.known if each.id in ids])
    others = (each for each in result.baseline if each.id not in ids)
    findings = [each for each in merged.findings if each.id in ids]
    findings = sorted([*generated, *findings], key=lambda each: each.severity != "fault")
    return replace(result, findings=tuple(findings), baseline=(*others, *merged.baseline))


def _unless_unjudged(result: AuditResult, deploy: Deploy) -> AuditResult:
    """A case that could not be judged has not passed. Its reason has what the law said of that."""
    doubts = [why for place, why in deploy.unjudged.items() if place[0] or not deploy.judged[place]]
    outcomes = (
        replace(each, outcome="unfit")
        if each.outcome == "passes" and any(why in each.reason for why in doubts)
        else each
        for each in result.replayed
    )
    return replace(result, replayed=tuple(outcomes))


def _accounted_for(result: AuditResult, deploy: Deploy, obstacles: list[str]) -> AuditResult:
    """With the places at which no thread was judged. If it is all of them, it is no pass."""
    options = deploy.old.runner.options
    missed = {place: why for place, why in deploy.unjudged.items() if not deploy.judged[place]}
    skips = [
        Skip(RESUMES, f"No thread {told_place(place)} was judged. {why}", routine=not place[0])
        for place, why in missed.items()
    ]
    if options.rules:
        skips.append(Skip("rules", "Only an audit checks them."))
    pauses = [place for place in missed if place[0]]
    if deploy.gone:
        obstacles = [*obstacles, deploy.gone]
    elif result.saw_enough and not any(place[0] or not pauses for place in deploy.judged):
        why = next(iter(missed.values()), "No thread came to rest, with --turns 1.")
        obstacles = [*obstacles, f"The law {RESUMES} was never tried on a pause. {why}"]
    return replace(
        result,
        resumed=deploy.judged.total(),
        skipped=(*(each for each in result.skipped if not each.routine), *skips),
        obstacles=(*result.obstacles, *obstacles),
        untried=(RESUMES,) * bool(obstacles),
    )
