"""The laws that an audit checks: their ids, severities and remedies."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["fault", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("fault", "warning", "note")


@dataclass(frozen=True)
class Law:
    severity: Severity
    hint: str


LAWS = {
    "completes": Law(
        "fault", "Give every loop an exit that each input reaches, and every route a node."
    ),
    "reducer-pure": Law(
        "fault",
        "Build and return a new value. LangGraph also calls a reducer to preview a write for a "
        "router, so a change made in place lands twice.",
    ),
    "reducer-active": Law(
        "fault",
        "Make Annotated[..., reducer] the outermost part of the key's type, with the reducer last.",
    ),
    "keys-declared": Law("fault", "Add the key to the state, or correct its spelling."),
    "replay": Law(
        "fault", "Leave the state as it came, and put every change in the node's return value."
    ),
    "storable": Law(
        "fault",
        "Keep to plain data, dataclasses and Pydantic models in the state. Pass clients and other "
        "live objects in the context.",
    ),
    "resume-equivalent": Law(
        "fault",
        "Store a value that comes back from a checkpoint as it went in, or rebuild the richer "
        "type in the node that reads it.",
    ),
    "effects-once": Law(
        "fault",
        "A resume runs the paused node again from its first line. Move the effect after the last "
        "interrupt(), or into a node of its own.",
    ),
    "private": Law(
        "fault",
        "An output schema narrows invoke() only. Keep the value out of the state: use it within "
        "one node, or hold it in the store.",
    ),
    "state-untouched": Law(
        "warning", "Copy what you need to change, and return the change as an update from a node."
    ),
    "no-echo": Law("warning", "Return only what is new: the reducer adds it to what is held."),
    "pause-resumable": Law("warning", "Compile with a checkpointer, unless a server supplies one."),
    "once-per-run": Law(
        "warning",
        "To wait for several branches, join them in one edge: add_edge([a, b], node). A Command's "
        "goto adds to a node's edges; it does not replace them.",
    ),
    "join-fires": Law(
        "warning",
        "A list of sources waits for all of them. Where a branch is optional, give each source "
        "its own edge, or always run the branch and let it do nothing.",
    ),
    "no-lost-write": Law(
        "warning",
        "Have each node return only its own part, and merge the parts in the reducer; or give "
        "each node a key of its own.",
    ),
    "neutral-start": Law(
        "warning",
        "A key with a reducer starts from its type's empty value, whatever default it declares. "
        "Type it as `X | None`, so that the first write is taken as it is.",
    ),
    "survives-model": Law(
        "warning",
        "Check the reply before using it, or narrow its schema so that it cannot be given.",
    ),
    "crash-window": Law(
        "note", "Make the effect safe to repeat, for example with a key that the receiver checks."
    ),
    "algebra": Law("note", "To hold a reducer to a property, claim it with assert_reducer()."),
}
