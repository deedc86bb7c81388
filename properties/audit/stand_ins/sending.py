"""What a request says of itself: whether it only reads, and whether it is safe to repeat."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from properties.audit import source
from properties.audit.core.events import Effect, ToolCall
from properties.audit.generate.parts import digest
from properties.sameness import snapshot

# RFC 9110, section 9.2.
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE")
_IDEMPOTENT_METHODS = ("PUT", "DELETE")


@dataclass(frozen=True)
class Sent:
    """An HTTP request, or a call of a client that makes one.

    `title` and `arguments` are what a report shows. The `url` and `fields`, which are the headers
    or a client's keywords, may hold secrets and are never kept. `is_read` says whether the code
    takes the answer for data.
    """

    method: str
    title: str
    arguments: list[Any]
    is_read: bool
    url: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def fingerprint(self) -> int:
        return digest(repr((self.url, self.arguments, dict(self.fields))))

    def effect(self, answer: ToolCall) -> Effect | None:
        """None for a plain read."""
        if self.method in _SAFE_METHODS:
            return None
        return Effect(
            answer.call,
            self.title,
            snapshot(self.arguments),
            source.called_from(),
            answer=answer,
            is_read=self.is_read,
            key=self.method if self.method in _IDEMPOTENT_METHODS else self._idempotency_key(),
        )

    def _idempotency_key(self) -> str | None:
        """The standard's header, which some services take in the body or with a prefix."""
        bodies = [argument for argument in self.arguments if isinstance(argument, Mapping)]
        for fields in (self.fields, *bodies):
            for name, value in fields.items():
                letters = "".join(filter(str.isalpha, str(name))).lower()
                if value and letters.endswith("idempotencykey"):
                    return str(value)
        return None
