"""`upgrade-keeps-work`: nothing that the new graph still needs is dropped in silence."""

import json
from collections import Counter
from collections.abc import Iterator

from properties.audit.core.law import Violation
from properties.audit.generate.from_schema import is_valid
from properties.audit.laws.wording import listed
from properties.audit.upgrade.comparison import Comparison
from properties.audit.upgrade.outcome import leaves
from properties.compat.langchain.chat_models import NamedSchema

HINT = (
    "A stored thread has the old graph's values, and has passed any step that is new before its "
    "pause. Work out what it lacks after the pause, or keep the old path until it has ended."
)
KEEP_THE_CLASS = (
    "Keep the class importable under its old module and name, if only as an alias, and let it take "
    "the old values."
)

_MOST_NODES = 4


def check(c: Comparison) -> Violation | None:
    """The first cause says all, since the rest of the run follows from it."""
    causes = (_waiting_nodes, _joins, _tool_calls, _renamed_keys, _classes)
    return next((each for cause in causes for each in cause(c)), None)


def unexplained(c: Comparison) -> Violation | None:
    """What is lost for none of the known causes, as when a value has changed its meaning."""
    order = ("node", "effect", "value", "prompt")
    for fact in sorted(c.lost, key=lambda fact: order.index(fact.kind))[:1]:
        detail, keys = c.show(json.loads(fact.detail or "null")), c.change.new.keys
        # The path of a URL may hold a real thread's values.
        effect = "/".join(fact.name.split("/")[:3]) if c.left.is_real else fact.name
        what = {
            "node": f"never runs {fact.name!r}",
            "effect": f"never calls {effect} with {detail}",
            "value": f"ends with {fact.name!r} = {c.show(c.upgraded.state.get(fact.name))}, and so "
            f"without {detail}{f' at {c.within(fact.within)}' * bool(fact.within)}",
            "prompt": f"does not show the model in {fact.name!r} the message {detail}",
        }[fact.kind]
        is_key = fact.kind == "value"
        return c.violation(
            ("lost", fact.kind, fact.name),
            f"{what}, unlike a thread that either graph runs alone.",
            keys[fact.name].location if is_key else c.change.new.nodes.get(fact.name),
            *map(c.change.new.nodes.get, c.waiting),
            key=fact.name if is_key else None,
        )
    return None


def keep_the_node(node: str) -> str:
    return (
        f"Keep {node!r} as a forwarder, with its old name, its code and its edges out, "
        "until no thread waits there."
    )


def keep_the_key(gone: str, added: str) -> str:
    return f"Keep {gone!r} in the state, and fall back on it where a thread has no {added!r}."


def classes_lost(c: Comparison) -> list[tuple[str, str]]:
    """Each key whose stored object does not come back, with the end of a sentence.

    In its place is plain data, or in old versions of LangGraph nothing.
    """
    lacking = c.kept.restored.keys() - c.upgraded.restored.keys() if c.upgraded.restored else ()
    gone = {(key, ""): "" for key in lacking if "/" not in key}
    return [
        (
            key,
            f"stored {key!r}{c.within(within)} is no longer a {kind}: that is gone, or refuses it.",
        )
        for (key, within), kind in c.kept.objects.items()
        if kind and key in c.kept.restored and c.fresh.objects.get((key, within))
        if (c.upgraded.objects | gone).get((key, within)) == ""
    ]


def _waiting_nodes(c: Comparison) -> Iterator[Violation]:
    nodes = c.change.new.nodes
    for node in Counter(c.kept.woken) - Counter(c.upgraded.woken) if c.never_run else ():
        if node in nodes:
            why = f"what woke {node!r} is gone"
            hint = f"Keep the node or the edge that led to {node!r} until no thread waits there."
        else:
            why = f"there is no node {node!r} to wake"
            hint = keep_the_node(node)
        yield c.violation(
            ("waiting", node),
            f"is dropped with no error: {why}, so it never runs {_some(c.never_run)}.",
            nodes.get(node),
            *map(nodes.get, c.never_run),
            hint=hint,
        )


def _joins(c: Comparison) -> Iterator[Violation]:
    old, new = c.change.old, c.change.new
    for join in (each for each in old.joins if each not in new.joins):
        fed = [source for source in join.sources if source in c.left.before.nodes]
        if fed and c.never_run and join.node in set(c.kept.nodes) - set(c.upgraded.nodes):
            now = [each for each in new.joins if each.node in (join.node, *c.never_run)]
            changed = f"is now {list(now[0].sources)}" if now else "is gone"
            yield c.violation(
                ("join", join.node),
                f"never runs {_some(c.never_run)}. The join {list(join.sources)} before "
                f"{join.node!r} {changed}, and forgets that {listed(fed)} has run.",
                *(new.joins[each] for each in now),
                new.nodes.get(join.node),
                hint="A join is stored under its sources in the order written, and its target. "
                "Keep that edge as it was until no thread waits for it.",
            )


def _tool_calls(c: Comparison) -> Iterator[Violation]:
    """A tool that is gone, with none in its place, is not needed any more."""
    old, new = c.left.before.tools | c.kept.tools, c.upgraded.tools | c.fresh.tools
    for name, arguments in (each for each in c.kept.due if each[0] not in dict(c.upgraded.due)):
        taking = [each for each in new if is_valid(NamedSchema(each, new[each]), arguments)]
        heirs = [each for each in taking if each not in old]
        if name in new and name not in taking:
            why = "the tool no longer takes those arguments"
            hint = "Let the tool take the old arguments too, and give a new one a default."
        elif name not in new and heirs:
            why = f"there is no such tool now, though there is {heirs[0]!r}"
            hint = f"Keep a tool named {name!r}, guarded as before, until no call of it waits."
        else:
            continue
        what = f"never runs its stored call of {name} with {c.show(arguments)}: {why}."
        yield c.violation(("tool", name), what, *map(c.change.new.nodes.get, c.waiting), hint=hint)


def _renamed_keys(c: Comparison) -> Iterator[Violation]:
    for gone, added in c.renamed_keys.items():
        key, stored = c.change.new.keys[added], c.kept.restored.get(gone)
        kept, has, wanted = c.kept.state.get(gone), c.upgraded.state.get(added), c.fresh.state
        if stored in (None, [], {}) or added not in wanted:
            continue
        both = Counter(leaves(kept)) & Counter(leaves(wanted[added]))
        is_lost = bool(both - Counter(leaves(has))) and (c.is_twin or has in (None, [], {}))
        # With no value in common, only a second node that uses it shows that it is the same key.
        is_lost |= has in (None, [], {}) and has != wanted[added] and len(key.users) > 1
        is_needed = key.is_output or not key.users.isdisjoint(c.upgraded.nodes)
        if (is_lost and is_needed) or (c.lost and not key.users.isdisjoint(c.upgraded.nodes)):
            yield c.violation(
                ("key", gone),
                f"loses its stored {gone!r} = {c.show(stored)}, which the new graph looks for "
                f"under {added!r}.",
                key.location,
                key=gone,
                hint=keep_the_key(gone, added),
            )


def _classes(c: Comparison) -> Iterator[Violation]:
    for name, told in classes_lost(c):
        key = c.change.new.keys.get(name)
        if key and (key.is_output or not key.users.isdisjoint(c.upgraded.nodes)):
            what = f"goes on, but its {told}"
            yield c.violation(("class", name), what, key.location, key=name, hint=KEEP_THE_CLASS)


def _some(nodes: list[str]) -> str:
    return listed(nodes[:_MOST_NODES]) + ", among others" * bool(nodes[_MOST_NODES:])
