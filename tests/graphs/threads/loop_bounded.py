import json
from typing import Literal

from langgraph.graph import END
from pydantic import BaseModel
from typing_extensions import TypedDict

from tests.graphs.threads.parts import in_a_row, model

MOST_DRAFTS = 3


class Brief(TypedDict):
    formal: bool


class Writing(Brief):
    drafts: int
    verdict: str


class Review(BaseModel):
    verdict: Literal["good", "again"]


def review(state):
    return {"verdict": model.with_structured_output(Review).invoke("Is it good?").verdict}


def counted(state):
    return {"drafts": state.get("drafts", 0) + 1}


def counted_if_formal(state):
    return {"drafts": state.get("drafts", 0) + 1} if state["formal"] else None


def limit_first(state):
    if state.get("drafts", 0) >= MOST_DRAFTS:
        return END
    return "draft" if state["verdict"] == "again" else END


def limit_last(state):
    if state["verdict"] == "again":
        return "draft"
    if state.get("drafts", 0) >= MOST_DRAFTS:
        return END
    return END


def no_limit(state):
    return "draft" if state["verdict"] == "again" else END


def review_in_json(state):
    reply = model.invoke('Is it good? Reply in JSON: {"why": "..."}')
    try:
        json.loads(str(reply.content))
    except ValueError:
        return {"verdict": "again"}
    return {"verdict": "good"}


def build(draft, route, review=review):
    builder = in_a_row(Writing, Brief, draft=draft, review=review)
    return builder.add_conditional_edges("review", route, ["draft", END]).compile()


def never_content(state):
    model.invoke("Is it good?")
    return {"verdict": "again"}


limit_tested_last = build(counted, limit_last), build(counted, limit_first)
round_not_counted = build(counted_if_formal, limit_first), build(counted, limit_first)
without_limit = build(counted, no_limit), build(counted, limit_first)
until_it_parses = tuple(build(counted, each, review_in_json) for each in (no_limit, limit_first))
recursion_limit_first = tuple(
    build(counted, limit_first, never_content).with_config(recursion_limit=each) for each in (5, 8)
)
