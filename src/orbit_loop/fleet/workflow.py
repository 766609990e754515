"""The workflow. It is frozen: Temporal replays it, so a change here stalls every running loop.

Whatever may have to change belongs in the activity.
"""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

TASK_QUEUE = "orbit"
HEARTBEAT_TIMEOUT = timedelta(seconds=10)


@workflow.defn(name="orbit-loop")
class LoopWorkflow:
    def __init__(self) -> None:
        self._mail: list[str] = []  # events from a person, as JSON
        self._over = False

    @workflow.run
    async def run(self, ticket: str) -> None:
        while not self._over:
            delivered: int = await workflow.execute_activity(
                "advance",
                args=[ticket, self._mail],
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),  # the core counts failures
            )
            self._over = delivered >= len(self._mail)
        await workflow.wait_condition(workflow.all_handlers_finished)

    @workflow.signal
    def post(self, letter: str) -> None:
        if letter not in self._mail:
            self._mail.append(letter)

    @workflow.update
    async def mail_after(self, seen: int) -> list[str]:
        """Answers when there is some, so that no worker has to poll."""
        await workflow.wait_condition(lambda: len(self._mail) > seen or self._over)
        return self._mail[seen:]
