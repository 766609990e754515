"""Whether Codex can run subagents, judged at no cost from the prompt that it would send.

Its list of features is no guide: it shows the second generation of tools as off while they are in use.
"""

import re
from collections.abc import Iterator, Sequence

from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.core.text import count, one_line, tail
from orbit_loop.engines.codex import Codex

# The first generation is listed only where it has room and depth for a subagent.
_FIRST_GENERATION = re.compile(r"\\n- multi_agent_v1:")
_SECOND_GENERATION = re.compile(r"There are (\d+) available concurrency slots")
_SLOTS_NEEDED = 2  # the root takes one

_CONFIGURES = re.compile(r"(?s)(-[cmpC]|--(?:config|model|profile|cd|enable|disable|local-provider)\b)(.*)")
_UNSUPPORTED = {
    "--ephemeral": "leaves no record from which subagents could be metered",
    "--ignore-user-config": "makes a config that Codex cannot show beforehand",
}


def require_subagents(codex: Codex, folder: str) -> None:
    """`folder` is where Codex will look for a project's own config."""
    for argument in codex.arguments:
        if why := _UNSUPPORTED.get(argument):
            raise Refusal(f"{argument} {why}.", "Take that --engine-arg away.")
    version = codex.probe().version
    options = [*(["-m", codex.model] if codex.model else []), *_configuring(codex.arguments)]
    answer = codex.ask(*options, "debug", "prompt-input", cwd=folder)
    evidence = f"`codex debug prompt-input` ({version}, {codex.model or 'its configured model'})"
    if answer.returncode:
        raise EngineError(
            f"{evidence} failed: {one_line(tail(answer.stderr, 300), 300)}",
            f"Mend Codex's config, or upgrade it: {codex.install}",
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


def _configuring(arguments: Sequence[str]) -> Iterator[str]:
    """Those arguments of `codex exec` that choose the model or the config. `debug` rejects the others."""
    words = iter(arguments)
    for word in words:
        if option := _CONFIGURES.fullmatch(word):
            yield from [word] if option[2] else [word, next(words, "")]
