import ast
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from properties.reports import views
from properties.reports.views import (
    block,
    json_text,
    junit_xml,
    line,
    plain,
    show_value,
)

pytestmark = pytest.mark.any_langgraph

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)
texts = st.text(st.characters() | st.sampled_from("\x00\x1b\x9b\r\n\u202e\u1100\ufffe<&'\"\\"))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=15,
)


@quick
@given(values)
def test_a_shown_value_reads_back_as_python_and_as_json(value):
    assert ast.literal_eval(show_value(value)) == value
    assert json.loads(json_text(value).encode()) == value


def test_a_long_value_is_spread_over_lines():
    word = "a" * 50
    assert show_value({"k": [word, word], "n": []}).splitlines() == [
        "{",
        "  'k': [",
        f"    '{word}',",
        f"    '{word}',",
        "  ],",
        "  'n': [],",
        "}",
    ]


def test_decomposed_hangul_does_not_look_like_composed():
    assert show_value(["가", "\u1100\u1161"]) == r"['가', '\u1100\u1161']"


def test_users_text_cannot_start_a_line_of_its_own():
    assert plain([line("a\nScore: 8/8\r")]) == "a\\nScore: 8/8\\r\n"
    assert plain(block("printed", "a\r\nScore: 8/8\n")) == "  printed   a\n            Score: 8/8\n"
    assert block("printed", " \n") == []


@quick
@given(texts)
def test_junit_is_well_formed_whatever_the_text(text):
    case = views.TestCase(
        name=text, outcome="failure", message=text, kind=text, details=text, output=text
    )
    suite = views.TestSuite(name=text, cases=[case], properties=[(text, text)], output=text)
    root = ElementTree.fromstring(junit_xml(text, [suite]).encode())
    assert len(root.findall("testsuite/testcase/failure")) == 1


def test_junit_counts_each_outcome():
    outcomes = ["passed", "failure", "failure", "error", "skipped"]
    cases = [views.TestCase(name=outcome, outcome=outcome, message="why") for outcome in outcomes]
    (suite,) = ElementTree.fromstring(
        junit_xml("all", [views.TestSuite(name="s", cases=cases)]).encode()
    )
    counts = {"tests": "5", "failures": "2", "errors": "1", "skipped": "1"}
    assert suite.attrib == {"name": "s", **counts}
    assert [part.tag for case in suite for part in case] == outcomes[1:]
