"""Step 6 of `approve`: a node that asks with interrupt(), and the function that answers it."""

import re
from collections.abc import Mapping, Sized
from typing import TYPE_CHECKING, Any

from properties.authoring import Broken, Submission, require
from properties.compat.langgraph import graphs
from properties.grading.specs.approve_answers import AMOUNT, VERDICTS, answers_of, leaves
from properties.grading.specs.approve_ledger import expect_payments, written_trace
from properties.language import tr
from properties.oracles import approve as oracle
from properties.safe_values import jsonable, safe_repr
from properties.variations import Reentered

if TYPE_CHECKING:
    from properties.compat.langgraph.watch import Run

_IN_ALL = re.compile("after|second|enter|entr|effect|후|진입")
_LATER_NAME = {"before": "after", "first": "second", "pause": "resume", "전": "후"}


def check_confirm(lab: Submission, case: dict[str, Any], verdict: str) -> None:
    from langgraph.types import Command

    graph, config = lab.graph("build_asking"), lab.module.thread(lab.new_name())
    hint = tr("interrupt() needs a checkpointer. Compile with checkpointer=SAVER.")
    require(graph.checkpointer, tr("build_asking() has no checkpointer."), hint=hint)
    lab.note("from langgraph.types import Command")
    run, grew = _enter(lab, oracle.blank_case(**case), config)
    tasks = graph.get_state(config).tasks
    asking = [task.name for task in tasks for each in task.interrupts if each.value is not None]
    message = tr("A held case does not pause inside confirm with a question from interrupt().")
    hint = tr(
        "A held case never gets inside confirm. Route it there, with no breakpoint before it."
    )
    if _entries(run):
        hint = tr(
            "Call interrupt() with a question that is not None, and do not catch what it raises."
        )
    require(asking == ["confirm"], message, hint=hint, blame="confirm")
    expect_payments(lab, [run], -1, {})
    message = tr(
        "confirm is entered {count} times before the answer, not once.", count=_entries(run)
    )
    require(_entries(run) == 1, message, blame="confirm")
    message = tr("SIDE_EFFECTS did not grow when confirm was entered before the answer.")
    hint = tr("interrupt() leaves the node at once. Add to SIDE_EFFECTS before it, at every entry.")
    require(grew, message, hint=hint, blame="confirm")
    _, answer = answers_of(lab).in_own_form(verdict)
    run, grew = _enter(lab, Command(resume=answer), config)
    message = tr("confirm is entered {count} times with the answer, not once.", count=_entries(run))
    require(_entries(run) == 1, message, blame="confirm")
    message = tr("SIDE_EFFECTS did not grow when confirm was entered with the answer.")
    hint = tr("The answer starts the node again from its first line. Count that entry too.")
    require(grew, message, hint=hint, blame="confirm")
    _require_finished(run)
    written_trace(lab, [run])


def check_ask_and_answer(lab: Submission, case: dict[str, Any], verdict: str) -> None:
    answer, _ = answers_of(lab).in_own_form(verdict)
    _, runs = _ask(lab, case["amount"], case["reason"], answer)
    entries = list(map(_entries, runs))
    if entries != [1, 1]:
        message = tr(
            "ask_and_answer enters confirm {count} time(s) in {other_count} run(s), where one run "
            "asks and one more answers.",
            count=sum(entries),
            other_count=len(runs),
        )
        hint = tr("Each further invoke enters confirm once more. Make just two.")
        raise Broken(message, [1, 1], entries, hint if len(runs) > 2 else "")
    message = tr("The second run of ask_and_answer is not given Command(resume=...).")
    require(hasattr(runs[1].input, "resume"), message)
    _require_finished(runs[1])


def check_answer_matters(lab: Submission) -> None:
    answers = answers_of(lab)
    if len(answers.telling) < 2:
        asked = [_ask(lab, AMOUNT, "", answers.in_own_form(word)[0])[1] for word in VERDICTS]
        approved, rejected = ([repr(run.input) for run in runs[1:]] for runs in asked)
        hint = tr("Pass the `answer` that ask_and_answer is given on to Command(resume=...).")
        message = tr(
            "The answer changes nothing: the case ends alike for 'approve', for 'reject', and for "
            "every other word, boolean and mapping that was tried."
        )
        raise Broken(message, hint=hint if approved == rejected else "", blame="confirm")
    if inverted := answers.inverted():
        for answer in inverted:
            _ask(lab, AMOUNT, "", answer)
        approval, rejection = map(safe_repr, inverted)
        message = tr(
            "The answer {rejection} is paid, and {approval} is not.",
            rejection=rejection,
            approval=approval,
        )
        raise Broken(message, hint=tr("The two answers are swapped on their way."), blame="confirm")
    if not all(ending.carried for ending in map(answers.ending, answers.telling) if ending):
        lab.advise(tr("This LangGraph refuses Command(resume=False). Send a word or a mapping."))


def check_counts(lab: Submission, after_pause: int, before_resume: int) -> None:
    """The keys of the result are open, so its counts are known by their usual values, 1 and 2."""
    answer, _ = answers_of(lab).in_own_form("approve")
    usual = _numbers(_ask(lab, AMOUNT, "", answer)[0])
    ones, twos = ([path for path in usual if usual[path] == count] for count in (1, 2))
    at_pause = [path for path in ones if _later_twin(path) in twos]
    in_all = [path for path in twos if ones or _IN_ALL.search(str(path))]
    if not in_all:
        return
    result, runs = _ask(lab, AMOUNT, "", answer, Reentered(after_pause, before_resume))
    numbers, entries = _numbers(result), list(map(_entries, runs))
    for paths, count in ((at_pause, entries[0]), (in_all, sum(entries))):
        # A count that is never reset still holds the two entries of the call before.
        if paths and not any(numbers.get(path) in (count, count + 2) for path in paths):
            where = "".join(f"[{key!r}]" for key in paths[0])
            said = jsonable(numbers.get(paths[0]))
            message = tr(
                "confirm was entered {count} times in all, but the result's {where} is {said}.",
                count=count,
                where=where,
                said=said,
            )
            if paths is at_pause:
                message = tr(
                    "confirm was entered {count} times before the answer, but the result's "
                    "{where} is {said}.",
                    count=count,
                    where=where,
                    said=said,
                )
            raise Broken(message, count, said)


def _numbers(result: Any) -> dict[tuple[Any, ...], int]:
    return {path: part for path, part in leaves(result) if type(part) is int}


def _later_twin(path: tuple[Any, ...]) -> tuple[Any, ...]:
    """Where the count in all would stand, if this is the count before the answer."""
    *parents, key = path or [""]
    if isinstance(key, int):
        return *parents, key + 1
    return *parents, re.sub("|".join(_LATER_NAME), lambda found: _LATER_NAME[found[0]], str(key))


def _ask(
    lab: Submission, amount: int, reason: str, answer: Any, *vary: Reentered
) -> "tuple[Any, list[Run]]":
    arguments = [amount, reason, answer, lab.new_name()]
    result, runs = lab.watch("ask_and_answer", arguments, nodes=True, vary=vary)
    return result, [run for run in runs if run.nodes]


def _enter(lab: Submission, input: Any, config: Any) -> "tuple[Run, bool]":
    """A run of the asking graph, and whether SIDE_EFFECTS grew in it."""
    before = _size(lab.module.SIDE_EFFECTS)
    run = lab.run("build_asking", input, config=config, nodes=True)
    return run, _size(lab.constant("SIDE_EFFECTS")) > before


def _size(effects: Any) -> int:
    """How much a list, a counter mapping or an integer has counted."""
    if isinstance(effects, Mapping):
        return sum(map(_size, effects.values()))
    if isinstance(effects, int):
        return effects
    return len(effects) if isinstance(effects, Sized) and not isinstance(effects, str) else 1


def _entries(run: "Run") -> int:
    return sum(node.name == "confirm" for node in run.nodes)


def _require_finished(run: "Run") -> None:
    waiting = [task.name for task in graphs.latest_state(run.graph, run.config).tasks]
    message = tr(
        "After the answer, the case is still waiting at {names}.", names=", ".join(waiting)
    )
    hint = tr(
        "One answer has to finish the case. Call interrupt() once, and set no breakpoint after it."
    )
    require(not waiting, message, hint=hint)
