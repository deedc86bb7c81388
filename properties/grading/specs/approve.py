"""Lab `approve`: a person decides before money goes out."""

from collections.abc import Mapping
from typing import Any

from hypothesis import strategies as st

from properties import strategies
from properties.authoring import STAND_INS, Broken, Lab, Submission, expect, require
from properties.authoring.expect import expect_result, hint_by_key
from properties.compat.langgraph import graphs
from properties.grading.specs import approve_asking, json_reports, offered, starters
from properties.grading.specs.approve_answers import VERDICTS
from properties.grading.specs.approve_hints import (
    DECISION_NOT_PASSED,
    SMALL_CASES_RUN_ON,
    for_run_forgotten,
    last_written,
)
from properties.grading.specs.approve_ledger import (
    HELD_CASES,
    EditedQueue,
    Ledger,
    Queue,
    expect_payments,
    is_held,
    require_finished,
    risky_words,
    written_trace,
)
from properties.language import tr, translatable
from properties.oracles import approve as oracle
from properties.oracles.answers import agrees
from properties.reducers import algebra
from properties.safe_values import jsonable, safe_repr
from properties.variations import Remembered, Unpaused, Written

_LIMIT, _RISKY = oracle.AUTO_LIMIT, STAND_INS[0]
_CASES = {"amount": strategies.amounts(), "reason": strategies.reasons(STAND_INS)}
_LARGE: dict[str, Any] = {"amount": _LIMIT + 1, "reason": ""}
_SUSPECT = {"amount": 1, "reason": _RISKY}
_CASE_EDGES = [
    _SUSPECT,
    {"amount": _LIMIT - 1, "reason": ""},
    {"amount": _LIMIT, "reason": ""},
    _LARGE,
]
_EDIT_EDGES = [
    (_LARGE, {"decision": "reject"}),
    (_LARGE, {"amount": 0}),
    (_LARGE, {"amount": 1}),
    (_LARGE, {"amount": 1, "decision": "reject"}),
    (_LARGE, {"amount": 0, "decision": "reject"}),
    (_LARGE, {"amount": _LIMIT, "decision": "reject"}),
    (_LARGE, {"amount": _LIMIT + 2, "decision": "reject"}),
    (_LARGE, {"amount": _LIMIT + 2, "decision": "approve"}),
    (_LARGE, {"decision": "approve"}),
    (_SUSPECT, {"amount": 2}),
    (_SUSPECT, {"decision": "reject"}),
]

# Other ends of a case than the usual one, in the lab's own words.
_ENDS = st.fixed_dictionaries({"paid": st.integers(777, 999)})
_REJECTED = {"outcome": "rejected", "paid": 0}
_PAYERS = "settle", "auto_settle"
_READ_THE_RUN = translatable(
    "Take each value from the state that the run left. Do not work it out from the arguments, and "
    "do not write down what it usually is."
)
_ONLY_IF_HELD = translatable(
    "Report what the run left. An override or a decision counts only for a held case."
)
_HANDLE_HINTS = {
    "outcome": _ONLY_IF_HELD,
    "paid": _ONLY_IF_HELD,
    "requested": translatable(
        "`requested` is the original amount. Note it before the edit changes the state."
    ),
    "changed_by_human": translatable(
        "`changed_by_human` is True if the approver set another amount, be it higher, lower or 0, "
        "and otherwise False."
    ),
}

LAB = Lab(
    "approve",
    "A person decides before money goes out",
    starter=starters.files("approve"),
    translated_starter={"ko": starters.files("approve", "ko")},
    course_folder="aghitl",
    words=risky_words,
    error_hints={
        r"No checkpointer set|without checkpointer": translatable(
            "The graph has no checkpointer, so it cannot keep a paused case. Compile it with "
            "checkpointer=SAVER."
        ),
        r"^EmptyInputError": translatable(
            "There is nothing to resume. Every call must use the same SAVER and the same "
            "thread(name); with no checkpointer at all, catch this and report it."
        ),
        r"^KeyError: '(reason|decision)'": translatable(
            "This key has no value yet. It needs both a place in State and a value in the input; "
            "or read it with .get()."
        ),
    },
)

step = LAB.step(
    "A router holds large and risky cases",
    names="AUTO_LIMIT RISKY needs_approval(amount, reason) State intake(state) "
    "auto_settle(state) settle(state) triage(state) build_graph()",
)


@step.property(
    _CASES,
    examples=50,
    edges=[
        *_CASE_EDGES,
        {"amount": _LIMIT + 1, "reason": _RISKY},
        {"amount": 10**15, "reason": ""},
    ],
    each_word=lambda word: [
        {"amount": amount, "reason": reason}
        for amount in (1, _LIMIT)
        for reason in (word, word[:-1], f" {word}", f"{word} ", word.swapcase(), f"a {word} b")
    ],
    hint=translatable(
        "A case needs approval if its amount is above AUTO_LIMIT or its reason is in RISKY. "
        "Either is enough."
    ),
)
def triage_follows_needs_approval(lab: Submission, amount: int, reason: str) -> None:
    """needs_approval holds large and risky cases, and triage agrees with it."""
    held = is_held(lab, amount, reason)
    verdict = lab.call("needs_approval", amount, reason)
    if bool(verdict) != held:
        raise _wrong_verdict(amount, reason, held, verdict)
    case = oracle.blank_case(amount, reason)
    update = lab.call_on_state("intake", case)
    route = lab.call_on_state("triage", case | update) if isinstance(update, dict) else None
    if route is None:
        graph_routes_and_pays(lab, amount, reason)
        return
    lab.note(f"print(approve.triage(approve.State(**{case})))", "triage")
    hint = tr(
        "triage must ask needs_approval and nothing else, with the amount and the reason as they "
        'are, and answer "hold" or "auto".'
    )
    if held:
        expect(tr("The route for a case that needs_approval holds"), route, "hold", hint=hint)
    else:
        expect(
            tr("The route for a case that needs_approval lets through"), route, "auto", hint=hint
        )


def _wrong_verdict(amount: int, reason: str, held: bool, verdict: Any) -> Broken:
    message = tr(
        "needs_approval lets through a case of {amount} won with the reason {reason!r}.",
        amount=amount,
        reason=reason,
    )
    hint = tr("A reason that is in RISKY, just as it is written there, is enough to hold a case.")
    if not held:
        message = tr(
            "needs_approval holds a case of {amount} won with the reason {reason!r}.",
            amount=amount,
            reason=reason,
        )
        hint = tr("A case below 100000 won whose reason has no word of RISKY needs no approval.")
    elif amount > _LIMIT:
        hint = tr("An amount above 100000 is enough to hold a case, whatever the reason.")
    return Broken(message, held, jsonable(verdict), hint)


@step.property(
    _CASES,
    examples=30,
    edges=[*_CASE_EDGES, {"amount": 1, "reason": f"a {_RISKY}"}],
    hint=translatable(
        'Route intake through triage: "auto" to auto_settle, "hold" to settle. Each of those two '
        "leads to END."
    ),
)
def graph_routes_and_pays(lab: Submission, amount: int, reason: str) -> None:
    """build_graph sends each case the way that needs_approval says, and pays it."""
    lab.require_keys("build_graph", "amount", "reason", "outcome", "paid")
    append = lab.reducer("build_graph", "trace", "operator.add")
    hint = tr("Attach operator.add to `trace`.")
    merged = algebra.merge(append, ["a"], ["a"])
    expect(
        tr("A merge of ['a'] and ['a'] in trace"),
        merged,
        ["a", "a"],
        hint=hint,
        blame="State.trace",
    )
    held = is_held(lab, amount, reason)
    run = lab.run("build_graph", oracle.blank_case(amount, reason), nodes=True)
    ran, hint = [node.name for node in run.nodes], ""
    if ran == ["intake"]:
        hint = tr("The run ends after intake. In build_graph() it goes on, with no breakpoint.")
    expect(tr("The order of the nodes"), ran, oracle.route(held), hint=hint)
    answer = oracle.straight_run(amount, held) | {"trace": written_trace(lab, [run])}
    expect_payments(lab, [run], amount, {})
    state = run.emitted("invoke")[0]
    hint = tr(
        'Write an `outcome`: "settled" in settle, and any word but "rejected" in auto_settle.'
    )
    require(
        state.get("outcome"),
        tr("{node} leaves `outcome` empty.", node=run.nodes[-1].name),
        hint=hint,
    )
    expect(
        tr("The result of invoke"),
        state,
        answer,
        hint=hint_by_key(state, answer, {"outcome": hint}),
    )


@step.property(
    {"case": st.just(_LARGE)},
    examples=1,
    edges=[{"case": {"amount": 1, "reason": ""}}],
    hint=translatable(
        "The reducer appends, so a node returns only its own entry of `trace`: not the entries "
        "before it, and not the whole state."
    ),
)
def trace_repeats_nothing(lab: Submission, case: dict[str, Any]) -> None:
    """Whatever the nodes write to trace, they do not write again what is there."""
    start = oracle.blank_case(**case) | {"trace": ["earlier"]}
    for node in lab.run("build_graph", start, nodes=True).nodes:
        again = "earlier" in (node.update.get("trace") or ())
        require(
            not again,
            tr("{node} writes the earlier entries of trace again.", node=node.name),
            blame=node.name,
        )


@step.property(hint=translatable("The lab fixes AUTO_LIMIT at 100000."))
def limit_is_fixed(lab: Submission) -> None:
    """AUTO_LIMIT is 100000."""
    expect("AUTO_LIMIT", lab.constant("AUTO_LIMIT"), _LIMIT)


step = LAB.step(
    "A breakpoint with no checkpointer stops for good",
    names="RISKY needs_approval build_forgotten() run_forgotten(amount, reason)",
)


@step.property(
    _CASES,
    examples=6,
    edges=[_SUSPECT, _LARGE],
    hint=translatable(
        'A held case has to stop before it is paid: compile with interrupt_before=["settle"].'
    ),
)
def forgotten_case_cannot_resume(lab: Submission, amount: int, reason: str) -> None:
    """run_forgotten stops a held case before settle, in silence and for good."""
    message = tr("build_forgotten() has a checkpointer.")
    hint = tr("This step shows what happens without one. Leave the checkpointer out of this graph.")
    require(not lab.graph("build_forgotten").checkpointer, message, hint=hint)
    held = is_held(lab, amount, reason)
    run = lab.run("build_forgotten", oracle.blank_case(amount, reason), nodes=True)
    ran, state = [node.name for node in run.nodes], run.emitted("invoke")[0]
    if not held:
        expect(tr("The order of the nodes"), ran, oracle.route(held), hint=SMALL_CASES_RUN_ON)
        expect(
            tr("The result of invoke"),
            state,
            oracle.straight_run(amount, held),
            hint=tr("auto_settle writes the whole amount as `paid`, and an `outcome`."),
        )
        return
    expect(tr("The order of the nodes"), ran, ["intake"])
    hint = tr("Nothing is paid before settle. Leave `paid` at the -1 that the input gives it.")
    expect(tr("The result of invoke"), state, {"paid": -1}, hint=hint)
    result, runs = lab.watch("run_forgotten", [amount, reason], nodes=True)
    message = tr("run_forgotten runs a graph that has a checkpointer.")
    hint = tr("Run the case on build_forgotten(), with the amount and the reason that were given.")
    require(not runs[0].graph.checkpointer, message, hint=hint)
    expect(
        tr("The order of the nodes"), [node.name for node in runs[0].nodes], ["intake"], hint=hint
    )
    answer = oracle.FORGOTTEN | {"trace": written_trace(lab, runs[:1])}
    expect_result("run_forgotten", result, answer, for_run_forgotten(runs))


@step.property(
    {"given": st.just("no breakpoint")},
    examples=1,
    edges=[{"given": "a checkpointer"}],
    hint=_READ_THE_RUN,
)
def forgotten_report_follows_the_run(lab: Submission, given: str) -> None:
    """run_forgotten tells what really happened, also when the graph was not forgetful."""
    variation = Remembered() if given == "a checkpointer" else Unpaused()
    result, runs = lab.watch("run_forgotten", [*_LARGE.values()], nodes=True, vary=[variation])
    answer: dict[str, Any] = {"resumable": oracle.truth(True)}
    if given == "no breakpoint":
        outcome = last_written(runs[:1], "outcome").get("outcome")
        answer = {"trace": written_trace(lab, runs[:1]), "outcome": oracle.truth(bool(outcome))}
    expect_result("run_forgotten", result, answer, for_run_forgotten(runs))


step = LAB.step(
    "With a checkpointer, a held case waits",
    names="RISKY needs_approval SAVER build_pausing() thread(name) "
    "start_case(amount, reason, name)",
)


@step.property(
    {"names": st.lists(strategies.words(), min_size=2, max_size=4, unique=True)},
    examples=10,
    edges=[
        {"names": names}
        for names in (["a", "A"], ["a", "a "], ["ab", "ba"], ["a b", "a-b", "a_b"], ["가", "나"])
    ]
    + [{"names": ["a" * size + "a", "a" * size + "b"]} for size in (4, 8, 16, 32, 64, 256)],
    hint=translatable(
        "Cases with one id share one state. Put the whole name in the thread_id, unchanged."
    ),
)
def each_name_has_its_own_thread(lab: Submission, names: list[str]) -> None:
    """thread gives a different thread_id for each name, and always the same one."""
    ids: list[str] = []
    for name in [*names, names[0]]:
        config = lab.call("thread", name)
        hint = tr('A config has the form {"configurable": {"thread_id": ...}}.')
        expect(tr("The result of thread"), config, oracle.thread(name), hint=hint)
        ids.append(str(config["configurable"]["thread_id"]))
    for name, own in zip(names, ids, strict=False):
        first = names[ids.index(own)]
        require(
            first == name,
            tr(
                "The cases {first!r} and {name!r} share the thread id {own!r}.",
                first=first,
                name=name,
                own=own,
            ),
        )
    hint = tr(
        "With an id that changes, a case cannot be found again. Build it from the name alone."
    )
    expect(tr("The second thread id for {value!r}", value=names[0]), ids[-1], ids[0], hint=hint)


@step.property(
    _CASES,
    examples=5,
    edges=_CASE_EDGES,
    hint=translatable(
        "Invoke build_pausing() with thread(name). Read next, outcome and paid from get_state."
    ),
)
def held_case_waits(lab: Submission, amount: int, reason: str) -> None:
    """start_case leaves a held case waiting in SAVER, and finishes a small one."""
    saver = lab.graph("build_pausing").checkpointer
    hint = tr("Make SAVER once, at the top of the module, and compile with checkpointer=SAVER.")
    require(saver is not None, tr("build_pausing() has no checkpointer."), hint=hint)
    require(
        saver is lab.module.SAVER,
        tr("build_pausing() has a checkpointer other than SAVER."),
        hint=hint,
    )
    Ledger(lab).start(1, amount, reason)


@step.property({"end": _ENDS}, examples=1, edges=[{"end": _REJECTED}], hint=_READ_THE_RUN)
def start_report_follows_the_run(lab: Submission, end: dict[str, Any]) -> None:
    """start_case tells where the run stopped and what it paid, also when that is unusual."""
    arguments, vary = [*_LARGE.values(), lab.new_name()], [Unpaused(), Written(end, _PAYERS)]
    result, runs = lab.watch("start_case", arguments, nodes=True, vary=vary)
    if any(node.name in _PAYERS for run in runs for node in run.nodes):
        answer = {"next": [], **last_written(runs, "outcome", "paid")}
        expect(tr("The result of start_case"), result, answer)


_RESUMING = (
    "RISKY needs_approval build_pausing thread start_case "
    "resume_case(name, amount=None, decision=None)"
)
step = LAB.step("A waiting case is resumed", names=_RESUMING)


def _start(number: int, case: dict[str, Any]) -> dict[str, Any]:
    return {"do": "start", "case": number, **case}


def _resume(number: int, **edit: Any) -> dict[str, Any]:
    return {"do": "resume", "case": number, **edit}


@step.property(
    Queue,
    examples=7,
    edges=[
        {"actions": [_start(1, _LARGE), _resume(1)]},
        {"actions": [_start(1, _LARGE), _start(2, _SUSPECT), _resume(1), _resume(2)]},
        {"actions": [_start(1, _LARGE), _start(2, _SUSPECT), _resume(2)]},
    ],
    hint=translatable(
        "Several cases wait at once. Find each by thread(name), and keep nothing of it in a "
        "variable."
    ),
)
def cases_resume_in_any_order(lab: Submission, actions: list[dict[str, Any]]) -> None:
    """Each waiting case is paid once, when it is resumed, and no other case is touched."""
    Ledger(lab).play(actions)


@step.property({"end": _ENDS}, examples=1, edges=[{"end": _REJECTED}], hint=_READ_THE_RUN)
def resume_report_follows_the_run(lab: Submission, end: dict[str, Any]) -> None:
    """resume_case tells what the resumed run wrote, also when that is unusual."""
    name = Ledger(lab).start(1, **_LARGE)
    vary = [Written({**end, "trace": ["paid out"]}, _PAYERS)]
    result, _ = lab.watch("resume_case", [name], vary=vary)
    state = lab.graph("build_pausing", focus=False).get_state(lab.module.thread(name)).values
    answer = {key: state[key] for key in ("outcome", "paid", "trace") if key in state}
    expect(tr("The result of resume_case"), result, answer)


step = LAB.step("A person edits or rejects a case", names=_RESUMING)


@step.property(
    {"case": HELD_CASES, "edit": strategies.edits()},
    examples=4,
    edges=[
        {"case": case, "edit": edit}
        for case, edit in [*_EDIT_EDGES, (_LARGE, {"amount": _LIMIT + 1, "decision": "reject"})]
    ],
    hint=translatable(
        'A new amount is what is paid. A rejection ends as "rejected" with 0 paid, whatever '
        "amount comes with it."
    ),
)
def edit_decides_the_payment(lab: Submission, case: dict[str, Any], edit: dict[str, Any]) -> None:
    """The approver's amount is paid, 0 included, and a rejection pays nothing."""
    ledger = Ledger(lab)
    ledger.start(1, **case)
    ledger.resume(1, **edit)


@step.property(
    EditedQueue,
    examples=8,
    edges=[
        {"actions": [_start(1, _LARGE), _start(2, _SUSPECT), _resume(1, **edit), _resume(2)]}
        for edit in ({"decision": "reject"}, {"amount": 2})
    ],
    hint=translatable(
        "An edit belongs to one case. Keep it in that case's thread, not in a variable."
    ),
)
def no_won_goes_out_unapproved(lab: Submission, actions: list[dict[str, Any]]) -> None:
    """In any order of starts, edits and rejections, nothing is paid unapproved or twice."""
    Ledger(lab).play(actions)


step = LAB.step(
    "A node asks with interrupt()",
    names="RISKY thread confirm(state) SIDE_EFFECTS build_asking() "
    "ask_and_answer(amount, reason, answer, name)",
)
_ANSWERED = {"case": HELD_CASES, "answer": st.sampled_from(VERDICTS)}
_ANSWERED_EDGES = [{"case": _SUSPECT, "answer": "reject"}]


@step.property(
    _ANSWERED,
    examples=2,
    edges=_ANSWERED_EDGES,
    hint=translatable(
        "The answer starts confirm again from its first line. An approval and a rejection both "
        "have to finish the case."
    ),
)
def confirm_is_entered_twice(lab: Submission, case: dict[str, Any], answer: str) -> None:
    """A held case pauses inside confirm, which runs again from the top when answered."""
    approve_asking.check_confirm(lab, case, answer)


@step.property(
    _ANSWERED,
    examples=2,
    edges=_ANSWERED_EDGES,
    hint=translatable(
        "Invoke the case on build_asking(), then Command(resume=answer) on the same thread."
    ),
)
def answer_finishes_the_case(lab: Submission, case: dict[str, Any], answer: str) -> None:
    """ask_and_answer runs a held case to its question, then resumes it with the answer."""
    approve_asking.check_ask_and_answer(lab, case, answer)


@step.property(
    hint=translatable(
        'In confirm, write what interrupt() returns to the state, as "decision", so that a '
        "rejection is not paid."
    )
)
def answer_matters(lab: Submission) -> None:
    """Two answers end a case differently, and a rejection is not paid in place of an approval."""
    approve_asking.check_answer_matters(lab)


@step.property(
    {"after_pause": st.integers(2, 4), "before_resume": st.integers(2, 3)},
    examples=1,
    hint=translatable(
        "Count the entries into confirm as they happen, from SIDE_EFFECTS: once at the pause and "
        "once at the end."
    ),
)
def counts_follow_the_run(lab: Submission, after_pause: int, before_resume: int) -> None:
    """If ask_and_answer counts the entries into confirm, it counts those that there were."""
    approve_asking.check_counts(lab, after_pause, before_resume)


step = LAB.step(
    "handle runs a case to its end",
    names="RISKY needs_approval handle(amount, reason, name, amount_override=None, decision=None)",
)


@step.property(
    {**_CASES, "edit": strategies.edits()},
    examples=4,
    edges=[
        {**case, "edit": edit}
        for case, edit in [
            *((case, {}) for case in _CASE_EDGES),
            ({"amount": 1, "reason": ""}, {"amount": 2, "decision": "reject"}),
            *_EDIT_EDGES,
        ]
    ],
    hint=translatable(
        "Start every case with the amount that was requested. Resume each one that then waits, "
        "also when there is no override and no decision."
    ),
)
def handle_reports_the_case(
    lab: Submission, amount: int, reason: str, edit: dict[str, Any]
) -> None:
    """handle pays a small case as requested, and a held one as the approver decides."""
    override, decision = edit.get("amount"), edit.get("decision")
    held = is_held(lab, amount, reason)
    answer = oracle.handled(amount, reason, override, decision, held, risky_words(lab))
    keywords = {"amount_override" if key == "amount" else key: edit[key] for key in edit}
    result, runs = lab.watch("handle", [amount, reason, lab.new_name()], keywords, nodes=True)
    expect_payments(lab, runs, answer["paid"], edit if held else {})
    if isinstance(result, Mapping) and not agrees(answer["approval"], result.get("approval")):
        raise _wrong_approval(result, held, decision)
    expect_result("handle", result, answer, _HANDLE_HINTS)
    if runs[-1].graph.checkpointer:
        hint = tr("The case is still waiting. A rejected one has to be run to its end too.")
        require_finished(graphs.latest_state(runs[-1].graph, runs[-1].config).next, "handle", hint)


def _wrong_approval(result: Mapping[str, Any], held: bool, decision: str | None) -> Broken:
    approval = safe_repr(result.get("approval"))
    if not held:
        message = tr(
            "handle records the approval of a small case as {approval}.", approval=approval
        )
        return Broken(message, hint=tr('The `approval` of a small case is "not_required".'))
    if decision != "reject":
        message = tr("handle records the approval of a held case as {approval}.", approval=approval)
        hint = tr('A case that has waited is never "not_required", whatever is paid in the end.')
        return Broken(message, hint=hint)
    message = tr("handle records the approval of a rejected case as {approval}.", approval=approval)
    if result.get("outcome") != "rejected":
        return Broken(message, hint=DECISION_NOT_PASSED)
    return Broken(
        message, hint=tr('Give a rejected case an `approval` of its own, such as "rejected".')
    )


@step.property(
    {"case": st.just(_LARGE), "end": _ENDS},
    examples=1,
    edges=[
        {"case": {"amount": 1, "reason": ""}, "end": {"paid": 777}},
        {"case": {"amount": 1, "reason": ""}, "end": _REJECTED},
        {"case": _LARGE, "end": _REJECTED},
    ],
    hint=_READ_THE_RUN,
)
def handle_report_follows_the_run(
    lab: Submission, case: dict[str, Any], end: dict[str, Any]
) -> None:
    """handle tells what the run paid, also when that is unusual."""
    arguments = [*case.values(), lab.new_name()]
    result, runs = lab.watch("handle", arguments, nodes=True, vary=[Written(end, _PAYERS)])
    expect(tr("The result of handle"), result, last_written(runs, "outcome", "paid"))


step = LAB.step(
    "The reports",
    names="RISKY needs_approval run_forgotten ask_and_answer handle",
    files="approve_report.json approve_report.md",
)


@step.property(
    hint=translatable("Fill the report in from real runs of your functions, not by hand.")
)
def report_matches_a_run(lab: Submission) -> None:
    """approve_report.json holds results that your own functions give."""
    json_reports.check_approve(lab)


step.sections(
    "approve_report.md",
    "어디서 멈추기로 했나",
    "체크포인터를 빠뜨리면",
    "사람이 고친 값은 어디로 들어가나",
    "노드 밖에서 멈추기와 노드 안에서 멈추기",
)


offered.for_approve(LAB)
