"""Runners that load a hook of Orbit's: pytest, unittest, Jest, Vitest, Mocha and node:test.

Each run writes one record in the request's folder. Its first line, written at the start, is a JSON list of
the results to assume if the runner dies. Its second line, written at the end, lists the real results.
"""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from orbit_loop.process import disk
from orbit_loop.reports.files import read_report, require_within_limits
from orbit_loop.reports.names import one_run
from orbit_loop.reports.results import RUNNER_RAN, ReportRequest, TestResult, UnreadableReport

_HERE = Path(__file__).parent
_RECORD = msgspec.json.Decoder(list[TestResult])
_SCRIPTS = ("*[Mm]akefile", "*.mk", "*.sh", "*/*.sh", "package.json")
_SCRIPT_LIMIT = 1 << 18
_DEFAULT_PYTHON_PATH = re.compile(
    rb"PYTHONPATH *\?=|\$\{PYTHONPATH:?[-=][^}]|ifndef PYTHONPATH|-z .{1,3}PYTHONPATH"
)
_MOCHA_FOUND_NOTHING = "Error: No test files found"  # it says so before it makes a runner


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    variables["ORBIT_REPORTS"] = str(request.folder)
    (request.folder / "records").mkdir()
    if request.keep_going:
        (request.folder / "keep-going").touch()
        # Or `pnpm -r` would stop at the first package that fails. Its version 11 reads the second name.
        if (request.root / "pnpm-workspace.yaml").exists():
            variables |= {"npm_config_bail": "false", "pnpm_config_bail": "false"}
    _ask_python(request, variables)
    _ask_node(request.folder / "node", variables)


def _ask_python(request: ReportRequest, variables: dict[str, str]) -> None:
    folder = request.folder / "python"
    package = folder / "_orbit_hooks"
    shutil.copytree(_HERE / "python_hooks", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "sitecustomize.py").rename(folder / "sitecustomize.py")
    if not _hook_layered_venv(variables):
        _hook_python_path(request, folder, variables)


def _hook_layered_venv(variables: dict[str, str]) -> bool:
    """A .pth file works whatever the command does with PYTHONPATH, but only Orbit's own venv may get one."""
    if not variables.get("VIRTUAL_ENV"):
        return False
    venv = Path(variables["VIRTUAL_ENV"])
    source = _HERE / "python_hooks" / "orbit-reports.pth"
    for marker in venv.glob("lib/*/site-packages/0-orbit.pth"):
        target = marker.with_name(source.name)
        try:
            if disk.read_regular(target, 1000) != source.read_bytes():
                disk.copy_in(source, venv, str(target.relative_to(venv)))
        except OSError:
            return False
        return target.is_file()
    return False


def _hook_python_path(request: ReportRequest, folder: Path, variables: dict[str, str]) -> None:
    if not variables.get("PYTHONPATH"):
        if _has_default_python_path(request):
            return
        (folder / "was-unset").touch()
    _prepend(variables, "PYTHONPATH", folder)


def _has_default_python_path(request: ReportRequest) -> bool:
    """Whether a script sets PYTHONPATH only if it is unset. Setting it would then break the command."""
    if _DEFAULT_PYTHON_PATH.search(os.fsencode(request.command)):
        return True
    for top in {request.root, request.cwd}:
        for pattern in _SCRIPTS:
            for script in top.glob(pattern):
                if _DEFAULT_PYTHON_PATH.search(disk.read_regular(script, _SCRIPT_LIMIT)):
                    return True
    return False


def _ask_node(folder: Path, variables: dict[str, str]) -> None:
    node = shutil.which("node", path=variables.get("PATH", ""))
    if not node or re.search(r'["\\:]', str(folder)):  # NODE_OPTIONS or PATH could not name the folder
        return
    shutil.copytree(_HERE / "node_hooks", folder)
    programs = folder / "bin"
    programs.mkdir()
    (programs / "real-node").write_bytes(os.fsencode(f"{node}\n"))
    (folder / "node.sh").rename(programs / "node").chmod(0o755)
    _prepend(variables, "PATH", programs)


def _prepend(variables: dict[str, str], name: str, folder: Path) -> None:
    variables[name] = os.pathsep.join(filter(None, (str(folder), variables.get(name))))


def read(request: ReportRequest, output: str) -> Iterator[TestResult]:
    if _MOCHA_FOUND_NOTHING in output:
        yield RUNNER_RAN
    paths = sorted((request.folder / "records").glob("*"))
    require_within_limits(paths)
    for path in paths:
        last_line = read_report(path).rstrip(b"\n").rpartition(b"\n")[2]
        try:
            tests = _RECORD.decode(last_line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UnreadableReport(f"{path} is malformed: {error}") from error
        yield from one_run(request, tests)
