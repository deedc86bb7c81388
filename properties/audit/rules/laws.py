"""Make laws of rules, so that they are searched, shrunk and replayed as any other."""

import ast
import inspect
import itertools
import traceback
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, cast

from hypothesis.errors import UnsatisfiedAssumption

from properties.audit import baseline, source, syntax
from properties.audit.core.history import History
from properties.audit.core.law import Law, Violation
from properties.audit.core.observations import Statement
from properties.audit.core.options import Options
from properties.audit.core.recording import Recording
from properties.audit.core.results import AuditResult, Skip
from properties.audit.core.runner import Rerun, Runner
from properties.audit.laws import LAWS
from properties.audit.laws.wording import describe, listed
from properties.audit.rules import passing, setup
from properties.audit.rules.rule import Rule, in_file
from properties.audit.rules.showing import is_effect, shown
from properties.errors import UsageError
from properties.isolation.guard import Stop

_HINT = "Change the graph so that the rule holds, or leave this case out of the rule with assume()."
_BUG_HINT = "Fix the rule, or leave this case out of it with assume()."
_MOST_PASSING = 200


class RuleBook:
    """The rules of one audit. `scopes` are where the graph's own functions look names up."""

    def __init__(self, runner: Runner, scopes: Sequence[Mapping[str, Any]]) -> None:
        options, self._simulator = runner.options, runner.simulator
        given = [each if isinstance(each, Rule) else Rule(each) for each in options.rule_functions]
        if given and not __debug__:
            raise UsageError("Python runs with -O, which drops the asserts of a rule.")
        files = {Path(each).resolve(): Path(each) for each in options.rules}
        # Rules and a setup in one file share what it keeps, such as a ledger.
        of_setup = [setup.module_of(options.setup)] if isinstance(options.setup, str) else []
        modules = {Path(str(module.__file__)): module for module in of_setup}
        in_files = (in_file(path, modules.get(file)) for file, path in files.items())
        rules = dict.fromkeys([*itertools.chain(*in_files), *given])
        taken = [law.id for law in LAWS]
        for each in rules:
            if each.id in taken:
                raise UsageError(f"Two laws or rules are named {each.id}. Rename the rule.")
            taken.append(each.id)
        self._uses = [_Use(each, options, scopes) for each in rules]
        self.laws = [each.law for each in self._uses]
        if rules:
            runner.instrumenter.cover(each.code for each in self._uses)
            runner.judge = self._judged

    def _judged(self, history: History) -> History:
        """With what each rule says of it, and the conditions that the rules met on the way."""
        run, verdicts, conditions = self._simulator.run, {}, list(history.conditions)
        recording = run.recording
        for use in self._uses:
            if use.applies_to(history):
                run.recording = Recording()  # what a rule does is not the graph's doing
                with self._simulator.instrumenter.observer.outside_the_graph() as observed:
                    verdicts[use.law.id] = use.verdict_on(history, observed.statements)
                conditions += observed.conditions
        run.recording = recording
        return replace(history, verdicts=verdicts, conditions=tuple(conditions))

    def accounted_for(self, result: AuditResult) -> AuditResult:
        """With the rules that had no chance to fail, and why. Such an audit does not pass.

        The finding of a broken rule gains cases that keep it, for a baseline to store.
        """
        broken = {finding.law for finding in result.findings}
        uses = [use for use in self._uses if use.law.id not in broken]
        idle = [name for name, status in result.tools.items() if status == "not called"]
        never_run = [*result.nodes_not_reached, *idle]
        untried = {use.law.id: why for use in uses if (why := use.untried(never_run))}
        findings = list(result.findings)
        for use in self._uses:
            cases = use.passing_cases() if use.law.id in broken else []
            for place, finding in enumerate(findings):
                if finding.law == use.law.id:
                    findings[place] = baseline.with_passing(finding, cases)
        return replace(
            result,
            findings=tuple(findings),
            untried=tuple(untried),
            obstacles=(*result.obstacles, *untried.values()),
            skipped=(
                *result.skipped,
                *(skip for use in uses if use.law.id not in untried for skip in use.skips()),
            ),
        )


class _Verdict(NamedTuple):
    """What came of one call of a rule, which ran those `lines` of its file."""

    is_tried: bool
    violation: Violation | None
    lines: set[int]


class _Use:
    """One rule, and what it has been shown in this audit."""

    def __init__(self, rule: Rule, options: Options, scopes: Sequence[Mapping[str, Any]]) -> None:
        self._rule, self._options, self._scopes = rule, options, scopes
        self._shown = self._tried = self._looked_around = False
        self._passing: list[History] = []
        self.code = cast(FunctionType, inspect.unwrap(rule.function))
        self._syntax = list(ast.walk(syntax.definition(self.code) or ast.Pass()))
        self._unseen_effects = _effects_named_in(self._syntax)
        self._lines_run: set[int] = set()
        self.law = Law(rule.id, "fault", _HINT, self._check)

    def untried(self, never_run: Collection[str]) -> str:
        name = self._rule.id
        if name in self._options.ignore:
            return ""
        for effect in self._unseen_effects:
            recorded = effect in self._options.effects
            if not recorded and any(inspect.isfunction(each.get(effect)) for each in self._scopes):
                return (
                    f"The rule {name} was never tried: it looks for calls of {effect}, a function "
                    f"that the audit does not record. Add --effect {effect}."
                )
        texts = {node.value for node in self._syntax if isinstance(node, ast.Constant)}
        needed = [part for part in never_run if {part, part.rpartition("/")[2]} & texts]
        if not self._shown:
            return f"The rule {name} was never tried: no run finished."
        if not self._tried:
            why = "no run got past its assume()"
        elif needed:
            why = f"it names {listed(needed)}, which never ran"
        elif lines := self._asserts_not_run():
            place = source.place(self.code.__code__.co_filename, lines[0])
            why = f"no run came to its assert at {place}"
        else:
            return ""
        advice = "Give such a run with --values, --inputs, --answer or --stub."
        return f"The rule {name} was never tried: {why}. {advice}"

    def _asserts_not_run(self) -> list[int]:
        """An `assert False` is there so that no run comes to it."""
        asserts = (node for node in self._syntax if isinstance(node, ast.Assert))
        lines = {node.lineno for node in asserts if not isinstance(node.test, ast.Constant)}
        return sorted(lines - self._lines_run) if self._lines_run else []

    def applies_to(self, history: History) -> bool:
        is_wanted = self._rule.id not in self._options.ignore and self.law.applies_to(history)
        return is_wanted and (self._rule.unfinished or all(turn.finished for turn in history.turns))

    def verdict_on(self, history: History, statements: set[Statement]) -> _Verdict:
        """Call the rule. `statements` gains those that it runs."""
        violation, is_tried = None, True
        try:
            if self._rule(shown(history)) is False:
                violation = self._violation(None)
        except UnsatisfiedAssumption:
            is_tried = False
        except (Stop, KeyboardInterrupt):
            raise
        except BaseException as error:  # pytest.fail() raises no Exception
            violation = self._violation(error)
        file = self.code.__code__.co_filename
        return _Verdict(is_tried, violation, {ran.line for ran in statements if ran.file == file})

    def passing_cases(self) -> list[dict[str, Any]]:
        return passing.varied(self._passing)

    def skips(self) -> Iterator[Skip]:
        """A name that never came up may be misspelt, or may be just what must never happen."""
        if self._unseen_effects and self._tried:
            yield Skip(self.law.id, f"No run had an effect named {listed(self._unseen_effects)}.")

    def _check(self, history: History, rerun: Rerun) -> Iterator[Violation]:
        violations = list(self._violations(history))
        yield from violations
        may_vary = self._options.strategy is None and self._options.examples != 0
        if violations and may_vary and not (self._looked_around or history.case.origins):
            self._looked_around = True
            # Only to note those that pass. The search finds the others.
            for neighbour in passing.neighbours(history, rerun.other_case):
                list(self._violations(neighbour))

    def _violations(self, history: History) -> Iterator[Violation]:
        names = {each.name for each in history.events if is_effect(each)}
        self._unseen_effects = [each for each in self._unseen_effects if each not in names]
        verdict: _Verdict | None = history.verdicts.get(self._rule.id)
        if verdict is None or not self.applies_to(history):
            return
        self._shown = True
        self._tried |= verdict.is_tried
        self._lines_run |= verdict.lines
        if verdict.violation:
            yield verdict.violation
        elif verdict.is_tried:
            self._note_passing(history)

    def _note_passing(self, history: History) -> None:
        """There is room for as many after the first violation as before it."""
        if len(self._passing) < _MOST_PASSING * (2 if self._looked_around else 1):
            self._passing.append(history)

    def _violation(self, error: BaseException | None) -> Violation:
        function = self.code
        code = function.__code__
        frames = traceback.walk_tb(error.__traceback__) if error else ()
        lines = [line for frame, line in frames if frame.f_code is code] or [code.co_firstlineno]
        statement = _statement_at(function, lines[0]) if error else ""
        said = " ".join(
            (inspect.getdoc(function) or f"The rule {self._rule.id} is broken.").split()
        )
        is_bug = (
            error and not isinstance(error, AssertionError) and type(error).__name__ != "Failed"
        )
        if error and is_bug:
            message = f"The rule itself raised {describe(error)}"
        elif error and (words := describe(error).partition(": ")[2]):
            message = f"{said} ({words})"
        else:
            message = said
        return Violation(
            # Each of a rule's asserts is a cause of its own, so a baseline accepts just that one.
            about=(statement, bool(is_bug)),
            message=message,
            location=source.place(code.co_filename, lines[0]),
            hint=_BUG_HINT if is_bug else "",
            hardening=False,
        )


def _statement_at(function: FunctionType, line: int) -> str:
    """As Python reads it, so that neither a formatter nor a comment changes it."""
    nodes = ast.walk(syntax.definition(function) or ast.Pass())
    statements = [each for each in nodes if isinstance(each, ast.stmt) and hasattr(each, "lineno")]
    around = [each for each in statements if each.lineno <= line <= (each.end_lineno or 0)]
    return ast.unparse(getattr(around[-1], "test", around[-1])) if around else ""


def _effects_named_in(nodes: list[ast.AST]) -> list[str]:
    """The texts that a rule about effects compares a `.name` with."""
    if not any(getattr(node, "attr", "") == "effects" for node in nodes):
        return []
    names = []
    for node in (node for node in nodes if isinstance(node, ast.Compare)):
        sides = [node.left, *node.comparators]
        if any(getattr(side, "attr", "") == "name" for side in sides):
            is_equality = isinstance(node.ops[0], ast.Eq | ast.NotEq)
            parts = [p for side in sides for p in getattr(side, "elts", [side] * is_equality)]
            names += [part.value for part in parts if isinstance(part, ast.Constant)]
    return [name for name in dict.fromkeys(names) if isinstance(name, str)]
