"""Kill Orbit at any instant, and `orbit run` carries on. `make soak` tries every point and 500 instants."""

import json
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from orbit_loop.core.events import CallStarted
from tests.support.project import CRASHING, SOAK, Project, autonomy_levels, eventually

pytestmark = pytest.mark.slow

SHARES = 10


def paid(name, work, answer):
    """Pays, works, answers, and only then notes that it finished."""
    pay = 'echo 0.25 >> "$ORBIT_COST_FILE"; echo x >> "$OUTSIDE/ledger"'
    return f'{pay}; {work}; sleep 0.02; printf {answer}; echo {name} >> "$OUTSIDE/finished"'


def step(file, status):
    orphan = "setsid sleep 600 >/dev/null 2>&1 &"
    return paid(
        "$ORBIT_ITERATION",
        f"echo 1 > {file}; {orphan} :",
        f"'NEXUS_LOOP_STATUS: {status}\\nNEXUS_LOOP_SUMMARY: x\\n'",
    )


def arguments(project, *flags):
    critic = paid("critic", ":", """'{"verdict": "approve", "reason": "fine"}'""")
    return project.arguments(
        step("one", "CONTINUE"), step("two", "DONE"), step("done.txt", "DONE"), critic=critic, flags=flags
    )


def fresh(folder):
    project = Project(folder).commit({"readme.txt": "hello\n"})
    project.write({"draft.txt": "uncommitted\n"})
    return project


def assert_carries_on(project, command, kills, note):
    before = project.fingerprint()
    result = project.orbit(*command)

    assert (result.code, result["status"], result["iterations"]) == (0, "DONE", 3), (note, result)
    # A kill between a step's answer and its note loses the note. A step that was repeated has two.
    finished = (project.outside / "finished").read_text().split()
    assert finished == sorted(set(finished)) and len(finished) >= 4 - kills, note
    assert {"one", "two", "done.txt"} <= set(project.on_branch()), note
    subjects = project.git("log", "--format=%s", "main..orbit/loop").splitlines()
    assert [subject[:11] for subject in subjects] == [
        "Iteration 3",
        "Iteration 2",
        "Iteration 1",
        "Uncommitted",
    ], note
    # A kill can fall between the agent's two notes of one payment.
    payments = (project.outside / "ledger").read_text().count("x")
    assert payments <= result["cost_usd"] / 0.25 <= payments + kills, note
    assert sum(map(float, project.loop_file(".cost-usd").split())) == result["cost_usd"], note
    assert project.loop_file("progress.md").count("## Iteration") == 3, note
    assert "LAST_STATUS=DONE" in project.loop_file("state.env"), note
    assert project.git("fsck", "--strict", "--no-dangling") == "", note
    assert project.fingerprint() == before, note
    assert not project.processes(), note


def crash(project, point, command):
    environment = project.env | {"POINTS": str(project.outside / "points")}
    argv = [sys.executable, CRASHING, str(point), *command]
    return subprocess.run(argv, cwd=project.root, env=environment, capture_output=True).returncode


@pytest.mark.parametrize("share", range(SHARES if SOAK else 2))
def test_a_crash_around_every_write_and_effect(tmp_path, share):
    rehearsal = fresh(tmp_path / "rehearsal")
    assert crash(rehearsal, 0, arguments(rehearsal)) == 0
    points = list(enumerate((rehearsal.outside / "points").read_text().splitlines(), start=1))
    assert len(points) > 100
    print(len(points), "points")

    for number, label in points[share::SHARES] if SOAK else random.Random(share).sample(points, 6):
        project = fresh(tmp_path / str(number))
        assert crash(project, number, arguments(project)) == -signal.SIGKILL
        assert_carries_on(project, arguments(project), 1, f"{number}: {label}")


@pytest.mark.parametrize("seed", range(SHARES if SOAK else 2))
def test_kills_at_random_instants(tmp_path, seed):
    chance = random.Random(seed)
    rehearsal, started = fresh(tmp_path / "rehearsal"), time.monotonic()
    rehearsal.orbit(*arguments(rehearsal))
    length = time.monotonic() - started

    landed = runs = 0
    while landed < (500 // SHARES if SOAK else 5):
        project, kills, runs = fresh(tmp_path / str(runs)), 0, runs + 1
        command = arguments(project, "--autonomy", chance.choice(autonomy_levels()))
        for attempt in range(chance.randint(1, 3)):
            with project.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as orbit:
                started = time.monotonic()
                with suppress(subprocess.TimeoutExpired):
                    orbit.wait(chance.uniform(0.2, 1) * length)
                orbit.kill()
            if attempt == 0 and orbit.returncode == 0:
                length = time.monotonic() - started  # the machine has become less busy
            kills += orbit.returncode == -signal.SIGKILL
        assert_carries_on(project, command, kills, f"seed {seed}, run {runs}")
        landed += kills


def test_an_interrupted_iteration_is_tried_again_under_its_key_and_counts_toward_no_stall(project):
    command = project.arguments(
        'echo 1 >> "$OUTSIDE/tries"; [ $(wc -l < "$OUTSIDE/tries") -gt 4 ] || sleep 600; touch done.txt'
    )

    for tries in range(1, 5):
        with project.start(*command) as orbit:
            eventually(
                lambda tries=tries: len(project.calls) == tries and (project.outside / "tries").exists()
            )
            eventually(lambda tries=tries: (project.outside / "tries").read_text().count("1") == tries)
            orbit.kill()
    assert json.loads(project.orbit("status", "--json").out)["cost_complete"] is False

    assert project.orbit(*command)["status"] == "DONE"
    assert project.calls == [1, 1, 1, 1, 1, 2]
    assert len({event.key for event in project.events(CallStarted)[:5]}) == 1
