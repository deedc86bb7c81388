"""Stand in for any library's client, at the function through which the user's code calls it.

Such a function is found when it first tries to connect. The run, or the import, then starts again.
"""

import contextlib
import functools
import inspect
import re
import selectors
import sys
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from types import FrameType
from typing import Any
from unittest import mock
from weakref import WeakKeyDictionary

from properties.audit import source
from properties.audit.core.events import Connection
from properties.audit.core.recording import Recording
from properties.audit.core.run import Hooks, Run
from properties.audit.generate.results import return_annotation, usual_json
from properties.audit.generate.watching import Object, is_made_up, lacked_attribute
from properties.audit.secrets import PLACEHOLDER
from properties.audit.stand_ins import client_effects, failures, services
from properties.audit.stand_ins.background_connections import BackgroundConnections, packages_of
from properties.audit.stand_ins.network import Blocked, BlockedForGood
from properties.audit.stand_ins.patching import method_replaced
from properties.audit.stand_ins.rewriting import awaited_like, rewritten
from properties.audit.stand_ins.sending import Sent
from properties.audit.stand_ins.threads import works_for_a_library
from properties.compat.langgraph.trace import current_call

HTTP = ("httpx", "httpx2", "requests", "aiohttp", "urllib")
# What calls a client on the user's behalf, and is no client itself.
_PLUMBING = re.compile(
    r"(langgraph|properties|langsmith\.run_helpers|tenacity|backoff|pydantic|anyio|asyncio"
    r"|langchain\.agents|langchain_core\.(runnables|tools|language_models))(\.|$)"
)
_MAIL_AND_FILES = ("smtplib", "imaplib", "poplib", "ftplib")
_ITEMS_OF_A_CURSOR = 2
# A library in C or Rust meets the kernel's refusal, which only its error tells.
_REFUSED = re.compile(
    r"connection refused|(could not|failed to|unable to|cannot) (connect|resolve|open database)"
    r"|connect ?error|dns error|name resolution|os error (13|111)|readonly database",
    re.I,
)
_CREDENTIALS = re.compile(rf"^{PLACEHOLDER}$|credential|secret|service.?account", re.I)


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    taken: set[tuple[Any, str]] = set()
    answered: set[str] = set()
    interrupted: Recording | None = None

    def take_over(frames: Iterable[FrameType], method: str | None = None) -> bool:
        """`frames` lead outwards from a connection. Returns whether a client made it.

        `method` is that of the HTTP request, if it was for one.
        """
        for frame in _entry(frames):
            if (owner := _owner(frame)) is None or (owner, frame.f_code.co_name) in taken:
                continue
            taken.add((owner, frame.f_code.co_name))
            answered.update(packages_of([frame]))
            patches.enter_context(_replaced(run, owner, frame, method))
            run.must_restart = True
            return True
        return False

    def on_connection(method: str | None) -> None:
        nonlocal interrupted
        if not run.process.is_ours():
            return
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        # A library may catch anything, and try again.
        is_retry = run.recording is interrupted and bool(_entry(frames))
        if is_retry or take_over(frames, method):
            interrupted = run.recording
            background.note_refusal(frames if method is None else ())
            raise BlockedForGood
        if method is None and not source.own_frames():
            background.note_refusal(frames)
            if not packages_of(frames).isdisjoint(answered):
                raise Blocked("graphlaws answers this client's calls")

    background = BackgroundConnections(on_futile_wait=lambda: on_connection(None))

    def on_error(error: BaseException) -> None:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][::-1]
        refused = run.process.is_owned and _REFUSED.search(f"{error} {error.__cause__}")
        keyless = isinstance(error, FileNotFoundError) and _CREDENTIALS.search(str(error.filename))
        # Such as `pandas.read_sql`, when it is handed a made-up connection.
        handed = (value for frame in _entry(frames)[:1] for value in _arguments(frame))
        is_handed = any(is_made_up(value, loading=run.is_import) for value in handed)
        is_cut_off = (
            run.recording.so_far(Connection)
            and run.recording is not interrupted
            and (background.was_refused(frames) or _comes_of_a_block(error))
        )
        if refused or keyless or is_handed or is_cut_off:
            take_over(frames)
        elif lacked := lacked_attribute(error):
            use, name = lacked
            run.must_restart |= name not in use.needed
            use.needed = tuple(dict.fromkeys([*use.needed, name]))

    with contextlib.ExitStack() as patches:
        for owner, name in ((threading.Condition, "wait"), (selectors.DefaultSelector, "select")):
            stand_in = getattr(background, name)
            patches.enter_context(method_replaced(run.process, owner, name, stand_in))
        yield Hooks(
            on_connection=on_connection,
            after_error=on_error,
            on_call=lambda *call: client_effects.record_on_object(run, *call),
        )


def answering(run: Run, name: str, function: Any, method: str | None = None) -> Callable[..., Any]:
    """A function that gives a made-up result of `function`, and is awaited or iterated like it.

    `method` is that of the HTTP request which `function` was seen to make.
    """
    inner, annotation = inspect.unwrap(function), return_annotation(function)

    def answer(*args: Any, **options: Any) -> Any:
        plain = [each for each in args if isinstance(each, str | int | float | list | dict)]
        failures.of_service(run, name)
        shown = [*plain, options] if options else plain
        sent = Sent(method, name, shown, is_read=True) if method else None
        if not sent:
            client_effects.record(run.recording, name, args, options)
        arguments = {"args": plain, **options}
        return services.answer(run, name, arguments, annotation, usual_json(annotation), sent)

    async def streamed(*args: Any, **options: Any) -> AsyncIterator[Any]:
        for item in answer(*args, **options):
            yield item

    return streamed if inspect.isasyncgenfunction(inner) else awaited_like(inner, answer)


def emptied(run: Run, cls: type) -> contextlib.ExitStack:
    """Have a class make objects that hold just their arguments, and invent any other attribute."""

    def start(client: Any, *_: Any, **options: Any) -> None:
        if blank := getattr(type(client), "model_construct", None):
            client.__setstate__(blank(**options).__getstate__())
        else:
            vars(client).update(options)

    def invented(client: Any, name: str) -> Any:
        if name.startswith("__") or not source.is_own_frame(sys._getframe(1)):
            raise AttributeError(name)
        use = services.use_here(run, name).attribute(name)
        return Object({}, use, run.watching)

    patches = contextlib.ExitStack()
    patches.enter_context(mock.patch.object(cls, "__init__", start))
    if not hasattr(cls, "model_construct"):
        patches.enter_context(mock.patch.object(cls, "__getattr__", invented, create=True))
    return patches


def public_methods(cls: type) -> Iterator[tuple[str, Any]]:
    for name in dir(cls):
        method = inspect.getattr_static(cls, name, None)
        function = getattr(method, "__func__", method)
        if not name.startswith(("_", "model_")) and inspect.isfunction(function):
            yield name, function


def dotted(cls: type, name: str) -> str:
    return f"{cls.__module__}.{cls.__qualname__}.{name}"


def _entry(frames: Iterable[FrameType]) -> list[FrameType]:
    """The libraries' frames on the way in, the outermost first. None for plain HTTP."""
    call, inside = current_call.get(), list[FrameType]()
    nodes = source.user_functions(call.runnable) if call else []
    for frame in frames:
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        is_node = any(frame.f_globals is function.__globals__ for function, _ in nodes)
        if is_node or source.is_own(file):
            break
        if inside and _PLUMBING.match(module):
            if call is None and works_for_a_library.get():
                return []
            break
        if "importlib._bootstrap" in file:
            return []
        if (source.is_installed(file) and not _PLUMBING.match(module)) or module in _MAIL_AND_FILES:
            inside.append(frame)
    else:
        if call is None:  # a thread of a library's own
            return []
    clients = [each for each in inside if each.f_globals["__name__"].split(".")[0] not in HTTP]
    return clients[::-1] if inside[-1:] == clients[-1:] else []


def _comes_of_a_block(error: BaseException) -> bool:
    """A client often raises an error of its own from the socket's."""
    return any(isinstance(each, Blocked) for each in (error, error.__cause__, error.__context__))


def _arguments(frame: FrameType) -> list[Any]:
    """With those that a decorator's wrapper holds in `*args` and `**kwargs`."""
    _, star, stars, held = inspect.getargvalues(frame)
    return [*held.values(), *held.get(star or "", ()), *held.get(stars or "", {}).values()]


def _owner(frame: FrameType) -> Any:
    """The class or module that has the frame's function. A decorator's wrapper has none."""
    code = frame.f_code
    subject = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    for cls in (subject, type(subject)) if code.co_qualname != code.co_name else ():
        if isinstance(cls, type) and callable(getattr(cls, code.co_name, None)):
            return cls
    module = sys.modules.get(frame.f_globals["__name__"])
    is_global = code.co_qualname == code.co_name and callable(getattr(module, code.co_name, None))
    return module if is_global else None


def _replaced(run: Run, owner: Any, frame: FrameType, method: str | None) -> contextlib.ExitStack:
    name, patches = frame.f_code.co_name, contextlib.ExitStack()
    function = getattr(owner, name)
    # These have aliases, as `psycopg.connect` is of a class's method.
    if not isinstance(owner, type) or inspect.ismethod(function):
        title = dotted(owner, name) if isinstance(owner, type) else f"{owner.__name__}.{name}"
        stand_in = answering(run, title, function, method)
        patches.enter_context(rewritten(getattr(function, "__func__", function), stand_in))
        return patches
    methods = [(name, function)]
    if name == "__init__":
        patches.enter_context(emptied(run, owner))
        methods, method = [*public_methods(owner)], None
        for special, does in (("__enter__", lambda it: it), ("__exit__", lambda *_: None)):
            patches.enter_context(mock.patch.object(owner, special, does, create=True))
    for name, function in methods:
        answer = answering(run, dotted(owner, name), function, method)
        answer = _ending(answer) if name in ("__next__", "__anext__") else answer
        stand_in = functools.wraps(function, updated=())(answer)
        patches.enter_context(mock.patch.object(owner, name, stand_in))
    return patches


def _ending(next_item: Callable[..., Any]) -> Callable[..., Any]:
    """A cursor that fetches as it is read ends after a few items."""
    counts = WeakKeyDictionary[object, int]()
    end = StopAsyncIteration if inspect.iscoroutinefunction(next_item) else StopIteration

    def counted(cursor: object) -> Any:
        counts[cursor] = counts.get(cursor, 0) + 1
        if counts[cursor] > _ITEMS_OF_A_CURSOR:
            raise end
        return next_item(cursor)

    return counted
