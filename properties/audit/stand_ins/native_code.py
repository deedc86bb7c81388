"""Where the kernel cannot confine a native library, end the audit before the graph calls it.

Python tells a profiler of each call of a built-in function, but not of a call of a native class or
of a Cython function. So as a function starts, the objects that its names lead to are looked at too.
"""

import contextlib
import ctypes
import itertools
import mmap
import multiprocessing.process
import sys
import threading
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from properties.audit import source
from properties.audit.core.run import Hooks, Run
from properties.audit.stand_ins.patching import method_replaced
from properties.compat.langgraph.trace import current_call
from properties.errors import UsageError
from properties.isolation import hooks, inherited, kernel, native
from properties.isolation.instances import HEAP_TYPE, instances_of

_FOREIGN = (ctypes.CDLL, ctypes._CFuncPtr)  # type: ignore[attr-defined]
_DEPTH = 4
_ITEMS = 50


class Unconfined(BaseException):
    """Ends a run, past the graph's own handlers."""


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    options = run.options
    can_write = options.allow_writes or "writes" in kernel.refusing
    can_connect = options.allow_network or "connections" in kernel.refusing
    if can_write and can_connect:
        yield Hooks()
        return
    watch = _Watch(run)

    def start_process(original: Any, process: Any) -> None:
        watch.refuse_unless_trusted("multiprocessing")
        original(process)

    listeners: dict[str, hooks.Listener] = {
        "import": watch.on_import,
        "ctypes.dlopen": watch.on_dlopen,
        "sys.setprofile": watch.on_setprofile,
    }
    profilers = sys.getprofile(), threading.getprofile()
    try:
        with (
            hooks.listening(listeners),
            method_replaced(
                run.process, multiprocessing.process.BaseProcess, "start", start_process
            ),
        ):
            watch.begin_run()
            yield Hooks(before_run=watch.begin_run)
    finally:
        if threading.getprofile() is not profilers[1]:
            sys.setprofile(profilers[0])
            threading.setprofile(profilers[1])
        watch.raise_if_refused()


class _Watch:
    """Profiles the audit's threads, but only once a library that needs trust is loaded."""

    def __init__(self, run: Run) -> None:
        self._run, self._trusted = run, run.options.trust
        self._refusal = ""
        self._libraries: set[str] = set()
        # Rust's classes often do not name their module.
        self._unnamed: dict[int, str] = {}
        self._cleared: set[CodeType] = set()
        self._cleared_for_this_run: set[CodeType] = set()
        self._audits_threads: set[int] = set()
        self._is_stale = True
        self._index_modules()
        self._mapped = [] if inherited.copy or run.process.is_owned else _writable_mappings()
        self._is_on = bool(self._libraries or self._mapped) or any(
            loaded._name for loaded in instances_of(ctypes.CDLL)
        )

    def begin_run(self) -> None:
        self.raise_if_refused()
        self._audits_threads.add(threading.get_ident())
        self._cleared -= self._cleared_for_this_run
        self._cleared_for_this_run.clear()
        if self._is_on:
            self._start_profiling()

    def _start_profiling(self) -> None:
        threading.setprofile(self._profile)
        sys.setprofile(self._profile)

    def raise_if_refused(self) -> None:
        if self._refusal:
            raise UsageError(self._refusal) from None

    def on_import(self, module: str, file: object, *_: object) -> None:
        if native.is_extension(file) and native.needs_trust(module, self._trusted):
            self._libraries.add(native.library_of(module))
            self._is_stale = True
            self._cleared.clear()
            self._turn_on()

    def on_dlopen(self, name: object) -> None:
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2)))
        caller = next(file for file in files if not file.startswith(ctypes.__path__[0]))
        if self._run.process.is_ours() and source.is_users(caller):
            if source.library_is_loading():
                self._turn_on()
            else:
                self.refuse_unless_trusted(_user_of_ctypes(caller))

    def on_setprofile(self) -> None:
        """Python drops a profiler that has raised. A `finally` could then make the call."""
        if self._refusal and sys.getprofile() == self._profile and self._run.process.is_ours():
            raise Unconfined

    def refuse_unless_trusted(self, library: str) -> None:
        is_pythons = library in ("ctypes", "mmap", "multiprocessing")
        if library in self._trusted or not (
            is_pythons or native.needs_trust(library, self._trusted)
        ):
            return
        self._refuse(library)

    def _refuse(self, library: str) -> NoReturn:
        place = source.called_from()
        self._refusal = self._refusal or (
            f"The graph reaches the native library {library}{f', at {place}' if place else ''}. "
            "This system cannot keep it from changing real files or connecting to real servers, "
            f"so the audit stopped before the call. If that is safe, add --trust {library} "
            f'(from Python, trust=["{library}"]). Or use --stub on the function that calls it.'
        )
        raise Unconfined

    def _turn_on(self) -> None:
        """The other threads of a run that has begun cannot be reached, so it starts again."""
        if not self._is_on and self._run.process.is_ours():
            self._is_on = True
            self._start_profiling()
            if not self._run.is_import:
                self._run.must_restart = True
                raise Unconfined

    def _profile(self, frame: FrameType, event: str, function: Any) -> None:  # pragma: no cover
        """Nothing that a profiler calls is traced."""
        if event == "call":
            if frame.f_code not in self._cleared:
                self._check(frame)
        elif event == "c_call":
            module = function.__module__ or type(function.__self__).__module__
            if module != "builtins" or self._unnamed:
                self._stop_at(self._library_of(function, frame), frame)
        elif event == "return" and frame.f_code.co_name == "_find_and_load":
            # The function that imports had its look before the library was there.
            self._check(frame.f_back or frame)

    def _check(self, frame: FrameType) -> None:  # pragma: no cover
        library = ""
        if source.is_users(frame.f_code.co_filename):
            if self._is_stale and not source.library_is_loading(frame):
                self._index_modules()
            libraries = (self._library_of(value, frame) for value in _named_by(frame))
            library = next(filter(None, libraries), "")
        if library:
            self._stop_at(library, frame)
        else:
            self._cleared.add(frame.f_code)
            if source.is_own(frame.f_code.co_filename):
                self._cleared_for_this_run.add(frame.f_code)

    def _stop_at(self, library: str, frame: FrameType) -> None:  # pragma: no cover
        if library and self._is_the_graphs_doing(frame):
            self.refuse_unless_trusted(library)

    def _is_the_graphs_doing(self, frame: FrameType) -> bool:  # pragma: no cover
        """It is not if a library loads, garbage is collected, or the audit looks at an object."""
        if not self._run.process.is_ours() or source.library_is_loading(frame):
            return False
        if any(outer.f_code.co_name == "__del__" for outer, _ in traceback.walk_stack(frame)):
            return False
        in_a_helper_thread = threading.get_ident() not in self._audits_threads
        return in_a_helper_thread or bool(current_call.get() or source.own_frames())

    def _library_of(self, value: Any, frame: FrameType) -> str:  # pragma: no cover
        """The library, if it needs trust, whose native code runs when `value` is used."""
        kind = type(value)
        if kind is type(len):
            if value.__module__:
                return self._known(value.__module__)
            value = value.__self__
            kind = type(value)
        if issubclass(kind, _FOREIGN):
            library = _user_of_ctypes(frame.f_code.co_filename)
            return (
                library if library == "ctypes" or native.needs_trust(library, self._trusted) else ""
            )
        if kind is mmap.mmap:
            return "mmap" if any(value is mapped for mapped in self._mapped) else ""
        if issubclass(kind, ModuleType | FunctionType | MethodType):
            return ""
        if kind.__name__ in ("cython_function_or_method", "fused_cython_function", "nb_func"):
            return self._known(value.__module__)
        classes = (value if issubclass(kind, type) else kind).__mro__
        if BaseException in classes:
            return ""
        named = (self._unnamed.get(id(one)) or self._known(one.__module__) for one in classes)
        return next(filter(None, named), "")

    def _known(self, module: object) -> str:  # pragma: no cover
        library = native.library_of(module) if isinstance(module, str) else ""
        return library if library in self._libraries else ""

    def _index_modules(self) -> None:
        self._is_stale = False
        for name, module in list(sys.modules.items()):
            space = _attributes(module)
            if native.is_extension(space.get("__file__")) and native.needs_trust(
                name, self._trusted
            ):
                self._libraries.add(library := native.library_of(name))
                for value in space.values():
                    is_unnamed = issubclass(type(value), type) and value.__module__ == "builtins"
                    if is_unnamed and value.__flags__ & HEAP_TYPE:
                        self._unnamed[id(value)] = library


def _named_by(frame: FrameType) -> Iterator[Any]:  # pragma: no cover
    """The values of a function's variables, and of the attributes that it names in those."""
    names = frame.f_code.co_names
    values: list[Any] = [frame.f_globals.get(name) for name in names]
    values += [sys.modules.get(name) for name in names]
    if frame.f_code.co_name != "<module>":
        values += frame.f_locals.values()
    computes_names = "getattr" in names and source.is_own(frame.f_code.co_filename)
    seen = set()
    for _ in range(_DEPTH):
        inner: list[Any] = []
        for value in values:
            if id(value) in seen:
                continue
            seen.add(id(value))
            yield value
            if type(value) in (dict, list, tuple):
                inner += itertools.islice(value.values() if type(value) is dict else value, _ITEMS)
            elif type(value) is MethodType:
                inner.append(value.__func__)
            else:
                attributes = _attributes(value)
                inner += [attributes[name] for name in names if name in attributes]
                if computes_names and type(value) is ModuleType:
                    yield from list(attributes.values())
        values = inner


def _attributes(value: Any) -> Any:
    """Without running any code of the object's own."""
    try:
        return object.__getattribute__(value, "__dict__")
    except Exception:
        return {}


def _user_of_ctypes(file: str) -> str:
    return native.library_of(source.package_of(file)) or "ctypes"


def _writable_mappings() -> list[mmap.mmap]:
    found = []
    for mapped in instances_of(mmap.mmap):
        with contextlib.suppress(ValueError, OSError), memoryview(mapped) as view:
            if not view.readonly and mapped.size():  # memory with no file has no size
                found.append(mapped)
    return found
