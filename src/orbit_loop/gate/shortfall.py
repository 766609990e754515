"""For a check whose tests are not known by name: do its counts show that it ran less than before?"""

from collections.abc import Callable

from orbit_loop.core.text import count
from orbit_loop.core.values import CheckResult, Counts
from orbit_loop.gate.steps import mentions_tests


def shortfall(start: CheckResult, result: CheckResult, declares_skips: Callable[[], bool]) -> str:
    """Say why a pass proves less than it seems to, if it does. `start` is the same check before any work."""
    now = result.counts
    if now is None:
        if start.counts and result.unreadable:
            return f"its report cannot be believed ({result.unreadable.removesuffix('.')})"
        # A command that only builds has no result to give, although its failure looks like that of a suite.
        if start.counts and (start.counts.ran or mentions_tests(start.command)):
            return "its test runner reported no result, unlike at the start"
        return ""
    before = start.counts or Counts(broken=1)  # it failed before it ran any test
    if now.ran < before.ran:
        return f"only {count(now.ran, 'test')} ran, and {before.ran} did at the start"
    if not now.ran and (before.broken or now.skipped > before.skipped):
        return "no test ran"
    if now.broken:
        return "some tests ended without a result"
    if before.broken and now.ran + now.skipped <= before.ran + before.skipped:
        return "the tests that could not be loaded at the start still did not run"
    # A check such as `! pytest` or `pytest || true` is meant to pass with failures.
    if now.failed and not start.passed and (before.failed or before.broken):
        return f"its test runner reported {count(now.failed, 'failure')}"
    # Tests that could not be loaded at the start may have skips of their own.
    if now.skipped > before.skipped and not declares_skips():
        return f"it skipped {count(now.skipped, 'test')}, and {before.skipped} at the start"
    return ""
