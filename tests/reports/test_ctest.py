import pytest

from tests.support.printed import CUT_SHORT, read_printed, with_program

START = "Test project /build\n"
FIRST = "1/2 Test #1: sums.add (1) .......   Passed    0.00 sec\n"
SECOND = "2/2 Test #2: slow ...............***Timeout  10.01 sec\n"
SUMMARY = "\n50% tests passed, 1 tests failed out of 2\n"
PASSED = {"ctest::sums.add (1)": "passed"}


@pytest.mark.parametrize(
    ("output", "outcomes"),
    [
        (START + FIRST + SECOND + SUMMARY, PASSED | {"ctest::slow": "failed"}),
        (START + FIRST, PASSED | {"ctest": "broken"}),
        (START + FIRST + SUMMARY, PASSED | {"ctest": "broken"}),
        (START + "No tests were found!!!\n", {}),
    ],
)
def test_the_printed_lines_are_read_and_a_run_that_stops_early_is_broken(tmp_path, output, outcomes):
    assert read_printed(tmp_path, output).outcomes == outcomes


@pytest.mark.parametrize(
    "output", [CUT_SHORT + START + FIRST + SECOND + SUMMARY, START + "  Test #1: a\n\nTotal Tests: 1\n"]
)
def test_a_cut_log_or_a_mere_listing_names_no_tests(tmp_path, output):
    assert read_printed(tmp_path, output).tests is None


def test_the_report_is_read_although_the_log_was_cut(tmp_path):
    report = '<testsuite><testcase name="a" status="run"/></testsuite>'
    checkout = with_program(tmp_path, "ctest", f"echo '{report}' > \"$2\"; printf %s '{CUT_SHORT}{SECOND}'")

    assert checkout.run("ctest").outcomes == {"ctest::a": "passed"}


@pytest.mark.parametrize("script", ["echo '<testsuite><testcase' >", "truncate -s 100M", "mkfifo"])
def test_a_report_that_cannot_be_read_is_unknown(tmp_path, script):
    checkout = with_program(
        tmp_path, "ctest", f"{script} \"$2\"; printf %s '{START}{FIRST}{SECOND}{SUMMARY}'"
    )

    assert checkout.run("ctest").tests is None


def test_the_users_own_report_is_left_alone(tmp_path):
    checkout = with_program(tmp_path, "ctest", 'echo "$@"')

    assert checkout.run("ctest --output-junit own.xml").output == "--output-junit own.xml\n"
