"""The agy engine against the events that are published for it. The real program has never been run."""

import json

import pytest

from orbit_loop.core.events import Acted, Spent
from orbit_loop.core.values import Tokens
from orbit_loop.engines.agy import Agy
from orbit_loop.engines.base import CallRequest

INIT = {"event": "init", "conversation_id": "c1", "init": {"model": "gemini-3.8-flash-high"}}
USAGE = {
    "input_tokens": 900,
    "cache_read_tokens": 4000,
    "output_tokens": 100,
    "thinking_tokens": 60,
    "total_tokens": 1000,
}


def step(index, kind="agent_response", **fields):
    return {"event": "step_update", "step_update": {"step_index": index, "step_type": kind, **fields}}


def result(status="SUCCESS", **fields):
    return {"event": "result", "result": {"status": status, "usage": USAGE, **fields}}


@pytest.fixture
def call_request(tmp_path):
    return CallRequest("agent", "key", 1, tmp_path, tmp_path, tmp_path, "The rules", "The news")


def read(call_request, *events, exit_code=0, errors=""):
    reader = Agy().reader(call_request)
    signals = list(reader.feed("".join(f"{json.dumps(event)}\n" for event in events).encode()))
    assert not reader.misread
    return signals[1:], reader.outcome(exit_code, errors)


def test_each_step_is_priced_and_the_total_is_not_counted_again(call_request):
    signals, outcome = read(
        call_request, INIT, step(1, usage=USAGE), step(3, usage=USAGE), result(response="Done.")
    )

    assert [(spent.request, spent.certainty) for spent in signals] == [("c1/1", "exact"), ("c1/3", "exact")]
    assert signals[0].tokens == Tokens(900, 4000, 0, 100)
    assert (outcome.message, outcome.metered) == ("Done.", True)


def test_with_no_usage_in_its_steps_the_total_is_counted(call_request):
    (spent,), _ = read(call_request, INIT, step(1), result())

    assert isinstance(spent, Spent) and spent.usd > 0


def test_a_resumed_conversations_total_is_not_this_calls(call_request):
    signals, outcome = read(call_request._replace(session="c1"), INIT, step(5), result())

    assert (signals, outcome.metered) == ([], False)


def test_a_subagent_makes_the_cost_incomplete(call_request):
    _, outcome = read(
        call_request, INIT, step(1, usage=USAGE), step(2, "tool", tool_name="invoke_subagent"), result()
    )

    assert not outcome.metered


def test_a_tool_is_shown_once_and_its_denial_is_listed(call_request):
    tool = step(2, "tool", tool_name="run_command", tool_info={"parameters": {"CommandLine": "ls"}})
    denial = {"action": "command", "display_name": "RunCommand"}

    signals, outcome = read(call_request, INIT, tool, tool, result(denied_actions=[denial]))

    assert [signal.detail for signal in signals if isinstance(signal, Acted)] == ["ls"]
    assert outcome.denied == ("RunCommand",)


@pytest.mark.parametrize(
    ("error", "stderr", "kind"),
    [
        ("authentication failed or timed out", "", "permanent"),
        ("Forbidden", 'warning\nAGY_ERROR: {"http_status": 403}', "permanent"),
        ("Too many requests", 'AGY_ERROR: {"http_status": 429}', "service"),
    ],
)
def test_a_failure_is_classified_from_its_error(call_request, error, stderr, kind):
    _, outcome = read(call_request, INIT, result("ERROR", error=error), exit_code=3, errors=stderr)

    assert (outcome.fault.kind, outcome.fault.message) == (kind, error)


def test_a_critic_gets_no_permissions_and_its_structured_answer_is_taken(call_request):
    review = call_request._replace(role="critic", read_only=True, schema={"type": "object"})

    _, outcome = read(review, INIT, result(response="Prose", structured_output={"verdict": "reject"}))

    assert json.loads(outcome.message) == {"verdict": "reject"}
    assert "--dangerously-skip-permissions" not in Agy().launch(review).argv


def test_the_agent_is_pointed_at_a_claude_md(call_request):
    (call_request.root / "CLAUDE.md").write_text("Indent with tabs.\n")

    assert str(call_request.root / "CLAUDE.md") in Agy().launch(call_request).stdin
