"""Learn from a trial run's crash how code uses a made-up value, where watching cannot show it.

Code in C, a `**`, an unpacking and a plain copy all use a value unseen. So each likely change to
what is known of it is tried, and is kept only if the run then gets further.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from properties.audit import source
from properties.audit.core import failed_expression
from properties.audit.core.history import History
from properties.audit.generate.uses import FILLER_KEY, TIMESTAMP, Use
from properties.audit.generate.watching import Watch

Change = dict[Use, dict[str, Any]]
"""For each of some uses, new values for its fields."""

_MOST_TRIES = 12
_MISSING_ARGUMENTS = re.compile(r"missing \d+ required .*arguments?: (.*)")
_UNPACKED = re.compile(r"values to unpack \(expected (?:at least )?(\d+)")


def learn(crash: History, watch: Watch, run_again: Callable[[], History]) -> bool:
    """Whether a change has helped. `watch` is that of the crash, and `run_again` is watched too."""
    operands = None if crash.is_deliberate else failed_expression.operands_of(crash)
    if operands is None:
        return False
    uses = watch.uses_within(operands)
    changes = itertools.chain(
        _with_other_keys(crash, watch, uses), _of_other_lengths(crash, uses), _retyped(crash, uses)
    )
    for change in list(itertools.islice(changes, _MOST_TRIES)):
        before = {use: dict(vars(use)) for use in change}
        for use, fields in change.items():
            vars(use).update(fields)
        outcome = failed_expression.outcome_in(run_again(), crash)
        # An error names one key, and the next that is missing comes up at the same place.
        is_about_keys = any("keys" in fields for fields in change.values())
        if outcome == "passed" or (outcome == "other error" and is_about_keys):
            return True
        for use, fields in before.items():
            vars(use).update(fields)
    return False


def _with_other_keys(crash: History, watch: Watch, uses: list[Use]) -> Iterator[Change]:
    """A dict gets the keys that the error names. A copy shows nothing, so it may be any dict."""
    error, names = crash.error, []
    if isinstance(error, KeyError):
        names = [key for key in error.args[:1] if type(key) is str and key not in watch.texts]
    elif isinstance(error, TypeError) and crash.failed_instruction == "CALL_FUNCTION_EX":
        names = re.findall(r"'(\w+)'", "".join(_MISSING_ARGUMENTS.findall(str(error))))
        for use in (use for use in uses if FILLER_KEY in use.keys):
            keys = {key: part for key, part in use.keys.items() if key != FILLER_KEY}
            yield {use: {"keys": keys, "kind": "mapping"}}
    mappings = [use for _, use in reversed(watch.mappings)]
    for use in dict.fromkeys([*(use for use in uses if use in mappings), *mappings]):
        if added := {name: Use(is_json=use.is_json) for name in names if name not in use.keys}:
            yield {use: {"keys": use.keys | added}}


def _of_other_lengths(crash: History, uses: list[Use]) -> Iterator[Change]:
    if count := _items_wanted(crash):
        for use in (use for use in uses if use.items):
            yield {use: {"length": count, "lengths": (count,)}}


def _retyped(crash: History, uses: list[Use]) -> Iterator[Change]:
    """A plain text becomes one that a parser is likely to take, or else a number."""
    texts = [use for use in uses if use.is_plain_text]
    if not isinstance(crash.error, TypeError | AttributeError | KeyError):
        for example in _likely_texts(crash):
            yield from ({use: {"kind": "text", "examples": (example,)}} for use in texts)
    unknown = [use for use in texts if use.kind is None]
    if unknown[1:]:
        yield {use: {"kind": "number"} for use in unknown}
    yield from ({use: {"kind": "number"}} for use in unknown)


def _likely_texts(crash: History) -> list[str]:
    """Digits, a time, and digits between the signs at which the function may have split it."""
    constants = source.own_entries(crash.error)[-1].tb_frame.f_code.co_consts
    signs = [text for text in constants if type(text) is str and re.fullmatch(r"\W{1,2}", text)]
    wanted = _items_wanted(crash)
    counts = [wanted] if wanted else [2, 3]
    joined = [sign.join(["1"] * count) for sign in dict.fromkeys([*signs, " "]) for count in counts]
    return joined if wanted else ["12", TIMESTAMP, *joined]


def _items_wanted(crash: History) -> int:
    found = _UNPACKED.search(str(crash.error)) if isinstance(crash.error, ValueError) else None
    return int(found[1]) if found else 0
