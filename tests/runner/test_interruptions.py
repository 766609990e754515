"""Signals, closed terminals, a second start, a failing command, and a machine that is not ready."""

import json
import os
import pty
import signal
import subprocess

import pytest

from orbit_loop.core.events import CallEnded, Waiting
from tests.support.project import DONE, ORBIT, eventually, isolation, sandbox_here

FINISH = f"touch done.txt; {DONE}"
HOLD = 'touch half.txt "$OUTSIDE/busy"; until [ -f "$OUTSIDE/go" ]; do sleep 0.02; done'


def busy(project):
    eventually((project.outside / "busy").exists)


def release(project):
    (project.outside / "go").touch()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_work_and_a_resume_leaves_one_commit(project, number):
    with project.start(*project.arguments(f"{HOLD}; {FINISH}")) as orbit:
        busy(project)
        orbit.send_signal(number)
        output, errors = orbit.communicate()

    assert (orbit.returncode, json.loads(output)["reason"]) == (128 + number, "STOPPED")
    assert "orbit run loop" in errors and "half.txt" in project.on_branch()
    assert not project.processes()
    release(project)
    assert project.resume()["status"] == "DONE"
    assert project.git("rev-list", "--count", "main..orbit/loop") == "1"


def test_a_terminal_that_closes_stops_the_loop_with_its_state_saved(project):
    controller, terminal = pty.openpty()
    argv = ["setsid", "--ctty", "--wait", *ORBIT, *project.arguments(HOLD)]
    with subprocess.Popen(
        argv, cwd=project.root, env=project.env, stdin=terminal, stdout=terminal, stderr=terminal
    ) as orbit:
        os.close(terminal)
        busy(project)
        os.close(controller)

    assert orbit.returncode == 128 + signal.SIGHUP
    assert "half.txt" in project.on_branch()


def test_closed_pipes_do_not_stop_the_work(project):
    with project.start(*project.arguments("touch one", FINISH)) as orbit:
        orbit.stdout.close()
        orbit.stderr.close()

    assert (orbit.returncode, project.orbit("status", "--json")["status"]) == (0, "DONE")


def test_idle_sleep_is_held_off_for_as_long_as_the_run(project):
    inhibitor = project.outside / "systemd-inhibit"
    inhibitor.write_text('#!/bin/sh\necho "$1" > "$OUTSIDE/awake"; cat; rm "$OUTSIDE/awake"\n')
    inhibitor.chmod(0o755)
    agent = 'until [ -s "$OUTSIDE/awake" ]; do sleep 0.02; done; cp "$OUTSIDE/awake" done.txt'

    project.run(f"{agent}; {DONE}", env={"PATH": f"{project.outside}:{project.env['PATH']}"})

    assert (project.on_branch("done.txt"), (project.outside / "awake").exists()) == (
        "--what=idle:sleep",
        False,
    )


def test_of_two_starts_at_one_instant_one_runs(project):
    command = project.arguments(f"{HOLD}; {FINISH}")

    with project.start(*command) as first, project.start(*command) as second:
        eventually(lambda: 2 in (first.poll(), second.poll()))
        busy(project)
        running = project.orbit("status", "--json")["running"]
        release(project)
        errors = first.communicate()[1] + second.communicate()[1]

    assert (sorted([first.returncode, second.returncode]), project.calls, running) == ([0, 2], [1], True)
    assert "already running" in errors


@pytest.mark.parametrize("now", [False, True])
def test_stop_waits_for_the_iteration_unless_told_now(project, now):
    with project.start(*project.arguments(f"{HOLD}; touch whole.txt")) as orbit:
        busy(project)
        project.orbit("stop", *["--now"] * now)
        now or release(project)
        output = orbit.communicate()[0]

    assert (orbit.returncode, json.loads(output)["reason"], project.calls) == (3, "STOPPED", [1])
    assert ("half.txt" in project.on_branch(), "whole.txt" in project.on_branch()) == (True, not now)


def test_advice_to_a_live_loop_is_heard_before_it_can_finish(project):
    with project.start(*project.arguments(f"{HOLD}; {FINISH}")) as orbit:
        busy(project)
        project.orbit("steer", "Also mind the $(docs)")
        release(project)
        orbit.communicate()

    assert (orbit.returncode, project.calls) == (0, [1, 2])
    assert "Also mind the $(docs)" in project.prompt(2)


def test_a_failing_command_is_retried_with_growing_waits_and_its_iteration_is_kept(project):
    result = project.run("echo 'it broke' >&2; exit 1", env={"RETRY_BACKOFF": "0.5"})

    assert (result.code, result["reason"], project.calls) == (4, "TOOL_FAILURE", [1, 1, 1, 1])
    assert "it broke" in result.err and "kept/1-failed/files" in result.err
    failures = project.events(CallEnded)
    for wait in project.events(Waiting):
        earlier = [failure for failure in failures if failure.at <= wait.at]
        assert 1 <= (wait.until - earlier[-1].at) / (0.5 * 2 ** (len(earlier) - 1)) <= 1.25
    assert project.events(Waiting)


def test_a_command_that_does_not_exist_stops_at_once(project):
    result = project.run("no-such-agent")

    assert (result["reason"], project.calls) == ("TOOL_FAILURE", [1])
    assert "no-such-agent: not found" in result.err


def test_outside_a_repository_and_during_a_rebase_the_start_is_refused(project):
    outside = project.run(FINISH, cwd=project.home)
    project.sh("GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi --root")
    rebasing = project.run(FINISH)
    project.git("rebase", "--abort")

    assert (outside.code, "git init" in outside.err) == (2, True)
    assert (rebasing.code, "git rebase --continue" in rebasing.err) == (2, True)
    assert project.run(FINISH)["status"] == "DONE"


@pytest.mark.skipif(sandbox_here() != "bubblewrap", reason="needs bubblewrap for a small disk")
def test_a_disk_that_fills_up_stops_the_loop_and_it_resumes(project):
    (project.home / ".local/state").mkdir(parents=True)
    small_disk = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--size",
        str(300 << 20),
        "--tmpfs",
        str(project.home / ".local/state"),
    ]
    fill = "touch half.txt; head -c 400M /dev/zero > ~/.local/state/ballast; true"
    command = project.arguments(fill, FINISH, flags=["--autonomy", "full"])

    full = subprocess.run(
        [*small_disk, *ORBIT, *command], cwd=project.root, env=project.env, capture_output=True, text=True
    )

    assert (full.returncode, "disk" in full.stderr) == (4, True), full.stderr
    assert project.orbit(*command)["status"] == "DONE"


def test_a_rewritten_branch_needs_a_person(project):
    project.run("touch one", FINISH, flags=["--max-iterations", "1"])
    project.sh("git branch -f orbit/loop $(git commit-tree -m Squashed orbit/loop^{tree})")

    assert project.resume("--max-iterations", "5")["reason"] == "PREMISE_CHANGED"
    project.orbit("approve")
    assert project.resume("--max-iterations", "5")["status"] == "DONE"


def test_without_isolation_the_checkout_is_worked_in_and_never_reset(project):
    project.commit({".gitignore": "build/\n", "build/tied": "to this path"})
    project.write({"draft.txt": "mine\n"})
    environment, check = (
        isolation("false"),
        "touch report.xml; test -f build/tied -a -f done.txt",
    )

    project.run(
        "echo theirs >> readme.txt", FINISH, check=check, env=environment, flags=["--max-iterations", "1"]
    )
    project.write({"later.txt": "mine too\n"})
    result = project.resume("--max-iterations", "3", env=environment)

    assert result["status"] == "DONE", result
    status = [" M readme.txt", "?? done.txt", "?? draft.txt", "?? later.txt", "?? report.xml"]
    assert project.git("status", "-s").splitlines() == status
    assert project.git("show", f"{result['base']}:readme.txt") == "hello"


def test_hostile_text_stays_text_in_every_file_and_secrets_are_masked(project):
    hostile = (
        r"\033[2J\033]0;title\007<script>x</script> $(touch $OUTSIDE/ran) `id` %s "
        r"sk-ant-api03-abcdefghijklmnopqrstuvwx"
    )
    agent = (
        f"""printf '## Iteration 99\\nNEXUS_LOOP_SUMMARY: {hostile}\\n' "$DEPLOY_TOKEN"; """
        f"""touch '# <b>x' done.txt; {DONE}"""
    )
    critic = """printf '%s' '{"verdict": "approve", "reason": "ok\\n## Rollback\\n<img src=x>\\u001b[31m"}'"""

    result = project.run(
        agent,
        critic=critic,
        check="echo $DEPLOY_TOKEN; test -f done.txt",
        env={"DEPLOY_TOKEN": "hunter2hunter2"},
    )
    project.sh(". .orbit/loop/state.env")

    stored = [
        path
        for folder in (".orbit", ".git/orbit")
        for path in (project.root / folder).rglob("*")
        if path.is_file()
    ]
    stored += project.home.rglob("*.log")
    views = (
        result.err
        + project.orbit("status").out
        + project.orbit("logs").out
        + project.git("log", "orbit/loop")
    )
    everything = views + "".join(path.read_text(errors="replace") for path in stored)
    assert result["status"] == "DONE" and "[secret]" in everything
    assert "hunter2" not in everything and "sk-ant" not in everything and "\x1b" not in views
    markdown = project.loop_file("progress.md") + project.loop_file("done.md")
    assert "\\<script>" in markdown and "\\<img" in markdown and "\x1b" not in markdown
    assert markdown.count("\n## Iteration") == markdown.count("\n## Rollback") == 1
    assert not (project.outside / "ran").exists()
