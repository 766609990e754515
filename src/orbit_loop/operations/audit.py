"""Judge a loop folder from its evidence, whichever runner wrote it. Nothing is changed."""

import re
from collections.abc import Iterator, Mapping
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


def verified_state(loop: Loop) -> State | None:
    """Fold every event, ignoring the checkpoint. Return None if there are no events. May raise Damaged."""
    if not loop.journal_file.exists():
        return None
    with loop.open_journal() as journal:
        state = journal.verify()
    if not state.tip:
        return None
    return state


def audit(loop: Loop) -> list[Problem]:
    recover = f"orbit recover {loop.argument}"
    problems = [*_goal(loop), *_version(loop), *_cost_lines(loop.folder, recover), *_scope(loop)]
    try:
        state = verified_state(loop)
    except Damaged as damage:
        state = None
        problems.append(Problem("STATE_DRIFT", "high", str(loop.journal_file), damage.cause, recover))
    else:
        if not state and loop.repository.commit_at(f"refs/heads/orbit/{loop.name}"):
            problems.append(
                Problem("STATE_DRIFT", "high", f"orbit/{loop.name}", "The branch has no journal.", recover)
            )
    if not is_running(loop.records):  # a live loop's files are rightly a step behind
        if state:
            problems += _against_journal(loop, state, recover)
        else:
            problems += _without_journal(loop, recover)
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
    for remark in remarks:
        severity: Severity = "high" if remark.severity == "error" else "low"
        yield Problem("CONTRACT_MISSING", severity, f"{name}:{remark.line}", remark.message, f"Edit {name}.")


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
                f"{one_line(line, 40)} is not an amount.",
                recover,
            )
            return


def _scope(loop: Loop) -> Iterator[Problem]:
    repository = loop.repository
    values = state_env.read(loop.folder / files.STATE)
    base = repository.commit_at(values.get("LOOP_BASE") or values.get("ORIGIN_BRANCH", ""))
    tip = repository.commit_at(values.get("ITER_BRANCH", ""))
    if not base or not tip:
        return
    try:
        scope = GitIgnoreSpec.from_lines(load_job(loop, {}).settings.scope or ["*"])
    except Refusal:
        return
    loop_files = contract_paths(loop)
    fork = repository.git.attempt("merge-base", base, tip) or base
    changed = [change.path for change in repository.changes(fork, tip)]
    strays = [path for path in changed if path in loop_files or not scope.match_file(path)]
    if strays:
        message = f"Its commits hold loop files or paths outside the scope: {some(strays)}"
        yield Problem(
            "COMMIT_SCOPE_RISK",
            "high",
            line_of(loop.folder, files.STATE, "ITER_BRANCH"),
            message,
            "Take them off the branch.",
        )


def _claim_of_done(folder: Path) -> str:
    """Return the file and line at which the folder says DONE, if it does."""
    position = evidence.position(folder)
    if position.status == "DONE":
        return position.where
    if state_env.read(folder / files.STATE).get("LAST_STATUS", "").upper() == "DONE":
        return line_of(folder, files.STATE, "LAST_STATUS")
    if (folder / files.DONE).exists():
        return f"{files.DONE}:1"
    return ""


def _against_journal(loop: Loop, state: State, recover: str) -> Iterator[Problem]:
    folder = loop.folder
    values = state_env.read(folder / files.STATE)
    says_done = (folder / files.DONE).exists() or values.get("LAST_STATUS") == "DONE"
    if says_done and not state.done:
        message = "It says DONE, but the gate has not passed."
        yield Problem("VERIFY_GAP", "critical", _claim_of_done(folder), message, recover)
    yield from _branch(loop, state, recover)
    if state.calls_started:
        required = [files.PROGRESS, files.STATE]
        if state.done:
            required.append(files.DONE)
        yield from _missing_files(folder, required, recover)
    yield from _drift_from_journal(folder, state, values, recover)
    yield from _stop(loop, state)


def _branch(loop: Loop, state: State, recover: str) -> Iterator[Problem]:
    tip = loop.repository.commit_at(f"refs/heads/{state.branch}")
    if tip and tip != state.tip:
        message = f"The branch is at {tip[:7]}, which was never checked."
        run = f"orbit run {loop.argument}"
        if state.done:
            yield Problem("VERIFY_GAP", "critical", state.branch, message, run)
        else:
            yield Problem("STATE_DRIFT", "low", state.branch, message, run)
    if not tip and state.has_started and not state.is_merged:
        yield Problem("STATE_DRIFT", "high", state.branch, "The branch is gone.", recover)


def _missing_files(folder: Path, required: list[str], recover: str) -> Iterator[Problem]:
    for name in required:
        if not (folder / name).exists():
            yield Problem("CONTRACT_MISSING", "medium", name, f"{name} is missing.", recover)


def _drift_from_journal(
    folder: Path, state: State, values: Mapping[str, str], recover: str
) -> Iterator[Problem]:
    expected = state_env.fields(state)
    for key in ("NEXT_ITERATION", "LAST_STATUS", "LOOP_BASE", "ESTIMATED_COST_USD"):
        if values and values.get(key) != expected[key]:
            stated = one_line(values.get(key, "missing"), 50)
            message = f"{key} is {stated}, but the journal says {expected[key]}."
            yield Problem("STATE_DRIFT", "medium", line_of(folder, files.STATE, key), message, recover)
    written = {entry.number for entry in progress.read_entries(files.read(folder / files.PROGRESS))}
    closed = range(state.loop.prior_iterations + 1, state.iteration.last_closed + 1)
    missing = [str(number) for number in closed if number not in written]
    if missing and (folder / files.PROGRESS).exists():
        message = f"Iterations {some(missing)} have no entry."
        yield Problem("STATE_DRIFT", "medium", files.PROGRESS, message, recover)
    listed = cost_file.readable_total(folder / files.COST)
    if listed < state.spend.usd - 1e-5:
        message = f"It adds up to {usd(listed)}, but {usd(state.spend.usd)} was spent."
        yield Problem("STATE_DRIFT", "medium", files.COST, message, recover)


def _stop(loop: Loop, state: State) -> Iterator[Problem]:
    if state.stop:
        severity: Severity = "high" if state.status is Status.BLOCKED else "medium"
        where = line_of(loop.folder, files.LOG, f"reason={state.stop.reason}")
        yield Problem(state.stop.reason, severity, where, one_line(state.stop.detail, 400), "")
    elif state.call:
        where = line_of(loop.folder, files.LOG, ".")
        run = f"orbit run {loop.argument}"
        yield Problem("TOOL_FAILURE", "medium", where, "Orbit died during a call.", run)


def _without_journal(loop: Loop, recover: str) -> Iterator[Problem]:
    folder = loop.folder
    values = state_env.read(folder / files.STATE)
    position = evidence.position(folder)
    claim = _claim_of_done(folder)
    lack = evidence.done_lacks(folder) if claim else ""
    if lack:
        repair = f"{recover}, then verify: orbit run {loop.argument}"
        yield Problem("VERIFY_GAP", "critical", claim, f"It says DONE, but {lack}.", repair)
    if not position.iteration:
        return
    yield from _missing_files(folder, [files.PROGRESS, files.STATE], recover)
    status = values.get("LAST_STATUS", "").upper()
    if values and values.get("NEXT_ITERATION") != str(position.iteration + 1):
        stated = one_line(values.get("NEXT_ITERATION", "missing"), 20)
        message = f"NEXT_ITERATION is {stated}, but {position.where} has iteration {position.iteration} last."
        yield Problem(
            "STATE_DRIFT", "medium", line_of(folder, files.STATE, "NEXT_ITERATION"), message, recover
        )
    disagree = status and position.status and (status == "DONE") != (position.status == "DONE")
    is_unproved_done = position.status == "DONE" and lack  # which is reported above
    if disagree and not is_unproved_done:
        message = f"LAST_STATUS is {one_line(status, 20)}, but {position.where} says {position.status}."
        yield Problem("STATE_DRIFT", "high", line_of(folder, files.STATE, "LAST_STATUS"), message, recover)
    if status != "DONE":
        yield from _stop_of_other_runner(loop, {status, position.status}, position.where)


def _stop_of_other_runner(loop: Loop, statuses: set[str], where: str) -> Iterator[Problem]:
    run = f"Fix the cause, then: orbit run {loop.argument}"
    last_lines = files.read(loop.folder / files.LOG).splitlines()[-5:]
    for line in reversed(last_lines):
        reasons = [reason for reason in Reason if re.search(rf"\b{reason}\b(?!=)", line)]
        if reasons:
            reason = reasons[-1]
            yield Problem(reason, "high", line_of(loop.folder, files.LOG, reason), one_line(line), run)
            return
    failed = statuses & {"FAILED", "BLOCKED"}
    if failed:
        yield Problem("TOOL_FAILURE", "high", where, f"The last iteration ended {min(failed)}.", run)
