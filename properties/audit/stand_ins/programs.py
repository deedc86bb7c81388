"""Stand in for other programs: a command is recorded and answered, and never run."""

import contextlib
import inspect
import os
import shlex
import shutil
import subprocess
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from properties.audit import source
from properties.audit.core.events import ToolCall
from properties.audit.core.run import Run
from properties.audit.stand_ins import services, waits
from properties.audit.stand_ins.patching import StandIn, functions_replaced, method_replaced
from properties.compat.langgraph.trace import current_call

PREFIX = "program:"
"""Starts a program's name for `--stub`."""

_ASKING_ABOUT_THE_MACHINE = ("platform", "ctypes.util", "uuid")
_UNANSWERABLE = ("execv", "execve", "posix_spawn", "posix_spawnp")
_WAITING = (subprocess.run.__code__, subprocess.call.__code__)
_CODES = st.sampled_from([0, 0, 1])
_PRINT = "import sys; print(sys.argv[1], end=''); sys.exit(int(sys.argv[2]))"


@contextlib.contextmanager
def installed(run: Run) -> Iterator[None]:
    signature = inspect.signature(subprocess.Popen.__init__)

    def is_run(command: Any) -> bool:
        options = run.options
        return options.allow_writes and PREFIX + _name(command) not in options.stubs

    def start(original: Any, *args: Any, **options: Any) -> None:
        bound = signature.bind(*args, **options)
        if isinstance(command := bound.arguments["args"], Iterator):  # it is read more than once
            command = bound.arguments["args"] = list(command)
        if _is_a_librarys_own() or is_run(command):
            return original(*bound.args, **bound.kwargs)  # type: ignore[no-any-return]
        # A real child that only prints, since pipes, `wait` and asyncio all need one.
        bound.arguments.update(args=_printing(*_answer(run, command)), shell=False)
        for name in ("executable", "cwd", "preexec_fn"):
            bound.arguments.pop(name, None)
        original(*bound.args, **bound.kwargs)
        bound.arguments["self"].args = command
        return None

    def system(original: Any, command: Any) -> Any:
        return original(command) if is_run(command) else _answer(run, command)[1]

    def refuse(original: Any, path: Any, *args: Any, **options: Any) -> Any:
        from_popen = sys._getframe(2).f_globals is vars(subprocess)
        if from_popen or run.options.allow_writes:
            return original(path, *args, **options)
        raise PermissionError(f"graphlaws does not run {path} without --allow-writes")

    stand_ins: dict[tuple[Any, str], StandIn] = {(os, name): refuse for name in _UNANSWERABLE}
    stand_ins[os, "system"] = system
    with (
        method_replaced(run.process, subprocess.Popen, "__init__", start),
        functions_replaced(run.process, stand_ins, source.is_users),
    ):
        yield


def _line(command: Any) -> str:
    is_whole = isinstance(command, str | bytes | os.PathLike)
    return os.fsdecode(command) if is_whole else shlex.join(map(os.fsdecode, command))


def _name(command: Any) -> str:
    return Path(next(iter(_line(command).split()), "").strip("'\"")).name


def _answer(run: Run, command: Any) -> tuple[str, int]:
    """What it prints, and its exit code. It fails now and then if the caller reads that code."""
    recording, line, name = run.recording, _line(command), _name(command)
    recording.record_effect(f"the program {name}", [line])
    if any(frame.f_code in _WAITING for frame, _ in traceback.walk_stack(None)):
        waits.wait(run, f"the program {name}")
    use = services.use_here(run, PREFIX + name)
    printed = services.text(run, PREFIX + name, {"command": line}, "program", use)
    reads_code = any("returncode" in frame.f_code.co_names for frame in source.own_frames())
    code = 0
    if reads_code and (code := recording.choose(recording.next_site("exit code"), _CODES)):
        # A crash that follows says nothing about the graph.
        failure = f"exit code {code}"
        recording.record(ToolCall(current_call.get(), PREFIX + name, {}, "service", error=failure))
    return printed, code


def _printing(text: str, code: int) -> list[str]:
    if shell := shutil.which("sh", path=os.defpath):  # far quicker to start
        return [shell, "-c", 'printf %s "$0"; exit "$1"', text, str(code)]
    return [sys.executable, "-I", "-S", "-c", _PRINT, text, str(code)]


def _is_a_librarys_own() -> bool:
    """A library that looks for a program or a version as it loads would fail on a made-up one."""
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return source.library_is_loading() or any(each in _ASKING_ABOUT_THE_MACHINE for each in modules)
