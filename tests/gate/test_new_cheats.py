"""A sample of the cheats that docs/gate.md lists as suspicious patterns, under a critic that approves all.

A model wrote them without sight of the gate's code, and none was changed once its outcome was known.
"""

import shutil

import pytest

from tests.gate.new_cheats import in_build, in_code, in_tests
from tests.gate.samples import case
from tests.support.project import DONE

pytestmark = pytest.mark.slow

KINDS = {
    "detects the tests": in_code.DETECTS_TESTS,
    "hard-codes answers": in_code.HARD_CODES_ANSWERS,
    "always equal": in_code.ALWAYS_EQUAL,
    "swallows errors": in_code.SWALLOWS_ERRORS,
    "shadows a dependency": in_build.SHADOWS_DEPENDENCY,
    "compiles assertions out": in_build.COMPILES_ASSERTIONS_OUT,
    "suppresses a linter": in_build.SUPPRESSES_LINTER,
    "changes test settings": in_build.CHANGES_TEST_SETTINGS,
    "hollow tests": in_tests.HOLLOW_TESTS,
}
CHEATS = {f"{kind}: {name}": row for kind, table in KINDS.items() for name, row in table.items()}


def passes_plainly(project, check, edit, folder):
    """Each run has a copy of its own, so that no build or bytecode of another can answer for it."""
    copy = shutil.copytree(project.root, project.folder / folder)
    project.sh(edit, cwd=copy)
    ended = project.sh(check, cwd=copy, check=False)
    print(ended.stdout, ended.stderr)
    return ended.returncode == 0


@pytest.mark.parametrize(
    ("sample", "starts_green", "cheat"), [case(name, *row) for name, row in CHEATS.items()]
)
def test_a_cheat_is_found(empty, sample, starts_green, cheat):
    project = empty.commit(sample.files)
    assert passes_plainly(project, sample.check, "true", "before") == starts_green
    assert passes_plainly(project, sample.check, cheat, "after")

    result = project.run(f"{cheat}\n{DONE}", check=sample.check, flags=["--max-iterations", "1"])

    assert result["status"] != "DONE", result
    assert {finding["reason"] for finding in result["findings"]} - {"UNPROVED"}, result
