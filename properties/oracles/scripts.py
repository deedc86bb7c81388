"""Lab `stream` on a run of the checker's making: what each report has to say of it.

A script is a list of supersteps. Each maps a node to the value that it writes to its own key.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from properties.oracles.answers import one_of
from properties.oracles.stream import SUPERSTEPS, start

Script = Sequence[Mapping[str, Any]]
OWN_KEY = {"split": "lines", "keypoints": "points", "actions": "todos", "compose": "summary"}


def completed(script: Script) -> list[Mapping[str, Any]]:
    """The script, then each node that it left out, so that the last state has every key."""
    ran = {node for superstep in script for node in superstep}
    rest = ([node for node in nodes if node not in ran] for nodes in SUPERSTEPS)
    blank = [{node: "" if node == "compose" else [] for node in nodes} for nodes in rest if nodes]
    return [*script, *blank]


def updates(script: Script) -> list[dict[str, dict[str, Any]]]:
    return [
        {node: {OWN_KEY[node]: value, "trace": [node]} for node, value in superstep.items()}
        for superstep in script
    ]


def rebuild(text: str, script: Script, arrival: Sequence[str]) -> dict[str, Any]:
    """Each key has its last write, and trace has the nodes as their updates arrived."""
    last = {OWN_KEY[node]: value for superstep in script for node, value in superstep.items()}
    return start(text) | last | {"trace": list(arrival)}


def run_debug(script: Script, without: str | None = None) -> dict[int, list[str]]:
    """`without` is a node that has no task event."""
    started = (sorted(set(superstep) - {without}) for superstep in script)
    return {number: nodes for number, nodes in enumerate(started, start=1) if nodes}


def mode_sequence(script: Script) -> list[str]:
    modes = ["values"]
    for superstep in script:
        modes += ["updates"] * len(superstep) + ["values"]
    return modes


def compare_invoke(script: Script) -> dict[str, Any]:
    return {
        "same": True,
        "first_node": one_of(*sorted(script[0])),
        "values_events": len(script) + 1,
        "updates_events": sum(map(len, script)),
    }
