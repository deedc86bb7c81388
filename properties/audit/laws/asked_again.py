"""Part of `answer-matters`: a resume asks the model again for what the person was shown."""

from collections.abc import Iterator

from properties.audit.core.events import Answer, ModelCall
from properties.audit.core.history import History
from properties.audit.core.law import Violation
from properties.audit.core.runner import Rerun
from properties.audit.generate.marking import is_marked, with_marked_reply
from properties.audit.laws import places
from properties.audit.laws.wording import capital


def repeated_calls(history: History) -> dict[str, ModelCall]:
    """By node, a call of the model that came before a pause in that node, and after it."""
    first: dict[str, ModelCall] = {}
    found = {}
    for asked in history.of(ModelCall) if history.paused and not history.faults else ():
        earlier = first.setdefault(asked.site, asked)
        if earlier.call and asked.call and earlier.call.resumes < asked.call.resumes:
            found[asked.node] = earlier
    return {node: each for node, each in found.items() if each.call and each.call.pauses}


def spent_on_another_reply(history: History, rerun: Rerun) -> Iterator[Violation]:
    for node, asked in repeated_calls(history).items():
        assert asked.call is not None
        again = rerun(case=with_marked_reply(history.case, asked), detailed=False)
        shown = any(is_marked(each.question) for each in again.of(Answer) if each.node == node)
        # At temperature 0 the reply is nearly always the same again.
        shown &= getattr(asked.request.provider.model, "temperature", None) != 0
        loss = "The answer then goes to a reply that nobody has seen." if shown else ""
        yield Violation(
            about=("asked again", node),
            message=f"{capital(asked.call.title)} calls the model before it pauses, so a resume "
            f"calls it again. {loss}".strip(),
            location=places.around(asked.call),
            node=node,
            hint="Call the model in one node and pause in the next, or make the call a @task.",
            hardening=not shown or None,
        )
