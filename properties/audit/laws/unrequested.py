"""Part of `effects-once`: an action is repeated, though nobody has asked for it again."""

from collections import Counter
from collections.abc import Iterator

from properties.audit.core.events import Effect, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Violation
from properties.audit.core.runner import Rerun
from properties.audit.core.sequels import followed_by, last_turn_alone
from properties.audit.generate.json_form import fingerprint
from properties.audit.laws import places
from properties.audit.laws.acts import effects_of
from properties.audit.laws.wording import capital, show
from properties.compat.langgraph.trace import FIRST_TURN

_OTHER_REQUESTS = 6


def repeats(history: History, rerun: Rerun) -> Iterator[Violation]:
    if history.faults:
        return
    yield from _run_more_often_than_called(history)
    if len(history.turns) != 2 or not (carried := _carried_over(history)):
        return
    if not rerun.is_due(("carried over", history.statements), 1):
        return
    own = {effect.name for effect in effects_of(rerun(case=last_turn_alone(history)))}
    for effect in carried:
        if effect.call and effect.name not in own:
            yield Violation(
                about=(effect.call.node, effect.name, "carried over"),
                message=f"{capital(effect.call.title)} called {effect.name} with "
                f"{show(effect.arguments)} in one turn, and again in the next, which did not ask "
                "for it.",
                location=effect.location,
                node=effect.call.path,
                hint="Clear the pending action once it is done, or when a turn begins.",
                tentative=True,
            )


def follows_any_request(_: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    """One kind of second turn may mean "do that again". Most kinds do not."""
    names = {effect.name for effect in _carried_over(history)}
    others = {
        other.statements: other
        for other in seen.histories
        if other.is_plain and other.finished and names.isdisjoint(e.name for e in effects_of(other))
    }
    first_turn = history.case.with_turns([FIRST_TURN])
    is_repeated = [
        bool(_carried_over(rerun(case=followed_by(first_turn, other, FIRST_TURN))))
        for other in list(others.values())[:_OTHER_REQUESTS]
    ]
    return 2 * sum(is_repeated) > len(is_repeated)


def _carried_over(history: History) -> list[Effect]:
    """The turn's effects that the turn before had too, and that are not safe to repeat."""
    earlier = effects_of(history.earlier) if history.earlier else []
    done = {(effect.name, fingerprint(effect.arguments)) for effect in earlier}
    return [
        effect
        for effect in (effects_of(history) if done else ())
        if (effect.name, fingerprint(effect.arguments)) in done
        and not (effect.is_read or effect.key)
    ]


def _run_more_often_than_called(history: History) -> Iterator[Violation]:
    acts = [tool for tool in history.of(ToolCall) if tool.has_acted and tool.mode == "real"]
    turns = history.turns if acts else []
    replies = (asked.reply for turn in turns for asked in turn.of(ModelCall))
    called = Counter(
        (call["name"], fingerprint(call["args"])) for reply in replies for call in reply.tool_calls
    )
    # A resume runs a tool again at the same site, which is told of elsewhere.
    runs = {tool.site: tool for turn in turns for tool in turn.of(ToolCall) if not tool.error}
    ran = Counter((tool.name, fingerprint(tool.arguments)) for tool in runs.values())
    is_edited = any(turn.paused for turn in turns)  # a person may make two calls alike
    for tool in reversed(acts):
        call = tool.name, fingerprint(tool.arguments)
        if tool.call and 0 < called[call] < ran[call] and not is_edited:
            yield Violation(
                about=(tool.call.node, tool.name, "called once"),
                message=f"The tool {tool.name!r} ran with {show(tool.arguments)} more often than "
                f"the model called it. {capital(tool.call.title)} ran it again.",
                location=places.around(tool.call),
                node=tool.node,
                hint="Run only the tool calls of the last reply, and each of them once.",
            )
            return
