"""`StateGraph` with its extra schemas, whose keywords were renamed in LangGraph 0.6."""

from inspect import signature

from langgraph.graph import StateGraph

RENAMED = "input_schema" in signature(StateGraph.__init__).parameters


def state_graph(state, inputs=None, output=None, context=None):
    if RENAMED:
        return StateGraph(state, context, input_schema=inputs, output_schema=output)
    return StateGraph(state, context, input=inputs, output=output)
