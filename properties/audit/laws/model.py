"""`survives-model`: no node or tool crashes on a reply that is valid for its schema."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from properties.audit import source
from properties.audit.core.history import Example, Run
from properties.audit.core.runner import Runner
from properties.audit.laws import places
from properties.audit.laws.completion import CRASH, completes
from properties.audit.laws.wording import Violation, capital, describe
from properties.audit.stand_ins import ModelCall


def tool_calls(run: Run, _: Runner) -> Iterator[Violation]:
    """Faults that a real provider or a real tool would raise, though the run went on."""
    if run.undecided:
        return
    for missed in run.play.unanswered()[:1]:
        handler = next((call for call in run.trace.calls if _answers_tools(call.updates)), None)
        call = handler or next((call for call in run.trace.calls if call.path == missed.node), None)
        yield Violation(
            law="survives-model",
            about=("unanswered", missed.node),
            message=f"The model called the tool {missed.tool!r}, and node {missed.node!r} sent "
            "that call back to it without a result. Providers refuse such a conversation.",
            location=places.of_node(call.shape, call.node, "tool_calls") if call else "",
            node=call.path if call else missed.node,
            hint="A reply can hold several tool calls. Answer each one with a ToolMessage, also "
            "when it is rejected.",
        )
    for tool in run.play.tool_calls if run.error is None else ():
        if tool.error and tool.mode == "real":
            yield Violation(
                law="survives-model",
                about=("tool", tool.name),
                message=f"The tool {tool.name!r} raised {tool.error}. The graph went on.",
                location="",
                node=tool.node,
                hint="If the model should not send such arguments, narrow the tool's schema.",
                demoted=True,
            )


def crash(run: Run, runner: Runner) -> Iterator[Violation]:
    """The run's crash, put down to the model. Ask `model_is_to_blame` first."""
    for found in completes(run, runner) if run.play.model_calls and run.error else ():
        if isinstance(found, Violation) and found.about[0] == CRASH and run.error:
            who = capital(run.crashed.title) if run.crashed else "The graph"
            yield Violation(
                law="survives-model",
                about=found.about,
                message=f"{who} crashed on a valid reply of the model: {describe(run.error)}",
                location=found.location,
                node=found.node,
            )


def model_is_to_blame(run: Run, runner: Runner, survivors: Sequence[Example]) -> bool:
    """Swap replies with `survivors`, the examples that got past the same node, to find out."""
    call = run.crashed
    if call is None or not run.play.model_calls or run.after_stub:
        return False
    for other in survivors:
        with_their_replies = runner.judge(replace(run.example, script=other.script))
        if call.title in got_past(with_their_replies):
            return True
        with_our_replies = runner.judge(replace(other, script=run.example.script))
        if with_our_replies.error and with_our_replies.location == run.location:
            return True
    if survivors:
        return False
    during = run.play.events[call.span[0] : call.span[1]]
    used_reply = any(isinstance(event, ModelCall) or event.error for event in during)
    return used_reply and not run.answers and not _wants_setting(run)


def got_past(run: Run) -> set[str]:
    """The titles of the nodes and routers that ran and never raised."""
    failed = {call.title for call in run.trace.calls if call.error}
    return {call.title for call in run.trace.calls if call.finished} - failed


def _wants_setting(run: Run) -> bool:
    text = source.line_at(run.location)
    return isinstance(run.error, OSError) or any(
        w in text for w in ("config", "context", "environ")
    )


def _answers_tools(updates: dict[str, object]) -> bool:
    return "tool_call_id" in repr(updates)
