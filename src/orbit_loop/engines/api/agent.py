"""The built-in agent's loop: ask the model, run its tool calls, and ask again."""

import re
import sys
from hashlib import sha256
from pathlib import Path

import anthropic
import msgspec
from msgspec.structs import replace

from orbit_loop.core.values import Fault
from orbit_loop.engines.api import failures, records
from orbit_loop.engines.api.conversation import MIN_OUTPUT_TOKENS, ContentBlock, Conversation
from orbit_loop.engines.api.records import AgentInput, Ended, ToolEnded
from orbit_loop.engines.api.tools import ToolContext, ToolFailed, declaration, tools_for
from orbit_loop.engines.claude import spent_on
from orbit_loop.engines.stream import describe

REPEATS_ALLOWED = 2

UNKNOWN_OUTCOME = (
    "FAILED: The outcome is unknown. The session was cut short while this was running, so it may have done "
    "all, part or none of its work. It was not run again. Look before you repeat it."
)
CUT_OFF = "FAILED: Your answer was cut off, so this call may be incomplete and was not run. Do less at once."
CARRY_ON = "Your answer was cut off. Carry on, and do less at once."
REPEAT_WARNING = (
    "\nYou have made this very call before, nothing has changed since, and the result is the same. "
    "Do something else. If you repeat it once more, this iteration ends."
)


class Agent:
    def __init__(self, assignment: AgentInput, client: anthropic.Anthropic) -> None:
        self._assignment = assignment
        self._client = client
        self._journal = Path(assignment.session)
        self._dollars_left = assignment.allowance
        self._tools = tools_for(read_only=assignment.schema is not None)
        self._tool_context = ToolContext(assignment)
        history = list(records.read_entries(self._journal))
        began = next((entry.assignment for entry in history if isinstance(entry, records.Began)), None)
        if began:
            # Thinking is signed for the prompt that the session began with, so that stays. The model may not.
            began = replace(began, model=assignment.model, task_budget=assignment.task_budget)
        # A new session opens with the message. A continued one gets it after its pending tool calls.
        self._unsent_message = assignment.message if began else ""
        declarations = [declaration(name, tool) for name, tool in self._tools.items()]
        self._conversation = Conversation(began or assignment, declarations)
        for entry in history:
            self._conversation.apply(entry)
        if not began:
            self._record(records.Began(assignment))

    def run(self) -> None:
        ended = None
        while not ended:
            ended = self._step()
        self._record(ended)

    def _step(self) -> Ended | None:
        conversation = self._conversation
        if conversation.refusal:
            return Ended("completed", conversation.refusal)
        text = conversation.final_text
        if text is not None:
            return Ended("completed", text)
        if conversation.stop_reason == "model_context_window_exceeded":
            return Ended("context_full")
        for call in list(conversation.pending.values()):
            result = self._use_tool(call)
            self._record(result)
            if result.signature and conversation.signatures[result.signature] > REPEATS_ALLOWED:
                return Ended(
                    "completed",
                    f"The iteration was ended for repeating: {call['name']} {describe(call['input'])}",
                )
        if self._unsent_message or conversation.messages[-1]["role"] == "assistant":
            self._record(records.Told(self._unsent_message or CARRY_ON))
            self._unsent_message = ""
        return self._ask()

    def _ask(self) -> Ended | None:
        conversation = self._conversation
        max_tokens = conversation.affordable_output(self._dollars_left)
        if max_tokens < MIN_OUTPUT_TOKENS:
            return Ended("capped", needs=conversation.worst_case(MIN_OUTPUT_TOKENS + 2))
        key = f"{self._assignment.key}/{self._journal.parent.name}/{conversation.requests + 1}"
        self._record(records.Reserved(key, conversation.worst_case(max_tokens)))
        try:
            with self._client.beta.messages.stream(**conversation.request(max_tokens)) as stream:
                message = stream.get_final_message().to_dict(mode="json", exclude_none=True, warnings=False)
        except anthropic.APIError as error:
            if failures.was_free(error):
                self._record(records.Declined(key))
            return failures.ending_for(error)
        if not message.get("stop_reason"):
            return Ended("failed", fault=Fault("service", "The answer's stream broke off."))
        self._record(records.Answered(key, message))
        if self._dollars_left is not None:
            self._dollars_left -= spent_on(message).usd
        if conversation.stop_reason == "schema_enforcement_failed":
            return Ended("failed", fault=Fault("crash", "The answer did not match its schema."))
        return None

    def _use_tool(self, call: ContentBlock) -> ToolEnded:
        key = call["id"]
        tool = self._tools.get(call["name"])
        if not tool:
            return ToolEnded(key, f"FAILED: The tools are {', '.join(self._tools)}.", failed=True)
        if self._conversation.stop_reason in ("max_tokens", "server_timeout"):
            return ToolEnded(key, CUT_OFF, failed=True)
        if key in self._conversation.started and tool.changes_things:
            return ToolEnded(key, UNKNOWN_OUTCOME, failed=True)
        self._record(records.ToolStarted(key, call["name"], describe(call["input"])[:200]))
        try:
            output = msgspec.convert(call["input"], tool).use(self._tool_context)
            text = f"SUCCESS\n{output}"
            failed = False
        except (ToolFailed, OSError, ValueError, msgspec.ValidationError) as error:
            text = f"FAILED: {error}"
            failed = True
        signature = self._signature(call, text)
        if signature in self._conversation.signatures:
            text += REPEAT_WARNING
        return ToolEnded(key, text, failed, signature)

    def _signature(self, call: ContentBlock, result: str) -> str:
        # Timings and pointers differ between equal results.
        normalized = re.sub(r"\d+\.\d+|output=\d+", "", result)
        facts = (call["name"], call["input"], normalized, self._tool_context.fingerprint())
        return sha256(ascii(facts).encode()).hexdigest()[:16]

    def _record(self, entry: records.SessionRecord) -> None:
        records.write_entry(self._journal, entry)
        self._conversation.apply(entry)


if __name__ == "__main__":
    agent_input = msgspec.json.decode(sys.stdin.buffer.read(), type=AgentInput)
    Agent(agent_input, anthropic.Anthropic(max_retries=0)).run()  # Orbit is the one retry layer
