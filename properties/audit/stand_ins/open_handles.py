"""Stand in for what a calling program has open already: thread pools, sockets and files.

In a fork, these have been cut off, and that must not look like a fault of the graph's. Where there
is no fork, they are the program's real ones, and the graph must not get through to them.
"""

import asyncio
import contextlib
import functools
import io
import os
import queue
import socket
import ssl
import stat
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

from properties.audit import source
from properties.audit.core.process import Process
from properties.audit.core.run import Hooks, Run
from properties.audit.stand_ins import network
from properties.audit.stand_ins.patching import functions_replaced, method_replaced
from properties.errors import UsageError
from properties.isolation import forked, inherited
from properties.isolation.guard import Stack
from properties.isolation.instances import instances_of

USE_A_TARGET = (
    'Give the graph as a target, such as "agent.py:graph", so that it is loaded in a process of '
    "its own"
)

_TRANSFERS = ("send", "sendall", "sendmsg", "sendfile", "recv", "recv_into", "write", "read")
_FILE_CHANGES = ("write", "writelines", "truncate")


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    options = run.options
    with contextlib.ExitStack() as stack:
        stack.enter_context(_pools_twinned(run.process))
        if not options.allow_network:
            stack.enter_context(_sockets_blocked(run))
        if not (inherited.copy or options.allow_writes):
            stack.enter_context(_files_held(run.process))
            stack.enter_context(_threads_out_of_reach(run.process))
        yield _excusing_what_the_fork_lost(run, inherited.copy) if inherited.copy else Hooks()


@contextlib.contextmanager
def _pools_twinned(process: Process) -> Iterator[None]:
    """The graph's work for a pool that was there before goes to one with threads of our own."""
    twins = {
        pool: ThreadPoolExecutor(pool._max_workers) for pool in instances_of(ThreadPoolExecutor)
    }
    for pool, twin in twins.items():
        for name in ("_initializer", "_initargs", "_create_worker_context"):
            if hasattr(pool, name):
                setattr(twin, name, getattr(pool, name))

    def on_the_twin(original: Any, pool: Any, /, *args: Any, **options: Any) -> Any:
        return original(twins.get(pool, pool), *args, **options)

    with contextlib.ExitStack() as stack:
        for twin in twins.values():
            stack.callback(twin.shutdown, wait=False, cancel_futures=True)
        for name in ("submit", "shutdown"):
            stack.enter_context(method_replaced(process, ThreadPoolExecutor, name, on_the_twin))
        yield


@contextlib.contextmanager
def _sockets_blocked(run: Run) -> Iterator[None]:
    addresses = {known: _address_of(known) for known in instances_of(socket.socket)}
    connected = {known: address for known, address in addresses.items() if address}

    def transfer(original: Any, link: Any, /, *args: Any, **options: Any) -> Any:
        if link in connected:
            network.refuse(run, connected[link])
        return original(link, *args, **options)

    with contextlib.ExitStack() as stack:
        for owner in (socket.socket, ssl.SSLSocket):
            for name in _TRANSFERS:
                if connected and hasattr(owner, name):
                    stack.enter_context(method_replaced(run.process, owner, name, transfer))
        yield


def _address_of(link: socket.socket) -> Any:
    with contextlib.suppress(OSError):
        severed = inherited.copy and inherited.copy.severed.get(link.fileno())
        return severed.address if severed else link.getpeername()
    return ""


def _excusing_what_the_fork_lost(run: Run, copy: inherited.Copy) -> Hooks:
    """A client whose connection was cut fails once as it sends, and from then on at once."""
    cut_off: dict[object, str] = {}

    def used() -> list[Any]:
        return [severed.address for severed in copy.severed.values() if severed.was_used()]

    def forget_uses() -> None:
        used()

    def on_error(error: BaseException) -> None:
        library = type(error).__module__.partition(".")[0]
        kind = (type(error), source.raised_at(error)) if library == "builtins" else library
        for address in used():
            where = f"connection to {network.readable(address)}" if address else "pipe"
            cut_off[kind] = f"the audit cut a {where} that was open before. {USE_A_TARGET}"
        if kind in cut_off:
            run.recording.gave_up = cut_off[kind]

    def doubt(stack: Stack) -> str:
        is_in_a_library = bool(stack) and source.is_users(stack[0][0])
        if not (copy.threads or (copy.lost_native_threads and is_in_a_library)):
            return ""
        names = f" ({', '.join(copy.threads)})" if copy.threads else ""
        return f"It may wait for a thread{names} that ran before the audit. {USE_A_TARGET}."

    run.process.guard.doubt_about_waiting = doubt
    return Hooks(before_run=forget_uses, after_error=on_error)


@contextlib.contextmanager
def _files_held(process: Process) -> Iterator[None]:
    """What the graph writes to a file that was open before is dropped."""
    statuses = inherited.open_descriptors()

    def is_held(descriptor: int) -> bool:
        known = statuses.get(descriptor)
        if known is None or not stat.S_ISREG(known.st_mode):
            return False
        return os.path.samestat(known, os.fstat(descriptor))

    def change(file: Any, original: Callable[..., Any], *args: Any) -> Any:
        if not process.is_ours():
            result = original(*args)
            file.flush()  # now, or a flush in one of our threads would drop it
            return result
        return len(args[0]) if original.__name__ == "write" else None

    def change_descriptor(original: Any, descriptor: int, content: Any, *args: Any) -> Any:
        if not is_held(descriptor):
            return original(descriptor, content, *args)
        return None if isinstance(content, int) else len(content)

    kinds = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO
    by_descriptor = {(os, name): change_descriptor for name in ("write", "pwrite", "ftruncate")}
    with contextlib.ExitStack() as stack:
        held = []
        for file in instances_of(*kinds):
            with contextlib.suppress(OSError, ValueError):
                if file.writable() and is_held(file.fileno()):
                    file.flush()
                    held.append(file)
        for file in held:
            for name in _FILE_CHANGES:
                stand_in = functools.partial(change, file, getattr(file, name))
                stack.enter_context(mock.patch.object(file, name, stand_in))
        for file in held:  # a writer may have kept the real `write`, which only buffers
            stack.callback(_flush, file)
        stack.enter_context(functions_replaced(process, by_descriptor, source.is_users))
        yield


def _flush(file: Any) -> None:
    with contextlib.suppress(OSError, ValueError):
        file.flush()


@contextlib.contextmanager
def _threads_out_of_reach(process: Process) -> Iterator[None]:
    """The program's own threads act for real, so the audit ends before it hands them work."""
    if not forked.other_threads():
        yield
        return
    loops = [loop for loop in instances_of(asyncio.BaseEventLoop) if loop.is_running()]
    theirs, refused = {id(known): known for known in (*instances_of(queue.Queue), *loops)}, []

    def hand_over(original: Any, receiver: Any, /, *args: Any, **options: Any) -> Any:
        modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
        if id(receiver) in theirs and source.own_frames() and "logging" not in modules:
            refused.append(source.called_from())
            raise network.BlockedForGood
        return original(receiver, *args, **options)

    with (
        method_replaced(process, queue.Queue, "put", hand_over),
        method_replaced(process, asyncio.BaseEventLoop, "call_soon_threadsafe", hand_over),
    ):
        yield
    if refused:
        raise UsageError(
            f"At {refused[0]}, the graph hands work to a thread that ran before the audit, which "
            f"cannot be confined. {USE_A_TARGET}."
        )
