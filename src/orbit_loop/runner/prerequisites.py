"""A loop's dealings with other loops: those that it builds on, and those that run beside it."""

import re
from collections.abc import Iterator, Sequence

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import some
from orbit_loop.core.values import Finding
from orbit_loop.journal.lock import is_running
from orbit_loop.runner.job import Job, load_job
from orbit_loop.workspace.checkout import Start, find_start
from orbit_loop.workspace.loops import Loop, find_loop

_CHANGED = "changed"


def prerequisites(job: Job) -> list[Loop]:
    """A name is looked for beside this loop's folder first."""
    loop, lines = job.loop, "\n".join(job.goal.prose.get("prerequisites", ()))
    names = dict.fromkeys(re.findall(r"(?im)^\s*loop\s*[:：]\s*`?([^\s`]+)", lines))
    siblings = ((name, loop.folder.parent / name) for name in names)
    return [
        find_loop(str(path) if (path / files.GOAL).exists() else name, loop.repository.root)
        for name, path in siblings
    ]


def require_no_cycle(job: Job, chain: tuple[str, ...] = (), clear: set[str] | None = None) -> None:
    """`chain` holds the loops that led here, and `clear` those already found to be in no cycle."""
    name = job.loop.name
    if clear is None:
        clear = set()
    if name in chain:
        cycle = " needs ".join([*chain[chain.index(name) :], name])
        raise Refusal(f"The prerequisites form a cycle: {cycle}.", "Take one of those lines out.")
    for earlier in prerequisites(job):
        if earlier.name not in clear and earlier.goal_file.exists():
            require_no_cycle(load_job(earlier, {}), (*chain, name), clear)
    clear.add(name)


def finished_prerequisites(job: Job) -> Iterator[State]:
    """By their journals: a done.md alone proves nothing."""
    for earlier in prerequisites(job):
        if not earlier.goal_file.exists() and not earlier.journal_file.exists():
            raise Refusal(
                f"The prerequisite {earlier.name} of {job.loop.name} does not exist.",
                "See the loops with: orbit list",
            )
        state = earlier.state()
        if not state.done:
            raise Refusal(
                f"{job.loop.name} needs {earlier.name}, which is not DONE.",
                f"Run both: orbit run {earlier.argument} {job.loop.argument}",
            )
        yield state


def starting_point(job: Job) -> Start:
    """The results of its prerequisites that are not merged yet, or else the files as the user has them."""
    require_no_cycle(job)
    repository = job.loop.repository
    results = [state for state in finished_prerequisites(job) if not state.is_merged]
    if not results or job.settings.start:
        return find_start(job.loop, job.settings.start)
    commit = results[0].tip
    for state in results[1:]:
        fork = repository.git.attempt("merge-base", commit, state.tip) or ""
        tree, conflicts = repository.merge_trees(*map(repository.tree_of, (fork, commit, state.tip)))
        if conflicts:
            raise Refusal(
                f"The prerequisites of {job.loop.name} conflict in {some(conflicts)}.", "Merge them first."
            )
        commit = repository.commit(tree, commit, f"The result of {state.branch}")
    # What a push of this branch would publish includes what their first commits hold.
    uncommitted = list(dict.fromkeys(path for state in results for path in state.loop.uncommitted))
    return Start(commit, commit, repository.tree_of(commit), uncommitted, {})


def clash(loop: Loop, changed: Sequence[str]) -> Finding | None:
    """Note the paths that an iteration changed, and see whether a running loop has changed one too."""
    mine = set(changed)
    # Write before reading, so that of two loops at one instant one sees the other.
    with (loop.records / _CHANGED).open("ab") as record:
        record.write("".join(f"{path}\0" for path in mine).encode(errors="replace"))
    for other in loop.records.parent.iterdir():
        if other == loop.records or not is_running(other):
            continue
        if both := mine.intersection(files.read(other / _CHANGED).split("\0")):
            detail = (
                f"{other.name}, which is running, has also changed {some(sorted(both))}. "
                "Wait until it has finished."
            )
            return Finding(Reason.COMMIT_SCOPE_RISK, detail)
    return None


def forget_changes(loop: Loop) -> None:
    (loop.records / _CHANGED).unlink(missing_ok=True)
