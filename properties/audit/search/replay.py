"""Run each finding's case once more, with no search, and say whether it still fails."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from properties.audit.core import case as cases
from properties.audit.core import outline
from properties.audit.core.case import Case, Site, is_reply
from properties.audit.core.faults import SUFFIX
from properties.audit.core.history import History
from properties.audit.core.law import Law, Seen
from properties.audit.core.results import SEVERITIES, AuditResult, Finding, Replayed
from properties.audit.core.runner import Rerun, Runner
from properties.audit.generate.json_form import to_json
from properties.audit.laws.completion import completes
from properties.audit.laws.wording import describe, listed, show
from properties.audit.search.findings import Evidence, Findings
from properties.audit.stand_ins.debugger import Showing, statement_of
from properties.errors import UsageError
from properties.isolation.guard import Hang


class Replay:
    def __init__(self, runner: Runner, seen: Seen, findings: Sequence[Finding]) -> None:
        self._runner, self._seen, self._findings = runner, seen, findings
        self._ids = {finding.id for finding in findings} | set(runner.options.others)
        self._has_alarm = any(finding.severity != "note" for finding in findings)
        self._outcomes: list[Replayed] = []
        self._failing: dict[str, Finding] = {}
        self._histories: list[History] = []
        self.cases: list[Case] = []

    def work(self) -> None:
        for finding in self._findings:
            try:
                case = self._case(finding)
            except UsageError as error:
                self._outcomes.append(Replayed.of(finding, "unfit", str(error)))
            else:
                self.cases.append(case)
                self._judge(finding, case, history := self._runner.run(case))
                self._show(finding, history)

    def _show(self, finding: Finding, history: History) -> None:
        """Run the case once more for a person to watch. The runs that judge it stay silent."""
        options = self._runner.options
        if options.console is None or (finding.severity == "note" and self._has_alarm):
            return
        failing = self._failing.get(finding.id) if options.pdb else None
        error = history.error if failing and history.location == failing.location else None
        statement = statement_of(failing, history) if failing and not error else None
        run, observer = self._runner.simulator.run, self._runner.instrumenter.observer
        with contextlib.closing(Showing(run, observer, Path(options.console))) as showing:
            if failing:
                showing.announce(failing)
            with showing.attached(statement, finding.node):
                shown = self._runner.attempt(history.case, limit=history.limit, detailed=False)
            if error:
                showing.examine(shown.error or error)

    def result(self, name: str, hang: Hang | None) -> AuditResult:
        left = self._findings[len(self._outcomes) :]
        if hang and left and (history := self._runner.cut_short(hang)):
            self._judge(left[0], history.case, history)
        for finding in self._findings[len(self._outcomes) :]:
            self._outcomes.append(Replayed.of(finding, "unfit", "The run ended before its turn."))
        options, reached = self._runner.options, {n for h in self._histories for n in h.nodes}
        replayed = {each.law for each in (*self._findings, *self._failing.values())}
        return AuditResult(
            graph=name,
            seed=options.seed,
            examples=len(self._histories),
            completed=sum(history.completed for history in self._histories),
            findings=tuple(self._failing.values()),
            ignored=tuple(options.ignore),
            nodes_reached=tuple(path for path in self._runner.graph.paths() if path in reached),
            laws={law.id: law.severity for law in self._seen.laws if law.id in replayed},
            options=to_json(options.recorded(), whole=True),
            replayed=tuple(self._outcomes),
            outline=outline.of(self._runner.graph, self._histories),
        )

    def _case(self, finding: Finding) -> Case:
        graph = self._runner.graph
        if finding.case is None:
            raise UsageError("The finding has no case.")
        if finding.law not in {law.id for law in self._seen.laws}:
            raise UsageError(f"There is no law {finding.law!r}, nor a rule of that name.")
        case = cases.from_json(finding.case, graph)
        given = case.start.input if isinstance(case.start.input, dict) and not graph.bare else ()
        lost = [key for key in given if key not in graph.keys_of(graph.input_schema)]
        # A caller's own input may have had more keys than the graph reads.
        if lost and not case.real:
            raise UsageError(f"The graph's input no longer has {listed(lost)}.")
        return case

    def _judge(self, finding: Finding, case: Case, history: History) -> None:
        """A violation that the report does not list counts as this finding in another form."""

        def is_it(evidence: Evidence) -> bool:
            graver = evidence.rank <= SEVERITIES.index(finding.severity)
            return graver and (evidence.id == finding.id or evidence.id not in self._ids)

        laws = [law for law in self._seen.laws if law.id in (finding.law, *finding.also)]
        found = Findings([completes] if history.hang else laws, self._runner)
        found.check(history)
        seen = replace(
            self._seen, shapes=self._runner.tracer.shapes, histories=[history], tally=Counter()
        )
        for law in () if history.hang else laws:
            found.add(law, law.check_graph(seen))
        found.confirm(lambda evidence: self._stands_for(finding, evidence, history, seen))
        failing = list(filter(is_it, found.causes()))
        failing = [evidence for evidence in failing if evidence.id == finding.id] or failing
        self._histories.append(history)
        for evidence in failing:
            known = finding.known and evidence.id == finding.id
            self._failing[evidence.id] = replace(found.finding(evidence, history.case), known=known)
        skips = [skip.reason for skip in found.skips() if skip.law == finding.law]
        [own] = (law for law in laws if law.id == finding.law)
        checked = own.worth_checking(history, seen)
        why = _misfit(case, history) or _cut_short(finding, history, checked)
        if failing:
            outcome = Replayed.of(finding, "fails")
        elif why and own.check is not Law.check:  # a law with no check needs no run
            outcome = Replayed.of(finding, "unfit", why)
        else:
            gone = finding.node and finding.node not in history.nodes
            remarks = [f"The case no longer reaches {finding.node!r}."] if gone else []
            remarks += [
                f"{_did_not_fire(site, name)}: nothing in the run can go wrong in that way now."
                for site, name in _unfired(case, history).items()
            ]
            outcome = Replayed.of(finding, "passes", " ".join([*remarks, *skips]))
        self._outcomes.append(outcome)

    def _stands_for(
        self, finding: Finding, tentative: Evidence, history: History, seen: Seen
    ) -> bool:
        """The audit has confirmed the finding. Another crash may only come of a made-up value."""
        violation = tentative.violation
        if violation.node != finding.node or tentative.rank < SEVERITIES.index(finding.severity):
            return False
        if tentative.law is not completes or tentative.id == finding.id:
            return True
        return completes.confirm(violation, history, Rerun(self._runner, history), seen)


def _misfit(case: Case, history: History) -> str:
    """Why a run with no violation is no evidence that the fault is fixed."""
    for site in history.unfit:
        return f"At {site}, the graph no longer takes {show(case.decisions[site].value)}."
    stored, asked = (set(filter(is_reply, each.decisions)) for each in (case, history.case))
    if stored - asked and asked - stored:
        return (
            f"The model is asked at {min(asked - stored)}, and no longer at {min(stored - asked)}."
        )
    for site, name in _unfired(case, history).items():
        for chance in (c for turn in history.turns for c in turn.chances if c.name == name):
            elsewhere = chance.site.removesuffix(SUFFIX)
            return f"{_did_not_fire(site, name)}, though it still can at {elsewhere}."
    if not case.exact:
        return "The case had values that JSON cannot hold, so it did not run as it first did."
    return ""


def _unfired(case: Case, history: History) -> dict[Site, str]:
    return {site: name for site, name in case.faults.items() if site not in history.case.faults}


def _did_not_fire(site: Site, name: str) -> str:
    return f"The injected failure ({name}) no longer fires at {site.removesuffix(SUFFIX)}"


def _cut_short(finding: Finding, history: History, checked: bool) -> str:
    """Why the run did not get as far as what the finding is about."""
    passed = any(call.finished and call.path == finding.node for call in history.trace.calls)
    written = any(step.writes_to(finding.key or "") for _, step in history.trace.steps())
    if history.completed or (checked and (passed if finding.node else written)):
        return ""
    if history.error and not history.undecided:
        return f"The run now ends in {describe(history.error)}"
    return f"The run was set aside: {history.undecided}."
