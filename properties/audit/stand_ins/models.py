"""Decide what a model replies, however it is called.

A reply is `{"content": text}` or `{"tool_calls": [{"name": ..., "args": ...}]}`. The first rounds
of a loop are drawn, and then a sweep through all replies seeks its exit. The sweep takes turns
with the words that the code has looked for in that node's replies.
"""

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langchain_core.messages.tool import tool_call

from properties.audit.core.case import OTHER, Site
from properties.audit.core.events import ModelCall
from properties.audit.core.faults import NEVER_STOPS, SUFFIX
from properties.audit.core.recording import Recording, holds
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.generate import schema_scalars
from properties.audit.generate.from_schema import NoValidValue, is_valid, value_for
from properties.audit.generate.marking import MARK, is_marked
from properties.audit.generate.parts import Pick, digest, first, one_of, picked, sweeping, within
from properties.audit.generate.uses import Use, fitted
from properties.audit.generate.validators import is_a_class
from properties.audit.stand_ins import failures, odd_replies, prompts, services, waits
from properties.compat.langchain.chat_models import NamedSchema, Request
from properties.compat.langgraph.trace import Call, current_call

Reply = dict[str, Any]

_FREE_ROUNDS = 3
_REPEATING_ROUNDS = 6
_FREE_CALLS_IN_A_NODE = 100
_MOST_CALLS_AT_IMPORT = 300
_LONGEST_QUOTE = 8_000
_MOSTLY = one_of([True, True, False])
_NOW_AND_THEN = one_of([False] * 4 + [True])


def answer(run: Run, request: Request, error_for: failures.ErrorMaker | None = None) -> ModelCall:
    """Record the call with its reply, unless the case has the model fail."""
    request, is_declared = _with_form(request)
    # Named after what is asked for, so that a new question leaves the others' replies alone.
    forms = [request.output, *request.tools[: request.must_call and len(request.tools) == 1]]
    name = " ".join(["model", *(form.name for form in forms if form and form.name)])
    site = run.recording.next_site(name)
    waits.wait(run, "a model")
    failures.of_model(run, site, error_for)
    return _replied(run, request, site, is_declared=is_declared)


@own_work
def _with_form(request: Request) -> tuple[Request, bool]:
    """With the form that its prompt asks for, and whether a schema declares that form."""
    declared = _declared_form(request)
    output = declared or (request.output and prompts.described_shape(request.messages))
    return replace(request, output=output), bool(declared)


@own_work
def _replied(run: Run, request: Request, site: Site, *, is_declared: bool) -> ModelCall:
    recording, call = run.recording, current_call.get()
    fits = functools.partial(_fits, request)
    use = Use() if is_declared or request.must_call else services.use_here(run, "model")
    try:
        if run.is_import and not call and len(recording.so_far(ModelCall)) > _MOST_CALLS_AT_IMPORT:
            raise NoValidValue("no generated reply of the model ended a loop")
        if site not in recording.decisions and (
            known := run.script.reply(site, request, functools.partial(holds, fits))
        ):
            recording.decisions[site] = known
        insisted = _insisted_on(recording, site, request, call)
        reply = insisted or recording.choose(site, _options(run, request, call, use), fits)
    except NoValidValue as error:
        recording.gave_up = str(error)
        raise
    calls = [
        tool_call(**each, id=f"{prompts.CALL_ID_PREFIX}{digest(site, place):016x}")
        for place, each in enumerate(reply.get("tool_calls", ()))
    ]
    content = reply.get("content", "")
    guessed = bool(use.parsed and not calls) and (
        content.startswith(("{", "[")) or prompts.speaks_of_json(request.messages)
    )
    # A stored reply may lack what the code has come to read since.
    if guessed and not insisted:
        content = fitted(content, use, first, is_stored=True)
        recording.refine(site, {**reply, "content": content})
    quoted = reply.get("quoted", False)
    if recording.watch.on and not calls:
        recording.watch.texts[content.strip()] = use
    message = AIMessage(content=content, tool_calls=calls)
    if call and request.provider.model is not None:
        message = odd_replies.varied(recording, site, request, message, parsed=guessed)
    if recording.trace.turn == OTHER and not (calls or guessed or request.output):
        # What a model says of another thread's input belongs to that thread too.
        message.content = f"{content} {MARK}" if is_marked(request.messages) else content
    asked = replace(request, messages=recording.trace.snapshot(request.messages))
    recording.record(event := ModelCall(call, asked, message, guessed or quoted, site))
    return event


def _insisted_on(
    recording: Recording, site: Site, request: Request, call: Call | None
) -> Reply | None:
    """A model that never gives way says in each round of a loop what it said in the last."""
    question = site.rpartition("/")[2]
    for last in reversed(recording.so_far(ModelCall)) if call else ():
        if call and last.call and last.node == call.path and last.site.endswith(f"/{question}"):
            is_loop = last.call.parent is call.parent and last.call.step < call.step
            never_stops = recording.lasting(NEVER_STOPS) or (
                is_loop and recording.fault(site, [NEVER_STOPS])
            )
            again = _as_reply(last) if never_stops else None
            return again if again and holds(functools.partial(_fits, request), again) else None
    return None


def _as_reply(said: ModelCall) -> Reply:
    calls = [{"name": call["name"], "args": call["args"]} for call in said.reply.tool_calls]
    return {"tool_calls": calls} if calls else {"content": said.reply.content or ""}


def _options(run: Run, request: Request, call: Call | None, use: Use) -> st.SearchStrategy[Reply]:
    recording = run.recording
    earlier = recording.so_far(ModelCall)
    rounds = max(_rounds(earlier, call), prompts.tool_turns(request.messages))
    recording.kept_looping |= rounds >= _FREE_ROUNDS
    words = prompts.weighted_words(request.messages, run.learnt.words)
    if request.tools or request.output:
        words += prompts.mentioned(request.messages)
    if _quotes(run, request, call, use):
        text = f"{len(earlier) + 1}. {prompts.instructions(request.messages)[:_LONGEST_QUOTE]}"
        return st.just({"content": text, "quoted": True})
    free = _FREE_ROUNDS
    # Now and then the model repeats itself, to reach what a graph does when retries run out.
    if (
        rounds
        and call
        and recording.choose(f"{recording.trace.turn}/{call.path}/repeats", _NOW_AND_THEN)
    ):
        free = _REPEATING_ROUNDS
        for last in reversed(earlier if rounds < free else []):
            if (
                last.node == call.path
                and f"{last.site}{SUFFIX}" not in recording.decisions
                and replace(last.request, messages=request.messages) == request
            ):
                return st.just(_as_reply(last))
    if rounds < free:
        return picked(lambda pick: _reply(request, _some_tools(request, pick), pick, words, use))
    is_text = not (request.tools or request.output or use.parsed)
    awaited = run.learnt.vocabulary.awaited[call.path] if call and is_text else []
    overtime, is_sweeping = divmod(rounds - free, 2) if awaited else (rounds - free, True)
    if not is_sweeping:
        return st.just({"content": awaited[overtime % len(awaited)]})
    return picked(lambda _: _reply(request, *_closing_tools(request, overtime), words, use))


def _quotes(run: Run, request: Request, call: Call | None, use: Use) -> bool:
    """A reply that quotes its prompt is long, new, and has each format that the prompt shows.

    It would break a rule, or leak a private key, through no fault of the graph's.
    """
    options, recording = run.options, run.recording
    is_free = not (request.output or request.tools or use.parsed or use.examples)
    is_watched = options.private or options.has_rules
    site = f"{recording.trace.turn}/{call.path if call else ''}/quotes"
    return (
        run.learnt.needs_unusual and is_free and not is_watched and recording.choose(site, _MOSTLY)
    )


def _rounds(earlier: Sequence[ModelCall], call: Call | None) -> int:
    """In how many earlier supersteps this node, and each one around it, has asked a model.

    Parallel branches share a superstep and a resume repeats one, so neither adds a round. A loop
    within one node has no supersteps, so there the calls are counted.
    """

    def key(level: Call) -> object:
        return level.parent and level.parent.task, level.node

    levels = {key(level): level.step for level in call.lineage} if call else {}
    theirs = [each.call.lineage if each.call else [] for each in earlier]
    steps = {(key(c), c.step) for each in theirs for c in each if c.step < levels.get(key(c), -1)}
    within_node = sum(each[-1:] == (call.lineage[-1:] if call else []) for each in theirs)
    return len(steps) + max(0, within_node + 1 - _FREE_CALLS_IN_A_NODE)


def _some_tools(request: Request, pick: Pick) -> Iterator[NamedSchema]:
    """Up to three. Each is picked just before its arguments, so that any call can shrink away."""
    if not request.tools or not (request.must_call or pick("tools", [False] * 2 + [True] * 5)):
        return
    called = False
    for place in range(3 if request.parallel else 0):
        tool = pick(f"tool {place}", [*[None] * len(request.tools), *request.tools])
        # A class among forced tools is the form of the final answer, which comes once and alone.
        if tool and not (request.must_call and is_a_class(tool.name)):
            called = True
            yield tool
    if not called:
        yield pick("tool", request.tools)


def _closing_tools(request: Request, overtime: int) -> tuple[list[NamedSchema], Pick]:
    """Text ends most loops. Some end on a certain tool, so every other turn tries the next one."""
    if not request.tools:
        return [], sweeping(overtime)
    if request.must_call:
        lap, place = divmod(overtime, len(request.tools))
        return [request.tools[-1 - place]], sweeping(lap)
    turn, calls = divmod(overtime, 2)
    return [sweeping(turn)("tool", request.tools)] * calls, sweeping(turn)


def _reply(
    request: Request, tools: Iterable[NamedSchema], pick: Pick, words: Sequence[str], use: Use
) -> Reply:
    calls = [
        {"name": tool.name, "args": value_for(tool, within(f"{n} {tool.name}", pick), words)}
        for n, tool in enumerate(tools)
    ]
    if calls:
        return {"tool_calls": calls}
    if form := request.output:
        return {"content": json.dumps(value_for(form, within(form.name, pick), words))}
    return {"content": _text(request, pick, words, use)}


def _text(request: Request, pick: Pick, words: Sequence[str], use: Use) -> str:
    """In the format that the prompt asks for and the code parses, or mostly if just one does."""
    described = prompts.json_in_prose(request.messages)
    agreed = use.parsed and prompts.speaks_of_json(request.messages)
    if agreed or ((use.parsed or described) and pick("json", [True, True, False])):
        value = value_for(described, within("json", pick), words) if described else {}
        return json.dumps(fitted(value, use.parsed, pick) if use.parsed else value)
    asked = prompts.texts_asked_for(request.messages) * 2
    return pick("text", use.examples or [*asked, *schema_scalars.texts("ok", [*words, "1"])])


def _declared_form(request: Request) -> NamedSchema | None:
    """The schema of a reply in text, from the call or from a parser's part of the prompt."""
    if request.output and request.output.schema:
        return request.output
    return prompts.parser_shape(request.messages)


def _fits(request: Request, reply: Reply) -> bool:
    tools = {tool.name: tool for tool in request.tools}
    if calls := reply.get("tool_calls"):
        valid = (c["name"] in tools and is_valid(tools[c["name"]], c["args"]) for c in calls)
        return (request.parallel or len(calls) == 1) and all(valid)
    form, content = request.output, reply["content"]
    if request.must_call or not isinstance(content, str if form else str | list):
        return False
    return not form or is_valid(form, json.loads(content))
