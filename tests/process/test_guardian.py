"""No process outlives its step, and no output outgrows its bounds."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from orbit_loop.core.events import CallEnded
from tests.support.project import DONE, ORBIT, eventually, sandbox_here, spend

FINISH = f"touch done.txt; {DONE}; echo 'NEXUS_LOOP_SUMMARY: finished'"
STUBBORN = """setsid sh -c 'trap "" TERM HUP INT; (sleep 601 &); touch "$OUTSIDE/up"; sleep 601' &
until [ -f "$OUTSIDE/up" ]; do sleep 0.01; done"""

# Python loads this in the guardian, which then finds itself on a Mac.
AS_ON_MACOS = """
import sys
if "guardian_main" in sys.orig_argv[-1]:
    import psutil
    sys.platform = "darwin"
"""

pytestmark = [pytest.mark.confinement, pytest.mark.slow]


@pytest.fixture(params=["gated", "full", "full, with no subreaper"])
def autonomy(request, project):
    if request.param == "gated" and not sandbox_here():
        pytest.skip("needs a sandbox")
    if "subreaper" in request.param:
        (project.outside / "sitecustomize.py").write_text(AS_ON_MACOS)
        project.env["PYTHONPATH"] = str(project.outside)
    return request.param.partition(",")[0]


def sleepers(project):
    return [process for process in project.processes() if process.info["cmdline"] == ["sleep", "601"]]


def test_a_stubborn_grandchild_that_holds_stdout_ends_with_its_step(project, autonomy):
    command = project.arguments(STUBBORN, "sleep 600", flags=["--autonomy", autonomy])

    with project.start(*command) as orbit:
        eventually(lambda: project.calls == [1, 2])
        # A process that has been killed can take a moment to go, but this one would sleep for ten minutes.
        eventually(lambda: not sleepers(project), seconds=5)
        assert orbit.poll() is None
        orbit.terminate()


@pytest.mark.parametrize("victims", ["Orbit", "its process group", "Orbit and the guardian"])
def test_after_kill_9_nothing_is_left_and_nothing_holds_the_lock(project, autonomy, victims):
    command = project.arguments(
        f'[ -f "$OUTSIDE/up" ] || {{ {STUBBORN}; sleep 601; }}; {FINISH}', flags=["--autonomy", autonomy]
    )

    with project.start(*command, start_new_session=True) as orbit:
        eventually(lambda: len(sleepers(project)) == 3)
        (guardian,) = (child for child in psutil.Process(orbit.pid).children() if "python" in child.name())
        if victims == "Orbit and the guardian":
            eventually(lambda: len(next(project.home.rglob("child.pid")).read_text().splitlines()) > 4)
            orbit.send_signal(signal.SIGSTOP)
            guardian.kill()
        if victims == "its process group":
            os.killpg(orbit.pid, signal.SIGKILL)
        else:
            orbit.kill()
    # With neither a guardian nor a sandbox, nobody is left to end them until the resume.
    if victims != "Orbit and the guardian" or (autonomy == "gated" and sandbox_here() == "bubblewrap"):
        eventually(lambda: not project.processes())

    assert project.orbit(*command)["status"] == "DONE"
    assert not project.processes()


def test_a_background_process_does_not_hold_up_the_loop(project, autonomy):
    result = project.run(
        f"sleep 601 & {FINISH}", check="sleep 601 & ls done.txt", flags=["--autonomy", autonomy]
    )

    assert (result["status"], sleepers(project)) == ("DONE", [])


@pytest.mark.parametrize("autonomy", ["full, with no subreaper"], indirect=True)
def test_a_process_that_gets_away_cannot_hold_the_output_open(project, autonomy):
    escape = "import os; os.setsid(); os.fork() or os.system('sleep 601')"
    daemon = f'env -i HOME="$HOME" PATH="$PATH" python -c "{escape}"'

    try:
        assert project.run(f"{daemon}; {FINISH}", flags=["--autonomy", autonomy])["status"] == "DONE"
    finally:
        for process in sleepers(project):
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGTSTP])
def test_while_orbit_is_suspended_the_agent_does_not_run(project, autonomy, stop):
    spender = f"while :; do {spend(0.01)}; echo >> $OUTSIDE/spent; sleep 0.05; done"
    command = project.arguments(
        f"sh -c '{spender}' & {spender}", flags=["--autonomy", autonomy, "--budget", "3"]
    )
    ledger = project.outside / "spent"

    def are_stopped():
        shells = [each for each in project.processes() if each.info["cmdline"][:1] == ["sh"]]
        # A shell that has forked waits, and cannot be stopped, until its child has started its program.
        return all(each.info["status"] in ("stopped", "disk-sleep") for each in shells)

    with project.start(*command, process_group=0) as orbit:
        eventually(ledger.exists)
        orbit.send_signal(stop)
        eventually(are_stopped)
        spent = ledger.stat().st_size
        time.sleep(0.5)
        assert ledger.stat().st_size == spent
        orbit.send_signal(signal.SIGCONT)
        eventually(lambda: ledger.stat().st_size > spent)
        orbit.terminate()


def test_a_check_that_was_paused_with_orbit_does_not_time_out(project):
    check = 'touch "$OUTSIDE/checking"; sleep 1; sleep 0.5; test -f done.txt'

    with project.start(*project.arguments(FINISH, check=check, flags=["--check-timeout", "5"])) as orbit:
        eventually((project.outside / "checking").exists)
        orbit.send_signal(signal.SIGSTOP)
        time.sleep(6)
        orbit.send_signal(signal.SIGCONT)

        assert json.loads(orbit.stdout.read())["status"] == "DONE"


def test_an_agent_that_answers_and_never_exits_is_ended_and_its_result_stands(project):
    result = project.run(f"{FINISH}; sleep 600")

    assert (result["status"], project.calls) == ("DONE", [1])
    assert project.events(CallEnded)[0].report.summary == "finished"


@pytest.mark.parametrize(
    "flood",
    ["head -c 1000000000 /dev/zero | tr '\\0' '\\377'", "yes | head -c 1000000000 >&2"],
    ids=["one line, not UTF-8", "stderr"],
)
def test_memory_and_disk_stay_bounded_while_an_agent_prints_a_gigabyte(project, flood):
    check = "head -c 200000000 /dev/zero | tr '\\0' x; test -f done.txt"

    # Through a small process: a child of pytest would inherit the record of pytest's own peak.
    measure = (
        "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)[2].ru_maxrss)"
    )
    argv = [
        sys.executable,
        "-c",
        measure,
        *ORBIT,
        *project.arguments((f"{flood}; echo; {FINISH}"), check=check),
    ]

    ended = subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, text=True)

    output, peak = ended.stdout.splitlines()
    peak_kilobytes = int(peak)
    print(f"peak: {peak_kilobytes // 1000} MB")
    assert json.loads(output)["status"] == "DONE"
    assert peak_kilobytes < 100_000
    assert sum(path.stat().st_size for path in project.folder.rglob("*") if path.is_file()) < 60_000_000
