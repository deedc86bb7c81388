"""Put the threads of `--checkpoints` to the laws of an upgrade.

A checkpoint holds neither the replies to come nor all that has been. A generated thread that waits
at the same place, with the real one's input where that is known, lends those.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langgraph.types import Command

from properties.audit.core.budget import Budget
from properties.audit.core.case import INPUT, Case
from properties.audit.core.law import Unchecked, Violation
from properties.audit.core.results import Finding, RealThread
from properties.audit.generate.json_form import input_from_json, to_json
from properties.audit.laws.wording import first_of
from properties.audit.search.findings import Evidence, Findings
from properties.audit.stand_ins.people import answer_for
from properties.audit.stored.copies import ThreadCopy
from properties.audit.upgrade import keeps_work
from properties.audit.upgrade.deploy import KEEPS_WORK, Deploy, Verdict
from properties.audit.upgrade.outcome import plain
from properties.audit.upgrade.rests import Left, left_by
from properties.compat.langgraph import storage, stored_threads
from properties.compat.langgraph.stored_threads import StoredThread
from properties.compat.langgraph.stranded import Stranded, stranded_in
from properties.compat.langgraph.tracer import RunSetup
from properties.errors import UsageError

_MOST_NAMED = 3


class RealThreads:
    def __init__(self, deploy: Deploy, stored: ThreadCopy, budget: Budget) -> None:
        self.judged: list[RealThread] = []
        self._deploy, self._stored, self._budget = deploy, stored, budget
        self._runner = runner = deploy.old.runner
        self._serde = storage.serializer(runner.graph.graph)
        laws = [law for law in deploy.laws if law.id not in runner.options.ignore]
        self._found = Findings(laws, runner)
        self._threads_of: dict[str, list[str]] = defaultdict(list)

    def work(self, usual: Case, on_progress: Callable[[str], None]) -> None:
        """`usual` is the case to go by where no generated thread has waited."""
        for thread in self._stored.threads():
            on_progress(f"{len(self.judged)} stored threads")
            if self._budget.is_spent():
                return
            id, (waiting, verdict) = thread.id, self._verdict(thread, usual)
            if isinstance(verdict, Unchecked):
                self.judged.append(RealThread(id, waiting, "unchecked", reason=verdict.reason))
                continue
            causes = []
            for law in (law for law in self._found.laws if law.id in verdict):
                self._found.add(law, [violation := verdict[law.id]])
                cause = Evidence(law, violation, None).id
                self._threads_of[cause].append(id)
                if not violation.hardening:
                    causes.append(cause)
            outcome: Any = "breaks" if causes else "survives"
            self.judged.append(RealThread(id, waiting, outcome, tuple(causes)))

    def findings(self) -> Iterator[Finding]:
        """They have no case and show no value. Each names the threads that have those."""
        for evidence in self._found.causes():
            finding, ids = self._found.finding(evidence, None), self._threads_of[evidence.id]
            named = f"Stored thread{'s' if ids[1:] else ''}: {first_of(ids, _MOST_NAMED)}."
            yield replace(finding, message=f"{finding.message} {named}")

    def _verdict(self, thread: StoredThread, usual: Case) -> tuple[tuple[str, ...], Verdict]:
        graph = self._runner.graph.graph
        try:
            saver = thread.saver(self._serde)
            self._runner.tracer.setup = RunSetup(saver=saver)
            state = graph.get_state(thread.config, subgraphs=True)
            first = thread.latest_input(self._serde)
            old = self._deploy.change.old
            stranded = stranded_in(saver, thread.config, state, old.nodes, old.keys)
        except Exception as error:  # its words may quote the thread
            return (), Unchecked(f"The old graph cannot read it: {type(error).__name__}.")
        waiting = tuple(dict.fromkeys(stored_threads.waiting_nodes(state)))
        if stranded:
            return (*stranded.nodes, *waiting), self._of_stranded(stranded)
        if not waiting and self._runner.options.turns == 1:
            return waiting, {}
        if not (like := self._like(waiting, first, usual)):
            return waiting, Unchecked("No generated thread waits there. Give one with --inputs.")
        is_twin = plain(state.values) == like.state
        verdict: Verdict = {}
        for resume in self._resumes(like, stored_threads.open_questions(state)):
            rest = replace(like.rest, thread=thread, resume=resume, update=None)
            left = replace(like, rest=rest, by_crash=False, is_real=True)
            if not isinstance(verdict := self._deploy.verdict(left, is_twin=is_twin), Unchecked):
                break
        return waiting, verdict

    def _of_stranded(self, stranded: Stranded) -> Verdict:
        """The old graph would drop it too, so going on with both would show no difference."""
        old, new = self._deploy.change.old, self._deploy.change.new
        lacking = [node for node in stranded.nodes if node not in new.nodes]
        if stranded.is_foreign:
            return Unchecked("It has no node and no key of the old graph, so it is another's.")
        if lacking:
            where, hint = repr(lacking[0]), keeps_work.keep_the_node(lacking[0])
        elif stranded.has_question and not stranded.nodes and new.nodes.keys() <= old.nodes.keys():
            where, hint = "a question", "Bring back the node that asked it, with its edges."
        else:
            return Unchecked("Another version left it, at a step that the old graph does not have.")
        violation = Violation(
            about=("waiting", lacking[0] if lacking else ""),
            message=f"A thread that waits at {where} is dropped with no error: the new graph has "
            "no such node to wake, and the old one would drop it too.",
            location=new.home,
            node=next(iter(lacking), None),
            hint=hint,
            hardening=False,
        )
        return {KEEPS_WORK: violation}

    def _like(self, waiting: tuple[str, ...], first: Any, usual: Case) -> Left | None:
        def is_there(left: Left) -> bool:
            tops = [{path.partition("/")[0] for path in each} for each in (left.place[0], waiting)]
            return bool(tops[0] & tops[1]) if waiting else left.rest.at_end

        def nearest(rests: list[Left]) -> Left | None:
            fitting = filter(is_there, rests)
            return max(fitting, key=lambda left: set(left.place[0]) == set(waiting), default=None)

        example = nearest(list(self._deploy.examples.values()))
        case = example.history.case.with_turns([example.history.trace.turn]) if example else usual
        with suppress(UsageError):
            given = input_from_json(self._runner.graph, to_json(first, whole=True), "The input")
            case = case.with_values({INPUT: replace(case.start, input=given)}) if first else case
        twin = nearest(left_by(self._runner, case))
        return twin or example or nearest(left_by(self._runner, case, by_crash=True))

    def _resumes(self, like: Left, questions: dict[str, Any]) -> Iterator[Any]:
        """The generated thread's answer comes first, since it has the form that the code reads."""
        if not questions:
            yield None
            return
        rest, learnt = like.rest, self._runner.learnt
        lent = [each.answer for each in rest.answers[rest.turn][: rest.answered][-1:]]
        derived = {}
        for id, pause in questions.items():
            menu = learnt.menus.of(next(iter(like.place[0]), ""), pause.value, like.state)
            schema = getattr(pause, "response_schema", None)
            derived[id] = answer_for(pause.value, 0, schema, learnt.words, options=menu.options)
        for answers in [*(dict.fromkeys(questions, each) for each in lent), derived]:
            yield stored_threads.as_callers_resume(Command(resume=answers)).resume
