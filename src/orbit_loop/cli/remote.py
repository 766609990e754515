"""`orbit run --temporal`. This module needs the extra “temporal”."""

import asyncio
import sys
from collections.abc import Callable, Sequence

from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.core.errors import RemoteError
from orbit_loop.core.state import State
from orbit_loop.fleet import client
from orbit_loop.fleet.client import RemoteLoop
from orbit_loop.fleet.connection import connect
from orbit_loop.fleet.submission import submit
from orbit_loop.journal import lock, outbox
from orbit_loop.journal.store import Journal
from orbit_loop.recipes import recipe_for
from orbit_loop.runner.job import load_job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.start import is_done, require_valid
from orbit_loop.views.progress import limits_of
from orbit_loop.views.terminal import say
from orbit_loop.workspace.loops import Loop, remember_location


def sync(loop: Loop) -> None:
    asyncio.run(RemoteLoop(loop).refresh())


def run_remotely(
    loop: Loop,
    overrides: CliOverrides,
    address: str,
    observers: Sequence[Observer],
    prepare: Callable[[], None],
    *,
    detach: bool,
) -> State:

    if not outbox.is_remote(loop.records):
        asyncio.run(_submit(loop, overrides, address, observers, prepare))
    elif overrides:
        say(
            f"{loop.name} is on a worker already, with the settings that it was started with.",
            "warning",
            err=True,
        )
    if outbox.is_remote(loop.records):
        if detach:
            say(f"{loop.name} continues on a worker.\nNext: orbit logs {loop.name} -f", err=True)
            sys.exit(0)
        try:
            asyncio.run(RemoteLoop(loop).follow([observer.event for observer in observers]))
        except KeyboardInterrupt:
            say(f"\n{loop.name} continues on its worker.\nTo end it: orbit stop {loop.name}", err=True)
            raise
    return _finish_locally(loop, overrides, observers)


def _finish_locally(loop: Loop, overrides: CliOverrides, observers: Sequence[Observer]) -> State:
    """Do on this machine what follows a run, such as a merge, now that no worker has the loop."""
    with lock.hold(loop.records), loop.open_journal() as journal:
        job = load_job(loop, overrides)
        journal.listeners.append(LoopFolder(loop.folder, job.settings).project)
        journal.listeners += [observer.event for observer in observers]
        state = journal.state
        if state.stop and state.status.needs_a_person and not state.calls_started:
            raise RemoteError(state.stop.detail)  # the worker refused it before any spend
        for observer in observers:
            observer.stopped(job, journal)
        return journal.state


async def _submit(
    loop: Loop,
    overrides: CliOverrides,
    address: str,
    observers: Sequence[Observer],
    prepare: Callable[[], None],
) -> None:

    with lock.hold(loop.records):
        prepare()
        job = load_job(loop, overrides)
        require_valid(job)
        recipe_for(job)  # refuse here what the worker would refuse
        for observer in observers:
            observer.vet(job)
        if is_done(job, loop.state()):
            return
        connection = await connect(address)
        loop.make_folder()
        remember_location(loop)
        with Journal(loop.journal_file) as journal:
            journal.listeners.append(LoopFolder(loop.folder, job.settings).project)
            ticket = submit(job, journal)
        await client.start(connection, loop, client.RemoteLocation(address, ticket))
    say(f"Handed {loop.name} to {address}. It starts when a worker is free.", "heading", err=True)
    say(f"  Limits:   {', '.join(limits_of(job))}", err=True)
