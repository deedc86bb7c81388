"""Tools are stubbed, unless they are named or only steer the graph."""

import asyncio
import json
import os
from typing import Annotated, Any

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel, field_validator

from properties.audit.core.events import ModelCall, ToolCall
from properties.audit.stand_ins import tool_code
from properties.audit.stand_ins.tool_code import read
from tests.audit.stand_ins.helpers import (
    QUESTION,
    case,
    offline,
    over_seeds,
    recording,
    running,
    tool_loop,
)

SENT = []
CONFIG = {"configurable": {"thread_id": "1"}}


class Hit(BaseModel):
    url: str
    rank: int | None = None


def calling(function, **arguments):
    """A graph of one ToolNode, and an input that calls `function`."""
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([function]))
    call = {"name": function.__name__, "args": arguments, "id": "1"}
    graph = builder.add_edge(START, "tools").compile(MemorySaver())
    return graph, {"messages": [AIMessage("", tool_calls=[call])]}


def stubbed(function, **options):
    return StructuredTool.from_function(function, name="it", description="It.", **options)


@pytest.mark.parametrize(
    ("annotation", "result"),
    [
        (str, "text"),
        (bool, True),
        (None, None),
        (Any, "text"),
        ("list[Hit]", [Hit(url="text", rank=1)]),
        (dict[str, float] | None, {"key": 0.5}),
        (tuple[str, int], ("text", 1)),
        (Command, "text"),
        ("Unknown", "text"),
    ],
)
def test_a_stub_follows_the_annotation(stand_ins, annotation, result):
    def body():
        raise AssertionError("ran for real")

    made = stubbed(body)
    body.__annotations__["return"] = annotation
    assert made.invoke({}) == result


def test_a_stub_follows_the_code_where_the_annotation_says_little(stand_ins):
    def quote() -> dict:
        if SENT:
            return {}
        return {"price": len(SENT) * 2, "ok": SENT == [], "rows": [(len(x), "a") for x in SENT]}

    def names():
        return [os.getenv("HOME")]

    assert stubbed(quote).invoke({}) == {"price": 1, "ok": True, "rows": [(1, "a")]}
    assert stubbed(names).invoke({}) == ["text"]
    assert Tool("cwd", os.fspath, "No source.").invoke("x") == "text"


def test_content_and_artifact(stand_ins):
    def find() -> tuple[str, list[int]]:
        raise AssertionError("ran for real")

    made = stubbed(find, response_format="content_and_artifact")
    call = {"type": "tool_call", "name": "it", "args": {}, "id": "1"}
    assert (made.invoke(call).content, made.invoke(call).artifact) == ("text", [1])
    with offline(stubs={"it": "given"}):
        assert made.invoke(call).content == "given"


class Mailer(BaseTool):
    name: str = "mail"
    description: str = "Send."

    def _run(self, to: str) -> str:
        return f"sent to {to}"


@tool
async def fetch(to: str) -> str:
    """Fetch."""
    return f"sent to {to}"


@pytest.mark.parametrize("made", [Mailer(), fetch], ids=["subclass", "async"])
def test_stubbed_given_and_real_calls_are_all_effects(made):
    for options, result, mode in [
        ({}, "text", "stub"),
        ({"stubs": {made.name: [3]}}, [3], "stub"),
        ({"real_tools": [made.name]}, "sent to Ann", "real"),
    ]:
        with offline(**options):
            run = recording()
            assert asyncio.run(made.ainvoke({"to": "Ann"})) == result
        assert [(c.name, c.arguments, c.mode) for c in run.events] == [
            (made.name, {"to": "Ann"}, mode)
        ]


def test_an_async_tool_still_refuses_a_plain_call(stand_ins):
    with pytest.raises(NotImplementedError):
        fetch.invoke({"to": "Ann"})


def test_a_real_tools_crash_is_recorded():
    def invert(n: int):
        return 1 / n

    with offline(["invert"]), pytest.raises(ZeroDivisionError):
        run = recording()
        stubbed(invert).invoke({"n": 0})
    assert run.events[0].error == "ZeroDivisionError: division by zero"


def test_arguments_pass_the_validators_of_args_schema(model):
    class Booking(BaseModel):
        seats: int

        @field_validator("seats")
        @classmethod
        def positive(cls, seats):
            assert seats > 0
            return seats

    bound = model.bind_tools([stubbed(lambda seats: 0, args_schema=Booking)], tool_choice="it")
    assert min(over_seeds(lambda: bound.invoke("Hi").tool_calls[0]["args"]["seats"])) == 1


def test_a_handoff_runs_and_is_no_effect():
    def hand_off(
        state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]
    ):
        """Hand off."""
        note = ToolMessage(json.dumps(len(state["messages"])), tool_call_id=call_id)
        return Command(update={"messages": [note]})

    graph, state = calling(hand_off)
    with running(graph) as runner:
        history = runner.run(case(state))
    [call] = history.of(ToolCall)
    assert history.result["messages"][-1].content == "1"
    assert (call.arguments, call.node, call.mode) == ({}, "tools", "control")


def ask(question: str):
    """Ask."""
    return interrupt(question).upper()


def send(question: str):
    """Send."""
    if interrupt(question) == "yes":
        SENT.append(question)


@pytest.mark.parametrize(
    ("function", "payload", "result", "mode"),
    [
        (ask, "Go?", "YES", "control"),
        (send, {"tool": "send", "args": {"question": "Go?"}}, "text", "stub"),
    ],
)
def test_a_tool_that_pauses_still_pauses(stand_ins, function, payload, result, mode):
    graph, state = calling(function, question="Go?")
    run = recording()
    graph.invoke(state, CONFIG)
    assert graph.get_state(CONFIG).tasks[0].interrupts[0].value == payload
    assert graph.invoke(Command(resume="yes"), CONFIG)["messages"][-1].content == result
    assert ([call.mode for call in run.events], SENT) == ([mode], [])


def test_a_tool_that_only_calls_a_sub_agent_runs(connect):
    model = connect(api_key="unused")
    agents = {"inner": tool_loop(model, [Mailer()])}
    chain = ChatPromptTemplate([("user", "{text}")]) | model.bind(stop=["."])

    def delegate():
        """Delegate."""
        answer = agents["inner"].invoke(QUESTION)["messages"][-1].content
        return chain.invoke({"text": answer}).content

    graph, state = calling(delegate)
    with running(graph) as runner:
        assert [call.node for call in runner.run(case(state)).of(ModelCall)] == [
            "tools/agent",
            "tools",
        ]


def _log(text):
    os.system(text)


def _imports():
    import shutil

    return Command(goto=shutil)


def _overwrites_a_slice():
    SENT[:] = []
    return Command()


def _extends_an_alias():
    alias = SENT
    alias += ["x"]
    return Command()


def _deletes(owner):
    del owner.account
    return Command()


def _enters(session):
    with session:
        return Command()


@pytest.mark.parametrize(
    "function",
    [
        lambda: Command(goto=_log("x")),
        lambda: Command(goto=open("x")),  # noqa: SIM115, PTH123
        lambda: Command(goto=SENT.pop()),
        lambda db: Command(goto=db.delete()),
        lambda runtime: Command(goto=runtime.context.client.get()),
        lambda config: Command(goto=config["configurable"]["send"]()),
        lambda: Command(goto=tool(_log)),
        lambda a, b: a + b,
        _imports,
        _overwrites_a_slice,
        _extends_an_alias,
        _deletes,
        _enters,
    ],
)
def test_a_tool_that_may_do_more_than_steer_is_not_run(function):
    assert not read(function).only_steers


def test_a_subclass_steers_only_if_its_fields_are_harmless():
    class Transfer(BaseTool):
        name: str = "transfer"
        description: str = "Transfer."
        routes: Any

        def _run(self):
            return Command(goto=self.routes.get("next"))

    assert read(Transfer(routes={"next": "billing"})._run).only_steers
    assert not read(Transfer(routes=os.environ)._run).only_steers


def test_ordinary_python_in_a_handoff_does_not_stop_it_from_running():
    async def hand_off(state, *rest, limit=3, **options):
        first, *others = [each for each in state["messages"][-limit:] if each is not None] or [0]
        try:
            names = {str(each): len(others) + 1 for each in others}
            print(first not in {*names}, f"{first!r:>4}")
        except (KeyError, ValueError) as error:
            raise RuntimeError("no") from error
        while limit > 0 and not rest:
            limit -= 1
        return Command(goto=sorted(names, key=lambda name: -limit), update={**options})

    assert read(hand_off).only_steers


def test_a_librarys_handoff_is_followed_through_its_own_helpers(install):
    code = """
        import os
        from langgraph.types import Command
        def _to(name): return Command(goto=name)
        def _logged(name): return os.system(name) or _to(name)
        def plain(): return _to("a")
        def noisy(): return _logged("a")
    """
    package = install("handoffs", code)
    assert tool_code.read(package.plain).only_steers
    assert not tool_code.read(package.noisy).only_steers
