"""Apex's policy, with a scripted `codex`. `tests/real/test_apex.py` has the real one and its subagents."""

import pytest

from tests.support.project import CONTINUE, DONE, eventually
from tests.support.scripted_codex import install, install_codex

pytestmark = pytest.mark.slow

APEX = ("apex", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--json")
FINISH = f"touch done.txt; {DONE}"
HANDOFF = "handoff_error(runner_unavailable)"


def test_codex_does_the_work_and_the_review_though_claude_is_there(project):
    install_codex(project, FINISH)
    install(project, "claude", '#!/bin/sh\ntouch "$OUTSIDE/claude-ran"; echo 1.0\n')

    result = project.orbit(*APEX)

    assert (result.code, result["status"]) == (0, "DONE"), result
    assert "You are asked to delegate" in project.prompt(1)
    assert "agents.enabled" not in (project.outside / "arguments").read_text()
    assert "agents.enabled=false" in (project.outside / "critic").read_text()
    assert not (project.outside / "claude-ran").exists()
    assert project.orbit("status", "--json")["status"] == "DONE"


@pytest.mark.parametrize("flags", [("--engine", "claude"), ("--exec", "true")])
def test_another_engine_is_refused(project, flags):
    install_codex(project, FINISH)

    result = project.orbit(*APEX, *flags)

    assert (result.code, project.calls) == (2, [])
    assert "Codex only" in result.err


@pytest.mark.parametrize(
    ("advertised", "flags", "evidence"),
    [
        ("nothing of use", (), "advertises no subagent tools"),
        ("There are 1 available concurrency slots", (), "1 concurrency slot"),
        ("There are 4 available concurrency slots", ("--engine-arg=--ephemeral",), "metered"),
    ],
)
def test_the_handoff_error_comes_before_the_contract_is_read(project, advertised, flags, evidence):
    install_codex(project, FINISH, advertises=advertised)
    project.write({"loops/bad/goal.md": "# Goal\n\nUSD_PER_RUN_CAP=plenty\n"})

    result = project.orbit("apex", "loops/bad", *flags)

    assert (result.code, project.calls) == (2, [])
    assert HANDOFF in result.err
    assert evidence in result.err


def test_the_check_is_of_the_model_and_config_that_will_be_used(project):
    install_codex(project, FINISH)
    project.write(
        {"orbit.toml": 'model = "gpt-5.5"\nengine_arg = ["--color", "never", "-c", "a=1", "-pwork"]\n'}
    )

    assert project.orbit(*APEX).code == 0
    assert (project.outside / "asked").read_text() == "-m gpt-5.5 -c a=1 -pwork debug prompt-input\n"


def test_a_limit_and_a_block_end_it_and_a_resume_is_still_apex(project):
    install_codex(project, f"touch one.txt; {CONTINUE}", "echo 'ORBIT_BLOCKED: a key'")

    limited = project.orbit(*APEX, "--max-iterations", "1")
    blocked = project.resume("--max-iterations", "5")
    moved = project.resume("--engine", "claude")
    (project.outside / "advertised").write_text("")
    unavailable = project.resume()

    assert (limited.code, limited["reason"]) == (3, "MAX_ITERATIONS")
    assert (blocked.code, blocked["reason"]) == (4, "AGENT_BLOCKED")
    assert (moved.code, unavailable.code, project.calls) == (2, 2, [1, 2])
    assert HANDOFF in unavailable.err


def test_killed_half_way_it_resumes_with_nothing_repeated(project):
    install_codex(project, f"echo x >> one.txt; {CONTINUE}", 'touch "$OUTSIDE/half"; sleep 600', FINISH)
    with project.start(*APEX) as orbit:
        eventually((project.outside / "half").exists)
        orbit.kill()

    result = project.resume()

    assert (result["status"], result["iterations"]) == ("DONE", 2), result
    assert (project.on_branch("one.txt"), project.calls) == ("x", [1, 2, 3])
