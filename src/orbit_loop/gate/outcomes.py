"""Sum up a check's tests for the journal and the agent: how many ran, which failed, and why."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from orbit_loop.core.text import count, one_line, plain
from orbit_loop.core.values import Counts
from orbit_loop.gate.runs import CheckRun
from orbit_loop.process.secrets import mask
from orbit_loop.reports.results import TestResult

NAMES_SHOWN = 20
MESSAGES_SHOWN = 5
_MESSAGE_LIMIT = 2000


def counts_of(tests: Sequence[TestResult]) -> Counts:
    tally = Counter(test.outcome for test in tests)
    return Counts(tally["passed"] + tally["failed"], tally["failed"], tally["skipped"], tally["broken"])


def name_of(test: TestResult) -> str:
    return one_line(test.id, 300) or "the whole suite"


def listing(lines: Sequence[str]) -> str:
    shown = list(lines[:NAMES_SHOWN])
    if len(lines) > NAMES_SHOWN:
        shown.append(f"and {len(lines) - NAMES_SHOWN} more")
    return "\n".join(shown)


def describe_failures(failures: Sequence[TestResult]) -> str:
    """The names first, so that no long message can push one out of sight."""
    names = [f"{test.outcome.upper()} {name_of(test)}" for test in failures[:NAMES_SHOWN]]
    if len(failures) > NAMES_SHOWN:
        names.append(f"and {count(len(failures) - NAMES_SHOWN, 'more test')}")
    paragraphs = ["\n".join(names)]
    for test in failures[:MESSAGES_SHOWN]:
        message = plain(mask(test.message)).strip()[:_MESSAGE_LIMIT]
        if message:
            paragraphs.append(f"{name_of(test)}:\n{message}")
    return "\n\n".join(paragraphs)


def with_failures(run: CheckRun, failures: Sequence[TestResult]) -> CheckRun:
    """Lead the excerpt with these tests. The end of the output stays only if they have no messages."""
    excerpt = describe_failures(failures)
    if not any(test.message for test in failures[:MESSAGES_SHOWN]):
        excerpt += f"\n\n{run.result.excerpt}"
    failing = tuple(name_of(test) for test in failures[:NAMES_SHOWN])
    return run._replace(result=replace(run.result, excerpt=excerpt, failing=failing))


def ignoring(run: CheckRun, start: CheckRun) -> CheckRun:
    """For --ignore-failing: a check passes if it fails as it did at the start, or for fewer tests."""
    result = run.result
    failures = run.having("failed", "broken")
    known = start.ids("failed", "broken")
    new = [test for test in failures if test.id not in known]
    if result.exit_code in (0, None) or not failures:
        return run
    if new:
        return with_failures(run, new)
    if not run.having("passed") or was_cut_short(run):
        return run  # tests that did not run could be broken unseen
    return run._replace(result=replace(result, ignored=len(failures)))


def was_cut_short(run: CheckRun) -> bool:
    """Whether the runner died among its tests, and did not merely fail to load a file."""
    started = {"", *(test.suite for test in run.having("passed", "failed"))}
    return any(test.suite in started for test in run.having("broken"))


def count_regressed(run: CheckRun, earlier: CheckRun) -> int:
    if run.is_complete:
        return len(earlier.ids("passed") & run.ids("failed"))
    return len(earlier.ids("passed") - run.ids("passed"))
