"""A session's journal, folded into the next request."""

from collections import Counter
from typing import Any

import msgspec

from orbit_loop.core.values import Tokens
from orbit_loop.engines.api import records
from orbit_loop.engines.api.records import AgentInput
from orbit_loop.engines.claude import DEFAULT_MODEL, US_ONLY_PREMIUM, premium_on, spent_on
from orbit_loop.engines.prices import priced

ContentBlock = dict[str, Any]

MAX_OUTPUT_TOKENS = 16_000
MIN_OUTPUT_TOKENS = 1_000  # with less, an answer is not worth paying for
TASK_BUDGET_BETA = "task-budgets-2026-03-13"
_FRAMING_TOKENS = 1_500  # what the service adds: the tool-use prompt, the schema's prompt, the turn marks


def _text(text: str) -> ContentBlock:
    return {"type": "text", "text": text}


def _to_send_back(content: list[ContentBlock]) -> list[ContentBlock]:
    """Drop from an answer what the API would refuse: empty text, and thinking at the end."""
    blocks = [block for block in content if block.get("text") != ""]
    while blocks and (blocks[-1]["type"].endswith("thinking") or blocks[-1].get("text", "").isspace()):
        blocks.pop()
    return blocks or [_text("(nothing)")]


def _refusal(details: ContentBlock) -> str:
    reason = details.get("explanation") or details.get("category") or "it gave no reason"
    return f"The API refused to go on: {reason}"


class Conversation:
    def __init__(self, began: AgentInput, tools: list[ContentBlock]) -> None:
        self._began = began
        self._tools = tools
        self.messages: list[ContentBlock] = [
            {"role": "user", "content": [_text(began.goal), _text(began.message)]}
        ]
        self.requests = 0
        self.stop_reason = ""
        self.refusal = ""  # a context that was refused once is refused again
        self._premium = US_ONLY_PREMIUM  # it depends on the key's workspace, which only an answer reveals
        self.pending: dict[str, ContentBlock] = {}  # tool calls with no result yet
        self.started: set[str] = set()
        self.signatures: Counter[str] = Counter()
        # A token is at least one byte, so bytes bound what the service has not counted yet.
        self._input_bound = len(msgspec.json.encode([tools, began.system, self.messages, began.schema]))

    def apply(self, entry: records.SessionRecord) -> None:
        match entry:
            case records.Reserved():
                self.requests += 1
            case records.Answered():
                self._add_answer(entry.message)
            case records.ToolStarted():
                self.started.add(entry.key)
            case records.ToolEnded():
                self.pending.pop(entry.key, None)
                self.signatures[entry.signature] += 1
                self._add_user_block(
                    {
                        "type": "tool_result",
                        "tool_use_id": entry.key,
                        "content": entry.text,
                        "is_error": entry.failed,
                    }
                )
            case records.Told():
                self._add_user_block(_text(entry.text))

    @property
    def final_text(self) -> str | None:
        """The text with which the model ended its turn, or None if it has not ended it."""
        last = self.messages[-1]
        if last["role"] != "assistant" or self.pending:
            return None
        if self.stop_reason not in ("end_turn", "stop_sequence"):
            return None
        return "\n".join(block["text"] for block in last["content"] if block["type"] == "text")

    def worst_case(self, max_tokens: int) -> float:
        """Price the next request as if all input is written to the cache and all output is used."""
        tokens = Tokens(cache_write=self._input_bound + _FRAMING_TOKENS, output=max_tokens)
        return priced("", self._began.model, tokens, like=DEFAULT_MODEL).usd * self._premium

    def affordable_output(self, dollars: float | None) -> int:
        if dollars is None or self.worst_case(MAX_OUTPUT_TOKENS) <= dollars:
            return MAX_OUTPUT_TOKENS
        input_cost = self.worst_case(0)
        output_cost = self.worst_case(MAX_OUTPUT_TOKENS) - input_cost
        return int((dollars - input_cost) / output_cost * MAX_OUTPUT_TOKENS) - 1

    def request(self, max_tokens: int) -> dict[str, Any]:
        """Build the next request. Its parts go from stable to changing, each with a cache breakpoint."""
        began = self._began
        tools = [dict(tool) for tool in self._tools]
        system = [_text(began.system)]
        messages = [
            {**message, "content": [dict(block) for block in message["content"]]} for message in self.messages
        ]
        best_first = (messages[-1]["content"][-1], messages[0]["content"][0], system[-1], tools[-1])
        for block in best_first[: began.breakpoints]:
            block["cache_control"] = {"type": "ephemeral"}
        request = {
            "model": began.model,
            "max_tokens": max_tokens,
            "tools": tools,
            "system": system,
            "messages": messages,
        }
        if began.task_budget:
            budget = {"task_budget": {"type": "tokens", "total": began.task_budget}}
            request |= {"output_config": budget, "betas": [TASK_BUDGET_BETA]}
        elif began.schema and began.model.startswith("claude-"):
            request["output_config"] = {"format": {"type": "json_schema", "schema": began.schema}}
        return request

    def _add_answer(self, message: ContentBlock) -> None:
        self.stop_reason = message["stop_reason"]
        self._input_bound = spent_on(message).tokens.total
        self._premium = premium_on(message)
        if self.stop_reason == "refusal":
            self.refusal = _refusal(message.get("stop_details") or {})
        elif self.stop_reason != "schema_enforcement_failed":  # such an answer is requested again
            blocks = _to_send_back(message["content"])
            self.messages.append({"role": "assistant", "content": blocks})
            self.pending = {block["id"]: block for block in blocks if block["type"] == "tool_use"}

    def _add_user_block(self, block: ContentBlock) -> None:
        if self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"].append(block)
        self._input_bound += len(msgspec.json.encode(block))
