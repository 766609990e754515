"""Each view shows the loop's one status, and a stop says what kind of thing failed."""

from orbit_loop.core.events import Stopped
from tests.support.project import DONE, eventually

HANG = 'touch half "$OUTSIDE/up"; sleep 600'


def shown(project):
    """The status in `status` and in `list`, which must agree."""
    headline = project.orbit("status", "loop").out.splitlines()[0].removeprefix("loop: ")
    assert headline in project.orbit("list").out
    return headline


def test_a_loop_that_was_steered_and_is_then_killed_is_interrupted(project):
    project.run("echo 'ORBIT_BLOCKED: Which one?'", HANG)
    assert shown(project) == "BLOCKED (AGENT_BLOCKED)"
    project.orbit("steer", "loop", "The first")
    assert shown(project) == "READY"

    with project.start("run", "loop") as orbit:
        eventually((project.outside / "up").exists)
        assert shown(project) == "RUNNING"
        orbit.kill()

    assert shown(project) == "INTERRUPTED"
    assert project.orbit("status", "loop", "--json")["status"] == "CONTINUE"


def test_a_loop_is_waiting_before_a_retry_and_discarded_after_a_forced_clean(project):
    with project.start(*project.arguments("touch half; exit 1"), env={"RETRY_BACKOFF": "600"}):
        eventually(lambda: project.calls and "Waiting" in project.loop_file("runner.log"))
        assert shown(project) == "WAITING"
        project.orbit("stop", "loop")
    assert shown(project) == "STOPPED"

    project.orbit("clean", "loop", "--force")

    assert shown(project) == "DISCARDED"


def test_a_failure_of_the_engine_is_told_from_one_of_git(project):
    wait = 'touch "$OUTSIDE/up"; until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done'
    project.run("exit 127", name="other")

    with project.start(*project.arguments(f"{wait}; touch done.txt; {DONE}")):
        eventually((project.outside / "up").exists)
        config = project.root / ".git/config"
        intact = config.read_text()
        config.write_text("[broken")
        (project.outside / "go").touch()
    config.write_text(intact)

    assert [stop.error for loop in ("other", "loop") for stop in project.events(Stopped, loop)] == [
        "engine",
        "git",
    ]
    assert project.resume()["status"] == "DONE"
