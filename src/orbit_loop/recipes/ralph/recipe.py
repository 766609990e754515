"""Ralph: one item of a plan per iteration, and a new plan when the old one leads nowhere."""

from functools import cache, partial

from orbit_loop.artifacts import files
from orbit_loop.core import convergence
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Directed, Event, Surveyed
from orbit_loop.core.state import State
from orbit_loop.core.text import code, count, fenced, one_line, some
from orbit_loop.core.values import Role
from orbit_loop.prompts import read, render
from orbit_loop.recipes.ralph import layout
from orbit_loop.recipes.ralph.items import Item, read_items, untick
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import Setup
from orbit_loop.runner.recipe import Correction, Prompt, Recipe, read_file

PLAN_MODE, BUILD_MODE = "plan", "build"
_SHOWN_TO_THE_CRITIC = 30_000


class Ralph(Recipe):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._files = layout.layout_at(job.loop.repository.root, job.settings.recipe_input or ".")
        self._text = cache(partial(read_file, job))
        if not job.loop.state().calls_started:
            self._require_ready()

    def setup(self, state: State) -> Setup:
        pinned = [path for path in (self._files.build_prompt, self._files.plan_prompt) if path]
        return super().setup(state)._replace(pinned=pinned, has_tasks=True)

    def prompt(self, state: State, role: Role) -> Prompt:
        path = self._files.build_prompt
        if role == "agent" and self._is_planning(state):
            path = self._files.plan_prompt or path
        text = read("ralph-stories")
        if path:  # the user's copy, so that an edit between two runs takes effect
            text = files.read(self.job.loop.repository.root / path)
        if role == "critic":
            wanted = self._text(state.reference, self._files.plan) or self._text(state.tip, self._files.plan)
            return Prompt(
                f"{text}\n\n# The plan, all of which must be done\n\n{wanted[:_SHOWN_TO_THE_CRITIC]}"
            )
        return Prompt(f"{text}\n\n{render('ralph', agents_lines=layout.AGENTS_LINES)}", self._task(state))

    def observers(self) -> list[Observer]:
        return [_PlanArchiver(self.job, self._files.plan)]

    def _require_ready(self) -> None:
        repository = self.job.loop.repository
        layout.require_sound(repository, self._files)
        if "<describe " in files.read(repository.root / self._files.build_prompt):
            raise Refusal(
                f"{self._files.build_prompt} still has its placeholder.", "Say in it what to build."
            )
        if not self.job.settings.brownfield:
            layout.require_green_field(repository)

    def _task(self, state: State) -> str:
        plan = code(self._files.plan)
        if self._is_planning(state):
            return render("ralph-plan", plan=plan, why=state.task.why)
        if not self._files.plan:
            return ""
        tree = state.tree
        if state.iteration.phase == "working":
            tree = state.iteration.start_tree  # another attempt has the task of the first
        waiting = [item for item in self._items(state, tree) if not item.done]
        if not waiting:
            return f"Every item of {plan} is ticked. Finish what is left, if anything is."
        tick = "set its `passes` to true" if self._files.has_stories else "tick its box"
        text = (
            f"Do this one item of {plan}, and no other. When it is done and the checks pass, "
            f"{tick}.\n\n{fenced(waiting[0].text)}"
        )
        if state.iteration.report.done:
            text += (
                "\n\nThe last iteration claimed completion, "
                f"but {count(len(waiting), 'item')} of the plan must still be done."
            )
        if len(self._text(state.tip, self._files.agents).splitlines()) > layout.AGENTS_LINES:
            text += f"\n\nAlso cut {code(self._files.agents)} back to {layout.AGENTS_LINES} lines."
        return text

    def list_tasks(self, state: State) -> Surveyed | Correction:
        plan = self._files.plan
        iteration = state.iteration
        is_agents_work = iteration.phase != "closed"
        try:
            items = self._items(state, state.tip)
        except Refusal as refusal:
            if not is_agents_work:
                raise
            return Correction(
                {plan: self._text(iteration.start_tree, plan)}, f"Your edit was undone. {refusal.cause}"
            )
        if is_agents_work and not state.green:
            earlier = self._items(state, iteration.start_tree)
            done_before = {item.key for item in earlier if item.done}
            early = [item for item in items if item.done and item.key not in done_before]
            # A plan may reword what was done long ago, but the number that is done may not rise.
            if len(early) > len(done_before - {item.key for item in items}):
                names = some([one_line(item.text, 60) for item in early])
                unticked = untick(plan, self._text(state.tip, plan), {item.key for item in early})
                return Correction({plan: unticked}, f"Not ticked, because a check fails: {names}")
        waiting = [item for item in items if not item.done]
        upcoming = one_line(waiting[0].text) if waiting else ""
        return Surveyed(state.tree, done=len(items) - len(waiting), open=len(waiting), next=upcoming)

    def choose_task(self, state: State) -> Directed:
        number = state.iteration.number + 1
        last = state.task
        tasks = state.tasks
        stuck = convergence.going_nowhere(state)
        can_plan = self._files.plan and not self._files.has_stories and not self._is_planning(state)
        # A second new plan with nothing done in between would only repeat the first.
        starts_over = stuck is not None and last.done_at_last_plan != tasks.done
        if stuck and starts_over:
            why = f"The last plan led nowhere. {one_line(stuck.detail, 300)}"
        elif not tasks.total:
            why = "There is no plan yet."
        elif not tasks.open and state.green:
            why = "The plan is used up, but the goal is not accepted as met."
        else:
            why = ""
        if not (can_plan and why):
            return Directed(number, BUILD_MODE, done_at_last_plan=last.done_at_last_plan)
        scope = (f"/{self._files.plan}",)
        return Directed(number, PLAN_MODE, why, tasks.done, fresh_start=starts_over, scope=scope)

    def _is_planning(self, state: State) -> bool:
        return state.task.mode == PLAN_MODE

    def _items(self, state: State, commit: str) -> list[Item]:
        plan = self._files.plan
        if not plan:
            return []
        items = read_items(plan, self._text(commit, plan))
        if not self._files.has_stories:
            return items
        # The user's stories decide, so deleting or rewording one does not finish it.
        now = {item.key: item for item in items}
        wanted = read_items(plan, self._text(state.reference, plan))
        kept = [story._replace(done=story.key in now and now[story.key].done) for story in wanted]
        keys = {story.key for story in wanted}
        return [*kept, *(item for item in items if item.key not in keys)]


class _PlanArchiver(Observer):
    """Keeps a copy of each plan that is about to be replaced."""

    def __init__(self, job: Job, plan: str) -> None:
        self._job = job
        self._plan = plan

    def event(self, event: Event, state: State) -> None:
        if not isinstance(event, Directed) or event.mode != PLAN_MODE:
            return
        text = read_file(self._job, state.tip, self._plan)
        if text:
            archive = self._job.loop.folder / ".plans"
            archive.mkdir(exist_ok=True)
            files.replace(archive / f"before-iteration-{event.iteration}.md", text)
