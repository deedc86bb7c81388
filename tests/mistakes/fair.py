"""Edits of the worked solutions that look like mistakes to a careless checker, and are not."""

from tests.mistakes.approve import JSON
from tests.mistakes.mistake import after, before, maker
from tests.mistakes.resume import own_graph
from tests.mistakes.stream import SAME

state, stream, approve, resume = map(maker, ("state", "stream", "approve", "resume"))

COUNT = 'CATALOG.get(state["target"], -1)'
DECISION = '"decision": answer'
CACHED = "__import__('functools').cache"

# fmt: off
EDITS = [
    state(0, "counts_copied_at_import", after("RECENT_KEEP = 3\n", "STOCK = dict(CATALOG)\n"),
          (COUNT, 'STOCK.get(state["target"], -1)')),
    state(0, "counts_cached", (COUNT, 'count(state["target"])'),
          after("RECENT_KEEP = 3\n", f"count = {CACHED}(lambda name: CATALOG.get(name, -1))\n")),
    state(0, "catalog_read_only",
          before("RECENT_KEEP = 3", "CATALOG = __import__('types').MappingProxyType(CATALOG)\n")),

    stream(0, "streams_cached", before("def run_values", f"@{CACHED}\n"),
           before("def run_updates", f"@{CACHED}\n"), before("def run_multi", f"@{CACHED}\n")),
    stream(0, "sameness_asserted", (SAME, "True"),
           after("updates = run_updates(text)\n", f"    assert {SAME}\n")),
    stream(0, "first_node_from_debug", ("next(iter(updates[0]))", "run_debug(text)[1][0]")),

    approve(0, "trace_in_own_words",
            ('{"trace": ["intake"]}', '{"trace": [f"접수 {state[\'amount\']}원", "확인"]}'),
            ('"paid": 0, "trace": ["settle"]', '"paid": 0'), ('["auto_settle"]', '["settle"]'),
            (', "trace": ["confirm"]', ""), (JSON, '"intake"', '"접수 250000원", "확인"')),
    approve(0, "answer_is_a_boolean", (DECISION, '"decision": "approve" if answer else "reject"')),
    approve(0, "answer_is_a_mapping",
            (DECISION, '"decision": answer["verdict"], "amount": answer["amount"]')),
    approve(0, "answer_has_an_optional_key",
            (DECISION, '"decision": "approve" if answer.get("ok") else "reject"')),
    approve(0, "answer_wrapped_on_its_way", (DECISION, '"decision": answer["choice"]'),
            ("resume=answer", 'resume={"choice": answer}')),
    approve(0, "answer_in_own_words",
            (DECISION, '"decision": {"지급": "approve", "반려": "reject"}[answer]')),
    approve(0, "counts_never_reset", ("earlier = len(SIDE_EFFECTS)", "earlier = 0")),
    approve(0, "other_ones_and_twos", after('"asked": asked,', ' "questions": 1, "invokes": 2,')),

    resume(0, "graph_waits_before_sending",
           own_graph("notify", "MemorySaver(), interrupt_before=['notify']")),
]
# fmt: on
