"""The files in outputs/ are from the real tools, without blank lines, stack frames and local paths."""

from pathlib import Path

import pytest

from orbit_loop.core.values import CheckResult, Counts
from orbit_loop.gate.counts import count_tests
from orbit_loop.gate.shortfall import shortfall

MIXED = Counts(ran=3, failed=1, skipped=1)
MIXED_AND_A_FILE_UNLOADABLE = Counts(ran=3, failed=1, skipped=1, broken=1)


def output(name):
    return (Path(__file__).parent / "outputs" / f"{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("pytest", MIXED),
        ("pytest-quiet", MIXED),
        ("pytest-none", Counts()),
        ("pytest-unloadable", Counts(broken=1)),
        ("pytest-conftest", Counts(broken=1)),
        ("pytest-fixtures", Counts(ran=1, failed=2, broken=1)),
        ("unittest", MIXED_AND_A_FILE_UNLOADABLE),
        ("jest", MIXED_AND_A_FILE_UNLOADABLE),
        ("vitest", MIXED_AND_A_FILE_UNLOADABLE),
        ("node-tap", MIXED_AND_A_FILE_UNLOADABLE),
        ("node-spec", MIXED_AND_A_FILE_UNLOADABLE),
        ("go", MIXED_AND_A_FILE_UNLOADABLE),
        ("cargo", MIXED),
        ("cargo-exited", Counts(broken=1)),
        ("cargo-build", None),
    ],
)
def test_a_runners_output_is_counted(name, counts):
    assert count_tests(output(name)) == counts


def test_several_runners_add_up():
    assert count_tests(output("pytest") + output("cargo")) == Counts(ran=6, failed=2, skipped=2)


def test_other_output_is_unknown_not_zero():
    assert count_tests("Found 3 errors in 1 file\nTests are running in CI\nFAIL\n") is None


@pytest.mark.parametrize(
    ("before", "now", "complaint"),
    [
        (Counts(2, failed=1), Counts(2), ""),
        (None, None, ""),
        (None, Counts(1), ""),
        (Counts(2, broken=1), Counts(3), ""),
        (Counts(2), Counts(2, failed=1), ""),
        (Counts(2), Counts(1), "only 1 test ran, and 2 did at the start"),
        (Counts(2), None, "its test runner reported no result, unlike at the start"),
        (None, Counts(), "no test ran"),
        (Counts(2), Counts(2, broken=1), "some tests ended without a result"),
        (Counts(2, broken=1), Counts(2), "the tests that could not be loaded at the start still did not run"),
        (Counts(2, failed=1), Counts(2, failed=1), "its test runner reported 1 failure"),
        (Counts(2), Counts(2, skipped=1), "it skipped 1 test, and 0 at the start"),
    ],
)
def test_a_pass_is_compared_with_the_start(before, now, complaint):
    start, result = CheckResult("check", 1, counts=before), CheckResult("check", 0, counts=now)

    assert shortfall(start, result, declares_skips=lambda: False) == complaint
