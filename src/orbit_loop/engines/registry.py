"""Choose the agent's engine and the critic's."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.engines.base import Engine
from orbit_loop.engines.command import CommandEngine

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

_BUILT_IN = {
    "claude": "claude:Claude",
    "codex": "codex:Codex",
    "api": "api.engine:Api",
    "gemini": "gemini:Gemini",
    "opencode": "opencode:Opencode",
    "agy": "agy:Agy",
}
_DEFAULTS = ("claude", "codex", "api")
ENTRY_POINTS = "orbit_loop.engines"
_CLAUDE_MODEL = re.compile(r"claude|haiku|sonnet|opus|fable")


def names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *_plugins().names]))


def _plugins() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def engine_class(name: str) -> type[Engine]:
    if name in _BUILT_IN:
        module, _, attribute = _BUILT_IN[name].partition(":")
        found = getattr(import_module(f"{__package__}.{module}"), attribute)
    elif name in (plugins := _plugins()).names:
        try:
            found = plugins[name].load()
        except Exception as error:
            raise EngineError(
                f"The engine “{name}” does not load: {error!r}", "Upgrade or remove its package."
            ) from error
    else:
        raise Refusal(
            f"There is no engine “{name}”.", f"Choose one of {', '.join(names())}, or give --exec CMD."
        )
    return cast(type[Engine], found)


def choose_agent(settings: Settings, checkout: Path) -> Engine:
    if settings.command:
        if settings.engine_args:
            raise Refusal("--engine-arg does not apply to --exec.", "Put the argument in the command itself.")
        return CommandEngine(settings.command, checkout)
    if settings.engine == "command":
        raise Refusal("The command engine needs a command.", "Give one with --exec CMD.")
    installed = (name for name in _DEFAULTS if engine_class(name).is_installed())
    if not (name := settings.engine.lower() or next(installed, "")):
        installs = "\n".join(f"  {engine_class(name).install}" for name in _DEFAULTS)
        raise EngineError(
            "No agent is installed.", f"Install one, or give your own with --exec CMD:\n{installs}"
        )
    return engine_class(name)(settings.model, settings.engine_args)


def choose_critic(settings: Settings, agent: Engine, checkout: Path) -> Engine | None:
    """By default Claude's haiku; without Claude, another model of the agent's own engine."""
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
    if not model:
        order = ["api" if agent.name == "api" else "claude", agent.name, *_DEFAULTS]
    elif agent.name == "api":
        order = ["api"]
    elif _CLAUDE_MODEL.match(model):
        order = ["claude", "api"] if agent.name == "codex" else ["claude", agent.name, "api"]
    else:
        order = ["codex", "claude"] if agent.name == "claude" else [agent.name, "codex"]
    for name in dict.fromkeys(name for name in order if name != "command"):
        engine = agent if name == agent.name else engine_class(name)()
        if (chosen := model or engine.critic_model()) and (engine is agent or _works(engine)):
            return type(engine)(chosen)
    raise EngineError(
        f"No critic is at hand{f' for {model}' if model else ''}.",
        "Name a model with --critic MODEL, give your own with --critic-exec CMD, or go without: "
        "--critic none",
    )


def _works(engine: Engine) -> bool:
    try:
        engine.probe()
    except Refusal:
        return False
    return True
