"""The workflow. It is frozen: Temporal replays it, so a change here stalls every running loop.

Whatever may have to change belongs in the activity.
"""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

TASK_QUEUE = "orbit"
MESSAGES_UPDATE = "mail_after"  # the name is in the histories of running workflows
HEARTBEAT_TIMEOUT = timedelta(seconds=10)


@workflow.defn(name="orbit-loop")
class LoopWorkflow:
    def __init__(self) -> None:
        self._messages: list[str] = []  # the user's events, as JSON
        self._over = False

    @workflow.run
    async def run(self, ticket: str) -> None:
        while not self._over:
            delivered: int = await workflow.execute_activity(
                "advance",
                args=[ticket, self._messages],
                start_to_close_timeout=timedelta(days=365),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),  # the core counts failures
            )
            self._over = delivered >= len(self._messages)
        await workflow.wait_condition(workflow.all_handlers_finished)

    @workflow.signal
    def post(self, message: str) -> None:
        if message not in self._messages:
            self._messages.append(message)

    @workflow.update(name=MESSAGES_UPDATE)
    async def messages_after(self, seen: int) -> list[str]:
        """Wait until there are new messages, so that no worker has to poll."""
        await workflow.wait_condition(lambda: len(self._messages) > seen or self._over)
        return self._messages[seen:]
