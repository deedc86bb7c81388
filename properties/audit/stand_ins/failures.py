"""Let a model, a tool or a service fail where the case says so, with an error of its own kind."""

from properties.audit.core import mishaps
from properties.audit.core.case import Site
from properties.audit.core.recording import Environment
from properties.audit.stand_ins.network import Blocked, BlockedForGood
from properties.compat.langchain.providers import Provider
from properties.compat.langgraph.trace import current_call

ENDLESS_RETRIES = "the graph kept asking a model that was down"

_MOST_RETRIES = 50


def of_model(environment: Environment, site: Site, provider: Provider) -> None:
    """An SDK that is called directly retries by itself, so only an outage gets through it."""
    recording, is_sdk = environment.recording, provider.model is None
    if not current_call.get():
        return
    kinds = [mishaps.OUTAGE] if is_sdk else [mishaps.RATE_LIMIT, mishaps.TIMEOUT, mishaps.OUTAGE]
    if not (mishap := recording.lasting(mishaps.OUTAGE) or recording.mishap(site, kinds)):
        return
    if mishap.error is None:
        makers = {mishaps.TIMEOUT: provider.timeout, mishaps.OUTAGE: provider.outage}
        make = makers.get(mishap.name, provider.rate_limit)
        mishap.error = Blocked("Connection refused") if is_sdk else make()
    mishap.times += 1
    if mishap.times > _MOST_RETRIES:
        recording.gave_up = ENDLESS_RETRIES
        raise BlockedForGood
    raise mishap.error.with_traceback(None)


def of_service(environment: Environment, name: str, *, has_status: bool = False) -> bool:
    """Raises for a refused connection, and returns whether the answer is a server's error."""
    recording = environment.recording
    if not current_call.get():
        return False
    environment.wait(name)
    kinds = [mishaps.UNREACHABLE, *[mishaps.SERVER_ERROR] * has_status]
    if mishap := recording.mishap(recording.next_site(f"call of {name}"), kinds):
        mishap.detail = f"from {name}"
        if mishap.name == mishaps.UNREACHABLE:
            mishap.error = Blocked("Connection refused")
            raise mishap.error
    return mishap is not None


def of_tool(environment: Environment, site: Site) -> None:
    """Only a stubbed tool is made to fail. One that runs meets the failures of its own calls."""
    if current_call.get() and (mishap := environment.recording.mishap(site, [mishaps.TOOL_ERROR])):
        mishap.error = ConnectionError("The tool failed.")
        raise mishap.error
