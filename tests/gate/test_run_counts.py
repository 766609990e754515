"""How often a job runs the user's suite and the install."""

import pytest

from tests.gate.green import CHANGED_EXPECTATION, DECLARED, PROVED, PYTEST
from tests.gate.samples import append, script
from tests.support.project import DONE, write

pytestmark = pytest.mark.slow

CHECK = "sh ci.sh"
SETUP = ["--setup", 'echo >> "$OUTSIDE/installs"']
OTHER_WORK = script(
    append("calc.py", "def third(a):\n    return a / 3"),
    write("tests/test_third.py", "import calc\n\ndef test_third():\n    assert calc.third(12) == 4\n"),
)


@pytest.fixture
def project(empty):
    return empty.commit(PYTEST.having({"ci.sh": 'echo >> "$OUTSIDE/runs"; pytest -q\n'}).files)


def job(project, work, name="loop", env=None):
    """Return how many runs and installs it takes."""
    logs = [project.outside / "runs", project.outside / "installs"]
    for log in logs:
        log.write_text("")
    result = project.run(work, check=CHECK, flags=SETUP, name=name, env=env)
    assert result["finished"], result
    return tuple(len(log.read_text()) for log in logs)


@pytest.mark.parametrize("work", [script(PROVED, DONE), script(CHANGED_EXPECTATION, DECLARED)])
def test_a_one_iteration_job_takes_four_runs_and_two_installs(project, work):
    assert job(project, work) == (4, 2)


def test_another_loop_shares_the_start_and_the_gates_install(project):
    job(project, script(PROVED, DONE))

    assert job(project, script(OTHER_WORK, DONE), name="second") == (3, 1)


def test_a_loop_that_starts_from_proved_work_shares_the_gates_run(project):
    job(project, script(PROVED, DONE))
    assert project.orbit("merge", "loop").code == 0

    assert job(project, script(OTHER_WORK, DONE), name="second") == (3, 1)


def test_nothing_is_shared_with_another_environment(project):
    job(project, script(PROVED, DONE))

    assert job(project, script(OTHER_WORK, DONE), name="second", env={"MODE": "strict"})[0] == 4


def test_a_failure_is_never_shared(project):
    check = 'test -f "$OUTSIDE/up"'
    project.run("true", check=check, flags=["--max-iterations", "1"])
    (project.outside / "up").touch()

    result = project.run("true", check=check, name="second", flags=["--max-iterations", "1"])

    assert "PASS" in result.err.partition("Iteration 1")[0]
