"""How many tokens an iteration of the built-in agent takes, and the task budget that follows from it."""

from math import ceil

from orbit_loop.journal.home import shared_store

SMALLEST_BUDGET = 20_000
FEWEST_SAMPLES = 20  # a budget that is too small makes a model give up, so there is none until then
_SAMPLES_USED = 500


def note(model: str, tokens: int) -> None:
    with shared_store() as database:
        database.execute("INSERT INTO task_sizes VALUES (?, ?)", (model, tokens))


def budget_for(loop: str, model: str) -> int | None:
    """The 99th percentile, set once for a loop: a change would void its prompt cache."""
    with shared_store() as database:
        query = "SELECT tokens FROM task_sizes WHERE model = ? ORDER BY rowid DESC LIMIT ?"
        sizes = sorted(tokens for (tokens,) in database.execute(query, (model, _SAMPLES_USED)))
        budget = None
        if len(sizes) >= FEWEST_SAMPLES:
            budget = max(sizes[ceil(len(sizes) * 0.99) - 1], SMALLEST_BUDGET)
        database.execute("INSERT OR IGNORE INTO task_budgets VALUES (?, ?, ?)", (loop, model, budget))
        query = "SELECT tokens FROM task_budgets WHERE loop = ? AND model = ?"
        stored: int | None = database.execute(query, (loop, model)).fetchone()[0]
        return stored
