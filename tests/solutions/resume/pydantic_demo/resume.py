"""메일은 스레드마다 한 번만 보낸다."""

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

EMAILS: list[str] = []


class State(BaseModel):
    notified: bool = False
    step: str = ""


def send_email(text: str) -> None:
    EMAILS.append(text)
    print("메일 발송:", text)


def notify(state: State) -> State:
    if not state.notified:
        send_email("환불이 접수되었습니다")
        return state.model_copy(update={"notified": True, "step": "보냄"})
    return state.model_copy(update={"step": "건너뜀"})


builder = StateGraph(State)
builder.add_node("메일", notify)
builder.add_edge(START, "메일")
builder.add_edge("메일", END)
app = builder.compile(checkpointer=MemorySaver())

config = {"configurable": {"thread_id": "1"}}
print(app.invoke({"notified": False, "step": ""}, config))
print(app.invoke({"step": ""}, config))
print("보낸 메일:", len(EMAILS))
