from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from properties.audit.stand_ins import playing, scripts
from properties.drawing import draw

SCRIPTS = draw(scripts(), 0, 50)
LARGEST = (0, *[255] * 49)
QUESTION = {"messages": [("user", "Hello")]}


def over_scripts(run, words=(), count=50):
    """What `run` returns under each script."""
    results = []
    for script in SCRIPTS[:count]:
        with playing(script, words):
            results.append(run())
    return results


def tool_loop(model, tools, tool_node=None, **options):
    bound = model.bind_tools(tools)
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [bound.invoke(state["messages"])]})
    builder.add_node("tools", tool_node or ToolNode(tools))
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", tools_condition).compile(**options)
