"""Judge a loop folder from its evidence, whichever runner wrote it. Nothing is changed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from orbit_loop.artifacts import cost_file, evidence, files, progress, state_env
from orbit_loop.artifacts.evidence import line_of
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason, Status
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, some, usd
from orbit_loop.journal.lock import is_running
from orbit_loop.journal.store import Damaged
from orbit_loop.runner.job import load_job
from orbit_loop.workspace.checkout import contract_paths
from orbit_loop.workspace.loops import Loop

Severity = Literal["critical", "high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")


class Problem(NamedTuple):
    kind: str
    severity: Severity
    evidence: str
    message: str
    repair: str  # empty for a stop, whose next step `orbit status` knows


def sound_state(loop: Loop) -> State | None:
    """The state from every event, not from the checkpoint. None if there are none; raises Damaged."""
    if not loop.journal_file.exists():
        return None
    with loop.open_journal() as journal:
        state = journal.verify()
    return state if state.tip else None


def audit(loop: Loop) -> list[Problem]:
    recover = f"orbit recover {loop.argument}"
    problems = [*_goal(loop), *_version(loop), *_cost_lines(loop.folder, recover), *_scope(loop)]
    try:
        state = sound_state(loop)
    except Damaged as damage:
        state = None
        problems.append(Problem("STATE_DRIFT", "high", str(loop.journal_file), damage.cause, recover))
    else:
        if not state and loop.repository.commit_at(f"refs/heads/orbit/{loop.name}"):
            problems.append(
                Problem("STATE_DRIFT", "high", f"orbit/{loop.name}", "The branch has no journal.", recover)
            )
    if not is_running(loop.records):  # a live loop's files are rightly a step behind
        problems += _against_journal(loop, state, recover) if state else _without_journal(loop, recover)
    return sorted(problems, key=lambda problem: SEVERITIES.index(problem.severity))


def _goal(loop: Loop) -> Iterator[Problem]:
    name = loop.goal_file.name
    try:
        remarks = load_job(loop, {}).remarks
    except Damaged:
        return  # reported on its own
    except Refusal as refusal:
        yield Problem("CONTRACT_MISSING", "high", name, refusal.cause, refusal.fix or f"Correct {name}.")
        return
    for line, severity, message in remarks:
        yield Problem(
            "CONTRACT_MISSING",
            "high" if severity == "error" else "low",
            f"{name}:{line}",
            message,
            f"Edit {name}.",
        )


def _version(loop: Loop) -> Iterator[Problem]:
    try:
        state_env.require_writable(state_env.read(loop.folder / files.STATE), loop.argument)
    except Refusal as refusal:
        yield Problem(
            "STATE_DRIFT",
            "medium",
            line_of(loop.folder, files.STATE, "CONTRACT_VERSION"),
            refusal.cause,
            refusal.fix,
        )


def _cost_lines(folder: Path, recover: str) -> Iterator[Problem]:
    for number, line in enumerate(files.read(folder / files.COST).splitlines(), start=1):
        if line.strip() and cost_file.amount(line) is None:
            yield Problem(
                "STATE_DRIFT",
                "medium",
                f"{files.COST}:{number}",
                f"{one_line(line, 40)} is no amount.",
                recover,
            )
            return


def _scope(loop: Loop) -> Iterator[Problem]:
    values, repository = state_env.read(loop.folder / files.STATE), loop.repository
    base = repository.commit_at(values.get("LOOP_BASE") or values.get("ORIGIN_BRANCH", ""))
    tip = repository.commit_at(values.get("ITER_BRANCH", ""))
    if not base or not tip:
        return
    try:
        scope = GitIgnoreSpec.from_lines(load_job(loop, {}).settings.scope or ["*"])
    except Refusal:
        return
    own = contract_paths(loop)
    changed = (
        change.path
        for change in repository.changes(repository.git.attempt("merge-base", base, tip) or base, tip)
    )
    if strays := [path for path in changed if path in own or not scope.match_file(path)]:
        message = f"Its commits hold loop files or paths outside the scope: {some(strays)}"
        yield Problem(
            "COMMIT_SCOPE_RISK",
            "high",
            line_of(loop.folder, files.STATE, "ITER_BRANCH"),
            message,
            "Take them off the branch.",
        )


def _claim_of_done(folder: Path) -> str:
    """Where the folder says DONE, if it does."""
    if (position := evidence.position(folder)).status == "DONE":
        return position.where
    if state_env.read(folder / files.STATE).get("LAST_STATUS", "").upper() == "DONE":
        return line_of(folder, files.STATE, "LAST_STATUS")
    return f"{files.DONE}:1" if (folder / files.DONE).exists() else ""


def _against_journal(loop: Loop, state: State, recover: str) -> Iterator[Problem]:
    folder, run = loop.folder, f"orbit run {loop.argument}"
    values = state_env.read(folder / files.STATE)
    tip = loop.repository.commit_at(f"refs/heads/{state.branch}")
    if not state.done and ((folder / files.DONE).exists() or values.get("LAST_STATUS") == "DONE"):
        yield Problem(
            "VERIFY_GAP",
            "critical",
            _claim_of_done(folder),
            "It says DONE, but the gate has not passed.",
            recover,
        )
    if tip and tip != state.tip:
        yield Problem(
            "VERIFY_GAP" if state.done else "STATE_DRIFT",
            "critical" if state.done else "low",
            state.branch,
            f"The branch is at {tip[:7]}, which was never checked.",
            run,
        )
    if not tip and state.has_started and not state.is_merged:
        yield Problem("STATE_DRIFT", "high", state.branch, "The branch is gone.", recover)
    required = [files.PROGRESS, files.STATE]
    if state.done:
        required.append(files.DONE)
    for name in required:
        if state.calls_started and not (folder / name).exists():
            yield Problem("CONTRACT_MISSING", "medium", name, f"{name} is missing.", recover)
    expected = state_env.fields(state)
    for key in ("NEXT_ITERATION", "LAST_STATUS", "LOOP_BASE", "ESTIMATED_COST_USD"):
        if values and values.get(key) != expected[key]:
            message = (
                f"{key} is {one_line(values.get(key, 'missing'), 50)}, but the journal says {expected[key]}."
            )
            yield Problem("STATE_DRIFT", "medium", line_of(folder, files.STATE, key), message, recover)
    written = {entry.number for entry in progress.read_entries(files.read(folder / files.PROGRESS))}
    closed = range(state.loop.prior_iterations + 1, state.iteration.last_closed + 1)
    missing = [str(number) for number in closed if number not in written]
    if missing and (folder / files.PROGRESS).exists():
        yield Problem(
            "STATE_DRIFT", "medium", files.PROGRESS, f"Iterations {some(missing)} have no entry.", recover
        )
    listed = cost_file.readable_total(folder / files.COST)
    if listed < state.spend.usd - 1e-5:
        message = f"It adds up to {usd(listed)}, but {usd(state.spend.usd)} was spent."
        yield Problem("STATE_DRIFT", "medium", files.COST, message, recover)
    if state.stop:
        where = line_of(folder, files.LOG, f"reason={state.stop.reason}")
        yield Problem(
            state.stop.reason,
            "high" if state.status is Status.BLOCKED else "medium",
            where,
            one_line(state.stop.detail, 400),
            "",
        )
    elif state.call:
        yield Problem(
            "TOOL_FAILURE", "medium", line_of(folder, files.LOG, "."), "Orbit died during a call.", run
        )


def _without_journal(loop: Loop, recover: str) -> Iterator[Problem]:
    folder = loop.folder
    values, position = state_env.read(folder / files.STATE), evidence.position(folder)
    if (claim := _claim_of_done(folder)) and (lack := evidence.done_lacks(folder)):
        yield Problem(
            "VERIFY_GAP",
            "critical",
            claim,
            f"It says DONE, but {lack}.",
            f"{recover}, then verify: orbit run {loop.argument}",
        )
    if not position.iteration:
        return
    for name in (files.PROGRESS, files.STATE):
        if not (folder / name).exists():
            yield Problem("CONTRACT_MISSING", "medium", name, f"{name} is missing.", recover)
    status = values.get("LAST_STATUS", "").upper()
    if values and values.get("NEXT_ITERATION") != str(position.iteration + 1):
        stated = one_line(values.get("NEXT_ITERATION", "missing"), 20)
        message = f"NEXT_ITERATION is {stated}, but {position.where} has iteration {position.iteration} last."
        yield Problem(
            "STATE_DRIFT", "medium", line_of(folder, files.STATE, "NEXT_ITERATION"), message, recover
        )
    if (
        status
        and position.status
        and (status == "DONE") != (position.status == "DONE")
        and not (position.status == "DONE" and evidence.done_lacks(folder))
    ):
        message = f"LAST_STATUS is {one_line(status, 20)}, but {position.where} says {position.status}."
        yield Problem("STATE_DRIFT", "high", line_of(folder, files.STATE, "LAST_STATUS"), message, recover)
    if status != "DONE":
        yield from _foreign_stop(loop, {status, position.status}, position.where)


def _foreign_stop(loop: Loop, statuses: set[str], where: str) -> Iterator[Problem]:
    run = f"Put the cause right, then: orbit run {loop.argument}"
    ending = files.read(loop.folder / files.LOG).splitlines()[-5:]
    named = [(reason, line) for line in ending for reason in Reason if re.search(rf"\b{reason}\b(?!=)", line)]
    if named:
        reason, line = named[-1]
        yield Problem(reason, "high", line_of(loop.folder, files.LOG, reason), one_line(line), run)
    elif failed := statuses & {"FAILED", "BLOCKED"}:
        yield Problem("TOOL_FAILURE", "high", where, f"The last iteration ended {min(failed)}.", run)
