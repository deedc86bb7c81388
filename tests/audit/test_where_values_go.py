"""The laws on approvals, users, values and prompts each tell a faulty graph from its twin."""

import importlib

import pytest

from properties import replay
from tests.audit.support import brief, broken, current_only, in_this_process, only, quick, unshrunk
from tests.graphs.values.users import diary

SAMPLED = (
    *("an_answer_outlives_its_turn", "the_user_is_an_optional_setting", "a_setting_is_never_read"),
    *("a_middleware_replaces_the_instructions", "a_text_is_sent_twice"),
    *("a_cached_tool_keeps_its_first_table", "a_person_at_the_console_never_approves"),
)


def pair(name, law, says, *marks, **options):
    marks = [*marks, *[pytest.mark.bulk] * (not name.endswith(SAMPLED))]
    return pytest.param(name, law, says, options, marks=marks, id=name)


PAIRS = pytest.mark.parametrize(
    ("name", "law", "says", "options"),
    [
        pair(
            "approvals.only_the_first_call_is_looked_at",
            "approval-holds",
            "called alone",
            examples=24,
        ),
        pair("approvals.a_refused_call_is_made_again", "approval-holds", "same call again"),
        pair("approvals.a_helper_has_the_tool_too", "approval-holds", "node 'main/think' calls it"),
        pair(
            "approvals.an_answer_outlives_its_turn",
            "approval-holds",
            "of an earlier turn",
            effects=["transfer"],
        ),
        pair("users.the_namespace_lacks_the_user", "users-apart", "under ('diary',)"),
        pair("users.users_are_found_in_the_data", "users-apart", "under ('notes',)"),
        pair("users.the_user_is_an_optional_setting", "users-apart", "under ('diary',)"),
        pair("users.a_cached_tool_keeps_its_first_table", "users-apart", "keeps in memory"),
        pair("values.an_input_is_never_read", "value-used", "Nothing reads 'most_words'"),
        pair("values.a_setting_is_never_read", "value-used", "Nothing reads 'width'", current_only),
        pair("values.a_reply_is_thrown_away", "value-used", "the reply goes nowhere"),
        pair("values.the_first_draft_is_tried_again", "value-used", "not what is tried"),
        pair("values.the_system_prompt_is_for_one_turn", "value-used", "sends none"),
        pair(
            "values.a_middleware_replaces_the_instructions",
            "value-used",
            "Never promise",
            current_only,
        ),
        pair("prompts.a_text_is_sent_twice", "prompt-sound", "twice in one prompt: 'Guests check"),
        pair("values.one_node_overwrites_the_conversation", "value-used", "overwrites", turns=1),
        pair("prompts.a_message_is_added_twice", "prompt-sound", "twice in a row"),
        pair("prompts.a_template_is_not_filled_in", "prompt-sound", "{guest} as it stands"),
        pair("prompts.the_system_prompt_is_stored", "prompt-sound", "1, 2, then 3", turns=1),
        pair("repeats.a_person_at_the_console_never_approves", "loop-bounded", "at the console"),
        pair("repeats.a_persons_rounds_are_not_counted", "loop-bounded", "'rounds' stays at 0"),
        pair(
            "repeats.a_limit_starts_again_after_each_pause",
            "loop-bounded",
            "after each pause",
            current_only,
        ),
        pair("repeats.the_limit_is_on_another_count", "wired", "never chooses 'draft'"),
        pair("repeats.old_tool_calls_run_again", "effects-once", "more often than the model"),
        pair(
            "repeats.a_pending_action_is_not_cleared",
            "effects-once",
            "did not ask",
            effects=["book"],
        ),
    ],
)


def built(name, *, faulty):
    module, function = name.split(".")
    return getattr(importlib.import_module(f"tests.graphs.values.{module}"), function)(faulty)


@PAIRS
def test_the_faulty_graph_is_told_its_cause_and_its_case_passes_on_the_twin(
    name, law, says, options
):
    graph = built(name, faulty=True)
    result = unshrunk(graph, **options)
    assert set(broken(result)) == {law}, result.findings
    assert any(says in finding.message for finding in result.failures())
    with in_this_process():
        assert law in broken(replay(result, graph))
        assert not broken(replay(result, built(name, faulty=False)))


@pytest.mark.bulk
@pytest.mark.any_langgraph
@PAIRS
def test_the_twin_passes(name, law, says, options):
    result = quick(built(name, faulty=False), **{"examples": 16, **options})
    assert result.passed(), (result.findings, result.obstacles)


def test_a_store_that_all_share_is_no_leak_where_nothing_tells_users_apart():
    assert brief(diary(lambda state, settings: ("diary",)), later_turns=True).passed()

    def with_a_flag(state, settings):
        if settings.get("debug"):
            print(state)
        return ("diary",)

    assert brief(diary(with_a_flag), later_turns=True).passed()


def test_users_that_are_given_may_share_what_their_club_keeps():
    contexts = [{"member": "u-17"}, {"member": "u-52"}]
    name = "users.users_are_found_in_the_data"
    assert brief(built(name, faulty=False), contexts=contexts, later_turns=True).passed()
    leak = only(brief(built(name, faulty=True), contexts=contexts, later_turns=True), "users-apart")
    assert leak.context in contexts
    assert any("with the context" in step["text"] for step in leak.story)
