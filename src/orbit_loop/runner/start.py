"""Start a loop, or resume it: the same thing, since a new loop is one whose journal is empty."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from orbit_loop.artifacts import evidence, files, state_env
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.core import events as ev
from orbit_loop.core.decide import interruption
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, some
from orbit_loop.journal import lock
from orbit_loop.journal.store import Journal
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.secrets import mask
from orbit_loop.process.unattended import catching_signals, staying_awake
from orbit_loop.runner.driver import Driver
from orbit_loop.runner.job import Job, Membership, load_job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import PreflightResult, preflight
from orbit_loop.runner.prerequisites import forget_changes, starting_point
from orbit_loop.runner.recipe import Recipe, RecipeFactory
from orbit_loop.runner.recorder import Recorder
from orbit_loop.workspace.branch import Branch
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
    prepare: Callable[[], None] = lambda: None,
    membership: Membership = Membership(),  # noqa: B008 - immutable
) -> State:
    """`prepare` may write goal.md; it is called once no other run can be reading it."""
    with ExitStack() as stack:
        stack.enter_context(lock.hold(loop.records))
        home_of(loop.repository)  # before the journal exists, or a new clone would pass for an old one
        finish_merge(loop.repository)
        restore_goal(loop)
        learn_secrets(loop)
        prepare()
        job = load_job(loop, overrides)._replace(membership=membership)
        require_valid(job)
        recipe = make_recipe(job)
        observers = [recipe, *observers]
        journal = stack.enter_context(Journal(loop.journal_file))
        state, folder = journal.state, LoopFolder(loop.folder, job.settings)
        loop.make_folder()
        remember_location(loop)
        remember_secrets(loop)
        keep_goal(loop)
        journal.listeners.append(folder.project)
        for observer in observers:
            stack.callback(observer.close)
            observer.vet(job)
            journal.listeners.append(observer.event)
        if is_finished(job, state):
            folder.repair(state, journal.replay())
        else:
            _run(recipe, overrides, journal, folder, observers)
        for observer in observers:
            observer.stopped(job, journal)
        return state


def require_valid(job: Job) -> None:
    loop = job.loop
    job.require_valid()
    job.require_no_secret()
    state_env.require_writable(state_env.read(loop.folder / files.STATE), loop.argument)
    is_new = not (loop.journal_file.exists() or (loop.folder / files.STATE).exists())
    taken = [name for name in (files.PROGRESS, files.DONE) if (loop.folder / name).exists()]
    if loop.folder == loop.repository.root and is_new and taken:
        fix = "Move goal.md into a folder of its own, such as loops/NAME/."
        raise Refusal(f"The loop would write to your {taken[0]}.", fix)


def is_finished(job: Job, state: State) -> bool:
    if not state.done or state.plan.goal_digest != job.goal_digest or (state.cleaned and not state.is_merged):
        return False
    return job.loop.repository.commit_at(f"refs/heads/{state.branch}") in ("", state.tip)


def _run(
    recipe: Recipe,
    overrides: CliOverrides,
    journal: Journal,
    folder: LoopFolder,
    observers: Sequence[Observer],
) -> None:
    job, loop, state = recipe.job, recipe.job.loop, journal.state
    loop.home.mkdir(parents=True, exist_ok=True)
    branch = Branch(loop.repository, loop.name, loop.home)
    with Guardian(loop.home) as guardian:
        disk.require_space(loop.home, loop.records)
        folder.cost()  # refuses a file that cannot be read
        ready = _preflight(recipe)
        branch.require_room()
        branch.require_free()
        branch.clear_stale_locks()
        for observer in observers:
            observer.starting(job, ready, state)
        recorder = Recorder(journal, job.membership.pool)
        with (
            catching_signals(recorder.note_signal),
            staying_awake(),
            limited_by(recorder.must_stop),
            ready.confinement.in_use(),
        ):
            if not state.has_started and not job.membership.placed:
                create_loop(job, recorder, branch)
            try:
                while True:
                    driver = Driver(recorder, recipe, ready, guardian, folder)
                    driver.resume(overrides)
                    folder.repair(state, journal.replay())
                    driver.run()
                    if state.stop or state.done:
                        break
                    ready = _preflight(recipe)  # the recipe has changed the agent
            except GitStopped as stopped:
                stop = interruption(state, recorder.elapsed)
                recorder.record(stop or ev.Stopped(Reason.TOOL_FAILURE, str(stopped)))
            except Refusal:
                if not state.calls_started and branch.tip() == state.tip:
                    # nothing was made, and the next try starts from the files as they are then
                    branch.delete()
                raise


def _preflight(recipe: Recipe) -> PreflightResult:
    ready = preflight(recipe.job, recipe.agent(), steered=recipe.steers)
    return ready._replace(started=replace(ready.started, fallback=recipe.fallback))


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
    names = state.loop.uncommitted if state.has_started else starting_point(job).uncommitted
    if names and not job.settings.push_uncommitted:
        raise Refusal(
            f"A push would publish files that you have not committed: {some(names)}",
            "Commit them first, start from HEAD with --from HEAD, "
            "or allow it with ORBIT_PUSH_UNCOMMITTED=true.",
        )
