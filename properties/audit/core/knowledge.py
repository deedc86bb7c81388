"""What an audit has learnt about a graph from its runs. Every later run makes use of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from properties.audit.generate.menus import Menus
from properties.audit.generate.uses import Use
from properties.audit.generate.vocabulary import Vocabulary


@dataclass(eq=False)
class Knowledge:
    is_written: Callable[[str], bool]
    """Whether a text stands in the user's source."""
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

    def __post_init__(self) -> None:
        self.vocabulary, self.menus = Vocabulary(self.is_written), Menus(self.is_written)

    @property
    def words(self) -> Sequence[str]:
        return self.vocabulary.words
