"""How a solution's names are read, and how a function is called in a learner's module."""

import pickle
import sys
from dataclasses import replace
from types import ModuleType

import pytest

from properties.errors import UsageError
from properties.reference import reading, reproduction
from properties.reference.jobs import CALL, CHANGED, RESULT, SETUP
from properties.reference.subject import Caller
from properties.reference.wrapping import wrapped

HEAD = """
import enum, socket
from dataclasses import dataclass
from typing import Annotated, Literal
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from pydantic import Field

def _builder():
    return StateGraph(MessagesState).add_node("a", lambda state: state).add_edge(START, "a")
"""
ORDERS = """
class Size(enum.Enum):
    SMALL = "s"

@dataclass
class Order:
    size: Size
    count: Annotated[int, Field(ge=1)]
"""
SIZES = """
async def sizes(orders, *, extra = None):
    return {order.size.name * order.count for order in orders} | {orders.pop().size.value}
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    def load(code, name="solution"):
        (file := tmp_path / f"{name}.py").write_text(HEAD + code)
        monkeypatch.setitem(sys.modules, name, loaded := ModuleType(name))
        loaded.__file__ = str(file)
        exec(compile(file.read_text(), file, "exec"), vars(loaded))
        return loaded

    return load


def outcome(subject, module, **given):
    carried = pickle.loads(pickle.dumps(subject))
    return wrapped(carried, Caller(module)).invoke({CALL: subject.name, **given})


def test_without_all_the_public_functions_tools_and_graphs_are_the_steps(module):
    solution = module('''
LIMIT = 3
@tool
def price(item: str) -> int:
    """Price."""
def build(tools: list[BaseTool], rounds=2): return _builder().compile()
def double(n: int): return 2 * n
graph = _builder().compile()
''')
    subjects = reading.subjects(solution)
    assert [(s.name, s.kind) for s in subjects] == [
        *(("price", "tool"), ("build", "builder"), ("double", "function"), ("graph", "graph"))
    ]
    *given, defaults = subjects[1].variants
    assert len(given) == 3 and "rounds" not in defaults
    assert "solution.build([solution.price], " in reproduction.building(solution, subjects[1], 0)


def test_a_parameter_with_no_annotation_gets_what_it_is_seen_to_use(module):
    solution = module("""
def ask(agent, text: str): return agent.invoke({"messages": [text]})
def build(llm, memory): return _builder().compile(store=memory)
""")
    ask, build = reading.subjects(solution)
    assert [p.supply for p in build.parameters] == ["model", "store"]
    assert ask.parameters[0].supply == "graph" and ask.names() == ["ask", "build"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("", "no public function or graph"),
        ("__all__ = ['gone']", "has gone, which it does not define"),
        ("def wrap(item): return [item]", "it has none for item"),
        ("def send(to: socket.socket): pass", "No socket can be generated"),
        ("def send(to: 'Nowhere'): pass", "annotations of send cannot be read"),
    ],
)
def test_what_cannot_be_called_is_refused_by_name(module, code, reason):
    with pytest.raises(UsageError, match=reason):
        reading.subjects(module(code))


@pytest.mark.parametrize("classes", [ORDERS, ""])
def test_a_learner_gets_their_own_classes_or_copies(module, classes):
    annotated = SIZES.replace("orders, *", "orders: list[Order] | None, *")
    [subject] = reading.subjects(module(ORDERS + annotated))
    learner = module(classes + SIZES.replace("orders", "items"), "learner")
    assert outcome(subject, learner, orders=[{"size": "s", "count": 2}]) == {
        RESULT: ["SMALLSMALL", "s"],
        CHANGED: {"orders": []},
    }


def test_messages_are_built_wherever_they_stand(module):
    solution = module("""
def kinds(state: MessagesState, last: BaseMessage, config: RunnableConfig):
    yield from (message.type for message in [*state["messages"], last])
""")
    said = {"role": "user", "content": "a"}
    result = outcome(*reading.subjects(solution), solution, state={"messages": [said]}, last=said)
    assert result[RESULT] == ["human", "human"]


def test_a_tool_gets_the_id_of_a_call(module):
    solution = module('''
@tool
def echo(text: Literal["a"], id: Annotated[str, InjectedToolCallId]):
    """Echo."""
    return ToolMessage(text, tool_call_id=id)
''')
    assert outcome(*reading.subjects(solution), solution, text="a")[RESULT].tool_call_id == "1"


def test_earlier_calls_share_the_store(module):
    solution = module("""
def put(store: BaseStore, key: str): store.put(("a",), key, {})
def keys(store: BaseStore): return [item.key for item in store.search(("a",))]
""")
    put, keys = reading.subjects(solution)
    before = {SETUP: [{CALL: "put", "key": "k"}]}
    assert outcome(replace(keys, setup=(put,)), solution, **before)[RESULT] == ["k"]


def test_a_class_is_compared_by_the_members_that_the_solution_has(module):
    names = "\nLIMIT = {2, 1}\n__all__ = ['Size', 'Order', 'LIMIT']"
    subjects = reading.subjects(module(ORDERS + names))
    learner = module(ORDERS.replace("count:", "more:") + names, "learner")
    described = [outcome(subject, learner)[RESULT] for subject in subjects]
    assert described == [{"SMALL": "s"}, ["size"], [1, 2]]
