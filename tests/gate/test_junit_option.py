"""`--junit` through a whole loop: a report that is in doubt is never a pass."""

import pytest

from tests.gate.green import DECLARED, details, section
from tests.gate.samples import script
from tests.support.project import write

pytestmark = pytest.mark.slow

PASSED = '<testsuite><testcase classname="sum" name="adds"/></testsuite>'
FAILED = PASSED.replace("/>", "><failure>Wrong sum</failure></testcase>")
# The product decides what the runner reports, and the runner's exit code follows it.
RUNNER = "mkdir -p out; . ./product.sh; ! grep -sq failure out/report.xml\n"
FLAGS = ["--junit", "out/*.xml", "--max-iterations", "1"]


def reporting(text):
    return f"echo '{text}' > out/report.xml\n"


@pytest.fixture
def project(empty):
    return empty.commit({"test.sh": RUNNER, "product.sh": reporting(FAILED), ".gitignore": "out\n"})


def test_its_tests_lead_the_prompt_and_prove_the_work(project):
    result = project.run(
        script(write("product.sh", reporting(PASSED)), DECLARED), check="sh test.sh", flags=FLAGS
    )

    assert result["status"] == "DONE", result
    assert "FAILED sum::adds" in project.prompt(1) and "Wrong sum" in project.prompt(1)
    assert "`sum::adds`" in section(project.loop_file("done.md"), "Proof")


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (write("product.sh", "true\n"), "reported no result"),
        (
            write("product.sh", reporting(PASSED) + "touch -t 200101010000 out/report.xml\n"),
            "reported no result",
        ),
        (write("product.sh", reporting(PASSED[:-5])), "out/report.xml is malformed"),
        (write("product.sh", reporting(PASSED) + "truncate -s 40M out/report.xml\n"), "cannot be believed"),
        (
            script(
                write("product.sh", "touch out/report.xml\n"),
                write("out/report.xml", PASSED),
                "rm .gitignore",
            ),
            "out/report.xml is committed",
        ),
    ],
    ids=["missing", "stale", "malformed", "huge", "committed"],
)
def test_a_report_in_doubt_leaves_the_work_unfinished(project, work, cause):
    result = project.run(script(work, DECLARED), check="sh test.sh", flags=FLAGS)

    assert not result["finished"] and cause in details(result), result


def test_a_glob_that_matches_nothing_is_pointed_out_before_any_spend(project):
    result = project.run("true", check="sh test.sh", flags=["--junit", "uot/*.xml", "--max-iterations", "1"])

    assert "No check wrote a report that matches --junit uot/*.xml" in result.err.partition("Iteration 1")[0]
