"""Run a chat model's real client, with a transport that answers in place of its provider.

The client reaches nothing else, whatever its own transport is, and with `--allow-network` too.
"""

import json
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from unittest import mock

from langchain_core.messages import AIMessage

from properties.audit.core import faults
from properties.audit.stand_ins.patching import once_imported
from properties.audit.stand_ins.protocols import Reply, api_at
from properties.compat.langchain.chat_models import ChatCall, Output
from properties.compat.langgraph.trace import current_call

_STATUSES = {
    faults.RATE_LIMIT: (HTTPStatus.TOO_MANY_REQUESTS, "Rate limit reached. Please try again."),
    faults.OUTAGE: (HTTPStatus.SERVICE_UNAVAILABLE, "The service is unavailable."),
}
_MOST_REQUESTS = 30


class _Left(BaseException):
    """Ends a client's call past its retries."""


@dataclass
class Exchange:
    """One call of a client, whose every request gets `answer`: a reply, or the name of a fault.

    It ends with an `output` or an `error`. It has neither if the client went for anything but a
    known API, or if it got to the wire and there is no `answer`.
    """

    answer: AIMessage | str | None
    requests: int = 0
    output: Output | None = None
    error: Exception | None = None


_open: ContextVar[Exchange | None] = ContextVar("open_exchange", default=None)


@contextmanager
def installed() -> Iterator[None]:
    """It acts within an exchange alone, in whichever thread that is."""

    def patch_httpx(httpx: Any) -> AbstractContextManager[object]:
        original = httpx.Client._transport_for_url

        def transport(client: Any, url: Any) -> Any:
            if (exchange := _open.get()) is None:
                return original(client, url)
            return httpx.MockTransport(lambda request: _respond(exchange, httpx, request))

        return mock.patch.object(httpx.Client, "_transport_for_url", transport)

    def look_up(*args: Any, **options: Any) -> Any:
        leave_if_open()
        return usual_look_up(*args, **options)

    usual_look_up = socket.getaddrinfo
    with (
        once_imported({"httpx": patch_httpx, "httpx2": patch_httpx}),
        mock.patch.object(socket, "getaddrinfo", look_up),
    ):
        yield


def exchanged(call: ChatCall, answer: AIMessage | str | None) -> Exchange:
    exchange = Exchange(answer)
    # The call has had its wait and its faults, so the client meets no more of them.
    opened, outside = _open.set(exchange), current_call.set(None)
    try:
        exchange.output = call.run_client()
    except _Left:
        pass
    except Exception as error:
        exchange.error = error
    finally:
        current_call.reset(outside)
        _open.reset(opened)
    return exchange


def is_open() -> bool:
    return _open.get() is not None


def leave_if_open() -> None:
    """Called for any other way out, as when a client downloads an image of the prompt."""
    if is_open():
        raise _Left


def _respond(exchange: Exchange, httpx: Any, request: Any) -> Any:
    path, answer = request.url.path, exchange.answer
    if not (api := api_at(path)):
        raise _Left
    exchange.requests += 1
    if answer is None or exchange.requests > _MOST_REQUESTS:
        raise _Left
    if answer == faults.TIMEOUT:
        raise httpx.ReadTimeout("timed out", request=request)
    if answer == faults.OUTAGE and path.startswith("/api/chat"):  # Ollama is a local program
        raise httpx.ConnectError("Connection refused", request=request)
    if isinstance(answer, str):
        status, words = _STATUSES[answer]
        reply = Reply(json.dumps({"error": {"code": status, "message": words}}))
    else:
        status, reply = HTTPStatus.OK, api.answer(answer, path, json.loads(request.content))
    body = httpx.ByteStream(reply.text.encode())
    return httpx.Response(status.value, headers={"content-type": reply.kind}, stream=body)
