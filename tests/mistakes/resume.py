"""Wrong solutions of the resume lab."""

from tests.mistakes.mistake import after, before, maker

m = maker("resume")

GUARD = 'if state["notified"]:'
SEND = 'EMAILS.append("주문이 접수되었습니다")'
SENT = '{"notified": True, "step": "sent"}'
SKIPPED = '{"notified": True, "step": "skipped"}'
MEMORY = after("EMAILS: list[str] = []\n", "DONE = set()\n")
TAKES_CONFIG = ("notify(state: State)", "notify(state: State, config)")
THREAD = 'config["configurable"]["thread_id"]'


def own_graph(node, options):
    """An edit that gives the module a compiled graph of one node."""
    return after(
        f"return {SENT}\n",
        "from langgraph.checkpoint.memory import MemorySaver\n"
        "from langgraph.graph import StateGraph\n"
        f"builder = StateGraph(State).add_node('notify', {node}).set_entry_point('notify')\n"
        f"app = builder.compile({options})\n",
    )


# fmt: off
MISTAKES = [
    m(1, "graph_runs_another_node", own_graph("lambda state: {'step': 'a'}", "MemorySaver()")),
    m(2, "graph_without_checkpointer", own_graph("notify", "")),
    m(2, "graph_clears_the_flag",
      own_graph("lambda state: notify({'notified': False})", "MemorySaver()")),
    m(1, "flag_never_written", (SENT, '{"step": "sent"}'), listed=True),
    m(1, "flag_misspelt", (SENT, '{"notifed": True, "step": "sent"}')),
    m(1, "flag_set_on_the_argument", (f"return {SENT}", 'state["notified"] = True')),
    m(1, "flag_not_in_state", ("    notified: bool\n", ""), (GUARD, 'if state.get("notified"):')),
    m(1, "guard_inverted", (GUARD, 'if not state["notified"]:')),
    m(1, "guard_tests_for_the_key", (GUARD, 'if "notified" in state:')),
    m(1, "flag_set_before_the_check", before(GUARD, 'state["notified"] = True\n    ')),
    m(1, "nothing_sent", (SEND, 'print("주문이 접수되었습니다")')),
    m(1, "one_entry_per_letter", ("EMAILS.append", "EMAILS.extend")),
    m(1, "local_outbox", before(SEND, "EMAILS = []\n    ")),

    m(2, "no_guard", (f"    {GUARD}\n        return {SKIPPED}\n", ""), listed=True),
    m(2, "flag_never_read", (GUARD, 'if state["step"] == "sent":'), listed=True),
    m(2, "checked_after_sending", (f"    {SEND}\n", ""), before(GUARD, f"{SEND}\n    "),
      listed=True),
    m(2, "skip_clears_flag", (SKIPPED, '{"notified": False, "step": "skipped"}'), listed=True),
    m(2, "skip_forgets_to_return", (f"return {SKIPPED}", 'print("already sent")')),
    m(2, "guard_needs_step_too", (GUARD, 'if state["notified"] and state["step"]:')),
    m(2, "skip_logged_as_email", before(f"return {SKIPPED}", 'EMAILS.append("skipped")\n        ')),
    m(2, "flag_toggles", ("notified: bool", "notified: Annotated[bool, operator.xor]"),
      ("from typing import ", "import operator\nfrom typing import Annotated, ")),

    m(3, "guard_in_global", MEMORY, (GUARD, "if DONE:"), before(SEND, 'DONE.add("sent")\n    '),
      listed=True),
    m(3, "guard_in_emails", (GUARD, "if EMAILS:"), listed=True),
    m(3, "flag_and_same_text_guard", before(SEND, 'if "주문이 접수되었습니다" not in EMAILS: '),
      listed=True),
    m(3, "remembers_latest_thread", MEMORY, TAKES_CONFIG, (GUARD, f"if {THREAD} in DONE:"),
      before(SEND, f"DONE.clear()\n    DONE.add({THREAD})\n    ")),
    m(3, "outbox_replaced", (SEND, 'EMAILS[:] = ["주문이 접수되었습니다"]')),

    m(4, "threads_in_global", MEMORY, TAKES_CONFIG, (GUARD, f"if {THREAD} in DONE:"),
      before(SEND, f"DONE.add({THREAD})\n    "), listed=True),
    m(4, "threads_in_emails", TAKES_CONFIG, (GUARD, f"if {THREAD} in EMAILS:"),
      (SEND, f"EMAILS.append({THREAD})"), listed=True),
    m(4, "flag_trusted_only_with_outbox", (GUARD, 'if state["notified"] and EMAILS:')),
]
# fmt: on
