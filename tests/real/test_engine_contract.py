"""What every engine must do. To hold a new one to it, add a line to ENGINES and its set-up to `clis`."""

from typing import NamedTuple

import pytest

from orbit_loop.core.events import CallEnded, Spent
from tests.support.clis import STAND_IN
from tests.support.model import Turn, fails, says
from tests.support.project import eventually

pytestmark = pytest.mark.real


class Traits(NamedTuple):
    flags: tuple = ()  # that choose it, if `--engine NAME` is not enough
    own_attempts: int = 1  # at a request that keeps failing; more if its retries cannot be switched off
    late_requests: int = 0  # that it may begin before Orbit can know that the cap is reached
    stops_short: bool = False  # of a cap, since it reserves each request first
    overflow: str = "prompt is too long: 250000 tokens > 200000 maximum"


ENGINES = {
    "claude": Traits(),
    "codex": Traits(),
    "api": Traits(stops_short=True),
    "gemini": Traits(overflow="The input token count (1200000) exceeds the maximum number of tokens allowed"),
    "opencode": Traits(
        ("--engine", "opencode", "--model", "anthropic/claude-sonnet-4-6"), own_attempts=6, late_requests=1
    ),
    "agy": Traits(("--engine", "agy", "--model", "gemini-3.8-flash-high"), own_attempts=2),
    "command": Traits(("--exec", f"{STAND_IN} command")),
}
FINISH = (Turn(shell="touch done.txt"), says("DONE"))
MARK = Turn(shell="touch half.txt; echo the-mark-of-$((6 * 7))")

every_engine = pytest.mark.parametrize("engine", ENGINES)
every_agent = pytest.mark.parametrize("engine", [name for name in ENGINES if name != "command"])


def goal(engine, *flags, critic=("--critic", "none")):
    choice = ENGINES[engine].flags or ("--engine", engine)
    return ("run", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--json", *choice, *critic, *flags)


def endings(project):
    return [event.ending for event in project.events(CallEnded)]


def costs(project):
    """Of each request that was answered in full."""
    return list(
        {event.request: event.usd for event in project.events(Spent) if event.certainty == "exact"}.values()
    )


@every_engine
def test_it_reaches_done_and_a_false_done_is_refused(project, serve, engine):
    model = serve(engine, MARK, says("DONE"), Turn(shell="touch more.txt"), says("CONTINUE"), *FINISH)

    result = project.orbit(*goal(engine))

    assert (result.code, result["status"], result["iterations"]) == (0, "DONE", 3), result
    assert "said DONE, but it was refused" in model.requests[2].text
    assert {"half.txt", "more.txt", "done.txt"} <= set(project.on_branch())
    assert (result["cost_complete"], len(costs(project)), len(model.requests)) == (True, 6, 6)
    assert result["cost_usd"] == pytest.approx(sum(costs(project)), abs=1e-6)


@every_agent
def test_the_model_receives_the_end_of_a_failing_command_and_no_flag_of_orbits_checks(project, serve, engine):
    failing = 'yes passing-test | head -c 10000; echo "error-$((6 * 7)) with [$GOFLAGS]"; exit 1'
    model = serve(engine, Turn(shell=failing), *FINISH)

    assert project.orbit(*goal(engine))["status"] == "DONE"

    assert "error-42 with []" in model.requests[1].text


@every_engine
def test_a_cap_stops_it_with_the_partial_work_on_the_branch(project, serve, engine):
    # The pause stands for the time that a real model takes.
    model = serve(engine, *(Turn(shell=f"touch {n}.txt; sleep 0.5", input=40_000) for n in range(60)))

    result = project.orbit(*goal(engine, "--budget", "0.45"))

    paid = list({event.request: event.usd for event in project.events(Spent)}.values())
    assert (result.code, result["reason"]) == (3, "USD_PER_RUN_CAP"), result
    assert abs(result["cost_usd"] - 0.45) < max(paid)
    assert (result["cost_usd"] < 0.45) == ENGINES[engine].stops_short
    assert len(model.requests) - len(paid) <= ENGINES[engine].late_requests
    assert len(model.requests) == len(paid) or not result["cost_complete"]
    assert {"0.txt", *(f"{n}.txt" for n in range(len(paid) - 1))} <= set(project.on_branch())
    assert not project.processes()


@every_engine
def test_a_401_stops_it_at_once(project, serve, engine):
    model = serve(engine, then=fails(401, "authentication_error", "invalid x-api-key"))

    result = project.orbit(*goal(engine))

    assert (result.code, result["reason"], len(model.requests)) == (4, "TOOL_FAILURE", 1), result


@every_engine
def test_a_500_has_one_retry_layer(project, serve, engine):
    model = serve(engine, then=fails(500, headers={"retry-after": 0}))

    # Both limits allow three attempts, and the breaker's next probe falls after the deadline.
    result = project.orbit(*goal(engine, "--timeout", "4m"), env={"RETRY_LIMIT": "2"})

    attempts = ENGINES[engine].own_attempts
    assert (len(endings(project)), len(model.requests)) == ((1, attempts) if attempts > 1 else (3, 3)), result


@every_engine
def test_after_kill_9_no_process_is_left_and_the_spend_is_kept(project, serve, engine):
    model = serve(engine, Turn(shell="touch half.txt", input=20_000), Turn(text="never", hang=True), *FINISH)

    with project.start(*goal(engine)) as orbit:
        eventually(lambda: len(model.requests) == 2)
        orbit.kill()
    eventually(lambda: not project.processes())
    result = project.orbit(*goal(engine))

    assert (result["status"], result["iterations"], len(model.requests)) == ("DONE", 1, 4), result
    first, *later = costs(project)
    assert len(later) == 2 and first > sum(later)
    assert result["cost_usd"] >= first + sum(later) - 1e-6
    assert not result["cost_complete"], "what the request in flight cost is unknown"
    assert "half.txt" in project.on_branch()


@every_agent
def test_a_retry_continues_the_session(project, serve, engine):
    outage = [fails(500, headers={"retry-after": 0})] * ENGINES[engine].own_attempts
    model = serve(engine, MARK, *outage, *FINISH)

    result = project.orbit(*goal(engine), env={"CIRCUIT_COOLDOWN": "0.1"})

    assert (result["status"], endings(project)) == ("DONE", ["failed", "completed"]), result
    assert "the-mark-of-42" in model.requests[-1].text
    assert (result["cost_complete"], len(costs(project))) == (True, 3)


@every_agent
def test_a_full_context_ends_the_iteration_and_the_next_starts_fresh(project, serve, engine):
    overflow = fails(400, "invalid_request_error", ENGINES[engine].overflow, "context_length_exceeded")
    model = serve(engine, MARK, *FINISH)
    script = model.next_turn
    model.next_turn = lambda request: (
        overflow if model.requests and "Iteration 2 of" not in request.text else script(request)
    )

    result = project.orbit(*goal(engine))

    assert (result["status"], endings(project)) == ("DONE", ["context_full", "completed"]), result
    assert "half.txt" in project.on_branch() and "the-mark-of-42" not in model.requests[-1].text


@every_agent
def test_another_of_its_models_is_the_critic(project, serve, engine):
    model = serve(engine, *FINISH)

    result = project.orbit(*goal(engine, critic=()))

    assert (result["status"], endings(project)) == ("DONE", ["completed", "completed"]), result
    assert model.requests[2].is_review and model.requests[2].model != model.requests[0].model
