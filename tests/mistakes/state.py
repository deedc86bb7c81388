"""Wrong solutions of the state lab."""

from tests.mistakes.mistake import after, before, maker

m = maker("state")
JSON, MD = "state_report.json", "state_report.md"

MATCH = 'name in state["question"]'
COUNT = 'CATALOG.get(state["target"], -1)'
ADD_NAME = "builder.add_node(name, write_name(name))"
RUN_DEMO = 'builder.compile().invoke({"seen": []})'
TRACE = "Annotated[list[str], operator.add]"
SOURCES = "Annotated[list[str], merge_sources]"
CALLS = "Annotated[int, operator.add]"
PEAK = "Annotated[int, keep_max]"
RECENT = "Annotated[list[str], keep_recent]"
MERGE = "list(dict.fromkeys([*(old or []), *new]))"
MAX = "return max(old, new)"
TRIM = "[*old, *new][-RECENT_KEEP:]"
PUBLIC = "return wire(StateGraph(State, **schemas))"
TRACE_BY_HAND = [
    (f'"trace": ["{node}"]', f'"trace": [*state.get("trace", []), "{node}"]')
    for node in ("intake", "lookup", "finish")
]
NO_GRAPH = """class Plain:
        def invoke(self, state, config=None):
            for node in (intake, lookup, finish):
                state = {**state, **node(state)}
            return state

    return Plain()"""
BY_HAND = """from langchain_core.runnables import RunnableLambda

    return build_graph() | RunnableLambda(lambda state: {"answer": state["answer"]})"""

# fmt: off
MISTAKES = [
    m(1, "zero_is_missing_with_none_sold_out", ('"배": 0', '"배": 4'),
      ('CATALOG.get(state["target"], -1)', 'CATALOG.get(state["target"]) or -1')),
    m(1, "thousands_separated", ("{state['found']}", "{state['found']:,}")),
    m(2, "state_after_predicted", ('final["seen"]', "final and [names[-1]]")),
    m(1, "syntax_error", ("def lookup(state: State) -> State:", "def lookup(state)"),
      imports=False, fatal=True),
    m(1, "uncompiled", ("return builder.compile()", "return builder"), listed=True),
    m(1, "no_graph", ("return wire(StateGraph(State))", NO_GRAPH)),
    m(1, "whole_state_returned", before('"answer": f"', "**state,\n        "), listed=True),
    m(1, "question_echoed", before('"found": CATALOG', '"question": state["question"], ')),
    m(1, "question_cleared", before('"answer": f"', '"question": "", ')),
    m(1, "empty_catalog", ('{"사과": 12, "배": 0, "포도": 7}', "{}")),
    m(1, "zero_count_is_missing", (COUNT, 'CATALOG.get(state["target"]) or -1')),
    m(1, "missing_is_zero", (COUNT, 'CATALOG.get(state["target"], 0)')),
    m(1, "missing_raises", (COUNT, 'CATALOG[state["target"]]')),
    m(1, "missing_is_first_item", after(MATCH + "), ", '"사과" or ')),
    m(1, "sold_out_not_matched", after(MATCH, " and CATALOG[name]")),
    m(1, "matches_only_at_start", (MATCH, 'state["question"].startswith(name)')),
    m(1, "misses_match_at_start", (MATCH, 'state["question"].find(name) > 0')),
    m(1, "matches_whole_words", after(MATCH, ".split()")),
    m(1, "last_item_skipped", ("for name in CATALOG", "for name in list(CATALOG)[:-1]")),
    m(1, "answer_spacing", ("}개입니다", "} 개입니다")),
    m(1, "sold_out_wording", after('개입니다"', ' if state["found"] else "품절입니다"')),
    m(1, "thousands_separator", ("{state['found']}", "{state['found']:,}"), base="nested_names"),
    m(1, "name_as_regex", ("inventory.py", "name in question", "re.search(name, question)"),
      ("inventory.py", "CATALOG = ", "import re\n\nCATALOG = "), base="nested_names"),
    m(1, "question_lowered", (MATCH, 'name in state["question"].lower()'), ('"포도"', '"USB"')),

    m(2, "lambda_captures_last", (ADD_NAME, 'builder.add_node(name, lambda s: {"seen": [name]})'),
      listed=True),
    m(2, "demo_without_graph", (RUN_DEMO, '{"seen": [names[-1]]}')),
    m(2, "demo_decoy_graph", (RUN_DEMO, '{"seen": [names[-1]]}'),
      before("builder = StateGraph(Seen)", 'build_graph().invoke({"question": ""})\n    ')),
    m(2, "demo_runs_last_name_only", ("for name in names:", "for name in names[-1:]:"),
      ("*names, END", "names[-1], END")),
    m(2, "seen_has_reducer", ("seen: list[str]", f"seen: {TRACE}")),
    m(2, "seen_reducer_hidden_by_slice", ("seen: list[str]", f"seen: {TRACE}"),
      ('final["seen"]', 'final["seen"][-1:]')),
    m(2, "chain_sorted", ("*names, END", "*sorted(names), END")),
    m(2, "chain_cut_at_five", ("*names, END", "*names[:5], END")),
    m(2, "writes_sorted", ("list(names)", "sorted(names)")),
    m(2, "state_after_is_text", ('final["seen"]', 'final["seen"][0]')),
    m(2, "name_split_into_letters", ('{"seen": [name]}', '{"seen": list(name)}')),

    m(3, "trace_overwritten", (TRACE, "list[str]"), listed=True),
    m(3, "trace_appended_in_nodes", (TRACE, "list[str]"), *TRACE_BY_HAND),
    m(3, "trace_appended_twice", *TRACE_BY_HAND),
    m(3, "trace_prepended", (TRACE, "Annotated[list[str], lambda old, new: new + old]")),
    m(3, "trace_deduplicated", (TRACE, SOURCES)),
    m(3, "trace_capped", (TRACE, RECENT)),
    m(3, "trace_skips_lookup", ('"trace": ["lookup"],', "")),

    m(4, "sources_not_attached", (SOURCES, "list[str]"), listed=True),
    m(4, "sources_hidden_by_optional", after(SOURCES, " | None")),
    m(1, "question_cut_short", ('name in state["question"]', 'name in state["question"][:60]')),
    m(1, "spaces_ignored",
      ('name in state["question"]', 'name in state["question"].replace(" ", "")')),
    m(4, "another_reducer_attached",
      ("list[str], merge_sources]", "list[str], lambda a, b: a + [x for x in b if x not in a]]")),
    m(6, "another_limit_attached",
      ("list[str], keep_recent]", "list[str], lambda a, b: (a + b[:2])[-3:]]")),
    m(4, "sources_added", (SOURCES, TRACE)),
    m(4, "sources_set", (MERGE, "list({*(old or []), *new})"), listed=True),
    m(4, "sources_sorted", (MERGE, "sorted({*(old or []), *new}, reverse=True)")),
    m(4, "repeats_within_new", (MERGE, "(old or []) + [s for s in new if s not in (old or [])]")),
    m(4, "first_write_unchecked", after(MERGE, " if old else list(new)")),
    m(4, "old_none_raises", ("*(old or [])", "*old")),
    m(4, "order_last_seen", (MERGE, "list(dict.fromkeys([*(old or []), *new][::-1]))[::-1]")),
    m(4, "empty_write_clears", after(MERGE, " if new else []")),
    m(4, "empty_source_dropped", (MERGE, f"[s for s in {MERGE} if s]")),
    m(4, "node_avoids_repeat", ('["질문", "재고목록"]', '["재고목록"]')),

    m(5, "peak_not_attached", (PEAK, "int"), listed=True),
    m(5, "builtin_max", (PEAK, "Annotated[int, max]"), listed=True, fatal=True),
    m(5, "peak_kept_in_node", (PEAK, "int"),
      ('"peak_ms": 9', '"peak_ms": keep_max(state["peak_ms"], 9)')),
    m(5, "peak_added", (PEAK, CALLS)),
    m(5, "keeps_smaller", (MAX, "return min(old, new)")),
    m(5, "max_compares_text", (MAX, "return max(old, new, key=str)")),
    m(5, "tie_gives_zero", (MAX, "return old * (old > new) + new * (new > old)")),
    m(5, "zero_resets_peak", (MAX, "return new and max(old, new)")),
    m(5, "intake_time_wrong", ('"peak_ms": 4', '"peak_ms": 14')),
    m(5, "calls_not_attached", (CALLS, "int"), listed=True),
    m(5, "calls_counted_twice",
      ('1,\n        "peak_ms": 9', 'state["used_calls"] + 1, "peak_ms": 9')),
    m(5, "calls_numbered_by_hand", (CALLS, "int"), ('1,\n        "peak_ms": 9', '3, "peak_ms": 9')),

    m(6, "recent_not_attached", (RECENT, "list[str]"), listed=True),
    m(6, "trimmed_before_merging", (TRIM, "[*old[-RECENT_KEEP:], *new]"), listed=True),
    m(6, "room_made_for_new", (TRIM, "[*old[max(0, len(old) + len(new) - RECENT_KEEP):], *new]")),
    m(6, "trimmed_in_node", (RECENT, "list[str]"),
      ('"recent": ["lookup"]', '"recent": keep_recent(state["recent"], ["lookup"])'),
      ('["finish:작성", "finish:검토"]',
       'keep_recent(state["recent"], ["finish:작성", "finish:검토"])'), listed=True),
    m(6, "keeps_first_three", (TRIM, "[*old, *new][:RECENT_KEEP]")),
    m(6, "keeps_four", ("RECENT_KEEP = 3", "RECENT_KEEP = 4")),
    m(6, "drops_only_one", (TRIM, "[*old, *new][len(old) + len(new) > RECENT_KEEP:]")),
    m(6, "short_list_wraps", (TRIM, "[*old, *new][len(old) + len(new) - RECENT_KEEP:]")),
    m(6, "recent_deduplicated", (TRIM, "merge_sources(old, new)[-RECENT_KEEP:]")),

    m(7, "public_without_schemas", (PUBLIC, "return build_graph()")),
    m(7, "public_uncompiled", (PUBLIC, "return wire(StateGraph(State, **schemas)).builder"),
      listed=True),
    m(7, "keys_deleted_by_hand", (PUBLIC, BY_HAND), listed=True),
    m(7, "no_input_schema", (PUBLIC, "return wire(StateGraph(State, output=OutputState))")),
    m(7, "no_output_schema", (PUBLIC, "return wire(StateGraph(State, input=InputState))")),
    m(7, "output_leaks_found", after("class OutputState(TypedDict):", "\n    found: int")),
    m(7, "output_echoes_question", ("OutputState(TypedDict)", "OutputState(InputState)")),
    m(7, "input_takes_trace", after("class InputState(TypedDict):", f"\n    trace: {TRACE}")),
    m(7, "new_keywords_only", ('if "input_schema" in', 'if True or "input_schema" in'),
      versions=("course",)),

    m(8, "report_peak_is_last", (JSON, '"peak_ms": 17', '"peak_ms": 9'), listed=True),
    m(8, "report_calls", (JSON, '"used_calls": 3', '"used_calls": 1'), listed=True),
    m(8, "report_recent_untrimmed", (JSON, '"recent_len": 3', '"recent_len": 4'), listed=True),
    m(8, "report_sources_order", (JSON, '"질문",\n    "재고목록"', '"재고목록", "질문"')),
    m(8, "report_trace_short", (JSON, '"lookup",', "")),
    m(8, "report_public_keys", (JSON, '"answer"', '"answer", "question"')),
    m(8, "report_reducer_wrong", (JSON, '"keep_max"', '"max"')),
    m(8, "report_reducer_left_out", (JSON, '"used_calls": "operator.add",', "")),
    m(8, "report_key_left_out", (JSON, '"recent_len": 3,', "")),
    m(8, "report_not_json", (JSON, '"recent_len"', "'recent_len'")),
    m(8, "report_absent", (JSON, None, None)),
    m(8, "heading_left_out", (MD, "## 자라지 않게 막은 곳\n", "")),
    m(8, "heading_only_in_prose", (MD, "## 자라지 않게 막은 곳", "다음은 ## 자라지 않게 막은 곳")),
    m(8, "last_section_empty", (MD, "answer 말고는 모두 숨긴다.", "  \n"), base="nested_names"),
]
# fmt: on
