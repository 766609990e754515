"""Time between agent starts, at default settings, against a plain shell loop that checks and commits."""

import statistics
import sys
from itertools import pairwise

from benchmarks.common import report, repository

TARGETS = {100: 2.0, 20_000: 1.0, 100_000: 1.0}
ITERATIONS = 60
AGENT = 'date +%s%N | tee -a "$OUTSIDE/starts" > package0/part0/file0.txt'
CHECK = "test -f done.txt"


def gaps(project):
    """In milliseconds. It also empties the record."""
    record = project.outside / "starts"
    starts = [int(line) / 1e6 for line in record.read_text().split()]
    record.unlink()
    return [later - earlier for earlier, later in pairwise(starts)]


def run_orbit(project, iterations, name="loop", agent=AGENT):
    flags = ("--critic", "none", "--max-iterations", str(iterations))
    result = project.orbit("run", name, "-g", "Work", "-c", CHECK, "--exec", agent, *flags, timeout=3600)
    assert result.code == 3, result


def main(sizes=TARGETS):
    for files in sizes:
        with repository(files) as project:
            body = f"echo prompt | sh -c '{AGENT}'; sh -c '{CHECK}'; git add -A; git commit -qm iteration"
            project.sh(f"for n in $(seq {ITERATIONS}); do {body}; done")
            plain = statistics.median(gaps(project))
            run_orbit(project, ITERATIONS)
            report(
                f"Between agent starts, {files:,} files",
                statistics.median(gaps(project)),
                plain,
                TARGETS.get(files),
            )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or TARGETS)
