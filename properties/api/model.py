"""The audit's stand-in model, for users' own tests."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import tool_call
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import BaseModel, PrivateAttr
from pydantic_core import to_jsonable_python

from properties.audit.core.case import Case
from properties.audit.core.knowledge import Knowledge
from properties.audit.core.options import Options
from properties.audit.core.process import Process
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.stand_ins import models
from properties.compat.hypothesis import isolated_generation
from properties.compat.langchain import chat_models
from properties.compat.langchain.chat_models import NamedSchema, Request
from properties.compat.langchain.plain_model import PlainModel
from properties.errors import UsageError
from properties.isolation.guard import Guard
from properties.safe_values import safe_repr

# Generation changes settings that all of Hypothesis shares.
_ONE_AT_A_TIME = threading.RLock()


class StandInModel(PlainModel):
    """A chat model that needs no provider. It gives its `replies` in turn.

    A reply is a text; `{"tool": name, "args": {...}}`, or a list of those; a dict or a Pydantic
    object, as structured output; an `AIMessage`; an exception to raise; or a function from the
    messages to any of these. Once they are used up it generates replies from `seed`, and with no
    seed it raises. `calls` has the messages of each call so far.
    """

    _script: list[Any] = PrivateAttr()
    _seed: int | None = PrivateAttr(None)
    _computed: dict[int, Any] = PrivateAttr(default_factory=dict)
    _calls: list[list[BaseMessage]] = PrivateAttr(default_factory=list)
    _run: Run | None = PrivateAttr(None)

    def __init__(
        self, replies: Iterable[Any] | None = None, *, seed: int | None = None, **fields: Any
    ) -> None:
        if isinstance(replies, str | Mapping | BaseModel):
            raise UsageError("StandInModel takes a list of replies, not one reply.")
        super().__init__(**{"cache": False, **fields})
        self._script = list(replies or ())
        if seed is not None or replies is None:
            self._seed = seed or 0
            recording = Recording(Case({}, seed or 0))
            process, learnt = Process(Guard(0), Path()), Knowledge(lambda word: False)
            self._run = Run(Options(seed=seed or 0), process, learnt, recording, is_import=False)

    @property
    def calls(self) -> list[list[BaseMessage]]:
        return list(self._calls)

    def as_code(self) -> str:
        """Python that makes a model which replies as this one has.

        A function in the script is written as what it gave. One that was never reached ends it.
        """
        replies = []
        for number, scripted in enumerate(self._script, 1):
            reply = self._computed.get(number, scripted)
            if isinstance(reply, type):
                replies.append(reply.__name__)
            elif isinstance(reply, BaseModel) and not isinstance(reply, AIMessage):
                replies.append(repr(to_jsonable_python(reply)))
            elif callable(reply):
                break
            else:
                replies.append(repr(reply))
        seed = "" if self._seed is None else f", seed={self._seed}"
        return f"StandInModel([{', '.join(replies)}]{seed})"

    def everywhere(self) -> AbstractContextManager[None]:
        """Within it, this model answers for every chat model, so no code has to be handed it."""
        return chat_models.models_answered_by(self._answer)

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        result: ChatResult = self._method("_generate")(self, messages, **options)
        return result

    def _stream(
        self, messages: list[BaseMessage], *_: Any, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        yield from self._method("_stream")(self, messages, **options)

    def _method(self, name: str) -> Callable[..., Any]:
        return chat_models.methods_answered_by(self._answer)[name]

    def _answer(self, request: Request) -> AIMessage:
        with _ONE_AT_A_TIME:
            self._calls.append([each.model_copy() for each in request.messages])
            number = len(self._calls)
            if number > len(self._script):
                if self._run is None:
                    raise AssertionError(
                        f"Call {number} of the model has no reply: its script has {number - 1}. "
                        "Add one, or give a seed to generate the rest."
                    )
                with isolated_generation():
                    return models.answer(self._run, request).reply
        reply = self._script[number - 1]
        if callable(reply) and not isinstance(reply, type):
            reply = self._computed[number] = reply(list(request.messages))
        if isinstance(reply, BaseException) or (
            isinstance(reply, type) and issubclass(reply, BaseException)
        ):
            raise reply
        return _message(reply, request, number)


def _message(reply: Any, request: Request, number: int) -> AIMessage:
    """A script that no provider could follow proves nothing. Only an `AIMessage` is not checked."""
    if isinstance(reply, AIMessage):
        return reply

    def refusal(why: str) -> AssertionError:
        return AssertionError(f"Reply {number} of the script, {safe_repr(reply)}, {why}")

    def checked(form: NamedSchema, value: Any) -> Any:
        value = to_jsonable_python(value)
        if error := best_match(Draft202012Validator(form.schema).iter_errors(value)):
            raise refusal(f"does not fit {form.name or 'the schema'}: {error.message}.")
        return value

    tools = {tool.name: tool for tool in request.tools}
    offered = ", ".join(tools) or "no tools"
    forced = request.tools[0] if request.must_call and len(tools) == 1 else None
    form = request.output or forced
    listed = reply if isinstance(reply, list) and reply else [reply]
    if all(_is_tool_call(each, form) for each in listed):
        calls = [(each["tool"], each.get("args", {})) for each in listed]
    elif isinstance(reply, str) and not request.must_call:
        return AIMessage(reply)
    elif isinstance(reply, BaseModel) and type(reply).__name__ in tools:
        calls = [(type(reply).__name__, reply)]
    elif forced and not isinstance(reply, str):
        calls = [(forced.name, reply)]
    elif request.must_call:
        raise refusal(f"is no call of a tool, but the model was told to call one of: {offered}.")
    elif isinstance(reply, Mapping | BaseModel | list):
        value = checked(request.output or NamedSchema("", {}), reply)
        return AIMessage(json.dumps(value, ensure_ascii=False))
    else:
        raise refusal("is not a text, a tool call, structured output, a message or an exception.")
    made = []
    for place, (name, arguments) in enumerate(calls):
        if name not in tools:
            raise refusal(f"calls {name!r}, but the model was given {offered}.")
        arguments = checked(tools[name], arguments)
        made.append(tool_call(name=name, args=arguments, id=f"call_{number}_{place}"))
    return AIMessage("", tool_calls=made)


def _is_tool_call(reply: Any, form: NamedSchema | None) -> bool:
    """Unless the output that is asked for has itself a field `tool`."""
    if not isinstance(reply, Mapping) or "tool" not in reply or reply.keys() - {"tool", "args"}:
        return False
    return not form or "tool" not in form.schema.get("properties", ())
