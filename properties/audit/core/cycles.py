"""How far to follow a loop before it is taken to have no end."""

from collections import defaultdict
from typing import Any

from properties.audit.core.history import History
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.instrument.operands import is_number
from properties.sameness import changed_keys, same

_LONG_LIMIT = 2_500
_SHORT_LIMIT = 250
_SPARE_ROUNDS = 5
_LARGE_NUMBER = 200


def steps_to_follow(history: History) -> int:
    """A cycle that only repeats itself need just pass each number that its code could test."""
    nodes, rounds = history.looping_nodes, defaultdict(list)
    for call in history.trace.calls:
        if call.path in nodes:
            rounds[call.title].append(call)
    states = [[call.given for call in calls[-3:]] for calls in rounds.values()]
    if history.events or not all(len(each) == 3 and _repeats(*each) for each in states):
        return _LONG_LIMIT
    tests = [test for test in history.conditions if test.call and test.call.path in nodes]
    tested = [
        operand.value
        for test in tests
        if is_number(test.left.value) and is_number(test.right.value)
        for operand in (test.left, test.right)
    ]
    if tested and any(changed_keys(first, last) for first, _, last in states):
        return _LONG_LIMIT
    numbers = _numbers([tested, to_json([states, history.start.context])])
    if any(type(each) is float for each in _numbers(tested)):  # such as a chance, or a time
        return _LONG_LIMIT
    needed = len(nodes) * (int(max(numbers, default=0)) + _SPARE_ROUNDS)
    return min(_LONG_LIMIT, max(_SHORT_LIMIT, history.limit, needed))


def has_large_input(history: History) -> bool:
    return any(each > _LARGE_NUMBER for each in _numbers(to_json(history.start.input)))


def _repeats(first: dict[str, Any], second: dict[str, Any], third: dict[str, Any]) -> bool:
    """Whether each key of the state stays as it is, or has the same added in every round."""
    for key in changed_keys(first, second) + changed_keys(second, third):
        a, b, c = values = [state.get(key, ()) for state in (first, second, third)]
        if not all(isinstance(each, list | str) for each in values):
            return False
        if not (same(b, c[: len(b)]) and same(b[len(a) :], c[len(b) :])):
            return False
    return True


def _numbers(value: Any) -> list[float]:
    return [abs(part) for part in scalars_in(value) if isinstance(part, int | float)]
