"""Whether Codex can run subagents, judged at no cost from the prompt that it would send.

Its list of features is no guide: it shows the second generation of tools as off while they are in use.
"""

import re
from collections.abc import Sequence

from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.core.text import count, one_line, tail
from orbit_loop.engines.codex import Codex

# The first generation is listed only where it has room and depth for a subagent.
_FIRST_GENERATION = re.compile(r"\\n- multi_agent_v1:")
_SECOND_GENERATION = re.compile(r"There are (\d+) available concurrency slots")
_SLOTS_NEEDED = 2  # the root takes one

_CONFIG_OPTION = re.compile(
    r"(?s)(-[cmpC]|--(?:config|model|profile|cd|enable|disable|local-provider)\b)(.*)"
)
_UNSUPPORTED = {
    "--ephemeral": "leaves no record from which subagents could be metered",
    "--ignore-user-config": "makes a config that Codex cannot show beforehand",
}


def require_subagents(codex: Codex, folder: str) -> None:
    """Raise unless Codex can run subagents. Codex looks for a project's own config in `folder`."""
    for argument in codex.arguments:
        if argument in _UNSUPPORTED:
            raise Refusal(f"{argument} {_UNSUPPORTED[argument]}.", "Remove that --engine-arg.")
    version = codex.probe().version
    options = _config_arguments(codex.arguments)
    if codex.model:
        options = ["-m", codex.model, *options]
    answer = codex.ask(*options, "debug", "prompt-input", cwd=folder)
    evidence = f"`codex debug prompt-input` ({version}, {codex.model or 'its configured model'})"
    if answer.returncode:
        raise EngineError(
            f"{evidence} failed: {one_line(tail(answer.stderr, 300), 300)}",
            f"Fix Codex's config, or upgrade it: {codex.install}",
        )
    slots = _SECOND_GENERATION.search(answer.stdout)
    if slots and int(slots[1]) < _SLOTS_NEEDED:
        raise EngineError(
            f"{evidence} advertises {count(int(slots[1]), 'concurrency slot')}, so no subagent has room.",
            "Raise max_concurrent_threads_per_session in Codex's config.",
        )
    if not slots and not _FIRST_GENERATION.search(answer.stdout):
        raise EngineError(
            f"{evidence} advertises no subagent tools.",
            "In Codex's config, agents.enabled must not be false, nor agents.max_depth 0."
            " The model must be one that `codex debug models` lists.",
        )


def _config_arguments(arguments: Sequence[str]) -> list[str]:
    """Return the `codex exec` arguments that choose the model or the config. `debug` rejects the others."""
    kept = []
    words = iter(arguments)
    for word in words:
        option = _CONFIG_OPTION.fullmatch(word)
        if not option:
            continue
        kept.append(word)
        if not option[2]:  # the value is the next word
            kept.append(next(words, ""))
    return kept
