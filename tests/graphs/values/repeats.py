"""Loops, routes and actions. Each function builds the faulty graph, or else its sound twin."""

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from tests.graphs.threads.parts import model


class Draft(TypedDict, total=False):
    text: str
    happy: bool
    rounds: int
    steps: int


def reviewed(review, is_over):
    def draft(state):
        return {"text": model.invoke("Draft a notice.").content, "steps": state.get("steps", 0) + 1}

    def polish(state):
        return {"text": model.invoke(f"Polish: {state['text']}").content}

    def route(state):
        return "polish" if state["happy"] or is_over(state) else "draft"

    graph = StateGraph(Draft).add_node(draft).add_node("review", review).add_node(polish)
    graph.add_edge(START, "draft").add_edge("draft", "review").add_edge("polish", END)
    return graph.add_conditional_edges("review", route, ["draft", "polish"])


def a_person_at_the_console_never_approves(faulty):
    def review(state):
        return {"happy": input("Good? (yes/no)") == "yes", "rounds": state.get("rounds", 0) + 1}

    return reviewed(review, lambda state: not faulty and state["rounds"] >= 4)


def a_persons_rounds_are_not_counted(faulty):
    def review(state):
        if interrupt("Good? (yes/no)") == "yes":
            return {"happy": True, "rounds": state.get("rounds", 0) + 1}
        return (
            {"happy": False} if faulty else {"happy": False, "rounds": state.get("rounds", 0) + 1}
        )

    def route(state):
        return "polish" if state["happy"] or state.get("rounds", 0) >= 3 else "draft"

    graph = reviewed(review, None)
    graph.branches.clear()
    return graph.add_conditional_edges("review", route, ["draft", "polish"])


def the_limit_is_on_another_count(faulty):
    def review(state):
        happy = model.invoke(f"Say GOOD if it is: {state['text']}").content == "GOOD"
        return {"happy": happy, "steps": state["steps"] + 1, "rounds": state.get("rounds", 0) + 1}

    return reviewed(review, lambda state: state["steps" if faulty else "rounds"] >= 2)


BELLS = []


@tool
def ring(bell: int) -> str:
    """Ring a bell."""
    BELLS.append(bell)
    return "Rung."


def a_limit_starts_again_after_each_pause(faulty):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelCallLimitMiddleware

    limit = ModelCallLimitMiddleware(**{"run_limit" if faulty else "thread_limit": 3})
    middleware = [limit, HumanInTheLoopMiddleware({"ring": {"allowed_decisions": ["approve"]}})]
    return create_agent(model, [ring], middleware=middleware, checkpointer=MemorySaver())


def old_tool_calls_run_again(faulty):
    def think(state):
        return {"messages": [model.bind_tools([ring]).invoke(state["messages"])]}

    def act(state):
        for message in state["messages"][:-1] if faulty else ():
            for call in getattr(message, "tool_calls", ()):
                ring.invoke(call["args"])
        calls = state["messages"][-1].tool_calls
        return {
            "messages": [ToolMessage(ring.invoke(c["args"]), tool_call_id=c["id"]) for c in calls]
        }

    graph = StateGraph(MessagesState).add_node(think).add_node(act).add_edge(START, "think")
    graph.add_conditional_edges("think", lambda s: "act" if s["messages"][-1].tool_calls else END)
    return graph.add_edge("act", "think").compile()


class Desk(MessagesState, total=False):
    pending: str | None


def book(room):
    raise SystemExit("This books a room.")


def a_pending_action_is_not_cleared(faulty):
    def understand(state):
        return {"pending": "the attic"} if "book" in state["messages"][-1].content else {}

    def act(state):
        if state.get("pending"):
            book(state["pending"])
        return {"messages": [AIMessage("Anything else?")], **({} if faulty else {"pending": None})}

    graph = StateGraph(Desk).add_sequence([understand, act]).add_edge(START, "understand")
    return graph.compile(checkpointer=MemorySaver())
