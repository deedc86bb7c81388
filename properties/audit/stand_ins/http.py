"""Stand in for the servers that httpx, requests, aiohttp and urllib ask."""

import contextlib
import io
import json
import urllib.request
import urllib.response
from collections.abc import Iterator
from email.message import Message
from http import HTTPStatus
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from properties.audit.core import faults
from properties.audit.core.events import HttpRequest, InjectedFault
from properties.audit.core.run import Run
from properties.audit.generate.uses import from_json
from properties.audit.stand_ins import failures, providers, services
from properties.audit.stand_ins.patching import method_replaced, once_imported
from properties.audit.stand_ins.sending import Sent
from properties.compat.langgraph.trace import current_call
from properties.sameness import snapshot


class _Response(NamedTuple):
    body: bytes
    headers: dict[str, str]
    status: HTTPStatus = HTTPStatus.OK


def installed(run: Run) -> contextlib.AbstractContextManager[None]:
    clients = {
        "httpx": _httpx,
        "httpx2": _httpx,
        "requests": _requests,
        "aiohttp": _aiohttp,
        "urllib.request": _urllib,
        "langgraph_api.asgi_transport": _own_server,
    }
    patches = {name: lambda it, patch=patch: patch(run, it) for name, patch in clients.items()}
    return once_imported(patches)


def bare_address(url: object) -> str:
    """Without the query and the login, which may hold secrets and differ from call to call."""
    address = urlsplit(str(url))
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"


def _respond(run: Run, method: str, url: object, sent: Any, headers: Any) -> _Response | None:
    """None for a request that is to reach its server."""
    method, name = method.upper(), bare_address(url)
    text = sent.decode(errors="replace") if isinstance(sent, bytes) else sent
    body = from_json(text) if isinstance(text, str) else text
    stubbed = [each for each in run.options.stubs if "://" in each and name.startswith(each)]
    if not stubbed and (reply := providers.reply(run, urlsplit(name).path, body)):
        return _Response(reply.text.encode(), {"content-type": reply.kind})
    if not stubbed:
        if run.options.allow_network:
            return None
        run.on_connection(method)
    name = max(stubbed, key=len, default=name)
    if _fails(run, HttpRequest(current_call.get(), method, str(url), _json_of(text))):
        down = HTTPStatus.SERVICE_UNAVAILABLE
        return _Response(down.phrase.encode(), {"content-type": "text/html"}, down)
    use = services.use_here(run, name)
    is_read = use.parsed is not None
    request = Sent(method, f"{method} {name}", [body or text], is_read, str(url), dict(headers))
    answer = services.text(run, name, {"method": method}, "server", use, request)
    kind = "application/json" if use.parsed or answer.startswith(("[", "{")) else "text/html"
    return _Response(answer.encode(), {"content-type": f"{kind}; charset=utf-8"})


def _json_of(body: Any) -> Any:
    try:
        return json.JSONDecoder().raw_decode(body)[0] if isinstance(body, str) else snapshot(body)
    except ValueError:
        return None


def _fails(run: Run, request: HttpRequest) -> bool:
    """Record the request. It may be refused, which raises, or be answered with an error."""
    run.recording.record(request)
    request.error = faults.UNREACHABLE
    has_failed = failures.of_service(run, "a server", has_status=True)
    request.error = faults.SERVER_ERROR if has_failed else None
    return has_failed


@contextlib.contextmanager
def _httpx(run: Run, httpx: Any) -> Iterator[None]:
    def answered(request: Any) -> Any:
        with _raised_as(run, httpx.ConnectError):
            response = _respond(run, request.method, request.url, request.read(), request.headers)
        if response is None:
            return None
        body, headers, status = response
        return httpx.Response(status.value, headers=headers, stream=httpx.ByteStream(body))

    def send(original: Any, transport: Any, request: Any) -> Any:
        return answered(request) or original(transport, request)

    async def asend(original: Any, transport: Any, request: Any) -> Any:
        await request.aread()
        return answered(request) or await original(transport, request)

    async def send_within(original: Any, transport: Any, request: Any) -> Any:
        """LangGraph's client has no app until a server gives it its own."""
        if transport.app is None:
            return await asend(original, transport, request)
        return await original(transport, request)

    with (
        method_replaced(run.process, httpx.ASGITransport, "handle_async_request", send_within),
        method_replaced(run.process, httpx.HTTPTransport, "handle_request", send),
        method_replaced(run.process, httpx.AsyncHTTPTransport, "handle_async_request", asend),
    ):
        yield


def _own_server(run: Run, module: Any) -> contextlib.AbstractContextManager[object]:
    """Where LangGraph's server is installed, `get_client()` uses a transport of that package."""

    async def send(original: Any, transport: Any, request: Any) -> Any:
        appless = module.ASGITransport.__base__(app=None)
        return await appless.handle_async_request(request)

    return method_replaced(run.process, module.ASGITransport, "handle_async_request", send)


def _requests(run: Run, requests: Any) -> contextlib.AbstractContextManager[object]:
    def send(original: Any, adapter: Any, request: Any, *args: Any, **options: Any) -> Any:
        from urllib3 import HTTPResponse

        with _raised_as(run, requests.ConnectionError):
            response = _respond(run, request.method, request.url, request.body, request.headers)
        if response is None:
            return original(adapter, request, *args, **options)
        body, headers, status = response
        raw = HTTPResponse(
            io.BytesIO(body), headers, status.value, reason=status.phrase, preload_content=False
        )
        return adapter.build_response(request, raw)

    return method_replaced(run.process, requests.adapters.HTTPAdapter, "send", send)


def _urllib(run: Run, _: Any) -> contextlib.AbstractContextManager[object]:
    def send(original: Any, handler: Any, connection: Any, request: Any, **options: Any) -> Any:
        with _raised_as(run, urllib.error.URLError):
            answer = _respond(
                run,
                request.get_method(),
                request.full_url,
                request.data,
                request.header_items(),
            )
        if answer is None:
            return original(handler, connection, request, **options)
        body, given, status = answer
        headers = Message()
        headers["content-type"] = given["content-type"]
        response = urllib.response.addinfourl(
            io.BytesIO(body), headers, request.full_url, status.value
        )
        response.msg = status.phrase  # type: ignore[attr-defined]
        return response

    return method_replaced(run.process, urllib.request.AbstractHTTPHandler, "do_open", send)


def _aiohttp(run: Run, aiohttp: Any) -> contextlib.AbstractContextManager[object]:
    async def send(original: Any, session: Any, method: str, url: Any, **options: Any) -> Any:
        with _raised_as(run, aiohttp.ClientConnectionError):
            sent = options.get("json") or options.get("data")
            headers = {**session.headers, **dict(options.get("headers") or ())}
            response = _respond(run, method, url, sent, headers)
        if response is None:
            return await original(session, method, url, **options)
        return _AiohttpResponse(aiohttp, url, response)

    return method_replaced(run.process, aiohttp.ClientSession, "_request", send)


@contextlib.contextmanager
def _raised_as(run: Run, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except ConnectionRefusedError as error:
        own = kind(str(error))
        for fault in run.recording.so_far(InjectedFault):
            fault.error = own if fault.error is error else fault.error
        raise own from error


class _AiohttpResponse:
    """aiohttp's own cannot be made without a connection."""

    charset = "utf-8"

    def __init__(self, aiohttp: Any, url: Any, response: _Response) -> None:
        self._aiohttp, self.ok = aiohttp, response.status == HTTPStatus.OK
        self.status, self.reason = response.status.value, response.status.phrase
        self.url, self._body, self.content = url, response.body, self
        self.headers = response.headers | {"Content-Type": response.headers["content-type"]}
        self.content_type = response.headers["content-type"].partition(";")[0]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def __aiter__(self) -> Any:
        for line in self._body.splitlines(keepends=True):
            yield line

    async def read(self, *_: object) -> bytes:
        return self._body

    async def text(self, *_: object, **__: object) -> str:
        return self._body.decode()

    async def json(self, **_: object) -> Any:
        return json.loads(self._body)

    def raise_for_status(self) -> None:
        if not self.ok:
            asked = self._aiohttp.RequestInfo(self.url, "GET", {}, self.url)
            raise self._aiohttp.ClientResponseError(
                asked, (), status=self.status, message=self.reason
            )

    def close(self) -> None:
        pass

    release = close
