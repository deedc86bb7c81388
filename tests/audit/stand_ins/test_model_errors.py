"""A model fails with the errors of its own client."""

import pytest

from tests.audit.support import brief, chain, keys, only

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_handler_for_server_errors_alone_is_audited(connect, provider):
    caught = pytest.importorskip(provider).InternalServerError
    model = connect(provider, api_key="unused")

    def summarize(state):
        try:
            model.invoke("Sum it up.")
        except caught:
            return {}
        return {"summary": "done"}

    state = keys(flag=bool, summary=str)
    graph = chain(state, summarize, lambda s: {"flag": bool(s["summary"])}, inputs=keys(flag=bool))
    finding = only(brief(graph, examples=2, faults=True), "survives-failure")
    assert "an outage of the model" in finding.message and "KeyError" in finding.message
