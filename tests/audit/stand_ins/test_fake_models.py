"""A fake model whose `bind_tools` drops the tools is still answered with calls of them."""

from typing import Annotated

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langgraph.graph import add_messages
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel

from tests.audit.support import brief, chain, keys

pytestmark = pytest.mark.any_langgraph


class Fake(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@tool
def track(code: str) -> str:
    """Say where a parcel is."""
    return f"{code} is on its way"


class Verdict(BaseModel):
    score: int


def test_its_tools_are_called():
    model = Fake(messages=iter(()))

    def ask(state):
        return {"messages": [model.bind_tools([track]).invoke(state["messages"])]}

    result = brief(chain(keys(messages=Annotated[list, add_messages]), ask, ToolNode([track])))
    assert result.tools and not result.tools_not_returned
    assert model.bind_tools([track]) is model


def test_it_gives_structured_output():
    def judge(state):
        return {"score": Fake(messages=iter(())).with_structured_output(Verdict).invoke("?").score}

    result = brief(chain(keys(text=str, score=int), judge, inputs=keys(text=str)))
    assert result.finished == result.examples
