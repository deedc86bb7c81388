"""Part of `completes`: whose fault a crash is.

On a made-up value a crash is only a note, since the code may be refusing nonsense. It is a fault if
no value has a say in it: the values are drawn again, and no draw gets past the statement.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

from properties.audit import source, syntax
from properties.audit.core import callers
from properties.audit.core.case import INPUT, Case, input_of, is_input
from properties.audit.core.events import Answer, ModelCall, ToolCall
from properties.audit.core.failed_expression import operands_of
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Seen, Violation
from properties.audit.core.observations import Condition, Read
from properties.audit.core.runner import Rerun
from properties.audit.generate.json_form import to_json
from properties.audit.laws import advice, blanks, own_data, places, retyping
from properties.audit.laws.wording import capital, describe, show
from properties.compat.langgraph.trace import Call

_REDRAWS = 6
_KEEP_A_KEY_UNSET = (Cause("keys-declared"), Cause("once-per-run"), Cause("join-fires"))
_LATER_TURN = "The state still holds what earlier turns left in it. Allow for that, or reset it."
_MISCALLED = (
    "Make the call fit the function's parameters. LangGraph passes a node its state, and its "
    "config, store, writer or runtime only if name and annotation are the ones that it knows."
)
_SIGNATURE = re.compile(
    r"(\S+)\(\) (missing \d+ required|takes .* positional|got (an unexpected|multiple values))"
)
# Classes that give their subclasses no attributes which a stand-in could have kept from being set.
_PLAIN_BASES = ("builtins", "pydantic", "typing", "enum", "abc")


def about_crash(history: History) -> tuple[object, ...]:
    return "crash", syntax.anchor(history.location), type(history.error).__name__


def crash(history: History, error: BaseException, rerun: Rerun) -> Iterator[Violation]:
    call, real = history.crashed, history.case.real
    guessed_answer = history.has_guessed_answers or bool(history.edits)
    in_doubt = guessed_answer or history.after_stub or bool(history.service_calls)
    when = f"On a {'real' if real else 'generated'} input"
    if history.earlier:
        when = f"On turn {len(history.turns)} of a thread"
    if history.earlier and not (real or in_doubt or history.is_deliberate):
        alone = rerun(case=history.case.with_turns([history.trace.turn]), detailed=False)
        # A question that the model is not asked on a first turn gets a reply of its own.
        if real := alone.finished and _questions(history, call) <= _questions(alone, call):
            when += ", and not when that turn comes first"
    hint = (
        _LATER_TURN
        if history.earlier and real and not history.case.real
        else advice.on_crash(history)
    )
    miscalled = _is_miscalled(history, error)
    who = call.title if call else "the graph"
    violation = Violation(
        about=about_crash(history),
        message=f"{when}, {who} raised {describe(error)}",
        location=history.location,
        node=call.path if call else None,
        hint=_MISCALLED if miscalled else hint,
        demoted=(not real or in_doubt) and not (_is_unknown_name(error) or miscalled),
        follows=(Cause("survives-failure", call.path if call else None),)
        * is_refusal_of_a_tool(history),
    )
    yield violation
    if violation.demoted and _lacks_own_key(history, error, rerun):
        hint = f"Your own code chose the key {error.args[0]!r}. Add it to this table."
        yield replace(violation, hint=hint, demoted=False)
    elif violation.demoted and (flaw := _flaw(history, error)):
        yield replace(
            violation,
            message=f"{capital(who)} raises whenever a run gets here: {describe(error)}",
            hint=flaw,
            demoted=False,
            tentative=True,
            follows=_KEEP_A_KEY_UNSET if history.unset_key else (),
        )
    elif violation.demoted and (lookup := _lookup_of_a_blank(history, error, rerun)):
        record = show(blanks.key_of(lookup))
        yield replace(
            violation,
            message=f"{capital(who)} raises on the record {record} of your own data: "
            f"{describe(error)}",
            hint="Allow for the zero or the missing value in that record, or correct it.",
            demoted=False,
            tentative=True,
        )


def is_certain(found: Violation, history: History, rerun: Rerun, seen: Seen) -> bool:
    """Whether no run has got past the statement, and none does with other values."""
    error, call, statement = history.error, history.crashed, history.failed_statement
    assert error and call
    if lookup := _lookup_of_a_blank(history, error, rerun):
        return _is_the_records_fault(history, lookup, rerun, seen)
    if (read := _missed_read(history)) and read.lacking and not _is_state(read):
        # The user's own record lacks the key, so it does not matter that another has it.
        return rerun.memory.has_dict(read.lacking) and not _is_made_up(history, read)
    if history.unset_key and seen.space.code.is_worked_out_elsewhere(history.unset_key, call.path):
        return False  # other laws say why it was not written on this path
    if statement is None or statement in seen.passed or _missed_in_a_made_up_dict(history):
        return False
    if isinstance(error, ImportError | FileNotFoundError):
        # A branch may be meant for another machine, so the whole node has to fail.
        if any(call.title in other.got_past for other in seen.histories):
            return False
    elif not lacks_attribute(error) and retyping.may_come_of_a_guess(history, rerun, seen.space):
        return False
    return not any(
        statement in other.statements and not _is_alike(other, history)
        for other in map(rerun.other_case, _redrawn(history, seen))
    )


def is_refusal_of_a_tool(history: History) -> bool:
    """Whether the run ended in an error that a tool raised on purpose, for the model to read."""
    from_tool = history.error and any(call.raised is history.error for call in history.of(ToolCall))
    return bool(from_tool and history.of(ModelCall)) and history.is_deliberate


def callers_pass_unset_key(history: History) -> bool:
    """Whether the user's own callers pass the key that the run crashed for want of."""
    call, key = history.crashed, history.unset_key
    return bool(
        call and key and key in callers.keys_passed(call.shape, places.files_of(call.shape))
    )


def lacks_attribute(error: BaseException | None) -> bool:
    """Whether it names what a module, or a class of the user's own, does not have."""
    if not isinstance(error, AttributeError) or error.name is None:
        return False
    owner = error.obj if isinstance(error.obj, type) else type(error.obj)
    own, *bases = (
        source.is_own(source.file_of(cls)) or cls.__module__.startswith(_PLAIN_BASES)
        for cls in owner.__mro__
    )
    is_users = own and all(bases) and not owner.__module__.startswith(_PLAIN_BASES)
    return is_users or isinstance(error.obj, ModuleType)


def _flaw(history: History, error: BaseException) -> str:
    """What is wrong with the statement, if the error is of a kind that no value need cause."""
    if not history.crashed or history.is_deliberate:
        return ""
    if not source.is_own_line(history.location):
        return ""
    if lacks_attribute(error):
        return f"Define {getattr(error, 'name', '')!r}, or correct the name."
    if isinstance(error, ImportError):
        return advice.ON_IMPORT
    if isinstance(error, FileNotFoundError) and not _is_in_case(history, error.filename):
        return "Add the file or its folder, or correct the path, which starts where you run."
    if (read := _missed_read(history)) and not _is_state(read):
        return f"This record has no {read.key!r}. Add the key to it, or read it with .get()."
    if not source.is_raised_here(error):
        return ""
    if read:
        return f"The state never has {read.key!r} here. Correct the key, or write it first."
    if isinstance(error, KeyError) and not _is_in_case(history, *error.args[:1]):
        looked_up = (test.probe.line for test in history.conditions if test.operator == "in")
        is_lookup = source.number_at(history.location) in looked_up
        return "" if is_lookup else "Pass a value for that name, or correct it."
    # A None may be a key that callers pass, and that the audit left out.
    if history.failed_on_none:
        return ""
    if isinstance(error, AttributeError):
        return "Correct the name, or convert the value to a type that has it."
    if isinstance(error, TypeError) or history.failed_instruction.startswith("FORMAT_"):
        return "The types that meet in this statement do not fit. Convert the value first."
    return ""


def _lacks_own_key(history: History, error: BaseException, rerun: Rerun) -> bool:
    """Whether one of the user's tables lacks a key that their code chose, and no made-up value."""
    key = error.args[0] if type(error) is KeyError and error.args else None
    if not (isinstance(key, str) and source.is_raised_here(error)):
        return False
    if _is_in_case(history, key) or any(map(retyping.guesses_in, history.turns)):
        return False
    was_offered = any(said.is_choice and said.value == key for said in history.of(Answer))

    def is_own(table: dict[Any, Any]) -> bool:
        """The table for a pause's answers is often written within the node."""
        if rerun.memory.has_dict(table):
            return True
        written = (own_data.has_text(rerun, k) and not _is_in_case(history, k) for k in table)
        return was_offered and not history.unset_key and all(written)

    line = source.number_at(history.location)
    is_missed = any(
        (test.probe.line, test.operator, test.left.value) == (line, "in", key)
        and not (test.outcome or test.left.is_literal)
        and is_own(test.right.value)
        for test in history.conditions
        if isinstance(test.right.value, dict) and test.right.value
    )
    return is_missed and (was_offered or own_data.has_text(rerun, key))


def _lookup_of_a_blank(history: History, error: BaseException, rerun: Rerun) -> Condition | None:
    """An earlier run may have left a made-up value in the table, and a guess may be a None too."""
    if not (history.crashed and history.is_plain and source.is_raised_here(error)):
        return None
    if history.is_deliberate or history.others or retyping.guesses_in(history):
        return None
    return blanks.suspect(history, rerun)


def _is_the_records_fault(history: History, lookup: Condition, rerun: Rerun, seen: Seen) -> bool:
    """Whether another record gets past the statement, and this one does not with any values."""
    statement, start = history.failed_statement, history.start

    def gets_past(other: History) -> bool:
        return statement in other.statements and statement is not other.failed_statement

    if not any(map(gets_past, blanks.with_other_records(lookup, rerun))):
        return False
    without_zeros = replace(start, input=blanks.swapped(start.input, 0, 1))
    cases = [history.case.with_values({INPUT: without_zeros}), *_redrawn(history, seen)]
    others = itertools.chain(seen.histories, map(rerun.other_case, cases))
    return not any(gets_past(other) and blanks.finds_the_same(other, lookup) for other in others)


def _missed_read(history: History) -> Read | None:
    """The lookup of a fixed key that raised the run's error."""
    key = history.error.args[:1] if isinstance(history.error, KeyError) else ()
    line = source.number_at(history.location)
    missed = (read for read in reversed(history.reads) if read.lacking is not None)
    return next((read for read in missed if (read.key,) == key and read.probe.line == line), None)


def _is_state(read: Read) -> bool:
    return bool(read.call and read.call.was_given(read.lacking))


def _is_made_up(history: History, read: Read) -> bool:
    """Whether the input or an answer has each key of the dict that was read."""
    return all(_is_in_case(history, key) for key in read.lacking or ())


def _missed_in_a_made_up_dict(history: History) -> bool:
    """The code may build one from the case, as from a table's header, which could have the key."""
    call = history.crashed
    operands = operands_of(history) if isinstance(history.error, KeyError) else None
    return any(
        not operand or any(_is_in_case(history, key) for key in operand)
        for operand in operands or ()
        if isinstance(operand, dict | list) and not (call and call.was_given(operand))
    )


def _is_in_case(history: History, value: object = None) -> bool:
    """An answer that the code itself has offered is not the case's doing."""
    offered = {said.site for said in history.of(Answer) if said.is_choice and not said.guessed}
    values = [
        vars(each.value) if is_input(site) else each.value
        for site, each in history.case.decisions.items()
        if not (site in offered and isinstance(each.value, str))
    ]
    return str(value).casefold() in repr(to_json(values)).casefold()


def _is_unknown_name(error: BaseException) -> bool:
    """One within `eval` is a name in the text that was given to it."""
    return type(error) is NameError and source.is_raised_here(error)


def _is_alike(other: History, history: History) -> bool:
    return other.location == history.location and type(other.error) is type(history.error)


def _redrawn(history: History, seen: Seen) -> Iterator[Case]:
    """The case with other replies and answers, and then with each other value for an input key."""
    case, site = history.case, input_of(history.trace.turn)
    if drawn := [name for name in case.decisions if not is_input(name)][1:]:
        yield from (replace(case.without(*drawn), seed=seed) for seed in range(_REDRAWS))
    if not isinstance(given := history.start.input, dict):
        return
    others = [other.start.input for other in seen.histories if isinstance(other.start.input, dict)]
    for key in dict.fromkeys(key for other in others for key in other):
        values = {repr(other[key]): other[key] for other in others if key in other}
        for value in list(values.values())[-_REDRAWS // 2 :]:
            yield case.with_values({site: replace(history.start, input={**given, key: value})})


def _is_miscalled(history: History, error: BaseException) -> bool:
    """Whether a function of the user's got the wrong arguments, and no input had a say in that."""
    call = history.crashed
    if not (call and type(error) is TypeError and (named := _SIGNATURE.match(str(error)))):
        return False
    if not source.is_raised_here(error):
        own = (function.__qualname__ for function, _ in source.user_functions(call.runnable))
        return named[1] in own and not source.raised_at(error)
    callee = source.entries(error)[-1].tb_frame.f_globals.get(named[1].partition(".")[0])
    is_unpacked = history.failed_instruction == "CALL_FUNCTION_EX"
    return source.is_own(source.file_of(callee)) and not is_unpacked


def _questions(history: History, node: Call | None) -> set[str]:
    """What a model was asked for within that node."""
    within = f"{node.path}/" if node else "/"
    asked = (each for each in history.of(ModelCall) if f"{each.node}/".startswith(within))
    return {each.site.partition("/")[2] for each in asked}
