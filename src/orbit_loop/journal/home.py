"""The user's own state, shared by all their loops."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from orbit_loop.journal.store import connect, transaction

_TABLES = (
    "breakers (service TEXT PRIMARY KEY, body BLOB)",
    "task_sizes (model TEXT, tokens INTEGER)",
    "task_budgets (loop TEXT, model TEXT, tokens INTEGER, PRIMARY KEY (loop, model))",
)


def user_state() -> Path:
    from platformdirs import user_state_path  # `orbit status` does not need it, and it takes 5 ms

    return user_state_path("orbit").resolve()


def user_scratch() -> Path:
    """Caches and temp folders. The state folder of macOS has a space in its name, which breaks some tools."""
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/orbit"
    return user_state() / "scratch"


@contextmanager
def shared_store() -> Iterator[sqlite3.Connection]:
    """One transaction, with no other process in between."""
    with closing(connect(user_state() / "shared.db")) as database, transaction(database):
        for table in _TABLES:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        yield database
