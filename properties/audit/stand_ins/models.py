"""Stand in for a chat model: turn a request and a script into a reply."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import ToolCall, tool_call

from properties.audit.generate import schema_scalars
from properties.audit.generate.from_schema import NoValidValue, value_for
from properties.audit.stand_ins import prompts
from properties.audit.stand_ins.play import CALL_ID_PREFIX, ModelCall, Play
from properties.audit.stand_ins.script import Choose, Script, digest, scripted, sweeping
from properties.compat.langchain.chat_models import Level, NamedSchema, Request, running_nodes

T = TypeVar("T")

_FREE_ROUNDS = 3
_STUBBORN_ROUNDS = 6
_FREE_CALLS_IN_A_NODE = 100


class ScriptedModel:
    """Replies for one run. The script rules a loop's first rounds, then a sweep seeks its exit."""

    def __init__(self, script: Script, words: Sequence[str], play: Play) -> None:
        self.script, self.words, self.play = script, words, play
        self.tools_seen: dict[str, NamedSchema] = {}
        self._supersteps: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._calls: Counter[str] = Counter()
        self._lock = threading.Lock()

    def reply(self, request: Request) -> AIMessage:
        levels = running_nodes()
        node = "/".join(level.node for level in levels)
        prompt = prompts.fingerprint(request.messages)
        rounds = (*self._rounds(levels), prompts.tool_turns(request.messages))
        clock = max(sum(rounds[:-1]), rounds[-1])
        self.tools_seen.update((tool.name, tool) for tool in request.tools)
        self.play.kept_looping |= clock >= _FREE_ROUNDS

        # Now and then the model repeats itself, to reach what a graph does when retries run out.
        stubborn = scripted(self.script, node, 0)("stubborn", [False] * 4 + [True])
        overtime = clock - (_STUBBORN_ROUNDS if stubborn else _FREE_ROUNDS)
        choose = scripted(self.script, node, prompt, 0 if stubborn else clock)
        words = prompts.weighted_words(request.messages, self.words)
        site = (node, rounds, prompt)
        try:
            if overtime < 0:
                tools = _scripted_tools(request, choose)
            else:
                tools, choose = _closing_tools(request, overtime)
            calls = [
                _call(tool, _within(f"{place} {tool.name}", choose), words, digest(site, place))
                for place, tool in enumerate(tools)
            ]
            content = "" if calls else _content(request, choose, words)
        except NoValidValue as error:
            self.play.gave_up = str(error)
            raise
        reply = AIMessage(content=content, tool_calls=calls)
        prompted = tuple(message.model_copy() for message in request.messages)
        self.play.events.append(ModelCall(node, prompted, reply))
        return reply

    def _rounds(self, levels: Sequence[Level]) -> list[int]:
        """For each enclosing node, in how many earlier supersteps it has asked a model.

        Parallel branches share a superstep and a resume repeats one, so neither adds a round.
        """
        rounds = []
        with self._lock:
            for level in levels:
                seen = self._supersteps[level.scope, level.node]
                if level.superstep not in seen:
                    seen.append(level.superstep)
                rounds.append(seen.index(level.superstep))
            # A loop within one node has no supersteps to count.
            task = levels[0].task if levels else ""
            self._calls[task] += 1
            return [*rounds, max(0, self._calls[task] - _FREE_CALLS_IN_A_NODE)]


def _within(prefix: str, choose: Choose) -> Choose:
    def inner(name: str, options: Sequence[T]) -> T:
        return choose(f"{prefix}{name}", options)

    return inner


def _scripted_tools(request: Request, choose: Choose) -> list[NamedSchema]:
    if not request.tools:
        return []
    count = choose("calls", [1, 1, 1, 2, 3] if request.must_call else [0, 0, 1, 1, 2, 2, 3])
    count = count if request.parallel else min(count, 1)
    tools = [_tool(request, f"tool {place}", choose) for place in range(count)]
    # A class among forced tools is the form of the final answer, which comes once and alone.
    answers = [tool for tool in tools if request.must_call and tool.name[:1].isupper()]
    return answers[:1] or tools


def _closing_tools(request: Request, overtime: int) -> tuple[list[NamedSchema], Choose]:
    """Text ends most loops. Some end on a certain tool, so every other turn tries the next one."""
    if not request.tools:
        return [], sweeping(overtime)
    if request.must_call:
        lap, place = divmod(overtime, len(request.tools))
        return [request.tools[-1 - place]], sweeping(lap)
    turn, calls = divmod(overtime, 2)
    return [_tool(request, "tool", sweeping(turn))] * calls, sweeping(turn)


def _tool(request: Request, decision: str, choose: Choose) -> NamedSchema:
    return request.tools[choose(decision, range(len(request.tools)))]


def _call(tool: NamedSchema, choose: Choose, words: Sequence[str], number: int) -> ToolCall:
    arguments = value_for(tool, choose, words)
    return tool_call(name=tool.name, args=arguments, id=f"{CALL_ID_PREFIX}{number:016x}")


def _content(request: Request, choose: Choose, words: Sequence[str]) -> str:
    form = request.output
    if form is None or not form.schema:
        described = prompts.described_shape(request.messages) if form else None
        form = prompts.parser_shape(request.messages) or described
    if form is None:
        return choose("text", schema_scalars.texts("ok", [*words, "1"]))
    return json.dumps(value_for(form, _within(form.name, choose), words))
