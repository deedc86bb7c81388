from typing import Annotated, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, tool
from langgraph.graph import END, MessagesState
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, Send
from typing_extensions import TypedDict

from tests.graphs.threads.parts import assistant, in_a_row, model, remembering, timetable, tool_loop


class Claim(TypedDict):
    large: bool


class Handling(Claim):
    verdict: str
    paid: bool
    letter: str


def triage():
    builder = in_a_row(Handling, Claim, receive=lambda state: None)
    builder.add_node("review", lambda state: {"verdict": "reviewed"})
    builder.add_node("pay", lambda state: {"paid": True})
    builder.add_conditional_edges(
        "receive", lambda state: "review" if state["large"] else "pay", ["review", "pay"]
    )
    return builder


def writing(letter):
    builder = triage().add_node("write", letter)
    return builder.add_edge("review", "write").add_edge("pay", "write").compile()


def quoting_verdict(state):
    return {"letter": state["verdict"].title()}


def quoting_any_verdict(state):
    return {"letter": state.get("verdict", "paid").title()}


def checking(otherwise):
    def checks(state):
        return [Send("check", state)] if state["large"] else otherwise

    builder = in_a_row(Handling, Claim, receive=lambda state: None)
    builder.add_node("check", lambda state: {"verdict": "checked"})
    builder.add_node("write", lambda state: {"letter": "sent"})
    builder.add_conditional_edges("receive", checks, ["check", "write"])
    return builder.add_edge("check", "write").add_edge("write", END).compile()


@tool
def fares(zone: str) -> str:
    """The price of a ticket."""
    return "Two euros."


def offering(offered, runnable):
    def offer(state):
        return {"messages": [model.bind_tools(offered).invoke(state["messages"])]}

    return tool_loop(offer, ToolNode(runnable, handle_tool_errors=True)).compile()


def asking_again(state):
    update = assistant(state)
    return assistant(state) if update["messages"][0].invalid_tool_calls else update


@tool
def call_clerk(tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Hand the traveller over to a clerk."""
    result = ToolMessage("Handed over.", tool_call_id=tool_call_id)
    return Command(goto="clerk", update={"messages": [result]})


def update_alone(state):
    return call_clerk.invoke(state["messages"][-1].tool_calls[0]).update


def whole_command(state):
    return call_clerk.invoke(state["messages"][-1].tool_calls[0])


def handing_over(run_tool):
    desk = model.bind_tools([call_clerk], tool_choice="call_clerk")

    def greet(state):
        return {"messages": [desk.invoke(state["messages"])]}

    run_tool.__annotations__["return"] = Command[Literal["clerk"]]
    builder = in_a_row(MessagesState, None, greet=greet, tools=run_tool)
    return builder.add_node("clerk", lambda state: {"messages": [("ai", "Yes?")]}).compile()


def chat():
    return in_a_row(MessagesState, None, reply=lambda state: {"messages": [("ai", "Noted.")]})


def counting_messages(annotation):
    @tool
    def count_messages(state: annotation) -> int:
        """How long the conversation is."""
        return len(state["messages"])

    def ask(state):
        return {"messages": [model.bind_tools([count_messages]).invoke(state["messages"])]}

    return tool_loop(ask, ToolNode([count_messages], handle_tool_errors=True)).compile()


edge_beside_router = triage().add_edge("receive", "pay").compile(), triage().compile()
key_of_another_path = writing(quoting_verdict), writing(quoting_any_verdict)
nothing_to_send = checking([]), checking("write")
tool_not_runnable = (
    offering([timetable, fares], [timetable]),
    offering([timetable, fares], [timetable, fares]),
)
cut_off_is_final = tool_loop(assistant).compile(), tool_loop(asking_again).compile()
handoff_dropped = handing_over(update_alone), handing_over(whole_command)
inner_checkpointer = (
    in_a_row(MessagesState, None, chat=remembering(chat())).compile(),
    remembering(in_a_row(MessagesState, None, chat=chat().compile())),
)
argument_not_passed = tuple(
    counting_messages(Annotated[dict, mark]) for mark in (InjectedToolArg, InjectedState)
)
state_asked_of_model = counting_messages(dict), counting_messages(Annotated[dict, InjectedState])
