"""Part of `wired`: what the graph is to pass to a tool is passed, and not asked of the model."""

from collections.abc import Iterator

from properties.audit.core.events import ModelCall, Uninjected
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.generate.conversation import conversation_key
from properties.audit.laws import places
from properties.sameness import same


def uninjected_arguments(history: History) -> Iterator[Violation]:
    for each in history.of(Uninjected):
        calls = [call for asked in history.of(ModelCall) for call in asked.reply.tool_calls]
        said = [call["args"].get(each.argument) for call in calls if call["name"] == each.tool]
        missed, is_sure = _missed_keys(history, each), True
        if each.value is None and said:
            what = "is hidden from the model, and nothing passes it, so the call fails"
            hint = (
                "Run the tool in a ToolNode, which passes what is marked InjectedState or "
                "InjectedStore. For InjectedToolArg, add the value to the call yourself."
            )
        elif (each.is_state or missed) and any(same(value, each.value) for value in said):
            # Any record may share a key with the state, but none has the conversation.
            is_sure = each.is_state or conversation_key(history.graph) in missed
            what = "is read as the graph's state, but the model makes it up"
            hint = "Annotate it as Annotated[dict, InjectedState], so that a ToolNode passes it."
        else:
            continue
        yield Violation(
            about=("argument", each.tool, each.argument),
            message=f"The argument {each.argument!r} of the tool {each.tool!r} {what}.",
            location=each.location or places.around(each.call),
            node=each.node,
            hint=hint,
            hardening=not is_sure or None,
        )


def _missed_keys(history: History, argument: Uninjected) -> list[str]:
    """The keys of the state that the tool has looked for in vain in that argument."""
    keys = argument.call.shape.keys if argument.call and argument.value is not None else []
    reads = (read for read in history.reads if read.call is argument.call and read.key in keys)
    return [read.key for read in reads if read.lacking == argument.value]
