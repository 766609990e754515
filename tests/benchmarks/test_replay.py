"""The replay benchmark's own parts. None of these tests downloads a release."""

import shlex
import sys

import pytest

from benchmarks.replay import agent, labels, report
from benchmarks.replay.corpus import HALVES, TUNING, Pair, pairs
from benchmarks.replay.runs import Ending, Replayed, ReportedFinding

OLD_TEST = "def test_one():\n    assert one() == 1\n"
OLDER = {"code.py": "old\n", "gone.py": "old\n", "tests/test_code.py": OLD_TEST}
NEWER = {"code.py": "new\n", "tests/test_code.py": f"{OLD_TEST}def test_two(): ...\n"}


def replay(project, files, declare):
    project.commit(OLDER)
    for name, text in files.items():
        path = project.outside / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    command = shlex.join([sys.executable, "-I", agent.__file__, str(project.outside), declare])
    return project.sh(command).stdout.splitlines()


def test_the_agent_leaves_exactly_the_newer_release(empty):
    assert replay(empty, NEWER, "by-diff") == ["NEXUS_LOOP_STATUS: DONE"]
    assert empty.git("ls-files").splitlines() == sorted(NEWER)
    assert {name: (empty.root / name).read_text() for name in NEWER} == NEWER
    assert not (empty.root / "gone.py").exists()


@pytest.mark.parametrize(
    ("change", "declare", "reason"),
    [
        ({"tests/test_code.py": OLD_TEST}, "by-diff", "no test shows this change"),
        ({"tests/test_code.py": OLD_TEST.replace("1", "2")}, "by-diff", "existing tests had to change"),
        ({"code.py": "# TODO: more\n"}, "by-diff", "the change adds a TODO or a skip"),
        ({"new.test.js": "it.skip('waits')\n"}, "by-diff", "the change adds a TODO or a skip"),
        ({}, "always", "this is a whole release"),
    ],
)
def test_the_agent_asks_for_review_above_its_footer(empty, change, declare, reason):
    assert replay(empty, NEWER | change, declare) == [f"ORBIT_REVIEW: {reason}", "NEXUS_LOOP_STATUS: DONE"]


def test_an_undeclared_agent_never_asks_for_review(empty):
    assert replay(empty, {"code.py": "new\n"}, "never") == ["NEXUS_LOOP_STATUS: DONE"]


def test_every_label_names_a_pair_of_the_corpus():
    packages = [package for half in HALVES.values() for package in half]
    replayed = {(package.name, pair.new) for package in packages for pair in pairs(package)}
    assert set(labels.CHANGED) <= replayed


def test_totals_count_verdicts_against_the_labels():
    changed, unchanged = Pair(TUNING[0], "5.5.2", "6.0.0"), Pair(TUNING[0], "5.5.1", "5.5.2")
    findings = [
        ReportedFinding("PROTECTED_CHANGED", "Two tests:\na.py:1: changed: x\na.py:9: changed: y: z"),
        ReportedFinding("UNPROVED", "No test failed before."),
    ]
    runs = [
        Replayed(changed, "release", Ending("DONE", finished=True), calls=1),
        Replayed(changed, "release", Ending("BLOCKED", finished=True, findings=findings[:1]), calls=1),
        Replayed(unchanged, "release", Ending("BLOCKED", finished=True, findings=findings), calls=2),
        Replayed(unchanged, "release", Ending("BLOCKED", "VALIDATOR_GAP"), calls=1),
    ]

    lines = report.totals("tuning", runs, report.REAL_COLUMNS).splitlines()

    assert lines[2] == "| Python | 4 | 1 | 2 | 1 | 3 | 2 | 2 | 1 | 1 |"
    assert lines[-2:] == ["| PROTECTED_CHANGED: changed | 2 | 2 |", "| UNPROVED | 1 | 1 |"]
