"""Put the stand-ins in place for one audit, and take them away again."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from properties.audit.core import trouble
from properties.audit.core.options import Options
from properties.audit.core.process import Process
from properties.audit.core.run import Hooks
from properties.audit.core.simulator import Simulator
from properties.audit.stand_ins import (
    chance,
    chat_clients,
    clients,
    clock,
    crashes,
    debugger,
    downloads,
    drawings,
    files,
    http,
    instructions,
    mcp_servers,
    native_code,
    network,
    open_databases,
    open_handles,
    parsed_bodies,
    people,
    polling_threads,
    programs,
    questions,
    remote_graphs,
    retrieval,
    scheduler,
    services,
    tasks,
    threads,
    tools,
    variables,
)
from properties.compat.hypothesis import isolated_generation
from properties.compat.langchain.schemas import schemas_built_once
from properties.compat.langchain.signatures import signatures_read_once
from properties.isolation import inherited
from properties.isolation.guard import Guard


@dataclass(frozen=True)
class Host:
    """A process that has no other work. Its `own_folders` are written to for real."""

    scratch: Path
    own_folders: Sequence[Path]
    before_load: Callable[[], None]


@contextlib.contextmanager
def simulating(options: Options, host: Host | None = None) -> Iterator[Simulator]:
    with contextlib.ExitStack() as stack:
        if host:
            process = Process(Guard(options.timeout), host.scratch, True, host.own_folders)
        else:
            folder = tempfile.TemporaryDirectory(prefix="graphlaws-", ignore_cleanup_errors=True)
            process = Process(Guard(options.timeout), Path(stack.enter_context(folder)))
        simulator = Simulator(options, process)
        stack.enter_context(trouble.watched(process.guard))
        stack.callback(process.release)
        stack.callback(simulator.instrumenter.close)
        stack.enter_context(isolated_generation())
        stack.enter_context(schemas_built_once())
        stack.enter_context(signatures_read_once())
        for stand_in in _stand_ins(simulator):
            if isinstance(hooks := stack.enter_context(stand_in), Hooks):
                simulator.hooks.append(hooks)
        stack.callback(simulator.memory.reset)  # a calling program may go on to use it
        yield simulator


def _stand_ins(simulator: Simulator) -> Iterator[contextlib.AbstractContextManager[object]]:
    """A later one wraps an earlier one, so a node is seeded once its turn has come."""
    run = simulator.run
    if not run.options.allow_writes:
        yield files.installed(run)
    if not run.process.is_owned:
        yield open_databases.installed(run)
        yield open_handles.installed(run)
        if not (inherited.copy or run.options.allow_writes):
            yield polling_threads.installed(simulator.memory)
        # A fork has no other work, once what it has inherited is looked after.
        run.process.is_owned = inherited.copy is not None
    for module in (programs, native_code, variables, clock, services, http, people, questions):
        yield module.installed(run)
    if not run.options.allow_network:
        for module in (network, clients, retrieval, remote_graphs, mcp_servers):
            yield module.installed(run)
        yield downloads.installed()
    yield tools.installed(run, simulator.memory, simulator.instrumenter)
    for module in (chat_clients, chance, crashes, scheduler, threads, parsed_bodies, instructions):
        yield module.installed(run)
    yield tasks.installed(run)
    yield drawings.installed()
    yield debugger.installed()
