import json
import shlex

import pytest

from tests.support.project import DONE, sandbox_here, spend

DRAFT = {
    "why": "Users ask for it.",
    "criteria": [{"text": f"Part {n} is there.\n## Limits", "command": f"test -f part{n}"} for n in range(3)],
    "out_of_scope": ["The docs."],
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": "[tool.pytest]\n[tool.ruff]\n"}, ["python -m pytest -q", "ruff check ."]),
        ({"tests/test_a.py": "import unittest\n"}, ["python -m unittest discover -s tests"]),
        ({"package.json": '{"scripts": {"test": "jest", "lint": "eslint ."}}'}, ["npm test", "npm run lint"]),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, ["yarn run test"]),
        ({"Cargo.toml": "[package]\n"}, ["cargo test"]),
        ({"go.mod": "module m\n"}, ["go test ./...", "go vet ./..."]),
        ({"Makefile": "test:\n\ttrue\n", "go.mod": "module m\n"}, ["make test", "go vet ./..."]),
    ],
)
def test_checks_are_proposed_from_the_project(project, files, expected):
    project.write(files)

    assert project.orbit("init", "-g", "Do the work").code == 0

    assert project.orbit("check", "--json")["commands"] == expected


def test_a_goal_that_is_still_a_placeholder_does_not_run_and_is_not_overwritten(project):
    project.orbit("init")

    assert "still a placeholder" in project.orbit("run", "--exec", "true").err
    assert project.orbit("init").code == 2


def test_strict_holds_the_whole_contract_and_plain_check_only_warns(project):
    project.orbit("init", "loop", "-g", "Do the work", "-c", "false")

    lenient, strict = project.orbit("check"), project.orbit("check", "--strict")

    assert (lenient.code, strict.code) == (0, 2)
    assert "$ false" in lenient.out
    assert ".orbit/loop/goal.md:7: error: A placeholder is left" in strict.out
    assert "3 to 6 criteria" in strict.out


@pytest.mark.skipif(not sandbox_here(), reason="needs a sandbox")
def test_a_draft_meets_the_strict_contract_cannot_write_and_is_paid_from_the_budget(project):
    drafter = (
        f"touch planted '{project.root}/planted'; {spend(0.2)}; printf %s {shlex.quote(json.dumps(DRAFT))}"
    )

    result = project.orbit("init", "loop", "-g", "Make it better", "--draft", "--exec", drafter)

    assert result.code == 0, result
    assert project.orbit("check", "--strict", "--json")["commands"] == [
        "test -f part0",
        "test -f part1",
        "test -f part2",
    ]
    assert not list(project.folder.rglob("planted"))
    assert project.resume("--exec", f"touch part0 part1 part2; {DONE}", "--critic", "none")["cost_usd"] == 0.2


def test_a_draft_stops_at_its_cap(project):
    result = project.orbit(
        "init",
        "-g",
        "Make it better",
        "--draft",
        "--draft-budget",
        "0.1",
        "--exec",
        f"{spend(0.2)}; sleep 600",
    )

    assert (result.code, "reached its cap" in result.err) == (2, True)


def test_the_scripts_only_call_orbit_and_work_from_anywhere(project):
    project.orbit("init", "loops/work", "-g", "Do the work", "-c", "test -f done.txt", "--scripts")

    output = project.sh(
        f"{project.root}/loops/work/run-loop.sh --exec 'touch done.txt' --critic none", project.home
    ).stdout

    assert output.startswith("NEXUS_LOOP_STATUS: DONE")
    assert "needs no repair" in project.sh("loops/work/recover.sh").stdout
