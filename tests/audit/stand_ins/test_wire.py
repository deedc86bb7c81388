"""The providers' own LangChain clients run, and are answered at the transport."""

import functools
import operator
import socket

import pytest
import requests
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from properties.audit.core import faults
from properties.audit.core.events import ModelCall
from properties.audit.stand_ins import wire
from properties.compat.langchain.chat_models import ChatCall
from tests.audit.stand_ins.helpers import case, offline, recording, running
from tests.audit.support import acting, brief, chain, current_only, keys, only

THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2048}
LATE_SYSTEM = [SystemMessage("Be brief."), HumanMessage("Hi"), SystemMessage("Be kind.")]
OTHERS = {
    "groq": ("langchain_groq", "ChatGroq", {"model": "llama", "api_key": "unused"}),
    "ollama": ("langchain_ollama", "ChatOllama", {"model": "qwen", "reasoning": True}),
    "gemini": (
        "langchain_google_genai",
        "ChatGoogleGenerativeAI",
        {"model": "gemini-3-pro", "api_key": "unused", "include_thoughts": True},
    ),
}


def in_bulk(*values):
    """Each package that is loaded makes every later audit in the process slower to start."""
    return pytest.param(*values, marks=pytest.mark.bulk)


@pytest.fixture
def make(connect, provider_url):
    def make(provider, **options):
        if provider not in OTHERS:
            return connect(provider, api_key="unused", **options)
        package, name, usual = OTHERS[provider]
        return getattr(pytest.importorskip(package), name)(base_url=provider_url, **usual)

    return make


@pytest.fixture(scope="class")
def shared_stand_ins():
    with offline():
        yield


@tool
def add(a: int) -> int:
    """Add."""
    return a


def invoked(runnable):
    return runnable.invoke("Hi")


def streamed(runnable):
    return functools.reduce(operator.add, runnable.stream("Hi"))


@pytest.mark.usefixtures("shared_stand_ins")
class TestReplies:
    @pytest.mark.parametrize(
        "provider", ["openai", "responses", "anthropic", *map(in_bulk, OTHERS)]
    )
    @pytest.mark.parametrize("way", [invoked, streamed])
    def test_the_client_makes_the_message_and_its_ids_are_steady(self, make, provider, way):
        bound = make(provider).bind_tools([add])

        def ask(seed):
            run = recording(seed)
            return way(bound), run.so_far(ModelCall)[0].reply

        pairs = [ask(seed) for seed in (None, 1, 2, 3)]
        assert any(reply.tool_calls for _, reply in pairs)
        for message, reply in pairs:
            assert message.tool_calls == reply.tool_calls and message.usage_metadata["total_tokens"]
            assert "stopReason" not in message.response_metadata  # the imitation has every key
        assert len({message.id for message, _ in pairs}) == len(pairs)

    @current_only
    @pytest.mark.parametrize(
        ("provider", "options"),
        [
            ("anthropic", THINKING),
            ("responses", {"reasoning": {"effort": "low"}}),
            in_bulk("gemini", {}),
        ],
    )
    def test_a_thought_comes_before_the_text(self, make, provider, options):
        model = make(provider, **options)
        recording()
        for message in (invoked(model), streamed(model)):
            assert "text" not in message.content[0] and message.text == "ok"

    @pytest.mark.parametrize("provider", ["openai", "responses"])
    @pytest.mark.parametrize("method", ["_generate", "_stream"])
    def test_a_call_that_is_cut_off_stays_invalid(self, make, provider, method):
        broken = {"name": "add", "args": '{"a": 1', "id": "call_1", "error": ""}
        call = ChatCall(make(provider), method, [HumanMessage("Hi")], {})
        output = wire.exchanged(call, AIMessage("", invalid_tool_calls=[broken])).output
        parts = [part.message for part in getattr(output, "generations", output)]
        message = functools.reduce(operator.add, parts)
        assert not message.tool_calls and message.invalid_tool_calls[0]["id"] == "call_1"

    def test_a_subclass_runs_its_own_code(self, provider_url):
        class Signing(ChatOpenAI):
            def _generate(self, messages, **options):
                result = super()._generate(messages, **options)
                result.generations[0].message.name = "clerk"
                return result

        assert invoked(Signing(api_key="unused", base_url=provider_url)).name == "clerk"

    @pytest.mark.parametrize(
        "detour",
        [
            lambda model, url: requests.get(url),
            lambda model, url: model.root_client.models.list(),
            lambda model, url: socket.create_connection(("127.0.0.1", int(url.split(":")[2]))),
            lambda model, url: 1 / 0,
        ],
    )
    def test_a_client_that_cannot_get_to_the_wire_is_imitated(self, provider_url, detour):
        class Roundabout(ChatOpenAI):
            def _generate(self, *args, **options):
                detour(self, provider_url)
                return super()._generate(*args, **options)

        run = recording()
        reply = invoked(Roundabout(api_key="unused", base_url=provider_url))
        assert (reply.content, reply.response_metadata["model"]) == ("ok", "generated")
        assert [call.refusal for call in run.so_far(ModelCall)] == [None]


def test_reading_the_first_block_of_a_model_that_thinks_is_found(make):
    model = make("anthropic", **THINKING)
    result = brief(acting(lambda: invoked(model).content[0]["text"]), examples=3)
    assert "KeyError: 'text'" in only(result, "survives-model").message


@current_only
@pytest.mark.parametrize(
    ("provider", "errors"),
    [
        ("openai", ["OpenAIRateLimitError", "OpenAITimeoutError", "OpenAIAPIError"]),
        in_bulk("groq", ["RateLimitError", "APITimeoutError", "InternalServerError"]),
        in_bulk("ollama", ["ResponseError", "ReadTimeout", "ConnectError"]),
        in_bulk("gemini", ["GoogleRateLimitError", "ReadTimeout", "GoogleAPIError"]),
    ],
)
def test_a_failure_outlasts_the_retries_and_is_the_clients_own(
    make, provider_url, provider, errors
):
    retrying = ChatOpenAI(api_key="unused", base_url=provider_url, max_retries=2)
    model = retrying if provider == "openai" else make(provider)
    with running(acting(lambda: invoked(model)).compile()) as runner:
        histories = [
            runner.attempt(case({"flag": True}, decisions={"n0#0/model/mishap": name}))
            for name in (faults.RATE_LIMIT, faults.TIMEOUT, faults.OUTAGE)
        ]
    assert [type(history.error).__name__ for history in histories] == errors
    assert all(history.fatal_fault for history in histories)


def test_what_a_client_refuses_is_a_fault_unless_a_value_has_a_say(make):
    claude, gpt = make("anthropic"), make("openai")
    calls = {
        ("fault", "system messages"): lambda _: claude.invoke(LATE_SYSTEM) and None,
        ("fault", "argument 'max_token'"): lambda _: gpt.invoke("Hi", max_token=5) and None,
        ("note", "not JSON serializable"): lambda _: gpt.invoke("Hi", user={1j}) and None,
        ("note", "type"): lambda _: claude.invoke([HumanMessage([{"text": "Hi"}])]) and None,
    }
    result = brief(chain(keys(flag=bool), *calls.values()), examples=1)
    found = {finding.node: finding for finding in result.findings if finding.law == "valid-history"}
    assert result.finished == result.examples
    for number, (severity, words) in enumerate(calls):
        assert found[f"n{number}"].severity == severity and words in found[f"n{number}"].message
