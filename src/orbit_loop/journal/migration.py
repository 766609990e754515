"""Bring a journal up to the current format.

Format 2 adds kinds of event to format 1, so format 1 is read as it is. But a summit of format 1 kept its
child loops and its rounds in two files beside the journal, and those become events.
"""

import re
from collections import defaultdict
from pathlib import Path

from orbit_loop.core.events import ChildrenQueued, RecipeStateSaved
from orbit_loop.core.values import ChildSpec
from orbit_loop.journal import lock
from orbit_loop.journal.store import FORMAT, Journal

_ROUND = re.compile(r"\.(\d+)\.(?:review|proposal|arbiter)\.[^.]+\.[^.]+$")


def migrate_if_idle(path: Path) -> None:
    """For a command that only reads, and would otherwise not know a summit's children."""
    if path.with_name("children").exists() and not lock.is_running(path.parent):
        with lock.hold(path.parent), Journal(path) as journal:
            migrate(journal)


def migrate(journal: Journal) -> None:
    """Only under the loop's lock, so that no older Orbit is using the journal. It is safe to repeat."""
    children = journal.path.with_name("children")
    rounds = journal.path.with_name("summit.json")
    if children.exists():
        by_round = defaultdict(list)
        for name in children.read_text(encoding="utf-8").split():
            match = _ROUND.search(name)
            if match:
                by_round[int(match[1])].append(ChildSpec(name))
        for number, specs in by_round.items():
            journal.append(ChildrenQueued(tuple(specs), len(specs), number))
    if rounds.exists():
        text = rounds.read_text(encoding="utf-8")
        if f'"loop_id":"{journal.state.loop.id}"' in text:  # or else it is from before an `orbit clean`
            journal.append(RecipeStateSaved(text))
    if journal.format != FORMAT:
        journal.mark_current_format()
    children.unlink(missing_ok=True)
    rounds.unlink(missing_ok=True)
