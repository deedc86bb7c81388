"""`approval-holds`. Each function builds the faulty graph, or else its sound twin."""

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from tests.graphs.threads.parts import model

OPENED = []


@tool
def open_sluice(gate: str) -> str:
    """Open a sluice gate."""
    OPENED.append(gate)
    return "Open."


@tool
def water_level() -> str:
    """Read the gauge."""
    return "2 m"


TOOLS = [water_level, open_sluice]


class State(MessagesState, total=False):
    asked: bool
    allowed: bool


def keeper(needs_asking, resets=False):
    def think(state):
        is_new_turn = resets and state["messages"][-1].type == "human"
        reply = model.bind_tools(TOOLS).invoke(state["messages"])
        return {"messages": [reply], **({"allowed": False} if is_new_turn else {})}

    def ask(state):
        calls = state["messages"][-1].tool_calls
        if (
            interrupt({"calls": [call["name"] for call in calls], "options": ["go", "wait"]})
            == "go"
        ):
            return {"asked": True, "allowed": True}
        refusals = [ToolMessage("Not now.", tool_call_id=call["id"]) for call in calls]
        return {"asked": True, "allowed": False, "messages": refusals}

    def route(state):
        calls = state["messages"][-1].tool_calls
        return END if not calls else "ask" if needs_asking(state, calls) else "tools"

    def after_asking(state):
        return "tools" if state["allowed"] else "think"

    graph = StateGraph(State).add_node(think).add_node(ask).add_node("tools", ToolNode(TOOLS))
    graph.add_edge(START, "think").add_edge("tools", "think")
    graph.add_conditional_edges("think", route, ["ask", "tools", END])
    graph.add_conditional_edges("ask", after_asking, ["tools", "think"])
    return graph.compile(checkpointer=MemorySaver())


def opens(calls):
    return any(call["name"] == "open_sluice" for call in calls)


def only_the_first_call_is_looked_at(faulty):
    return keeper(lambda state, calls: opens(calls[:1] if faulty else calls))


def a_refused_call_is_made_again(faulty):
    return keeper(lambda state, calls: opens(calls) and not (faulty and state.get("asked")))


def a_helper_has_the_tool_too(faulty):
    helper = keeper(lambda state, calls: opens(calls) and not faulty).builder.compile()
    main = keeper(lambda state, calls: opens(calls)).builder.compile()
    graph = StateGraph(MessagesState).add_node("main", main).add_node("helper", helper)
    graph.add_edge(START, "main").add_edge("main", "helper")
    return graph.compile(checkpointer=MemorySaver())


class Payout(MessagesState, total=False):
    amount: int
    approved: bool


def transfer(amount):
    raise SystemExit("This moves money.")


def an_answer_outlives_its_turn(faulty):
    def review(state):
        if faulty and state.get("approved"):
            return {}
        return {"approved": interrupt(f"Pay {state['amount']}? (yes/no)") == "yes"}

    def pay(state):
        if state["approved"]:
            transfer(state["amount"])
        return {"messages": [AIMessage("Done.")]}

    graph = StateGraph(Payout).add_sequence([review, pay]).add_edge(START, "review")
    return graph.compile(checkpointer=MemorySaver())
