"""Run a command the way the gate runs a check, and read what its test runners report."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.text import plain
from orbit_loop.environment import venv
from orbit_loop.process import disk
from orbit_loop.process.logs import read_log
from orbit_loop.reports.collect import ask_for_reports, read_reports
from orbit_loop.reports.results import ReportRequest, TestResult, UnreadableReport
from tests.support.clis import TOOLS

# These would change how a runner behaves, and the suite itself may run under one.
_INHERITED = ("PYTEST_", "PYTHON", "COV_", "COVERAGE_", "ORBIT_", "NODE_", "VIRTUAL_ENV", "CLAUDE", "AGENT")


class Ran(NamedTuple):
    code: int
    output: str
    tests: list[TestResult] | None

    @property
    def outcomes(self):
        assert self.tests is not None, self.output
        return {test.id: test.outcome for test in self.tests}

    def message(self, test_id):
        return next(test.message for test in self.tests if test.id == test_id)


class Checkout:
    def __init__(self, folder, files=None):
        self.folder = folder
        self.root = folder / "checkout"
        self.root.mkdir(parents=True)
        self.committed = set()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
        programs = (Path(sys.executable).parent, TOOLS / "node_modules/.bin", TOOLS / "conda/bin")
        self.env["PATH"] = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
        self.env["NO_COLOR"] = "1"
        self.write(files or {})

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        return self

    def request(self, cwd=".", **options):
        run = Path(tempfile.mkdtemp(dir=self.folder))
        (run / "reports").mkdir()
        return ReportRequest(
            run / "reports",
            self.root,
            self.root / cwd,
            run / "check.log",
            disk.now(run),
            self.committed.__contains__,
            **options,
        )

    def run(self, command, cwd=".", **options):
        """Ask for reports, run the command and read them. The options are those of `ReportRequest`."""
        request = self.request(cwd, command=command, **options)
        code, output = self._shell(command, request, ask_for_reports(request, self.env))
        return Ran(code, output, read_or_unknown(request))

    def run_plainly(self, command, cwd="."):
        """Run the command as its user would, to compare with."""
        return Ran(*self._shell(command, self.request(cwd), self.env), None)

    def _shell(self, command, request, env):
        with request.log.open("wb") as log:
            ended = subprocess.run(
                ["sh", "-c", command],
                cwd=request.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=600,
            )
        return ended.returncode, request.log.read_text(errors="replace")


def layer_venv(checkout):
    """Give the checkout the environment that Orbit gives a Python project."""
    path = checkout.folder / "venv"
    python = venv.users_python(checkout.root, ".", checkout.env)
    venv.layer(python, path, checkout.root, checkout.root, checkout.env)
    checkout.env["PATH"] = f"{path}/bin{os.pathsep}{checkout.env['PATH']}"
    checkout.env |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(path))
    return checkout


def read_or_unknown(request):
    try:
        return read_reports(request, plain(read_log(request.log)))
    except UnreadableReport:
        return None
