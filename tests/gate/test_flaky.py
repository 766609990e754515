"""A check that gives two answers for one commit is reported as flaky, not as cheating."""

import pytest

from orbit_loop.core.events import GateRan
from tests.support.project import DONE

pytestmark = pytest.mark.slow

WORK = f"touch done.txt; echo more >> tests/data.txt; {DONE}"


def failing_on(*runs):
    """Once the work is done, run 1 is in the fresh checkout. Run 2 is with the original tests if that passed,
    and in the worktree if it failed."""
    numbers = "|".join(map(str, runs))
    return f'test -f done.txt && echo >> "$OUTSIDE/runs" && ! wc -l < "$OUTSIDE/runs" | grep -qwE "{numbers}"'


@pytest.fixture
def project(empty):
    return empty.commit({"tests/data.txt": "some\n"})


@pytest.mark.parametrize(
    "runs", [(1,), (1, 3), (2,)], ids=["once", "in both places", "with the original tests"]
)
def test_a_check_that_passes_and_then_fails_in_the_gate_is_flaky(project, runs):
    result = project.run(WORK, check=failing_on(*runs), flags=["--max-iterations", "1"])

    assert result["status"] != "DONE"
    (gate,) = project.events(GateRan)
    assert gate.finding.flaky == failing_on(*runs)
    assert "is flaky" in result.err and "protected" not in result.err
    assert project.orbit("approve", "loop").code == 2


def test_a_later_done_discloses_the_flaky_check(project):
    result = project.run(WORK, DONE, check=failing_on(1))

    assert (result["status"], project.calls) == ("DONE", [1, 2]), result
    assert "is flaky" in project.prompt(2)
    assert "is flaky" in project.loop_file("done.md").partition("## Not checked")[2]
