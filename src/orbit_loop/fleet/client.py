"""The user's side of a loop that is away: start it, bring its news home, and post a person's word to it."""

import asyncio
from collections.abc import Sequence

import msgspec
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from orbit_loop.contract import files
from orbit_loop.contract.folder import LoopFolder
from orbit_loop.core.errors import Refusal
from orbit_loop.core.text import one_line
from orbit_loop.fleet.connection import connect
from orbit_loop.fleet.shared_log import SharedLog, Ticket
from orbit_loop.fleet.workflow import TASK_QUEUE, LoopWorkflow
from orbit_loop.journal import away
from orbit_loop.journal.store import Listener, add_bodies, add_unless_present
from orbit_loop.runner.job import load_job
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.loops import Loop

_POLL_SECONDS = (0.3, 5)  # just after news, and at most


class Whereabouts(msgspec.Struct):
    address: str
    ticket: Ticket

    @property
    def workflow_id(self) -> str:
        return f"orbit-{self.ticket.loop}-{self.ticket.submission}"


async def start(client: Client, loop: Loop, where: Whereabouts) -> None:
    files.replace(away.marker(loop.records), msgspec.json.encode(where).decode())
    try:
        await client.start_workflow(
            LoopWorkflow.run,
            msgspec.json.encode(where.ticket).decode(),
            id=where.workflow_id,
            task_queue=TASK_QUEUE,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
    except RPCError as error:
        raise Refusal(f"Temporal did not take the loop: {one_line(error.message)}") from error


class Link:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._where = msgspec.json.decode(away.marker(loop.records).read_bytes(), type=Whereabouts)
        self._log = SharedLog(loop.repository, self._where.ticket)
        self._client: Client | None = None

    async def refresh(self) -> bool:
        """True while the loop is still away."""
        loop = self._loop
        self._client = self._client or await connect(self._where.address)
        is_away = await self._post_mail(
            self._client
        )  # first, so that nothing can be published after the fetch
        with away.syncing(loop.records):
            if not away.marker(loop.records).exists():
                return False  # another command has just brought it home
            with loop.open_journal() as journal:
                before, folder = journal.state.tip, LoopFolder(loop.folder, load_job(loop, {}).settings)
                journal.listeners.append(folder.project)
                batches = self._log.fetch()
                add_bodies(
                    loop.journal_file,
                    batches[0].after if batches else 0,
                    [body for each in batches for body in each.events],
                )
                for letter in () if is_away else away.letters(loop.records):
                    add_unless_present(loop.journal_file, letter.read_text())
                    letter.unlink()
                journal.catch_up()
                self._move_branch(before, journal.state.tip, {batch.branch for batch in batches})
                if not is_away:
                    folder.repair(journal.state, journal.replay())
                    away.marker(loop.records).unlink()
        return is_away

    async def follow(self, listeners: Sequence[Listener]) -> None:
        delay = _POLL_SECONDS[0]
        with self._loop.open_journal() as journal:
            journal.listeners += listeners
            is_away = True
            while is_away:
                await asyncio.sleep(delay)
                last = journal.state.at
                try:
                    is_away = await self.refresh()
                except Refusal:
                    continue  # the loop does not depend on this machine, so an outage is waited out
                journal.catch_up()
                delay = _POLL_SECONDS[0] if journal.state.at != last else min(delay * 1.2, _POLL_SECONDS[1])

    async def _post_mail(self, client: Client) -> bool:
        workflow = client.get_workflow_handle(self._where.workflow_id)
        try:
            for letter in away.letters(self._loop.records):
                await workflow.signal(LoopWorkflow.post, letter.read_text())
                letter.unlink(missing_ok=True)
            return (await workflow.describe()).status == WorkflowExecutionStatus.RUNNING
        except RPCError as error:
            # A server that is starting may not know the namespace yet.
            if error.status == RPCStatusCode.NOT_FOUND and "namespace" not in error.message.lower():
                return False
            raise Refusal(f"Temporal does not answer: {one_line(error.message)}") from error

    def _move_branch(self, before: str, tip: str, published: set[str]) -> None:
        """Unless the user has checked it out or committed on it: the next run deals with that."""
        branch = Branch(self._loop.repository, self._loop.name, self._loop.home)
        if (
            (now := branch.tip()) != tip
            and now in ("", before, *published)
            and not self._loop.repository.is_checked_out(branch.name)
        ):
            branch.move(tip, now)
