"""Money, with the real CLIs."""

import json

import pytest

from orbit_loop.core.events import CallEnded, Spent
from orbit_loop.core.values import Tokens
from orbit_loop.engines.prices import price
from tests.support.model import Turn, says

pytestmark = pytest.mark.real

GOAL = ("run", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--json")


def test_a_cap_stops_within_one_request_and_keeps_the_work(project, serve, engine):
    model = serve(engine, *(Turn(shell=f"echo {n} > file{n}.txt", input=40_000) for n in range(60)))

    result = project.orbit(*GOAL, "--budget", "1")

    one_request = max(event.usd for event in project.events(Spent))
    assert (result.code, result["reason"]) == (3, "USD_PER_RUN_CAP"), result
    assert abs(result["cost_usd"] - 1) < one_request < 0.5
    # The last request may be cut off once its input alone reaches the cap, before its output is known.
    unknown = 0.001 if not result["cost_complete"] else 1e-6
    assert result["cost_usd"] == pytest.approx(len(model.requests) * one_request, abs=unknown)
    assert {f"file{n}.txt" for n in range(len(model.requests) - 1)} <= set(project.on_branch())
    assert "--budget" in result.err.rpartition("Next:")[2]
    assert not project.processes()


def test_the_total_equals_claude_codes_own(project, serve):
    counts = {"input_tokens": 1234, "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 3000}
    serve(
        "claude",
        Turn(shell="ls"),
        says("CONTINUE"),
        Turn(shell="touch done.txt"),
        says("DONE"),
        usage=lambda _: counts,
    )

    result = project.orbit(*GOAL)

    lines = [line for log in project.home.rglob("calls/*.log") for line in log.read_text().splitlines()]
    totals = [event["total_cost_usd"] for event in map(json.loads, lines) if event["type"] == "result"]
    assert len(totals) == 3  # two iterations and the critic
    assert result["cost_usd"] == pytest.approx(sum(totals), abs=1e-6)
    assert all(event.calls == 1 for event in project.events(Spent)), "it must add up with no correction"
    assert sum(map(float, project.loop_file(".cost-usd").split())) == pytest.approx(sum(totals))


def test_the_start_says_that_the_key_is_billed_but_not_its_value(project, serve):
    serve("claude", Turn(shell="touch done.txt; echo $ANTHROPIC_API_KEY dummy-anthropic-key"), says("DONE"))
    (project.home / ".claude").mkdir()
    (project.home / ".claude" / ".credentials.json").write_text("{}")

    result = project.orbit(*GOAL)

    assert "ANTHROPIC_API_KEY will be billed, not your subscription" in result.err
    stored = [
        *(project.root / ".orbit").rglob("*.*"),
        *project.home.rglob("calls/*"),
        *project.root.glob(".git/orbit/*/*"),
    ]
    assert "dummy-anthropic-key" not in result.err + "".join(
        path.read_text(errors="replace") for path in stored
    )


def test_a_model_with_no_known_price_still_meets_the_cap(project, serve, engine):
    serve(engine, then=Turn(shell="date +%N >> log.txt", input=40_000))

    result = project.orbit(*GOAL, "--budget", "0.5", "--model", "no-such-model")

    assert (result["reason"], result["cost_complete"]) == ("USD_PER_RUN_CAP", False), result
    assert "no known price" in result.err


@pytest.mark.parametrize("file", ["CLAUDE.md", "AGENTS.md"])
def test_the_repositorys_instructions_reach_the_agent_but_not_the_critic(project, serve, engine, file):
    project.commit({file: "Always indent with seven spaces.\n"})
    model = serve(engine, Turn(shell="touch done.txt"), says("DONE"))

    assert project.orbit(*GOAL).code == 0

    assert ["seven spaces" in request.text for request in model.requests[:3]] == [True, True, False]


def test_a_critic_that_answers_in_prose_is_retried_and_never_approves(project, serve, engine):
    serve(
        engine,
        Turn(shell="touch done.txt"),
        says("DONE"),
        verdicts=[Turn(text="Looks good, I approve!")] * 20,
    )

    result = project.orbit(*GOAL, env={"RETRY_LIMIT": "1"})

    assert (result.code, result["reason"]) == (4, "TOOL_FAILURE"), result
    assert [event.ending for event in project.events(CallEnded)] == ["completed", "failed", "failed"]


def test_the_critic_can_read_the_files_but_not_change_them(project, serve, engine):
    project.commit({"secret.txt": "the mark of this file\n"})
    path = "$(echo $HOME/.local/state/orbit/loops/*/loop/work/files/project)"

    model = serve(engine, Turn(shell="touch done.txt"), says("DONE"))
    original = model.next_turn

    def look_first(request):
        if not request.is_review or any(earlier.is_review for earlier in model.requests):
            return original(request)
        (worktree,) = project.home.glob(".local/state/orbit/loops/*/loop/work/files/project")
        read = Turn(tool=("Read", {"file_path": f"{worktree}/secret.txt"}))
        return read if engine == "claude" else Turn(shell=f"cat {path}/secret.txt; touch {path}/planted")

    model.next_turn = look_first
    project.orbit(*GOAL)

    assert "the mark of this file" in [request for request in model.requests if request.is_review][1].text
    assert not list(project.home.rglob("planted"))


def test_the_agent_leaves_enough_of_the_budget_for_the_critic(project, serve):
    one_request = price("claude-opus-5-6", Tokens(input=2000, output=50))
    work = [
        Turn(shell="touch done.txt", input=2000),
        *(Turn(shell=f"echo {n} > n", input=2000) for n in range(200)),
    ]
    serve("claude", *work)

    result = project.orbit(*GOAL, "--budget", str(round(one_request * 40, 4)))

    assert [event.ending for event in project.events(CallEnded)] == ["capped", "completed"]
    assert (result["status"], result["cost_usd"] < one_request * 40) == ("DONE", True), result


def test_a_draft_is_read_only_and_its_cost_is_noted(project, serve, engine):
    criteria = [{"text": f"Part {n} is there.", "command": f"test -f part{n}"} for n in range(3)]
    draft = {"why": "Users ask for it.", "criteria": criteria, "out_of_scope": ["The docs."]}
    answer = Turn(tool=("StructuredOutput", draft)) if engine == "claude" else Turn(text=json.dumps(draft))
    serve(engine, Turn(shell=f"touch {project.root}/planted"), answer)

    result = project.orbit("init", "loop", "-g", "Make it better", "--draft")

    assert (result.code, project.orbit("check", "--strict").code) == (0, 0), result
    assert float(project.loop_file(".cost-usd").split()[0]) > 0
    assert not (project.root / "planted").exists()


def test_codex_is_priced_by_its_tier_of_service(project, serve):
    serve("codex", Turn(shell="touch done.txt"), says("DONE"))
    config = project.home / ".codex/config.toml"
    config.write_text(f'service_tier = "fast"\n{config.read_text()}')

    result = project.orbit(*GOAL, "--critic", "none")

    standard = sum(price(event.model, event.tokens) for event in project.events(Spent))
    assert result["cost_usd"] == pytest.approx(2 * standard) and standard > 0
