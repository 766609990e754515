"""A report that `--junit` names is read if the check wrote it, and anything doubtful is unknown."""

import pytest

from orbit_loop.reports.files import SIZE_LIMIT
from orbit_loop.reports.names import MESSAGE_LIMIT
from tests.support.reports import Checkout

REPORT = """<testsuites><testsuite name="outer"><testsuite name="inner">
<testcase name="adds"/><testcase name="adds"><skipped/></testcase>
<testcase classname="Sums" name="fails" file="../t/sums.php">
<failure message="1 != 2">at line 3</failure></testcase>
<testcase classname="Sums" name="retried"><flakyFailure message="once"/></testcase>
</testsuite></testsuite></testsuites>"""
GOOD = '<testsuite name="s"><testcase name="t"/></testsuite>'
BOMB = f'<!DOCTYPE a [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>{GOOD}'


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path, {"good": GOOD})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cases_get_ids_from_the_repositorys_top(checkout, encoding):
    (checkout.write({"app/x": ""}).root / "app/x").write_text(REPORT, encoding, newline="\r\n")

    ran = checkout.run("mkdir -p a/b && cp x a/b/r.xml", "app", junit=("**/*.xml", "a/b/r.xml"))

    assert ran.outcomes == {
        "inner::adds": "passed",
        "inner::adds #2": "skipped",
        "t/sums.php::Sums::fails": "failed",
        "Sums::retried": "passed",
    }
    assert ran.message("t/sums.php::Sums::fails") == "1 != 2\nat line 3"


def test_the_worse_of_two_runs_counts_and_its_message_keeps_both_ends(checkout):
    failure = f'<testcase name="t"><error>what{"x" * 50_000}where</error></testcase>'
    checkout.write({"bad": f'<testsuite name="s">{failure}</testsuite>'})

    (test,) = checkout.run("cp good 1.xml; cp bad 2.xml; cp good 3.xml", junit=("*.xml",)).tests

    assert (test.outcome, test.message[:4], test.message[-5:]) == ("failed", "what", "where")
    assert len(test.message) <= MESSAGE_LIMIT


def test_a_report_without_cases_is_an_empty_list(checkout):
    assert checkout.run("echo '<testsuites/>' > r.xml", junit=("r.xml",)).tests == []


@pytest.mark.parametrize("command", ["true", "touch -t 202001010000 good && cp -p good r.xml"])
def test_a_missing_or_stale_report_is_unknown(checkout, command):
    assert checkout.run(command, junit=("r.xml",)).tests is None


def test_a_committed_report_is_not_believed(checkout):
    checkout.committed.add("r.xml")

    assert checkout.run("cp good r.xml; ln -s . here", junit=("here/r.xml",)).tests is None


@pytest.mark.parametrize(
    "content",
    [
        b"",
        GOOD[:-5].encode(),
        b"<html><testcase name='t'/></html>",
        b"<?xml version='1.0' encoding='unheard-of'?><testsuite/>",
        BOMB.encode(),
        BOMB.encode("utf-16"),
        b"<testsuite>" * 1000 + b"</testsuite>" * 1000,
    ],
    ids=["empty", "cut short", "other XML", "encoding", "entities", "entities in UTF-16", "deep"],
)
def test_one_malformed_report_makes_all_unknown(checkout, content):
    (checkout.root / "bad").write_bytes(content)

    assert checkout.run("cp good 1.xml; cp bad 2.xml", junit=("*.xml",)).tests is None


@pytest.mark.parametrize(
    "command",
    [
        "mkdir out; mkfifo out/r.xml",
        "mkdir out; ln -s ../good out/r.xml",
        "mkdir ../out; cp good ../out/r.xml; ln -s ../out out",
        f"mkdir out; cp good out/r.xml; head -c {SIZE_LIMIT} /dev/zero | tr '\\0' ' ' >> out/r.xml",
    ],
    ids=["pipe", "link", "linked folder", "huge"],
)
def test_a_report_must_be_a_regular_file_of_a_sane_size(checkout, command):
    ran = checkout.run(f"cp good a.xml; {command}", junit=("a.xml", "out/*.xml"))

    assert (ran.code, ran.tests) == (0, None)
