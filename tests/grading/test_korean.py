"""All that a learner reads is there in Korean too, and the marks are the same."""

import ast
import re
import string

import pytest

from properties import language
from properties.authoring import starter
from properties.grading.registry import LABS
from properties.language import speaking, tr
from tests import catalogue
from tests.corpus import entries, grade_entries
from tests.support import ROOT, edited, grade, in_keep_max, statuses

pytestmark = pytest.mark.any_langgraph
HANGUL = re.compile("[가-힣]")
ENTRIES = {entry.name: entry for entry in entries()}


def fields(text):
    try:
        return {parts[1:] for parts in string.Formatter().parse(text) if parts[1] is not None}
    except ValueError:  # a hint that quotes code, and is never formatted
        return set()


def test_catalogue_has_every_text_and_no_other():
    """To put this right, see tests/catalogue.py."""
    written = {(entry.context, entry.id): entry for entry in catalogue.read() if entry.id}
    assert set(written) == set(catalogue.texts())
    for entry in written.values():
        english = entry.id[-1] if entry.pluralizable else entry.id
        korean = entry.string[0] if entry.pluralizable else entry.string
        assert korean and not entry.fuzzy, english
        assert fields(korean) == fields(english), english


def test_compiled_catalogue_is_not_stale():
    installed = language._catalogue("ko")
    for entry in filter(lambda entry: entry.id, catalogue.read()):
        if entry.pluralizable:
            assert installed.ngettext(*entry.id, 2) == entry.string[0]
        elif entry.context:
            assert installed.pgettext(entry.context, entry.id) == entry.string
        else:
            assert installed.gettext(entry.id) == entry.string


def unmarked_sentences(node):
    """The texts that end as a sentence does, and go through no `tr`."""
    callee = getattr(getattr(node, "func", None), "id", "")
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or callee.startswith("tr"):
        return
    if isinstance(node, ast.Constant) and re.search(r" .*\.$|^\.$", str(node.value)):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from unmarked_sentences(child)


def test_no_sentence_of_a_built_in_lab_goes_round_the_catalogue():
    assert list(unmarked_sentences(ast.parse('hint = f"Call {name} first."')))
    titles = [prop.title for lab in LABS.values() for step in lab.steps for prop in step.properties]
    for path in (ROOT / "properties/grading/specs").glob("*.py"):
        for sentence in unmarked_sentences(ast.parse(path.read_text("utf-8"))):
            assert any(sentence in text for text in titles), (path.name, sentence)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "ko_KR.UTF-8"}, "ko"),
        ({"LANG": "ko_KR.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "ko:en"}, "ko"),
        ({"LANG": "kok_IN"}, "en"),
        ({"LANG": "Korean_Korea.949"}, "ko"),
    ],
)
def test_language_defaults_to_the_locales(variables, expected, monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    with speaking(None):
        assert (language.current(), tr("hint") == "힌트") == (expected, expected == "ko")
    assert tr("hint") == "hint"


@pytest.mark.parametrize("lab", LABS)
def test_starter_is_korean_and_demands_the_same_code(lab, tmp_path):
    for spoken in ("en", "ko"):
        with speaking(spoken):
            starter.write(LABS[lab], tmp_path / spoken)
    english, korean = (
        (tmp_path / spoken / f"{lab}_steps.md").read_text("utf-8") for spoken in ("en", "ko")
    )
    assert "언어 모델" in korean
    assert set(re.findall("`.*?`", english)) <= set(re.findall("`.*?`", korean))
    assert "# 1단계: " in (tmp_path / "ko" / f"{lab}.py").read_text("utf-8")


def test_accident_is_told_in_korean(grading_pool, tmp_path):
    folder = edited(tmp_path / "work", "state", in_keep_max("import os; os._exit(3)"))
    with speaking("ko"):
        failure = grade(grading_pool, folder, steps={5}).first_failure
    assert failure.message.startswith("코드가 프로세스를 종료했습니다") and HANGUL.search(
        failure.hint
    )


@pytest.mark.bulk
def test_marks_are_the_same_in_both_languages(grading_pool, tmp_path):
    sample = [entry.without_earlier_steps() for entry in list(ENTRIES.values())[::12]]
    english = grade_entries(sample, tmp_path, grading_pool)
    with speaking("ko"):
        korean = grade_entries(sample, tmp_path, grading_pool)
    for name, result in korean.items():
        assert statuses(result) == statuses(english[name]), name
        if failure := result.first_failure:
            assert failure.property == english[name].first_failure.property
            assert HANGUL.search(failure.hint), name


def test_korean_manual_has_the_commands_and_names_of_the_english_one():
    english, korean = (
        (ROOT / "docs" / page).read_text("utf-8") for page in ("learners.md", "learners.ko.md")
    )
    options = re.compile(r"--[a-z-]+|graphlaws [a-z]+")
    assert set(options.findall(english)) == set(options.findall(korean))
    assert english.count("\n## ") == korean.count("\n## ")
