"""The surface: what `run` and its neighbours print, and the files that they leave."""

import json
import re

import pytest

from tests.support.project import DONE, spend

FINISH = f"touch done.txt; {spend(0.25)}; {DONE}"


def test_stdout_is_the_footer_and_a_blocked_loop_says_continue(project):
    arguments = [word for word in project.arguments("echo 'ORBIT_BLOCKED: help'") if word != "--json"]

    status, summary = project.orbit(*arguments).out.splitlines()

    assert status == "NEXUS_LOOP_STATUS: CONTINUE"
    assert summary.startswith("NEXUS_LOOP_SUMMARY: AGENT_BLOCKED")


def test_json_has_the_documented_fields_and_equals_that_of_status(project):
    result = project.run(FINISH)

    assert json.loads(result.out) == {
        "loop": "loop",
        "status": "DONE",
        "reason": None,
        "running": False,
        "iterations": 1,
        "cost_usd": 0.25,
        "cost_complete": True,
        "branch": "orbit/loop",
        "base": project.git("rev-parse", "main"),
        "head": project.git("rev-parse", "orbit/loop"),
        "loop_dir": str(project.root / ".orbit/loop"),
        "criteria": [
            {
                "id": "AC1",
                "text": "`test -f done.txt` passes.",
                "commands": ["test -f done.txt"],
                "result": "PASS",
            }
        ],
        "finished": True,
        "findings": [],
    }
    assert project.orbit("status", "--json").out == result.out
    assert json.loads(project.orbit("list", "--json").out) == [json.loads(result.out)]


def test_the_loop_folder_holds_the_contracts_files(project):
    result = project.run(f"touch half.txt; {spend(0.5)}; echo 'NEXUS_LOOP_SUMMARY: Half way'", FINISH)

    sourced = project.sh("env -i sh -c 'set -a; . .orbit/loop/state.env; env'").stdout
    state = dict(line.split("=", 1) for line in sourced.splitlines())
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", state["LAST_UPDATED_AT"])
    assert (
        state.items()
        >= {
            "CONTRACT_VERSION": "1.2.0",
            "NEXT_ITERATION": "3",
            "LAST_STATUS": "DONE",
            "ORIGIN_BRANCH": "main",
            "ITER_BRANCH": "orbit/loop",
            "LOOP_BASE": result["base"],
            "TOTAL_TOKENS": "0",
            "TOTAL_API_CALLS": "3",
            "ESTIMATED_COST_USD": "0.750000",
        }.items()
    )
    assert project.loop_file(".cost-usd") == "0.5\n0.25\n"
    _, first, second = project.loop_file("progress.md").split("## Iteration ")
    for line in (
        "Changed files: `half.txt`",
        "Summary: Half way",
        "`test -f done.txt`: FAIL",
        "Remaining work: AC1",
    ):
        assert line in first
    assert ("Decision: CONTINUE" in first, "Decision: DONE" in second) == (True, True)
    for line in (
        f"Commit: {result['head']}",
        "placeholder-clean",
        "Estimated cost: $0.75",
        "Iterations: 2 / 20",
        "## Rollback",
    ):
        assert line in project.loop_file("done.md")
    assert json.loads(project.loop_file("runner.jsonl").splitlines()[-1])["event"] == "Done"
    assert project.orbit("logs").out == project.loop_file("runner.log")
    assert project.git("status", "--short") == ""


def test_the_same_command_again_prints_the_result_and_spends_nothing(project):
    first = project.run(FINISH)
    (project.root / ".orbit/loop/done.md").unlink()

    assert (project.run(FINISH).out, project.calls) == (first.out, [1])
    assert "# Done" in project.loop_file("done.md")


def test_a_new_criterion_reopens_a_finished_loop(project):
    project.run(FINISH, f"touch more.txt; {DONE}")
    goal = project.root / ".orbit/loop/goal.md"
    goal.write_text(goal.read_text().replace("passes.", "passes.\n- `test -f more.txt` passes."))

    assert (project.resume()["status"], project.calls) == ("DONE", [1, 2])


def test_an_edited_goal_is_never_overwritten(project):
    project.run("true")
    goal = project.root / ".orbit/loop/goal.md"
    edited = goal.read_text() + "\n## Why\nBecause.\n"
    goal.write_text(edited)

    assert project.run("true")["reason"] == "CONVERGENCE_STALL"
    assert project.run("true", check="make other").code == 2
    assert goal.read_text() == edited


def test_a_goal_folder_in_the_repository_runs_the_worktrees_copy_of_its_script(project):
    goal = "# Goal\nWork.\n## Criteria\n- It is done.\n- `verify.sh quick` passes.\n\nLOOP_TIMEOUT=1m\n"
    project.write(
        {
            "loops/work/goal.md": goal,
            "loops/work/verify.sh": 'cd "$(dirname "$0")/../.." && test -f done.txt\n',
        }
    )

    result = project.orbit(
        "run", "../work", "--exec", FINISH, "--critic", "none", "--json", cwd=project.root / "loops/work"
    )

    assert result["status"] == "DONE", result
    assert project.on_branch(loop="work") == ["done.txt", "loops/work/verify.sh", "readme.txt"]
    assert project.orbit("status", "work", "--json")["loop_dir"] == str(project.root / "loops/work")


def test_with_several_loops_and_no_name_the_candidates_are_listed(project):
    for name in ("one", "two"):
        project.run("true", name=name)

    result = project.orbit("status")

    assert (result.code, result.err.split()[-2:]) == (2, ["one", "two"])
    assert "BLOCKED (CONVERGENCE_STALL)" in project.orbit("list").out


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run"], "orbit run -g"),
        (["run", "nothing"], "orbit list"),
        (["run", "-g", "Fix it"], "needs both"),
        (["run", "-g", "Fix it", "-c", "false", "--engine", "hal"], "Choose one of"),
        (["run", "-g", "Fix it", "-c", "false", "--exec", "true"], "--critic none"),
        (["merge", "nothing"], "has not run"),
    ],
)
def test_a_refusal_names_the_fix(project, arguments, advice):
    result = project.orbit(*arguments, env={"PATH": "/usr/bin:/bin"})

    assert (result.code, advice in result.err) == (2, True), result


def test_doctor_reports_what_is_missing_and_how_to_get_it(project):
    checks = {
        item["name"]: item
        for item in project.orbit("doctor", "--json", env={"PATH": "/usr/bin:/bin"})["checks"]
    }

    assert checks["git"]["result"] == "ok"
    assert "spend: live" in checks["claude"]["detail"] or checks["claude"]["result"] == "warning"


def test_the_demo_refuses_a_false_claim_and_then_finishes(empty):
    result = empty.orbit("demo", env={"TMPDIR": str(empty.outside)})

    assert (result.code, result.out.splitlines()[0]) == (0, "NEXUS_LOOP_STATUS: DONE")
    assert result.err.count("DONE refused") == 2
    assert "scripts, not models" in result.err


def test_a_loop_that_never_ran_does_not_hide_the_one_that_did(project):
    project.run(FINISH)
    project.run(FINISH, check="pytset", name="refused")

    assert "no work yet" in project.orbit("diff", "refused").err
    assert (project.orbit("run").code, project.orbit("merge").code) == (2, 0)
    assert "was merged already" in project.orbit("merge", "loop").out
    assert "delete .orbit/refused" in project.orbit("clean", "refused").out


def test_a_check_that_fails_with_no_test_shows_why_and_a_typo_on_resume_is_caught(project):
    first = project.run("touch one", FINISH, check="ls tset/", flags=["--max-iterations", "1"])

    second = project.run("touch one", FINISH, check="pytets -q", flags=["--max-iterations", "5"])

    assert "No such file" in first.err.partition("Iteration 1")[0]
    assert ("needs pytets" in second.err, project.calls) == (True, [1])


def test_a_script_that_the_worktree_would_lack_is_refused_and_a_corrected_check_costs_no_iteration(project):
    (project.folder / "agent.sh").write_text(FINISH)
    start = ("run", "loop", "-g", "Work", "--critic", "none", "--json")

    refused = project.orbit(*start, "-c", "false", "--exec", "sh ../agent.sh")
    project.orbit(*start, "-c", "false", "--exec", "exit 127")
    result = project.orbit(*start, "-c", "test -f done.txt", "--exec", FINISH)

    assert (refused.code, str(project.folder / "agent.sh") in refused.err) == (2, True)
    assert (result["status"], result["iterations"]) == ("DONE", 1)


def test_a_change_of_a_test_is_not_said_to_pass_the_original(project):
    project.commit({"test_it.sh": "grep -q old it\n", "it": "old\n"})

    result = project.run(f"echo new > it; echo 'grep -q new it' > test_it.sh; {DONE}", check="sh test_it.sh")

    assert (result["finished"], "with your original tests" in result.err) == (True, False)
