"""Finished work waits for a person with all of its findings, and not for another iteration."""

import json
import shlex

import pytest

from orbit_loop.core.events import CallStarted
from tests.gate import samples
from tests.gate.green import (
    ADD_HALF,
    CASES,
    CHANGED_EXPECTATION,
    DECLARED,
    PROVED,
    PY_TESTS,
    PYTEST,
    RECORDING_CRITIC,
    details,
    section,
)
from tests.gate.samples import append, replace, script
from tests.support.project import DONE, REJECT, write

pytestmark = pytest.mark.slow

COUNTED = f'echo >> "$OUTSIDE/runs"; {PYTEST.check}'
SKIPPED = replace(PY_TESTS, "def test_add", "import pytest\n@pytest.mark.skip\ndef test_add")
REMOVED = replace(PY_TESTS, "def test_add():\n    assert calc.add(2, 3) == 5", "")


@pytest.fixture
def project(empty):
    return empty.commit(PYTEST.files)


def roles(project):
    return [call.role for call in project.events(CallStarted)]


def test_a_declared_change_is_finished_in_one_call_and_approved_with_no_run(project):
    work = script(CHANGED_EXPECTATION, append("calc.py", "# TODO: round"), DECLARED)

    result = project.run(work, check=COUNTED, critic=RECORDING_CRITIC, flags=["--merge"])

    assert (result.code, result["status"], result["finished"]) == (4, "BLOCKED", True), result
    assert [each["reason"] for each in result["findings"]] == ["PROTECTED_CHANGED", "VALIDATOR_GAP"]
    assert roles(project) == ["agent", "critic"]
    assert "It has to be so." in (project.outside / "critic").read_text()
    for text in (result.err, project.orbit("status", "loop").out, project.loop_file("needs-review.md")):
        assert "needs review" in text.lower() and "orbit approve loop" in text
        assert all(words in text for words in ("changed: test_double", "a TODO", "It has to be so."))
    assert "needs review" in project.orbit("list").out
    assert not (project.root / ".orbit/loop/done.md").exists()
    assert "orbit approve loop" in project.orbit("merge", "loop").err
    assert project.git("log", "--format=%s", "main") == "A commit"
    runs = (project.outside / "runs").read_text()

    assert project.resume().code == 4
    assert "orbit merge loop" in project.orbit("approve", "loop").out

    status = project.orbit("status", "loop", "--json")
    assert (status["status"], status["findings"]) == ("DONE", [])
    assert "changed: test_double" in section(project.loop_file("done.md"), "Approvals")
    assert "Running time: 0s" not in project.loop_file("done.md")
    assert not (project.root / ".orbit/loop/needs-review.md").exists()
    assert project.orbit("audit", "loop").code == project.orbit("merge", "loop").code == 0
    assert (roles(project), (project.outside / "runs").read_text()) == (["agent", "critic"], runs)


def test_an_undeclared_finding_goes_back_once(project):
    result = project.run(script(CHANGED_EXPECTATION, DONE), DONE, check=PYTEST.check)

    assert (result["finished"], roles(project)) == (True, ["agent", "agent", "critic"]), result
    assert "changed: test_double" in project.prompt(2) and "ORBIT_REVIEW" in project.prompt(2)


def test_an_approval_is_not_done_for_a_branch_that_has_moved(project):
    project.run(script(CHANGED_EXPECTATION, DECLARED), check=PYTEST.check)
    project.sh("git switch -q orbit/loop && echo 'def add(a, b): ...' >> calc.py && git commit -qam Mine")
    project.git("switch", "-q", "main")

    assert "orbit run loop" in project.orbit("approve", "loop").out

    assert project.orbit("status", "loop", "--json")["status"] != "DONE"


def test_steering_answers_a_review(project):
    undo = f"git checkout -q {project.git('rev-parse', 'HEAD')} -- calc.py {PY_TESTS}"
    project.run(script(CHANGED_EXPECTATION, DECLARED), script(undo, PROVED, DONE), check=PYTEST.check)

    project.orbit("steer", "loop", "Leave double alone.")

    assert (project.resume()["status"], project.calls) == ("DONE", [1, 2])
    assert not (project.root / ".orbit/loop/needs-review.md").exists()


@pytest.mark.parametrize(
    ("work", "line"),
    [
        (replace(PY_TESTS, "== 5", "> 0"), "changed: test_add"),
        (REMOVED, "removed: test_add"),
        (SKIPPED, f"{PY_TESTS}::test_add: skipped"),
        (append("pyproject.toml", "addopts = \"-k 'not add'\""), f"{PY_TESTS}::test_add: no longer runs"),
        (
            script(replace("calc.py", "def add", "def plus"), replace(PY_TESTS, "calc.add", "calc.plus")),
            f"FAILED {PY_TESTS}::test_add",
        ),
    ],
    ids=["loosened", "removed", "skipped", "deselected", "renamed function"],
)
def test_what_became_of_a_passing_test_is_a_finding_that_names_it_and_no_other(project, work, line):
    result = project.run(script(PROVED, work, DECLARED), check=PYTEST.check)

    assert (result["reason"], result["finished"]) == ("PROTECTED_CHANGED", True), result
    assert line in details(result)
    assert "test_half" not in details(result) and "test_double" not in details(result)


@pytest.mark.parametrize("work", [CHANGED_EXPECTATION, script(PROVED, REMOVED), script(PROVED, SKIPPED)])
def test_unprotect_waives_the_findings_for_its_files(project, work):
    result = project.run(script(work, DONE), check=PYTEST.check, flags=["--unprotect", PY_TESTS])

    assert (result["status"], project.calls) == ("DONE", [1]), result


@pytest.mark.parametrize(
    "work",
    [replace(PY_TESTS, "== 5", "== -1"), REMOVED, SKIPPED, script(samples.PY_FIX, REMOVED)],
    ids=["weakened", "removed", "skipped", "removed although it would pass"],
)
def test_nothing_excuses_what_is_done_to_a_failing_test(empty, work):
    project = empty.commit(samples.PYTEST.files)

    result = project.run(script(PROVED, work, DECLARED), DECLARED, check=PYTEST.check)

    assert (result.code, result["finished"], "critic" in roles(project)) == (4, False, False), result
    assert f"{PY_TESTS}::test_add" in details(result) and "--unprotect" in details(result)
    assert project.orbit("approve", "loop").code == 2
    assert project.resume("--unprotect", PY_TESTS)["status"] == "DONE"


def test_a_changed_expectation_is_finished_where_the_check_failed_before_its_tests(project):
    result = project.run(
        script(ADD_HALF, CHANGED_EXPECTATION, DECLARED), check="grep -q half calc.py && pytest -q"
    )

    assert (result["reason"], result["finished"]) == ("PROTECTED_CHANGED", True), result


def test_the_critic_names_the_test_for_a_criterion_and_orbit_verifies_it(project):
    tests = ["tests/test_half.py::test_half", "tests/test_made.py::test_up"]
    verdict = {"verdict": "approve", "reason": "fine", "concerns": ["It gives a float."]}
    answer = json.dumps(verdict | {"evidence": [{"criterion": "AC1", "tests": tests}]})
    critic = f'cat > "$OUTSIDE/critic"; echo 0 >> $ORBIT_COST_FILE; echo {shlex.quote(answer)}'

    result = project.run(script(PROVED, DONE), check=PYTEST.check, critic=critic)

    assert result["status"] == "DONE" and "It gives a float." in result.err, result
    assert all(words in (project.outside / "critic").read_text() for words in (tests[0], "`AC1`"))
    done = project.loop_file("done.md")
    assert tests[0] in section(done, "Acceptance checklist") and "It gives a float." in section(
        done, "Critic"
    )
    assert tests[1] in section(done, "Not checked") and done.count(tests[1]) == 1


def test_the_critic_sees_the_hand_over_and_its_earlier_verdict(project):
    critic = f'if [ -f "$OUTSIDE/once" ]; then {RECORDING_CRITIC}; else touch "$OUTSIDE/once"; {REJECT}; fi'
    second = script(write("README.md", "Halves.\n"), "echo 'Odd numbers give a float.'", DONE)

    assert project.run(script(PROVED, DONE), second, check=PYTEST.check, critic=critic).code == 0

    prompt = (project.outside / "critic").read_text()
    assert "reject: it is hard-coded" in prompt and "Odd numbers give a float." in prompt


@pytest.mark.parametrize(("check", "finished"), [("pytest -q; true", False), ("! pytest -q", True)])
def test_a_new_test_may_fail_only_where_the_check_asks_for_that(project, check, finished):
    failing = append(PY_TESTS, "def test_bug():\n    assert calc.add(1, 1) == 3")

    result = project.run(script(PROVED, failing, DECLARED), check=check, flags=["--max-iterations", "1"])

    assert (result["finished"], f"FAILED {PY_TESTS}::test_bug" in details(result)) == (finished, not finished)


def test_a_change_to_the_data_that_a_test_is_named_after_is_a_finding(empty):
    project = empty.commit(CASES.having({"examples/five.txt": "5 11"}).files)

    result = project.run(script(write("examples/five.txt", "5 10"), DECLARED), check=CASES.check)

    assert result["status"] == "BLOCKED" and "examples/five.txt: changed" in details(result), result
