"""Take over LangChain's chat models, and read what they were asked in any provider's form."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from unittest.mock import patch

from langchain_core.globals import get_llm_cache
from langchain_core.language_models.chat_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_core.utils.function_calling import convert_to_openai_tool

from properties.classes import subclasses
from properties.compat.langchain import imitation
from properties.compat.langchain.providers import Provider

T = TypeVar("T")
Output = ChatResult | list[ChatGenerationChunk]

# LangChain drops its note of the structured output before the model sees it, so it is copied.
_STRUCTURE = "graphlaws_structure"
_CHARACTERS_PER_TOKEN = 4
_running_itself: ContextVar[object] = ContextVar("running_itself", default=None)


@dataclass(frozen=True)
class NamedSchema:
    """A named JSON Schema, with the class that it came from where that is known."""

    name: str
    schema: dict[str, Any]
    source: type | None = None
    description: str = ""


@dataclass(frozen=True)
class Request:
    """What a model may reply. An `output` with an empty schema stands for any JSON object.

    A `structured` reply goes to the client's own parser.
    """

    messages: tuple[BaseMessage, ...]
    tools: tuple[NamedSchema, ...]
    must_call: bool
    parallel: bool
    output: NamedSchema | None
    structured: bool = False
    provider: Provider = field(default_factory=Provider, compare=False)


@contextmanager
def subclasses_taken_over(base: Any, take_over: Callable[[type], None]) -> Iterator[None]:
    """Call `take_over` on each subclass of `base` that there is, and on each that is made."""

    def on_subclass(cls: Any, /, **options: Any) -> None:
        super(base, cls).__init_subclass__(**options)
        take_over(cls)

    for cls in subclasses(base):
        take_over(cls)
    with patch.object(base, "__init_subclass__", classmethod(on_subclass)):
        yield


@dataclass(frozen=True)
class ChatCall:
    """A call of one of the four methods that a chat model implements."""

    model: BaseChatModel
    method: str
    messages: list[BaseMessage]
    options: dict[str, Any]

    def request(self) -> Request:
        options = self._all_options()
        provider = Provider.of(self.model, options)
        return replace(read_request(self.messages, options), provider=provider)

    def imitate(self, reply: AIMessage) -> Output:
        """What a client of no particular provider would make of the reply."""
        message = imitation.as_sent(reply, self._all_options().get("response_format"))
        if self.method.endswith("stream"):
            return [ChatGenerationChunk(message=chunk) for chunk in imitation.chunks(message)]
        return ChatResult(generations=[ChatGeneration(message=message)])

    @property
    def has_sync_twin(self) -> bool:
        """Whether the sync method does the same: no subclass has changed just the async one."""
        names = {self.method, self._sync_method}
        first = next(cls for cls in type(self.model).__mro__ if names & vars(cls).keys())
        return self._sync_method in vars(first)

    def run_client(self) -> Output:
        """Call the model's own method. It is always the sync one, so that no other task cuts in."""
        options = {name: value for name, value in self.options.items() if name != _STRUCTURE}
        token = _running_itself.set(self.model)
        try:
            output = getattr(self.model, self._sync_method)(self.messages, **options)
            return output if isinstance(output, ChatResult) else list(output)
        finally:
            _running_itself.reset(token)

    @property
    def _sync_method(self) -> str:
        return self.method.replace("_a", "_", 1)

    def _all_options(self) -> dict[str, Any]:
        options = {**(getattr(self.model, "model_kwargs", None) or {}), **self.options}
        options.setdefault("format", getattr(self.model, "format", None))  # Ollama's JSON mode
        return options


def models_answered_by(answer: Callable[[Request], AIMessage]) -> AbstractContextManager[None]:
    """Have `answer` reply for every chat model. No client runs."""
    return models_handled_by(lambda call: call.imitate(answer(call.request())))


def methods_answered_by(answer: Callable[[Request], AIMessage]) -> dict[str, Callable[..., Any]]:
    """The methods that a chat model implements, by their names."""
    return _methods(lambda call: call.imitate(answer(call.request())))


@contextmanager
def models_handled_by(handle: Callable[[ChatCall], Output]) -> Iterator[None]:
    """Have `handle` take the calls of every chat model, whether its class exists yet or not.

    Each class is patched itself, because every way to call a model ends in its own methods.
    """
    # Counting tokens downloads a vocabulary or asks the provider.
    counters: dict[str, Callable[..., Any]] = {
        "get_token_ids": _token_ids,
        "get_num_tokens": lambda model, text: len(_token_ids(model, text)),
        "get_num_tokens_from_messages": _token_count,
    }
    methods, ours = _methods(handle) | counters, set[object]()
    with ExitStack() as undo:

        def put(owner: type, name: str, value: object) -> None:
            ours.add(value)
            undo.enter_context(patch.object(owner, name, value))

        def take_over(cls: type) -> None:
            if inspect.isfunction(bind_tools := vars(cls).get("bind_tools")):
                put(cls, "bind_tools", _keeping_tools(bind_tools))
            for name, method in methods.items():
                own = getattr(cls, name)
                if own not in ours and own is not getattr(BaseChatModel, name):
                    put(cls, name, method if name in counters else _in_place_of(own, method))

        for name, counter in counters.items():
            put(BaseChatModel, name, counter)
        for name in ("generate", "agenerate", "stream", "astream"):
            put(BaseChatModel, name, _keeping_structure(getattr(BaseChatModel, name)))
        for name in ("_generate_with_cache", "_agenerate_with_cache"):
            put(BaseChatModel, name, _without_cache(getattr(BaseChatModel, name)))
        put(InMemoryRateLimiter, "_consume", lambda _: True)
        with subclasses_taken_over(BaseChatModel, take_over):
            yield


def _in_place_of(own: Callable[..., T], method: Callable[..., T]) -> Callable[..., T]:
    def call(model: BaseChatModel, /, *args: Any, **options: Any) -> T:
        return (own if _running_itself.get() is model else method)(model, *args, **options)

    return call


def _keeping_tools(bind_tools: Callable[..., Any]) -> Callable[..., Any]:
    """A fake model often returns itself, since its script knows the tools. Our replies do not."""

    @functools.wraps(bind_tools)
    def call(model: BaseChatModel, /, *args: Any, **options: Any) -> Any:
        bound = bind_tools(model, *args, **options)
        tools = args[0] if args else options.get("tools")
        if bound is not model or not tools:
            return bound
        return model.bind(tools=list(tools), tool_choice=options.get("tool_choice"))

    return call


def _keeping_structure(method: Callable[..., T]) -> Callable[..., T]:
    @functools.wraps(method)
    def call(*args: Any, **options: Any) -> T:
        if note := options.get("ls_structured_output_format"):
            options[_STRUCTURE] = note.get("schema")
        return method(*args, **options)

    return call


def _without_cache(method: Callable[..., T]) -> Callable[..., T]:
    """The user's cache must neither answer a call nor keep a generated reply."""

    @functools.wraps(method)
    def call(model: BaseChatModel, /, *args: Any, **options: Any) -> T:
        if model.cache is not None or get_llm_cache() is not None:
            model = model.model_copy(update={"cache": False})
        return method(model, *args, **options)

    return call


def _token_ids(_: BaseChatModel, text: str) -> list[int]:
    return list(range(0, len(text), _CHARACTERS_PER_TOKEN))


def _token_count(_: BaseChatModel, messages: list[BaseMessage], *__: Any, **___: Any) -> int:
    return sum(1 + len(str(message.content)) // _CHARACTERS_PER_TOKEN for message in messages)


def _methods(handle: Callable[[ChatCall], Any]) -> dict[str, Callable[..., Any]]:
    def generate(model: BaseChatModel, messages: Any, *_: Any, **options: Any) -> Any:
        return handle(ChatCall(model, "_generate", messages, options))

    async def agenerate(model: BaseChatModel, messages: Any, *_: Any, **options: Any) -> Any:
        return handle(ChatCall(model, "_agenerate", messages, options))

    def stream(model: BaseChatModel, messages: Any, *_: Any, **options: Any) -> Iterator[Any]:
        yield from handle(ChatCall(model, "_stream", messages, options))

    async def astream(
        model: BaseChatModel, messages: Any, *_: Any, **options: Any
    ) -> AsyncIterator[Any]:
        for chunk in handle(ChatCall(model, "_astream", messages, options)):
            yield chunk

    return {"_generate": generate, "_agenerate": agenerate, "_stream": stream, "_astream": astream}


def read_request(messages: list[BaseMessage], options: Mapping[str, Any]) -> Request:
    tools = [form for tool in options.get("tools") or () for form in _tool_shapes(tool)]
    choice, structure = options.get("tool_choice"), options.get(_STRUCTURE)
    said = set(_strings(choice)) if choice is not True else {"any"}
    said |= {"any"} if choice == {"any": {}} else set()  # Bedrock's form
    named = [tool for tool in tools if tool.name in said]
    output = _output_shape(options)
    if output and _is_strict(options.get("response_format")):
        output = replace(output, schema=_all_required(output.schema))
    # Structured output by a tool that the provider cannot force still means that tool.
    structured = structure is not None and output is None and len(tools) == 1
    if "none" in said and not named:
        tools = []
    serial = (
        options.get("parallel_tool_calls") is False
        or (isinstance(choice, Mapping) and choice.get("disable_parallel_tool_use"))
        or len(named) == 1
    )
    forced = bool(said & {"any", "required"}) or (bool(named) and "auto" not in said)
    return Request(
        messages=tuple(messages),
        tools=tuple(named or tools),
        must_call=bool(tools) and (forced or structured),
        parallel=not (serial or structured),
        output=output,
        structured=structure is not None or output is not None,
    )


def _is_strict(form: Any) -> bool:
    """OpenAI's SDK sends a class as a strict schema."""
    spec = form.get("json_schema", {}) if isinstance(form, Mapping) else {}
    return isinstance(form, type) or bool(spec.get("strict"))


def _all_required(part: Any) -> Any:
    """Under a strict schema the model fills every field, whatever its default."""
    if not isinstance(part, dict):
        return [_all_required(each) for each in part] if isinstance(part, list) else part
    required = (
        {"required": list(part["properties"])}
        if part.get("type") == "object" and "properties" in part
        else {}
    )
    return {key: _all_required(value) for key, value in part.items()} | required


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(part)


def _tool_shapes(tool: Any) -> list[NamedSchema]:
    """Nothing for a tool that the provider runs itself, such as web search."""
    if not isinstance(tool, Mapping):
        return _tool_shapes(convert_to_openai_tool(tool))
    if "function_declarations" in tool:
        return [form for each in tool["function_declarations"] for form in _tool_shapes(each)]
    spec = tool.get("function", tool)
    schema = spec.get("parameters", spec.get("input_schema"))
    if "name" not in spec or (schema is None and tool.get("type", "function") != "function"):
        return []
    schema = {"type": "object", **(schema or {"properties": {}})}
    return [NamedSchema(spec["name"], schema, description=spec.get("description") or "")]


def _output_shape(options: Mapping[str, Any]) -> NamedSchema | None:
    """The JSON that the reply's text has to be."""
    nested = (options.get(name) for name in ("output_config", "text"))
    forms = [
        *(options.get(name) for name in ("response_format", "output_format", "format")),
        *(holder.get("format") for holder in nested if isinstance(holder, Mapping)),
        options.get("response_json_schema") or options.get("response_schema"),
    ]
    forms = [form for form in forms if form and form != {"type": "text"}]
    structure = options.get(_STRUCTURE)
    if not forms and (structure is None or options.get("tools")):
        return None
    # A class says most. The note comes next, since providers strip constraints from a schema.
    known = sorted([structure, *forms], key=lambda form: not isinstance(form, type))
    return next(filter(None, map(_shape_of, known)), NamedSchema("", {}))


def _shape_of(form: Any) -> NamedSchema | None:
    if isinstance(form, type):
        return _class_shape(form)
    if not isinstance(form, Mapping):
        return None
    spec = form.get("json_schema") or form.get("function") or form
    for key in ("schema", "parameters", "input_schema"):
        if key in spec:
            return NamedSchema(spec.get("name") or spec[key].get("title", ""), spec[key])
    described = spec.keys() & {"properties", "items", "anyOf", "oneOf", "$ref"}
    return NamedSchema(spec.get("title", ""), dict(spec)) if described else None


@functools.lru_cache(maxsize=256)
def _class_shape(cls: Any) -> NamedSchema:
    if hasattr(cls, "model_json_schema"):
        return NamedSchema(cls.__name__, cls.model_json_schema(), cls)
    return _tool_shapes(cls)[0]
