"""The Messages API's documented rules for a request, and a model of its prompt cache.

Four bytes stand for a token. Entries never expire, as within the cache's five minutes.
"""

import hashlib
import json
import re

from tests.support.model import Model, fails

LOOKBACK_BLOCKS = 20
SHORTEST_CACHED = 1024
TASK_BUDGET_MODELS = ("claude-opus-5", "claude-opus-5-5", "claude-sonnet-5-5", "claude-haiku-5-5")


def blocks(body):
    """The prompt in the order in which it is cached: pairs of a block's text and whether it is marked."""
    system = body.get("system") or []
    parts = [("tool", tool) for tool in body.get("tools", ())]
    parts += [("system", block) for block in _content(system)]
    parts += [
        (message["role"], block) for message in body["messages"] for block in _content(message["content"])
    ]
    unmarked = (
        (role, {key: value for key, value in block.items() if key != "cache_control"})
        for role, block in parts
    )
    return [
        (json.dumps(part, sort_keys=True), "cache_control" in block)
        for part, (_, block) in zip(unmarked, parts, strict=True)
    ]


def _content(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def tokens(some_blocks):
    return sum(len(text) // 4 for text, _ in some_blocks)


class PromptCache:
    """A mark writes the prefix that ends at it.

    A read looks back from each mark for a prefix that was written.
    """

    def __init__(self):
        self._written = set()

    def __call__(self, request):
        prompt, prefixes = blocks(request.body), []
        digest = hashlib.sha256(
            json.dumps([request.body["model"], request.body.get("output_config")]).encode()
        )
        for text, _ in prompt:
            digest.update(text.encode())
            prefixes.append(digest.hexdigest())
        marks = [
            end
            for end, (_, marked) in enumerate(prompt, 1)
            if marked and tokens(prompt[:end]) >= SHORTEST_CACHED
        ]
        reachable = {end for mark in marks for end in range(max(mark - LOOKBACK_BLOCKS, 0) + 1, mark + 1)}
        hit = max((end for end in reachable if prefixes[end - 1] in self._written), default=0)
        self._written.update(prefixes[mark - 1] for mark in marks)
        cached = max([hit, *marks])
        return {
            "cache_read_input_tokens": tokens(prompt[:hit]),
            "cache_creation_input_tokens": tokens(prompt[hit:cached]),
            "input_tokens": tokens(prompt[cached:]),
        }


def violations(request):
    body, headers = request.body, {name.lower(): value for name, value in request.headers.items()}
    messages, config = body["messages"], body.get("output_config", {})
    rules = {
        "a key and a version are required": {"x-api-key", "authorization"} & set(headers)
        and "anthropic-version" in headers,
        "unknown field": set(body)
        <= {"model", "max_tokens", "messages", "system", "tools", "stream", "output_config"},
        "max_tokens must be positive": body["max_tokens"] >= 1,
        "roles must alternate, from and to the user": [message["role"] for message in messages]
        == (["user", "assistant"] * len(messages))[: len(messages) | 1],
        "at most 4 blocks with cache_control": sum(marked for _, marked in blocks(body)) <= 4,
        "a tool needs a name and an object schema": all(
            re.fullmatch(r"[\w-]{1,64}", tool["name"]) and tool["input_schema"]["type"] == "object"
            for tool in body["tools"]
        ),
    }
    if budget := config.get("task_budget"):
        rules["task_budget needs its beta"] = "task-budgets-2026-03-13" in headers.get("anthropic-beta", "")
        rules["task_budget is at least 20,000"] = budget["type"] == "tokens" and budget["total"] >= 20_000
        rules["this model has no task_budget"] = body["model"] in TASK_BUDGET_MODELS
    yield from (rule for rule, holds in rules.items() if not holds)
    fields = {
        "text": {"text", "citations"},
        "tool_use": {"id", "name", "input"},
        "tool_result": {"tool_use_id", "content", "is_error"},
    }
    asked = []
    for message in messages:
        content = _content(message["content"])
        if not content or any(block["type"] == "text" and not block["text"].strip() for block in content):
            yield "content must not be empty"
        if any(set(block) - {"type", "cache_control"} - fields[block["type"]] for block in content):
            yield "a block has an unknown field"
        answered = [block.get("tool_use_id") for block in content]
        if answered[: len(asked)] != asked or any(answered[len(asked) :]):
            yield "each tool_use needs its tool_result, first in the next message"
        asked = [block["id"] for block in content if block["type"] == "tool_use"]


class StrictModel(Model):
    def __init__(self, turns=(), **options):
        super().__init__(turns, usage=PromptCache(), **options)

    def next_turn(self, request):
        if broken := list(violations(request)):
            return fails(400, "invalid_request_error", "; ".join(broken))
        turn = super().next_turn(request)
        turn.output = min(turn.output, request.body["max_tokens"])
        return turn
