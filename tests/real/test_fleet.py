"""One scenario suite under both drivers, then what only a fleet can suffer."""

import json
import signal
import time
from contextlib import suppress

import psutil
import pytest

from orbit_loop.core.events import CallStarted, Saved
from tests.support.fleet import Fleet
from tests.support.project import DONE, REJECT, eventually, spend, write

pytestmark = pytest.mark.real

FINISH = f"touch done.txt; {spend(0.25)}; {DONE}"
HOLD = 'touch "$OUTSIDE/busy"; until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done'


@pytest.fixture
def fleet(project):
    with Fleet(project) as fleet:
        yield fleet


@pytest.fixture(params=["local", "temporal"])
def driver(request):
    if request.param == "local":
        return []
    fleet = request.getfixturevalue("fleet")
    fleet.worker("one")
    return fleet.flags


def test_a_false_done_is_refused_and_the_client_has_the_branch_and_the_files(project, driver):
    result = project.run(f"touch one; {spend(0.5)}; {DONE}", FINISH, flags=driver)

    assert (result.code, result["iterations"], result["cost_usd"], result["cost_complete"]) == (
        0,
        2,
        0.75,
        True,
    ), result
    assert "DONE refused" in result.err and "status=DONE" in project.orbit("logs").out
    assert (
        result["head"] in project.loop_file("done.md")
        and project.loop_file("progress.md").count("## Iteration") == 2
    )
    assert project.orbit("audit").code == project.orbit("merge").code == 0
    assert project.git("ls-files").split() == ["done.txt", "one", "readme.txt"]


def test_a_cap_holds_until_it_is_raised_and_the_users_commit_is_built_on(project, driver):
    result = project.run(f"touch one; {spend(1.5)}; sleep 600", FINISH, flags=[*driver, "--budget", "1"])
    assert (result.code, result["reason"], "one" in project.on_branch()) == (3, "USD_PER_RUN_CAP", True)
    assert (project.resume(*driver).code, project.calls) == (3, [1])
    project.sh(
        "git switch -q orbit/loop && touch mine && git add mine && git commit -qm Mine && git switch -q main"
    )

    assert project.resume(*driver, "--budget", "5")["cost_usd"] == 1.75
    assert project.on_branch() == ["done.txt", "mine", "one", "readme.txt"]


def test_a_block_is_lifted_by_steering_and_a_finding_by_approval(project, driver):
    assert (
        project.run("echo 'ORBIT_BLOCKED: which?'", FINISH, critic=REJECT, flags=driver)["reason"]
        == "AGENT_BLOCKED"
    )
    project.orbit("steer", "The first")
    assert (project.resume(*driver)["reason"], "The first" in project.prompt(2)) == ("CRITIC_REJECTED", True)

    project.orbit("approve")

    assert (project.resume(*driver)["status"], project.calls) == ("DONE", [1, 2, 3, 4])


def test_work_that_was_set_aside_comes_back_on_approval(project, driver):
    assert project.run(f"{write('.mcp.json', '{}')}; {FINISH}", flags=driver)["reason"] == "PERMISSION_HIJACK"
    project.orbit("approve")

    assert (project.resume(*driver)["status"], project.calls) == ("DONE", [1])


def test_a_detached_loop_is_watched_steered_and_stopped(project, driver):
    assert project.run(f"touch half; {HOLD}", flags=[*driver, "--detach"]).code == 0
    eventually((project.outside / "busy").exists)
    assert (project.orbit("status", "--json")["running"], project.orbit("run", "loop").code) == (True, 2)

    project.orbit("steer", "Mind the docs")
    project.orbit("stop", "--now")

    eventually(lambda: not project.orbit("status", "--json")["running"])
    assert (project.orbit("status", "--json")["reason"], "half" in project.on_branch()) == ("STOPPED", True)
    assert project.loop_file("runner.log").count("Steering: Mind the docs") == 1


def test_a_check_that_cannot_run_is_refused_before_any_spend(project, driver):
    result = project.run(FINISH, check="pytset", flags=driver)

    assert (result.code, "needs pytset" in result.err, project.calls) == (2, True, [])
    assert project.run(FINISH, flags=driver).code == 0


def test_a_worker_sets_the_ceiling_and_keeps_its_keys(project, fleet):
    fleet.worker("one")
    for flags in (["--autonomy", "full"], ["--writable", "/etc"]):
        refused = project.run(FINISH, flags=[*fleet.flags, *flags], name=flags[0][2:])
        assert (refused.code, "This worker" in refused.err, project.calls) == (2, True, [])

    assert project.run(f"echo $ANTHROPIC_API_KEY; {FINISH}", flags=fleet.flags).code == 0

    workflows = [
        each["execution"]["workflowId"]
        for each in json.loads(fleet.server.cli("workflow", "list", "-o", "json").stdout)
    ]
    history = "".join(
        fleet.server.cli("workflow", "show", "--detailed", "-w", name).stdout for name in workflows
    )
    log = project.sh('git -C "$OUTSIDE/remote" log --all').stdout
    assert ("submission" in history, "[secret]" in log, "key-of-the-worker" in history + log) == (
        True,
        True,
        False,
    )


def test_uncommitted_files_are_not_pushed_unasked(project, fleet):
    project.write({"private.txt": "mine"})

    assert (project.run(FINISH, flags=fleet.flags).code, project.git("ls-remote", "origin")) == (2, "")


def noted(script):
    return (
        f'echo "$WORKER $ORBIT_ITERATION" >> "$OUTSIDE/starts"; {script}; '
        'echo $ORBIT_ITERATION >> "$OUTSIDE/finished"'
    )


def three_iterations(project, fleet, second, **options):
    scripts = (
        noted(f"touch one; {spend(0.25)}"),
        noted(f"{second}; touch two; {spend(0.25)}"),
        noted(FINISH),
    )
    return project.start(*project.arguments(*scripts, flags=fleet.flags, **options))


def assert_done_with_nothing_twice(project, client):
    output, errors = client.communicate(timeout=120)
    assert client.returncode == 0, errors
    result = json.loads(output)
    assert (result["status"], (project.outside / "finished").read_text().split()) == ("DONE", ["1", "2", "3"])
    assert project.git("rev-list", "--count", "main..orbit/loop") == "3"
    assert len({event.commit for event in project.events(Saved)} - {result["base"]}) == 3
    return result


def agents_of(project, worker):
    processes = psutil.process_iter(["environ", "cmdline"])
    mine = (
        each for each in processes if (each.info["environ"] or {}).get("HOME") == str(project.folder / worker)
    )
    return [each for each in mine if "agent.sh" in " ".join(each.info["cmdline"] or ())]


def test_a_worker_killed_during_the_agent_is_replaced_and_its_reservation_is_charged(project, fleet):
    first = fleet.worker("one")
    with three_iterations(project, fleet, f"[ $WORKER = two ] || {{ {HOLD}; }}") as client:
        eventually((project.outside / "busy").exists)
        fleet.worker("two")
        first.kill()
        killed = time.time()
        result = assert_done_with_nothing_twice(project, client)

    print(f"takeover: {project.events(CallStarted)[2].at - killed:.1f} s")
    assert (result["cost_usd"], result["cost_complete"], agents_of(project, "one")) == (1.75, False, [])
    assert (project.outside / "starts").read_text().splitlines() == ["one 1", "one 2", "two 2", "two 3"]


def test_a_worker_killed_just_after_its_push_has_its_result_adopted(project, fleet):
    first = fleet.worker("one")
    check = f"if [ $WORKER = one -a -f two ]; then {HOLD}; fi; test -f done.txt"
    with three_iterations(project, fleet, "true", check=check) as client:
        eventually((project.outside / "busy").exists)
        fleet.worker("two")
        first.kill()
        result = assert_done_with_nothing_twice(project, client)

    assert result["cost_usd"] == 0.75
    assert (project.outside / "starts").read_text().splitlines() == ["one 1", "one 2", "two 3"]


@pytest.mark.parametrize("frozen", ["the worker alone", "its whole machine"])
def test_a_frozen_worker_that_returns_stops_its_agent_and_publishes_nothing(project, fleet, frozen):
    first = psutil.Process(fleet.worker("one").pid)
    second = (
        '[ $WORKER = two ] || { touch stale "$OUTSIDE/busy"; sleep 600; }; touch "$OUTSIDE/replaced"; ' + HOLD
    )
    with three_iterations(project, fleet, second) as client:
        eventually((project.outside / "busy").exists)
        fleet.worker("two")
        processes = [first, *first.children(recursive=True) * (frozen == "its whole machine")]
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        eventually((project.outside / "replaced").exists)
        assert bool(agents_of(project, "one")) == (frozen == "its whole machine")
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)
        eventually(lambda: not agents_of(project, "one"))
        (project.outside / "go").touch()
        assert_done_with_nothing_twice(project, client)

    assert "stale" not in project.on_branch()


def terminate_the_workflow(fleet):
    (listed,) = eventually(lambda: json.loads(fleet.server.cli("workflow", "list", "-o", "json").stdout))
    fleet.server.cli("workflow", "terminate", "-w", listed["execution"]["workflowId"])


def test_a_terminated_workflow_comes_home_with_its_reservation_charged(project, fleet):
    fleet.worker("one")
    project.run(f'[ -z "$WORKER" ] || {{ {HOLD}; }}; {FINISH}', flags=[*fleet.flags, "--detach"])
    eventually((project.outside / "busy").exists)

    terminate_the_workflow(fleet)

    status = project.orbit("status", "--json")
    assert (status["running"], status["cost_usd"], status["cost_complete"]) == (False, 1, False)
    eventually(lambda: not agents_of(project, "one"))
    assert project.resume()["cost_usd"] == 1.25


def test_a_shell_with_another_namespace_does_not_take_the_loop_for_ended(project, fleet):
    fleet.server.cli("operator", "namespace", "create", "-n", "other")
    project.run(FINISH, flags=[*fleet.flags, "--detach"])

    status = project.orbit("status", "--json", env={"TEMPORAL_NAMESPACE": "other"})

    assert (status["running"], "may have moved on" in status.err) == (True, False)


def test_a_loop_whose_log_was_deleted_comes_home(project, fleet):
    project.run(FINISH, flags=[*fleet.flags, "--detach"])
    project.git("push", "origin", "--delete", project.git("ls-remote", "origin").split()[1])

    fleet.worker("one")

    eventually(lambda: not project.orbit("status", "--json")["running"])
    assert project.calls == []


def test_the_follower_is_told_why_workers_keep_giving_the_loop_up(project, fleet):
    (project.folder / "one").mkdir()
    (project.folder / "one/.gitconfig").write_text('[protocol "file"]\nallow = never\n')
    fleet.worker("one")

    with project.start(*project.arguments(FINISH, flags=fleet.flags)) as client:
        told = next(line for line in client.stderr if "keep giving" in line)
        terminate_the_workflow(fleet)
        client.communicate(timeout=60)

    assert "git fetch failed" in told


@pytest.mark.parametrize("outage", ["short", "long"])
def test_a_server_restart_repeats_no_finished_step(project, fleet, outage):
    fleet.worker("one")
    with three_iterations(project, fleet, HOLD) as client:
        eventually((project.outside / "busy").exists)
        fleet.server.kill()
        if outage == "long":
            eventually(lambda: not agents_of(project, "one"))
        fleet.server.start()
        (project.outside / "go").touch()

        assert assert_done_with_nothing_twice(project, client)["cost_usd"] == 0.75
