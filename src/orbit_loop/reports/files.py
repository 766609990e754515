"""Read a report that the code under test could have replaced with anything."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.reports.results import UnreadableReport

SIZE_LIMIT = 32 << 20  # of one kind of report, over all its files
FILE_LIMIT = 20_000


def require_within_limits(paths: Iterable[Path]) -> None:
    size = 0
    for number, path in enumerate(paths, start=1):
        try:
            status = path.lstat()
        except OSError as error:
            raise UnreadableReport(f"{path} is missing.") from error
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableReport(f"{path} is not a regular file.")
        size += status.st_size
        if size > SIZE_LIMIT or number > FILE_LIMIT:
            raise UnreadableReport("The reports are too big.")


def walk(top: Path) -> Iterator[tuple[str, list[str]]]:
    """Give each folder and its files. Enter neither installed packages nor symlinks, which can loop."""
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = set(subfolders) - {".git", ".venv", "node_modules"}
        yield folder, names


def read_report(path: Path) -> bytes:
    require_within_limits([path])
    return disk.read_regular(path, SIZE_LIMIT)
