"""The built-in agent's loop: ask the model, run its tool calls, and ask again."""

import re
import sys
import time
from hashlib import sha256
from pathlib import Path

import anthropic
import msgspec

from orbit_loop.core.values import Fault
from orbit_loop.engines.api import records
from orbit_loop.engines.api.conversation import MIN_OUTPUT_TOKENS, Block, Conversation
from orbit_loop.engines.api.records import Assignment, Ended, ToolEnded
from orbit_loop.engines.api.tools import Bench, ToolFailed, declaration, tools_for
from orbit_loop.engines.base import http_fault
from orbit_loop.engines.claude import spent_on
from orbit_loop.engines.stream import describe

REPEATS_ALLOWED = 2

UNKNOWN = (
    "FAILED: The outcome is unknown. The session was cut short while this was running, "
    "so it may have done all, "
    "part or none of its work. It was not run again. Look before you repeat it."
)
CUT_OFF = (
    "FAILED: Your answer reached its length limit, so this call may be incomplete and was not run. "
    "Do less at once."
)
CHALLENGE = (
    "\nYou have made this very call before, nothing has changed since, and the result is the same. "
    "Do something else. If you repeat it once more, this iteration ends."
)


class Agent:
    def __init__(self, assignment: Assignment, client: anthropic.Anthropic) -> None:
        self._assignment, self._client = assignment, client
        self._journal = Path(assignment.session)
        self._left = assignment.allowance
        self._tools = tools_for(read_only=assignment.schema is not None)
        self._bench = Bench(assignment)
        history = list(records.read_entries(self._journal))
        # A resumed session keeps the prompt and the task budget that it began with, and so its cache.
        began = next((entry.assignment for entry in history if isinstance(entry, records.Began)), None)
        self._news = assignment.message if began else ""
        self._conversation = Conversation(
            began or assignment, [declaration(*tool) for tool in self._tools.items()]
        )
        for entry in history:
            self._conversation.apply(entry)
        if not began:
            self._record(records.Began(assignment))

    def run(self) -> None:
        while not (ended := self._step()):
            pass
        self._record(ended)

    def _step(self) -> Ended | None:
        conversation = self._conversation
        if (text := conversation.final_text) is not None:
            return Ended("completed", text)
        if conversation.stop_reason == "model_context_window_exceeded":
            return Ended("context_full")
        for call in list(conversation.pending.values()):
            self._record(result := self._use_tool(call))
            if result.signature and conversation.signatures[result.signature] > REPEATS_ALLOWED:
                return Ended(
                    "completed",
                    f"The iteration was ended for repeating: {call['name']} {describe(call['input'])}",
                )
        if self._news or conversation.messages[-1]["role"] == "assistant":
            self._record(records.Told(self._news or "Your answer was cut off. Carry on."))
            self._news = ""
        return self._ask()

    def _ask(self) -> Ended | None:
        conversation = self._conversation
        if (max_tokens := conversation.affordable_output(self._left)) < MIN_OUTPUT_TOKENS:
            return Ended("capped", needs=conversation.worst_case(MIN_OUTPUT_TOKENS + 2))
        key = f"{self._assignment.key}/{self._journal.parent.name}/{conversation.requests + 1}"
        self._record(records.Reserved(key, conversation.worst_case(max_tokens)))
        try:
            with self._client.beta.messages.stream(**conversation.request(max_tokens)) as stream:
                message = stream.get_final_message().to_dict(mode="json", exclude_none=True, warnings=False)
        except anthropic.APIError as error:
            return self._failed(key, error)
        if not message.get("stop_reason"):
            return Ended("failed", fault=Fault("service", "The answer's stream broke off."))
        self._record(records.Answered(key, message))
        if self._left is not None:
            self._left -= spent_on(message).usd
        return None

    def _failed(self, key: str, error: anthropic.APIError) -> Ended:
        # An error inside a stream has the status 200, and may have been paid for.
        status = (
            error.status_code
            if isinstance(error, anthropic.APIStatusError) and error.status_code != 200
            else None
        )
        if status or type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
            self._record(records.Declined(key))
        if status == 413 or (
            status == 400 and re.search("prompt is too long|context (window|limit|length)", error.message)
        ):
            return Ended("context_full")
        wait = (
            error.response.headers.get("retry-after", "")
            if isinstance(error, anthropic.APIStatusError)
            else ""
        )
        return Ended(
            "failed",
            fault=http_fault(
                status, error.message, retry_at=time.time() + int(wait) if wait.isdecimal() else 0
            ),
        )

    def _use_tool(self, call: Block) -> ToolEnded:
        key, tool = call["id"], self._tools.get(call["name"])
        if not tool:
            return ToolEnded(key, f"FAILED: The tools are {', '.join(self._tools)}.", failed=True)
        if self._conversation.stop_reason == "max_tokens":
            return ToolEnded(key, CUT_OFF, failed=True)
        if key in self._conversation.started and tool.changes_things:
            return ToolEnded(key, UNKNOWN, failed=True)
        self._record(records.ToolStarted(key, call["name"], describe(call["input"])[:200]))
        try:
            text, failed = f"SUCCESS\n{msgspec.convert(call['input'], tool).use(self._bench)}", False
        except (ToolFailed, OSError, ValueError, msgspec.ValidationError) as error:
            text, failed = f"FAILED: {error}", True
        essence = re.sub(
            r"\d+\.\d+|output=\d+", "", text
        )  # timings and pointers differ between equal results
        signature = sha256(
            ascii((call["name"], call["input"], essence, self._bench.fingerprint())).encode()
        ).hexdigest()[:16]
        return ToolEnded(
            key, text + CHALLENGE * (signature in self._conversation.signatures), failed, signature
        )

    def _record(self, entry: records.Entry) -> None:
        records.write_entry(self._journal, entry)
        self._conversation.apply(entry)


if __name__ == "__main__":
    # Orbit is the one retry layer.
    Agent(
        msgspec.json.decode(sys.stdin.buffer.read(), type=Assignment), anthropic.Anthropic(max_retries=0)
    ).run()
