"""Find the loop that a command is about, and bring it up to date before the command reads it."""

from pathlib import Path

from orbit_loop.core.errors import Refusal
from orbit_loop.journal import outbox
from orbit_loop.journal.migration import migrate_if_idle
from orbit_loop.process.optional import require_extra
from orbit_loop.views.terminal import say
from orbit_loop.workspace.loops import Loop, find_loop


def select_loop(name: str | None, statement: str = "", *, started: bool = False) -> Loop:
    loop = find_loop(name, Path.cwd(), statement=statement, started=started)
    refresh(loop)
    return loop


def refresh(loop: Loop) -> None:
    """Repair and migrate the loop. If a worker has it, fetch its new events and send its outbox."""
    _repair(loop)
    migrate_if_idle(loop.journal_file)
    if outbox.is_remote(loop.records):
        _sync_with_worker(loop)


def _repair(loop: Loop) -> None:
    """Finish a merge that was killed, and restore a loop folder that `git clean` removed."""
    has_unfinished_merge = loop.repository.merge_folder.exists()
    has_lost_goal = not loop.goal_file.exists() and loop.journal_file.exists()
    if not has_unfinished_merge and not has_lost_goal:
        return
    # This is rarely needed, and importing it would slow down every `orbit status`.
    from orbit_loop.workspace.repair import finish_merge, restore_folder

    restore_folder(loop)
    outcome = finish_merge(loop.repository)
    if outcome:
        say(outcome, "warning", err=True)


def _sync_with_worker(loop: Loop) -> None:
    try:
        require_extra("temporal", "temporalio", "A loop on Temporal")
        from orbit_loop.cli.remote import sync  # needs the extra

        sync(loop)
    except FileNotFoundError:
        pass  # another command has just taken the loop back from its worker
    except Refusal as refusal:
        warning = f"{loop.name} may have moved on, and what you tell it waits here. {refusal.cause}"
        say(warning, "warning", err=True)
