"""Which engines take part."""

from typing import NamedTuple

from orbit_loop.config.resolve import read_toml
from orbit_loop.config.settings import DECLARED
from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.engines.registry import engine_class
from orbit_loop.recipes.summit.findings import QUORUM
from orbit_loop.runner.job import CONFIG_FILE, Job

ENGINES = ("claude", "codex", "agy")


class Reviewers(NamedTuple):
    present: list[str]  # the first is the arbiter's engine
    absent: dict[str, Refusal]

    def __str__(self) -> str:
        missing = "".join(f" Without {name}: {why.cause}" for name, why in self.absent.items())
        return f"Engines: {', '.join(self.present)}; the quorum is {QUORUM} of {len(self.present)}.{missing}"


def find_reviewers(job: Job) -> Reviewers:
    """At no cost. Refuses if a summit cannot be held."""
    _require_fitting_settings(job)
    chosen, reviewers = job.settings.engine.lower(), Reviewers([], {})
    for name in sorted(ENGINES, key=lambda name: name != chosen):
        try:
            engine_class(name)().probe()
        except Refusal as refusal:
            if name == chosen:
                raise
            reviewers.absent[name] = refusal
        else:
            reviewers.present.append(name)
    if len(reviewers.present) < QUORUM:
        raise EngineError(
            f"A summit needs {QUORUM} of {', '.join(ENGINES)}, and has {len(reviewers.present)}.",
            "\n".join(f"  {why.cause} {why.fix}" for why in reviewers.absent.values()),
        )
    return reviewers


def _require_fitting_settings(job: Job) -> None:
    settings = job.settings
    if settings.command or settings.engine.lower() not in ("", *ENGINES):
        raise Refusal(
            f"A summit's engines are {', '.join(ENGINES)}.", "Drop --exec, and give --engine one of these."
        )
    if not settings.isolated:
        raise Refusal("Each engine needs a worktree, but WORKTREE_ISOLATION is false.", "Set it to true.")
    for line in read_toml(job.loop.repository.root / CONFIG_FILE):
        if line.attribute in ("model", "engine_args", "recipe"):
            raise Refusal(
                f"{DECLARED[line.attribute].name} in {CONFIG_FILE} would apply to every engine's own loop.",
                "Move it to the goal.md of the loops that it is meant for.",
            )
