"""Let a model, a tool or a service fail where the case says so, with an error of its own kind."""

from collections.abc import Callable

from properties.audit.core import faults
from properties.audit.core.case import Site
from properties.audit.core.recording import Recording
from properties.audit.core.run import Run
from properties.audit.stand_ins import waits
from properties.audit.stand_ins.network import Blocked, BlockedForGood
from properties.compat.langgraph.trace import current_call

ErrorMaker = Callable[[str], Exception]
"""Gives the error that a model's client raises for the fault of that name."""

ENDLESS_RETRIES = "the graph kept asking a model that was down"

_MOST_RETRIES = 50
# A fallback may be another provider's model. After that, the client's retries only take time.
_FRESH_ERRORS = 4


def of_model(run: Run, site: Site, error_for: ErrorMaker | None) -> None:
    """An SDK that is called directly has no `error_for`. Only an outage outlasts its retries."""
    recording = run.recording
    if not current_call.get():
        return
    kinds = [faults.RATE_LIMIT, faults.TIMEOUT, faults.OUTAGE] if error_for else [faults.OUTAGE]
    if not (fault := recording.lasting(faults.OUTAGE) or recording.fault(site, kinds)):
        return
    if fault.error is None or (error_for and fault.times < _FRESH_ERRORS):
        fault.error = error_for(fault.name) if error_for else Blocked("Connection refused")
    fault.times += 1
    if fault.times > _MOST_RETRIES:
        recording.gave_up = ENDLESS_RETRIES
        raise BlockedForGood
    raise fault.error.with_traceback(None)


def of_service(run: Run, name: str, *, has_status: bool = False) -> bool:
    """Raises for a refused connection, and returns whether the answer is a server's error."""
    recording = run.recording
    if not current_call.get():
        return False
    waits.wait(run, name)
    kinds = [faults.UNREACHABLE, *[faults.SERVER_ERROR] * has_status]
    if fault := recording.fault(recording.next_site(f"call of {name}"), kinds):
        fault.detail = f"from {name}"
        if fault.name == faults.UNREACHABLE:
            fault.error = Blocked("Connection refused")
            raise fault.error
    return fault is not None


def of_tool(recording: Recording, site: Site) -> None:
    """Only a stubbed tool is made to fail. One that runs meets the failures of its own calls."""
    if current_call.get() and (fault := recording.fault(site, [faults.TOOL_ERROR])):
        fault.error = ConnectionError("The tool failed.")
        raise fault.error
