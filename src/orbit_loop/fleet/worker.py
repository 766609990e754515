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
from orbit_loop.fleet.workflow import MESSAGES_UPDATE, TASK_QUEUE, LoopWorkflow

_HEARTBEAT = timedelta(seconds=1)


class _Activities:
    def __init__(self, client: Client, ceiling: Ceiling, say: Callable[[str], None]) -> None:
        self._client = client
        self._ceiling = ceiling
        self._say = say
        self._last_contact = time.monotonic()

    async def monitor_connection(self) -> None:
        """A heartbeat fails silently, so the worker polls the server to learn whether it is connected.

        It asks about its namespace: Temporal Cloud refuses the health check to a namespace's API key.
        """
        request = DescribeNamespaceRequest(namespace=self._client.namespace)
        while True:
            with suppress(RPCError):
                await self._client.workflow_service.describe_namespace(request, timeout=2 * _HEARTBEAT)
                self._last_contact = time.monotonic()
            await asyncio.sleep(_HEARTBEAT.seconds)

    @activity.defn(name="advance")
    async def advance(self, ticket: str, messages: list[str]) -> int:
        worker_input = WorkerInput(msgspec.json.decode(ticket, type=Ticket), self._ceiling, messages)
        name = worker_input.ticket.loop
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
        child.stdin.write(msgspec.json.encode(worker_input) + b"\n")
        tasks = [
            asyncio.create_task(self._renew_lease(child.stdin)),
            asyncio.create_task(self._deliver(child.stdin, len(messages))),
        ]
        try:
            delivered, errors = await asyncio.gather(child.stdout.read(), child.stderr.read())
            await child.wait()
        finally:
            for task in tasks:
                task.cancel()
            child.stdin.close()  # this ends the child at once, if it is still running
        if child.returncode:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
            self._say(f"{name}: given up: {cause}")
            raise ApplicationError(cause, category=ApplicationErrorCategory.BENIGN)
        self._say(f"{name}: stopped")
        return int(delivered)

    async def _renew_lease(self, child: asyncio.StreamWriter) -> None:
        while True:
            activity.heartbeat()
            if time.monotonic() - self._last_contact < 2 * _HEARTBEAT.seconds:
                child.write(b"\n")
            await asyncio.sleep(_HEARTBEAT.seconds)

    async def _deliver(self, child: asyncio.StreamWriter, seen: int) -> None:
        workflow = self._client.get_workflow_handle(str(activity.info().workflow_id))
        while True:
            try:
                messages: list[str] = await workflow.execute_update(
                    MESSAGES_UPDATE, seen, id=f"messages-after-{seen}"
                )
            except WorkflowUpdateRPCTimeoutOrCancelledError:
                task = asyncio.current_task()
                if task and task.cancelling():
                    return
                messages = []
            except TemporalError:
                messages = []
            child.write("".join(f"{message}\n" for message in messages).encode())
            seen += len(messages)
            delay = 0 if messages else _HEARTBEAT.seconds
            await asyncio.sleep(delay)


async def work(address: str, concurrency: int, ceiling: Ceiling, say: Callable[[str], None]) -> None:
    client = await connect(address)
    activities = _Activities(client, ceiling, say)
    stop_requested = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop_requested.set)
    worker = Worker(
        client,
        task_queue=TASK_QUEUE,
        workflows=[LoopWorkflow],
        activities=[activities.advance],
        max_concurrent_activities=concurrency,
        max_heartbeat_throttle_interval=2 * _HEARTBEAT,
        # With the default, a dead worker would delay its workflows for 10 s more.
        sticky_queue_schedule_to_start_timeout=_HEARTBEAT,
    )
    async with worker:
        monitor = asyncio.create_task(activities.monitor_connection())
        say(
            f"Waiting for loops from {address}, {concurrency} at a time, "
            f"at most --autonomy {ceiling.autonomy}"
        )
        await stop_requested.wait()
        monitor.cancel()
