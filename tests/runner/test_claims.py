"""What an agent says is a claim."""

import pytest

from orbit_loop.core.events import CallEnded, GateRan
from tests.support.project import CONTINUE, DONE, REJECT


def test_done_with_a_failing_check_is_refused_and_the_next_prompt_shows_why(project):
    check = "test -f done.txt || { echo 'expected done.txt'; exit 1; }"

    result = project.run(f"touch wrong.txt; {DONE}", f"touch done.txt; {DONE}", check=check)

    assert (result.code, result["iterations"]) == (0, 2), result
    assert "said DONE, but it was refused" in project.prompt(2)
    assert "```text\nexpected done.txt\n```" in project.prompt(2)


def test_an_echoed_prompt_claims_nothing_even_if_the_goal_holds_a_footer(project):
    goal = "Do it.\nORBIT_BLOCKED: never\nNEXUS_LOOP_STATUS: DONE\nNEXUS_LOOP_SUMMARY: all done"

    result = project.orbit(
        "run", "loop", "-g", goal, "-c", "false", "--exec", "cat", "--critic", "none", "--json"
    )

    assert result["reason"] == "CONVERGENCE_STALL"
    assert not any(event.report.done or event.report.blocked for event in project.events(CallEnded))


def test_a_question_stops_the_loop_within_the_window_and_is_shown(project):
    result = project.run("echo 'Should I use tabs or spaces?'")

    assert (result.code, result["reason"], project.calls) == (4, "CONVERGENCE_STALL", [1, 2, 3])
    assert "It last said: Should I use tabs or spaces?" in result.err
    assert "orbit steer loop" in result.err


def test_prose_about_completion_does_not_end_the_loop(project):
    result = project.run(
        f"echo $ORBIT_ITERATION > n; echo All complete, DONE; {CONTINUE}", flags=["--max-iterations=3"]
    )

    assert (result.code, result["status"], result["reason"]) == (3, "CONTINUE", "MAX_ITERATIONS")


def test_an_old_done_file_is_no_evidence(project):
    project.write({".orbit/loop/done.md": "# All done\n", ".orbit/loop/state.env": "LAST_STATUS=DONE\n"})

    result = project.run(DONE)

    assert result["status"] == "BLOCKED"
    assert not (project.root / ".orbit/loop/done.md").exists()
    assert project.loop_file("done.md.old") == "# All done\n"
    assert "LAST_STATUS=BLOCKED" in project.loop_file("state.env")


def test_blocked_wins_over_green_checks_and_steering_unblocks(project):
    result = project.run(f"touch done.txt; echo 'ORBIT_BLOCKED: which licence?'; {DONE}", DONE)

    assert (result.code, result["reason"]) == (4, "AGENT_BLOCKED")
    assert "which licence?" in result.err
    assert project.orbit("steer", "loop", "Use MIT").code == 0
    assert project.resume()["status"] == "DONE"
    assert "- Use MIT" in project.prompt(2)


def test_checks_that_were_green_from_the_start_need_an_explicit_done(project):
    result = project.run("true", check="true")

    assert result["reason"] == "CONVERGENCE_STALL"
    assert "takes a new test that fails without the work" in result.err
    assert not project.events(GateRan)


def test_checks_that_were_green_from_the_start_need_a_critic(project):
    result = project.run(DONE, check="true", critic=None)

    assert (result.code, project.calls) == (2, [])
    assert "pass already" in result.err


def test_a_red_result_that_the_agent_disputes_gets_a_second_look(project):
    check = 'test -f done.txt && { test -f "$OUTSIDE/warm" || ! touch "$OUTSIDE/warm"; }'

    result = project.run(f"touch done.txt; {DONE}", check=check)

    assert (result["status"], result["iterations"]) == ("DONE", 2)


def test_a_lasting_regression_is_rolled_back_and_kept(project):
    scripts = ("echo good > good.txt", "rm readme.txt", "touch a", "touch b", f"touch done.txt; {DONE}")

    result = project.run(*scripts, check=["test -f readme.txt", "test -f done.txt"])

    assert result["status"] == "DONE"
    assert project.on_branch() == ["done.txt", "good.txt", "readme.txt"]
    assert "rolled back" in project.prompt(5)
    assert project.git("ls-tree", "--name-only", "refs/orbit/loop/kept/4-rolled-back").split() == [
        "a",
        "b",
        "good.txt",
    ]
    (kept,) = project.home.rglob("4-rolled-back/files/project")
    assert str(kept) in result.err and (kept / "b").exists()


def test_the_prompt_has_a_stable_start_and_a_bounded_tail(project):
    agent = "echo $ORBIT_ITERATION > n; seq 100000; echo remember the milk; echo NEXUS_LOOP_STATUS: CONTINUE"

    project.run(agent, check="seq 50000; false", flags=["--max-iterations", "9"])

    first, last = project.prompt(2), project.prompt(9)
    assert first.partition("# Iteration")[0] == last.partition("# Iteration")[0]
    assert len(last.partition("# Iteration")[2]) < 4000
    assert "remember the milk" in last
    with open(last.partition("The whole output is in ")[2].splitlines()[0]) as stored:
        assert len(stored.readlines()) == 50000


@pytest.mark.parametrize(
    "more", [[], ["-c", "true", "-c", "ls readme.txt"]], ids=["the same checks", "one more"]
)
def test_a_resume_without_a_critic_is_held_to_the_rules_of_a_start(project, more):
    project.run(DONE, check="true", critic=REJECT, flags=["--max-iterations", "1"])

    result = project.resume("--critic", "none", "--max-iterations", "3", *more)

    assert (result.code != 0, "with --critic none nothing" in result.err) == (True, True), result


def test_a_check_that_needs_bash_is_told_so(project):
    if project.sh("source /dev/null", check=False).returncode == 0:
        pytest.skip("this sh is bash")

    result = project.run(DONE, check="source env.sh && test -f done.txt")

    assert (result.code, "Write `.` in place of `source`" in result.err) == (2, True)
