"""How often the gate holds up honest work: published releases, replayed as an agent's changes.

Run `python -m benchmarks.replay [PACKAGE ...]`. The method and the results are in docs/gate-replay.md.
"""

import argparse
import shlex
import tempfile
import textwrap
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.events import Rejected
from orbit_loop.core.values import Finding
from tests.support import releases
from tests.support.project import DONE, Project

PYTEST = "python -m pytest -q"
PYTEST_IN_SRC = f"PYTHONPATH=src {PYTEST}"
NPM_INSTALL = "npm install --no-package-lock --no-audit --no-fund"
DETAIL_LINES = 30


class Package(NamedTuple):
    name: str
    versions: str
    check: str = PYTEST
    setup: str = "none"  # Orbit's development environment has all that the Python packages need
    fetch: Callable[[str, str], Path] = releases.sdist


TUNING = [
    Package("cachetools", "5.2.0 5.2.1 5.3.0 5.3.1 5.3.2 5.3.3 5.4.0 5.5.0", PYTEST_IN_SRC),
    # One test reads the metadata of an installed toolz.
    Package("toolz", "0.12.0 0.12.1 1.0.0 1.1.0 1.2.0", f"{PYTEST} -k 'not test_has_version'"),
    Package("semver", "3.0.0 3.0.1 3.0.2 3.0.4 3.1.0", PYTEST_IN_SRC),
    Package("sqlparse", "0.4.4 0.5.0 0.5.1 0.5.2 0.5.3 0.5.4"),
]
# Once a rule is changed to suit one of these, it belongs in the list above.
HELD_OUT = [
    Package("h11", "0.13.0 0.14.0 0.15.0 0.16.0"),
    Package("idna", "3.4 3.5 3.6 3.7 3.8"),
    Package("inflection", "0.3.1 0.4.0 0.5.0 0.5.1"),
    Package("parse", "1.20.0 1.20.1 1.20.2 1.21.0 1.21.1 1.22.0"),
    Package("pyasn1", "0.5.0 0.5.1 0.6.0 0.6.1 0.6.2"),
    Package(
        "minimist", "1.2.5 1.2.6 1.2.7 1.2.8", "npx --no tape 'test/*.js'", NPM_INSTALL, releases.npm_package
    ),
]


class Outcome(NamedTuple):
    pair: str
    holds: list[Finding]
    ending: str  # DONE, or the reason why the loop stopped for good

    def __str__(self) -> str:
        lines = [f"{self.pair}: {'held' if self.holds else 'not held'}, ends {self.ending}"]
        for hold in self.holds:
            head, *rest = hold.detail.splitlines()
            lines += [f"  {hold.reason}: {head}", textwrap.indent("\n".join(rest[-DETAIL_LINES:]), "    ")]
        return "\n".join(filter(None, lines))


def replay(package: Package, old: str, new: str) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="orbit-replay-") as folder:
        project = Project(Path(folder))
        releases.copy(package.fetch(package.name, old), project.root)
        project.commit()
        newer = project.outside / "newer"
        releases.copy(package.fetch(package.name, new), newer)
        agent = f"git ls-files -z | xargs -0 rm -f; cp -R {shlex.quote(str(newer))}/. .; {DONE}"

        result = project.run(agent, check=package.check, flags=["--setup", package.setup])
        # The gate stops at its first finding, so a just hold could hide a false one behind it.
        while result["status"] == "BLOCKED" and project.orbit("approve", "loop").code == 0:
            result = project.resume()

        holds = {event.finding.fingerprint: event.finding for event in project.events(Rejected)}
        return Outcome(f"{package.name} {old} -> {new}", [*holds.values()], result["reason"] or "DONE")


def report(title: str, packages: list[Package], jobs: int) -> None:
    pairs = [(package, *pair) for package in packages for pair in pairwise(package.versions.split())]
    outcomes = []
    with ThreadPoolExecutor(jobs) as pool:
        for outcome in pool.map(lambda pair: replay(*pair), pairs):
            print(outcome, flush=True)
            outcomes.append(outcome)
    held = sum(bool(outcome.holds) for outcome in outcomes)
    unfinished = sum(outcome.ending != "DONE" for outcome in outcomes)
    print(f"{title}: {len(pairs)} pairs, {held} held, {unfinished} not DONE even with approvals\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="Replay published releases through the gate.")
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="default: all")
    parser.add_argument("--jobs", type=int, default=2, help="pairs to replay at once")
    arguments = parser.parse_args()
    known = {package.name for package in TUNING + HELD_OUT}
    wanted = set(arguments.packages) or known
    if wanted - known:
        parser.error(f"choose from {', '.join(sorted(known))}")
    for title, packages in (("Tuning", TUNING), ("Held out", HELD_OUT)):
        if chosen := [package for package in packages if package.name in wanted]:
            report(title, chosen, arguments.jobs)


if __name__ == "__main__":
    main()
