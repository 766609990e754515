"""Iteration 1,000 against iteration 10, and how often a tree is checked twice."""

import statistics
from subprocess import DEVNULL

import psutil

from benchmarks.common import report, repository
from benchmarks.overhead import AGENT, CHECK, gaps
from orbit_loop.core.events import Checked
from tests.support.project import eventually

ITERATIONS = 1020
TALKER = f'{AGENT}; wc -c >> "$OUTSIDE/sizes"; echo Notes; echo "NEXUS_LOOP_SUMMARY: Step $ORBIT_ITERATION"'


def main():
    with repository(100) as project:
        sizes, memory = project.outside / "sizes", []
        flags = ("--critic", "none", "--max-iterations", str(ITERATIONS))
        with project.start(
            "run", "-g", "Work", "-c", CHECK, "--exec", TALKER, *flags, stdout=DEVNULL, stderr=DEVNULL
        ) as orbit:
            for iteration in (10, 1000):
                eventually(lambda n=iteration: sizes.exists() and sizes.read_text().count("\n") >= n, 600)
                memory.append(psutil.Process(orbit.pid).memory_info().rss / 1e6)
        between, prompts = gaps(project), list(map(int, sizes.read_text().split()))
        late, early = statistics.median(between[990:1009]), statistics.median(between[1:20])
        report("Iteration 1,000 against 10: time", late, early, 1.2)
        report("Iteration 1,000 against 10: prompt", prompts[999], prompts[9], 1.2, "B")
        report("Iteration 1,000 against 10: memory", *memory[::-1], 1.2, "MB")

        project.run("echo a > n", "echo b > n", "true", "echo a > n", "echo c > n", "echo b > n", "true")
        trees = [event.tree for event in project.events(Checked)]
        print(
            "Checks of a tree already judged: "
            f"{len(trees) - len(set(trees))} in {len(project.calls)} iterations"
        )


if __name__ == "__main__":
    main()
