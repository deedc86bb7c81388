"""What a learner reads about a difference from the solution."""

from typing import Any

from properties.audit.core import faults
from properties.audit.core.history import History
from properties.audit.diff.behaviour import (
    BREAKPOINTS,
    ENDING,
    ENDLESS,
    OUTCOME,
    PAUSES,
    PROMPTS,
)
from properties.audit.diff.differences import Difference
from properties.authoring import blame
from properties.authoring.expect import Broken, wrong
from properties.language import tr, translatable
from properties.reference import tool_results
from properties.reference.jobs import CHANGED
from properties.reference.side import STORE, Makeup, Side
from properties.safe_values import jsonable

_CIRCUMSTANCES = {
    **dict.fromkeys(faults.ODD_REPLIES, translatable("a reply of the model is unusual")),
    **dict.fromkeys(faults.FAILURES, translatable("one call of a model or a service fails")),
    faults.UNKNOWN_TOOL: translatable("the model calls a tool that does not exist"),
    faults.BAD_ARGUMENTS: translatable("the model calls a tool with invalid arguments"),
    faults.BLOCKS: translatable("the content of each reply is a list of blocks"),
    faults.NEVER_STOPS: translatable("the model keeps giving the same reply"),
    faults.UNOFFERED_ANSWER: translatable("a person gives an answer that was not offered"),
    faults.OTHER_FIRST: translatable("another thread runs first"),
}


def misbuilt(name: str, expected: Makeup, actual: Makeup) -> Broken | None:
    """The audit supplies what a graph lacks, so no run would show these."""
    if expected.is_compiled and not actual.is_compiled:
        hint = tr("A StateGraph is only the plan. Return builder.compile().")
        return Broken(tr("The graph of {name} is not compiled.", name=name), hint=hint)
    if actual.is_compiled and not expected.is_compiled:
        return Broken(tr("{name} has to give a StateGraph that is not yet compiled.", name=name))
    if expected.checkpointer == actual.checkpointer:
        return None
    hint = tr("Look at the checkpointer that you pass to compile().")
    if expected.checkpointer == "given":
        message = tr(
            "The graph of {name} does not use the checkpointer that it is given.", name=name
        )
    elif expected.checkpointer == "none":
        message = tr("The graph of {name} has a checkpointer, but must not have one.", name=name)
    else:
        message = tr("The graph of {name} needs a checkpointer of its own.", name=name)
    return Broken(message, hint=hint)


def told(learner: Side, history: History, difference: Difference) -> Broken:
    broken, turn = _problem(learner, history, difference), difference.topic.turn
    if history.earlier:
        broken.message = tr("In turn {turn}: {problem}", turn=turn + 1, problem=broken.message)
    if changes := dict.fromkeys(tr(_CIRCUMSTANCES[fault.name]) for fault in history.faults):
        lead = tr(
            "The checker varied this run on purpose. In this run, {changes}.",
            changes="; ".join(changes),
        )
        broken.message = f"{lead} {broken.message}"
    return broken


def never_ends() -> Broken:
    return Broken(tr("The graph does not come to an end."), hint=tr(blame.ACCIDENT_HINTS["loop"]))


def _problem(learner: Side, history: History, difference: Difference) -> Broken:
    topic, name = difference.topic, learner.subject.name
    expected, actual = (
        facts[0].value if facts else None for facts in (difference.old, difference.new)
    )
    if topic.name == ENDING:
        error = history.turns[topic.turn].error
        if error and actual != ENDLESS:
            return blame.explain(error, learner.folder, {})
        return never_ends() if error else Broken(tr("The graph keeps waiting for a person."))
    if topic.law == OUTCOME and not learner.subject.is_graph:
        if topic.key == CHANGED:
            return wrong(tr("What {name} changes in its arguments", name=name), expected, actual)
        is_called = learner.subject.kind in ("function", "tool")
        return wrong(tr("The result of {name}", name=name) if is_called else name, expected, actual)
    if topic.law == OUTCOME and topic.key is not None:
        return _about_key(learner, difference, expected, actual)
    if topic.law == OUTCOME:
        return wrong(tr("The result of {name}", name=name), expected, actual)
    if topic.name == tool_results.FAILED:
        return Broken(tr('The result of a tool that failed needs status="error".'), expected)
    if topic.name == tool_results.ANSWERED:
        hint = tr("Give each ToolMessage the id of its own call, as tool_call_id.")
        return wrong(tr("The call that a tool's result answers"), expected, actual, hint)
    if topic.name == BREAKPOINTS:
        return wrong(tr("The number of stops at a breakpoint"), expected or 0, actual or 0)
    what, missing, extra, hint = _subject(learner, difference)
    if difference.old and difference.new:
        return wrong(what, expected, actual, hint)
    return Broken(missing if difference.old else extra, jsonable(expected), jsonable(actual), hint)


def _about_key(learner: Side, difference: Difference, expected: Any, actual: Any) -> Broken:
    key = difference.topic.key
    if not difference.new:
        return Broken(tr("The result lacks the key {key!r}.", key=key), jsonable(expected))
    if not difference.old:
        message = tr("The result must not have the key {key!r} here.", key=key)
        return Broken(message, actual=jsonable(actual))
    return wrong(tr("The key {key!r} of the result", key=key), expected, actual)


def _subject(learner: Side, difference: Difference) -> tuple[str, str, str, str]:
    """What a topic is called, the sentences for a missing and an extra fact, and a hint."""
    topic = difference.topic
    if topic.law == PAUSES:
        return (
            tr("The question to a person"),
            tr("The graph has to stop and ask a person."),
            tr("The graph asks a person a question that it must not ask."),
            "",
        )
    if topic.law == PROMPTS:
        return (
            tr("What the model is sent"),
            tr("A call of the model is missing."),
            tr("The model gets a call that it must not get."),
            tr(
                "The wording of a prompt is your choice, so it is left out here. Look at the "
                "messages, the data in them, and the tools."
            ),
        )
    if topic.name == STORE:
        has_none = learner.makeup.store == "none"
        return (
            tr("An item in the store"),
            tr("The store lacks an item."),
            tr("The store has an item that it must not have."),
            tr("Look at the store that you pass to compile().") if has_none else "",
        )
    return (
        tr("A side effect ({kind})", kind=topic.name),
        tr("A side effect ({kind}) is missing.", kind=topic.name),
        tr("There is a side effect ({kind}) that must not happen.", kind=topic.name),
        "",
    )
