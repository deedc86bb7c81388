"""Lab `approve`: a person decides before money goes out."""

from collections.abc import Mapping, Sized
from typing import TYPE_CHECKING, Any

from hypothesis import strategies as st

from properties import strategies
from properties.compat import graphs
from properties.laws import algebra
from properties.oracles import approve as oracle
from properties.specs import documents, reports
from properties.specs.expect import expect, require
from properties.specs.ledger import (
    HELD_CASES,
    EditedQueue,
    Ledger,
    Queue,
    expect_payments,
    is_held,
    require_signed,
    risky_words,
)
from properties.specs.model import STAND_INS, Lab
from properties.specs.submission import Submission

if TYPE_CHECKING:
    from properties.compat.watch import Run

_LIMIT, _RISKY = oracle.AUTO_LIMIT, STAND_INS[0]
_CASES = {"amount": strategies.amounts(), "reason": strategies.reasons(STAND_INS)}
_LARGE, _SUSPECT = {"amount": _LIMIT + 1, "reason": ""}, {"amount": 1, "reason": _RISKY}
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

LAB = Lab(
    "approve",
    "A person decides before money goes out",
    course_folder="aghitl",
    words=risky_words,
    error_hints={
        r"No checkpointer set|without checkpointer": "The graph has no checkpointer, so it cannot "
        "keep a paused case. Compile it with checkpointer=SAVER.",
        r"^EmptyInputError": "There is nothing to resume. Every call must use the same SAVER and "
        "the same thread(name); with no checkpointer at all, catch this and report it.",
        r"^KeyError: '(reason|decision)'": "State lacks this key, or the input does not give it.",
    },
)

step = LAB.step(
    "A router holds large and risky cases",
    names="AUTO_LIMIT RISKY needs_approval State intake auto_settle settle triage build_graph",
)


@step.property(
    _CASES,
    examples=330,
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
    hint="A case needs approval if its amount is above AUTO_LIMIT or its reason is in RISKY. "
    "Either is enough.",
)
def triage_follows_needs_approval(lab: Submission, amount: int, reason: str) -> None:
    """needs_approval holds large and risky cases, and triage agrees with it."""
    held = is_held(lab, amount, reason)
    verdict = lab.call("needs_approval", amount, reason)
    expect("The result of needs_approval", verdict, oracle.truth(held))
    case = oracle.blank_case(amount, reason)
    update = lab.call_on_state("intake", case)
    route = lab.call_on_state("triage", case | update) if isinstance(update, dict) else None
    if route is None:
        graph_routes_and_pays(lab, amount, reason)
        return
    lab.note(f"print(approve.triage(approve.State(**{case})))", "triage")
    hint = 'triage must ask needs_approval, and answer "hold" or "auto".'
    expect("The result of triage", route, "hold" if held else "auto", hint=hint)


@step.property(
    _CASES,
    examples=8,
    edges=[*_CASE_EDGES, {"amount": 1, "reason": f"a {_RISKY}"}],
    hint='Route intake through triage: "auto" to auto_settle, "hold" to settle. Both pay the '
    "amount and write their own name to trace, and this graph never pauses.",
)
def graph_routes_and_pays(lab: Submission, amount: int, reason: str) -> None:
    """build_graph sends each case the way that needs_approval says, and pays it."""
    lab.require_keys("build_graph", "amount", "reason", "outcome", "paid")
    append = lab.reducer("build_graph", "trace", "operator.add")
    hint = "Attach operator.add to `trace`."
    merged = algebra.merge(append, ["a"], ["a"])
    expect(
        "A merge of ['a'] and ['a'] in trace", merged, ["a", "a"], hint=hint, blame="State.trace"
    )
    answer = oracle.straight_run(amount, is_held(lab, amount, reason))
    run = lab.run("build_graph", oracle.blank_case(amount, reason), nodes=True)
    expect("The result of invoke", run.emitted("invoke")[0], answer)
    expect("The order of the nodes", [node.name for node in run.nodes], answer["trace"])
    expect_payments(lab, [run], amount, None)


@step.property(hint="The lab fixes AUTO_LIMIT at 100000.")
def limit_is_fixed(lab: Submission) -> None:
    """AUTO_LIMIT is 100000."""
    expect("AUTO_LIMIT", lab.constant("AUTO_LIMIT"), _LIMIT)


step = LAB.step(
    "A breakpoint with no checkpointer stops for good",
    names="RISKY needs_approval build_forgotten run_forgotten",
)


@step.property(
    _CASES,
    examples=2,
    edges=[_SUSPECT, _LARGE],
    hint='Compile with interrupt_before=["settle"] and nothing else. The run then stops without '
    "an error, and invoke(None) cannot take it up again.",
)
def forgotten_case_cannot_resume(lab: Submission, amount: int, reason: str) -> None:
    """run_forgotten stops a held case before settle, in silence and for good."""
    message = "build_forgotten() has a checkpointer."
    require(not lab.graph("build_forgotten").checkpointer, message)
    held = is_held(lab, amount, reason)
    state = lab.run("build_forgotten", oracle.blank_case(amount, reason)).emitted("invoke")[0]
    if not held:
        hint = "A small case must run to its end. Put the breakpoint before `settle` alone."
        expect("The result of invoke", state, oracle.straight_run(amount, held), hint=hint)
        return
    expect("The result of invoke", state, {"trace": ["intake"], "paid": -1})
    result, runs = lab.watch("run_forgotten", [amount, reason], nodes=True)
    expect("The result of run_forgotten", result, oracle.FORGOTTEN)
    require(not runs[0].graph.checkpointer, "run_forgotten runs a graph that has a checkpointer.")
    expect("The list of nodes that it ran", [node.name for node in runs[0].nodes], ["intake"])


step = LAB.step(
    "With a checkpointer, a held case waits",
    names="RISKY needs_approval SAVER build_pausing thread start_case",
)


@step.property(
    {"names": st.lists(strategies.words(), min_size=2, max_size=4, unique=True)},
    examples=25,
    edges=[
        {"names": names}
        for names in (["a", "A"], ["a", "a "], ["ab", "ba"], ["a b", "a-b", "a_b"], ["가", "나"])
    ]
    + [{"names": ["a" * size + "a", "a" * size + "b"]} for size in (4, 8, 16, 32, 64, 256)],
    hint="Build the thread_id from the whole name and nothing else. With one id, all cases "
    "share one state; with a random one, a case cannot be found again.",
)
def each_name_has_its_own_thread(lab: Submission, names: list[str]) -> None:
    """thread gives a different thread_id for each name, and always the same one."""
    ids: list[str] = []
    for name in [*names, names[0]]:
        config = lab.call("thread", name)
        expect("The result of thread", config, oracle.thread(name))
        ids.append(str(config["configurable"]["thread_id"]))
    expect("The number of different thread ids", len(set(ids[:-1])), len(names))
    expect(f"The second thread id for {names[0]!r}", ids[-1], ids[0])


@step.property(
    _CASES,
    examples=3,
    edges=_CASE_EDGES,
    hint="Invoke build_pausing() with thread(name). Read next, outcome and paid from get_state.",
)
def held_case_waits(lab: Submission, amount: int, reason: str) -> None:
    """start_case leaves a held case waiting in SAVER, and finishes a small one."""
    saver = lab.graph("build_pausing").checkpointer
    hint = "Make SAVER once, at the top of the module, and compile with checkpointer=SAVER."
    require(saver is not None, "build_pausing() has no checkpointer.", hint=hint)
    require(
        saver is lab.module.SAVER, "build_pausing() has a checkpointer other than SAVER.", hint=hint
    )
    Ledger(lab).start(1, amount, reason)


_RESUMING = "RISKY needs_approval build_pausing thread start_case resume_case"
step = LAB.step("A waiting case is resumed", names=_RESUMING)


def _start(number: int, case: dict[str, Any]) -> dict[str, Any]:
    return {"do": "start", "case": number, **case}


def _resume(number: int, **edit: Any) -> dict[str, Any]:
    return {"do": "resume", "case": number, **edit}


@step.property(
    Queue,
    examples=4,
    edges=[
        {"actions": [_start(1, _LARGE), _resume(1)]},
        {"actions": [_start(1, _LARGE), _start(2, _SUSPECT), _resume(1), _resume(2)]},
        {"actions": [_start(1, _LARGE), _start(2, _SUSPECT), _resume(2)]},
    ],
    hint="Go on with invoke(None, thread(name)), and return that run's outcome, paid and trace.",
)
def cases_resume_in_any_order(lab: Submission, actions: list[dict[str, Any]]) -> None:
    """Each waiting case is paid once, when it is resumed, and no other case is touched."""
    Ledger(lab).play(actions)


step = LAB.step("A person edits or rejects a case", names=_RESUMING)


@step.property(
    {"case": HELD_CASES, "edit": strategies.edits()},
    examples=4,
    edges=[
        {"case": case, "edit": edit}
        for case, edit in [*_EDIT_EDGES, (_LARGE, {"amount": _LIMIT + 1, "decision": "reject"})]
    ],
    hint='Pass the edit and "trace": ["human"] to update_state, then go on. A new amount is what '
    'is paid; a rejection ends as "rejected" with 0 paid, whatever amount comes with it.',
)
def edit_decides_the_payment(lab: Submission, case: dict[str, Any], edit: dict[str, Any]) -> None:
    """The approver's amount is paid, 0 included, and a rejection pays nothing."""
    if "decision" not in graphs.state_keys(lab.graph("build_pausing")):
        lab.advise("State lacks the key 'decision', which the lab's input has.")
    ledger = Ledger(lab)
    ledger.start(1, **case)
    ledger.resume(1, **edit)


@step.property(
    EditedQueue,
    examples=4,
    edges=[
        {"actions": [_start(1, _LARGE), _start(2, _SUSPECT), _resume(1, **edit), _resume(2)]}
        for edit in ({"decision": "reject"}, {"amount": 2})
    ],
    hint="An edit belongs to one case. Keep it in that case's thread, not in a variable.",
)
def no_won_goes_out_unapproved(lab: Submission, actions: list[dict[str, Any]]) -> None:
    """In any order of starts, edits and rejections, nothing is paid unapproved or twice."""
    Ledger(lab).play(actions)


step = LAB.step(
    "A node asks with interrupt()",
    names="RISKY thread confirm SIDE_EFFECTS build_asking ask_and_answer",
)
_ANSWERED = {
    "case": HELD_CASES,
    "answer": st.sampled_from(("approve", "reject")) | strategies.words(),
}
_ANSWERED_EDGES = [{"case": _SUSPECT, "answer": "reject"}]


def _size(effects: Any) -> int:
    """How much a list, a counter mapping or an integer has counted."""
    if isinstance(effects, Mapping):
        return sum(map(_size, effects.values()))
    if isinstance(effects, int):
        return effects
    return len(effects) if isinstance(effects, Sized) and not isinstance(effects, str) else 1


def _entries(run: "Run") -> int:
    return sum(node.name == "confirm" for node in run.nodes)


def _require_finished(run: "Run") -> None:
    waiting = [task.name for task in run.graph.get_state(run.config).tasks]
    hint = "One Command(resume=answer), on the same thread, has to finish the case."
    expect("The list of nodes still to run", waiting, [], hint=hint, blame="confirm")


@step.property(
    _ANSWERED,
    examples=2,
    edges=_ANSWERED_EDGES,
    hint="Send a held case to confirm. There, add to SIDE_EFFECTS first and call interrupt() "
    "second: the answer starts the node again from its first line.",
)
def confirm_is_entered_twice(lab: Submission, case: dict[str, Any], answer: str) -> None:
    """A held case pauses inside confirm, which runs again from the top when answered."""
    from langgraph.types import Command

    graph, config = lab.graph("build_asking"), lab.module.thread(lab.new_name())
    hint = "interrupt() needs a checkpointer. Compile with checkpointer=SAVER."
    require(graph.checkpointer, "build_asking() has no checkpointer.", hint=hint)
    lab.note("from langgraph.types import Command")
    inputs: list[Any] = [oracle.blank_case(**case), Command(resume=answer)]
    for input in inputs:
        before = _size(lab.module.SIDE_EFFECTS)
        run = lab.run("build_asking", input, config=config, nodes=True)
        if isinstance(input, dict):
            tasks = graph.get_state(config).tasks
            asking = [
                task.name for task in tasks for each in task.interrupts if each.value is not None
            ]
            expect("The list of nodes that ask a question", asking, ["confirm"], blame="confirm")
            expect_payments(lab, [run], -1, None)
        expect("The number of times that confirm is entered", _entries(run), 1, blame="confirm")
        grew = _size(lab.constant("SIDE_EFFECTS")) > before
        require(grew, "SIDE_EFFECTS did not grow when confirm was entered.", blame="confirm")
    _require_finished(run)
    require_signed([run], "confirm")


@step.property(
    _ANSWERED,
    examples=2,
    edges=_ANSWERED_EDGES,
    hint="Invoke the case on build_asking(), then Command(resume=answer) on the same thread.",
)
def answer_finishes_the_case(lab: Submission, case: dict[str, Any], answer: str) -> None:
    """ask_and_answer runs a held case to its question, then resumes it with the answer."""
    arguments = [case["amount"], case["reason"], answer, lab.new_name()]
    _, runs = lab.watch("ask_and_answer", arguments, nodes=True)
    runs = [run for run in runs if run.nodes]
    expect("The count of entries into confirm in each run", list(map(_entries, runs)), [1, 1])
    given = getattr(runs[1].input, "resume", None)
    answers = list(given.values()) if isinstance(given, Mapping) else [given]
    expect("The value given to Command(resume=...)", answer if answer in answers else given, answer)
    _require_finished(runs[1])


step = LAB.step("handle runs a case to its end", names="RISKY needs_approval handle")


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
    hint='A small case is "not_required" and is paid as requested. A held case is resumed, with '
    "the override and the decision if there are any; `changed_by_human` says that it was paid at "
    "another amount.",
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
    expect_payments(lab, runs, answer["paid"], decision if held else None)
    late = (
        isinstance(result, Mapping) and override is not None and result.get("requested") != amount
    )
    hint = "`requested` is the original amount. Note it before the edit changes the state."
    expect("The result of handle", result, answer, hint=hint if late else "")
    if runs[-1].graph.checkpointer:
        hint = "The case is still waiting. A rejected one has to be run to its end too."
        waiting = runs[-1].graph.get_state(runs[-1].config).next
        expect("The list of nodes still to run", waiting, [], hint=hint)


step = LAB.step(
    "The reports",
    names="RISKY needs_approval run_forgotten ask_and_answer handle",
    files="approve_report.json approve_report.md",
)


@step.property(hint="Fill the report in from real runs of your functions, not by hand.")
def report_matches_a_run(lab: Submission) -> None:
    """approve_report.json holds results that your own functions give."""
    reports.check_approve(lab)


documents.add_sections_property(
    step,
    "어디서 멈추기로 했나",
    "체크포인터를 빠뜨리면",
    "사람이 고친 값은 어디로 들어가나",
    "노드 밖에서 멈추기와 노드 안에서 멈추기",
)
