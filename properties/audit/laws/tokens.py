"""Part of `private`: a model's tokens that reach the `messages` stream, and end in no message."""

from collections.abc import Iterator

from langchain_core.messages import AIMessageChunk

from properties.audit.core.events import ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Violation, shared
from properties.audit.core.runner import Rerun
from properties.audit.generate.conversation import conversation_key, messages_in, text_of
from properties.audit.generate.marking import MARK, with_marked_reply
from properties.audit.laws import places
from properties.compat.langgraph.shape import updates_in
from properties.compat.langgraph.trace import Call
from properties.safe_values import safe_repr

_MOST_TRIED = 4


@shared
def unkept_replies(history: History) -> list[ModelCall]:
    """The replies in text that may be in no message, in a turn that answered with another."""
    replies = [e for e in history.of(ModelCall) if e.call and not e.call.parent and e.reply.content]
    if not (
        replies and history.finished and not history.faults and conversation_key(history.graph)
    ):
        return []
    said = _said(history)
    answering = [each for each in history.of(ModelCall) if each.call in said]

    def is_in_doubt(asked: ModelCall) -> bool:
        # Generated replies often have one text, so it may be another's that is kept.
        alike = [each for each in replies if each.reply.content == asked.reply.content]
        alone = [each.call for each in answering].count(asked.call) == 1
        kept = repr(asked.reply.content)[1:-1] in said.get(asked.call, "")
        return not (kept and (alone or len(alike) == 1))

    return [e for e in replies if any(o is not e for o in answering) and is_in_doubt(e)]


def streamed_in_vain(history: History, rerun: Rerun) -> Iterator[Violation]:
    """A mark on the one reply shows where it goes."""
    for asked in unkept_replies(history)[:_MOST_TRIED]:
        marked = rerun(case=with_marked_reply(history.case, asked), streaming=True)
        chunks = (data[0] for _, mode, data in marked.streamed if mode == "messages")
        if (
            MARK in "".join(text_of(each) for each in chunks if isinstance(each, AIMessageChunk))
            and (marked.finished and marked.nodes == history.nodes)
            and not any(MARK in each for each in _said(marked).values())
        ):
            yield Violation(
                about=("tokens", asked.node),
                message=f"Node {asked.node!r} streams a reply's tokens that end in no message, so "
                "a chat shows them and then loses them.",
                location=places.around(asked.call),
                node=asked.node,
                hint='Tag that call of the model: model.with_config(tags=["nostream"]).',
                hardening=True,
            )


def _said(history: History) -> dict[Call | None, str]:
    return {
        call: " ".join(safe_repr(getattr(each, "content", each)) for each in messages)
        for call in history.trace.calls
        for update in updates_in(call.returned)
        if (messages := messages_in(call.shape, update, single=True))
    }
