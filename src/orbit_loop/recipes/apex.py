"""Apex: Codex with its subagents, and never another engine."""

import os

from orbit_loop.config.resolve import CliOverrides, read_toml, resolve
from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.values import Role
from orbit_loop.engines.codex import Codex
from orbit_loop.engines.codex_subagents import require_subagents
from orbit_loop.prompts import read
from orbit_loop.runner.job import CONFIG_FILE, load_job
from orbit_loop.runner.preflight import Setup
from orbit_loop.runner.recipe import Prompt, Recipe
from orbit_loop.workspace.loops import Loop


class Apex(Recipe):
    def setup(self, state: State) -> Setup:
        codex = _runner(self.job.loop, self.job.settings)
        return Setup(codex, default_critic=codex.critic_model())  # the usual default is Claude's

    def prompt(self, state: State, role: Role) -> Prompt:
        if role == "critic":
            return Prompt(self.job.goal.brief)
        return Prompt(f"{self.job.goal.brief}\n\n{read('apex')}")


def require_runner(loop: Loop, overrides: CliOverrides) -> None:
    """Refuse to start without Codex and its subagents. This comes before the goal is linted."""
    try:
        settings = load_job(loop, overrides).settings
    except Refusal:  # a fault in the goal is reported after this check
        configured = read_toml(loop.repository.root / CONFIG_FILE)
        settings = resolve(overrides, loop.state().run.flags, os.environ, (), configured).settings
    _runner(loop, settings)


def _runner(loop: Loop, settings: Settings) -> Codex:
    if settings.command or settings.engine.lower() not in ("", Codex.name):
        other = "a command (--exec)" if settings.command else settings.engine
        raise Refusal(
            f"Apex runs on Codex only, but the engine is set to {other}.",
            "Give --engine codex, or use `orbit run` with a loop of another name.",
        )
    # Codex reads a project's config only where the user has trusted the path, which a worktree's is not.
    folder = "/"
    if not settings.isolated:
        folder = str(loop.repository.root / settings.directory)
    codex = Codex(settings.model, settings.engine_args, subagents=True)
    try:
        require_subagents(codex, folder)
    except Refusal as refusal:
        raise type(refusal)(f"handoff_error(runner_unavailable): {refusal.cause}", refusal.fix) from refusal
    return codex
