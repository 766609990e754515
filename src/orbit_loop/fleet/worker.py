"""`orbit worker`: take loops from Temporal, and keep each alive for as long as Temporal knows of it."""

import asyncio
import signal
import sys
import time
from asyncio.subprocess import PIPE
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import msgspec
from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory, TemporalError
from temporalio.service import RPCError
from temporalio.worker import Worker

from orbit_loop.fleet.connection import connect
from orbit_loop.fleet.shared_log import Ticket
from orbit_loop.fleet.worker_input import Ceiling, WorkerInput
from orbit_loop.fleet.workflow import TASK_QUEUE, LoopWorkflow

_BEAT = timedelta(seconds=1)


class _Activities:
    def __init__(self, client: Client, ceiling: Ceiling, say: Callable[[str], None]) -> None:
        self._client, self._ceiling, self._say = client, ceiling, say
        self._in_touch_at = time.monotonic()

    async def stay_in_touch(self) -> None:
        """A heartbeat that fails says nothing, so the worker asks the server itself.

        It asks about its namespace: Temporal Cloud refuses the health check to a namespace's API key.
        """
        question = DescribeNamespaceRequest(namespace=self._client.namespace)
        while True:
            with suppress(RPCError):
                await self._client.workflow_service.describe_namespace(question, timeout=2 * _BEAT)
                self._in_touch_at = time.monotonic()
            await asyncio.sleep(_BEAT.seconds)

    @activity.defn(name="advance")
    async def advance(self, ticket: str, mail: list[str]) -> int:
        assignment = WorkerInput(msgspec.json.decode(ticket, type=Ticket), self._ceiling, mail)
        name = assignment.ticket.loop
        self._say(f"{name}: taken")
        child = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-m",
            f"{__package__}.advance",
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        assert child.stdin and child.stdout and child.stderr
        child.stdin.write(msgspec.json.encode(assignment) + b"\n")
        errands = [
            asyncio.create_task(each)
            for each in (self._renew(child.stdin), self._deliver(child.stdin, len(mail)))
        ]
        try:
            delivered, errors = await asyncio.gather(child.stdout.read(), child.stderr.read())
            await child.wait()
        finally:
            for errand in errands:
                errand.cancel()
            child.stdin.close()  # it ends at once if it is still running
        if child.returncode:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
            self._say(f"{name}: given up: {cause}")
            raise ApplicationError(cause, category=ApplicationErrorCategory.BENIGN)
        self._say(f"{name}: stopped")
        return int(delivered)

    async def _renew(self, child: asyncio.StreamWriter) -> None:
        while True:
            activity.heartbeat()
            if time.monotonic() - self._in_touch_at < 2 * _BEAT.seconds:
                child.write(b"\n")
            await asyncio.sleep(_BEAT.seconds)

    async def _deliver(self, child: asyncio.StreamWriter, seen: int) -> None:
        workflow = self._client.get_workflow_handle(str(activity.info().workflow_id))
        while True:
            try:
                messages = await workflow.execute_update(
                    LoopWorkflow.mail_after, seen, id=f"mail-after-{seen}"
                )
            except WorkflowUpdateRPCTimeoutOrCancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    return
                messages = []
            except TemporalError:
                messages = []
            child.write("".join(f"{letter}\n" for letter in messages).encode())
            seen += len(messages)
            await asyncio.sleep(0 if messages else _BEAT.seconds)


async def work(address: str, concurrency: int, ceiling: Ceiling, say: Callable[[str], None]) -> None:
    client = await connect(address)
    activities, told_to_stop = _Activities(client, ceiling, say), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, told_to_stop.set)
    worker = Worker(
        client,
        task_queue=TASK_QUEUE,
        workflows=[LoopWorkflow],
        activities=[activities.advance],
        max_concurrent_activities=concurrency,
        max_heartbeat_throttle_interval=2 * _BEAT,
        sticky_queue_schedule_to_start_timeout=_BEAT,  # or a dead worker holds its workflows up for 10 s more
    )
    async with worker:
        in_touch = asyncio.create_task(activities.stay_in_touch())
        say(
            f"Waiting for loops from {address}, {concurrency} at a time, "
            f"at most --autonomy {ceiling.autonomy}"
        )
        await told_to_stop.wait()
        in_touch.cancel()
