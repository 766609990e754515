"""What the readers of printed output share: one program's lines, and the file that a printed path names."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from orbit_loop.process.logs import CUT_SHORT
from orbit_loop.reports.files import walk
from orbit_loop.reports.names import MESSAGE_LIMIT
from orbit_loop.reports.results import ReportRequest, TestResult, UnreadableReport

LINE_LIMIT = 1000  # the rest of a line is not read
MESSAGE_LINES = 60

# `pnpm -r` starts each line with the package's folder and the script's name.
_PNPM_SCRIPT = re.compile(r"(?m)^(\S{1,300}) ([\w:.-]{1,100})\$ ")
_PYTEST_FAILURES = re.compile(r"=+ (?:FAILURES|ERRORS|PASSES) =+$")
_PYTEST_END = re.compile(r"(?:=+ )?\d+ [a-z]+.* in [\d.]+s\b")


def require_whole(output: str) -> None:
    if output.startswith(CUT_SHORT):
        raise UnreadableReport("The log has lost its start, and with it the names of some tests.")


def ended_early(suite: str, last_output: str) -> TestResult:
    message = f"It ended before it had reported every test.\n{last_output.strip()[-MESSAGE_LIMIT // 2 :]}"
    return TestResult(suite, "", "broken", message)


def streams(output: str) -> Iterator[tuple[str, list[str]]]:
    """Separate the packages whose lines pnpm has mixed. Give each one's folder, and its lines."""
    require_whole(output)
    folders = {f"{folder} {script}": folder for folder, script in _PNPM_SCRIPT.findall(output)}
    lines: dict[str, list[str]] = {}
    is_quoted = False  # pytest shows the output of a runner that one of its tests started
    for line in output.split("\n"):
        line = line[:LINE_LIMIT]
        if _PYTEST_FAILURES.match(line):
            is_quoted = True
        elif is_quoted:
            is_quoted = not _PYTEST_END.match(line)
        else:
            prefix, _, rest = line.partition(": ")
            if prefix in folders:
                lines.setdefault(prefix, []).append(rest)
            else:
                lines.setdefault("", []).append(line)
    for prefix, own in lines.items():
        yield folders.get(prefix, ""), own


class FileFinder:
    """A runner prints paths from its own folder, and the command may have changed to any."""

    def __init__(self, request: ReportRequest) -> None:
        self._request = request

    def find(self, folder: str, printed: str) -> str:
        nearest = os.path.normpath(os.path.join(self._request.cwd, folder, printed))
        if os.path.isfile(nearest):
            return nearest
        printed = os.path.normpath(printed)
        namesakes = self._by_name.get(os.path.basename(printed), [])
        matches = [path for path in namesakes if path.endswith(f"/{printed}")]
        if len(matches) == 1:
            return matches[0]
        return printed

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, names in walk(self._request.root):
            for name in names:
                found.setdefault(name, []).append(os.path.join(folder, name))
        return found
