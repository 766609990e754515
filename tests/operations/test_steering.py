"""No steering is ever lost."""

import pytest

from orbit_loop.core.events import Done, Steered
from orbit_loop.journal.store import Journal
from tests.support.project import DONE, ORBIT, REJECT

FINISH = f"echo $ORBIT_ITERATION > done.txt; {DONE}"


@pytest.mark.parametrize("order", [1, -1], ids=["approve first", "steer first"])
def test_steering_beside_an_approval_reaches_the_agent(project, order):
    project.run(FINISH, critic=REJECT)
    for command in (["approve"], ["steer", "Also rename it"])[::order]:
        assert project.orbit(*command).code == 0

    project.resume("--max-iterations", "4")

    assert "Also rename it" in project.prompt(4)


def test_every_piece_of_steering_reaches_the_agent(project):
    project.run("touch one", FINISH, flags=["--max-iterations", "1"])
    for number in range(7):
        project.orbit("steer", f"Wish number {number}")

    project.resume("--max-iterations", "2")

    assert all(f"Wish number {number}" in project.prompt(2) for number in range(7))


def test_steering_before_the_first_call_reaches_the_agent(project):
    project.write({".orbit/loop/.cost-usd": "2\n"})
    project.run(FINISH, flags=["--budget", "1"])
    project.orbit("steer", "Be brief")

    project.resume("--budget", "5")

    assert "Be brief" in project.prompt(1)


def test_steering_during_the_review_goes_before_done(project):
    steer = f"cd {project.root}; [ -f $OUTSIDE/prompt-2 ] || {' '.join(ORBIT)} steer 'One more thing' >&2"
    critic = f"""{steer}; echo '{{"verdict": "approve", "reason": "fine"}}'"""

    result = project.run(FINISH, critic=critic, flags=["--autonomy", "full"])

    assert (result["status"], "One more thing" in project.prompt(2)) == ("DONE", True)


def test_a_step_that_was_decided_before_steering_came_is_not_recorded(tmp_path):
    with Journal(tmp_path / "journal.db") as runner, Journal(tmp_path / "journal.db") as person:
        person.append(Steered("Wait"))

        assert not runner.append(Done("commit"), if_current=True)
        assert (runner.state.done, runner.state.inbox.steering) == (None, ["Wait"])
        assert runner.append(Done("commit"), if_current=True)


def test_steering_that_comes_while_the_prompt_is_written_is_in_it(project):
    project.write(
        {
            "../outside/sitecustomize.py": """
        import os, sys
        if "run" in sys.orig_argv:
            from orbit_loop.prompts import agent
            write = agent.message
            def write_and_steer(*arguments):
                agent.message = write
                text = write(*arguments)
                os.system(f"{sys.executable} -m orbit_loop steer 'Just in time' >&2")
                return text
            agent.message = write_and_steer
    """
        }
    )

    result = project.run(FINISH, env={"PYTHONPATH": str(project.outside)})

    assert (result["status"], project.calls, "Just in time" in project.prompt(1)) == ("DONE", [1], True)


def test_steering_reopens_a_loop_that_is_done_but_not_one_that_is_merged(project):
    project.run(FINISH, f"touch more.txt; {FINISH}")

    assert project.orbit("steer", "Add more").code == 0

    assert not (project.root / ".orbit/loop/done.md").exists()
    assert (project.resume()["status"], "Add more" in project.prompt(2)) == ("DONE", True)
    assert project.orbit("merge").code == 0
    assert project.orbit("steer", "And more").code == 2
