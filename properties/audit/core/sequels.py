"""Make a longer case, or a shorter one, of the turns that have run."""

from dataclasses import replace

from properties.audit.core.case import INPUT, USER, Case, Site, input_of, turn_name
from properties.audit.core.history import History
from properties.audit.generate.conversation import last_message_only
from properties.audit.generate.input_space import Start
from properties.compat.hypothesis import Sample


def followed_by(case: Case, history: History, turn: str) -> Case:
    """With one of a history's turns at its end. Only a first turn brings a whole conversation."""
    name = turn_name(len(case.turns))
    decisions = history.case.of_turn(turn, name)
    start = decisions[input_of(name)]

    def shortened(whole: Start) -> Start:
        return last_message_only(history.graph, whole)

    strategy = None if start.strategy is None else start.strategy.map(shortened)
    decisions[input_of(name)] = Sample(shortened(start.value), strategy, start.choices)
    return replace(case, decisions={**case.decisions, **decisions}, real=False)


def last_turn_alone(history: History) -> Case:
    """As the first turn of a new thread, of the same user."""
    case = history.case.with_turns([history.trace.turn])
    user = {site: kept for site, kept in history.case.decisions.items() if site == USER}
    start = replace(case.start, context=history.case.start.context)
    return replace(case, decisions={**case.decisions, **user}).with_values({INPUT: start})


def changed_at(history: History, site: Site, value: object) -> Case:
    """The run up to that site, with another value there. All after it is as simple as can be."""
    sites = list(history.case.decisions)
    return history.case.without(*sites[sites.index(site) :]).with_values({site: value})
