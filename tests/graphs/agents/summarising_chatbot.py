"""A chatbot that folds all but its latest messages into a summary."""

from langchain.chat_models import init_chat_model
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import BaseModel

KEPT = 2
model = init_chat_model("gpt-4o-mini", model_provider="openai")


class Recap(BaseModel):
    """What has been said so far."""

    summary: str
    open_questions: list[str] | None = None


class State(MessagesState):
    summary: str


def chat(state: State):
    system = SystemMessage(f"Earlier: {state.get('summary', 'nothing')}")
    return {"messages": [model.invoke([system, *state["messages"]])]}


def too_long(state: State):
    return "summarise" if len(state["messages"]) > KEPT else END


def describe(recap):
    return " ".join([recap.summary, *(recap.open_questions or [])])


def describe_expecting_questions(recap):
    return " ".join([recap.summary, *recap.open_questions])


def build(describer):
    def summarise(state: State):
        recap = model.with_structured_output(Recap).invoke(
            [*state["messages"], HumanMessage("Sum up our talk.")]
        )
        removals = [RemoveMessage(id=message.id) for message in state["messages"][:-KEPT]]
        return {"summary": describer(recap), "messages": removals}

    builder = StateGraph(State)
    builder.add_node(chat)
    builder.add_node(summarise)
    builder.add_edge(START, "chat")
    builder.add_conditional_edges("chat", too_long, ["summarise", END])
    return builder.compile(checkpointer=MemorySaver())


sound = build(describe)
optional_field_assumed = build(describe_expecting_questions)
