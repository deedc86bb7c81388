"""What the inputs of each built-in lab take for granted of its earlier steps.

For a property and an input of it, each function gives the earlier properties that the input rests
on, by name, each with the same values as an input of its own.
"""

from collections.abc import Callable, Iterator

from properties.authoring import Submission
from properties.authoring.oracle import Input
from properties.compat.langgraph import graphs
from properties.grading.specs.approve_ledger import is_held
from properties.oracles.approve import AUTO_LIMIT
from properties.oracles.stream import DECISION, TODO

Premises = Iterator[tuple[str, Input]]

_REPORT = "report_matches_a_run"
_RUN_NO_GRAPH = (
    "report_has_its_sections",
    "minutes_have_each_kind_of_line",
    "each_name_has_its_own_thread",
)


def _of_state(lab: Submission, name: str, input: Input) -> Premises:
    if "question" in input:
        yield "graph_answers_from_the_catalog", {"question": input["question"]}
    elif name == _REPORT:
        yield "graph_answers_from_the_catalog", {"question": min(lab.module.CATALOG)}
        yield "public_graph_gives_only_the_answer", {"question": min(lab.module.CATALOG)}


def _of_stream(lab: Submission, name: str, input: Input) -> Premises:
    if "script" in input:  # of the learner's graph, only its reducers have a part in the run
        if "trace" not in graphs.reducers(lab.graph("build_graph")):
            yield "two_nodes_run_in_parallel", {}
    elif name not in _RUN_NO_GRAPH:
        text = {"text": input.get("text", f"{DECISION} {TODO}")}
        yield "two_nodes_run_in_parallel", {}
        yield "nodes_summarise_the_minutes", text
        yield "values_follow_the_supersteps", text


def _of_approve(lab: Submission, name: str, input: Input) -> Premises:
    if name in _RUN_NO_GRAPH:
        return
    cases = _cases(name, input)
    for case in cases:
        yield "triage_follows_needs_approval", case
        yield "graph_routes_and_pays", case
    if not name.startswith(("cases_", "resume_", "edit_", "no_won_", "handle_", "report_")):
        return
    for case in cases:
        yield "held_case_waits", case
    if "actions" in input:
        yield "cases_resume_in_any_order", {"actions": list(map(_unedited, input["actions"]))}
        return
    for case in cases:
        if is_held(lab, **case):
            history = [{"do": "start", "case": 1, **case}, {"do": "resume", "case": 1}]
            yield "cases_resume_in_any_order", {"actions": history}
            if "edit" in input:
                yield "edit_decides_the_payment", {"case": case, "edit": input["edit"]}
            if "end" in input:
                yield "resume_report_follows_the_run", {"end": input["end"]}
        elif "end" in input:
            yield "start_report_follows_the_run", {"end": input["end"]}


def _cases(name: str, input: Input) -> list[Input]:
    """The refunds that an input starts. One that names none starts a large one."""
    large = {"amount": AUTO_LIMIT + 1, "reason": ""}
    if name == _REPORT:
        return [large, {"amount": 1, "reason": ""}]
    holders = input.get("actions") or [input.get("case", input)]
    cases = [holder for holder in holders if "reason" in holder] or [large]
    return [{"amount": case["amount"], "reason": case["reason"]} for case in cases]


def _unedited(action: Input) -> Input:
    return action if action["do"] == "start" else {"do": "resume", "case": action["case"]}


def _of_resume(lab: Submission, name: str, input: Input) -> Premises:
    yield "first_run_sends_one_email", {}
    if name == "second_process_sends_nothing":
        yield "each_thread_sends_once", {"threads": [*range(input["threads"])] * 2}
    elif "threads" in input and (again := max(map(input["threads"].count, input["threads"])) - 1):
        yield "reentry_sends_nothing", {"again": again, "step": ""}


PREMISES: dict[str, Callable[[Submission, str, Input], Premises]] = {
    "state": _of_state,
    "stream": _of_stream,
    "approve": _of_approve,
    "resume": _of_resume,
}
