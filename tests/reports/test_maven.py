import pytest

from tests.support.printed import read_printed
from tests.support.reports import Checkout

REPORT = "web/target/failsafe-reports/TEST-app.WebIT.xml"
WRITE = f"mkdir -p $(dirname {REPORT}) && cp report {REPORT}"
GOOD = '<testsuite><testcase classname="app.WebIT$Login" name="works"/></testsuite>'


def checkout_with(folder, report):
    return Checkout(folder, {"web/pom.xml": "", "report": report})


def test_a_class_whose_file_is_not_found_is_named_with_its_module(tmp_path):
    assert checkout_with(tmp_path, GOOD).run(WRITE).outcomes == {"web/app.WebIT::Login::works": "passed"}


def test_a_class_that_could_not_be_set_up_is_broken(tmp_path):
    report = '<testsuite><testcase classname="A" name=""><error>no database</error></testcase></testsuite>'

    ran = checkout_with(tmp_path, report).run(WRITE)

    assert (ran.outcomes, ran.message("web/A")) == ({"web/A": "broken"}, "no database")


def test_a_committed_report_is_not_believed(tmp_path):
    checkout = checkout_with(tmp_path, GOOD)
    checkout.committed.add(REPORT)

    assert checkout.run(WRITE).tests is None


@pytest.mark.parametrize("harm", ["touch -t 200001010000", "truncate -s 20", "truncate -s 100M"])
def test_a_stale_malformed_or_huge_report_is_not_believed(tmp_path, harm):
    assert checkout_with(tmp_path, GOOD).run(f"{WRITE} && {harm} {REPORT}").tests is None


def test_a_missing_library_breaks_a_module_and_a_linter_does_not(tmp_path):
    output = "[ERROR] Failed to execute goal on project a: Could not resolve dependencies -> [Help 1]\n"
    output += (
        "[ERROR] Failed to execute goal x:maven-checkstyle-plugin:3:check (style) on project b: Too long\n"
    )

    assert read_printed(tmp_path, output).outcomes == {"a": "broken"}
