"""`orbit run A B C`: which loops may start together, and running each in a process of its own."""

import os
import queue
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from itertools import combinations

import msgspec
from pathspec import GitIgnoreSpec

from orbit_loop.config.resolve import CliOverrides, parse
from orbit_loop.config.settings import DECLARED
from orbit_loop.journal.pools import Pool
from orbit_loop.process.unattended import catching_signals
from orbit_loop.runner.job import Job, digest, load_job
from orbit_loop.runner.prerequisites import finished_prerequisites, prerequisites, require_no_cycle
from orbit_loop.workspace.loops import Loop

Say = Callable[[str, str], None]  # a loop's name, and a line of its output


def scopes_overlap(first: Sequence[str], second: Sequence[str], existing: Sequence[str] = ()) -> bool:
    """Whether a path could match both: one that exists, or one made from a glob of each."""
    if not first or not second:
        return False  # a loop with no scope is caught if it really changes another's path
    examples = [
        re.sub(r"\*+|\?", "x", re.sub(r"\[(.)[^]]*]", r"\1", glob)).strip("/") for glob in (*first, *second)
    ]
    folders = [os.path.dirname(name) if "." in os.path.basename(name) else name for name in examples]
    folders += map(os.path.dirname, examples)
    candidates = {
        *existing,
        *examples,
        *(f"{folder}/{os.path.basename(name)}" for folder in folders for name in examples),
    }
    return any(
        GitIgnoreSpec.from_lines(second).match_files(GitIgnoreSpec.from_lines(first).match_files(candidates))
    )


def _overlapping(jobs: Sequence[Job]) -> set[frozenset[str]]:
    """The pairs of names that may not run at once."""
    scoped = [job for job in jobs if job.settings.scope]
    if len(scoped) < 2:
        return set()
    existing = scoped[0].loop.repository.git.start("ls-files", "-z").fields()
    return {
        frozenset((one.loop.name, other.loop.name))
        for one, other in combinations(scoped, 2)
        if scopes_overlap(one.settings.scope, other.settings.scope, existing)
    }


class Several:
    def __init__(
        self, loops: Sequence[Loop], overrides: CliOverrides, *, pull_request: bool, rivals: bool
    ) -> None:
        """Refuses before any loop starts if one of the goals is bad."""
        self.jobs = {loop.name: load_job(loop, overrides) for loop in loops}
        self._needs = {name: [each.name for each in prerequisites(job)] for name, job in self.jobs.items()}
        for job in self.jobs.values():
            job.require_valid()
            require_no_cycle(job)
            if not set(self._needs[job.loop.name]) & set(self.jobs):
                list(finished_prerequisites(job))  # refuses one that is not DONE
        self._overlaps = set() if rivals else _overlapping(list(self.jobs.values()))
        self._arguments = self._flags(overrides)
        if pull_request:
            self._arguments.append("--pr")
        if rivals:
            self._arguments.append("--rivals")
        self._running: dict[str, subprocess.Popen[str]] = {}
        self._ended: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._signal = 0
        self._exit_codes: dict[str, int] = {}

    @property
    def exit_code(self) -> int:
        """The worst of the loops': a bug, then a block, a refusal, a limit."""
        if self._signal:
            return 128 + self._signal
        codes = self._exit_codes.values()
        for code in (1, 4, 2):
            if code in codes:
                return code
        return 3 if any(codes) else 0

    def run(self, at_once: int, say: Say) -> None:
        waiting = list(self.jobs)
        with catching_signals(self._pass_on):
            while True:
                for name in list(waiting):
                    if len(self._running) < at_once and not self._signal and self._may_start(name):
                        waiting.remove(name)
                        self._start(self.jobs[name], say)
                if not self._running:
                    break
                name = self._ended.get()
                with self._running.pop(name) as process:
                    self._exit_codes[name] = process.wait()
        for name in waiting:
            needs = ", ".join(self._needs[name])
            say(name, "Not started." if self._signal else f"Not started: it needs {needs} to be DONE.")

    def _flags(self, overrides: CliOverrides) -> list[str]:
        """For each loop. `--budget` is not among them: it is one cap over all."""
        flags = [
            f"{DECLARED[name].flag}={text}"
            for name, texts in overrides.items()
            if name != "budget"
            for text in texts
        ]
        if "budget" not in overrides:
            return flags
        loops = [job.loop for job in self.jobs.values()]
        budget = parse("budget", overrides["budget"], "--budget")
        pool = Pool(digest(sorted(loop.records for loop in loops)), msgspec.convert(budget, float))
        for loop in loops:
            pool.share(loop.name, loop.state().spend.usd)
        return [*flags, f"--pool={pool.id}:{pool.budget}"]

    def _may_start(self, name: str) -> bool:
        is_next = all(
            self._exit_codes.get(earlier) == 0 for earlier in self._needs[name] if earlier in self.jobs
        )
        return is_next and not any(frozenset((name, other)) in self._overlaps for other in self._running)

    def _start(self, job: Job, say: Say) -> None:
        name = job.loop.name
        orbit = [sys.executable, "-P", "-m", "orbit_loop"]
        process = self._running[name] = subprocess.Popen(
            [*orbit, "run", str(job.loop.goal_file), "--member", *self._arguments],
            stdin=subprocess.PIPE,  # it stops when this closes, so it never outlives its parent
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

        def relay() -> None:
            for line in filter(str.strip, process.stderr or ()):
                say(name, line.rstrip())
            self._ended.put(name)

        threading.Thread(target=relay, daemon=True).start()

    def _pass_on(self, number: int) -> None:
        self._signal = number
        for process in self._running.values():
            process.send_signal(number)


def stop_with_parent() -> None:
    """For a member: its stdin is a pipe from the `orbit run` that started it."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
