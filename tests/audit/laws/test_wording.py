"""How a finding names the part in which two values differ."""

import pytest
from langchain_core.messages import AIMessage

from properties.audit.laws.wording import difference

LONG = "a long text, " * 20


@pytest.mark.parametrize(
    ("first", "second", "told"),
    [
        ([1], [1, 2], ("'key'", "[1]", "[1, 2]")),
        ([LONG], [LONG, 2], ("key[1]", "nothing", "2")),
        ({"a": LONG, "b": 1}, {"a": LONG, "b": 2}, ("key['b']", "1", "2")),
        (AIMessage("Yes", id="1"), AIMessage("No", id="2"), ("key.content", "'Yes'", "'No'")),
        ([LONG, 1, 1, LONG], [LONG, 2, 2, LONG], ("key[1]", "1", "2")),
    ],
    ids=["short", "an item more", "in a dict", "in a message", "they would look alike"],
)
def test_a_difference_names_its_path(first, second, told):
    assert difference("key", first, second) == told
