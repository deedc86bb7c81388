"""What an audit has learnt about a graph from its runs. Every later run makes use of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from properties.audit.generate.uses import Use
from properties.audit.generate.vocabulary import Vocabulary


@dataclass(eq=False)
class Knowledge:
    vocabulary: Vocabulary
    uses: dict[object, Use] = field(default_factory=dict)
    """How the code uses each value that was made up for it."""
    variables: dict[str, str] = field(default_factory=dict)
    """The environment variables that were given a placeholder."""
    offline: set[str] = field(default_factory=set)
    """The paths of the nodes that have failed for want of a connection."""
    interdependent: set[str] = field(default_factory=set)
    """The parallel nodes that may wait for each other, and so take no turns."""
    needs_unusual: bool = False
    """Whether the usual replies and answers have left a node unreached."""

    @property
    def words(self) -> Sequence[str]:
        return self.vocabulary.words
