"""Stand in for a person at a static breakpoint, who may change the state before going on."""

import functools
import json
from typing import Any

from hypothesis import strategies as st
from pydantic import TypeAdapter

from properties.audit.core.events import Edit
from properties.audit.core.run import Run
from properties.audit.core.trouble import own_work
from properties.audit.generate.json_form import typed
from properties.compat.langgraph.shape import Shape

_FREE_EDITS = 3


@own_work
def at_breakpoint(run: Run, graph: Shape) -> dict[str, Any]:
    """Nothing, or a value that the waiting node or its router has tested a key for.

    A breakpoint that keeps coming back gets each edit in turn.
    """
    recording = run.recording
    steps = recording.trace.visits[0].steps
    tasks = steps[-1].tasks if steps else []
    ran, due = {task.node for task in tasks}, {node for task in tasks for node in task.wakes}
    # The audit's own pauses, which test storage, have no person at them.
    if not (stops := graph.stops_after(ran) | graph.stops_before(due)):
        return {}
    edits = [
        {key: value}
        for node in sorted(stops | due)
        for key, values in run.learnt.vocabulary.choices[node].items()
        for value in dict.fromkeys(values)
        if _is_a_choice(graph, key, value)
    ]
    name = min(stops)
    earlier = sum(task.node == name for step in steps[:-1] for task in step.tasks)
    site = f"{recording.trace.turn}/{name}#{earlier}/edit"
    if not (edits or site in recording.case.decisions):
        recording.record(Edit(None, {}))
        return {}
    options = [{}, *edits]
    if edits and earlier >= _FREE_EDITS:
        options = [edits[(earlier - _FREE_EDITS) % len(edits)]]
    chosen = recording.choose(
        site, st.sampled_from(options), lambda edit: set(edit) <= set(graph.keys)
    )
    update = {key: typed(graph.type_of(key), key, value) for key, value in chosen.items()}
    recording.record(Edit(None, update))
    return update


@functools.lru_cache(maxsize=1024, typed=True)
def _is_a_choice(graph: Shape, key: str, value: str | bool) -> bool:
    """Whether a person can put that word, or that yes or no, in the key."""
    if key not in graph.keys or key in graph.reducers:
        return False
    try:
        TypeAdapter(graph.type_of(key)).validate_json(json.dumps(value), strict=True)
    except Exception:
        return False
    return True
