"""No process outlives its step, and no output outgrows its bounds."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from orbit_loop.core.events import CallEnded
from orbit_loop.process.sandbox import find_sandbox
from tests.support.project import DONE, ORBIT, eventually

FINISH = f"touch done.txt; {DONE}; echo 'NEXUS_LOOP_SUMMARY: finished'"
STUBBORN = """setsid sh -c 'trap "" TERM HUP INT; (sleep 601 &); touch "$OUTSIDE/up"; sleep 601' &
until [ -f "$OUTSIDE/up" ]; do sleep 0.01; done"""

with_and_without_a_sandbox = pytest.mark.parametrize("autonomy", ["gated", "full"])


def sleepers(project):
    return [process for process in project.processes() if process.info["cmdline"] == ["sleep", "601"]]


@with_and_without_a_sandbox
def test_a_stubborn_grandchild_that_holds_stdout_ends_with_its_step(project, autonomy):
    command = project.arguments(STUBBORN, "sleep 600", flags=["--autonomy", autonomy])

    with project.start(*command) as orbit:
        eventually(lambda: project.calls == [1, 2])
        left = sleepers(project)
        orbit.terminate()

    assert left == []


@with_and_without_a_sandbox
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
        os.killpg(orbit.pid, signal.SIGKILL) if victims == "its process group" else orbit.kill()
    # With neither a guardian nor a sandbox, nobody is left to end them until the resume.
    if victims != "Orbit and the guardian" or (autonomy == "gated" and find_sandbox().tool == "bubblewrap"):
        eventually(lambda: not project.processes())

    assert project.orbit(*command)["status"] == "DONE"
    assert not project.processes()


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
