"""Run a goal's commands, and find out which tests they ran."""

import re
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from orbit_loop.core.text import one_line, plain, tail
from orbit_loop.core.values import CheckResult
from orbit_loop.environment.environment import Environment, SetupFailed
from orbit_loop.gate.counts import count_tests
from orbit_loop.gate.outcomes import counts_of, with_failures
from orbit_loop.gate.runs import CheckRun
from orbit_loop.process import disk
from orbit_loop.process.access import Access
from orbit_loop.process.logs import read_log
from orbit_loop.process.secrets import mask
from orbit_loop.reports.collect import ask_for_reports, read_reports
from orbit_loop.reports.results import ReportRequest, TestResult, UnreadableReport

INLINE_LIMIT = 1000  # longer output is passed as an excerpt and a path
NO_TESTS = re.compile(
    r"(?i)no tests? (ran|found|specified|to run|were found|files? found)|missing script"
    r"|no rule to make target .(test|check)|no makefile found|file or directory not found"
)


class CheckOptions(NamedTuple):
    logs: Path
    junit: tuple[str, ...]
    keep_going: bool


def run_checks(
    environment: Environment, commit: str, commands: Iterable[str], options: CheckOptions
) -> list[CheckRun]:
    """Set up, then run each command. A failed set-up fails them all."""
    try:
        environment.set_up(commit, options.logs / "setup.log")
    except SetupFailed as error:
        return [CheckRun(CheckResult(command, 1, excerpt=plain(error.cause))) for command in commands]
    worktree = environment.worktree
    committed = cache(partial(worktree.repository.files, commit))
    folder = worktree.folder / "reports"
    runs = []
    for number, command in enumerate(commands, start=1):
        disk.remove(folder)
        folder.mkdir()
        request = ReportRequest(
            folder,
            worktree.path,
            environment.cwd,
            options.logs / f"check-{number}.log",
            started=disk.now(worktree.folder),
            is_committed=lambda path: path in committed(),
            junit=options.junit,
            command=command,
            keep_going=options.keep_going,
        )
        try:
            runs.append(_run(environment, request))
        finally:
            disk.remove(folder)  # a report is not masked
    return runs


def _run(environment: Environment, request: ReportRequest) -> CheckRun:
    command = request.command
    if not environment.cwd.is_dir():
        return CheckRun(CheckResult(command, 1, excerpt=f"The folder {environment.cwd} does not exist."))
    shell = environment.shell
    shell = shell._replace(
        env=ask_for_reports(request, shell.env), access=shell.access.plus(Access((request.folder,)))
    )
    ended = shell.run(command, request.cwd, request.log)
    output = plain(read_log(request.log))
    result = CheckResult(command, ended.code, round(ended.seconds, 3), tail(output.strip(), INLINE_LIMIT))
    tests = None
    try:
        tests = _without_secrets(read_reports(request, output))
    except UnreadableReport as error:
        why = mask(str(error)).replace(f"{request.root}/", "")
        result = replace(result, unreadable=one_line(why, 300))
    if tests is None:
        run = CheckRun(replace(result, counts=count_tests(output)))
    else:
        run = CheckRun(replace(result, counts=counts_of(tests)), tests)
    failures = run.having("broken") + run.having("failed")
    if failures and not result.passed:
        run = with_failures(run, failures)
    if run.result.excerpt == output.strip():
        return run
    return run._replace(result=replace(run.result, log=str(request.log)))


def _without_secrets(tests: list[TestResult] | None) -> list[TestResult] | None:
    """A secret that is a test's parameter is in its name. Messages are masked when they are shown."""
    names = "\n".join(test.name for test in tests or ())
    if not tests or mask(names) == names:
        return tests
    return [replace(test, name=mask(test.name)) for test in tests]


def output_of(result: CheckResult) -> str:
    if result.log:
        return plain(read_log(Path(result.log)))
    return result.excerpt
