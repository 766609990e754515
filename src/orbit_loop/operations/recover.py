"""Repair a loop folder, and rebuild a lost or damaged journal. A copy of whatever changes is kept."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from orbit_loop.artifacts import cost_file, evidence, files, progress, state_env
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.settings import Settings
from orbit_loop.core import events as ev
from orbit_loop.core.errors import Refusal
from orbit_loop.core.text import count, prose, usd, utc
from orbit_loop.journal import lock
from orbit_loop.journal.store import Damaged, Journal, create_journal
from orbit_loop.operations.audit import verified_state
from orbit_loop.workspace.branch import KEY_TRAILER, Branch
from orbit_loop.workspace.checkout import UNCOMMITTED_SUBJECT
from orbit_loop.workspace.loops import Loop, remember_location
from orbit_loop.workspace.repository import Repository

BACKUPS = ".recovery"
_ONLY_ORBIT_COMMITS = f"--grep=^{KEY_TRAILER}: "
_REPAIRED = (files.PROGRESS, files.STATE, files.DONE, f"{files.DONE}.old", files.COST)


class Recovery(NamedTuple):
    actions: list[str]
    backup: Path | None


def recover(loop: Loop, *, migrate: bool) -> Recovery:
    folder = loop.folder
    branch = Branch(loop.repository, loop.name, loop.home)
    if not (folder.is_dir() or loop.journal_file.exists() or branch.tip()):
        raise Refusal(f"There is no loop {loop.name} to recover.", "See the loops with: orbit list")
    state_env.require_writable(state_env.read(folder / files.STATE), loop.argument, migrate=migrate)
    with lock.hold(loop.records):
        loop.make_folder()
        backup = _back_up(folder)
        actions = list(_repair_cost_file(folder))
        try:
            state = verified_state(loop)
        except Damaged:
            state = None
        if not state and (loop.journal_file.exists() or branch.tip()):
            actions += _rebuild_journal(loop, branch, backup)
        if loop.journal_file.exists():
            actions += _repair_from_journal(loop, branch)
        else:
            actions += _repair_from_evidence(folder)
        changed = [name for name in _REPAIRED if _content(folder / name) != _content(backup / name)]
        for name in set(_REPAIRED).difference(changed):
            (backup / name).unlink(missing_ok=True)
        if changed:
            actions.append(f"Rewrote {', '.join(changed)}.")
        if actions:
            if files.PROGRESS not in changed:  # the notes are about to change it
                _keep_copy(folder, backup, files.PROGRESS)
            notes = "".join(f"- {prose(action)}\n" for action in actions)
            files.append(folder / files.PROGRESS, f"\n## Recovery - {utc(time.time())}\n\n{notes}")
        if any(backup.iterdir()):
            return Recovery(actions, backup)
        backup.rmdir()
        return Recovery(actions, None)


def _content(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    return path.read_bytes()


def _back_up(folder: Path) -> Path:
    (folder / BACKUPS).mkdir(exist_ok=True)
    (folder / BACKUPS / ".gitignore").write_text("*\n")
    timestamp = utc(time.time()).replace(":", "")
    backup = Path(tempfile.mkdtemp(prefix=f"{timestamp}-", dir=folder / BACKUPS))
    for name in _REPAIRED:
        _keep_copy(folder, backup, name)
    return backup


def _keep_copy(folder: Path, backup: Path, name: str) -> None:
    if (folder / name).is_file():
        shutil.copy2(folder / name, backup / name)


def _repair_cost_file(folder: Path) -> Iterator[str]:
    lines = [line for line in files.read(folder / files.COST).splitlines() if line.strip()]
    amounts = [line for line in lines if cost_file.amount(line) is not None]
    if len(amounts) < len(lines):
        files.replace(folder / files.COST, "".join(f"{line}\n" for line in amounts))
        yield f"Dropped {count(len(lines) - len(amounts), 'line')} of {files.COST} that held no amount."


def _rebuild_journal(loop: Loop, branch: Branch, backup: Path) -> Iterator[str]:
    events = _logged_events(loop)
    if events:
        source = f"{count(len(events), 'event')} of {files.STRUCTURED_LOG}."
    else:
        events = list(_inferred_events(loop, branch))
        source = "the branch and the loop folder. Flags of earlier runs are not in those: give them again."
    for damaged in loop.records.glob("journal.db*"):
        shutil.move(damaged, backup / damaged.name)
    if not events:
        yield "Set the journal aside. It held no work."
        return
    create_journal(loop.journal_file, [*events, ev.Recovered(at=time.time())])
    remember_location(loop)
    yield f"Rebuilt the journal from {source}"


def _logged_events(loop: Loop) -> list[ev.Event]:
    """`runner.jsonl` holds the same events as the journal, as long as it goes back to the start."""
    decoder: msgspec.json.Decoder[ev.Event] = msgspec.json.Decoder(ev.Event)
    oldest_first = (f"{files.STRUCTURED_LOG}.1", files.STRUCTURED_LOG)
    text = "".join(files.read(loop.folder / name) for name in oldest_first)
    lines = text.split("\n")[:-1]  # a last line with no end was torn
    try:
        events = list(map(decoder.decode, lines))
    except msgspec.DecodeError:
        return []
    if not events:
        return []
    first = events[0]
    if not isinstance(first, ev.LoopCreated) or not loop.repository.commit_at(first.base):
        return []
    reached = max((event.iteration for event in events if isinstance(event, ev.CallStarted)), default=0)
    if reached < evidence.position(loop.folder).iteration:
        return []
    return events


def _inferred_events(loop: Loop, branch: Branch) -> Iterator[ev.Event]:
    repository = loop.repository
    values = state_env.read(loop.folder / files.STATE)
    tip = branch.tip()
    if not tip:
        return
    base = repository.commit_at(values.get("LOOP_BASE", ""))
    if not base or not repository.is_ancestor(base, tip):
        base = _inferred_base(repository, tip)
    origin = base
    if repository.git("log", "-1", "--format=%s", base).startswith(UNCOMMITTED_SUBJECT):
        origin = repository.commit_at(f"{base}^")
    commits = int(repository.git("rev-list", "--count", _ONLY_ORBIT_COMMITS, f"{base}..{tip}"))
    yield ev.LoopCreated(
        name=loop.name,
        id=secrets.token_hex(6),
        folder=loop.stored(loop.folder),
        goal_file=loop.stored(loop.goal_file),
        origin_branch=values.get("ORIGIN_BRANCH", repository.current_branch()),
        origin=origin,
        base=base,
        tree=repository.tree_of(base),
        prior_iterations=max(evidence.position(loop.folder).iteration, commits),
        elapsed=cost_file.amount(values.get("ELAPSED_SECONDS", "")) or 0,
    )
    yield ev.Spent(
        "before the journal was lost", evidence.known_cost(loop.folder), certainty="guessed", calls=0
    )
    yield ev.TipMoved(tip, repository.tree_of(tip), "approved")


def _inferred_base(repository: Repository, tip: str) -> str:
    """Return the parent of Orbit's first commit since the branch left HEAD."""
    fork = repository.git.attempt("merge-base", "HEAD", tip)
    span = f"{fork}..{tip}" if fork else tip
    commits = repository.git("rev-list", _ONLY_ORBIT_COMMITS, span).split()
    if not commits:
        return tip
    return repository.commit_at(f"{commits[-1]}^")


def _repair_from_journal(loop: Loop, branch: Branch) -> Iterator[str]:
    with Journal(loop.journal_file) as journal:
        state = journal.state
        if state.has_started and not state.is_merged and not branch.tip():
            branch.move(state.tip, "")
            yield f"Put {branch.name} back at {state.tip[:7]}."
        LoopFolder(loop.folder, Settings()).repair(state, journal.replay(), thorough=True)


def _repair_from_evidence(folder: Path) -> Iterator[str]:
    """For another runner's folder: make state.env say what the better evidence says."""
    values = state_env.read(folder / files.STATE)
    position = evidence.position(folder)
    if not values and not position.iteration:
        return
    status = position.status or values.get("LAST_STATUS", "").upper()
    if status == "DONE":
        lack = evidence.done_lacks(folder)
        if lack:
            status = "CONTINUE"
            if values.get("LAST_STATUS") != status:
                yield f"DONE is withdrawn, because {lack}."
    if status != "DONE" and (folder / files.DONE).exists():
        (folder / files.DONE).replace(folder / f"{files.DONE}.old")
    missing = evidence.known_cost(folder) - cost_file.total(folder / files.COST)
    if missing > 1e-5:
        cost_file.append(folder / files.COST, missing)
        yield f"Added {usd(missing)} to {files.COST}, which only {files.STATE} knew of."
    if status not in ("DONE", "BLOCKED"):
        status = "CONTINUE" if position.iteration else "READY"
    wanted = {
        "CONTRACT_VERSION": files.CONTRACT_VERSION,
        "NEXT_ITERATION": str(position.iteration + 1),
        "LAST_STATUS": status,
        "ESTIMATED_COST_USD": f"{evidence.known_cost(folder):.6f}",
    }
    if not (folder / files.PROGRESS).exists():
        text = progress.HEADING
        if position.iteration:
            text += f"\n## Iteration {position.iteration} - {status}\n"
        files.replace(folder / files.PROGRESS, text)
    if any(values.get(key) != value for key, value in wanted.items()):
        state_env.write(folder / files.STATE, values | wanted | {"LAST_UPDATED_AT": utc(time.time())})
        yield f"The next iteration is {position.iteration + 1}, going by {position.where}."
