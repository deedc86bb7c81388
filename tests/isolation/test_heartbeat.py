import pytest

from properties.isolation.heartbeat import SIZE
from tests.isolation.support import outcome

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("add('a', 1); go_on(); add('b', 2); add('a', 3)", {"said": {"a": 3, "b": 2}}),
        ("add('a', 1); add('b', 2); amend({'said': {}}); add('c', 3)", {"said": {"c": 3}}),
        (f"add('a', 'x' * {SIZE}); add('b', 2)", None),
    ],
)
def test_a_note_that_is_added_to_outlives_its_worker(pool, code, said):
    start = (
        "from properties.isolation.heartbeat import amend, go_on\n"
        "add = lambda *entry: heartbeat.add('said', *entry)\n"
        "amend({'said': {}})"
    )
    assert outcome(pool, f"{start}\n{code}\nos._exit(3)").note == said
