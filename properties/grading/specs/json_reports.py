"""Compare each lab's JSON report with values computed afresh."""

from collections.abc import Mapping, Sequence
from typing import Any

from properties.authoring import (
    Broken,
    Exactly,
    Open,
    Submission,
    documents,
    expect,
    one_of,
    require,
)
from properties.compat.langgraph import graphs
from properties.difference import difference
from properties.grading.specs.approve_answers import answers_of, leaves
from properties.grading.specs.approve_ledger import is_held, risky_words
from properties.language import tr, translatable
from properties.oracles import approve, state, stream
from properties.oracles.answers import agrees, nearest, settle
from properties.safe_values import jsonable

_FIX_FIRST = translatable(
    "The report rests on the earlier steps. Fix those first, then write it again."
)
_STATE_STEPS = {
    "trace": 3,
    "sources": 4,
    "used_calls": 5,
    "peak_ms": 5,
    "recent": 6,
    "recent_len": 6,
    "public_keys": 7,
}


def _or_excused(lab: Submission, step: int, name: str, answer: Any, measured: Any) -> Any:
    """The right answer. A retrial also takes a wrong `measured` one, if `step` has failed.

    Step 1 has the nodes, on which every measured value rests.
    """
    if not agrees(answer, measured) and (lab.excuses(step, name) or lab.excuses(1, name)):
        return one_of(answer, measured)
    return answer


def check_state(lab: Submission) -> None:
    name = "state_report.json"
    report = documents.json_report(lab, name)
    question = {"question": min(lab.module.CATALOG)}
    final = lab.run("build_graph", question).emitted("invoke")[0]
    public = lab.run("build_public", question).emitted("invoke")[0]
    measured = {**final, "recent_len": len(final.get("recent", ())), "public_keys": list(public)}
    figures = {key: measured.get(key) for key in state.report()}
    answers = {
        key: _or_excused(lab, _STATE_STEPS[key], key, answer, figures[key])
        for key, answer in state.report().items()
    }
    expect(tr("What the graphs give for the report"), figures, answers, hint=_FIX_FIRST)
    documents.expect_entries(report, name, answers)
    attached = graphs.reducers(lab.graph("build_graph"))
    names = {key: _spellings(own, attached.get(key)) for key, own in state.REDUCER_NAMES.items()}
    documents.expect_entries(report, name, {"reducers": names})
    for key, claimed in report["reducers"].items():
        invented = key not in attached and claimed in ("add", *state.REDUCER_NAMES.values())
        if invented and lab.excuses(_STATE_STEPS.get(key, 0), key):
            continue
        require(
            not invented,
            tr("{name} gives {key!r} a reducer, but it has none.", name=name, key=key),
            blame=name,
        )


def _spellings(name: str, attached: object) -> Open:
    """The lab's name for a reducer or the learner's own, with or without its module."""
    known: Sequence[str] = name.rpartition(".")[2], getattr(attached, "__name__", name)
    return Open(name, lambda written: str(written).rpartition(".")[2] in known)


def check_stream(lab: Submission) -> None:
    name = "stream_report.json"
    report, text = documents.json_report(lab, name), lab.text("minutes.txt")
    chunks = lab.call("run_custom", text)
    due_chunks = _or_excused(lab, 6, "run_custom", stream.run_custom(text), chunks)
    expect(tr("The result of run_custom"), chunks, due_chunks, hint=_FIX_FIRST)
    compared = lab.call("compare_invoke", text)
    counts = {
        key: _or_excused(lab, 7, "compare_invoke", answer, compared.get(key))
        if isinstance(compared, Mapping)
        else answer
        for key, answer in stream.compare_invoke(text).items()
    }
    expect(tr("The result of compare_invoke"), compared, counts, hint=_FIX_FIRST)
    streamed = (
        stream.MERGED_ORDER
        if report.get("stream_order") == stream.MERGED_ORDER
        else stream.OTHER_ORDER
    )
    orders = stream.report_for_order(streamed)
    answers = {
        **{key: counts[key] for key in ("values_events", "updates_events", "first_node")},
        "supersteps": Exactly(settle(stream.run_debug(text)).value),
        "mode_sequence": stream.mode_sequence(text),
        **{key: orders[key] for key in ("stream_order", "merged_order")},
        "rebuild_same": orders["same"],
    }
    if "supersteps" in report:
        report["supersteps"] = numbered(report["supersteps"])
    documents.expect_entries(report, name, answers)
    hint = tr("Was minutes.txt edited after the report was made? Write the report again.")
    if isinstance(due_chunks, Open):
        accepted = [stream.run_custom(text), chunks]
    else:
        pairs = zip(chunks, due_chunks, strict=True)
        accepted = [[{key: chunk[key] for key in due} for chunk, due in pairs]]
    listed = isinstance(report.get("custom_chunks"), list)
    answer = one_of(*(accepted if listed else map(len, accepted)))
    documents.expect_entries(report, name, {"custom_chunks": answer}, hint=hint)


def numbered(steps: Any) -> Any:
    """A mapping may carry extra keys, but one that is a number claims another superstep."""
    if not isinstance(steps, Mapping):
        return steps
    return {key: nodes for key, nodes in steps.items() if str(key).lstrip("-").isdigit()}


def _forgotten_trace(lab: Submission) -> Any:
    """The learner's own wording. Where it changes with the case, only its length is known."""
    cases = (approve.AUTO_LIMIT + 1, ""), (7, risky_words(lab)[0])
    one, other = (list(lab.call("run_forgotten", *case)["trace"]) for case in cases)
    if len(one) != len(other):
        return approve.FORGOTTEN["trace"]
    return [own if own == theirs else Open(own) for own, theirs in zip(one, other, strict=True)]


def _or_as_the_code_gives(
    lab: Submission, report: Mapping[str, Any], answers: dict[str, Any]
) -> dict[str, Any]:
    """For a retrial: the answers, or what the code of a step that has failed gives instead."""
    large = approve.AUTO_LIMIT + 1
    answers["auto_limit"] = _or_excused(
        lab, 1, "AUTO_LIMIT", approve.AUTO_LIMIT, lab.module.AUTO_LIMIT
    )
    own = lab.call("run_forgotten", large, "")
    if not agrees(approve.FORGOTTEN, own):
        answers["forgotten"] = _or_excused(lab, 2, "run_forgotten", approve.FORGOTTEN, own)
    written = report.get("confirm_entered")
    if isinstance(written, Mapping) and not agrees(answers["confirm_entered"], written):
        answer, _ = answers_of(lab).in_own_form("approve")
        result = lab.call("ask_and_answer", large, "", answer, lab.new_name())
        counts = [part for _, part in leaves(result) if type(part) is int]
        is_own = all(written.get(key) in counts for key in ("before", "after"))
        if is_own and not {1, 2} <= set(counts) and lab.excuses(6, "ask_and_answer"):
            answers["confirm_entered"] = written
    return answers


def check_approve(lab: Submission) -> None:
    name = "approve_report.json"
    report = documents.json_report(lab, name)
    answers: dict[str, Any] = {
        "auto_limit": approve.AUTO_LIMIT,
        "forgotten": approve.FORGOTTEN | {"trace": _forgotten_trace(lab)},
        "confirm_entered": {"before": 1, "after": 2},
    }
    if lab.hand_in.corrections:
        answers = _or_as_the_code_gives(lab, report, answers)
    documents.expect_entries(report, name, answers)
    for kind in ("small", "large", "trimmed", "rejected"):
        written = documents.entry(report, name, kind)
        paid = written.get("paid") if isinstance(written, dict) else None
        possible = []
        for amount, reason, keywords in approve.cases_paying(kind, paid, risky_words(lab)):
            if (kind == "small") != is_held(lab, amount, reason):
                result = lab.call("handle", amount, reason, lab.new_name(), **keywords)
                possible.append(
                    Exactly({key: result[key] for key in ("approval", "outcome", "paid")})
                )
                if agrees(possible[-1], written):
                    break
                edit = keywords.get("amount_override"), keywords.get("decision")
                right = approve.handled(amount, reason, *edit, kind != "small", risky_words(lab))
                right = Exactly({key: right[key] for key in possible[-1]})
                if not agrees(right, possible[-1]) and lab.excuses(7, "handle"):
                    possible.append(right)
        if not agrees(one_of(*possible), written):
            closest = nearest(one_of(*possible), written)
            message = tr(
                "{kind!r} in {name} is nothing that handle gives for a {kind} case: {value}.",
                kind=kind,
                name=name,
                value=difference(closest, written),
            )
            hint = tr(
                "Copy exactly approval, outcome and paid from a call of your own handle. The "
                "expected value is one example: the amounts are yours to choose."
            )
            raise Broken(message, jsonable(closest), jsonable(written), hint, name)
