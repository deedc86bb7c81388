"""The command and its workers' host as forks of the test process, which has done their imports.

For a test of what a new process does, such as its imports or its signals, use those of `support`.
"""

import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import traceback
from types import SimpleNamespace
from unittest import mock

from properties import cli
from properties.isolation import pool
from tests.audit import support


class Fork:
    """Calls a function as if it were a program, with these descriptors as its standard streams."""

    def __init__(self, function, descriptors, env):
        self.returncode = None
        self.pid = os.fork()
        if self.pid == 0:
            os._exit(_exit_code_of(function, descriptors, env))

    def poll(self):
        return self._reap(os.WNOHANG)

    def wait(self, timeout=None):
        return self._reap(0)

    def kill(self):
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)
            self.wait()

    def _reap(self, options):
        if self.returncode is None:
            pid, status = os.waitpid(self.pid, options)
            self.returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self.returncode


def _exit_code_of(function, descriptors, env):
    try:
        for number, name in enumerate(["stdin", "stdout", "stderr"]):
            os.dup2(descriptors[number], number)
            mode = "w" if number else "r"
            setattr(sys, name, os.fdopen(number, mode, 1, encoding="utf-8", closefd=False))
        os.environ.clear()
        os.environ.update(env)
        try:
            function()
        finally:
            sys.stdout.flush()
    except SystemExit as leaving:
        return leaving.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _start_host(command, *, env, **_):
    """`command` ends in the name of the host's function and its arguments."""
    at = command.index("properties.isolation.host:serve")
    serve, arguments = pkgutil.resolve_name(command[at]), command[at + 1 :]
    reading, writing = os.pipe()
    host = Fork(lambda: serve(*arguments), [0, writing, 2], env)
    os.close(writing)
    host.stdout = os.fdopen(reading, "rb")
    return host


def host():
    """A context in which the audit of a target starts no new Python."""
    with_forks = SimpleNamespace(**{**vars(subprocess), "Popen": _start_host})
    return mock.patch.object(pool, "subprocess", with_forks)


def graphlaws(*arguments, cwd=".", env=None, input=""):
    def main():
        os.chdir(cwd)
        sys.argv = ["graphlaws", *map(str, arguments)]
        with host():
            cli.main()

    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as typed,
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8") as stderr,
    ):
        typed.write(input)
        typed.seek(0)
        descriptors = [typed.fileno(), stdout.fileno(), stderr.fileno()]
        code = Fork(main, descriptors, dict(env or os.environ)).wait()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, code, stdout.read(), stderr.read())


def printed(code, *arguments):
    return support.output_of(graphlaws(*arguments), code)
