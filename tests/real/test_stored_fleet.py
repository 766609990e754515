"""A loop that release 3f340cc sent to Temporal goes on with today's client and worker.

Its worker was killed in iteration 2, and a steering message waits in its outbox. Its agent adds each
iteration to calls.txt, and writes the steering that it got to done.txt.
"""

import shutil

import pytest

from tests.journal.stored import MADE_IN, go_on, point_at, restore, summary
from tests.support.fleet import Fleet
from tests.support.project import eventually, sandbox_here

pytestmark = pytest.mark.real

# Iteration 1, the reservation of the call that was lost with its worker, and the call that finishes.
COST = 0.25 + 0.5 + 0.25


@pytest.fixture
def stored(empty):
    del empty.env["ORBIT_WRITABLE"]  # the loop ran without it
    return restore(empty, "away")


def connect(project, stored, fleet):
    project.git("-C", "../outside/remote", "fetch", str(stored / "remote.bundle"), "refs/*:refs/*")
    point_at(project, fleet.server.address)


@pytest.mark.skipif(not sandbox_here(), reason="the stored loop asks its worker for a sandbox")
def test_todays_worker_carries_on_the_workflow_that_the_release_started(empty, stored):
    shutil.copy(stored / "temporal.db", empty.folder)
    # The workflow's history names the remote by the path that it had.
    (empty.folder / "one").mkdir()
    redirect = f"url.{empty.outside}/remote.insteadOf"
    empty.git("config", "-f", "../one/.gitconfig", redirect, str(MADE_IN / "away/outside/remote"))
    with Fleet(empty) as fleet:
        connect(empty, stored, fleet)
        waiting = empty.orbit("status", "--json")
        assert (summary(waiting), waiting["running"]) == (("CONTINUE", None, 2, 0.25), True), waiting

        fleet.worker("one")
        eventually(lambda: not empty.orbit("status", "--json")["running"])

    result = empty.orbit("status", "--json")
    assert (summary(result), empty.on_branch("calls.txt")) == (("DONE", None, 2, COST), "1\n2"), result
    assert empty.loop_file("runner.log").count("Steering: Mind the docs") == 1
    assert empty.orbit("audit").code == empty.orbit("merge").code == 0
    assert empty.git("ls-files").split() == ["calls.txt", "done.txt", "one.txt", "readme.txt"]


def test_a_loop_whose_workflow_is_gone_comes_home_with_its_message_and_goes_on_here(empty, stored):
    with Fleet(empty) as fleet:
        connect(empty, stored, fleet)
        assert not empty.orbit("status", "--json")["running"]

    result = go_on(empty, "loop")

    assert (summary(result), empty.on_branch("calls.txt")) == (("DONE", None, 2, COST), "1\n2"), result
    assert empty.on_branch("done.txt") == "Mind the docs"
    assert empty.on_branch() == ["calls.txt", "done.txt", "one.txt", "readme.txt"]
