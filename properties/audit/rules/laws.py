"""Make laws of rules, so that they are searched, shrunk and replayed as any other."""

import ast
import inspect
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any, TypeGuard

from hypothesis.errors import UnsatisfiedAssumption

from properties.audit import baseline, source
from properties.audit.core import events
from properties.audit.core.history import History
from properties.audit.core.law import Law, Violation
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult, Skip
from properties.audit.core.runner import Rerun
from properties.audit.laws import LAWS
from properties.audit.laws.wording import describe, listed
from properties.audit.rules import history as public
from properties.audit.rules import passing
from properties.audit.rules.rule import Rule, in_file
from properties.errors import UsageError
from properties.isolation.guard import Stop
from properties.sameness import snapshot

_HINT = "Change the graph so that the rule holds, or leave this case out of the rule with assume()."
_BUG_HINT = "Fix the rule, or leave this case out of it with assume()."
_TOOLS = ("stub", "real")
_MOST_PASSING = 200


class RuleBook:
    """The rules of one audit. `scopes` are where the graph's own functions look names up."""

    def __init__(self, options: Options, scopes: Sequence[Mapping[str, Any]]) -> None:
        given = [each if isinstance(each, Rule) else Rule(each) for each in options.rule_functions]
        if given and not __debug__:
            raise UsageError("Python runs with -O, which drops the asserts of a rule.")
        files = {Path(each).resolve(): Path(each) for each in options.rules}
        rules = dict.fromkeys(
            [*(each for path in files.values() for each in in_file(path)), *given]
        )
        taken = [law.id for law in LAWS]
        for each in rules:
            if each.id in taken:
                raise UsageError(f"Two laws or rules are named {each.id}. Rename the rule.")
            taken.append(each.id)
        self._uses = [_Use(each, options, scopes) for each in rules]
        self.laws = [each.law for each in self._uses]

    def accounted_for(self, result: AuditResult) -> AuditResult:
        """With the rules that had no chance to fail, and why. Such an audit does not pass.

        The finding of a broken rule gains cases that keep it, for a baseline to store.
        """
        broken = {finding.law for finding in result.findings}
        uses = [use for use in self._uses if use.law.id not in broken]
        untried = {use.law.id: why for use in uses if (why := use.untried())}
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
            skipped=(*result.skipped, *(skip for use in uses for skip in use.skips())),
        )


class _Use:
    """One rule, and what it has been shown in this audit."""

    def __init__(self, rule: Rule, options: Options, scopes: Sequence[Mapping[str, Any]]) -> None:
        self._rule, self._options, self._scopes = rule, options, scopes
        self._shown = self._tried = self._looked_around = False
        self._passing: list[History] = []
        self._unseen_effects = _effects_named_in(rule)
        self.law = Law(rule.id, "fault", _HINT, self._check)

    def untried(self) -> str:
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
        why = "no run got past its assume()" if self._shown else "no run finished"
        advice = " Give such a run with --inputs, --answer or --stub." if self._shown else ""
        return "" if self._tried else f"The rule {name} was never tried: {why}.{advice}"

    def passing_cases(self) -> list[dict[str, Any]]:
        return passing.varied(self._passing)

    def skips(self) -> Iterator[Skip]:
        """A name that never came up may be misspelt, or may be just what must never happen."""
        if self._unseen_effects and self._tried and not self.untried():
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
        names = {each.name for each in history.events if _is_effect(each)}
        self._unseen_effects = [each for each in self._unseen_effects if each not in names]
        if not (self._rule.unfinished or all(turn.finished for turn in history.turns)):
            return
        self._shown = True
        try:
            outcome = self._rule(public.History(list(map(_turn, history.turns))))
        except UnsatisfiedAssumption:
            return
        except (Stop, KeyboardInterrupt):
            raise
        except BaseException as error:  # pytest.fail() raises no Exception
            self._tried = True
            yield self._violation(error)
        else:
            self._tried = True
            if outcome is False:
                yield self._violation(None)
            else:
                self._note_passing(history)

    def _note_passing(self, history: History) -> None:
        """There is room for as many after the first violation as before it."""
        if len(self._passing) < _MOST_PASSING * (2 if self._looked_around else 1):
            self._passing.append(history)

    def _violation(self, error: BaseException | None) -> Violation:
        function = inspect.unwrap(self._rule.function)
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


def _turn(history: History) -> public.Turn:
    answers: list[Any] = []
    effects = []
    for event in _as_asked(history):
        if isinstance(event, events.Answer):
            answers.append(snapshot(event.value))
        elif _is_effect(event):
            tool = event if isinstance(event, events.ToolCall) else None
            effect = public.Effect(
                name=event.name,
                args=snapshot(event.arguments),
                node=event.node,
                result=tool and snapshot(tool.result),
                error=tool.error if tool else None,
                answers_before=list(answers),
            )
            effects.append(effect)
    # A node that pauses starts again when it is resumed, and that is still one run of it.
    runs = {call.site: call.path for call in history.trace.calls if not call.router}
    return public.Turn(
        input=snapshot(history.start.input),
        result=snapshot(history.result) if history.finished else None,
        nodes=list(runs.values()),
        answers=answers,
        effects=effects,
        model_calls=list(map(_model_call, history.of(events.ModelCall))),
        injected=[each.name for each in history.of(events.InjectedFault)],
        finished=history.finished,
        error=history.error,
    )


def _as_asked(history: History) -> list[events.Event]:
    """One reply's tool calls run side by side, and the graph sees them in the order asked."""
    ordered = list(history.events)
    for each in history.of(events.ModelCall):
        ids = [call["id"] for call in each.reply.tool_calls]
        calls = {
            place: event
            for place, event in enumerate(ordered)
            if isinstance(event, events.ToolCall) and event.id in ids
        }
        asked = sorted(calls.values(), key=lambda call: ids.index(call.id))
        for place, call in zip(calls, asked, strict=True):
            ordered[place] = call
    return ordered


def _model_call(event: events.ModelCall) -> public.ModelCall:
    messages = [each.model_copy() for each in event.request.messages]
    return public.ModelCall(node=event.node, messages=messages, reply=snapshot(event.reply))


def _is_effect(event: events.Event) -> TypeGuard[events.Effect | events.ToolCall]:
    is_tool = isinstance(event, events.ToolCall) and event.mode in _TOOLS
    return is_tool or isinstance(event, events.Effect)


def _statement_at(function: FunctionType, line: int) -> str:
    """As Python reads it, so that neither a formatter nor a comment changes it."""
    nodes = ast.walk(source.definition(function) or ast.Pass())
    statements = [each for each in nodes if isinstance(each, ast.stmt) and hasattr(each, "lineno")]
    around = [each for each in statements if each.lineno <= line <= (each.end_lineno or 0)]
    return ast.unparse(getattr(around[-1], "test", around[-1])) if around else ""


def _effects_named_in(rule: Rule) -> list[str]:
    """The texts that a rule about effects compares a `.name` with."""
    nodes = list(ast.walk(source.definition(inspect.unwrap(rule.function)) or ast.Pass()))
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
