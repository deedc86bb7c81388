"""Which calls of a client that shows no HTTP request are effects.

A mail and an SQL statement say what they do. Of any other call there is only the use of its result:
one that is thrown away was not what the call was made for.
"""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from properties.audit import source, syntax
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.stand_ins import statements

_DATA = (str, bytes, int, float, list, tuple, dict)
_MAIL = ("sendmail", "send_message")


def record(
    recording: Recording, name: str, arguments: Sequence[Any], options: Mapping[str, Any]
) -> None:
    """`name` is the function's dotted path. It is empty for an object that may be no client."""
    shown = _shown(arguments, options)
    if name.startswith("smtplib."):
        if name.rpartition(".")[2] in _MAIL:
            recording.record_effect(name, shown)
    elif statement := _statement_among(arguments[:2]):
        statements.record(recording, "SQL", statement, *(a for a in shown if a != statement))
    elif name and shown and _is_result_thrown_away():
        recording.record_effect(name, shown, is_read=True, is_opaque=True)


def record_on_object(
    run: Run, name: str, arguments: Sequence[Any], options: Mapping[str, Any]
) -> None:
    """A made-up object has no class, so `--effect` names its method by package and last part."""
    for declared in run.options.effects:
        if _ends(declared) == _ends(name):
            run.recording.record_effect(declared, _shown(arguments, options))
            return
    record(run.recording, name, arguments, options)


def data_sent(name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> list[Any]:
    """What a call hands a client, unless it is a mail, SQL or the lookup of a key."""
    is_known = name.startswith("smtplib.") or _statement_among(arguments[:2])
    return [] if not name or is_known or name.endswith(".get") else _shown(arguments, options)


def _ends(dotted: str) -> tuple[str, str]:
    return dotted.partition(".")[0], dotted.rpartition(".")[2]


def _shown(arguments: Sequence[Any], options: Mapping[str, Any]) -> list[Any]:
    """Those that are data. The client itself is not."""
    plain = [argument for argument in arguments if isinstance(argument, _DATA)]
    return [*plain, dict(options)] if options else plain


def _statement_among(arguments: Sequence[Any]) -> str:
    """A query that a library has built, as SQLAlchemy does, prints as its SQL."""
    for argument in arguments:
        with contextlib.suppress(Exception):
            is_query = isinstance(argument, str) or hasattr(type(argument), "compile")
            if is_query and statements.is_sql(text := str(argument)):
                return text
    return ""


def _is_result_thrown_away() -> bool:
    """Whether the call that the user's code is making is a whole statement."""
    for frame in source.own_frames()[:1]:
        positions = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
        _, last_line, _, last_column = next(positions)
        return (last_line, last_column) in syntax.ends_of_bare_calls(frame.f_code.co_filename)
    return False
