import json

import pytest

from orbit_loop import api
from orbit_loop.core.events import Done, Spent
from tests.support.project import DONE, eventually, sandbox_here, spend

FINISH = f"echo done > done.txt; {spend(0.5)}; {DONE}"
HOLD = 'until [ -f "$OUTSIDE/go" ]; do sleep 0.02; done'


def test_a_detached_run_returns_while_its_agent_works_and_logs_follows_it_to_the_end(project):
    assert project.run(f"{HOLD}; {FINISH}", flags=["--detach"]).code == 0
    assert project.orbit("status", "--json")["running"] is True

    with project.start("logs", "-f") as follower:
        assert "Before any spend" in follower.stdout.readline()
        (project.outside / "go").touch()
        assert "status=DONE" in follower.stdout.read()
    eventually(lambda: not project.processes())


def test_a_detached_run_that_is_refused_says_so_in_the_foreground(project):
    result = project.run(FINISH, check="pytset", flags=["--detach"])

    assert (result.code, "needs pytset" in result.err) == (2, True)


def test_diff_is_the_agents_patch_without_the_users_uncommitted_files(project):
    project.write({"mine.txt": "mine"})
    project.run("printf 'a\\0b' > one.bin", FINISH)

    assert "one.bin" not in project.orbit("diff", "--iteration", "2").out
    assert "2 files changed" in project.orbit("diff", "--stat").out
    project.sh("orbit diff | git apply")
    assert (project.root / "one.bin").read_bytes() == b"a\0b"


@pytest.mark.skipif(not sandbox_here(), reason="needs a sandbox")
def test_stats_count_failed_loops_and_escalations_in_the_cost_of_a_completed_task(project):
    project.run(FINISH, name="good")
    project.run(f"{spend(1)}; echo 'ORBIT_BLOCKED: help'", name="stuck")

    (stats,) = project.orbit("stats", "--json", "--escalation-cost", "10")["engines"]

    assert (stats["completion_rate"], stats["intervention_rate"], stats["advised_autonomy"]) == (
        0.5,
        0.5,
        "gated",
    )
    assert stats["per_completed_task"] == {
        "model_usd": 1.5,
        "model_calls": 3,
        "tool_executions": 4,
        "escalations": 1,
        "usd": 11.5,
    }
    assert "stay at gated" in project.orbit("stats").out


@pytest.mark.skipif(not sandbox_here(), reason="needs a sandbox")
def test_more_autonomy_is_advised_only_under_the_threshold(project):
    for number in range(4):
        project.run(FINISH, name=f"good{number}")
    project.run("echo 'ORBIT_BLOCKED: help'", name="stuck")

    assert "could try --autonomy full" in project.orbit("stats").out
    assert "stay at gated" in project.orbit("stats", env={"ESCALATION_THRESHOLD": "0.2"}).out


def test_the_shell_completes_loop_names(project):
    project.run(FINISH, name="parser")

    words = project.orbit(
        env={"_ORBIT_COMPLETE": "bash_complete", "COMP_WORDS": "orbit status pa", "COMP_CWORD": "2"}
    )

    assert words.out == "plain,parser\n"


def test_the_python_api_runs_a_loop_and_tells_what_the_command_does(project, monkeypatch):
    monkeypatch.setattr("os.environ", project.env)
    seen = []

    result = api.run(
        "loop",
        goal="Work",
        checks=["test -f done.txt"],
        cwd=project.root,
        exec=FINISH,
        critic="none",
        budget=2,
        on_event=seen.append,
    )

    assert (result.status, result.cost_usd, result.criteria[0].result) == ("DONE", 0.5, "PASS")
    assert api.status(cwd=project.root) == result
    assert json.loads(project.orbit("status", "--json").out)["head"] == result.head
    assert list(api.events(cwd=project.root)) == seen
    assert isinstance(seen[-1], Done) and any(isinstance(event, Spent) for event in seen)
    with pytest.raises(api.Refusal, match="Did you mean BUDGET"):
        api.run("loop", cwd=project.root, bugdet=1)
