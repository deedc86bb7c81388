import socket

import pytest

from tests.audit.stand_ins.helpers import offline


@pytest.fixture
def provider_url():
    """The address of a listener that fails the test if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def stand_ins():
    with offline():
        yield


@pytest.fixture
def connect(provider_url):
    """Makes a real provider's model, pointed at the listener."""
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    def connect(provider="openai", **options):
        options |= {"base_url": provider_url, "max_retries": 0, "timeout": 1}
        if provider == "anthropic":
            return ChatAnthropic(model="claude-sonnet-4-5", **options)
        return ChatOpenAI(model="gpt-4o", use_responses_api=provider == "responses", **options)

    return connect


@pytest.fixture
def model(stand_ins, connect):
    return connect()
