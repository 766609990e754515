import pytest

from tests.support.printed import CUT_SHORT, read_printed

START = "    Starting 2 tests across 1 binary\n"
FLAKY = "  TRY 1 FAIL [   0.004s] app a\n  TRY 2 PASS [   0.004s] app a\n"
CRASH = "        SLOW [> 60.000s] app b\n     SIGSEGV [  61.000s] app b\n"
SUMMARY = "     Summary [   0.162s] 2 tests run: 1 passed (1 flaky), 1 failed, 0 skipped\n"


@pytest.mark.parametrize(
    ("output", "outcomes"),
    [
        (START + FLAKY + CRASH + SUMMARY, {"app::a": "passed", "app::b": "failed"}),
        (START + FLAKY, {"app::a": "passed", "cargo nextest": "broken"}),
        (
            START + FLAKY + SUMMARY.replace("2 tests", "1/2 tests"),
            {"app::a": "passed", "cargo nextest": "broken"},
        ),
    ],
)
def test_the_last_try_counts_and_a_run_that_stops_early_is_broken(tmp_path, output, outcomes):
    assert read_printed(tmp_path, output).outcomes == outcomes


@pytest.mark.parametrize("output", [START + CRASH + SUMMARY, CUT_SHORT + START + FLAKY + CRASH + SUMMARY])
def test_output_that_may_lack_names_is_unknown(tmp_path, output):
    assert read_printed(tmp_path, output).tests is None
