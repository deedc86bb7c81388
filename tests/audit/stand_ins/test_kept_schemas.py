"""A tool's schema is built once, and is still what LangChain would have built afresh."""

import pytest
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from properties.compat.langchain.schemas import schemas_built_once
from properties.compat.langchain.signatures import _remembering


@pytest.fixture
def search():
    def search(words: str, limit: int = 3) -> str:
        """Search."""

    with schemas_built_once():
        yield search


def described(source):
    return convert_to_openai_tool(source)["function"]


def test_a_function_gets_one_class_and_only_during_an_audit():
    def search(words: str) -> str:
        """Search."""

    with schemas_built_once():
        assert tool(search).args_schema is tool(search).args_schema
    assert tool(search).args_schema is not tool(search).args_schema


def test_a_function_that_was_changed_is_read_again(search):
    described(search)
    search.__doc__ = "Look it up."
    assert described(search)["description"] == "Look it up."
    search.__defaults__ = (9,)
    assert described(search)["parameters"]["properties"]["limit"]["default"] == 9


def test_what_one_caller_changes_does_not_reach_the_next(search):
    del described(search)["parameters"]["properties"]["words"]
    del tool(search).args_schema.model_fields["limit"]
    assert [*described(search)["parameters"]["properties"]] == ["words", "limit"]
    assert [*tool(search).args_schema.model_fields] == ["words", "limit"]


@pytest.mark.usefixtures("search")
def test_classes_of_one_name_are_kept_apart():
    def fields(name):
        form = type("Form", (BaseModel,), {"__annotations__": {name: int}})
        return [*described(form)["parameters"]["properties"]]

    assert [fields("a"), fields("b")] == [["a"], ["b"]]


def test_a_signature_may_be_asked_for_by_keyword():
    def read(default_factory):
        return default_factory.__name__

    assert _remembering(read)(default_factory=list) == _remembering(read)(list) == "list"
