"""`prompt-sound`. Each function builds the faulty graph, or else its sound twin."""

from langchain_core.messages import SystemMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from typing_extensions import TypedDict

from tests.graphs.threads.parts import model

HOUSE_RULES = (
    "Guests check in after three and leave by ten. Dogs may stay in the garden rooms only, "
    "and breakfast is served until half past nine on every day of the week."
)


class State(TypedDict, total=False):
    questions: list[str]
    guest: str
    answer: str


def asking(prompt_of):
    def answer(state):
        return {"answer": model.invoke(prompt_of(state)).content}

    return StateGraph(State).add_node("reply", answer).add_edge(START, "reply")


def a_text_is_sent_twice(faulty):
    """The twin puts the rules before each question, so two questions show them twice."""

    def twice(state):
        return [("system", f"Be brief. {HOUSE_RULES}"), ("user", f"{HOUSE_RULES} {state}")]

    def for_each(state):
        return "Answer:" + "".join(f"\n{HOUSE_RULES} {q}" for q in state.get("questions", []))

    return asking(twice if faulty else for_each)


def a_template_is_not_filled_in(faulty):
    """The twin shows the placeholder on purpose."""
    template = "Greet the guest. Begin with: Dear {guest},"
    return asking(lambda state: template if faulty else f"{template} for {state.get('guest')}")


class Rounds(MessagesState, total=False):
    rounds: int


def the_system_prompt_is_stored(faulty):
    def polish(state):
        system = SystemMessage("You polish the last draft once more.")
        reply = model.invoke([system, *state["messages"]])
        return {"messages": [*[system] * faulty, reply], "rounds": state.get("rounds", 0) + 1}

    graph = StateGraph(Rounds).add_node(polish).add_edge(START, "polish")
    return graph.add_conditional_edges("polish", lambda s: END if s["rounds"] >= 3 else "polish")


def a_message_is_added_twice(faulty):
    reminder = ("user", "Keep the answer under fifty words.")
    return asking(lambda state: [("user", str(state)), *[reminder] * (2 if faulty else 1)])
