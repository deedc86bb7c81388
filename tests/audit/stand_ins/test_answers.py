"""Answers take the form that the pause asks for."""

import langchain.agents
import pytest
from langchain_core.tools import tool

from properties.audit.core.events import Answer, ToolCall
from properties.audit.laws.model import survives_model
from properties.audit.stand_ins.people import answer_for
from tests.audit.stand_ins.helpers import calls_of, case, running


@tool
def refund(amount: int) -> str:
    """Refund."""
    return "refunded"


def answers(payload, count=12, **options):
    return [answer_for(payload, choice, **options) for choice in range(count)]


@pytest.mark.skipif(not hasattr(langchain.agents, "create_agent"), reason="needs LangChain 1")
@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_the_approval_middleware_takes_each_decision(connect, mode):
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    review = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    agent = langchain.agents.create_agent(connect(api_key="unused"), [refund], middleware=[review])
    replies = {"model#0/model": calls_of("refund", {"amount": 7}), "model#1/model": {"content": ""}}
    with running(agent) as runner:
        histories = [runner.run(case(seed=seed, decisions=replies)) for seed in range(30)]
    paid = {}
    for history in histories:
        assert history.completed and not list(survives_model.check(history, None))
        [answer] = history.of(Answer)
        [decision] = answer.value.get("decisions", [answer.value])
        paid[decision["type"]] = [call.arguments["amount"] for call in history.of(ToolCall)]
    assert (paid["approve"], paid["reject"]) == ([7], []) and paid["edit"] not in ([], [7])


def test_decisions_stay_within_those_allowed_and_get_mixed():
    schema = {"properties": {"n": {"enum": [1, 2]}}, "required": ["n"]}
    payload = {
        "action_requests": [{"name": "a", "args": {"n": 1}}] * 2 + [{"name": "b", "args": {}}],
        "review_configs": [
            {"action_name": "a", "allowed_decisions": ["edit", "approve"], "args_schema": schema},
            {"action_name": "b", "allowed_decisions": ["reject"]},
        ],
    }
    found = [answer["decisions"] for answer in answers(payload)]
    assert {tuple(decision["type"] for decision in each) for each in found} == {
        (first, second, "reject") for first in ("approve", "edit") for second in ("approve", "edit")
    }
    assert found[1][0]["edited_action"] == {"name": "a", "args": {"n": 2}}


def test_the_prebuilt_request_gets_a_list_of_responses():
    action = {"action": "send", "args": {"to": "Ann"}}
    request = {"action_request": action, "config": {"allow_edit": True, "allow_respond": True}}
    edit, respond = answers([request], 2)
    assert edit == answer_for(request, 0) == [{"type": "edit", "args": action}]
    assert respond[0]["type"] == "response" and isinstance(respond[0]["args"], str)


def test_a_response_schema_is_followed():
    assert answers("Sure?", 2, schema={"type": "boolean"}) == [True, False]
    assert answers("Sure?", 1, schema={"type": "null"}) == ["yes"]


@pytest.mark.parametrize("payload", [None, "", 3, [], {}, {"options": []}, "Type 'go on'"])
def test_other_pauses_get_answers_that_langgraph_takes(payload):
    found = answers(payload, words=["ship"])
    assert all(found) and found[:2] == ["yes", "no"] and "ship" in found
    assert ("go on" in found) == (payload == "Type 'go on'")
