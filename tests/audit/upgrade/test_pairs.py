"""Each unsafe change is flagged by its law, for its reason, and no safe one is."""

import importlib

import pytest

from properties import audit_upgrade
from tests.audit.support import current_only
from tests.graphs.schemas import RENAMED

RESUMES, WORK, ANSWERS = "upgrade-resumes", "upgrade-keeps-work", "upgrade-keeps-answers"
UNSAFE = {
    "loan.waiting_node_renamed": (WORK, "there is no node 'decide' to wake", "as a forwarder"),
    "loan.approval_removed": (WORK, "it never runs 'grant'", "as a forwarder"),
    "loan.other_options": (ANSWERS, "does not offer", "Take the old answers too"),
    "loan.question_moved_back": (ANSWERS, "goes on unasked", "Keep the interrupt() in 'decide'"),
    "loan.key_renamed": (RESUMES, "KeyError: 'rating'", "Keep 'score' in the state"),
    "loan.key_renamed_in_silence": (WORK, "loses its stored 'score' = ", "Keep 'score'"),
    "loan.step_before_the_pause": (RESUMES, "KeyError: 'risk'", "read a new key with get()"),
    "loan.step_missed_in_silence": (WORK, "ends with 'granted' = 0", "new before its pause"),
    "parcel.literal_narrowed": (RESUMES, "or 'courier', not 'pigeon'", "keep a type wide"),
    "parcel.bound_added": (RESUMES, "less than or equal to 5", "keep a type wide"),
    "parcel.required_field": (RESUMES, "country: Field required", "give a new field a default"),
    "parcel.field_removed": (RESUMES, "keeps pausing", "Keep each old key"),
    "ticket.reply_has_more": (RESUMES, "KeyError: 'team'", "give a new field a default"),
    "diary.type_changed": (RESUMES, "The next turn of a finished thread crashes", "Let the new"),
    "diary.key_renamed": (WORK, "finished thread loses its stored 'visits'", "Keep 'visits'"),
    "diary.set_on_the_first_turn": (RESUMES, "KeyError: 'mood'", "with get()"),
    "release.inner_node_renamed": (WORK, "no node 'review/ask' to wake", "as a forwarder"),
    "release.subgraph_renamed": (WORK, "no node 'review' to wake", "as a forwarder"),
    "release.join_reordered": (WORK, "forgets that 'compile' has run", "Keep that edge"),
    "release.join_widened": (WORK, "never runs 'publish'", "Keep that edge"),
    "release.questions_swapped": (ANSWERS, "taken for the answer to 'Are the docs", "by position"),
    "release.question_put_first": (ANSWERS, "the answer to 'Shall we announce", "by position"),
    "release.first_question_dropped": (ANSWERS, "the answer to 'Are the docs", "by position"),
    "shop_agent.middleware_renamed": (WORK, "dropped with no error", "as a forwarder"),
    "shop_agent.tool_renamed": (WORK, "though there is 'give_back'", "a tool named 'refund'"),
    "shop_agent.argument_required": (WORK, "no longer takes those arguments", "a default"),
}
SAFE = {
    "loan": """old earlier_node_renamed later_node_renamed forwarder_kept other_sum reworded
        old_key_still_read step_after_the_pause step_that_nothing_needs step_made_up_for""",
    "parcel": "literal_widened number_widened field_with_default",
    "ticket": "new_field_has_a_fallback",
    "diary": "key_added node_renamed prompt_added history_trimmed",
    "release": "old question_put_last question_reworded step_added_at_the_end",
    "shop_agent": "argument_optional tool_added prompt_changed request_reworded middleware_added",
}
# On langgraph 0.2.60 a stored thread wakes whatever follows the node that ran last.
SAFE_ON_0_2 = "waiting_node_renamed approval_removed step_before_the_pause step_missed_in_silence"
if not RENAMED:
    SAFE["loan"] = SAFE["loan"].replace("earlier_node_renamed", SAFE_ON_0_2)
    UNSAFE["loan.earlier_node_renamed"] = (WORK, "what woke 'decide' is gone", "Keep the node")
ALL_SAFE = [f"{file}.{new}" for file in SAFE for new in SAFE[file].split()]
SAMPLED = """loan.other_options loan.question_moved_back loan.key_renamed_in_silence
    loan.step_missed_in_silence loan.forwarder_kept parcel.required_field parcel.literal_widened
    diary.type_changed release.inner_node_renamed release.join_reordered release.questions_swapped
    release.question_reworded shop_agent.tool_renamed""".split()  # noqa: SIM905
if not RENAMED:  # the bulk tests do not run there
    SAMPLED += [f"loan.{new}" for new in [*SAFE_ON_0_2.split(), "earlier_node_renamed"]]


def marked(names):
    for name in names:
        marks = [pytest.mark.bulk] * (name not in SAMPLED) + [current_only] * ("agent" in name)
        yield pytest.param(name, marks=marks)


def upgraded(name):
    file, new = name.split(".")
    module = importlib.import_module(f"tests.graphs.upgrades.{file}")
    examples = {"parcel": 12, "shop_agent": 4}.get(file, 2)
    turns = None if file == "diary" else 1
    return audit_upgrade(module.old, getattr(module, new), seed=1, examples=examples, turns=turns)


@pytest.mark.parametrize("name", [*marked(each for each in UNSAFE if each not in ALL_SAFE)])
def test_an_unsafe_change_is_flagged(name, unshrunk):
    law, what, mend = UNSAFE[name]
    [finding] = (each for each in upgraded(name).failures() if each.law == law)
    assert what in finding.message and mend in finding.hint
    assert finding.location.startswith(("tests/graphs/upgrades/", "tests/audit/upgrade/"))


@pytest.mark.parametrize("name", [*marked(ALL_SAFE)])
def test_a_safe_change_passes(name, unshrunk):
    result = upgraded(name)
    assert result.passed(), result.findings
    assert result.resumed and not result.nodes_not_reached
