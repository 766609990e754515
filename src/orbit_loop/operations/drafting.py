"""Have the engine turn a vague sentence into measurable criteria: one read-only call, under a cap."""

import time
from collections.abc import Iterable

import msgspec

from orbit_loop.artifacts import cost_file, files
from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Spent
from orbit_loop.core.spend import Spend
from orbit_loop.core.text import fenced, one_line, usd
from orbit_loop.engines.answers import read_answer, schema_of
from orbit_loop.engines.base import CallRequest, Signal
from orbit_loop.engines.registry import choose_agent
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.engine_sandbox import confined, return_logins
from orbit_loop.journal import lock
from orbit_loop.process.guardian import Guardian, Order
from orbit_loop.process.logs import read_log
from orbit_loop.process.secrets import mask
from orbit_loop.prompts import render
from orbit_loop.prompts.agent import place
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
    """The draft and its cost, which also goes into `.cost-usd` and so counts toward the loop's budget."""
    engine = choose_agent(settings, loop.repository.root)
    engine.probe()
    loop.make_folder()
    learn_secrets(loop)
    confinement = Confinement(loop, settings)
    # It reads a copy, so that nothing can change the checkout, even with no sandbox.
    copy = Worktree(loop.repository, loop.home / "draft", f"orbit/{loop.name}", {})
    task = CallRequest(
        "critic",
        f"{loop.name}-draft",
        0,
        root=copy.path,
        cwd=copy.path,
        folder=copy.folder / "call",
        instructions=render("draft", directory=place(settings.directory)),
        message=f"The repository is in {copy.path}\n\nThe goal:\n{fenced(statement)}\n",
        allowance=cap,
        read_only=True,
        schema=schema_of(GoalDraft),
        autonomy=settings.autonomy,
        confined=bool(confinement.sandbox.tool),
    )
    reader, spend, deadline = engine.reader(task), Spend(), time.monotonic() + DRAFT_SECONDS

    def count(signals: Iterable[Signal]) -> None:
        for signal in signals:
            if isinstance(signal, Spent) and (added := spend.add(signal)):
                cost_file.append(loop.folder / files.COST, added)

    def watch() -> Order | None:
        count(reader.poll())
        return_logins(engine, task.folder)
        is_over = reader.unreadable_cost or spend.usd >= cap or time.monotonic() > deadline
        return "kill" if is_over else None

    with lock.hold(loop.records), Guardian(loop.home) as guardian, confinement.in_use():
        try:
            copy.remove()
            copy.reset(find_start(loop, "").base)
            task.folder.mkdir()
            launch = engine.launch(task)
            command = launch.command(confinement.environment("critic"), task.write("stdin", launch.stdin))
            errors = copy.folder / "errors"
            with confined(
                engine, confinement.sandbox, command, confinement.access("critic"), task.folder
            ) as command:
                ended = guardian.run(
                    command,
                    copy.folder / "output",
                    watch,
                    on_output=lambda chunk: count(reader.feed(chunk)),
                    error_log=errors,
                )
            count(reader.finish())
            outcome = reader.outcome(ended.code, read_log(errors))
        finally:
            copy.remove()
    if (answer := read_answer(mask(outcome.message), GoalDraft)) and answer.criteria:
        return answer, spend.usd
    if reader.unreadable_cost:
        cause = reader.unreadable_cost
    elif outcome.fault:
        cause = outcome.fault.message
    else:
        cause = "it reached its cap" if spend.usd >= cap else "it gave no criteria"
    raise Refusal(
        f"The draft failed after {usd(spend.usd)}: {one_line(mask(cause), 500)}",
        "Try again with a higher --draft-budget, or leave out --draft and write the criteria yourself.",
    )
