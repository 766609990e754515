import json
import signal

import psutil
import pytest

from orbit_loop.recipes.several import scopes_overlap
from tests.support.project import DONE, eventually, spend

pytestmark = pytest.mark.slow

NO_CRITIC = ("--critic", "none", "--json")


def goal(project, name, agent, *lines, needs=""):
    (project.outside / f"{name}.sh").write_text(f'echo {name} >> "$OUTSIDE/order"\n{agent}\n')
    text = [f"# Goal\nMake {name}.\n## Criteria\n- `test -f {name}.txt` passes.\n"]
    if needs:
        text += ["## Prerequisites", *(f"- Loop: {earlier}" for earlier in needs), ""]
    text += [
        "## Limits\n",
        "- LOOP_TIMEOUT=5m",
        f"- EXEC_CMD=sh {project.outside}/{name}.sh",
        *(f"- {line}" for line in lines),
    ]
    project.write({f".orbit/{name}/goal.md": "\n".join(text) + "\n", ".orbit/.gitignore": "*"})


def finish(name):
    return f"echo {name} > {name}.txt; {DONE}"


def meet(count):
    return f'until [ $(wc -l < "$OUTSIDE/order") -ge {count} ]; do sleep 0.05; done'


def order(project):
    return (project.outside / "order").read_text().split()


def reasons(result):
    return [loop["reason"] or loop["status"] for loop in json.loads(result.out)]


def test_twenty_loops_at_once_keep_their_own_state_and_all_merge(project):
    names = [f"loop{number}" for number in range(20)]
    for number, name in enumerate(names):
        goal(project, name, f"{meet(20)}; {spend(number + 1)}; {finish(name)}")

    result = project.orbit("run", *names, *NO_CRITIC)

    assert (result.code, ".lock" in result.err) == (0, False), result
    assert [(loop["loop"], loop["cost_usd"]) for loop in json.loads(result.out)] == list(
        zip(names, range(1, 21), strict=True)
    )
    assert all(project.git("diff", "--name-only", "main", f"orbit/{name}") == f"{name}.txt" for name in names)
    assert [project.orbit("merge", name).code for name in names[:2]] == [0, 0]
    assert project.git("fsck", "--no-dangling") == ""


def test_twenty_loops_pass_a_shared_cap_by_at_most_one_request_each(project):
    names = [f"loop{number}" for number in range(20)]
    # Each pays for a request every two seconds, whatever Orbit does. Twenty at once load the machine.
    for name in names:
        goal(project, name, f"{meet(20)}; while :; do sleep 2; {spend(0.25)}; done")

    result = project.orbit("run", *names, "--budget", "12", *NO_CRITIC)
    again = project.orbit("run", *names[::-1], "--budget", "12", *NO_CRITIC)

    assert (result.code, set(reasons(result)), again.code) == (3, {"USD_PER_RUN_CAP"}, 3)
    assert 12 <= sum(loop["cost_usd"] for loop in json.loads(again.out)) <= 12 + 20 * 0.25
    assert len(order(project)) == 20


@pytest.mark.parametrize(
    "limit", [("--jobs", "1"), ("--scope", "*.txt")], ids=["one job", "overlapping scopes"]
)
def test_loops_that_may_not_run_together_take_turns(project, limit):
    for name in "ab":
        goal(project, name, f'sleep 1; echo end >> "$OUTSIDE/order"; {finish(name)}')

    assert project.orbit("run", "a", "b", *limit, *NO_CRITIC).code == 0
    assert order(project) == ["a", "end", "b", "end"]


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("src/**", "src/api/**", True),
        ("*.py", "src/**", True),
        ("src/", "src/a.py", True),
        ("src/a/**", "src/b/**", False),
        ("*.py", "*.md", False),
    ],
)
def test_which_scopes_overlap(first, second, overlap):
    assert scopes_overlap([first], [second]) is scopes_overlap([second], [first]) is overlap


def test_two_live_loops_that_change_one_path_are_caught_and_the_later_can_go_on_afterwards(project):
    goal(
        project,
        "a",
        f'[ -f shared ] || exec touch shared; until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done; {finish("a")}',
    )
    goal(project, "b", f"touch shared; {finish('b')}")

    with project.start("run", "a", *NO_CRITIC):
        eventually(lambda: (project.outside / "order").exists() and len(order(project)) == 2)
        blocked = project.orbit("run", "b", *NO_CRITIC)
        (project.outside / "go").touch()

    assert (blocked["reason"], "a, which is running, has also changed shared" in blocked.err) == (
        "COMMIT_SCOPE_RISK",
        True,
    )
    assert (project.orbit("run", "b", "--json")["status"], order(project)) == ("DONE", ["a", "a", "b"])


def test_a_successor_starts_from_its_prerequisites_result_and_merges_after_it(project):
    goal(project, "a", finish("a"))
    goal(project, "b", f"cp a.txt b.txt; {DONE}", needs="a")
    project.write({".orbit/a/done.md": "# Done\n"})
    assert "needs a, which is not DONE" in project.orbit("run", "b", *NO_CRITIC).err

    assert project.orbit("run", "b", "a", *NO_CRITIC).code == 0

    assert (order(project), project.on_branch("b.txt", "b")) == (["a", "b"], "a")
    assert [project.orbit("merge", name).code for name in "bab"] == [2, 0, 0]


def test_a_loop_starts_whose_prerequisites_build_on_each_other(project):
    goal(project, "a", finish("a"))
    goal(project, "b", finish("b"))
    goal(project, "c", f"echo edited > b.txt; {finish('c')}", needs="ab")
    goal(project, "d", finish("d"), needs="bc")

    result = project.orbit("run", *"abcd", *NO_CRITIC)

    assert (result.code, project.on_branch("b.txt", "d")) == (0, "edited"), result
    assert [project.orbit("merge", name).code for name in "abcd"] == [0, 0, 0, 0]
    assert (project.root / "b.txt").read_text() == "edited\n"


def test_two_results_that_share_a_prerequisite_are_combined(project):
    goal(project, "a", finish("a"))
    goal(project, "b", finish("b"))
    goal(project, "c", f"echo edited > b.txt; {finish('c')}", needs="ab")
    goal(project, "d", finish("d"), needs="b")
    goal(project, "e", finish("e"), needs="cd")

    result = project.orbit("run", *"abcde", *NO_CRITIC)

    assert (result.code, project.on_branch("b.txt", "e")) == (0, "edited"), result


@pytest.mark.parametrize("needs", ["", "a"], ids=["independent", "built on it"])
def test_a_loop_starts_with_the_work_of_a_prerequisite_that_is_merged(project, needs):
    goal(project, "a", finish("a"))
    goal(project, "b", f"[ ! -f a.txt ] || echo edited > a.txt; {finish('b')}", needs=needs)
    goal(project, "c", f"cat a.txt b.txt > c.txt; {DONE}", needs="ab")
    project.orbit("run", "a", "b", *NO_CRITIC)
    project.orbit("merge", "a")
    project.orbit("clean", "a")

    result = project.orbit("run", "c", *NO_CRITIC)

    assert result["status"] == "DONE", result
    assert project.on_branch("c.txt", "c") == ("edited\nb" if needs else "a\nb")
    assert [project.orbit("merge", name).code for name in "bc"] == [0, 0]


def test_costs_that_are_unknown_do_not_add_up_to_zero(project):
    for name in "ab":
        goal(project, name, finish(name))

    result = project.orbit("run", "a", "b", "--critic", "none")

    assert result.out.endswith("2 of 2 loops are DONE; cost unknown\n"), result


def test_a_loop_whose_process_is_killed_is_reported_as_that(project):
    goal(project, "a", finish("a"))
    goal(project, "b", f'[ -f "$OUTSIDE/up" ] || {{ touch "$OUTSIDE/up"; sleep 600; }}; {finish("b")}')

    with project.start("run", "a", "b", "--jobs", "1", "--critic", "none") as orbit:
        eventually((project.outside / "up").exists)
        [child] = psutil.Process(orbit.pid).children()
        child.kill()
        out, err = orbit.communicate()

    assert orbit.returncode == 128 + signal.SIGKILL
    assert "b | Its process was killed by signal 9." in err and "INTERRUPTED" in out
    assert project.orbit("run", "a", "b", *NO_CRITIC).code == 0


def test_a_loop_stops_when_another_reaches_the_shared_cap_and_no_further_one_starts(project):
    goal(project, "a", f"{meet(2)}; {spend(5)}; sleep 600")
    goal(project, "b", f"sleep 600; {spend(5)}")
    goal(project, "c", finish("c"))

    result = project.orbit("run", *"abc", "--jobs", "2", "--budget", "5", *NO_CRITIC)

    assert (result.code, reasons(result)) == (3, ["USD_PER_RUN_CAP", "USD_PER_RUN_CAP", "READY"]), result
    assert "c | Not started: the shared budget is used up." in result.err
    assert "Next: orbit run a b c --budget=10 --critic=none --jobs=2\n" in result.err


def test_a_prerequisite_outside_the_command_that_is_not_done_is_refused_before_any_spend(project):
    for name, needs in (("a", ""), ("x", ""), ("b", "ax")):
        goal(project, name, finish(name), needs=needs)

    result = project.orbit("run", "a", "b", *NO_CRITIC)

    assert (result.code, "needs x, which is not DONE" in result.err) == (2, True)
    assert not (project.outside / "order").exists()


def test_a_prerequisites_checks_run_again_first(project):
    goal(project, "a", finish("a"))
    goal(project, "b", finish("b"), needs="a")
    project.orbit("run", "a", "--merge", *NO_CRITIC)
    project.sh("git rm -q a.txt")

    result = project.orbit("run", "b", *NO_CRITIC)

    assert (result.code, "of the prerequisite a fails here" in result.err, order(project)) == (2, True, ["a"])


def test_a_successor_of_a_blocked_loop_is_not_started(project):
    goal(project, "a", "echo 'ORBIT_BLOCKED: help'")
    goal(project, "b", finish("b"), needs="a")

    result = project.orbit("run", "a", "b", *NO_CRITIC)

    assert (result.code, reasons(result), "it needs a to be DONE" in result.err) == (
        4,
        ["AGENT_BLOCKED", "READY"],
        True,
    )


def test_a_cycle_is_refused(project):
    for name, needs in ("ab", "bc", "ca"):
        goal(project, name, finish(name), needs=needs)

    for names in ("a", "abc"):
        result = project.orbit("run", *names, *NO_CRITIC)
        assert (result.code, "a needs b needs c needs a" in result.err) == (2, True)


def test_a_kill_of_the_parent_stops_its_loops_and_a_resume_repeats_no_finished_one(project):
    goal(project, "a", finish("a"))
    goal(project, "b", f'[ -f "$OUTSIDE/up" ] || {{ touch "$OUTSIDE/up"; sleep 600; }}; {finish("b")}')

    with project.start("run", "a", "b", "--jobs", "1", *NO_CRITIC) as orbit:
        eventually((project.outside / "up").exists)
        orbit.kill()
    eventually(lambda: not project.processes())

    assert (project.orbit("run", "a", "b", *NO_CRITIC).code, order(project)) == (0, ["a", "b", "b"])


@pytest.mark.parametrize(
    ("agent", "status", "following"),
    [
        (finish("a"), "SUCCESS", "DONE"),
        ("touch half", "PARTIAL", "CONTINUE"),
        ("echo 'ORBIT_BLOCKED: x'", "BLOCKED", "CONTINUE"),
        ("exit 127", "FAILED", "CONTINUE"),
    ],
)
def test_the_block_for_an_outer_loop_comes_before_the_footer(project, agent, status, following):
    goal(project, "a", agent, "MAX_ITERATIONS=1")

    lines = project.orbit("run", "a", "--critic", "none", "--step-complete").out.splitlines()

    assert [line.partition(":")[0].strip("- ") for line in lines] == (
        (
            "_STEP_COMPLETE Agent Task_Type Status Output Handoff Next Reason NEXUS_LOOP_STATUS "
            "NEXUS_LOOP_SUMMARY"
        ).split()
    )
    assert (lines[3], lines[6]) == (f"- Status: {status}", f"- Next: {following}")


def test_under_nohup_a_hangup_stops_none_of_the_loops(project):
    for name in "ab":
        goal(project, name, f'until [ -f "$OUTSIDE/go" ]; do sleep 0.02; done; sleep 0.5; {finish(name)}')

    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with project.start("run", "a", "b", *NO_CRITIC, preexec_fn=nohup) as orbit:
        eventually((project.outside / "order").exists)
        orbit.send_signal(signal.SIGHUP)
        (project.outside / "go").touch()
        orbit.communicate()

    assert orbit.returncode == 0
