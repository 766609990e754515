"""Start a loop, or resume it: the same thing, since a new loop is one whose journal is empty."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from orbit_loop.artifacts import evidence, files, state_env
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.core import events as ev
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Status
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, some
from orbit_loop.journal import lock
from orbit_loop.journal.migration import migrate
from orbit_loop.journal.recorder import Recorder
from orbit_loop.journal.store import Journal
from orbit_loop.orchestration.child import ParentLink
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.secrets import mask
from orbit_loop.process.unattended import catching_signals, staying_awake
from orbit_loop.runner.driver import Driver
from orbit_loop.runner.failures import record_failure
from orbit_loop.runner.job import Job, is_as_judged, load_job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import preflight
from orbit_loop.runner.prerequisites import starting_point
from orbit_loop.runner.recipe import Recipe, RecipeFactory
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.conflicts import forget_changes
from orbit_loop.workspace.git import GitStopped, limited_by
from orbit_loop.workspace.goal_copy import keep_goal, restore_goal
from orbit_loop.workspace.loop_secrets import learn_secrets, remember_secrets
from orbit_loop.workspace.loops import Loop, remember_location
from orbit_loop.workspace.repair import finish_merge
from orbit_loop.workspace.repository_home import home_of


def run_loop(
    loop: Loop,
    overrides: CliOverrides,
    make_recipe: RecipeFactory,
    observers: Sequence[Observer],
    prepare: Callable[[], None] | None = None,
    *,
    parent: ParentLink | None = None,
    is_created: bool = False,
) -> State:
    """`prepare` may write goal.md; it is called once no other run can be reading it.

    `is_created` says that a client has chosen the starting commit, and has sent the journal here.
    """
    with ExitStack() as stack:
        stack.enter_context(lock.hold(loop.records))
        home_of(loop.repository)  # before the journal exists, or a new clone would pass for an old one
        finish_merge(loop.repository)
        restore_goal(loop)
        learn_secrets(loop)
        if prepare:
            prepare()
        job = load_job(loop, overrides)._replace(parent=parent, is_created=is_created)
        require_valid(job)
        recipe = make_recipe(job)
        observers = [*recipe.observers(), *observers]
        journal = stack.enter_context(Journal(loop.journal_file))
        state, folder = journal.state, LoopFolder(loop.folder, job.settings)
        loop.make_folder()
        remember_location(loop)
        remember_secrets(loop)
        keep_goal(loop)
        journal.listeners.append(folder.project)
        migrate(journal)
        for observer in observers:
            stack.callback(observer.close)
            observer.vet(job)
            journal.listeners.append(observer.event)
        if is_done(job, state):
            folder.repair(state, journal.replay())
        else:
            parent_journal = None
            if parent:
                parent_journal = stack.enter_context(Journal(Path(parent.journal)))
            _run(recipe, overrides, Recorder(journal, parent_journal), folder, observers)
        for observer in observers:
            observer.stopped(job, journal)
        return state


def require_valid(job: Job) -> None:
    loop = job.loop
    job.require_valid()
    job.require_no_secret()
    state_env.require_writable(state_env.read(loop.folder / files.STATE), loop.argument)
    is_new = not (loop.journal_file.exists() or (loop.folder / files.STATE).exists())
    taken = [name for name in (files.PROGRESS, files.DONE, files.REVIEW) if (loop.folder / name).exists()]
    if loop.folder == loop.repository.root and is_new and taken:
        fix = "Move goal.md into a folder of its own, such as loops/NAME/."
        raise Refusal(f"The loop would write to your {taken[0]}.", fix)


def is_done(job: Job, state: State) -> bool:
    return state.done is not None and is_as_judged(job, state)


def _run(
    recipe: Recipe,
    overrides: CliOverrides,
    recorder: Recorder,
    folder: LoopFolder,
    observers: Sequence[Observer],
) -> None:
    job, loop, state = recipe.job, recipe.job.loop, recorder.state
    loop.home.mkdir(parents=True, exist_ok=True)
    branch = Branch(loop.repository, loop.name, loop.home)
    with Guardian(loop.home) as guardian:
        disk.require_space(loop.home, loop.records)
        folder.cost()  # refuses a file that cannot be read
        checked = preflight(job, recipe.setup(state))
        branch.require_room()
        branch.require_free()
        branch.clear_stale_locks()
        for observer in observers:
            observer.starting(job, checked, state)
        with (
            catching_signals(recorder.note_signal),
            staying_awake(),
            limited_by(recorder.must_stop),
            checked.confinement.in_use(),
        ):
            if not state.has_started and not job.is_created:
                create_loop(job, recorder, branch)
            try:
                while True:
                    driver = Driver(recorder, recipe, checked, guardian, folder)
                    driver.start(overrides.keys())
                    folder.repair(state, recorder.journal.replay())
                    driver.run()
                    if state.status is not Status.READY:
                        break
                    checked = preflight(job, recipe.setup(state))  # the agent's standby takes over
            except GitStopped as stopped:
                record_failure(recorder.journal, stopped, elapsed=recorder.elapsed)
            except Refusal:
                if not state.calls_started and branch.tip() == state.tip:
                    branch.delete()  # the next try starts from the files as they are then
                raise


def create_loop(job: Job, recorder: Recorder, branch: Branch) -> None:
    loop, state = job.loop, recorder.state
    branch.require_room()
    existing = branch.tip()
    if existing and existing != state.tip:
        if state.tip and not state.cleaned:
            return  # the user has committed on it
        raise Refusal(
            f"The branch {branch.name} exists, but its journal does not.",
            f"Go on from it: orbit recover {loop.argument}\nOr give this loop another name: "
            "orbit run NAME ...",
        )
    start = starting_point(job)
    forget_changes(loop)
    if existing:
        branch.delete()
    # Iterations and spend of another runner, or from before `orbit clean`, count.
    cost = evidence.known_cost(loop.folder)
    recorder.record(
        ev.LoopCreated(
            name=loop.name,
            id=secrets.token_hex(6),
            folder=loop.stored(loop.folder),
            goal_file=loop.stored(loop.goal_file),
            origin_branch=loop.repository.current_branch(),
            origin=start.origin,
            base=start.base,
            tree=start.tree,
            uncommitted=tuple(map(one_line, start.uncommitted[:50])),
            uncommitted_count=len(start.uncommitted),
            prior_iterations=evidence.position(loop.folder).iteration,
        )
    )
    if cost > state.spend.usd + 1e-5:
        recorder.record(ev.Spent("before this loop", cost - state.spend.usd, calls=0))
    for path, why in list(start.kept_out.items())[:10]:
        recorder.record(ev.Noted(f"{one_line(mask(path))} is left out of the loop: {why}."))


def require_publishable(job: Job) -> None:
    state = job.loop.state()
    names: Sequence[str] = state.loop.uncommitted
    if not state.has_started:
        names = starting_point(job).uncommitted
    if names and not job.settings.push_uncommitted:
        raise Refusal(
            f"A push would publish files that you have not committed: {some(names)}",
            "Commit them first, start from HEAD with --from HEAD, "
            "or allow it with ORBIT_PUSH_UNCOMMITTED=true.",
        )
