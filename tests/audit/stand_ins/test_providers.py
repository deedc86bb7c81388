"""Every way to call a real provider's model is answered, and none reaches the provider."""

import asyncio
import functools
import json
import operator
import os
from typing import Literal

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.caches import InMemoryCache
from langchain_core.globals import set_llm_cache
from langchain_core.language_models.chat_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, trim_messages
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_core.tools import BaseTool, tool
from pydantic import BaseModel, field_validator
from typing_extensions import TypedDict

from tests.audit.stand_ins.helpers import offline, over_seeds

PROVIDERS = ["openai", "responses", "anthropic"]


class Verdict(BaseModel):
    """A verdict."""

    grade: Literal["pass", "fail"]
    contact: str

    @field_validator("contact")
    @classmethod
    def is_address(cls, value):
        assert "@" in value
        return value


class Plain(TypedDict):
    """A count."""

    count: int


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b


@tool
def clock() -> str:
    """Tell the time."""
    return "noon"


async def _gathered(runnable):
    return [chunk async for chunk in runnable.astream("Hello")]


def _joined(chunks):
    return functools.reduce(operator.add, chunks) if hasattr(chunks[0], "content") else chunks[-1]


WAYS = {
    "invoke": lambda runnable: runnable.invoke("Hello"),
    "ainvoke": lambda runnable: asyncio.run(runnable.ainvoke("Hello")),
    "stream": lambda runnable: _joined(list(runnable.stream("Hello"))),
    "astream": lambda runnable: _joined(asyncio.run(_gathered(runnable))),
}


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_model_made_beforehand_gives_text_tools_and_structure(connect, provider, way):
    model = connect(provider, api_key="unused")
    methods = ["function_calling", "json_schema", "json_mode"]
    structured = [
        model.with_structured_output(Verdict, method=method)
        for method in (methods[:1] if provider == "anthropic" else methods)
    ]
    bound = model.bind_tools([add], tool_choice="add")
    with offline():
        content = way(model).content
        assert (content[0]["text"] if provider == "responses" else content) == "ok"
        [call] = way(bound).tool_calls
        assert (call["name"], call["args"]) == ("add", {"a": 0, "b": 0})
        for runnable in structured:
            assert way(runnable) == Verdict(grade="pass", contact="user@example.com")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("method", ["function_calling", "json_schema", "json_mode"])
@pytest.mark.filterwarnings("ignore:Unrecognized structured output method")
def test_every_kind_of_schema_with_the_raw_message(stand_ins, connect, provider, method):
    model = connect(provider)
    schema = {"title": "Count", "description": "", "type": "object", "required": ["count"]}
    schema["properties"] = {"count": {"type": "integer"}}
    for kind in (Plain, schema):
        result = model.with_structured_output(kind, method=method, include_raw=True).invoke("Hi")
        assert (result["parsed"], result["parsing_error"]) == ({"count": 0}, None)
    checked = model.with_structured_output(Verdict, method=method)
    verdicts = over_seeds(lambda: checked.invoke("Hi"), count=15)
    assert {verdict.grade for verdict in verdicts} == {"pass", "fail"}


def test_a_class_whose_fields_are_all_optional(model):
    class Notes(BaseModel):
        text: str | None = None

    assert model.with_structured_output(Notes, method="json_schema").invoke("Hi") == Notes()


def test_json_that_only_the_prompt_describes(model):
    parser = PydanticOutputParser(pydantic_object=Verdict)
    assert (model | parser).invoke(parser.get_format_instructions()).grade == "pass"
    assert model.invoke("Here is the output schema:\n```\n{broken}\n```").content == "ok"
    loose = model.bind(response_format={"type": "json_object"})
    assert json.loads(loose.invoke('Give {"score": ...}').content) == {"score": "text"}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_tool_choice_and_parallel_calls_are_honoured(stand_ins, connect, provider):
    model = connect(provider)

    def called(**options):
        bound = model.bind_tools([add, clock], **options)
        replies = over_seeds(lambda: bound.invoke("Hi").tool_calls, count=50)
        return {len(calls) for calls in replies}, {c["name"] for calls in replies for c in calls}

    assert called() == ({0, 1, 2, 3}, {"add", "clock"})
    assert called(tool_choice="any") == ({1, 2, 3}, {"add", "clock"})
    assert called(tool_choice="clock") == ({1}, {"clock"})
    assert called(parallel_tool_calls=False) == ({0, 1}, {"add", "clock"})
    assert called(tool_choice={"type": "none"}) == ({0}, set())


@pytest.mark.parametrize(
    ("tools", "names"),
    [
        ([{"type": "web_search_preview"}, {"type": "bash_20250124", "name": "bash"}], set()),
        ([{"type": "function", "name": "flat", "parameters": {"properties": {}}}], {"flat"}),
        ([{"function_declarations": [{"name": "declared"}]}], {"declared"}),
        ([add], {"add"}),
    ],
)
def test_other_forms_of_tools(model, tools, names):
    replies = over_seeds(lambda: model.invoke("Hi", tools=tools), count=8)
    assert {call["name"] for reply in replies for call in reply.tool_calls} == names


def test_wrapped_and_configurable_models(model, provider_url):
    late = init_chat_model(base_url=provider_url, max_retries=0, timeout=1)
    config = {"configurable": {"model": "anthropic:claude-sonnet-4-5"}}
    assert late.with_structured_output(Plain).invoke("Hi", config) == {"count": 0}
    assert model.with_retry().with_fallbacks([model]).invoke("Hi").content == "ok"
    assert [reply.content for reply in model.batch(["a", "b"])] == ["ok", "ok"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_tokens_are_counted_offline(stand_ins, connect, provider):
    model = connect(provider)
    messages = [HumanMessage("long " * 100), HumanMessage("short")]
    assert trim_messages(messages, max_tokens=20, token_counter=model) == messages[1:]
    assert model.get_num_tokens("12345678") == 2


def test_the_cache_and_the_rate_limiter_are_left_out(stand_ins, connect):
    cache, limiter = InMemoryCache(), InMemoryRateLimiter(requests_per_second=5)
    model = connect(rate_limiter=limiter)
    set_llm_cache(cache)
    try:
        assert len(set(over_seeds(lambda: model.invoke("Hi").content, count=15))) > 1
    finally:
        set_llm_cache(None)
    assert (cache._cache, limiter.last) == ({}, None)


def test_everything_is_put_back_after_an_exception(connect, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "mine")
    classes = [BaseChatModel, BaseTool, InMemoryRateLimiter, type(connect(api_key="unused"))]
    before = [dict(vars(cls)) for cls in classes], dict(os.environ)
    with pytest.raises(KeyError), offline():

        class Own(BaseChatModel):
            _llm_type = property(lambda _: "own")
            format: str = "json"

            def _generate(self, messages, stop=None):
                return ChatResult(generations=[ChatGeneration(message=AIMessage("real"))])

        assert Own().invoke("Hi").content == "{}"
        assert os.environ["OPENAI_API_KEY"] and os.environ["ANTHROPIC_API_KEY"] == "mine"
        raise KeyError
    assert ([dict(vars(cls)) for cls in classes], dict(os.environ)) == before
    assert Own().invoke("Hi").content == "real"
    assert add.invoke({"a": 2, "b": 3}) == 5
