"""Make up what a service answers: a value of its type, with all that the caller reads of it.

How a value is used is learnt in trial runs, where it is watched. So is text that gets parsed.
"""

import _strptime  # type: ignore[import-not-found]
import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from hypothesis import strategies as st
from pydantic import ValidationError

from properties.audit import source
from properties.audit.core.events import ToolCall
from properties.audit.core.run import Hooks, Run
from properties.audit.core.trouble import own_work
from properties.audit.generate import formats
from properties.audit.generate.json_form import to_json, typed
from properties.audit.generate.parts import Pick, digest, first, picked, sweeping
from properties.audit.generate.uses import UNKNOWN, Use, fitted, from_json
from properties.audit.generate.watching import Watch, handed_out
from properties.audit.stand_ins.network import BlockedForGood
from properties.audit.stand_ins.patching import functions_replaced, method_replaced
from properties.audit.stand_ins.sending import Sent
from properties.compat.langgraph.trace import current_call

_FREE_CALLS = 4
_MOST_CALLS = 150
_BY_EXTENSION = {"sql": "SELECT 1;", "csv": "a,b\n1,2", "xml": "<a/>", "yaml": "a: 1"}
_KINDS: dict[str, Any] = {"int": "number", "float": "number", "bool": "flag", "dict": "mapping"}


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    def decode(original: Any, decoder: Any, text: str, *args: Any) -> Any:
        watch = run.recording.watch
        use = watch.use_of(text) if watch.on and isinstance(text, str) else None
        if use is None:
            return original(decoder, text, *args)
        use.parsed, value = use.parsed or Use(is_json=True), from_json(text)
        return handed_out(value, use.parsed, run.watching)

    def parse_date(original: Any, *args: Any) -> Any:
        try:
            return original(*args)
        except ValueError as error:
            run.recording.parse_errors.append(error)
            _learn_from(run.watching(), error)
            raise

    with (
        method_replaced(run.process, json.JSONDecoder, "decode", decode),
        functions_replaced(run.process, {(_strptime, "_strptime"): parse_date}, aliases_in=None),
    ):
        yield Hooks(after_error=lambda error: _learn_from(run.watching(), error))


@own_work
def answer(
    run: Run,
    name: str,
    arguments: dict[str, Any],
    annotation: Any,
    usual: Callable[[Pick], Any],
    sent: Sent | None = None,
) -> Any:
    """The answer to the running node's call of the service `name`. `usual` gives it as JSON."""
    use = use_here(run, name)
    use.name = "" if sent else f"{name}()"
    value = _recorded(run, name, arguments, f"service {name}", use, usual, sent)
    return handed_out(typed(annotation, "", value), use, run.watching)


@own_work
def text(
    run: Run,
    name: str,
    arguments: dict[str, Any],
    site: str,
    use: Use,
    sent: Sent | None = None,
) -> str:
    """An answer that goes over a wire or through a pipe.

    `site` stands for the name in a case, since that may change with the input.
    """
    usual = _BY_EXTENSION.get(name.rpartition(".")[2], UNKNOWN)
    value = _recorded(run, name, arguments, site, use, lambda _: usual, sent)
    written = value if isinstance(value, str) else json.dumps(value)
    return str.__str__(handed_out(written, use, run.watching))


def use_here(run: Run, name: str) -> Use:
    """A helper may call one service for many callers, who each use the answer in their own way."""
    call = current_call.get()
    key = (call and call.path, source.own_lines(), name.partition("://")[0])
    use = run.learnt.uses.setdefault(key, Use())
    run.recording.guesses.append(use)
    return use


def _recorded(
    run: Run,
    name: str,
    arguments: dict[str, Any],
    site: str,
    use: Use,
    usual: Callable[[Pick], Any],
    sent: Sent | None,
) -> Any:
    """The JSON that `--stub` gives, or else a value that is made up."""
    stubs, call = run.options.stubs, current_call.get()
    site = run.recording.next_site(site)
    value = stubs[name] if name in stubs else _fitting(run, site, use, usual)
    answered = ToolCall(
        call,
        name,
        to_json(arguments),
        "given" if name in stubs else "service",
        value,
        site=site,
        fingerprint=sent.fingerprint if sent else 0,
    )
    run.recording.record(answered)
    if sent and (effect := sent.effect(answered)):
        run.recording.record(effect)
    return value


def _fitting(run: Run, site: str, use: Use, usual: Callable[[Pick], Any]) -> Any:
    """A JSON value for this use. Once code keeps calling, a sweep seeks the end of its loop."""
    recording = run.recording
    calls = recording.guesses.count(use)
    if calls > _MOST_CALLS:
        recording.gave_up = "no made-up answer of the service ended a loop"
        raise BlockedForGood
    turn = calls - _FREE_CALLS
    path = f"{digest(site)}:"
    if turn > 0:
        options = st.builds(lambda: fitted(usual(sweeping(turn)), use, sweeping(turn), path))
    else:
        options = picked(lambda pick: fitted(usual(pick), use, pick, path))
    # A stored value may lack what the code has come to read since.
    stored = fitted(recording.choose(site, options), use, first, path, is_stored=True)
    return recording.refine(site, stored)


def _learn_from(watch: Watch, error: BaseException) -> None:
    """Some parsers are written in C or Rust, and show what they want only in their errors."""
    if (wanted := formats.form_wanted(error)) and (use := watch.texts.get(wanted[0].strip())):
        use.examples = wanted[1]
    for each in error.errors() if watch.on and isinstance(error, ValidationError) else ():
        given, kind = each["input"], each["type"].partition("_")[0]
        if isinstance(given, str) and (use := watch.texts.get(given.strip())):
            use.kind = _KINDS.get(kind.replace("model", "dict"), use.kind)
            use.parsed = use.parsed or (Use() if kind == "json" else None)
            use.items = use.items or (Use() if kind == "list" else None)
            if kind in ("literal", "enum"):
                use.examples = tuple(each.get("ctx", {})["expected"].split("'")[1::2])
        elif kind == "missing" and isinstance(given, dict):
            parsed = [(from_json(t), u.parsed) for t, u in list(watch.texts.items()) if u.parsed]
            alike = (u for parts, u in [*watch.mappings, *parsed][::-1] if set(parts) == set(given))
            if use := next(alike, None):
                use.key(str(each["loc"][-1]))
