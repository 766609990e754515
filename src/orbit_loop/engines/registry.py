"""Choose the agent's engine and the critic's."""

import re
from importlib.metadata import entry_points
from pathlib import Path
from typing import cast

from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.engines.agy import Agy
from orbit_loop.engines.api.engine import Api
from orbit_loop.engines.base import Engine
from orbit_loop.engines.claude import Claude
from orbit_loop.engines.codex import Codex
from orbit_loop.engines.command import CommandEngine
from orbit_loop.engines.gemini import Gemini
from orbit_loop.engines.opencode import Opencode

_BUILT_IN: dict[str, type[Engine]] = {
    "claude": Claude,
    "codex": Codex,
    "api": Api,
    "gemini": Gemini,
    "opencode": Opencode,
    "agy": Agy,
}
_DEFAULTS = ("claude", "codex", "api")
ENTRY_POINTS = "orbit_loop.engines"
_CLAUDE_MODEL = re.compile(r"claude|haiku|sonnet|opus|fable")


def names() -> list[str]:
    plugins = entry_points(group=ENTRY_POINTS)
    return list(dict.fromkeys([*_BUILT_IN, *plugins.names]))


def engine_class(name: str) -> type[Engine]:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    plugins = entry_points(group=ENTRY_POINTS)
    if name not in plugins.names:
        raise Refusal(
            f"There is no engine “{name}”.", f"Choose one of {', '.join(names())}, or give --exec CMD."
        )
    try:
        return cast(type[Engine], plugins[name].load())
    except Exception as error:
        raise EngineError(
            f"The engine “{name}” does not load: {error!r}", "Upgrade or remove its package."
        ) from error


def choose_agent(settings: Settings, checkout: Path) -> Engine:
    if settings.command:
        if settings.engine_args:
            raise Refusal("--engine-arg does not apply to --exec.", "Put the argument in the command itself.")
        return CommandEngine(settings.command, checkout)
    if settings.engine == "command":
        raise Refusal("The command engine needs a command.", "Give one with --exec CMD.")
    name = settings.engine.lower() or _first_installed()
    return engine_class(name)(settings.model, settings.engine_args)


def _first_installed() -> str:
    for name in _DEFAULTS:
        if engine_class(name).is_installed():
            return name
    installs = "\n".join(f"  {engine_class(name).install}" for name in _DEFAULTS)
    raise EngineError("No agent is installed.", f"Install one, or give your own with --exec CMD:\n{installs}")


def choose_critic(settings: Settings, agent: Engine, checkout: Path) -> Engine | None:
    """The default is Claude's haiku or, without Claude, another model of the agent's own engine."""
    if settings.critic_command:
        return CommandEngine(settings.critic_command, checkout)
    model = settings.critic
    if model.lower() == "none":
        return None
    if model and model == agent.model:
        raise Refusal(
            f"The critic and the agent are both {model}, and would share its blind spots.",
            "Choose another --critic.",
        )
    for name in dict.fromkeys(_critic_engines(agent.name, model)):
        if name == "command":
            continue
        engine = agent if name == agent.name else engine_class(name)()
        chosen = model or engine.critic_model()
        if chosen and (engine is agent or _works(engine)):
            return type(engine)(chosen)
    cause = "No critic model is available."
    if model:
        cause = f"No engine is available for the critic model {model}."
    raise EngineError(
        cause,
        "Name a model with --critic MODEL, give your own with --critic-exec CMD, or go without: "
        "--critic none",
    )


def _critic_engines(agent: str, model: str) -> list[str]:
    """Return the names of the engines that might run the critic's model, best first."""
    if not model:
        if agent == "api":
            return ["api", *_DEFAULTS]
        return ["claude", agent, *_DEFAULTS]
    if agent == "api":
        return ["api"]
    if _CLAUDE_MODEL.match(model):
        if agent == "codex":
            return ["claude", "api"]
        return ["claude", agent, "api"]
    if agent == "claude":
        return ["codex", "claude"]
    return [agent, "codex"]


def _works(engine: Engine) -> bool:
    try:
        engine.probe()
    except Refusal:
        return False
    return True
