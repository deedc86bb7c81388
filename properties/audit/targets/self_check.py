"""Before an audit, run a tiny known graph to see that the probes still see all that it does.

They rest on LangGraph's internals, and probes that had gone blind would let every graph pass.
"""

import operator
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from properties.audit.core import trouble
from properties.audit.core.case import INPUT, Case
from properties.audit.core.events import Answer
from properties.audit.core.history import History
from properties.audit.core.options import Options
from properties.audit.core.runner import Runner
from properties.audit.core.simulator import Simulator
from properties.audit.generate.input_space import Start
from properties.compat.hypothesis import Sample
from properties.compat.langgraph.internals import unsupported
from properties.compat.langgraph.trace import FIRST_TURN
from properties.compat.langgraph.tracer import Tracer
from properties.errors import UsageError
from properties.isolation import heartbeat


class _State(TypedDict):
    log: Annotated[list[str], operator.add]


def check_probes(simulator: Simulator) -> None:
    run = simulator.run
    heartbeat.announce({})
    trouble.announce_own_work(run.options.last_resort_seconds)
    builder = StateGraph(_State)
    for name in ("a", "b", "absent", "join"):
        builder.add_node(name, _writing(name))
    builder.add_node("ask", lambda _: {"log": [interrupt("Go on?")]})
    builder.add_edge(START, "a").add_edge(START, "b").add_edge(["a", "absent"], "join")
    builder.add_conditional_edges("b", lambda _: "ask", ["ask", "absent", END])
    decisions = {
        INPUT: Start({"log": []}),
        f"{FIRST_TURN}/a#0/order": ["b#0", "a#0"],
        f"{FIRST_TURN}/answer#0": "yes",
    }
    users, run.options = run.options, Options(seed=0)
    try:
        with heartbeat.muted(), Tracer(builder.compile(interrupt_before=["ask"])) as tracer:
            case = Case({site: Sample(value) for site, value in decisions.items()})
            blind = _unseen(Runner(tracer, simulator).attempt(case))
    except Exception as error:
        failure = trouble.withdrawn() or error
        if isinstance(failure, UsageError):
            raise
        raise unsupported(f"a trial run raised {failure!r}") from failure
    finally:
        run.options = users
    if blind:
        raise unsupported(f"in a trial run, it did not see {blind[0]}")


def _writing(name: str) -> Any:
    return lambda _: {"log": [name]}


def _unseen(history: History) -> list[str]:
    if history.error:
        raise history.error
    calls, steps = history.trace.calls, [step for _, step in history.trace.steps()]
    seen = {
        "the nodes in their order": history.nodes == ["b", "a", "ask"],
        "a router": [call.returned for call in calls if call.router] == ["ask"],
        "the writes": [w.value for step in steps for w in step.writes][-3:]
        == [["a"], ["b"], ["yes"]],
        "one node start another": any("ask" in task.wakes for step in steps for task in step.tasks),
        "both pauses": history.trace.resumes == 2 and bool(history.of(Answer)),
        "the end": history.trace.visits[0].ending == "done",
        "a join that waits": [join.node for join in history.trace.visits[0].half_fed] == ["join"],
    }
    return [what for what, visible in seen.items() if not visible]
