"""Keep the values of variables out of whatever an audit shows or stores.

`masked` replaces each such value with a reference, such as `${secret:SMTP_PASS}`, and `restored`
puts it back. Both know the variables of the audit that is running, and outside one those of this
process and of the `.env` files around its working folder.
"""

import contextlib
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from properties.audit.masking.sources import Sources, mask_of_withheld
from properties.errors import UsageError

T = TypeVar("T")

_of_running_audits: list[Sources] = []


def sources() -> Sources:
    """Where the secrets of the running audit come from."""
    return _of_running_audits[-1] if _of_running_audits else Sources()


def note_file(path: Path, encoding: str | None, *, written: bool) -> None:
    """The graph of the running audit has opened a file."""
    for running in _of_running_audits:
        running.add_file(path, encoding, written=written)


def masked(value: T) -> T:
    """A copy of a JSON value, or of dataclasses that hold some, with no secret in it."""
    return sources().mask().apply(value)


def without_withheld(value: T, variables: Mapping[str, str]) -> T:
    """As `masked`, for the keys that a worker got a placeholder for, and so could not mask."""
    return mask_of_withheld(variables).apply(value)


def restored(value: T) -> T:
    """The reverse of `masked`. Raises UsageError if a variable that it refers to is not set."""
    return sources().mask().undo(value)


@contextlib.contextmanager
def watching() -> Iterator[Sources]:
    """The span of one audit. No error leaves it with a secret in its text or in its causes."""
    _of_running_audits.append(Sources())
    try:
        yield sources()
    except Exception as error:
        text = "".join(traceback.format_exception(error))
        if masked(text) != text:
            # Changed in place, since pytest shows the arguments of the frames that it has passed.
            is_ours = isinstance(error, UsageError)
            error.args = (masked(str(error) if is_ours else text),)
            error.__cause__ = error.__context__ = error.__traceback__ = None
            if not is_ours:
                raise RuntimeError(*error.args) from None
        raise
    finally:
        _of_running_audits.pop()
