"""The user's side of a loop that is away: start it, bring its news home, and post a person's word to it."""

import asyncio
import time
from collections.abc import Sequence

import msgspec
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from orbit_loop.artifacts import files
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Noted
from orbit_loop.core.takeover import write_off
from orbit_loop.core.text import one_line
from orbit_loop.fleet.connection import connect
from orbit_loop.fleet.shared_log import CLIENT, Batch, SharedLog, Ticket
from orbit_loop.fleet.workflow import TASK_QUEUE, LoopWorkflow
from orbit_loop.journal import outbox
from orbit_loop.journal.store import Journal, Listener, add_bodies, add_unless_present
from orbit_loop.runner.job import load_job
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.loops import Loop

_POLL_SECONDS = (0.3, 5)  # just after news, and at most
_QUIET_ATTEMPTS = 3  # a takeover or two is no news


class RemoteLocation(msgspec.Struct):
    address: str
    ticket: Ticket
    namespace: str = ""  # in any other, the workflow would seem to have ended

    @property
    def workflow_id(self) -> str:
        return f"orbit-{self.ticket.loop}-{self.ticket.submission}"


async def start(client: Client, loop: Loop, where: RemoteLocation) -> None:
    where = msgspec.structs.replace(where, namespace=client.namespace)
    # Under the lock, or another command could see the marker with no workflow, and bring the loop home.
    with outbox.syncing(loop.records):
        files.replace(outbox.marker(loop.records), msgspec.json.encode(where).decode())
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


class RemoteLoop:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._marker = loop, outbox.marker(loop.records)
        self._marked = self._marker.read_text(encoding="utf-8")
        self._where = msgspec.json.decode(self._marked, type=RemoteLocation)
        self._log = SharedLog(loop.repository, self._where.ticket)
        self._client: Client | None = None
        self._last_batch: Batch | None = None
        self._obstacle = ""  # why workers keep giving the loop up

    async def refresh(self) -> bool:
        """True while the loop is still away."""
        loop = self._loop
        self._client = self._client or await connect(self._where.address, self._where.namespace)
        with outbox.syncing(loop.records):
            if files.read(self._marker) != self._marked:
                return False  # another command has brought it home, and may have sent it off again
            is_away = await self._post_mail(self._client)  # first, so that the fetch has the last batch
            with loop.open_journal() as journal:
                folder = LoopFolder(loop.folder, load_job(loop, {}).settings)
                journal.listeners.append(folder.project)
                self._take_news(journal)
                if not is_away:
                    self._bring_home(journal)
                    folder.repair(journal.state, journal.replay())
                    self._marker.unlink()
        return is_away

    async def follow(self, listeners: Sequence[Listener]) -> None:
        delay = _POLL_SECONDS[0]
        with self._loop.open_journal() as journal:
            journal.listeners += listeners
            is_away, told = True, ""
            while is_away:
                await asyncio.sleep(delay)
                last = journal.state.at
                try:
                    is_away = await self.refresh()
                except Refusal:
                    continue  # the loop does not depend on this machine, so an outage is waited out
                journal.catch_up()
                if self._obstacle and self._obstacle != told:
                    told = self._obstacle
                    for listener in listeners:
                        listener(Noted(told, at=time.time()), journal.state)
                delay = _POLL_SECONDS[0] if journal.state.at != last else min(delay * 1.2, _POLL_SECONDS[1])

    def _take_news(self, journal: Journal) -> None:
        before, batches = journal.state.tip, self._log.fetch()
        if batches:
            self._last_batch = batches[-1]
            bodies = [body for batch in batches for body in batch.events]
            add_bodies(self._loop.journal_file, batches[0].after, bodies)
        journal.catch_up()
        self._move_branch(before, journal.state.tip, {batch.branch for batch in batches})

    def _bring_home(self, journal: Journal) -> None:
        last, submission = self._last_batch, self._where.ticket.submission
        if last and last.finished != submission:
            # The workflow was ended from outside, or never began. This claim shuts out a worker that has it.
            self._log.append(Batch(last.end, [], CLIENT, last.branch, finished=submission), ())
        for event in write_off(journal.state):
            journal.append(event)
        for letter in outbox.messages(self._loop.records):
            add_unless_present(self._loop.journal_file, letter.read_text())
            letter.unlink()
        journal.catch_up()

    async def _post_mail(self, client: Client) -> bool:
        workflow = client.get_workflow_handle(self._where.workflow_id)
        try:
            for letter in outbox.messages(self._loop.records):
                await workflow.signal(LoopWorkflow.post, letter.read_text())
                letter.unlink(missing_ok=True)
            description = await workflow.describe()
        except RPCError as error:
            # A server that is starting may not know the namespace yet.
            if error.status == RPCStatusCode.NOT_FOUND and "namespace" not in error.message.lower():
                return False
            raise Refusal(f"Temporal does not answer: {one_line(error.message)}") from error
        for activity in description.raw_description.pending_activities:
            if activity.attempt > _QUIET_ATTEMPTS:
                self._obstacle = (
                    f"Workers keep giving this loop up: {one_line(activity.last_failure.message, 400)}. "
                    f"To bring it home: temporal workflow terminate -w {self._where.workflow_id}"
                )
        return description.status == WorkflowExecutionStatus.RUNNING

    def _move_branch(self, before: str, tip: str, published: set[str]) -> None:
        """Unless the user has checked it out or committed on it: the next run deals with that."""
        branch = Branch(self._loop.repository, self._loop.name, self._loop.home)
        if (
            (now := branch.tip()) != tip
            and now in ("", before, *published)
            and not self._loop.repository.is_checked_out(branch.name)
        ):
            branch.move(tip, now)
