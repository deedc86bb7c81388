"""Which nodes ran, and when: `once-per-run`, `join-fires` and `pause-resumable`."""

from collections.abc import Iterator

from properties.audit.core import checkpointers
from properties.audit.core.events import Question
from properties.audit.core.history import History
from properties.audit.core.law import Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.laws import places
from properties.audit.laws.wording import listed
from properties.compat.langgraph import storage
from properties.compat.langgraph.shape import onward
from properties.compat.langgraph.trace import Visit


@law(
    "once-per-run",
    "warning",
    "To wait for several branches, join them in one edge: add_edge([a, b], node). A Command's "
    "goto adds to a node's edges; it does not replace them.",
)
def once_per_run(history: History, _: Rerun) -> Iterator[Violation]:
    for visit in history.trace.visits:
        edges = {
            (task.node, end) for step in visit.steps for task in step.tasks for end in task.wakes
        }
        for node, causes in _causes(visit).items():
            sources = [source for cause in causes for source in sorted(cause)]
            # A source that woke it twice is in a loop, or is itself the node to report.
            # One that nothing woke is left from an unfinished turn, as langgraph 0.2.60 runs it.
            if len(causes) < 2 or len(sources) != len(set(sources)) or not all(causes):
                continue
            first, *later = (min(cause, default=node) for cause in causes)
            in_one_loop = all(
                other in onward(edges, first) and first in onward(edges, other) for other in later
            )
            if node not in onward(edges, node) and not in_one_loop:
                after = " and again ".join(f"after {listed(sorted(cause))}" for cause in causes)
                yield _uneven(visit, node, f"ran {len(causes)} times: {after}.")
    yield from _started_early(history)


@law(
    "join-fires",
    "warning",
    "A list of sources waits for all of them. Where a branch is optional, give each source its "
    "own edge, or always run the branch and let it do nothing.",
)
def join_fires(history: History, _: Rerun) -> Iterator[Violation]:
    for visit in history.trace.visits:
        for join in visit.half_fed if visit.ending == "done" else ():
            last = {task.node: n for n, step in enumerate(visit.steps) for task in step.tasks}
            # Reached by another edge after all, so nothing is left undone.
            if last.get(join.node, -1) > max(last.get(source, -1) for source in join.fed):
                continue
            yield Violation(
                about=(join.node, sorted(join.sources)),
                message=f"The run ended while node {visit.path(join.node)!r} was still waiting for "
                f"{listed(sorted(join.sources - join.fed))}; {listed(sorted(join.fed))} had run.",
                location=places.of_wiring(visit.shape, ("add_edge",), [join.node, *join.sources]),
                node=visit.path(join.node),
            )


@law(
    "pause-resumable",
    "warning",
    "Compile with a checkpointer. If a server supplies one, pass --served.",
)
def pause_resumable(history: History, rerun: Rerun) -> Iterator[Violation]:
    root = history.graph
    for part in history.options.server.refused if history.options.server else ():
        yield Violation(
            about=("refused", part),
            message=f"The graph has a {part} of its own, so `langgraph dev` refuses to start.",
            location=places.of_wiring(root, ("compile",), [part]) or rerun.home,
            hint=f"Leave the {part} out of the graph in langgraph.json. The server supplies one.",
        )
    for asked in history.of(Question):
        if asked.call and asked.call.finished:
            yield Violation(
                about=("caught", asked.node),
                message=f"Node {asked.node!r} catches the error by which interrupt() pauses, so "
                "nobody is asked and the run goes on.",
                location=asked.location or places.around(asked.call),
                node=asked.node,
                hint="Call interrupt() outside the `try`, or put `except GraphBubbleUp: raise` "
                "before the other handlers.",
            )
    if not history.paused or storage.has_checkpointer(root.graph):
        return
    asking = next((call for call in reversed(history.trace.calls) if call.pauses), None)
    stops = [prefix + name for prefix, shape in root.walk() for name in shape.breakpoints]
    node = asking.path if asking else next((n for n in stops if n in history.nodes), None)
    compiled = places.of_wiring(root, ("compile",), ["interrupt_before", "interrupt_after"])
    yield Violation(
        about=(),
        message=f"The graph pauses{f' at {node!r}' if node else ''} but has no checkpointer, so it "
        "returns half done and cannot be resumed.",
        location=compiled,
        node=node,
        demoted=checkpointers.is_supplied_later(compiled or rerun.home),
    )


def _causes(visit: Visit) -> dict[str, list[set[str]]]:
    """For each run of each node that no `Send` started, the nodes that woke it."""
    causes: dict[str, list[set[str]]] = {}
    woken: dict[str, set[str]] = {}
    for step in visit.steps:
        for task in step.tasks:
            sources = woken.pop(task.node, set())
            if not task.sent:
                causes.setdefault(task.node, []).append(sources)
        for task in step.tasks:
            for node in task.wakes:
                woken.setdefault(node, set()).add(task.node)
    return causes


def _started_early(history: History) -> Iterator[Violation]:
    """A node that misses the slower branch's key fails in its first run, and has no second."""
    call = history.crashed
    if call is None or call.router or not isinstance(history.error, KeyError):
        return
    visit = next(each for each in reversed(history.trace.visits) if each.shape is call.shape)
    running = {node for step in visit.steps[-1:] for task in step.tasks for node in task.wakes}
    edges = call.shape.edges
    slower = sorted(node for node in running - {call.node} if call.node in onward(edges, node))
    missed = next(iter(history.error.args), None)
    if slower and missed in call.shape.keys and call.node not in onward(edges, call.node):
        what = f"missed {missed!r}: it started while {listed(slower)} had yet to lead to it again."
        yield _uneven(visit, call.node, what)


def _uneven(visit: Visit, node: str, what: str) -> Violation:
    return Violation(
        about=(node,),
        message=f"Node {visit.path(node)!r} {what}",
        location=places.of_node(visit.shape, node),
        node=visit.path(node),
    )
