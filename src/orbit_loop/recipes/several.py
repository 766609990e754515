"""`orbit run A B C`: a parent loop that has no work but its children."""

import os
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import msgspec
from pathspec import GitIgnoreSpec

from orbit_loop.config.resolve import CliOverrides, parse
from orbit_loop.core import schedule
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import LoopCreated, RunStarted
from orbit_loop.core.state import State
from orbit_loop.core.text import digest
from orbit_loop.core.values import ChildSpec, GoalSpec, Limits, Premises
from orbit_loop.journal import lock
from orbit_loop.journal.recorder import Recorder
from orbit_loop.journal.store import Journal
from orbit_loop.orchestration.child import ChildLoop
from orbit_loop.orchestration.parent import OnLine, run_children
from orbit_loop.process.unattended import catching_signals
from orbit_loop.runner.job import Job, load_job
from orbit_loop.runner.prerequisites import finished_prerequisites, prerequisites, require_no_cycle
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.repository_home import home_of


def run_several(
    loops: Sequence[Loop], overrides: CliOverrides, jobs: int, on_line: OnLine, *, pull_request: bool
) -> State:
    """Returns the parent's state. Refuses before any loop starts if one of the goals is bad."""
    children = _children(loops, overrides, pull_request=pull_request)
    budget = None
    if "budget" in overrides:
        budget = msgspec.convert(parse("budget", overrides["budget"], "--budget"), float)
    records = _records(loops)
    if lock.is_running(records):
        raise Refusal("These loops are already running.", "Look: orbit list")
    home_of(loops[0].repository)  # before the journal exists, or a new clone would pass for an old one
    with lock.hold(records), Journal(records / "journal.db") as journal:
        recorder, state = Recorder(journal), journal.state
        if not state.name or state.done:
            recorder.record(LoopCreated(records.name, records.name, "", "", "", "", "", ""))
        recorder.record(RunStarted(GoalSpec(), Limits(budget=budget), Premises()))
        with catching_signals(recorder.note_signal):
            run_children(recorder, children, jobs, on_line)
        for child in state.children.in_phase("queued"):
            on_line(child.spec.name, f"Not started: {schedule.obstacle(state, child, recorder.elapsed)}.")
        recorder.record(schedule.conclusion(state, recorder.elapsed))
        return state


def scopes_overlap(first: Sequence[str], second: Sequence[str], existing: Sequence[str] = ()) -> bool:
    """Whether a path could match both: one that exists, or one made from a glob of each."""
    if not first or not second:
        return False  # a loop with no scope is caught if it really changes another's path
    examples = [_example_of(glob) for glob in (*first, *second)]
    folders = [os.path.dirname(name) for name in examples]
    folders += [name for name in examples if "." not in os.path.basename(name)]
    candidates = {*existing, *examples}
    candidates.update(f"{folder}/{os.path.basename(name)}" for folder in folders for name in examples)
    in_first = GitIgnoreSpec.from_lines(first).match_files(candidates)
    return any(GitIgnoreSpec.from_lines(second).match_files(in_first))


def _example_of(glob: str) -> str:
    without_classes = re.sub(r"\[(.)[^]]*]", r"\1", glob)
    return re.sub(r"\*+|\?", "x", without_classes).strip("/")


def _records(loops: Sequence[Loop]) -> Path:
    """The same loops have the same parent, in any order. It has no goal or branch, so no command lists it."""
    return loops[0].records.with_name(".several") / digest(sorted(loop.name for loop in loops))


def _children(loops: Sequence[Loop], overrides: CliOverrides, *, pull_request: bool) -> list[ChildLoop]:
    jobs = {loop.name: load_job(loop, overrides) for loop in loops}
    # `--budget` is the parent's: one cap over all.
    own_overrides = {name: texts for name, texts in overrides.items() if name != "budget"}
    overlaps = _overlaps(list(jobs.values()))
    children = []
    for name, job in jobs.items():
        job.require_valid()
        require_no_cycle(job)
        after = tuple(earlier.name for earlier in prerequisites(job) if earlier.name in jobs)
        finished_prerequisites(job, but=after)  # refuses one that is not DONE
        spec = ChildSpec(name, after, tuple(overlaps[name]), is_done=job.loop.state().done is not None)
        children.append(ChildLoop(job.loop, spec, own_overrides, os.environ, pull_request=pull_request))
    return children


def _overlaps(jobs: Sequence[Job]) -> dict[str, list[str]]:
    """For each loop, those that may not run beside it."""
    overlaps: dict[str, list[str]] = {job.loop.name: [] for job in jobs}
    scoped = [job for job in jobs if job.settings.scope]
    if len(scoped) < 2:
        return overlaps
    existing = scoped[0].loop.repository.git.start("ls-files", "-z").fields()
    for one, other in combinations(scoped, 2):
        if scopes_overlap(one.settings.scope, other.settings.scope, existing):
            overlaps[one.loop.name].append(other.loop.name)
            overlaps[other.loop.name].append(one.loop.name)
    return overlaps
