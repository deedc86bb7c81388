"""`wired`: edges, routes, tools and checkpointers are connected as the code means them to be."""

from collections.abc import Iterator

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool

from properties.audit import flows, syntax
from properties.audit.core.events import ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate import key_usage
from properties.audit.generate.conversation import has_threads, messages_in
from properties.audit.laws import closed_routes, places
from properties.audit.laws.crashes import about_crash, callers_pass_unset_key
from properties.audit.laws.hidden_keys import hidden_keys
from properties.audit.laws.tool_arguments import uninjected_arguments
from properties.audit.laws.wording import capital, listed
from properties.compat.langgraph import graphs, storage
from properties.compat.langgraph.error_texts import names_unknown_tool
from properties.compat.langgraph.shape import END, START, directives, updates_in
from properties.compat.langgraph.trace import Call
from properties.isolation.instances import also_frozen

_ONE_LIST = "Give the model and the ToolNode one list of tools, and route each call to that node."


@law(
    "wired",
    "warning",
    "Give each source either fixed edges or a choice, and not both to one node.",
    check_graph=lambda seen: _inner_checkpointers(seen),
    confirm=closed_routes.is_always_closed,
)
def wired(history: History, rerun: Rerun) -> Iterator[Violation]:
    yield from closed_routes.closed_routes(history, rerun)
    yield from _overruled_choices(history)
    yield from _unrunnable_tools(history, rerun)
    yield from uninjected_arguments(history)
    yield from (hidden := list(hidden_keys(history)))
    if history.unset_key not in [each.key for each in hidden]:
        yield from _unwritten_key(history)
    if history.finished:
        yield from _dropped_handoffs(history)
        yield from _dead_ends(history)


def _overruled_choices(history: History) -> Iterator[Violation]:
    for call in history.trace.calls:
        fixed = [end for start, end in call.shape.edges if start == call.node and end != END]
        chosen = call.destinations if fixed else []
        for node in (node for node in fixed if chosen and node not in chosen):
            ends = call.router.ends if call.router else None
            if node in ends.values() if ends else flows.may_return(call.runnable, node):
                yield Violation(
                    about=("edge", call.node, node),
                    message=f"{capital(call.title)} chose {listed(map(str, chosen))}, but a fixed "
                    f"edge led to {node!r} as well, which is another of its choices.",
                    location=places.of_wiring(call.shape, ("add_edge",), [call.node, node]),
                    node=call.path,
                    follows=(Cause("once-per-run"), Cause("completes", call.path)),
                )


def _dropped_handoffs(history: History) -> Iterator[Violation]:
    """Of several in one reply, LangGraph takes one."""
    asked: dict[Call, list[tuple[str, str]]] = {}
    for use in history.of(ToolCall):
        gotos = [each for part in directives(use.result) for each in part.goto if each != END]
        if use.call and use.mode == "real" and gotos:
            asked.setdefault(use.call, []).extend((use.name, getattr(e, "node", e)) for e in gotos)
    for call, handoffs in asked.items():
        later = {each.node for each in history.trace.calls[history.trace.calls.index(call) + 1 :]}
        if later.isdisjoint(node for _, node in handoffs):
            tool, node = handoffs[0]
            yield Violation(
                about=("goto", tool),
                message=f"The tool {tool!r} returned a Command to go to {node!r}, which never ran.",
                location=places.around(call),
                node=call.path,
                hint="Whatever runs or wraps the tool has to return its Command whole, with `goto` "
                "and `graph`.",
            )


def _unrunnable_tools(history: History, rerun: Rerun) -> Iterator[Violation]:
    replies = [each for each in history.of(ModelCall) if each.reply.tool_calls]
    offered = {tool.name: each for each in replies for tool in each.request.tools}
    refusals = [
        (call, message.name)
        for call in (history.trace.calls if offered else ())
        for update in updates_in(call.returned)
        for message in messages_in(call.shape, update) or ()
        if isinstance(message, ToolMessage) and names_unknown_tool(message.content)
    ]
    for call, name in refusals:
        if name in offered:
            yield _refused(history, offered[name], name, call)
    last = (messages_in(history.graph, history.final) or [None])[-1]
    if not (history.finished and isinstance(last, AIMessage)):
        return
    if last.invalid_tool_calls and history.faults:
        yield from map(_cut_off, history.of(ModelCall)[-1:])
    if len(replies) == 1 and not (history.of(ToolCall) or replies[0].request.must_call):
        for name in (call["name"] for call in last.tool_calls if call["name"] in offered):
            if rerun.is_due(("unanswered", replies[0].node, name), 1) and _can_run(name, rerun):
                yield _unanswered(offered[name], name)
                break


def _can_run(name: str, rerun: Rerun) -> bool:
    """A tool with no code behind it is only a form for the model to fill in."""
    is_function = any(function.__name__ == name for function in rerun.own_functions)
    return is_function or any(getattr(tool, "name", "") == name for tool in also_frozen(BaseTool))


def _refused(history: History, asked: ModelCall, tool: str, runner: Call) -> Violation:
    """One wrong list or router is one finding, however many tools it loses."""
    hint = _ONE_LIST
    if any(use.call is runner for use in history.of(ToolCall)):
        hint += " A reply may call several tools, so a router has to look at them all."
    return Violation(
        about=("tool", asked.node, runner.path),
        message=f"Node {asked.node!r} offered the model the tool {tool!r}, and its call went to "
        f"{runner.title}, which does not have it.",
        location=places.around(asked.call),
        node=asked.node,
        hint=hint,
    )


def _unanswered(asked: ModelCall, tool: str) -> Violation:
    return Violation(
        about=("tool", asked.node, True),
        message=f"Node {asked.node!r} offered the model the tool {tool!r}, and the run ended with "
        "its call unanswered.",
        location=places.around(asked.call),
        node=asked.node,
        hint=_ONE_LIST,
        hardening=True,
        follows=(Cause("valid-history"),),
    )


def _cut_off(asked: ModelCall) -> Violation:
    return Violation(
        about=("cut off",),
        message="A tool call that is cut off is taken for the final answer, so the run ends with "
        "no reply and no error.",
        location=places.around(asked.call),
        node=asked.node,
        hint="Answer each of a reply's `invalid_tool_calls` with an error, and ask again.",
        hardening=True,
    )


def _dead_ends(history: History) -> Iterator[Violation]:
    for visit in history.trace.visits:
        own = [
            c for c in history.trace.calls if c.shape is visit.shape and c.parent is visit.parent
        ]
        finishing = {start for start, end in visit.shape.edges if end == END}
        if (
            not own
            or not finishing
            or any(c.node in finishing or END in c.destinations for c in own)
        ):
            continue
        if (call := own[-1]).router and call.returned in ([], ()):
            yield Violation(
                about=("dead end", call.path),
                message=f"{capital(call.title)} chose nothing, so the run ended there, and "
                f"{listed(sorted(finishing))} never ran.",
                location=syntax.defined_at(call.runnable),
                node=call.path,
                hint="With nothing to send, return the name of the node that comes afterwards.",
                hardening=True,
            )


def _unwritten_key(history: History) -> Iterator[Violation]:
    call, key = history.crashed, history.unset_key
    if not (call and key) or history.undecided or call.node == START:
        return
    shape = call.shape
    facts = {node: key_usage.read([runnable]) for node, runnable in shape.nodes.items()}
    ran = {each.node for each in history.trace.calls if each.shape is shape and each is not call}
    writers = [node for node, f in facts.items() if key in f.returned and key not in f.looked_up]
    upstream = [node for node in writers if node != call.node and shape.leads(node, call.node)]
    # A key from another branch may be left by an earlier turn, or come with the caller's choice.
    is_single = history.of(ModelCall) and not has_threads(history.graph)
    others = upstream or [node for node in writers if is_single and node not in {*ran, call.node}]
    if others and ran and not shape.leads(call.node, others[0]):
        yield Violation(
            about=about_crash(history),
            message=f"{capital(call.title)} read {key!r} on a path where nothing had written it. "
            f"Only {listed(others)} would have.",
            location=history.location,
            node=call.path,
            key=key,
            hint="Write the key on every path that leads here, or read it with .get().",
            hardening=callers_pass_unset_key(history) or None,
            follows=(Cause("once-per-run", call.path), Cause("keys-declared"), Cause("join-fires")),
        )


def _inner_checkpointers(seen: Seen) -> Iterator[Violation]:
    root = seen.shapes[0]
    for name, node in () if storage.has_checkpointer(root.graph) else root.nodes.items():
        if graphs.is_compiled(node) and storage.has_checkpointer(node):
            inner = root.subgraphs.get(name, root)
            yield Violation(
                about=("checkpointer", name),
                message=f"The subgraph {name!r} has a checkpointer, and the graph around it has "
                "none, so no turn remembers the one before.",
                location=places.of_node(root, name) or places.of_wiring(inner, ("compile",), []),
                node=name,
                hint="Give the checkpointer to the outermost graph. Its subgraphs use it too.",
            )
