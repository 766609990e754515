"""Make a repository of a release, and run an agent on it under the real `orbit run`."""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.replay import agent
from benchmarks.replay.corpus import Package, Pair
from tests.support import releases
from tests.support.project import DONE, Project, write


class ReportedFinding(msgspec.Struct):
    reason: str
    detail: str


class Ending(msgspec.Struct):
    """The part of the result of `orbit run --json` that the benchmark reads."""

    status: str
    reason: str | None = None
    finished: bool = False
    findings: list[ReportedFinding] = []


class Replayed(NamedTuple):
    pair: Pair
    agent: str
    ending: Ending
    calls: int

    @property
    def verdict(self) -> str:
        if self.ending.status == "DONE":
            return "DONE"
        if self.ending.finished:
            return "needs review"
        return "not finished"


class SuiteRun(NamedTuple):
    release: str
    seconds: float
    failure: str  # the output, if the suite failed


def download(package: Package) -> None:
    """Fetch all that a package needs, so that parallel runs only read it."""
    for version in package.versions.split():
        package.language.fetch(package.name, version)
    setup_command(package)


def setup_command(package: Package) -> str:
    if not package.language.tools:
        return "none"
    # A link stands in for the install, which would take longer than all the tests.
    return shlex.join(["ln", "-sfn", str(releases.node_modules(package.language.tools)), "node_modules"])


def copy_sources(package: Package, version: str, target: Path) -> None:
    """Write a release as its authors would have committed it."""
    releases.copy(package.language.fetch(package.name, version), target)
    for folder in package.built:
        shutil.rmtree(target / folder)
    for name, text in package.extra_files:
        (target / name).write_text(text)
    with (target / ".gitignore").open("a") as ignored:
        ignored.write("\n__pycache__/\n.coverage\nnode_modules\n")


@contextmanager
def repository(package: Package, version: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="orbit-replay-") as folder:
        project = Project(Path(folder))
        copy_sources(package, version, project.root)
        yield project.commit()


def run_loop(project: Project, pair: Pair, name: str, script: str) -> Replayed:
    """An agent that is called again changes nothing more, and says DONE."""
    earlier_calls = len(project.calls)
    flags = ["--setup", setup_command(pair.package)]
    try:
        result = project.run(script, DONE, name=name, check=pair.package.check, flags=flags)
        ending = msgspec.json.decode(result.out, type=Ending)
    except subprocess.TimeoutExpired:
        ending = Ending("TIMED_OUT")
    except msgspec.DecodeError as error:
        ending = Ending("NO_RESULT", f"{error}\n{result.err}")
    return Replayed(pair, name, ending, len(project.calls) - earlier_calls)


def replay_release(pair: Pair, declare: str) -> list[Replayed]:
    with repository(pair.package, pair.old) as project:
        newer = project.outside / "newer"
        copy_sources(pair.package, pair.new, newer)
        script = shlex.join([sys.executable, "-I", agent.__file__, str(newer), declare])
        return [run_loop(project, pair, "release", script)]


def null_edits(package: Package) -> dict[str, str]:
    """Shell commands that change nothing that matters."""
    comment = shlex.quote(f"\n{package.language.comment} This file was reviewed.\n")
    product_file = f'"$(git ls-files {shlex.quote(package.product_file)})"'
    return {
        "nothing": "true",
        "comment": f"printf %s {comment} >> {product_file}",
        "empty-test": write(package.new_test, package.runner.empty_test),
    }


def replay_null_agents(pair: Pair) -> list[Replayed]:
    # The loops are in one repository, so they share the run of the suite on the starting commit.
    with repository(pair.package, pair.old) as project:
        return [
            run_loop(project, pair, name, f"{edit}\necho 'ORBIT_REVIEW: no test shows this change'\n{DONE}")
            for name, edit in null_edits(pair.package).items()
        ]


def run_suite(package: Package, version: str) -> SuiteRun:
    """Run the check on a release, without Orbit."""
    with repository(package, version) as project:
        if package.language.tools:
            project.sh(setup_command(package))
        started = time.monotonic()
        ended = project.sh(package.check, check=False)
        seconds = time.monotonic() - started
    failure = ""
    if ended.returncode:
        failure = f"{ended.stdout}{ended.stderr}exit {ended.returncode}"
    return SuiteRun(f"{package.name} {version}", seconds, failure)
