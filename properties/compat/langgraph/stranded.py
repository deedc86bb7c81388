"""Find the work in a stored thread that a graph does not see, and so drops when it resumes.

`get_state` lists only the tasks of the graph's own nodes. This reads the checkpoint itself.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.graph import END, START


@dataclass(frozen=True)
class Stranded:
    """`nodes` are the paths that wait unseen, as far as the checkpoint names them.

    It `has_question` if no task of the graph asks one that is open. It `is_foreign` if it has
    none of the graph's nodes and keys.
    """

    nodes: tuple[str, ...]
    has_question: bool
    is_foreign: bool = False


def stranded_in(
    saver: Any, config: Any, state: Any, nodes: Collection[str], keys: Collection[str]
) -> Stranded | None:
    """`state` is the graph's `StateSnapshot`, with subgraphs. `nodes` and `keys` are its paths."""
    found = [*_in_each_graph(saver, config, state.tasks, nodes, "")]
    if not found:
        return None
    checkpoint = saver.get_tuple(config).checkpoint
    names = {*checkpoint["versions_seen"], *checkpoint["channel_versions"]}
    return Stranded(
        nodes=tuple(dict.fromkeys(node for part in found for node in part.nodes)),
        has_question=any(part.has_question for part in found),
        is_foreign=names.isdisjoint(nodes) and names.isdisjoint(keys),
    )


def _in_each_graph(
    saver: Any, config: Any, tasks: Sequence[Any] | None, nodes: Collection[str], prefix: str
) -> Iterator[Stranded]:
    """`tasks` are those that the graph sees. Old versions do not tell them of a subgraph."""
    if not (stored := saver.get_tuple(config)):
        return
    is_idle = tasks is not None and not tasks
    # A deferred node of the graph's own is due, and is no task while another runs.
    unseen = [
        prefix + node
        for node in _due_nodes(stored.checkpoint)
        if prefix + node not in nodes or is_idle
    ]
    asking = {task for task, channel, _ in stored.pending_writes if channel == "__interrupt__"}
    has_question = tasks is not None and bool(asking - {task.id for task in tasks})
    # Before 0.3, a plain edge is a channel with its source's name, and its target is not stored.
    values = stored.checkpoint["channel_values"]
    last_run = [
        name
        for name in stored.checkpoint["versions_seen"]
        if isinstance(values.get(name), str) and values[name] == name
    ]
    follows_a_stranger = not tasks and any(prefix + name not in nodes for name in last_run)
    if unseen or has_question or follows_a_stranger:
        yield Stranded(tuple(unseen), has_question)
    for task in tasks or ():
        inner = f"{prefix}{task.name}/"
        if any(path.startswith(inner) for path in nodes):
            inner_tasks = getattr(task.state, "tasks", None)
            yield from _in_each_graph(saver, _config_of(task, config), inner_tasks, nodes, inner)


def _config_of(task: Any, outer: Any) -> Any:
    """That of the latest checkpoint of the task's subgraph."""
    if hasattr(task.state, "tasks"):
        return task.state.config
    names = outer["configurable"]
    namespace = "|".join(filter(None, [names["checkpoint_ns"], f"{task.name}:{task.id}"]))
    return {"configurable": {"thread_id": names["thread_id"], "checkpoint_ns": namespace}}


def _due_nodes(checkpoint: Any) -> Iterator[str]:
    """Those that a channel or a `Send` is to start."""
    values = checkpoint["channel_values"]
    for send in [*checkpoint.get("pending_sends", ()), *values.get("__pregel_tasks", ())]:
        yield send.node
    for channel, value in values.items():
        kind, *between, node = channel.split(":") if ":" in channel else ("", "")
        if kind == "join":
            # A deferred join also stores whether the run has finished.
            fed = value[0] if isinstance(value, list | tuple) else value
            is_set = set(fed) == set(between[0].split("+"))
        else:
            is_set = kind in ("branch", "start")
        seen = checkpoint["versions_seen"].get(node, {}).get(channel)
        if is_set and node not in (START, END) and seen != checkpoint["channel_versions"][channel]:
            yield node
