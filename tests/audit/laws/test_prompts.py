"""`prompt-sound` and `valid-history`."""

from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph import MessagesState

from properties.audit.core.events import Refusal, StoreUse
from properties.audit.core.faults import STOP
from properties.audit.laws.conversation import valid_history
from properties.audit.laws.prompts import prompt_sound
from properties.compat.langchain.providers import Provider
from tests.audit.laws.histories import (
    Rerun,
    Turn,
    calling,
    graph,
    keeps,
    keys,
    level,
    only,
    seen,
)

RULES = (
    "Guests check in after three and leave by ten. Dogs may stay in the garden rooms only, and "
    "breakfast ends at nine."
)
INN = graph(keys(guest=str, notes=list), "reply")
TWICE = f"Be brief. <rules>{RULES}</rules> Mind them: {RULES} Now answer."


def asking(input=None, **more):
    return Turn(INN, input, **more).node("reply")


def names_the_rules(state):
    return RULES


def names_the_whole_prompt(state):
    return TWICE


@pytest.mark.parametrize(
    ("turn", "own"),
    [
        (asking().model(TWICE), [names_the_rules]),
        (asking({"notes": [RULES]}).model(TWICE), []),
        (asking(context={"rules": RULES}).model(TWICE), []),
        (asking().event(StoreUse, "get", (), "rules", {"text": RULES}, {}).model(TWICE), []),
        (asking().tool("read_rules", result=RULES).model(TWICE), []),
        (asking().model([("system", RULES), ("user", f"{RULES} Now answer.")]), []),
    ],
    ids=["a variable", "the state", "the context", "the store", "a tool's result", "a message"],
)
def test_one_value_that_is_sent_twice(turn, own):
    found = only(prompt_sound, turn.end(), Rerun(own=own))
    assert level(found) == "alarm"
    assert found.message == f"Node 'reply' sends the model this text twice in one prompt: {RULES!r}"


def test_words_that_their_author_wrote_twice():
    assert keeps(prompt_sound, asking().model(TWICE).end(), Rerun(own=[names_the_whole_prompt]))


@pytest.mark.parametrize(
    "turn",
    [
        asking({"notes": [RULES]}).model(f"Be brief. {RULES}"),
        asking({"notes": [RULES]}).model(f"{TWICE} {RULES}"),
        asking({"notes": ["Be brief."]}).model(f"Be brief. {TWICE}"),
        asking({"notes": [RULES]}).model(TWICE, reply=RULES),
    ],
    ids=["once", "with each of several items", "a short text", "generated replies are alike"],
)
def test_a_value_that_is_not_doubled(turn):
    assert keeps(prompt_sound, turn.end())


def test_an_instruction_at_both_ends_is_hardening():
    history = asking({"notes": [RULES]}).model(f"{RULES} Now answer. {RULES}").end()
    assert level(only(prompt_sound, history)) == "hardening"


def test_a_text_has_to_be_twice_in_every_run():
    history, once = (asking({"notes": [RULES]}).model(text).end() for text in (TWICE, RULES))
    found = only(prompt_sound, history)
    assert prompt_sound.confirm(found, history, Rerun(), seen(history, asking().end()))
    assert not prompt_sound.confirm(found, history, Rerun(), seen(history, once))


REMINDER = "Keep it under fifty words."


def test_a_message_twice_in_a_row():
    assert only(prompt_sound, asking().model([REMINDER, REMINDER]).end()).message == (
        f"Node 'reply' sends the model the message {REMINDER!r} twice in a row."
    )


def test_a_message_that_a_retry_or_the_caller_repeats():
    assert keeps(prompt_sound, asking().model([REMINDER]).model([REMINDER, REMINDER]).end())
    assert keeps(prompt_sound, asking({"guest": REMINDER}).model([REMINDER, REMINDER]).end())
    assert keeps(prompt_sound, asking().model([REMINDER, "Go on."]).end())


@pytest.mark.parametrize("placeholder", ["{guest}", "{state['guest']}", "{state.guest}"])
def test_a_template_that_is_not_filled_in(placeholder):
    assert only(
        prompt_sound, asking({"guest": "Ann"}).model(f"Dear {placeholder}").end()
    ).message == (
        f"Node 'reply' sends the model {placeholder} as it stands, and the value of 'guest' is "
        "nowhere in the prompt."
    )


@pytest.mark.parametrize("prompt", ["Write {guest} for Ann.", "Dear {{guest}}", "Dear {stranger}"])
def test_a_placeholder_that_is_shown_on_purpose(prompt):
    assert keeps(prompt_sound, asking({"guest": "Ann"}).model(prompt).end())


def polishing(*systems, input=None):
    turn = Turn(INN, input)
    for system in systems:
        turn.node("reply").model([("system", line) for line in system])
    return turn.end()


def test_a_system_prompt_that_piles_up():
    assert only(prompt_sound, polishing([REMINDER], [REMINDER] * 2, [REMINDER] * 3)).message == (
        f"Each prompt of node 'reply' has one more copy of the system prompt {REMINDER!r}: 1, 2, "
        "then 3."
    )


def test_a_system_prompt_that_stays_or_gains_other_lines():
    assert keeps(prompt_sound, polishing(*[[REMINDER]] * 3))
    assert keeps(prompt_sound, polishing([REMINDER], [REMINDER, "One."], [REMINDER, "One. Two."]))


def test_both_laws_need_a_model():
    assert prompt_sound.skip_reason(seen(asking().end())) == "No chat model was called."
    assert valid_history.skip_reason(seen(asking().model().end())) is None


CHAT = graph(MessagesState, "trim", "agent")
CALL, RESULT = calling("look"), ToolMessage("Found.", tool_call_id="call 1", name="look")
CUT_OFF = AIMessage("", invalid_tool_calls=[{"name": "look", "args": "{", "id": "1", "error": ""}])
AS_BLOCK = HumanMessage([{"type": "tool_result", "tool_use_id": "call 1", "content": "Found."}])


def sending(prompt, input=None, **request):
    return Turn(CHAT, input).node("agent").model(prompt, **request).end()


@pytest.mark.parametrize("prompt", [["Hi", CALL, RESULT], ["Hi", CALL, AS_BLOCK], ["Hi"]])
def test_each_call_has_its_result(prompt):
    assert keeps(valid_history, sending(prompt))


@pytest.mark.parametrize(
    ("prompt", "flaw", "expected"),
    [
        (["Hi", CALL], "a call of 'look' with no result straight after it", "alarm"),
        ([CALL, "Hi", RESULT], "a call of 'look' with no result straight after it", "alarm"),
        ([RESULT], "a result of 'look' with no call before it", "alarm"),
        ([CALL, RESULT, RESULT], "two results for one call of 'look'", "alarm"),
        ([CUT_OFF, "Hi"], "a cut-off call of 'look' with no result straight after it", "hardening"),
    ],
)
def test_a_call_and_its_result_are_apart(prompt, flaw, expected):
    found = only(valid_history, sending(prompt))
    assert level(found) == expected
    assert found.message.startswith(f"Node 'agent' sent the model {flaw}. Providers refuse")


def test_what_came_with_the_input_is_not_the_graphs_doing():
    assert keeps(valid_history, sending([RESULT], {"messages": [RESULT]}))


def test_ollama_takes_a_result_with_no_call():
    history = sending([RESULT], provider=Provider(maker="Ollama"))
    assert level(only(valid_history, history)) == "hardening"


def test_the_node_that_removed_the_call_is_named():
    turn = Turn(CHAT, {"messages": [HumanMessage("Hi", id="1")]})
    turn.node("trim", {"messages": [RemoveMessage(id="1")]}).node("agent").model([RESULT])
    assert only(valid_history, turn.end()).node == "trim"


def test_a_call_that_a_stopped_turn_left_open_is_hardening():
    stopped = Turn(CHAT).node("agent", {"messages": [CALL]}).fault(STOP).end(abandoned=True)
    found = only(valid_history, Turn(CHAT, after=stopped).node("agent").model([CALL, "Hi"]).end())
    assert level(found) == "hardening"
    assert found.message.startswith("After a turn that did not finish, node 'agent' sent")


def test_a_prebuilt_agent_finds_an_open_call_by_itself():
    error = ValueError("Found tool_calls that do not have a corresponding ToolMessage.")
    found = only(valid_history, Turn(CHAT).node("agent", raises=error).end())
    assert "a call of a tool with no result" in found.message


def test_a_marker_that_was_stored_as_a_message():
    assert (
        "sent the model a RemoveMessage"
        in only(valid_history, sending([RemoveMessage(id="1")])).message
    )


ANTHROPIC = Provider(SimpleNamespace(model="claude-3-haiku"), "Anthropic")


def test_a_prompt_that_one_provider_refuses():
    prompt = [("system", "Be kind.")]
    assert only(valid_history, sending(prompt, provider=ANTHROPIC)).message == (
        "Node 'agent' sent a prompt that Anthropic refuses: it has only system messages."
    )
    assert keeps(valid_history, sending(prompt, provider=Provider(maker="OpenAI")))


@pytest.mark.parametrize(("is_certain", "expected"), [(True, "alarm"), (False, "note")])
def test_a_call_that_the_client_refuses(is_certain, expected):
    history = sending("Hi", provider=ANTHROPIC, refusal=Refusal("No such option.", is_certain))
    found = only(valid_history, history)
    assert level(found) == expected and found.message.endswith("client refuses: No such option.")


def test_a_message_that_is_empty_in_every_run():
    history, full = (sending(text, provider=ANTHROPIC) for text in ("", "Hi"))
    found = only(valid_history, history)
    assert "an empty message of the user's, which Anthropic refuses" in found.message
    assert valid_history.confirm(found, history, Rerun(), seen(*[history] * 3))
    assert not valid_history.confirm(found, history, Rerun(), seen(history))
    assert not valid_history.confirm(found, history, Rerun(), seen(history, history, full))


def test_a_message_that_is_empty_as_the_input_was():
    assert keeps(valid_history, sending("", {"messages": [HumanMessage("")]}, provider=ANTHROPIC))
