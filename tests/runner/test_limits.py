import json
import subprocess

import pytest

from orbit_loop.core.events import CallEnded
from tests.support.project import CONTINUE, DONE, eventually, spend

pytestmark = pytest.mark.slow

BUSY = "echo $ORBIT_ITERATION > n"
CLOCK_SET_BACK = """
import sys, time
if "run" in sys.orig_argv:
    from orbit_loop.journal.store import Journal
    append, real = Journal.append, time.time
    def append_and_set_back(journal, event, *arguments, **options):
        added = append(journal, event, *arguments, **options)
        if type(event).__name__ == "{}":
            time.time = lambda: real() - 3600
        return added
    Journal.append = append_and_set_back
"""


def test_an_edit_before_the_iteration_timeout_is_kept_and_the_loop_goes_on(project):
    result = project.run(
        "touch half.txt; sleep 600", f"touch done.txt; {DONE}", flags=["--iteration-timeout", "2"]
    )

    assert result["status"] == "DONE"
    assert [event.ending for event in project.events(CallEnded)][:2] == ["timeout", "completed"]
    assert "half.txt" in project.on_branch()
    assert result["cost_complete"] is False


def test_the_budget_ends_a_running_agent_and_keeps_its_work(project):
    result = project.run(
        f"touch half.txt; while :; do {spend(0.3)}; sleep 0.5; done", flags=["--budget", "1"]
    )

    assert (result.code, result["reason"], result["cost_usd"]) == (3, "USD_PER_RUN_CAP", 1.2)
    assert "half.txt" in project.on_branch()


def test_a_spent_budget_stays_spent_until_it_is_raised(project):
    project.run(
        f"{BUSY}; {spend(0.6)}", f"{BUSY}; {spend(0.6)}", f"touch done.txt; {DONE}", flags=["--budget", "1"]
    )
    (project.root / ".orbit/loop/.cost-usd").write_text("")

    assert (project.resume()["reason"], project.calls) == ("USD_PER_RUN_CAP", [1, 2])
    assert float(project.loop_file(".cost-usd")) == 1.2
    assert project.resume("--budget", "2")["status"] == "DONE"


def test_spend_that_only_the_cost_file_knows_counts(project):
    project.write({".orbit/loop/.cost-usd": "0.75\r\n\r\n0.50"})

    result = project.run(DONE, flags=["--budget", "1"])

    assert (result["reason"], result["cost_usd"], project.calls) == ("USD_PER_RUN_CAP", 1.25, [])


def test_the_iteration_budget_stops_the_loop_and_a_resume_gets_a_new_one(project):
    result = project.run(
        f"{BUSY}; {spend(0.6)}; sleep 600", f"touch done.txt; {DONE}", flags=["--iteration-budget", ".5"]
    )

    assert (result.code, result["reason"]) == (3, "USD_PER_ITER_CAP")
    assert project.resume()["status"] == "DONE"


def test_the_soft_budget_warns_and_then_stops_between_iterations(project):
    result = project.run(f"{BUSY}; {spend(0.45)}; {CONTINUE}", env={"TOKEN_BUDGET": "1"})

    assert (result.code, result["reason"], result["iterations"]) == (3, "TOKEN_BUDGET", 3)
    assert result.err.count("$0.90 of the soft budget of $1.00 is spent") == 1


def test_the_time_limit_ends_a_running_agent_and_counts_over_resumes(project):
    result = project.run("touch half.txt; sleep 600", flags=["--timeout", "3"])

    assert (result.code, result["reason"]) == (3, "LOOP_TIMEOUT")
    assert "half.txt" in project.on_branch()
    assert (project.resume()["reason"], project.calls) == ("LOOP_TIMEOUT", [1])


def test_the_time_limit_ends_a_running_check_without_judging_the_work(project):
    result = project.run("touch done.txt", check="test -f done.txt && sleep 600", flags=["--timeout", "3"])

    assert (result["reason"], result["criteria"][0]["result"]) == ("LOOP_TIMEOUT", "PENDING")


def test_a_check_that_hangs_is_red(project):
    check = "test -f done.txt && { test ! -f hang || sleep 600; }"

    result = project.run(
        "touch done.txt hang", f"rm hang; {DONE}", check=check, flags=["--check-timeout", "2"]
    )

    assert result["status"] == "DONE"
    assert "timed out" in project.prompt(2)


@pytest.mark.parametrize(
    "flags",
    [
        ["--max-iterations", "0"],
        ["--max-iterations", "-1"],
        ["--max-iterations", "2.5"],
        ["--budget", "nan"],
        ["--budget", "inf"],
        ["--budget", "0"],
        ["--budget", "1", "--budget", "2"],
        ["--timeout", "soon"],
        ["--budgte", "5"],
    ],
    ids=" ".join,
)
def test_a_bad_limit_is_refused_and_leaves_nothing_behind(project, flags):
    result = project.run(DONE, flags=flags)

    assert (result.code, project.calls) == (2, [])
    assert flags[0] in result.err
    assert not (project.root / ".orbit").exists()


def test_a_flag_is_remembered_until_its_line_in_the_goal_is_edited(project):
    project.run(BUSY, flags=["--max-iterations=2"])
    resumed = project.resume()
    assert (resumed["iterations"], "2 iterations (an earlier --max-iterations)" in resumed.err) == (2, True)

    with (project.root / ".orbit/loop/goal.md").open("a") as goal:
        goal.write("- MAX_ITERATIONS=3\n")

    assert project.resume()["iterations"] == 3


def test_a_dollar_cap_alone_is_refused_for_a_command_that_reports_no_cost(project):
    project.write({"work/goal.md": "## Criteria\n- `false` passes.\n\nUSD_PER_RUN_CAP=5\n"})

    result = project.orbit("run", "work", "--exec", "true", "--critic", "none")

    assert result.code == 2
    assert "--timeout" in result.err


def test_neither_an_open_stdin_nor_a_200_kb_prompt_hangs(project):
    goal = (
        "## Goal\n"
        + "Some words. " * 17_000
        + "\n\n## Criteria\n- `test -f done.txt` passes.\n\nLOOP_TIMEOUT=2m\n"
    )
    project.write({"work/goal.md": goal})
    agent = f"if [ $ORBIT_ITERATION = 1 ]; then touch unread; else wc -c > done.txt; {DONE}; fi"

    with project.start(
        "run", "work", "--exec", agent, "--critic", "none", "--json", stdin=subprocess.PIPE
    ) as orbit:
        output = orbit.stdout.read()

    assert json.loads(output)["status"] == "DONE"
    assert int(project.on_branch("done.txt", "work")) > 200_000


@pytest.mark.parametrize("line", ["0,60", "0.60 USD", "-1", "nan"])
def test_a_cost_that_cannot_be_read_stops_the_loop_and_is_named(project, line):
    result = project.run(f"touch half.txt; echo '{line}' >> $ORBIT_COST_FILE; sleep 600")

    assert (result["reason"], project.calls, result["cost_complete"]) == ("TOOL_FAILURE", [1], False)
    assert f"“{line}” in $ORBIT_COST_FILE" in result.err and "half.txt" in project.on_branch()


@pytest.mark.parametrize("line", ["6e+00", "6E0", "0.6e1\\r"])
def test_a_cost_with_an_exponent_is_read(project, line):
    result = project.run(f"printf '{line}\\n' >> $ORBIT_COST_FILE; sleep 600", flags=["--budget", "1"])

    assert (result["reason"], result["cost_usd"]) == ("USD_PER_RUN_CAP", 6)


@pytest.mark.parametrize("limit", ["timeout", "stop --now", "SIGTERM"])
def test_a_git_command_that_hangs_is_under_the_limits(project, limit):
    hang = 'touch "$OUTSIDE/hanging"; [ -f "$OUTSIDE/fixed" ] || sleep 601; cat'
    project.commit({".gitattributes": "*.slow filter=slow\n"}).git("config", "filter.slow.clean", hang)
    flags = ["--timeout", "8s" if limit == "timeout" else "1h"]

    with project.start(*project.arguments(f"echo 1 > a.slow; touch done.txt; {DONE}", flags=flags)) as orbit:
        eventually((project.outside / "hanging").exists)
        if limit == "SIGTERM":
            orbit.terminate()
        elif limit == "stop --now":
            project.orbit("stop", "--now")
        reason = json.loads(orbit.stdout.read())["reason"]

    assert reason == ("LOOP_TIMEOUT" if limit == "timeout" else "STOPPED")
    eventually(lambda: not project.processes())
    (project.outside / "fixed").touch()
    assert (project.resume("--timeout", "1h")["status"], project.calls) == ("DONE", [1])


@pytest.mark.parametrize("moment", ["CallEnded", "Waiting"])
def test_a_clock_that_is_set_back_does_not_lengthen_a_wait(project, moment):
    (project.outside / "sitecustomize.py").write_text(CLOCK_SET_BACK.format(moment))
    environment = {"PYTHONPATH": str(project.outside), "RETRY_BACKOFF": "1"}
    fails_once = f'[ -f "$OUTSIDE/failed" ] || {{ touch "$OUTSIDE/failed"; exit 1; }}; touch done.txt; {DONE}'

    result = project.run(fails_once, env=environment, flags=["--timeout", "1m"])

    assert (result["status"], project.calls) == ("DONE", [1, 1]), result


@pytest.mark.parametrize("amount", ["0.5", "0.5$n"])
def test_a_cost_file_that_is_overwritten_stops_the_loop(project, amount):
    result = project.run(f"for n in $(seq 600); do echo {amount} > $ORBIT_COST_FILE; sleep 0.1; done")

    assert (result["reason"], "was overwritten" in result.err) == ("TOOL_FAILURE", True)
