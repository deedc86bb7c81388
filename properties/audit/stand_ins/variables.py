"""Stand in for environment variables that are not set: keys that code asks for, and its gates."""

import builtins
import contextlib
import io
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, get_args
from unittest import mock

from hypothesis import strategies as st
from pydantic import SecretStr, ValidationError

from properties.audit import masking, source
from properties.audit.core.observations import VARIABLE, Condition, Statement
from properties.audit.core.run import Hooks, Run
from properties.audit.generate.formats import texts_wanted
from properties.audit.generate.switches import is_switch
from properties.audit.generate.vocabulary import unset_passwords
from properties.audit.secrets import PLACEHOLDER, is_secret
from properties.audit.stand_ins.patching import functions_replaced, method_replaced
from properties.compat.langgraph.server import CLIENT_VARIABLES
from properties.compat.langgraph.trace import FIRST_TURN, current_call

_Line = tuple[CodeType, int]

_NEARBY = 6
# Libraries look for these on every start, and turn to another service if they find one.
_SWITCHES = re.compile(r"AZURE|LANGSMITH|LANGCHAIN")
_MODEL = re.compile(r"(^|_)MODEL(_NAME|_ID)?$")
_MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-5", "groq": "groq:model"}
_BY_NAME = {
    r"MONGO.*UR[IL]$": "mongodb://placeholder.invalid",
    r"REDIS.*UR[IL]$": "redis://placeholder.invalid",
    r"(DATABASE|POSTGRES|DB).*UR[IL]$": "postgresql://placeholder.invalid/placeholder",
    r"(URL|URI|ENDPOINT|BASE)$": "http://placeholder.invalid",
    r"(PORT|TIMEOUT|SIZE|LIMIT|COUNT)$|(^|_)(MAX|MIN|NUM)_": "1",
}


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    # Each with the user's line that read it with no default, if one did.
    missed: dict[str, _Line | None] = {}
    supplied = run.learnt.variables

    def read(original: Any, variables: Any, name: Any) -> Any:
        try:
            # An empty key is what a copy of `.env.example` holds.
            if (value := original(variables, name)) or not is_secret(str(name)):
                return value
        except KeyError:  # not `suppress`: each new HTTP client reads every variable
            pass
        if variables is os.environ:
            reader, default = _reader()
            if (value := unset(name, reader, default)) is not None:
                return value
            bare = default is None and source.is_own_frame(reader)
            line = (reader.f_code, reader.f_lineno) if bare else None
            missed[name] = missed.pop(name, None) or line
        return original(variables, name)

    def unset(name: str, reader: FrameType, default: object) -> str | None:
        file, recording = reader.f_code.co_filename, run.recording
        if not source.is_own(file):
            is_key = name.endswith("_API_KEY") and not _SWITCHES.search(name)
            return supplied.get(name) or (PLACEHOLDER if is_key else None)
        asks = is_secret(name) or (default is None and _MODEL.search(name))
        if asks and name not in supplied and not is_switch(file, reader.f_lineno, name):
            supplied[name] = PLACEHOLDER if is_secret(name) else _some_model()
        site = f"{FIRST_TURN}/variable {name}"
        if name not in supplied and site in recording.case.decisions and current_call.get():
            return recording.choose(site, st.none())
        return supplied.get(name)

    def supply(name: str, value: str) -> None:
        os.environ[name] = supplied[name] = value
        run.must_restart = True

    def supply_what_was_missed(error: BaseException) -> None:
        settings = [
            each for each in supplied if supplied[each] == PLACEHOLDER and not is_secret(each)
        ]
        if settings and (wanted := texts_wanted(error)) and wanted[0] == PLACEHOLDER:
            return supply(settings[-1], wanted[1][0])
        # A class of settings may want one key of several, and say so only in its own words.
        keys = _keys_of_settings(error) if run.is_import else []
        if key := next((name for name in keys if name not in supplied), None):
            return supply(key, PLACEHOLDER)
        for name in _suspects(error, missed, loading=run.is_import):
            if name not in supplied:
                supply(name, placeholder_for(name))
        return None

    opening = dict.fromkeys([(builtins, "open"), (io, "open")], _noting_the_file)
    with (
        mock.patch.dict(os.environ, CLIENT_VARIABLES),
        functions_replaced(run.process, opening, aliases_in=None),
        method_replaced(run.process, type(os.environ), "__getitem__", read),
    ):
        try:
            yield Hooks(before_run=missed.clear, after_error=supply_what_was_missed)
        finally:
            masking.sources().add_variables(os.environ.items())


class Trial:
    """Gives placeholders to the variables that runs lack, and adds them to those `supplied`."""

    def __init__(self, supplied: dict[str, str]) -> None:
        self._supplied = supplied
        self._on_trial: dict[str, Statement] = {}
        self._in_vain: set[Statement] = set()

    def supply(self, conditions: list[Condition], ran: frozenset[Statement]) -> bool:
        """Returns whether anything changed. One is taken back if the code still refuses."""
        supplied, before = self._supplied, set(self._supplied)
        for name, refusal in self._on_trial.items():
            if refusal in ran:
                del supplied[name]
                self._in_vain.add(refusal)
        self._on_trial = {
            name: refusal
            for name, refusal in _required(conditions, ran).items()
            if name not in before and refusal not in self._in_vain
        }
        for name in sorted({*self._on_trial, *unset_passwords(conditions)} - before):
            supplied[name] = placeholder_for(name)
        return supplied.keys() != before


def placeholder_for(name: str) -> str:
    values = (value for pattern, value in _BY_NAME.items() if re.search(pattern, name))
    return next(values, PLACEHOLDER)


def _required(conditions: Iterable[Condition], ran: Iterable[Statement]) -> dict[str, Statement]:
    """The unset variables whose test led straight to a `raise`, even if that was caught.

    Any None looks like any other, so the test may have been of something else.
    """
    unset = {
        (test.probe.file, test.probe.line): test.left.key.removeprefix(VARIABLE)
        for test in conditions
        if test.left.value is test.right.value is None
        and test.left.key
        and test.left.key.startswith(VARIABLE)
    }
    return {
        unset[place]: statement
        for statement in (ran if unset else ())
        if (place := (statement.file, statement.gate_line)) in unset
        and statement.gate == "true"
        and statement.refuses
    }


def _noting_the_file(original: Any, file: Any, *args: Any, **options: Any) -> Any:
    """Open a file. It may hold variables, whose values no report is to show."""
    opened = original(file, *args, **options)
    if isinstance(file, str | os.PathLike):
        path, encoding = Path(os.fsdecode(file)).absolute(), getattr(opened, "encoding", None)
        masking.note_file(path, encoding, written=opened.writable())
    return opened


def _suspects(error: BaseException, missed: dict[str, _Line | None], *, loading: bool) -> list[str]:
    """The variables for want of which the error may have come."""
    said = str(error).lower()
    words = set(re.findall(r"\w+", f"{error} {source.line_at(source.raised_at(error))}"))
    if (named := [name for name in missed if name in words]) or not loading:
        return named
    if isinstance(error, ValidationError):  # as from a class of settings
        fields = [str(each["loc"][0]) for each in error.errors() if each["type"] == "missing"]
        if fields:
            return [field.upper() for field in fields]
    bare = {name: line for name, line in missed.items() if line}
    for frame, raised in [*traceback.walk_tb(error.__traceback__)][-1:]:
        for name, (code, read) in reversed(bare.items()):
            if code is frame.f_code and 0 <= raised - read <= _NEARBY:
                return [name]
    if "none" in said or "key" in said:
        return [name for name in bare if "none" in said or is_secret(name)][-1:]
    # Code that has a choice of providers may give up when it has found a key for none of them.
    return list(filter(is_secret, bare))[:1] if type(error) in (SystemExit, RuntimeError) else []


def _keys_of_settings(error: BaseException) -> list[str]:
    """The variables for the unset secrets of the pydantic-settings whose own check has failed."""
    module = sys.modules.get("pydantic_settings")
    if module is None or not isinstance(error, ValueError):
        return []
    if isinstance(error, ValidationError) and any(problem["loc"] for problem in error.errors()):
        return []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for value in frame.f_locals.values():
            if issubclass(type(value), module.BaseSettings):
                return list(_secret_variables(type(value)))
    return []


def _secret_variables(settings: Any) -> Iterator[str]:
    for name, field in settings.model_fields.items():
        alias = field.validation_alias
        variable = alias if isinstance(alias, str) else settings.model_config["env_prefix"] + name
        if not settings.model_config["case_sensitive"]:
            variable = variable.upper()
        is_typed_secret = SecretStr in (field.annotation, *get_args(field.annotation))
        if not field.default and (is_typed_secret or is_secret(variable)):
            yield variable


def _some_model() -> str:
    """`init_chat_model` tells the provider from the name."""
    installed = (name for maker, name in _MODELS.items() if find_spec(f"langchain_{maker}"))
    return next(installed, PLACEHOLDER)


def _reader() -> tuple[FrameType, object]:
    """The frame that asked, and the default that it gave."""
    frame, default = sys._getframe(3), None
    while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
        frame, default = frame.f_back, frame.f_locals.get("default")
    return frame, default
