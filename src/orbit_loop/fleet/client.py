"""The user's side of a remote loop: start it, fetch its events, and send it the user's messages."""

import asyncio
import time
from collections.abc import Sequence

import msgspec
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from orbit_loop.artifacts import files
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.core.errors import Refusal, RemoteError
from orbit_loop.core.events import Noted
from orbit_loop.core.takeover import write_off
from orbit_loop.core.text import one_line
from orbit_loop.fleet.connection import connect
from orbit_loop.fleet.shared_log import CLIENT, Batch, SharedLog, Ticket, events_of
from orbit_loop.fleet.workflow import TASK_QUEUE, LoopWorkflow
from orbit_loop.journal import outbox
from orbit_loop.journal.store import Journal, Listener, add_bodies, add_unless_present
from orbit_loop.runner.job import load_job
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.loops import Loop

_MIN_POLL_SECONDS = 0.3  # just after a new event
_MAX_POLL_SECONDS = 5
_QUIET_ATTEMPTS = 3  # a takeover or two is not worth a warning


class RemoteLocation(msgspec.Struct):
    address: str
    ticket: Ticket
    namespace: str = ""  # in another namespace, the workflow would seem to have ended

    @property
    def workflow_id(self) -> str:
        return f"orbit-{self.ticket.loop}-{self.ticket.submission}"


async def start(client: Client, loop: Loop, location: RemoteLocation) -> None:
    location = msgspec.structs.replace(location, namespace=client.namespace)
    # Under the lock, or another command could see the marker with no workflow, and take the loop back.
    with outbox.syncing(loop.records):
        files.replace(outbox.marker(loop.records), msgspec.json.encode(location).decode())
        try:
            await client.start_workflow(
                LoopWorkflow.run,
                msgspec.json.encode(location.ticket).decode(),
                id=location.workflow_id,
                task_queue=TASK_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
        except RPCError as error:
            raise RemoteError(f"Temporal did not take the loop: {one_line(error.message)}") from error


class RemoteLoop:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._marker = outbox.marker(loop.records)
        self._marker_text = self._marker.read_text(encoding="utf-8")
        self._location = msgspec.json.decode(self._marker_text, type=RemoteLocation)
        self._log = SharedLog(loop.repository, self._location.ticket)
        self._client: Client | None = None
        self._last_batch: Batch | None = None
        self._warning = ""  # why workers keep giving the loop up

    async def refresh(self) -> bool:
        """Send the outbox and fetch new events. Return whether the loop is still remote."""
        loop = self._loop
        if self._client is None:
            self._client = await connect(self._location.address, self._location.namespace)
        with outbox.syncing(loop.records):
            if files.read(self._marker) != self._marker_text:
                return False  # another command has taken the loop back, and may have submitted it again
            # Ask before the fetch, so that the fetch has the last batch of a workflow that has ended.
            is_remote = await self._send_outbox(self._client)
            with loop.open_journal() as journal:
                folder = LoopFolder(loop.folder, load_job(loop, {}).settings)
                journal.listeners.append(folder.project)
                self._fetch_events(journal)
                if not is_remote:
                    self._take_back(journal)
                    folder.repair(journal.state, journal.replay())
                    self._marker.unlink()
        return is_remote

    async def follow(self, listeners: Sequence[Listener]) -> None:
        delay = _MIN_POLL_SECONDS
        with self._loop.open_journal() as journal:
            journal.listeners += listeners
            is_remote = True
            last_warning = ""
            while is_remote:
                await asyncio.sleep(delay)
                last_event_at = journal.state.at
                try:
                    is_remote = await self.refresh()
                except Refusal:
                    continue  # the loop does not depend on this machine, so an outage is waited out
                journal.catch_up()
                if self._warning and self._warning != last_warning:
                    last_warning = self._warning
                    for listener in listeners:
                        listener(Noted(last_warning, at=time.time()), journal.state)
                if journal.state.at == last_event_at:
                    delay = min(delay * 1.2, _MAX_POLL_SECONDS)
                else:
                    delay = _MIN_POLL_SECONDS

    def _fetch_events(self, journal: Journal) -> None:
        before = journal.state.tip
        batches = self._log.fetch()
        if batches:
            self._last_batch = batches[-1]
            add_bodies(self._loop.journal_file, batches[0].after, events_of(batches))
        journal.catch_up()
        self._move_branch(before, journal.state.tip, {batch.branch for batch in batches})

    def _take_back(self, journal: Journal) -> None:
        last = self._last_batch
        submission_id = self._location.ticket.submission
        if last and last.finished != submission_id:
            # The workflow was ended from outside, or never began. This claim shuts out a worker that has it.
            self._log.append(Batch(last.end, [], CLIENT, last.branch, finished=submission_id), ())
        for event in write_off(journal.state):
            journal.append(event)
        for message in outbox.messages(self._loop.records):
            add_unless_present(self._loop.journal_file, message.read_text())
            message.unlink()
        journal.catch_up()

    async def _send_outbox(self, client: Client) -> bool:
        """Return whether the workflow is still running."""
        workflow = client.get_workflow_handle(self._location.workflow_id)
        try:
            for message in outbox.messages(self._loop.records):
                await workflow.signal(LoopWorkflow.post, message.read_text())
                message.unlink(missing_ok=True)
            description = await workflow.describe()
        except RPCError as error:
            # A server that is starting may not know the namespace yet.
            if error.status == RPCStatusCode.NOT_FOUND and "namespace" not in error.message.lower():
                return False
            raise RemoteError(f"Temporal does not answer: {one_line(error.message)}") from error
        for activity in description.raw_description.pending_activities:
            if activity.attempt > _QUIET_ATTEMPTS:
                self._warning = (
                    f"Workers keep giving this loop up: {one_line(activity.last_failure.message, 400)}. "
                    f"To take it back: temporal workflow terminate -w {self._location.workflow_id}"
                )
        return description.status == WorkflowExecutionStatus.RUNNING

    def _move_branch(self, before: str, tip: str, published: set[str]) -> None:
        """A branch that the user has checked out or committed on is left for the next run to deal with."""
        repository = self._loop.repository
        branch = Branch(repository, self._loop.name, self._loop.home)
        current = branch.tip()
        has_user_commits = current not in ("", before, *published)
        if current == tip or has_user_commits or repository.is_checked_out(branch.name):
            return
        branch.move(tip, current)
