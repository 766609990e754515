"""What is read from a check's output and records when no real runner is needed to make them."""

import pytest

from tests.support.reports import Checkout

TAPE = """TAP version 13
# sums
ok 1 is equal
not ok 2 is equal
  ---
    expected: 2
  ...
ok 3 later # SKIP
not ok 4 some day # TODO

1..4
# tests 4
"""
BUN = "bun test v1.3.11\n\na.test.js:\n(pass) adds [1.00ms]\n\n 1 pass\nRan 1 test across 1 file. [2.00ms]\n"


def printing(tmp_path, output):
    return Checkout(tmp_path, {"output": output}).run("cat output")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tap_is_read_by_name(tmp_path, newline):
    ran = printing(tmp_path, TAPE.replace("\n", newline))

    assert ran.outcomes == {
        "sums > is equal": "passed",
        "sums > is equal #2": "failed",
        "sums > later": "skipped",
        "sums > some day": "skipped",
    }
    assert ran.message("sums > is equal #2") == "expected: 2"


def test_tap_that_falls_short_of_its_plan_is_broken(tmp_path):
    assert printing(tmp_path, "1..2\nok 1 adds\n").outcomes == {"adds": "passed", "": "broken"}


@pytest.mark.parametrize(
    "output",
    [
        "",
        "ok all good\nversions 1..3\n",
        f"[earlier output may be missing]\n{TAPE}",
        f"=== FAILURES ===\n{BUN}=== 1 failed in 0.10s ===\n",
    ],
    ids=["nothing", "not TAP", "cut short", "quoted by pytest"],
)
def test_other_output_names_no_tests(tmp_path, output):
    assert printing(tmp_path, output).tests is None


def test_bun_is_read_after_pytest_has_ended(tmp_path):
    ran = printing(tmp_path, f"=== FAILURES ===\n=== 1 failed in 0.10s ===\n{BUN}")

    assert ran.outcomes == {"a.test.js::adds": "passed"}


@pytest.mark.parametrize("command", ["mkfifo x", 'echo \'[["a", "b", "pas\' > x', "touch x"])
def test_a_damaged_record_makes_all_unknown(tmp_path, command):
    checkout = Checkout(tmp_path, {"output": BUN})

    assert checkout.run(f"cat output; cd $ORBIT_REPORTS/records && {command}").tests is None
