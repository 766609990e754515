"""The built-in agent, given the rarer answers and errors that the Messages API documents."""

from dataclasses import dataclass

import anthropic
import pytest

from orbit_loop.engines.api import records
from orbit_loop.engines.api.agent import Agent
from orbit_loop.engines.claude import spent_on
from tests.support.model import Model, Turn, fails

THINKING = {"type": "thinking", "thinking": "", "signature": "signed"}
TOUCH = {"type": "tool_use", "id": "toolu_1", "name": "shell", "input": {"command": "touch ran"}}


@dataclass
class Answer(Turn):
    blocks: tuple = ()
    stop_reason: str = "end_turn"
    stop_details: dict | None = None


class AnsweringModel(Model):
    def events(self, request, identifier):
        answer = request.turn
        start, *_ = super().events(request, identifier)
        yield start
        for index, block in enumerate(answer.blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": answer.stop_reason, "stop_details": answer.stop_details}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": answer.output}}
        yield {"type": "message_stop"}


@pytest.fixture
def model():
    with AnsweringModel(then=Answer(blocks=({"type": "text", "text": "Finished."},))) as model:
        yield model


@pytest.fixture
def run(model, tmp_path):
    session = tmp_path / "session.jsonl"
    assignment = records.AgentInput(
        key="key",
        model="claude-sonnet-5-6",
        session=str(session),
        root=str(tmp_path),
        cwd=str(tmp_path),
        system="System",
        goal="Goal",
        message="Go",
        allowance=None,
        breakpoints=4,
        task_budget=None,
        tool_timeout=30,
        shell_prefix=[],
        schema=None,
    )

    def run(*turns):
        model.turns += turns
        Agent(assignment, anthropic.Anthropic(api_key="dummy", base_url=model.url, max_retries=0)).run()
        return list(records.read_entries(session))[-1]

    return run


def sent_back(model):
    return [each["content"] for each in model.requests[-1].body["messages"] if each["role"] == "assistant"]


def test_thinking_goes_back_unchanged(model, run):
    run(Answer(blocks=(THINKING, TOUCH), stop_reason="tool_use"))

    assert sent_back(model) == [[THINKING, TOUCH]]


def test_an_answer_cut_off_while_thinking_does_not_go_back_ending_in_it(model, run):
    assert run(Answer(blocks=(THINKING,), stop_reason="max_tokens")).text == "Finished."
    assert [block["type"] for block in sent_back(model)[0]] == ["text"]


def test_a_refusal_ends_the_iteration_with_its_reason_and_runs_nothing(model, run, tmp_path):
    details = {"type": "refusal", "category": "cyber", "explanation": "It could do harm."}

    ended = run(Answer(blocks=(TOUCH,), stop_reason="refusal", stop_details=details))

    assert ended.text == "The API refused to go on: It could do harm."
    assert (len(model.requests), (tmp_path / "ran").exists()) == (1, False)


def test_an_answer_that_failed_its_schema_is_discarded_and_asked_for_again(model, run, tmp_path):
    assert run(Answer(blocks=(TOUCH,), stop_reason="schema_enforcement_failed")).fault.kind == "crash"
    assert (run().text, sent_back(model), (tmp_path / "ran").exists()) == ("Finished.", [], False)


def test_a_session_whose_thinking_is_no_longer_taken_gives_way_to_a_fresh_one(run):
    ended = run(fails(400, "invalid_request_error", "Invalid `signature` in `thinking` block"))

    assert (ended.how, ended.fault) == ("completed", None)


def test_the_monthly_spend_cap_is_no_outage(run):
    capped = fails(429, "rate_limit_error")
    capped.error["details"] = {"error_code": "enforced_spend_limit_reached"}

    assert run(capped).fault.kind == "permanent"


def test_inference_kept_in_the_us_costs_a_tenth_more():
    def cost(geo):
        usage = {"input_tokens": 1000, "output_tokens": 100, "inference_geo": geo}
        return spent_on({"id": "", "model": "claude-sonnet-5-6", "usage": usage}).usd

    assert cost("us") == pytest.approx(cost("global") * 1.1)
