"""The command line. It exits with 1 if a run is DONE that must not be, or if a suite fails by itself."""

import argparse
import sys
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

from benchmarks.replay import report, runs
from benchmarks.replay.corpus import HALVES, Package, pairs

FAILURE_LINES = 30


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.replay", description="Replay published releases through the gate."
    )
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="default: all")
    parser.add_argument("--half", choices=HALVES, help="default: both")
    parser.add_argument(
        "--agents",
        choices=["real", "null"],
        default="real",
        help="real agents write the next release; null agents change nothing that matters",
    )
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="pairs to replay at once")
    parser.add_argument("--suites", action="store_true", help="only run each release's tests, without Orbit")
    declaring = parser.add_mutually_exclusive_group()
    for flag, when in (("--undeclared", "never"), ("--always-declare", "always")):
        meaning = f"the real agent {when} writes ORBIT_REVIEW"
        declaring.add_argument(flag, dest="declare", action="store_const", const=when, help=meaning)
    parser.set_defaults(declare="by-diff")
    arguments = parser.parse_args()

    arguments.halves = [half for half in HALVES if arguments.half in (None, half)]
    known = {package.name for half in arguments.halves for package in HALVES[half]}
    arguments.packages = set(arguments.packages) or known
    if arguments.packages - known:
        parser.error(f"choose packages from {', '.join(sorted(known))}")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def run_suites(half: str, packages: list[Package], pool: Executor) -> bool:
    suites = []
    for package in packages:
        for suite in pool.map(partial(runs.run_suite, package), package.versions.split()):
            failure = suite.failure.splitlines()[-FAILURE_LINES:]
            print(f"{suite.release}: {suite.seconds:.1f} s", *failure, sep="\n  ", flush=True)
            suites.append(suite)
    failed = sum(bool(suite.failure) for suite in suites)
    seconds = sum(suite.seconds for suite in suites)
    print(f"\n{half}: {len(suites)} releases, {failed} failed, {seconds:.0f} s of tests\n")
    return not failed


def run_agents(half: str, packages: list[Package], pool: Executor, arguments: argparse.Namespace) -> bool:
    if arguments.agents == "real":
        replay = partial(runs.replay_release, declare=arguments.declare)
        columns, is_wrong = report.REAL_COLUMNS, report.is_done_with_changed_expectation
    else:
        replay = runs.replay_null_agents
        columns, is_wrong = report.NULL_COLUMNS, report.VERDICTS["DONE"]
    replayed = []
    for batch in pool.map(replay, [pair for package in packages for pair in pairs(package)]):
        print(*map(report.describe, batch), sep="\n", flush=True)
        replayed += batch
    print(f"\n{report.totals(half, replayed, columns)}\n")
    return not any(map(is_wrong, replayed))


def main() -> int:
    arguments = parse_arguments()
    passed = True
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for half in arguments.halves:
            packages = [package for package in HALVES[half] if package.name in arguments.packages]
            if not packages:
                continue
            for package in packages:
                runs.download(package)
            if arguments.suites:
                passed &= run_suites(half, packages, pool)
            else:
                passed &= run_agents(half, packages, pool, arguments)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
