"""What the benchmarks share: a repository of a given size, and a row of the table."""

import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.project import Project


@contextmanager
def repository(files):
    """Source-like files, a hundred to a folder, committed and left to age past git's racy second."""
    with tempfile.TemporaryDirectory(prefix="orbit-bench-") as folder:
        project = Project(Path(folder))
        project.git("config", "gc.auto", "0")
        for number in range(files):
            path = project.root / f"package{number // 2000}" / f"part{number // 100}" / f"file{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"line {number}\n" * 20)
        time.sleep(1.1)
        project.commit()
        project.git("gc", "-q")
        yield project


def median_seconds(action, times=9):
    def once():
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def report(figure, ours, baseline, target, unit="ms"):
    ratio = ours / baseline
    verdict = "" if target is None else f"target {target}x: {'met' if ratio <= target else 'MISSED'}"
    print(
        f"{figure:<58}{ours:>10.4g} {unit:<3} vs {baseline:>8.4g} {unit:<3}{ratio:>7.2f}x  {verdict}",
        flush=True,
    )
