"""Where an iteration's time goes: `python -m benchmarks.profile FILES`."""

import os
import sys
import time
from collections import Counter

from benchmarks.common import repository
from benchmarks.overhead import AGENT, CHECK
from orbit_loop import api
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.core.events import CallStarted
from orbit_loop.journal.store import Journal
from orbit_loop.process.guardian import Guardian
from orbit_loop.workspace.git import Git, Running
from orbit_loop.workspace.tree import Tree
from orbit_loop.workspace.worktree import Worktree

ITERATIONS = 60
PARTS = [
    (Guardian, "run", "the agent and the check, each in its sandbox"),
    (Tree, "scan", "two scans of the files"),
    (Git, "start", "git: the index, the commit and the branch"),
    (Running, "output", "git: the index, the commit and the branch"),
    (Worktree, "show", "the worktree's own .git"),
    (LoopFolder, "project", "the loop folder"),
    (Journal, "append", "the journal"),
]


def main(files):
    seconds, inside, starts = Counter(), [], []

    def measure(owner, name, label):
        original = getattr(owner, name)

        def timed(*arguments, **options):
            if inside and inside[-1] == PARTS[1][2]:
                return original(*arguments, **options)
            started = time.perf_counter()
            inside.append(label)
            try:
                return original(*arguments, **options)
            finally:
                taken = (time.perf_counter() - started) * (0 < len(starts) < ITERATIONS)
                seconds[inside.pop()] += taken
                if inside:
                    seconds[inside[-1]] -= taken

        setattr(owner, name, timed)

    for part in PARTS:
        measure(*part)
    with repository(files) as project:
        os.environ.update(project.env)
        api.run(
            goal="Work",
            checks=[CHECK],
            cwd=project.root,
            exec=AGENT,
            critic="none",
            max_iterations=ITERATIONS,
            on_event=lambda event: isinstance(event, CallStarted) and starts.append(time.perf_counter()),
        )
    seconds["the rest of Python"] = starts[-1] - starts[0] - seconds.total()
    for label, taken in seconds.most_common():
        print(f"{taken / (ITERATIONS - 1) * 1000:8.1f} ms  {label}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
