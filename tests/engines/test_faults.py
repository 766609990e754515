"""Failures that only a real login produces, in the CLIs' own words."""

import json

import pytest

from orbit_loop.engines.base import CallRequest
from orbit_loop.engines.registry import engine_class

PLAN_USED_UP = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 2**32}}


def fault_of(engine, folder, *events):
    reader = engine_class(engine)().reader(CallRequest("agent", "key", 1, folder, folder, folder))
    list(reader.feed("".join(f"{json.dumps(event)}\n" for event in events).encode()))
    return reader.outcome(1, "").fault


def claude_error(kind, text):
    return (
        {"type": "assistant", "message": {"model": "<synthetic>"}, "error": kind},
        {"type": "result", "subtype": "success", "is_error": True, "result": text},
    )


@pytest.mark.parametrize(("error", "kind"), [("rate_limit", "usage_limit"), ("server_error", "service")])
def test_on_extra_usage_only_a_rate_limit_waits_for_the_plans_reset(tmp_path, error, kind):
    assert fault_of("claude", tmp_path, PLAN_USED_UP, *claude_error(error, "API Error")).kind == kind


def test_a_login_that_another_process_is_refreshing_is_waited_for(tmp_path):
    text = "Could not refresh your login because another Claude Code process is refreshing it"

    fault = fault_of("claude", tmp_path, *claude_error("authentication_failed", text))

    assert (fault.kind, fault.retry_at > 0) == ("crash", True)


@pytest.mark.parametrize(
    "message",
    [
        "Your access token could not be refreshed. Please log out and sign in again.",
        "Your workspace is out of credits. Add credits to continue.",
        "You hit your spend cap set in your workspace. Increase your spend cap to continue.",
        "To use Codex with your ChatGPT plan, upgrade to Plus",
    ],
)
def test_trouble_with_a_chatgpt_account_is_no_outage(tmp_path, message):
    failed = {"type": "turn.failed", "error": {"message": message}}

    assert fault_of("codex", tmp_path, failed).kind == "permanent"
