"""Texts that pass a test of their form: a parser, a pattern, or a method such as `isdigit`."""

import functools
import re
import string

from hypothesis import strategies as st
from hypothesis.errors import HypothesisException

from properties.audit.core.observations import Condition
from properties.audit.generate.type_scalars import matching
from properties.compat.hypothesis import sample

OPERATORS = ("parses", "matches", "looks like")

_KINDS_OF_TEXT = {"isupper": "ABC DEF", "islower": "abc", "isalpha": "abc"}


def passing(failed: Condition) -> list[str]:
    """A few texts that pass the test which this one failed."""
    wanted = failed.right.value
    if failed.operator == "matches":
        return _examples(wanted)
    return list(wanted) if failed.operator == "parses" else [_KINDS_OF_TEXT.get(wanted, "12")]


def may_pass(test: Condition, text: str) -> bool:
    """Whether a pattern or a method takes the text, in whichever case the code puts it."""
    cases = (text, text.lower(), text.upper())
    if test.operator == "matches":
        return any(map(test.right.value.search, cases))
    return test.operator == "looks like" and any(getattr(c, test.right.value)() for c in cases)


@functools.lru_cache(maxsize=512)
def _examples(pattern: re.Pattern[str]) -> list[str]:
    """A few short texts that match."""
    alphabet = string.ascii_letters + string.digits + string.punctuation + " \n"
    try:
        is_ascii = pattern.pattern.isascii() and "\\u" not in pattern.pattern
        texts = (
            st.from_regex(pattern, fullmatch=True, alphabet=alphabet)
            if is_ascii
            else matching(pattern)
        )
        drawn = sorted((sample(texts, seed).value for seed in range(1, 4)), key=len)
        return list(dict.fromkeys([sample(texts).value, drawn[0]]))
    except (HypothesisException, NotImplementedError):
        return []
