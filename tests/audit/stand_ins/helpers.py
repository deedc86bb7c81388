from contextlib import contextmanager

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from properties.audit.core.case import INPUT, Case
from properties.audit.core.options import Options
from properties.audit.core.recording import Recording
from properties.audit.generate.input_space import Start
from properties.audit.targets.installing import simulating
from properties.audit.targets.loading import Loaded, prepared
from properties.compat.hypothesis import Sample

QUESTION = {"messages": [("user", "Hello")]}
_runs = []


@contextmanager
def offline(real_tools=(), stubs=None, effects=()):
    """Connections are allowed, so that only the stand-ins keep the models offline."""
    options = Options(
        seed=0, real_tools=real_tools, stubs=stubs or {}, effects=effects, allow_network=True
    )
    with simulating(options) as simulator:
        _runs.append(simulator.run)
        try:
            yield
        finally:
            _runs.pop()


def recording(seed=None, words=()):
    """Begin a run whose decisions are drawn from `seed`, or are the simplest."""
    _runs[-1].learnt.vocabulary.words = tuple(words)
    _runs[-1].recording = Recording(Case({}, seed))
    return _runs[-1].recording


def over_seeds(run, words=(), count=50):
    """What `run` returns with the simplest decisions, and with those of each seed."""
    return [recording(seed, words) and run() for seed in (None, *range(1, count))]


@contextmanager
def running(graph, allow_network=True, **options):
    """The audit's runner for a graph."""
    options = Options(seed=0, allow_network=allow_network, **options)
    with prepared("graph", lambda: Loaded(graph), options) as (runner, _):
        yield runner


def case(state=QUESTION, seed=None, decisions=()):
    given = {f"turn 0/{site}": Sample(value) for site, value in dict(decisions).items()}
    return Case({INPUT: Sample(Start(state)), **given}, seed)


def calls_of(tool, *arguments):
    return {"tool_calls": [{"name": tool, "args": each} for each in arguments]}


def tool_loop(model, tools, tool_node=None, **options):
    bound = model.bind_tools(tools)
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [bound.invoke(state["messages"])]})
    builder.add_node("tools", tool_node or ToolNode(tools))
    builder.add_edge(START, "agent").add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", tools_condition).compile(**options)
