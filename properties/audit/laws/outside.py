"""What a run does to the world, or shows it: `effects-once`, `crash-window` and `private`."""

import difflib
import itertools
from collections.abc import Iterator
from typing import Any

from properties.audit import source
from properties.audit.core.events import Effect, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Seen, Unchecked, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.laws import places, receipts, tokens, unrequested
from properties.audit.laws.acts import A_TOOL, effects_of, is_in_tool
from properties.audit.laws.wording import capital, show
from properties.compat.langgraph.trace import Call
from properties.sameness import fields, same

_MAX_DEPTH = 12


def _without_effects(seen: Seen) -> str | None:
    if seen.options.effects or any(map(effects_of, seen.histories)):
        return None
    return "No run had an effect."


def _without_private_key(seen: Seen) -> str | Unchecked | None:
    """A key that no state has may still be nested in a value, so a near miss is no error."""
    if not seen.options.private:
        return "No key is declared with --private."
    known = [key for shape in seen.shapes for key in shape.keys]
    near_misses = " ".join(
        f"No state has the key {key!r}. Did you mean {close!r}?"
        for key in seen.options.private
        for close in difflib.get_close_matches(key, known, n=1, cutoff=0.8)
        if close != key
    )
    return Unchecked(near_misses) if near_misses else None


def _is_worth_streaming(history: History, seen: Seen) -> bool:
    if seen.options.private and not seen.is_routine(history):
        return True
    return seen.is_due((("tokens", asked.node) for asked in tokens.unkept_replies(history)), 1)


@law(
    "effects-once",
    "fault",
    "A resume runs the paused node again from its first line. Move the effect after the last "
    "interrupt(), or into a node of its own.",
    confirm=unrequested.follows_any_request,
    skip_reason=_without_effects,
)
def effects_once(history: History, rerun: Rerun) -> Iterator[Violation]:
    yield from _retried(history, rerun)
    yield from unrequested.repeats(history, rerun)
    effects = effects_of(history) if history.paused else []
    for position, first in enumerate(effects):
        if first.call is None or _finished_beside_a_pause(history, first.call):
            continue
        reruns = [
            later
            for later in effects[position + 1 :]
            if later.call
            and (later.name, later.location) == (first.name, first.location)
            and later.call.resumes > first.call.resumes
            and later.call.place == first.call.place
            and not _happen_once(first, later)
        ]
        repeated = any(same(later.arguments, first.arguments) for later in reruns)
        if not (repeated or (reruns and _arguments_vary(rerun, position, first))):
            continue
        # A tool that pauses gives its result to the model, whatever the request was for.
        paused_in_tool = is_in_tool(history, reruns[-1]) and not is_in_tool(history, first)
        purpose = receipts.purpose(history, first, rerun, until_pause=paused_in_tool)
        if purpose != "search":
            yield Violation(
                # A node that runs the model's tool calls before a pause repeats them all alike.
                about=(first.call.node, A_TOOL if first.name.startswith(A_TOOL) else first.name),
                message=f"{capital(first.call.title)} called {first.name} with "
                f"{show(first.arguments)} before a pause, and called it again when resumed."
                + _doubt(first, purpose),
                location=first.location,
                node=first.call.path,
                hardening=purpose == "unknown" or None,
            )


@law(
    "crash-window",
    "note",
    "Make the effect safe to repeat, for example with a key that the receiver checks.",
    skip_reason=_without_effects,
)
def crash_window(history: History, _: Rerun) -> Iterator[Violation]:
    for effect in effects_of(history):
        if effect.call and not (effect.is_read or effect.key):
            yield Violation(
                about=(effect.call.node, effect.name),
                message=f"If the process dies after {effect.call.title} calls {effect.name} and "
                "before the next checkpoint, a resume calls it again.",
                location=effect.location,
                node=effect.call.path,
            )


@law(
    "private",
    "fault",
    "An output schema narrows invoke() only. Keep the value out of the state: use it within one "
    "node, or hold it in the store.",
    worth_checking=_is_worth_streaming,
    skip_reason=_without_private_key,
)
def private(history: History, rerun: Rerun) -> Iterator[Violation]:
    yield from tokens.streamed_in_vain(history, rerun)
    if not history.options.private:
        return
    streamed = [e for e in rerun(streaming=True, detailed=False).streamed if e[1] != "messages"]
    for key in history.options.private:
        outlets = ["the result of invoke()"] if _holds(history.result, key) else []
        for namespace, mode, data in streamed:
            # An update is keyed by node, and a node may have the name of a key.
            if _holds(list(data.values()) if mode == "updates" else data, key):
                outlets.append(f"the {mode} stream" + (" with subgraphs=True" if namespace else ""))
        if outlets:
            plain = [each for each in outlets if not each.endswith("subgraphs=True")]
            node, location = _origin(history, key)
            yield Violation(
                about=(key,),
                message=f"The private key {key!r} comes out in "
                f"{' and in '.join(sorted(set(plain or outlets)))}.",
                location=location,
                node=node,
                key=key,
            )


def _retried(history: History, rerun: Rerun) -> Iterator[Violation]:
    """A node's retry begins at its first line."""
    failed = [call for call in history.trace.calls if call.error] if history.faults else []
    effects = effects_of(history) if failed else []
    for first, later in itertools.combinations(effects, 2):
        if first.call not in failed or not (
            first.call and later.call and later.call is not first.call
        ):
            continue
        again = (later.call.place, later.call.resumes) == (first.call.place, first.call.resumes)
        if not (again and later.name == first.name and same(later.arguments, first.arguments)):
            continue
        if _happen_once(first, later):
            continue
        purpose = receipts.purpose(history, first, rerun, until_pause=False)
        if purpose != "search":
            yield Violation(
                about=(first.call.node, first.name, "retried"),
                message=f"{capital(first.call.title)} called {first.name} with "
                f"{show(first.arguments)}, then met {history.faults[-1].name}, and its retry "
                "called it again." + _doubt(first, purpose),
                location=first.location,
                node=first.call.path,
                hint="Give the effect a node of its own, after all that can fail.",
                hardening=purpose == "unknown" or first.name in _unseen(history) or None,
            )


def _doubt(effect: Effect, purpose: receipts.Purpose) -> str:
    if effect.is_opaque:
        return " Nothing shows whether that does harm. If it does, name it with --effect."
    return " Its answer is put to use, so it may only read." if purpose == "unknown" else ""


def _happen_once(first: Effect, later: Effect) -> bool:
    return first.key is not None and first.key == later.key


def _unseen(history: History) -> list[str]:
    """The tools that did not run, and that nothing says have an effect."""
    stubs = (tool for tool in history.of(ToolCall) if tool.mode == "stub")
    unknown = (tool for tool in stubs if not tool.is_own or tool.name in history.options.stubs)
    return [f"{A_TOOL} {tool.name}" for tool in unknown if tool.name not in history.options.effects]


def _finished_beside_a_pause(history: History, call: Call) -> bool:
    """LangGraph keeps such a node's writes. Old versions now and then lose them, in a race."""
    beside = (
        other for other in history.trace.calls if other.parent is call.parent and other.pauses
    )
    return call.finished and any(other.step == call.step for other in beside)


def _arguments_vary(rerun: Rerun, position: int, effect: Effect) -> bool:
    """Whether the call holds something like the time, so that no repeat could be equal."""
    again = effects_of(rerun())[position : position + 1]
    return any(
        each.name == effect.name and not same(each.arguments, effect.arguments) for each in again
    )


def _holds(value: Any, key: str, depth: int = _MAX_DEPTH) -> bool:
    if depth == 0:
        return False
    if isinstance(value, list | tuple):
        return any(_holds(item, key, depth - 1) for item in value)
    parts = fields(value) or {}
    return key in parts or any(_holds(item, key, depth - 1) for item in parts.values())


def _origin(history: History, key: str) -> tuple[str | None, str]:
    """A node that put the key in the state, and its line."""
    for visit, step in reversed(list(history.trace.steps())):
        for write in step.writes:
            call = history.trace.call_for(write.task)
            is_new = not same(step.before.get(write.key), write.value)
            holds = is_new and _holds({write.key: write.value}, key)
            if call and holds and source.user_functions(call.runnable):
                return call.path, places.of_node(visit.shape, call.node, key)
    return None, places.of_key(history.trace.visits[0].shape, key) if history.trace.visits else ""
