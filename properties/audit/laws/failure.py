"""`survives-failure`: a crash loses nothing, and an error is handled or passed on, not hidden."""

import json
from collections.abc import Iterator

from pydantic import ValidationError

from properties.audit import flows, source
from properties.audit.core import faults
from properties.audit.core.events import InjectedFault, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Violation, law
from properties.audit.core.runner import Rerun
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.laws import places
from properties.audit.laws.comparison import keys_among, steady_differences, symptom
from properties.audit.laws.crashes import about_crash, callers_pass_unset_key, is_refusal_of_a_tool
from properties.audit.laws.wording import capital, describe, listed
from properties.audit.stand_ins.failures import ENDLESS_RETRIES
from properties.compat.langgraph import storage
from properties.compat.langgraph.error_texts import refuses_open_calls
from properties.compat.langgraph.shape import updates_in
from properties.compat.langgraph.supersteps import is_endless
from properties.compat.langgraph.trace import Call

# Nobody raises these on purpose.
_SLIPS = (LookupError, AttributeError, TypeError, NameError, ValidationError, json.JSONDecodeError)


@law(
    "survives-failure",
    "fault",
    "Have the handler write all that the nodes after it read, or route past them.",
    faults=faults.FAILURES | faults.ABANDONED | {faults.CRASH},
)
def survives_failure(history: History, rerun: Rerun) -> Iterator[Violation]:
    if is_refusal_of_a_tool(history) and history.crashed:
        yield _unhandled(history.crashed, _failed_tools(history))
    elif history.faults:
        yield from _after_a_fault(history, rerun)


def _after_a_fault(history: History, rerun: Rerun) -> Iterator[Violation]:
    fault, error = history.faults[-1], history.error
    if fault.name == faults.CRASH:
        yield from _lost_in_crash(history, rerun, fault)
    elif history.undecided == ENDLESS_RETRIES or (fault.times > 5 and is_endless(error)):
        yield _noted(fault, "forever", f"{_who(fault)} keeps asking a model that is down.")
    elif history.undecided:
        return
    elif error and _is_slip(history, fault):
        call = history.crashed
        who = call.title if call else "the run"
        yield Violation(
            about=about_crash(history),
            message=f"After {_told(fault)}, {who} raised {describe(error)}",
            location=history.location,
            node=call.path if call else None,
            hardening=callers_pass_unset_key(history) or None,
            demoted=history.after_stub and _went_on_guessing(history, fault),
        )
    elif history.fatal_fault and fault.call and (tools := _failed_tools(history)):
        yield _unhandled(fault.call, tools)
    elif history.finished and fault in history.events and _vanishes(history, fault, rerun):
        yield _noted(
            fault,
            "hidden",
            f"{_who(fault)} catches {fault.name}, and the run ends with no sign of it.",
            "Catch only the errors that the handler is meant for, and record those in the state.",
        )


def _unhandled(call: Call, tools: list[str]) -> Violation:
    which = f"the tool {listed(tools[:1])}" if tools else "a tool"
    return Violation(
        about=("unhandled", call.path),
        message=f"An error in {which} ends the run, though the model could go on.",
        location=places.around(call),
        node=call.path,
        hint="Turn a tool's error into a ToolMessage: handle_tool_errors, or a wrap_tool_call.",
        hardening=True,
    )


def _lost_in_crash(history: History, rerun: Rerun, crash: InjectedFault) -> Iterator[Violation]:
    def straight() -> History:
        return rerun(calm=True, detailed=False)

    def resumed() -> History:
        return rerun(detailed=False)

    usual = straight()
    if not usual.finished or history.undecided or history.stuck:
        return
    parts, _ = steady_differences(usual, history, straight, resumed, thorough=rerun.thorough)
    if parts and not (storage.FORGETS_NONE and None in map(usual.final.get, usual.final)):
        last = history.crashed or history.trace.calls[-1]
        outlives = history.options.served or storage.is_durable(history.graph.graph)
        yield Violation(
            about=("resume",),
            message=f"If the process dies {crash.detail} and another resumes the thread, "
            f"{symptom(usual, history, parts)}",
            location=history.location or places.around(last),
            node=history.crashed.path if history.crashed else None,
            key=next(iter(keys_among(parts)), None),
            hint="Keep all that later nodes rely on in the state. A new process has none of the "
            "old one's variables.",
            hardening=not outlives or None,
            follows=tuple(map(Cause, ("resume-equivalent", "replay", "reducer-pure", "storable"))),
        )


def _is_slip(history: History, fault: InjectedFault) -> bool:
    """To stumble over a server's error page, with no handler, is just to pass the failure on."""
    error, call = history.error, history.crashed
    if not isinstance(error, _SLIPS) or error is fault.error or refuses_open_calls(error):
        return False
    if history.is_deliberate:
        return False
    unhandled = call is fault.call and not error.__context__
    stumbled = unhandled or isinstance(error, json.JSONDecodeError)
    return not (fault.name == faults.SERVER_ERROR and stumbled)


def _went_on_guessing(history: History, fault: InjectedFault) -> bool:
    later = history.events[history.events.index(fault) :] if fault in history.events else None
    return later is None or any(each in later for each in history.guessed)


def _failed_tools(history: History) -> list[str]:
    called = {call["name"] for each in history.of(ModelCall) for call in each.reply.tool_calls}
    return [each.name for each in history.of(ToolCall) if each.error and each.name in called]


def _vanishes(history: History, fault: InjectedFault, rerun: Rerun) -> bool:
    """Whether the user's code catches the failure, and neither reports it nor tries again.

    A call in the handler may report it, and so may a value that a run without it does not write.
    """
    if not fault.call or fault.name == faults.OUTAGE or not _is_caught_in_silence(history, fault):
        return False
    later = history.trace.calls[history.trace.calls.index(fault.call) + 1 :]
    if any(call.path == fault.node and not call.router for call in later):
        return False
    written = _written_by(history, fault.node)
    usual = " ".join(_written_by(rerun(calm=True, detailed=False), fault.node)) if written else ""
    return all(value in usual for value in written)


def _written_by(history: History, node: str) -> list[str]:
    """The texts, numbers and switches that a node wrote, without those that are empty."""
    calls = history.trace.node_calls(node)
    updates = [update for call in calls for update in updates_in(call.returned)]
    return [str(value) for value in scalars_in(to_json(updates, whole=True)) if value]


def _is_caught_in_silence(history: History, fault: InjectedFault) -> bool:
    """Whether the user's code had the error in hand, and the node got no answer otherwise."""
    caught = fault.error.__traceback__ if fault.error else None
    if not (caught and fault.call):
        return False
    if not source.is_own(file := caught.tb_frame.f_code.co_filename):
        return flows.gathers_in_silence(fault.call.runnable)
    later = history.events[history.events.index(fault) + 1 :]
    if any(each.call is fault.call and not getattr(each, "error", None) for each in later):
        return False
    return flows.handles_in_silence(file, caught.tb_lineno)


def _noted(fault: InjectedFault, what: str, message: str, hint: str = "") -> Violation:
    return Violation(
        about=(what, fault.node),
        message=message,
        location=places.around(fault.call),
        node=fault.node,
        hint=hint or "Count the tries, and give up at a limit.",
        hardening=True,
    )


def _who(fault: InjectedFault) -> str:
    return capital(fault.call.title) if fault.call else "The graph"


def _told(fault: InjectedFault) -> str:
    if fault.name in faults.ABANDONED:
        return "a turn that did not finish"
    return f"{fault.name} in {fault.call.title}" if fault.call else fault.name
