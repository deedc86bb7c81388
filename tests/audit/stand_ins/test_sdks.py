"""The providers' own SDKs, embeddings, vector stores and loaders, all pointed at a listener."""

import json
import sys
from collections import UserList
from numbers import Real
from types import ModuleType, SimpleNamespace

import anthropic
import langsmith
import openai
import pytest
import requests
from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.runnables import RunnableParallel
from langchain_openai import OpenAIEmbeddings
from pydantic import BaseModel

from tests.audit.support import acting, brief, flawless

pytestmark = pytest.mark.any_langgraph

ASK = {"model": "any", "messages": [{"role": "user", "content": "Hello"}]}
SCHEMA = {"type": "object", "properties": {"n": {"const": 7}}, "required": ["n"]}


class Verdict(BaseModel):
    fine: bool
    reason: str = "none given"


def test_openai(provider_url):
    def ask():
        client = openai.OpenAI(base_url=provider_url)
        chat, function = client.chat.completions, {"name": "count", "parameters": SCHEMA}
        tools = [{"type": "function", "function": function}]
        [call, *_] = (
            chat.create(**ASK, tools=tools, tool_choice="required").choices[0].message.tool_calls
        )
        older = chat.create(**ASK, functions=[function], function_call={"name": "count"})
        for each in (call.function, older.choices[0].message.function_call):
            assert json.loads(each.arguments) == {"n": 7}
        parsed = chat.parse(**ASK, response_format=Verdict).choices[0].message.parsed
        assert parsed.model_fields_set == {"fine", "reason"}
        assert [type(c.choices[0].delta.content) for c in chat.create(**ASK, stream=True)] == [str]
        assert client.responses.parse(model="any", input="Hi", text_format=Verdict).output_parsed
        assert [*client.responses.create(model="any", input="Hi", stream=True)][-1].response.output
        assert (
            len(client.embeddings.create(model="any", input="a", dimensions=5).data[0].embedding)
            == 5
        )

    assert flawless(brief(acting(ask), examples=3, faults=True))


def test_anthropic(provider_url):
    async def ask():
        messages = anthropic.AsyncAnthropic(base_url=provider_url).messages
        forced = {
            "tools": [{"name": "count", "input_schema": SCHEMA}],
            "tool_choice": {"type": "any"},
        }
        assert (await messages.create(**ASK, max_tokens=9, system="Be brief")).content[
            0
        ].type == "text"
        async with messages.stream(**ASK, max_tokens=9, **forced) as stream:
            assert (await stream.get_final_message()).content[0].input == {"n": 7}

    assert flawless(brief(acting(ask), examples=3, faults=True))


def test_gemini_and_ollama_over_plain_http(provider_url):
    def ask():
        config = {"responseSchema": {**SCHEMA, "type": "OBJECT"}}
        body = {"contents": [{"parts": [{"text": "Hi"}]}], "generationConfig": config}
        body["tools"] = [{"googleSearch": {}}]
        [said] = requests.post(f"{provider_url}/m:generateContent", json=body).json()["candidates"]
        assert said["content"]["parts"] == [{"text": '{"n": 7}'}] and said["groundingMetadata"]
        reply = requests.post(f"{provider_url}/api/chat", json={**ASK, "format": SCHEMA}).json()
        assert reply["message"]["content"] == '{"n": 7}'

    assert flawless(brief(acting(ask), examples=3))


SHELF = """
    from langchain_core.document_loaders import BaseLoader
    from langchain_core.vectorstores import VectorStore

    def never(*_, **__):
        raise AssertionError("never run")

    class Pages(BaseLoader):
        __init__ = lazy_load = never

    class Shelf(VectorStore):
        __init__ = similarity_search = similarity_search_with_score = persist = never
        from_texts = classmethod(never)
"""


def test_a_rag_pipeline_runs_through(install, provider_url):
    counts, shelf = UserList(), install("shelf", SHELF)

    def build():
        import tiktoken

        embeddings = OpenAIEmbeddings(base_url=provider_url)
        assert embeddings.embed_query("a") == embeddings.embed_documents(["a", "b"])[0]
        assert len(tiktoken.get_encoding("cl100k_base").encode("abc")) == 3
        store = shelf.Shelf.from_documents(shelf.Pages("absent.pdf").load(), embeddings)
        search = RunnableParallel(found=store.as_retriever())

        async def retrieve():
            found = (await search.ainvoke("lamps"))["found"]
            counts.append(len(found))
            assert all(type(each) is Document for each in found)
            scores = [score for _, score in store.similarity_search_with_score("lamps")]
            assert isinstance(sum([each.metadata["page"] + 1 for each in found] + scores), Real)
            store.persist()
            store._collection.count()
            return [page async for page in shelf.Pages().alazy_load()]

        return acting(retrieve)

    assert flawless(brief(build, examples=25, ignore=["non-blocking"])) and set(counts) >= {0, 2}


def test_a_stub_for_an_inherited_method_builds_its_type():
    class Own(BaseLoader):
        pass

    def read():
        assert Own().load() == [Document("given")]

    stubs = {"langchain_core.document_loaders.BaseLoader.load": [{"page_content": "given"}]}
    assert flawless(brief(acting(read), stubs=stubs))


def test_a_prompt_from_the_hub(provider_url):
    def ask():
        prompt = langsmith.Client(api_url=provider_url, auto_batch_tracing=False).pull_prompt("a/b")
        assert "lamp" in prompt.invoke({"any": "lamp"}).to_string()

    assert flawless(brief(acting(ask), examples=2))


def test_chromas_default_model_is_not_downloaded(monkeypatch):
    class Model:
        def __call__(self, input):
            raise ConnectionError

    name = "chromadb.utils.embedding_functions.onnx_mini_lm_l6_v2"
    monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
    module.ONNXMiniLM_L6_V2 = Model

    def embed():
        first, second = Model()(input=["a", "b"])
        assert len(first) == 384 and first != second

    assert flawless(brief(acting(embed), examples=2))


def test_a_checkpointers_tables_are_not_set_up(monkeypatch):
    class Saver:
        def setup(self):
            raise AssertionError("never run")

    monkeypatch.setitem(sys.modules, "langgraph.checkpoint.postgres", SimpleNamespace(Saver=Saver))
    assert flawless(brief(acting(lambda: Saver().setup()), examples=1))
