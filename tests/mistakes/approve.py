"""Wrong solutions of the approve lab."""

from tests.mistakes.mistake import after, before, maker

m = maker("approve")
JSON, MD = "approve_report.json", "approve_report.md"

ASKS = 'needs_approval(state["amount"], state["reason"])'
IS_RISKY = "any(word in reason for word in RISKY)"
TOUCHED = '"human" in state.get("trace", [])'
REJECTS = 'state["decision"] == "reject"'
SETTLED = '"settled", "paid": state["amount"]'
FORGOTTEN = 'compile(interrupt_before=["settle"])'
PAUSING = 'checkpointer=SAVER, interrupt_before=["settle"]'
THREAD = '"thread_id": name'
OPEN = "graph.invoke(new_case(amount, reason), thread(name))"
START = "graph = build_pausing()\n    open_case"
EDIT = 'graph.update_state(config, {**edits, "trace": ["human"]})'
GO_ON = "state = graph.invoke(None, config)"
EFFECT = 'SIDE_EFFECTS.append("confirm")'
ASK = "answer = interrupt(f\"{state['amount']}원 환불을 승인할까요?\")"
ANSWER = "graph.invoke(Command(resume=answer), config)"
CHANGED = "amount_override not in (None, amount)"
BEGIN = "result = start_case(amount, reason, name)"
FINISH = "resume_case(name, amount=amount_override, decision=decision)"
MEMORY = after("SAVER = MemorySaver()\n", "LAST = {}\n")
TRAP = (TOUCHED, "False")
PLAIN_HANDLE = """held = needs_approval(amount, reason)
    result = {"next": held, "outcome": "auto_settled", "paid": amount}"""
PLAIN_FINISH = """settle(
            {"amount": amount if amount_override is None else amount_override, "decision": decision}
        )"""

# fmt: off
MISTAKES = [
    m(1, "triage_alone_strips", ("any(word in reason for word in RISKY)", "reason in RISKY"),
      ('(state["amount"], state["reason"])', '(state["amount"], state["reason"].strip())')),
    m(1, "triage_ignores_reason", (ASKS, 'state["amount"] > AUTO_LIMIT'), listed=True),
    m(1, "triage_differs_at_limit", after(ASKS, ' or state["amount"] == AUTO_LIMIT'), listed=True),
    m(1, "limit_wrong", ("AUTO_LIMIT = 100000", "AUTO_LIMIT = 1000000")),
    m(1, "limit_one_too_high", ("amount > AUTO_LIMIT", "amount > AUTO_LIMIT + 1")),
    m(1, "limit_one_too_low", ("amount > AUTO_LIMIT", "amount >= AUTO_LIMIT - 1")),
    m(1, "amount_compared_as_text", ("amount > AUTO_LIMIT", "str(amount) > str(AUTO_LIMIT)")),
    m(1, "both_conditions_needed", ("AUTO_LIMIT or any", "AUTO_LIMIT and any")),
    m(1, "last_risky_word_skipped", ("word in RISKY", "word in RISKY[:-1]")),
    m(1, "containment_reversed", (IS_RISKY, "any(reason in word for word in RISKY)")),
    m(1, "risky_empty", ('("분쟁", "사기", "chargeback", "fraud")', "()")),
    m(1, "routes_swapped", ('"auto": "auto_settle", "hold": held_goes_to',
                            '"hold": "auto_settle", "auto": held_goes_to')),
    m(1, "plain_graph_pauses", ('wire("settle").compile()', f'wire("settle").{FORGOTTEN}')),
    m(1, "small_case_paid_twice", ('"auto_settle", END', '"auto_settle", "settle"')),
    m(1, "auto_outcome_empty", ('"auto_settled"', '""')),
    m(1, "auto_pays_nothing", ('"auto_settled", "paid": state["amount"]', '"auto_settled"')),
    m(1, "settle_outcome_wrong", (SETTLED, '"approved", "paid": state["amount"]')),
    m(1, "payment_capped", (SETTLED, '"settled", "paid": min(state["amount"], AUTO_LIMIT)')),
    m(1, "trace_overwritten", ("Annotated[list[str], operator.add]", "list[str]")),
    m(1, "trace_written_again", ('["auto_settle"]', '[*state["trace"], "auto_settle"]')),

    m(2, "forgotten_never_stops", (FORGOTTEN, "compile()")),
    m(2, "forgotten_stops_too_late", (FORGOTTEN, 'compile(interrupt_after=["settle"])')),
    m(2, "forgotten_stops_every_case", (FORGOTTEN, 'compile(interrupt_after=["intake"])')),
    m(2, "forgotten_remembers",
      (FORGOTTEN, f'compile({PAUSING}).with_config(thread("forgotten"))')),
    m(2, "forgotten_hard_coded", ("graph.invoke(None)\n", "raise EmptyInputError\n"),
      ("graph.invoke(new_case(amount, reason))\n", '{"trace": ["intake"], "outcome": ""}\n')),
    m(2, "resumable_is_constant", ('"resumable": resumable', '"resumable": False')),
    m(2, "forgotten_trace_is_constant", ('"trace": state["trace"],\n', '"trace": ["intake"],\n')),
    m(2, "restart_taken_for_resume", ("graph.invoke(None)", "graph.invoke(state)")),
    m(2, "failed_resume_taken_for_raised", ('"raised": False', '"raised": not resumable')),

    m(3, "next_predicted",
      ("list(snapshot.next)", '["settle"] if needs_approval(amount, reason) else []')),
    m(3, "no_checkpointer", (PAUSING, 'interrupt_before=["settle"]'), listed=True),
    m(3, "no_breakpoint", (PAUSING, "checkpointer=SAVER")),
    m(3, "small_cases_stop_too", (PAUSING, 'SAVER, interrupt_before=["settle", "auto_settle"]'),
      listed=True),
    m(3, "stops_after_intake", (PAUSING, 'SAVER, interrupt_after=["intake"]'), listed=True),
    m(3, "one_thread_for_all", (THREAD, '"thread_id": "refund"'), listed=True),
    m(3, "thread_id_ascii_only",
      (THREAD, '"thread_id": "t" + name.encode("ascii", "ignore").decode()')),
    m(3, "thread_id_truncated", after(THREAD, "[:4]")),
    m(3, "thread_id_lowered", after(THREAD, ".lower()")),
    m(3, "thread_not_nested", ('{"configurable": {"thread_id": name}}', '{"thread_id": name}')),
    m(3, "waiting_case_paid_zero", ("paid=-1", "paid=0")),
    m(3, "next_is_text", ("list(snapshot.next)", '"".join(snapshot.next)')),
    m(3, "start_approves_itself", after(OPEN, "\n    graph.interrupt_before_nodes and "
                                              "graph.invoke(None, thread(name))")),

    m(3, "new_checkpointer_per_call", (PAUSING, 'MemorySaver(), interrupt_before=["settle"]'),
      listed=True),
    m(4, "input_passed_again",
      (GO_ON, "state = graph.invoke({**graph.get_state(config).values, 'trace': []}, config)"),
      listed=True),
    m(4, "rerun_without_breakpoint",
      (GO_ON, "state = build_graph().invoke({**graph.get_state(config).values, 'trace': []})")),
    m(4, "never_resumed", (GO_ON, "state = graph.get_state(config).values")),
    m(4, "settled_outside_graph",
      (GO_ON, "old = graph.get_state(config).values\n"
              "    state = {**settle(old), 'trace': [*old['trace'], 'settle']}")),
    m(4, "resumes_latest_case", MEMORY, before(START, 'LAST["name"] = name\n    '),
      ("thread(name)\n    if not", 'thread(LAST["name"])\n    if not')),
    m(4, "pays_latest_amount", MEMORY,
      before('return {"trace": ["intake"]}', 'LAST["amount"] = state["amount"]\n    '),
      ('"paid": state["paid"], "trace"', '"paid": state["paid"] and LAST["amount"], "trace"'),
      after('edits["amount"] = ', 'LAST["amount"] = ')),
    m(4, "resume_clears_other_cases", after(GO_ON, "\n    SAVER.storage.clear()")),
    m(4, "paid_is_the_amount",
      ('"paid": state["paid"], "trace"', '"paid": state["paid"] and state["amount"], "trace"')),
    m(4, "human_marked_without_edit", ("if edits:", "if True:")),

    m(5, "lowered_rejection_paid", TRAP, listed=True),
    m(5, "lowered_rejection_paid_but_reported_rejected", TRAP,
      after(GO_ON, "\n    if decision == 'reject': state |= {'outcome': 'rejected', 'paid': 0}")),
    m(5, "rejection_at_the_limit_paid", after(TOUCHED, ' and state["amount"] < AUTO_LIMIT')),
    m(5, "rejection_with_zero_settled", after(TOUCHED, ' and state["amount"]')),
    m(5, "auto_settle_ignores_decision",
      ('pay(state, "auto_settle"', 'pay({"amount": state["amount"]}, "auto_settle"'),
      base="both_nodes_check", listed=True),
    m(5, "zero_edit_swallowed", ("if amount is not None:", "if amount:"), listed=True),
    m(5, "zero_falls_back_to_request",
      ('edits["amount"] = amount',
       'edits["amount"] = amount or graph.get_state(config).values["amount"]')),
    m(5, "raise_ignored",
      ('edits["amount"] = amount',
       'edits["amount"] = min(amount, graph.get_state(config).values["amount"])')),
    m(5, "rejection_left_waiting",
      before(GO_ON, "if decision == 'reject':"
                    "\n        trace = graph.get_state(config).values['trace']"
                    "\n        return {'outcome': 'rejected', 'paid': 0, 'trace': trace}\n    "),
      listed=True),
    m(5, "rejection_ignored", (REJECTS, "False"), listed=True),
    m(5, "rejection_pays", ('"rejected", "paid": 0', '"rejected", "paid": state["amount"]'),
      listed=True),
    m(5, "rejection_leaves_paid_unset", ('"rejected", "paid": 0', '"rejected"')),
    m(5, "amount_hides_decision", ("if decision is not None:", "elif decision is not None:")),
    m(5, "approval_rejects", (REJECTS, 'state["decision"]')),
    m(5, "rejection_sticks_to_later_cases", MEMORY, after(REJECTS, " or LAST"),
      before('return {"outcome": "rejected"', 'LAST["rejected"] = True\n        ')),
    m(5, "edits_leak_into_later_cases", MEMORY, ("edits: State = {}", "edits = LAST")),
    m(5, "human_not_marked", (EDIT, "graph.update_state(config, edits)"),
      (TOUCHED, 'state.get("decision")')),
    m(5, "trace_resubmitted",
      ('"trace": ["human"]', '"trace": [*graph.get_state(config).values["trace"], "human"]')),
    m(5, "edit_skips_settle", ('["human"]})', '["human"]}, as_node="settle")')),
    m(5, "edit_only_in_the_answer", ('edits["amount"] = amount', 'edits["trace"] = []'),
      after(GO_ON, "\n    if amount is not None and state['paid']: state['paid'] = amount")),

    m(6, "answer_ignored", ('"decision": answer, ', "")),
    m(6, "answer_only_echoed", ('"decision": answer, ', ""),
      after('"asked": asked,', ' "a": answer,')),
    m(6, "answer_ignored_beside_a_count",
      ('"decision": answer', '"decision": f"asked {len(SIDE_EFFECTS)} times"')),
    m(6, "always_approved", ("resume=answer", 'resume="approve"')),
    m(6, "answer_inverted",
      ('"decision": answer', '"decision": "approve" if answer == "reject" else "reject"')),
    m(6, "answer_inverted_in_a_mapping",
      ('"decision": answer', '"decision": "reject" if answer["approved"] else "approve"')),
    m(6, "rejection_crashes", after(ASK, '\n    assert answer != "reject"')),
    m(6, "counts_are_constants", ('"before": before', '"before": 1'),
      ('"after": len(SIDE_EFFECTS) - earlier', '"after": 2')),
    m(6, "first_count_is_constant", ('"before": before', '"before": 1')),
    m(6, "last_count_predicted", ('"after": len(SIDE_EFFECTS) - earlier', '"after": before + 1')),
    m(6, "no_question", ("interrupt(f", "interrupt(None and f")),
    m(6, "effect_after_interrupt", (f"{EFFECT}\n    {ASK}", f"{ASK}\n    {EFFECT}")),
    m(6, "effect_only_once", before(EFFECT, "if not SIDE_EFFECTS: ")),
    m(6, "confirm_never_asks", (ASK, 'answer = "approve"')),
    m(6, "interrupt_swallowed",
      (ASK, f"try:\n        {ASK}\n    except Exception:\n        answer = 'approve'")),
    m(6, "asks_twice", after(ASK, '\n    interrupt("정말입니까?")')),
    m(6, "pauses_outside_confirm", (ASK, 'answer = "approve"'),
      ("compile(checkpointer=SAVER)", 'compile(SAVER, interrupt_before=["confirm"])')),
    m(6, "asking_without_checkpointer", ("compile(checkpointer=SAVER)", "compile()")),
    m(6, "confirm_not_wired", ('wire("confirm")', 'wire("settle")')),
    m(6, "answered_with_none", (ANSWER, "graph.invoke(None, config)")),
    m(6, "never_answered", (ANSWER, "")),
    m(6, "entered_three_times", before(ANSWER, "graph.invoke(None, config)\n        ")),
    m(6, "asking_hard_coded",
      before("graph = build_asking()",
             'SIDE_EFFECTS.extend(["confirm"] * 2)\n    return {"before": 1, "after": 2}\n    ')),

    m(7, "requested_after_edit",
      ('"requested": amount',
       '"requested": build_pausing().get_state(thread(name)).values["amount"]'),
      listed=True),
    m(7, "rejection_recorded_as_approved", ('"rejected" if result', '"approved" if result')),
    m(7, "payment_predicted",
      ('"paid": result["paid"],',
       '"paid": result["paid"] if approval != "not_required" else amount,')),
    m(7, "unchanged_is_none", ("changed = False", "changed = None")),
    m(7, "requested_is_paid", ('"requested": amount', '"requested": result["paid"]'), listed=True),
    m(7, "zero_override_swallowed", after("amount=amount_override", " or None"), listed=True),
    m(7, "override_not_passed", ("amount=amount_override, ", "")),
    m(7, "decision_not_passed", (", decision=decision)", ")")),
    m(7, "override_hides_decision",
      ("decision=decision)", "decision=decision if amount_override is None else None)")),
    m(7, "override_applied_at_start",
      (BEGIN, "result = start_case(amount_override or amount, reason, name)")),
    m(7, "small_case_takes_override",
      after(BEGIN, "\n    if amount_override is not None: result['paid'] = amount_override")),
    m(7, "small_case_rejected",
      after(BEGIN, "\n    if decision == 'reject': result |= {'outcome': 'rejected', 'paid': 0}")),
    m(7, "small_case_approved", ('approval = "not_required"', 'approval = "approved"')),
    m(7, "approval_judged_after_edit",
      ('else "approved"',
       'else "approved" if needs_approval(result["paid"], reason) else approval')),
    m(7, "risky_small_case_left_waiting", ('if result["next"]:', "if amount > AUTO_LIMIT:")),
    m(7, "waits_without_decision", after('if result["next"]', " and decision")),
    m(7, "every_held_case_changed", (CHANGED, "True")),
    m(7, "zero_is_no_change", (CHANGED, "bool(amount_override)")),
    m(7, "raise_is_no_change", (CHANGED, 'result["paid"] < amount')),
    m(7, "handle_without_graph", (BEGIN, PLAIN_HANDLE), (FINISH, PLAIN_FINISH)),

    m(8, "report_limit", (JSON, '"auto_limit": 100000', '"auto_limit": 50000')),
    m(8, "report_forgotten_raises", (JSON, '"raised": false', '"raised": true')),
    m(8, "report_forgotten_resumes", (JSON, '"resumable": false', '"resumable": true')),
    m(8, "report_small_above_limit", (JSON, '"paid": 30000', '"paid": 300000')),
    m(8, "report_small_outcome_stale", ('"auto_settled"', '"paid_at_once"')),
    m(8, "report_approval_stale", ('else "approved"', 'else "checked"')),
    m(8, "report_large_unpaid", (JSON, '"paid": 250000', '"paid": -1')),
    m(8, "report_rejected_paid", (JSON, '"paid": 0', '"paid": 250000')),
    m(8, "report_case_has_extra_key",
      (JSON, '"paid": 150000', '"paid": 150000, "requested": 250000')),
    m(8, "report_case_left_out", (JSON, '"trimmed"', '"edited"')),
    m(8, "report_confirm_once", (JSON, '"after": 2', '"after": 1')),
    m(8, "heading_reworded", (MD, "## 체크포인터를 빠뜨리면", "## 체크포인터가 없으면")),
    m(8, "first_section_empty", (MD, "settle 바로 앞에서 멈춘다.", ""), base="both_nodes_check"),
]
# fmt: on
