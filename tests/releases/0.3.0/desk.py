"""The graphs of the files beside it, which release 0.3.0 wrote. None of them is ever renewed."""

from dataclasses import dataclass

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

PRICES = {"lamp": 40, "desk": 500, "sample": 0}
model = ChatOpenAI(model="gpt-4o", base_url="http://127.0.0.1:9", api_key="unused")


@dataclass
class Context:
    user: str


class State(MessagesState):
    amount: int
    paid: int
    latest: str


def build(*, fixed=False, limit=500, waiting="approve"):
    @tool
    def affordable(item: str) -> int:
        """How many of an item 1,000 will buy."""
        price = PRICES.get(item, 1)
        return 1_000 // (max(price, 1) if fixed else price)

    def ask(state):
        asking = model.bind_tools([affordable], tool_choice="affordable")
        return {"messages": [asking.invoke(state["messages"])]}

    def remember(state, runtime: Runtime[Context]):
        place = ("notes", runtime.context.user) if fixed else ("notes",)
        earlier = runtime.store.get(place, "latest")
        runtime.store.put(place, "latest", {"text": state["messages"][0].content})
        return {"latest": earlier.value["text"] if earlier else ""}

    def approve(state):
        if state["amount"] > limit and interrupt("Pay it? (yes/no)") != "yes":
            return {"paid": 0}
        return {"paid": state["amount"]}

    tools = ToolNode([affordable], handle_tool_errors=False)
    builder = StateGraph(State, context_schema=Context).add_edge(START, "ask")
    builder.add_sequence([ask, ("tools", tools), remember, (waiting, approve)])
    return builder.compile(MemorySaver(), store=InMemoryStore())


faulty, fixed = build(), build(fixed=True)
changed = build(fixed=True, limit=501)
renamed = build(fixed=True, waiting="sign_off")
