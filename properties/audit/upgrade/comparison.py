"""One thread at rest, gone on with by each version, beside a new thread like it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from properties.audit.core.law import Violation
from properties.audit.laws.wording import listed, show
from properties.audit.upgrade.outcome import Fact, Outcome
from properties.audit.upgrade.parts import Change
from properties.audit.upgrade.rests import Left


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`kept` is how the old graph goes on with the thread, and `upgraded` how the new one does.

    `fresh` is the whole turn in a thread of the new graph's own. It `is_twin` if it had the same
    input and replies, which for a real thread are not all known.
    """

    change: Change
    left: Left
    kept: Outcome
    upgraded: Outcome
    fresh: Outcome
    is_twin: bool = True

    @cached_property
    def lost(self) -> Counter[Fact]:
        """What the thread would have with either version alone, and lacks with one after the other.

        Whatever the new version changes on purpose, the fresh thread does not have.
        """
        done = {f: n for f, n in self.left.before.facts.items() if f.kind in ("node", "effect")}
        lost = (self.kept.facts & (self.fresh.facts - Counter(done))) - self.upgraded.facts
        return lost if self.is_twin else Counter()

    @cached_property
    def never_run(self) -> list[str]:
        """The nodes that a fresh thread runs after what this one has done, and this one never."""
        done, after = Counter(self.left.before.nodes), list[str]()
        old, new = self.change.old.nodes, self.change.new.nodes
        renamed = sum(count for node, count in done.items() if node not in new)
        for node in self.fresh.nodes:
            if renamed and node not in old:  # it takes the place of one that is done
                renamed -= 1
                done[node] = 1
            # A subgraph is listed where it starts, and is not over until its last node is.
            after = [n for n in after if node.startswith(f"{n}/")] if done[node] > 0 else after
            after += [node] * (done[node] <= 0)
            done[node] -= 1
        return list(Counter(after) - Counter(self.upgraded.nodes))

    @cached_property
    def renamed_keys(self) -> dict[str, str]:
        """The code may not name a key. Then its value does, unless that is only a flag."""
        values = ((a, b, self.kept.state.get(a)) for a, b in self.change.alike_keys)
        same = {a: b for a, b, v in values if v and v is not True and v == self.fresh.state.get(b)}
        return same | self.change.renamed_keys

    @property
    def waiting(self) -> list[str]:
        woken = self.kept.woken
        return [n for n in dict.fromkeys(woken) if not any(m.startswith(f"{n}/") for m in woken)]

    @property
    def thread(self) -> str:
        """As the subject of a sentence."""
        if self.left.rest.at_end:
            return "The next turn of a finished thread"
        at = listed(self.waiting or self.left.place[0])
        return f"A thread that {'died before' if self.left.by_crash else 'waits at'} {at}"

    def show(self, value: object) -> str:
        """A value as it stands in a sentence. Of a real thread's, only the type is told."""
        return f"<{type(value).__name__}>" if self.left.is_real else show(value)

    def within(self, way: str) -> str:
        """The way into a value, such as `['a'][0]`. In a real thread, a key may be data too."""
        return "[...]" if way and self.left.is_real else way

    def violation(
        self, about: tuple[object, ...], what: str, *lines: str | None, **more: Any
    ) -> Violation:
        """`what` follows the thread in a sentence. `lines` are places to blame, best first."""
        return Violation(
            about=about,
            message=f"{self.thread} {what}{self.change}",
            location=self.change.new.place(*lines),
            node=next(iter(self.waiting), None),
            story=() if self.left.is_real else self._story(),
            **{"hardening": self.left.by_crash, **more},
        )

    def _story(self) -> tuple[dict[str, Any], ...]:
        rest = self.left.rest

        def step(kind: str, text: str, turn: int = rest.turn) -> dict[str, Any]:
            return {"turn": turn, "node": "", "kind": kind, "text": text}

        sent = [step("answer", show(rest.resume))] * (rest.resume is not None)
        sent += [step("edit", show(rest.update))] * bool(rest.update)
        after = [{**each, "turn": rest.turn} for each in self.upgraded.story[not rest.at_end :]]
        deploy = step("deploy", "the new graph takes over", rest.turn - rest.at_end)
        return (*self.left.before.story, deploy, *sent, *after)
