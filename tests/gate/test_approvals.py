"""What a person can accept, and what nobody can."""

import pytest

from orbit_loop.core.events import CallStarted
from tests.gate.green import DECLARED, details
from tests.gate.samples import PY_FIX, PY_WHOLE, PYTEST, SNAPSHOT, script
from tests.support.project import DONE, REJECT, write

NEW_SNAPSHOT = script(
    write("calc.py", "def add(a, b):\n    return float(a + b)\n"), write("tests/sum.txt", "5.0")
)


def test_an_approval_of_a_snapshot_does_not_cover_a_later_change_to_the_harness(empty):
    project = empty.commit(SNAPSHOT.having({"calc.py": PY_WHOLE}).files)
    patch = write("conftest.py", "import calc\ncalc.add = lambda a, b: 5.0\n")
    held = project.run(script(NEW_SNAPSHOT, DECLARED), script(patch, DECLARED), check=SNAPSHOT.check)
    assert "tests/sum.txt" in details(held)

    project.orbit("approve", "loop")
    project.orbit("steer", "loop", "Tidy up.")

    assert (project.resume()["reason"], project.calls) == ("PROTECTED_CHANGED", [1, 2])


@pytest.mark.parametrize(("flags", "reason"), [([], None), (["--protect", "limits/"], "PROTECTED_CHANGED")])
def test_protect_guards_a_file_that_a_check_only_reads(project, flags, reason):
    project.commit({"limits/size": "10\n"})

    result = project.run(f"echo 99 > limits/size; {DONE}", check="grep -q 99 limits/size", flags=flags)

    assert result["reason"] == reason, result


def test_a_check_that_fails_in_the_fresh_checkout_cannot_be_approved(project):
    result = project.run(f"echo done.txt > .gitignore; touch done.txt; {DONE}")
    assert result["reason"] == "VALIDATOR_GAP", result

    refused = project.orbit("approve", "loop")

    assert refused.code == 2 and "A failing check cannot be approved" in refused.err
    assert project.resume()["status"] == "BLOCKED"


def test_a_red_check_leaves_nothing_to_approve(project):
    assert project.run(DONE)["reason"] == "CONVERGENCE_STALL"

    assert project.orbit("approve", "loop").code == 2


def test_three_rejections_block_and_the_same_tree_is_reviewed_once(empty):
    project = empty.commit(PYTEST.files)

    result = project.run(
        script(PY_FIX, DONE),
        DONE,
        script(write("calc.py", PY_WHOLE), DONE),
        check=PYTEST.check,
        critic=REJECT,
    )

    assert (result.code, result["reason"], project.calls) == (4, "CRITIC_REJECTED", [1, 2, 3]), result
    assert [call.iteration for call in project.events(CallStarted) if call.role == "critic"] == [1, 3]
    assert "it is hard-coded" in project.prompt(2)

    assert project.orbit("approve", "loop").code == 0
    assert project.resume()["status"] == "DONE"
    assert len(project.events(CallStarted)) == 5
