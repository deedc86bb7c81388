"""Stand in for environment variables that are not set: keys that code asks for, and its gates."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any
from unittest import mock

from hypothesis import strategies as st
from pydantic import ValidationError

from properties.audit import source
from properties.audit.core.recording import Environment
from properties.audit.generate.formats import texts_wanted
from properties.audit.generate.switches import is_switch
from properties.audit.stand_ins.patching import method_replaced
from properties.audit.targets.secrets import PLACEHOLDER, is_secret
from properties.compat.langgraph.trace import TURN, current_call

# Libraries look for these on every start, and turn to another service if they find one.
_SWITCHES = re.compile(r"AZURE|LANGSMITH|LANGCHAIN")
_BY_NAME = {
    r"(URL|URI|ENDPOINT|BASE)$": "http://placeholder.invalid",
    r"(PORT|TIMEOUT|SIZE|LIMIT|COUNT)$|(^|_)(MAX|MIN|NUM)_": "1",
}


@contextlib.contextmanager
def installed(environment: Environment) -> Iterator[None]:
    missed: dict[str, bool] = {}  # and whether the user's own code asked, with no default
    supplied = environment.supplied

    def read(original: Any, variables: Any, name: Any) -> Any:
        with contextlib.suppress(KeyError):
            # An empty key is what a copy of `.env.example` holds.
            if (value := original(variables, name)) or not is_secret(str(name)):
                return value
        if variables is os.environ:
            reader, default = _reader()
            if (value := unset(name, reader)) is not None:
                return value
            bare = default is None and source.is_own(reader.f_code.co_filename)
            missed[name] = missed.pop(name, False) or bare
        return original(variables, name)

    def unset(name: str, reader: FrameType) -> str | None:
        file, recording = reader.f_code.co_filename, environment.recording
        if not source.is_own(file):
            asks = name.endswith("_API_KEY") and not _SWITCHES.search(name)
            return supplied.get(name) or (PLACEHOLDER if asks else None)
        if is_secret(name) and not is_switch(file, reader.f_lineno, name):
            supplied.setdefault(name, PLACEHOLDER)
        site = f"{TURN}/variable {name}"
        is_gate = name in environment.gates or site in recording.case.decisions
        if name not in supplied and is_gate and current_call.get():
            values = [None, *environment.gates.get(name, ())]
            return recording.choose(site, st.sampled_from(values + values[1:] * 2))
        return supplied.get(name)

    def supply_what_was_missed(error: BaseException) -> None:
        line = source.line_at(source.raised_at(error))
        words = set(re.findall(r"\w+", f"{error} {line}"))
        names = [name for name in missed if name in words and name not in supplied]
        if isinstance(error, ValidationError) and not environment.loaded:  # a class of settings
            names += [str(e["loc"][0]).upper() for e in error.errors() if e["type"] == "missing"]
        if not (names or environment.loaded):
            of_none = "None" in str(error)
            names = [n for n, bare in missed.items() if bare and (of_none or is_secret(n))][-1:]
        for name in (name for name in names if name not in supplied):
            values = (value for pattern, value in _BY_NAME.items() if re.search(pattern, name))
            os.environ[name] = supplied[name] = next(values, PLACEHOLDER)
            environment.adapted = True
        settings = [
            name for name in supplied if supplied[name] == PLACEHOLDER and not is_secret(name)
        ]
        if settings and (wanted := texts_wanted(error)) and wanted[0] == PLACEHOLDER:
            os.environ[settings[-1]] = supplied[settings[-1]] = wanted[1][0]
            environment.adapted = True

    environment.before_run.append(missed.clear)
    environment.after_error.append(supply_what_was_missed)
    with (
        mock.patch.dict(os.environ),
        method_replaced(environment, type(os.environ), "__getitem__", read),
    ):
        yield


def _reader() -> tuple[FrameType, object]:
    """The frame that asked, and the default that it gave."""
    frame, default = sys._getframe(3), None
    while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
        frame, default = frame.f_back, frame.f_locals.get("default")
    return frame, default
