"""The loops that a loop builds on, and the commit that it therefore starts from."""

import re
from collections.abc import Collection, Sequence

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.text import some
from orbit_loop.runner.job import Job, load_job
from orbit_loop.workspace.checkout import Start, find_start
from orbit_loop.workspace.loops import Loop, find_loop


def prerequisites(job: Job) -> list[Loop]:
    """A name is looked for beside this loop's folder first."""
    loop, lines = job.loop, "\n".join(job.goal.prose.get("prerequisites", ()))
    found = []
    for name in dict.fromkeys(re.findall(r"(?im)^\s*loop\s*[:：]\s*`?([^\s`]+)", lines)):
        sibling = loop.folder.parent / name
        if (sibling / files.GOAL).exists():
            name = str(sibling)
        found.append(find_loop(name, loop.repository.root))
    return found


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


def finished_prerequisites(job: Job, but: Collection[str] = ()) -> list[State]:
    """Refuses unless each is DONE by its journal: a done.md alone proves nothing."""
    states = []
    for earlier in prerequisites(job):
        if earlier.name in but:
            continue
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
        states.append(state)
    return states


def starting_point(job: Job) -> Start:
    """The results of its prerequisites, combined. If all are merged, the files as the user has them."""
    require_no_cycle(job)
    finished = finished_prerequisites(job)
    unmerged = [state for state in finished if not state.is_merged]
    if not unmerged or job.settings.start:
        return find_start(job.loop, job.settings.start)
    commit = _combine(job, unmerged, [state for state in finished if state.is_merged])
    # What a push of this branch would publish includes what their first commits hold.
    uncommitted = list(dict.fromkeys(path for state in unmerged for path in state.loop.uncommitted))
    return Start(commit, commit, job.loop.repository.tree_of(commit), uncommitted, {})


def _combine(job: Job, unmerged: Sequence[State], merged: Sequence[State]) -> str:
    """Each result becomes a parent of the commit, so that a later loop can tell what it holds already."""
    repository = job.loop.repository
    commit = unmerged[0].tip
    for state in (*unmerged[1:], *merged):
        result = state.tip
        if repository.is_ancestor(result, commit):
            continue
        if state.is_merged and state.merged and state.merged.commit:
            result = state.merged.commit  # after `orbit clean`, git may have pruned the tip
        fork = repository.git.attempt("merge-base", commit, result) or ""
        if fork == result:
            continue
        if fork == commit:
            commit = result
            continue
        tree, conflicts = repository.merge_trees(*map(repository.tree_of, (fork, commit, result)))
        if conflicts:
            raise Refusal(
                f"The prerequisites of {job.loop.name} conflict in {some(conflicts)}.", "Merge them first."
            )
        commit = repository.commit(tree, commit, f"The result of {state.branch}", merging=result)
    return commit
