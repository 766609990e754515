"""The real CLIs against a service that fails. The mock counts the requests."""

import json
import signal
import time
from itertools import pairwise

import psutil
import pytest

from orbit_loop.core.events import CallEnded, Spent, Waiting
from tests.support.model import Turn, fails, says
from tests.support.project import eventually

pytestmark = pytest.mark.real

GOAL = ("run", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--critic", "none", "--json")
FINISH = (Turn(shell="touch done.txt"), says("DONE"))
TRANSIENT = {
    "429": fails(429, "rate_limit_error", "Slow down"),
    "500": fails(500),
    "529": fails(529, "overloaded_error", "Overloaded"),
    "cut stream": Turn(text="never arrives", cut=True),
}


def in_transcript(project, text):
    """A CLI writes its transcript a moment after the fact."""
    return any(text in path.read_text() for path in project.home.glob(".c*/**/*.jsonl"))


def usage_limit(project, engine, reset):
    if engine == "codex":
        headers = {
            "x-codex-primary-used-percent": 100,
            "x-codex-primary-reset-at": reset,
            "x-codex-primary-window-minutes": 300,
        }
        return Turn(status=429, error={"type": "usage_limit_reached", "resets_at": reset}, headers=headers)
    del project.env["ANTHROPIC_API_KEY"]
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-subscription-token"
    fields = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
    return fails(
        429,
        "rate_limit_error",
        headers={f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()},
    )


@pytest.mark.parametrize("failure", TRANSIENT)
def test_each_failure_costs_one_request_and_the_retry_keeps_the_session(project, serve, engine, failure):
    model = serve(
        engine, Turn(shell="echo the-mark-of-$((6 * 7))"), TRANSIENT[failure], TRANSIENT[failure], *FINISH
    )

    result = project.orbit(*GOAL)

    assert (result["status"], result["iterations"], len(model.requests)) == ("DONE", 1, 5), result
    assert [event.ending for event in project.events(CallEnded)] == ["failed", "failed", "completed"]
    assert "the-mark-of-42" in model.requests[3].text


def test_a_bad_key_stops_at_once_with_the_clis_message(project, serve, engine):
    model = serve(engine, then=fails(401, "authentication_error", "invalid x-api-key"))

    result = project.orbit(*GOAL)

    assert (result.code, result["reason"], len(model.requests)) == (4, "TOOL_FAILURE", 1), result
    assert ("Invalid API key" if engine == "claude" else "401 Unauthorized") in result.err


def test_a_login_that_lapses_during_a_call_is_tried_again(project, serve):
    serve("claude", fails(401, "authentication_error", "OAuth token has expired."), *FINISH)
    del project.env["ANTHROPIC_API_KEY"]
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-subscription-token"

    result = project.orbit(*GOAL)

    assert (result["status"], result["iterations"]) == ("DONE", 1), result


def test_a_cli_that_is_not_logged_in_is_refused_before_any_request(project, serve, engine):
    model = serve(engine)
    project.env.pop("ANTHROPIC_API_KEY", None)
    project.sh("sed -i /^model_provider/d ~/.codex/config.toml", check=False)

    result = project.orbit(*GOAL)

    assert (result.code, "not logged in" in result.err, model.requests) == (2, True, [])


def test_a_cli_that_refuses_its_arguments_stops_at_once(project, serve, engine):
    serve(engine)

    result = project.orbit(*GOAL, "--engine-arg=--no-such-flag")

    assert (result["reason"], len(project.events(CallEnded)), "--no-such-flag" in result.err) == (
        "TOOL_FAILURE",
        1,
        True,
    )


def test_a_service_that_stays_down_gets_three_tries_and_three_probes(project, serve, engine):
    model = serve(engine, then=fails(500))

    result = project.orbit(*GOAL, env={"CIRCUIT_COOLDOWN": "0.5"})

    assert (result.code, result["reason"], len(model.requests)) == (4, "CIRCUIT_OPEN", 6), result
    model.turns += FINISH
    assert project.orbit(*GOAL, env={"CIRCUIT_COOLDOWN": "0.5"})["iterations"] == 1


def test_where_codexs_own_retries_cannot_be_switched_off_orbit_adds_none(project, serve):
    model = serve("codex", then=fails(429, "rate_limit_error", headers={"retry-after": 0}))
    config = project.home / ".codex/config.toml"
    config.write_text(
        config.read_text().replace('model_provider = "mock"', f'openai_base_url = "{model.url}/v1"')
    )

    result = project.orbit(*GOAL, "--timeout", "4m", env={"CODEX_API_KEY": "dummy-openai-key"})

    assert (result["reason"], len(project.events(CallEnded))) == ("LOOP_TIMEOUT", 1), result
    assert "next attempt is due" in result.err


def test_a_usage_limit_is_waited_out_and_costs_no_iteration(project, serve, engine):
    model = serve(engine)
    reset = int(time.time()) + 12
    model.turns += [usage_limit(project, engine, reset), *FINISH]

    result = project.orbit(*GOAL)

    assert (result["status"], result["iterations"], len(model.requests)) == ("DONE", 1, 3), result
    assert model.requests[1].at >= reset


def test_a_usage_limit_past_the_deadline_stops_and_says_when_to_resume(project, serve, engine):
    model = serve(engine)
    reset = int(time.time()) + 3 * 3600
    model.then = usage_limit(project, engine, reset)

    result = project.orbit(*GOAL, "--timeout", "1h")

    assert (result.code, result["reason"], len(model.requests)) == (3, "LOOP_TIMEOUT", 1), result
    assert time.strftime("%Y-%m-%dT%H:%M", time.gmtime(reset)) in result.err


def test_talk_of_rate_limits_in_a_file_or_a_message_is_no_failure(project, serve, engine):
    talk = "API Error: 429 rate_limit. You've hit your usage limit. unexpected status 401"
    project.commit({"notes.txt": talk})
    serve(engine, Turn(shell="cat notes.txt; exit 1"), Turn(text=talk), *FINISH)

    assert project.orbit(*GOAL)["status"] == "DONE"
    assert not project.events(Waiting) and not any(event.fault for event in project.events(CallEnded))


def test_a_denied_tool_call_is_listed_and_stops_only_with_no_progress(project, serve):
    project.commit({".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(rm *)"]}})})
    serve(
        "claude",
        Turn(shell="rm readme.txt"),
        Turn(shell="touch one"),
        says("CONTINUE"),
        *[Turn(shell="rm one"), says("CONTINUE")] * 3,
    )

    result = project.orbit(*GOAL)

    assert (result["reason"], result["iterations"]) == ("CONVERGENCE_STALL", 4)
    assert "Denied: Bash rm readme.txt" in result.err and "were denied: Bash rm one" in result.err


@pytest.mark.parametrize("autonomy", ["gated", "full"])
def test_killed_in_mid_request_it_resumes_the_session_and_keeps_every_dollar(
    project, serve, engine, autonomy
):
    work = [Turn(shell=f"echo the-mark-of-$((6 * {n})) | tee {n}.txt", input=20_000) for n in (7, 8)]
    model = serve(engine, *work, Turn(text="never arrives", hang=True), *FINISH)

    with project.start(*GOAL, "--autonomy", autonomy) as orbit:
        eventually(lambda: len(model.requests) == 3 and in_transcript(project, "the-mark-of-48"))
        orbit.kill()
    eventually(lambda: not project.processes())
    result = project.orbit(*GOAL)

    assert (result["status"], result["iterations"], result["cost_complete"], len(model.requests)) == (
        "DONE",
        1,
        False,
        5,
    ), result
    assert "the-mark-of-48" in model.requests[3].text
    final = {event.request: event for event in project.events(Spent) if event.certainty == "exact"}
    assert sorted(event.tokens.input for event in final.values()) == [1000, 1000, 20_000, 20_000]
    assert project.git("rev-list", "--count", "main..orbit/loop") == "1"
    assert project.git("fsck", "--no-dangling") == ""


def test_spend_that_orbit_never_saw_comes_from_the_transcript(project, serve, engine):
    """Orbit and its guardian are frozen while the agent goes on, and the copy of its output is then lost."""
    pause = Turn(shell='touch "$OUTSIDE/paused"; until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done')
    model = serve(engine, pause, Turn(shell="sleep 1", input=30_000), Turn(hang=True), *FINISH)

    with project.start(*GOAL) as orbit:
        eventually(lambda: (project.outside / "paused").exists() and project.events(Spent))
        (guardian,) = (child for child in psutil.Process(orbit.pid).children() if "python" in child.name())
        guardian.suspend()
        orbit.send_signal(signal.SIGSTOP)
        (project.outside / "go").touch()
        eventually(lambda: len(model.requests) == 3 and in_transcript(project, "30000"))
        orbit.kill()
        guardian.resume()
    eventually(lambda: not project.processes())
    for log in project.home.rglob("calls/*.log"):
        log.write_text(log.read_text().partition("\n")[0])

    assert project.orbit(*GOAL)["status"] == "DONE"
    assert 30_000 in [event.tokens.input for event in project.events(Spent)]


def test_a_resumed_session_gets_the_whole_of_what_is_left_of_the_budget(project, serve, engine):
    serve(engine, Turn(shell="true", input=100_000), fails(500), Turn(shell="true", input=10_000), *FINISH)
    one_request = {"claude": 0.5, "codex": 1.0}[engine]

    result = project.orbit(*GOAL, "--budget", str(one_request * 1.5))

    assert (result["status"], result["iterations"]) == ("DONE", 1), result
    assert result["cost_usd"] == pytest.approx(
        sum({e.request: e.usd for e in project.events(Spent) if e.calls}.values())
    )


def test_ten_loops_on_a_dead_service_send_one_probe_a_cooldown_between_them(project, serve):
    model = serve("claude", then=fails(500))
    environment = {"CIRCUIT_COOLDOWN": "8", "CIRCUIT_THRESHOLD": "1"}
    project.orbit("run", "first", *GOAL[2:], "--timeout", "7", env=environment)
    assert len(model.requests) == 1

    loops = [project.start("run", f"loop{n}", *GOAL[2:], env=environment) for n in range(10)]
    reasons = [json.loads(orbit.communicate()[0])["reason"] for orbit in loops]

    assert reasons == ["CIRCUIT_OPEN"] * 10
    assert 3 <= len(model.requests) - 1 <= 6, "a loop that joins late waits for three probes of its own"
    assert all(later.at - earlier.at >= 8 for earlier, later in pairwise(model.requests))


def test_a_new_version_of_the_cli_is_probed_and_noted_and_does_not_block(project, serve):
    serve("claude", Turn(shell="touch one"), says("CONTINUE"), *FINISH)
    project.orbit(*GOAL, "--max-iterations", "1")
    program = project.outside / "bin/claude"
    real = program.resolve()
    program.unlink()
    program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo "9.9.9 (Claude Code)" || exec {real} "$@"\n')
    program.chmod(0o755)

    result = project.orbit(*GOAL, "--max-iterations", "5")

    assert (result["status"], "to 9.9.9, and was probed again" in result.err) == ("DONE", True)


def test_under_sandbox_the_engine_reaches_its_model_and_its_tools_do_not(project, serve, engine):
    model = serve(engine)
    connect = f"import socket; socket.create_connection(('127.0.0.1', {model.url.rpartition(':')[2]}))"
    model.turns += [Turn(shell=f'python3 -c "{connect}" && touch online; touch done.txt'), says("DONE")]

    result = project.orbit(*GOAL, "--autonomy", "sandbox")

    assert result["status"] == "DONE", result
    assert "online" not in project.on_branch()
