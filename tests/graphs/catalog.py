"""Every target under tests/graphs, with the law that must flag it. Imports none of them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    """`law` is None for a sound graph, which may get notes but no fault or warning."""

    target: str
    law: str | None
    options: dict = field(default_factory=dict)
    current_only: bool = False


def twins(module, law, **options):
    path = f"tests/graphs/laws/{module}.py"
    return [Case(f"{path}:faulty", law, options), Case(f"{path}:sound", None, options)]


def sound(module, names, current_only=False, **options):
    path = f"tests/graphs/sound/{module}.py"
    return [Case(f"{path}:{name}", None, options, current_only) for name in names.split()]


def agent(module, name, law=None, current_only=False, **options):
    return Case(f"tests/graphs/agents/{module}.py:{name}", law, options, current_only)


CASES = [
    *twins("completes_plain", "completes"),
    *twins("completes_send_collision", "completes"),
    *twins("completes_unmapped_route", "completes"),
    *twins("completes_goto_nowhere", "completes"),
    *twins("completes_endless_loop", "completes"),
    *twins("reducer_pure_plain", "reducer-pure"),
    *twins("reducer_pure_shallow_copy", "reducer-pure"),
    *twins("reducer_pure_pops_update", "reducer-pure"),
    *twins("reducer_active_plain", "reducer-active"),
    *twins("reducer_active_not_last", "reducer-active"),
    *twins("keys_declared_plain", "keys-declared"),
    *twins("keys_declared_command", "keys-declared"),
    *twins("replay_plain", "replay"),
    *twins("replay_send_alias", "replay"),
    *twins("storable_plain", "storable"),
    *twins("storable_send_payload", "storable"),
    *twins("storable_subgraph_view", "storable"),
    *twins("resume_equivalent_plain", "resume-equivalent"),
    *twins("resume_equivalent_tuple", "resume-equivalent"),
    *twins("resume_equivalent_untracked", "resume-equivalent"),
    *twins("effects_once_plain", "effects-once", effects=["page"]),
    *twins("effects_once_around_subgraph", "effects-once", effects=["take_deposit"]),
    *twins("effects_once_between_pauses", "effects-once", effects=["reserve"]),
    *twins("private_plain", "private", private=["answer_key"]),
    *twins("private_node_schema", "private", private=["risk_score"]),
    *twins("state_untouched_router", "state-untouched"),
    *twins("state_untouched_attribute", "state-untouched"),
    *twins("no_echo_plain", "no-echo"),
    *twins("no_echo_running_total", "no-echo"),
    *twins("no_echo_whole_state", "no-echo"),
    *twins("pause_resumable_plain", "pause-resumable"),
    *twins("pause_resumable_nested", "pause-resumable"),
    *twins("once_per_run_plain", "once-per-run"),
    *twins("once_per_run_command_and_edge", "once-per-run"),
    *twins("join_fires_plain", "join-fires"),
    *twins("join_fires_empty_send", "join-fires"),
    *twins("no_lost_write_plain", "no-lost-write"),
    *twins("no_lost_write_shallow_merge", "no-lost-write"),
    *twins("neutral_start_plain", "neutral-start"),
    *twins("neutral_start_all_pass", "neutral-start"),
    *twins("crash_window", "crash-window", effects=["print_label"]),
    *twins("algebra_average", "algebra"),
    *sound(
        "state_shapes",
        """no_input_schema all_keys_optional some_keys_optional pydantic_constraints
        pydantic_validators pydantic_defaults returns_model dataclass_state bare_dict bare_list
        untyped_containers narrow_output rich_values mutates_own_copy""",
    ),
    *sound(
        "conversations",
        """shorthand_messages single_message removes_messages edits_by_id returns_history
        shared_with_subgraph parallel_messages message_list""",
    ),
    *sound(
        "reducers",
        """none_deletes empty_clears sentinel_overrides conflict_raises sliding_window
        dialog_stack latest_wins_in_turn same_write_in_parallel parallel_maximum parallel_any
        parallel_nothing_to_add union_handed_back equal_entries equal_increments
        accepts_item_or_list""",
    ),
    *sound(
        "control_flow",
        """map_reduce finishes_out_of_order command_routing command_sends list_of_commands
        empty_updates loop_over_input long_loop loop_by_command uneven_branches_joined
        join_fed_fully_or_not_at_all join_in_loop exclusive_branches_meet
        exclusive_parallel_writers runnable_nodes""",
    ),
    *sound(
        "subgraphs",
        """child_with_own_keys same_child_twice two_levels called_inside_node awaited_inside_node
        child_adds_only_its_own child_per_send handoff_to_parent""",
    ),
    *sound(
        "pauses",
        """breakpoint_before breakpoint_after one_question several_questions
        question_on_some_inputs effect_after_question effect_twice_on_purpose stays_paused
        question_in_subgraph effect_beside_question""",
        effects=["notify"],
    ),
    *sound("pauses", "validates_answer", effects=["notify"], answers=["approve"]),
    *sound(
        "surroundings",
        """uncompiled make_graph make_builder make_from_config reads_config uses_store
        remembers_across_runs writes_custom_stream prints watches_remaining_steps""",
    ),
    *sound("surroundings", "needs_stub", stubs={"fetch_weather": {"sky": "clear"}}),
    *sound("unrepeatable", "timestamps coarse_timestamps uuids random_routing module_counter"),
    *sound("refusals", "raises_value_error asserts raises_key_error refuses_beside_a_join"),
    *sound("refusals", "raises_own_error", inputs=[{"customer": "a cafe", "quantity": 12}]),
    *sound(
        "recent_features",
        """deferred_fan_in deferred_join overwrites overwrites_first parallel_questions
        handoff_from_subgraph_node""",
        current_only=True,
    ),
    *sound("recent_features", "runtime_context", current_only=True, context={"name": "library"}),
    agent("tool_loop", "sound"),
    agent("tool_loop", "first_call_only", "survives-model"),
    agent("tool_loop", "call_left_unanswered", "valid-history"),
    agent("approval_middleware", "sound", current_only=True),
    agent("approval_middleware", "tool_before_approval", "effects-once", current_only=True),
    agent("approval_by_hand", "sound", answers=["yes"]),
    agent("approval_by_hand", "tool_before_approval", "effects-once", answers=["yes"]),
    agent("map_reduce", "sound"),
    agent("map_reduce", "index_out_of_range", "survives-model"),
    agent("map_reduce", "optional_field_assumed", "survives-model"),
    agent("supervisor", "sound"),
    agent("supervisor", "unknown_route", "completes", examples=30),
    agent("summarising_chatbot", "sound"),
    agent("summarising_chatbot", "optional_field_assumed", "survives-model"),
    agent("react", "prebuilt", real_tools=["timetable"]),
    agent("react", "sound"),
    agent("react", "tool_call_assumed", "survives-model"),
    agent("streaming", "sound"),
    agent("streaming", "index_out_of_range", "survives-model"),
]
