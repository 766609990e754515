"""Tests that fail before any work: named at once, and left out of the job with --ignore-failing."""

import pytest

from tests.gate import samples
from tests.gate.green import ADD_HALF, DECLARED, PROVED, PY_TESTS, section
from tests.gate.samples import replace, script
from tests.support.project import CONTINUE, DONE

pytestmark = pytest.mark.slow

FAILING = f"{PY_TESTS}::test_add"
IGNORE = ["--ignore-failing", "--max-iterations", "2"]
BREAK_DOUBLE = replace("calc.py", "a * 2", "a * 20")


@pytest.fixture
def project(empty):
    return empty.commit(samples.PYTEST.files)


def test_they_are_named_before_any_spend_and_lead_the_prompt(project):
    project.commit({"tests/test_gone.py": "import gone\n"})

    result = project.run(CONTINUE, check="pytest -qq -x", flags=["--max-iterations", "1"])

    before = result.err.partition("Iteration 1")[0]
    assert FAILING in before and "tests/test_gone.py" in before and "--ignore-failing" in before
    checks = project.prompt(1).partition("## The checks now")[2]
    assert checks.index(FAILING) < checks.index("No module named 'gone'") < checks.index("assert -1 == 5")
    assert "test_double" not in checks


@pytest.mark.parametrize("check", ["pytest -q", "pytest -q -x"])
def test_ignored_they_hold_nothing_up(project, check):
    project.commit({"tests/test_gone.py": "import gone\n"})

    result = project.run(script(PROVED, DONE), check=check, flags=IGNORE)

    assert (result["status"], project.calls) == ("DONE", [1]), result
    assert FAILING in project.prompt(1).partition("no part of this job")[2]
    assert "test\\_add" in section(project.loop_file("done.md"), "Not checked").replace("test_", "test\\_")


def test_no_other_may_fail(project):
    result = project.run(script(PROVED, BREAK_DOUBLE, DECLARED), DECLARED, check="pytest -q", flags=IGNORE)

    assert (result["reason"], result["finished"]) == ("MAX_ITERATIONS", False), result
    assert f"FAILED {PY_TESTS}::test_double" in project.prompt(2)
    assert f"FAILED {FAILING}" not in project.prompt(2)


def test_an_ignored_test_that_passes_proves_nothing(project):
    result = project.run(script(ADD_HALF, samples.PY_FIX, DECLARED), check="pytest -q", flags=IGNORE)

    assert result["reason"] == "UNPROVED", result


def test_the_flag_can_be_given_on_a_resume(project):
    assert project.run(script(PROVED, DONE), DONE, check="pytest -q")["reason"] == "CONVERGENCE_STALL"

    assert project.resume("--ignore-failing")["status"] == "DONE"


def test_a_merge_that_checks_again_ignores_them_too(project):
    assert project.run(script(PROVED, DONE), check="pytest -q", flags=IGNORE).code == 0
    project.commit({"README.md": "More\n"})

    assert project.orbit("merge", "loop").code == 0


def test_a_step_that_the_failure_would_switch_off_is_refused(project):
    result = project.run(DONE, check="pytest -q && ruff check .", flags=IGNORE)

    assert (result.code, project.calls) == (2, []) and "`ruff check .`" in result.err


def test_tests_that_stay_broken_are_rolled_back_in_a_check_that_was_never_green(project):
    edits = [script(BREAK_DOUBLE, CONTINUE), script("echo $ORBIT_ITERATION > notes", CONTINUE)]

    project.run(*edits, check="pytest -q", flags=["--max-iterations", "4"])

    assert "broken 1 test that passed earlier" in project.prompt(2) and "rolled back" in project.prompt(4)
    assert "a * 20" not in project.on_branch("calc.py")


def test_a_failure_that_keeps_other_tests_from_running_cannot_be_ignored(project):
    project.commit({"tests/test_d.py": "import pytest\n\ndef test_ends_it():\n    pytest.exit('No', 1)\n"})

    result = project.run(DONE, check="pytest -q", flags=IGNORE)

    assert (result.code, project.calls) == (2, []) and "ends before it has run every test" in result.err


def test_a_secret_in_a_tests_name_or_shortened_in_its_message_is_stored_nowhere(project):
    secret = "Zq8vLm27PwT4nRk91Hs"
    test = """
        import os, pytest

        @pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
        def test_header(token):
            assert "Bearer " + "a" * 40 + token == "Basic"
        """
    project.commit({"tests/test_header.py": test})

    result = project.run(
        CONTINUE, check="pytest -q", flags=["--max-iterations", "1"], env={"API_TOKEN": secret}
    )

    assert "test_header[[secret]]" in project.prompt(1), result
    assert (
        project.sh(f"grep -rl --exclude-dir=.pytest_cache {secret[-8:]} {project.folder}", check=False).stdout
        == ""
    )
