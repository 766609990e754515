"""Find a guardian's children when the process tree cannot: with no subreaper, or after it was killed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def marked(variable: str) -> Iterator[psutil.Process]:
    """Yield the processes that have inherited this environment variable."""
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if variable in process.environ():
                yield process


def save(record: str, variable: str, processes: Iterable[psutil.Process]) -> None:
    """Record the processes, so that the next run can end them if the guardian itself is killed."""
    with suppress(OSError, psutil.Error), open(record, "w") as file:
        file.write("".join(f"{process.pid} {process.create_time()}\n" for process in processes))
        file.write(f"{variable}\n")


def end(record: Path) -> None:
    """Kill the recorded children of a guardian that was itself killed.

    The start time tells a recorded process from another that has since been given its id.
    """
    if not record.exists():
        return
    survivors: list[psutil.Process] = []
    for line in record.read_text().splitlines():
        if line.isidentifier():
            survivors += marked(line)
        with suppress(psutil.Error, ValueError):
            pid, started = line.split()
            process = psutil.Process(int(pid))
            if process.create_time() == float(started):
                survivors += [*process.children(recursive=True), process]
    for process in survivors:
        with suppress(psutil.Error):
            process.kill()
    record.unlink(missing_ok=True)
