"""Hypothesis strategies for the labs' inputs, and for your own tests of graphs like them.

Each shrinks toward the plainest value: short, in ASCII, and at the edge of its range.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from properties.oracles.approve import AUTO_LIMIT, RISKY
from properties.oracles.state import CATALOG
from properties.oracles.stream import DECISION, TODO

__all__ = [
    "amounts",
    "edits",
    "minutes",
    "node_names",
    "questions",
    "reasons",
    "reducer_writes",
    "words",
]

_LETTERS = "abcxyzABZ019_-가나다한글회의あ漢éñЖא🙂"
_QUESTION_PARTS = (
    " ",
    "?",
    " 재고",
    "는",
    " 몇 개 남았나요?",
    "혹시 ",
    "How many ",
    "\n",
    ", ",
    "'",
)
_PLAIN_REASONS = ("", "단순 변심", "배송 지연", "사이즈 교환", "wrong size", "サイズ違い", " ")
_SIMILAR_VALUES = ("a", "b", "c", "d", "A", "", " a", "ab", "질문", "재고목록", "1", "01")
_LINE_PARTS = (
    DECISION,
    TODO,
    " ",
    "결",
    "정",
    "하기",
    "로",
    "결 정",
    "할 일",
    "- ",
    "# ",
    ". ",
    ",",
)


def words(*, min_size: int = 1, max_size: int = 6) -> SearchStrategy[str]:
    """Short text in Latin, Korean and other scripts, with no white space."""
    return st.text(_LETTERS, min_size=min_size, max_size=max_size)


def node_names(
    *, min_size: int = 1, max_size: int = 20, exclude: Iterable[str] = ()
) -> SearchStrategy[list[str]]:
    """Lists of distinct names that LangGraph accepts. Pass the state's keys as `exclude`."""
    excluded = frozenset(exclude)
    spaced = st.builds("{} {}".format, words(max_size=3), words(max_size=3))
    name = st.one_of(st.sampled_from("abcdefgh"), words(), spaced)
    usable = name.filter(lambda each: each not in excluded and not each.startswith("__"))
    return st.lists(usable, min_size=min_size, max_size=max_size, unique=True)


def questions(catalog: Iterable[str] = CATALOG) -> SearchStrategy[str]:
    """Questions that name none, one or several of the catalog's keys, anywhere in the text."""
    key = st.sampled_from(sorted(catalog))
    filler = st.one_of(st.just(""), st.sampled_from(_QUESTION_PARTS), words())
    named = st.lists(st.builds("{}{}".format, key, filler), max_size=2).map("".join)
    return st.builds("{}{}".format, filler, named)


def amounts(*, min_value: int = 1, max_value: int = 10**12) -> SearchStrategy[int]:
    """Whole won, often at the limit for automatic approval or next to it."""
    edges = (0, 1, AUTO_LIMIT - 1, AUTO_LIMIT, AUTO_LIMIT + 1)
    near = [edge for edge in edges if min_value <= edge <= max_value] or [min_value]
    everyday = st.integers(min_value, min(max_value, max(min_value, 0) + 3 * AUTO_LIMIT))
    return st.one_of(st.integers(min_value, max_value), everyday, st.sampled_from(near))


def reasons(risky: Iterable[str] = RISKY) -> SearchStrategy[str]:
    """Reasons for a refund: plain ones, the risky words, and sentences that contain one."""
    plain = st.one_of(st.sampled_from(_PLAIN_REASONS), words())
    if not (known := sorted(risky)):
        return plain
    word = st.sampled_from(known)
    return st.one_of(plain, word, st.builds("{}{}{}".format, words(), word, plain))


def edits() -> SearchStrategy[dict[str, Any]]:
    """An approver's keywords for `resume_case`: an amount (0 too), a decision, both or neither."""
    return st.fixed_dictionaries(
        {"amount": st.none() | amounts(min_value=0), "decision": _decisions()}
    ).map(lambda edit: {key: value for key, value in edit.items() if value is not None})


def minutes(*, max_lines: int = 12) -> SearchStrategy[str]:
    """Meeting minutes: decisions, to-dos, near misses, blank and repeated lines, LF and CRLF."""
    whole = st.sampled_from(("", "a", DECISION, TODO, "  ", f"{TODO} {DECISION}"))
    pieced = st.lists(st.sampled_from(_LINE_PARTS) | words(), min_size=1, max_size=4).map("".join)
    ended = st.builds("{}{}".format, whole | pieced, st.sampled_from(("\n", "\r\n")))
    return st.builds(_join, st.lists(ended, max_size=max_lines), whole)


def reducer_writes(*, max_size: int = 8, unique: bool = False) -> SearchStrategy[list[str]]:
    """Lists for a reducer to merge, from so few values that they often repeat or nearly do."""
    value = st.one_of(
        st.sampled_from(_SIMILAR_VALUES[:4]), st.sampled_from(_SIMILAR_VALUES), words()
    )
    return st.lists(value, max_size=max_size, unique=unique)


def _decisions() -> SearchStrategy[str | None]:
    return st.sampled_from((None, "reject", "approve"))


def _join(lines: Sequence[str], last: str) -> str:
    return "".join(lines) + last
