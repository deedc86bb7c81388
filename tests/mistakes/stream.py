"""Wrong solutions of the stream lab."""

from tests.mistakes.mistake import after, before, maker

m = maker("stream")
JSON, MD, MINUTES = "stream_report.json", "stream_report.md", "minutes.txt"


def streamed(mode):
    return f"build_graph().stream(start(text), stream_mode={mode})"


VALUES = "list(" + streamed('"values"') + ")"
UPDATES = "list(" + streamed('"updates"') + ")"
MULTI = "list(" + streamed('["updates", "values"]') + ")"
CUSTOM = "list(" + streamed('"custom"') + ")"
SLOW_UPDATES = '[*build_graph().stream(input=start(text), stream_mode="updates")]'
LINES = r're.split(r"\r?\n", state["text"])'
FOLD = 'state[key] + value if REDUCERS.get(key) == "append" else value'
STEPS = "{step: sorted(names) for step, names in steps.items()}"
KNOWN_STEPS = '{1: ["split"], 2: ["actions", "keypoints"], 3: ["compose"]}'
SEND_POINTS = 'writer({"stage": "compose", "points": points})'
SEND_TODOS = 'writer({"stage": "compose", "todos": todos})'
SAME = "values[-1] == build_graph().invoke(start(text))"
ORDERS = '"stream_order": stream_order, "merged_order": merged_order'
# Some mistakes show only when keypoints streams first, which a busy machine must not undo.
SLOWER = ("time.sleep(0.002)", "time.sleep(0.05)")
# The right events, made by calling the nodes as plain functions.
BY_HAND = before(
    "def run_values(",
    """def by_hand(text):
    values, updates, custom = [start(text)], [], []
    for superstep in ([split], [actions, keypoints], [compose]):
        state = values[-1]
        for node in superstep:
            update = node(state, custom.append) if node is compose else node(state)
            updates.append({node.__name__: update})
            state = {**state, **update, "trace": state["trace"] + update["trace"]}
        values.append(state)
    return {"values": values, "updates": updates, "custom": custom}


""",
)

# fmt: off
MISTAKES = [
    m(1, "import_error", ("from langgraph.types import", "from langgraph.typos import"),
      imports=False, fatal=True),
    m(1, "chained", ('add_edge("split", "actions")', 'add_edge("keypoints", "actions")'),
      listed=True),
    m(1, "trace_without_reducer", ("Annotated[list[str], operator.add]", "list[str]"), listed=True),
    m(1, "node_named_like_key", after("    summary: str\n", "    actions: list[str]\n"),
      listed=True, versions=("course",)),
    m(1, "values_generator", (VALUES, streamed('"values"')), listed=True),
    m(1, "values_processed", (VALUES, f'[event["trace"] for event in {VALUES}]'), listed=True),
    m(1, "input_event_dropped", after(VALUES, "[1:]")),
    m(1, "values_without_graph", BY_HAND, (VALUES, 'by_hand(text)["values"]')),
    m(1, "values_decoy_graph", BY_HAND,
      (VALUES, 'build_graph().invoke(start("예시")) and by_hand(text)["values"]')),
    m(1, "values_beside_a_decoy", BY_HAND, after(VALUES, ' and by_hand(text)["values"]')),
    m(1, "empty_text_skipped", after(VALUES, " if text else []")),
    m(1, "node_changes_state_in_place",
      before("    # Progress goes", '    state["lines"].append("끝")\n')),
    m(1, "start_without_trace", ('{"text": text, "trace": []}', '{"text": text}')),
    m(1, "start_strips_text", ('"text": text,', '"text": text.strip(),')),
    m(1, "spaces_not_blank", ("if line.strip()", "if line")),
    m(1, "crlf_blank_kept", (LINES, r'state["text"].split("\n")'),
      ("line.strip()", r'line.strip(" \t")')),
    m(1, "only_crlf_splits", (r"\r?\n", r"\r\n")),
    m(1, "unended_line_lost", after(LINES, "[:-1]")),
    m(1, "lines_deduplicated", (LINES, f"dict.fromkeys({LINES})")),
    m(1, "lines_sorted", (LINES, f"sorted({LINES})")),
    m(1, "todos_deduplicated",
      ('state["lines"] if "하기로"', 'dict.fromkeys(state["lines"]) if "하기로"')),
    m(1, "line_in_one_list_only", after('"하기로" in line', ' and "결정" not in line')),
    m(1, "keyword_at_start_missed", ('"결정" in line', 'line.find("결정") > 0')),
    m(1, "keyword_as_whole_word", after('"결정" in line', ".split()")),
    m(1, "keyword_too_short", ('"하기로" in line', '"하기" in line')),
    m(1, "occurrences_counted", ("결정 {points}건", "결정 {state['text'].count('결정')}건")),
    m(1, "counts_swapped", ("{points}건 · 할 일 {todos}", "{todos}건 · 할 일 {points}")),
    m(1, "summary_separator", ("건 · 할", "건, 할")),
    m(1, "summary_for_nothing", after('{todos}건"', ' if points or todos else "내용 없음"')),
    m(1, "compose_not_in_trace", (', "trace": ["compose"]', "")),

    m(2, "updates_generator", (UPDATES, streamed('"updates"')), listed=True),
    m(2, "updates_unwrapped", (UPDATES, f"[u for e in {UPDATES} for u in e.values()]"),
      listed=True),
    m(2, "updates_per_superstep",
      (f"return {UPDATES}", f"e = {UPDATES}\n    return [e[0], e[1] | e[2], e[3]]"), listed=True),
    m(2, "updates_are_values", (UPDATES, "run_values(text)")),
    m(2, "updates_without_graph", BY_HAND, (UPDATES, 'by_hand(text)["updates"]')),
    m(2, "four_updates_at_most", after(UPDATES, "[:4]")),
    m(2, "empty_updates_filtered",
      (UPDATES, f"[e for e in {UPDATES} if all(all(u.values()) for u in e.values())]")),
    m(2, "parallel_updates_sorted",
      (f"return {SLOW_UPDATES}",
       f"e = {SLOW_UPDATES}\n    return [e[0], *sorted(e[1:3], key=list), e[3]]"),
      SLOWER, base="slow_actions"),

    m(3, "rebuild_overwrites_trace", (FOLD, "value"), listed=True),
    m(3, "rebuild_appends_every_list",
      (FOLD, "state.get(key, []) + value if isinstance(value, list) else value")),
    m(3, "same_compares_traces",
      ("ignoring_order(rebuilt) == ignoring_order(merged)", 'rebuilt["trace"] == merged["trace"]')),
    m(3, "rebuild_prepends", ("state[key] + value", "value + state[key]")),
    m(3, "rebuild_skips_empty", (f"state[key] = {FOLD}", f"if value: state[key] = {FOLD}")),
    m(3, "rebuild_forgets_input", ("dict(start(text))", '{"trace": []}')),
    m(3, "rebuild_three_events", ("in run_updates(text):", "in run_updates(text)[:3]:")),
    m(3, "rebuild_without_graph", BY_HAND,
      ("in run_updates(text):", 'in by_hand(text)["updates"]:')),
    m(3, "rebuild_is_invoke",
      ("fold(start(text), run_updates(text))", "build_graph().invoke(start(text))"),
      SLOWER, base="slow_actions"),
    m(3, "reducers_table_unused", ('{"trace": "append"}', "{}"),
      ('REDUCERS.get(key) == "append"', 'key == "trace"')),
    m(3, "same_always_false", ("ignoring_order(rebuilt) == ignoring_order(merged)", "False"),
      ('add_node("keypoints", keypoints)\n    builder.add_node("actions", actions)',
       'add_node("actions", actions)\n    builder.add_node("keypoints", keypoints)')),
    m(3, "orders_swapped", (ORDERS, '"stream_order": merged_order, "merged_order": stream_order'),
      SLOWER, base="slow_actions"),
    m(3, "stream_order_copied",
      (ORDERS, '"stream_order": merged_order, "merged_order": merged_order'),
      SLOWER, base="slow_actions"),
    m(3, "merged_order_sorted", ('merged["trace"]', 'sorted(merged["trace"])')),

    m(4, "task_results_counted", ('event["type"] == "task"', 'event["type"].startswith("task")'),
      listed=True),
    m(4, "debug_beside_a_decoy", (STEPS, KNOWN_STEPS)),
    m(4, "task_results_only", ('== "task"', '== "task_result"')),
    m(4, "steps_as_text", ("{step: sorted", "{str(step): sorted")),
    m(4, "steps_from_zero", ("{step: sorted", "{step - 1: sorted")),
    m(4, "names_unsorted", ("sorted(names)", "names"), versions=("course",)),
    m(4, "one_name_per_step", ("sorted(names)", "names[-1:]")),
    m(4, "debug_hard_coded", (streamed('"debug"'), "[]"), (STEPS, KNOWN_STEPS)),
    m(4, "debug_decoy_invoke", (streamed('"debug"'), "build_graph().invoke(start(text)) and []"),
      (STEPS, KNOWN_STEPS)),

    m(5, "multi_generator", (MULTI, streamed('["updates", "values"]')), listed=True),
    m(5, "multi_as_dicts", (MULTI, f"[{{'mode': m, 'value': v}} for m, v in {MULTI}]"),
      ("mode for mode, _ in", 'event["mode"] for event in'), listed=True),
    m(5, "multi_from_two_runs",
      (MULTI, '[e for v, u in zip(run_values(text), run_updates(text))'
              ' for e in (("values", v), ("updates", u))]')),
    m(5, "multi_extra_mode", ('["updates", "values"]', '["updates", "values", "custom"]')),
    m(5, "multi_cut_at_eight", after(MULTI, "[:8]")),
    m(5, "modes_beside_a_decoy",
      ("[mode for mode, _ in run_multi(text)]",
       'run_multi(text) and [("values", "updates")[int(bit)] for bit in "01011010"]')),
    m(5, "modes_deduplicated", ("mode, _ in run_multi(text)", "mode in dict(run_multi(text))")),
    m(5, "modes_assumed_to_alternate",
      ("[mode for mode, _ in run_multi(text)]",
       '["values", "updates"] * (len(run_multi(text)) // 2)')),

    m(6, "progress_also_in_state", after("    summary: str\n", "    stage: str\n"),
      before('"trace": ["compose"]', '"stage": "compose", '), listed=True),
    m(6, "progress_only_in_state", after("    summary: str\n", "    progress: list\n"),
      before(SEND_POINTS, "progress = []\n    writer = progress.append\n    "),
      before('"trace": ["compose"]', '"progress": progress, '),
      (CUSTOM, 'run_values(text)[-1]["progress"]'), listed=True),
    m(6, "custom_generator", (CUSTOM, streamed('"custom"')), listed=True),
    m(6, "custom_without_graph", BY_HAND, (CUSTOM, 'by_hand(text)["custom"]')),
    m(6, "custom_beside_a_decoy", BY_HAND, after(CUSTOM, ' and by_hand(text)["custom"]')),
    m(6, "chunks_swapped",
      (f"{SEND_POINTS}\n    {SEND_TODOS}", f"{SEND_TODOS}\n    {SEND_POINTS}")),
    m(6, "chunks_joined", (SEND_POINTS, ""),
      ('"todos": todos}', '"points": points, "todos": todos}')),
    m(6, "zero_not_sent", before(SEND_TODOS, "if todos: ")),
    m(6, "chunk_has_other_count", ('"todos": todos}', '"todos": points}')),
    m(6, "chunk_has_the_lines", ('"points": points}', '"points": state["points"]}')),

    m(1, "spaces_ignored_in_keyword", ('"하기로" in line', '"하기로" in line.replace(" ", "")')),
    m(1, "undecided_left_out", ('"결정" in line', '"결정" in line and "미결정" not in line')),
    m(1, "bullets_stripped", ("[line for line in lines", '[line.lstrip("*•") for line in lines')),
    m(1, "fifty_lines_at_most", ("if line.strip()]", "if line.strip()][:50]")),
    m(7, "same_is_constant", (SAME, "bool(build_graph().invoke(start(text)))")),
    m(7, "compare_hard_coded", (SAME, "True"),
      ("values = run_values(text)\n", "values = [None] * 4\n"),
      ("updates = run_updates(text)", 'updates = [["split"]] * 4')),
    m(7, "same_compares_summaries",
      (SAME, 'values[-1]["summary"] == build_graph().invoke(start(text))["summary"]')),
    m(7, "first_node_is_constant", ("next(iter(updates[0]))", '"split"')),
    m(7, "counts_swapped_over", ('"values_events": len(values)', '"values_events": len(updates)')),
    m(7, "invoke_never_called", (SAME, "values[-1] == values[-1]")),
    m(7, "compares_first_event", ("values[-1] ==", "values[0] ==")),
    m(7, "compares_last_update", ("values[-1] ==", "updates[-1] ==")),
    m(7, "first_node_is_event", ("next(iter(updates[0]))", "updates[0]")),
    m(7, "input_not_counted", ("len(values)", "len(values) - 1")),

    m(8, "minutes_edited_later", (MINUTES, "늘었다.", "늘어 증원을 결정했다."), listed=True),
    m(8, "minutes_absent", (MINUTES, None, None)),
    m(8, "minutes_without_blank", (MINUTES, "회의\n\n", "회의\n"), (MINUTES, "다.\n\n", "다.\n")),
    m(8, "crlf_minutes_without_blank", (MINUTES, "\r\n\r\n", "\r\n"), base="carriage_returns"),
    m(8, "minutes_without_decision", (MINUTES, "결정", "말함"), base="strict_stripped"),
    m(8, "minutes_without_todo", (MINUTES, "보고하기로", "보고"), base="strict_stripped"),
    m(8, "report_more_updates", (JSON, '"values_events": 4', '"values_events": 3')),
    m(8, "report_first_node", (JSON, '"first_node": "split"', '"first_node": "compose"')),
    m(8, "report_supersteps", (JSON, '"3": [', '"4": [')),
    m(8, "report_chunk_count", (JSON, '"custom_chunks": 2', '"custom_chunks": 1'),
      base="strict_stripped"),
    m(8, "report_modes", (JSON, '"updates", "updates"', '"updates"'), base="carriage_returns"),
    m(8, "report_differs_with_equal_orders",
      (JSON, '"rebuild_same": true', '"rebuild_same": false'), base="carriage_returns"),
    m(8, "report_merged_order", (JSON, '"merged_order": ["split", "actions", "keypoints"',
      '"merged_order": ["split", "keypoints", "actions"'), base="carriage_returns"),
    m(8, "report_stream_order", (JSON, '"stream_order": ["split", "actions"',
      '"stream_order": ["actions", "split"'), base="carriage_returns"),
    m(8, "heading_too_deep", (MD, "## 현장에서", "### 현장에서")),
    m(8, "middle_section_empty", (MD, "split이 나눈 줄.", ""), base="strict_stripped"),
    m(8, "prose_absent", (MD, None, None)),
]
# fmt: on
