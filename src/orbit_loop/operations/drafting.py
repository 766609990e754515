"""Have the engine turn a vague sentence into measurable criteria: one read-only call, under a cap."""

from pathlib import Path

import msgspec

from orbit_loop.artifacts import cost_file, files
from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import EngineError
from orbit_loop.core.events import CallStarted, Event, RunStarted
from orbit_loop.core.state import State
from orbit_loop.core.text import fenced, usd
from orbit_loop.core.values import GoalSpec, Limits, Premises
from orbit_loop.engines.answers import read_answer, schema_of
from orbit_loop.engines.base import CallRequest
from orbit_loop.engines.registry import choose_agent
from orbit_loop.environment.confinement import Confinement
from orbit_loop.journal import lock
from orbit_loop.journal.recorder import Recorder
from orbit_loop.journal.store import Journal
from orbit_loop.process.guardian import Guardian
from orbit_loop.prompts import render
from orbit_loop.prompts.agent import place
from orbit_loop.runner.model_call import CallLogs, ModelCall, call_model
from orbit_loop.workspace.checkout import find_start
from orbit_loop.workspace.loop_secrets import learn_secrets
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.worktree import Worktree

DRAFT_SECONDS = 600


class DraftedCriterion(msgspec.Struct):
    text: str
    command: str


class GoalDraft(msgspec.Struct):
    why: str
    criteria: list[DraftedCriterion]
    out_of_scope: list[str]


def draft(loop: Loop, settings: Settings, statement: str, cap: float) -> tuple[GoalDraft, float]:
    """Return the draft and its cost. The cost also goes into `.cost-usd`, and counts toward the budget."""
    engine = choose_agent(settings, loop.repository.root)
    engine.probe()
    loop.make_folder()
    learn_secrets(loop)
    confinement = Confinement(loop, settings)
    # The model reads a copy, so that nothing can change the checkout, even with no sandbox.
    copy = Worktree(loop.repository, loop.home / "draft", f"orbit/{loop.name}", {})
    intent = CallStarted("critic", f"{loop.name}-draft", 0, engine.name, model=engine.model)
    request = CallRequest(
        intent.role,
        intent.key,
        intent.iteration,
        root=copy.path,
        cwd=copy.path,
        folder=copy.folder / "engine" / "call",
        instructions=render("draft", directory=place(settings.directory)),
        message=f"The repository is in {copy.path}\n\nThe goal:\n{fenced(statement)}\n",
        allowance=cap,
        read_only=True,
        schema=schema_of(GoalDraft),
        autonomy=settings.autonomy,
        confined=bool(confinement.sandbox.tool),
    )
    call = ModelCall(intent, engine, request, CallLogs.at(copy.folder / "call"))
    with lock.hold(loop.records), Guardian(loop.home) as guardian, confinement.in_use():
        try:
            copy.remove()
            copy.reset(find_start(loop, "").base)
            request.folder.mkdir(parents=True)
            # The loop has not begun, so the call is metered in a journal that goes with the copy.
            with Journal(copy.folder / "journal.db") as journal:
                journal.listeners.append(_CostWriter(loop.folder / files.COST).event)
                recorder = Recorder(journal)
                recorder.record(RunStarted(GoalSpec(), Limits(budget=cap, timeout=DRAFT_SECONDS), Premises()))
                variables = confinement.variables("critic")
                access = confinement.access("critic")
                result = call_model(call, recorder, guardian, confinement, variables, access)
        finally:
            copy.remove()
    assert result
    spent = journal.state.spend.usd
    answer = read_answer(result.message, GoalDraft)
    if answer and answer.criteria:
        return answer, spent
    if spent >= cap:
        cause = "it reached its cap"
    elif result.ended.fault:
        cause = result.ended.fault.message
    else:
        cause = "it gave no criteria"
    raise EngineError(
        f"The draft failed after {usd(spent)}: {cause}",
        "Try again with a higher --draft-budget, or leave out --draft and write the criteria yourself.",
    )


class _CostWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._written = 0.0

    def event(self, event: Event, state: State) -> None:
        if state.spend.usd > self._written:
            cost_file.append(self._path, round(state.spend.usd - self._written, 9))
            self._written = state.spend.usd
