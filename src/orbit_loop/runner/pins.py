"""Files that must not change during an iteration: the goal, and what gives an agent permissions or hooks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from pathspec import GitIgnoreSpec

from orbit_loop.core.reasons import Reason
from orbit_loop.engines.base import Engine
from orbit_loop.engines.command import CommandEngine
from orbit_loop.process import disk
from orbit_loop.runner.job import CONFIG_FILE, Job

# Those of every engine, since the user's own next session would obey them too.
_PROJECT_SETTINGS = (
    ".claude/settings.json .claude/settings.local.json .claude/hooks .mcp.json .codex .gemini/settings.json"
    " .gemini/policies opencode.json opencode.jsonc .opencode/opencode.json .agents/hooks.json "
    f".opencode/plugin .opencode/plugins {CONFIG_FILE}"
).split()
_USER_SETTINGS = ("settings", "hooks", "config", "rules")


def _digest(path: str) -> str:
    """Empty for what is missing or empty: some CLIs leave empty placeholders."""
    if not os.path.lexists(path):
        return ""
    if os.path.islink(path):
        return sha256(
            os.fsencode(os.readlink(path)) + disk.read_regular(Path(path).resolve(), 1 << 20)
        ).hexdigest()[:16]
    if os.path.isdir(path):
        entries = (
            (name, _digest(os.path.join(path, name)))
            for name in sorted(os.listdir(path))
            if name != "__pycache__"
        )
        content = os.fsencode("".join(f"{name}{digest}" for name, digest in entries if digest))
    else:
        content = disk.read_regular(Path(path), 1 << 20)
    if not content:
        return ""
    return sha256(content).hexdigest()[:16]


class Pins:
    def __init__(
        self,
        job: Job,
        worktree: Path,
        engines: Iterable[Engine],
        of_the_goal: Sequence[str],
        *,
        confined: bool,
    ) -> None:
        loop, unprotected = job.loop, GitIgnoreSpec.from_lines(job.settings.unprotect)
        self._loop = loop
        folders = {".", job.settings.directory}
        relative = {os.path.normpath(f"{folder}/{name}") for folder in folders for name in _PROJECT_SETTINGS}
        elsewhere: set[Path] = set()
        for engine in engines:
            if isinstance(engine, CommandEngine):
                relative.update(
                    os.path.normpath(script) for script in engine.scripts if not os.path.isabs(script)
                )
            # What the sandbox has made read-only can have been changed only by the user.
            open_to_it = (path for path in engine.settings_paths() if not (confined and path.exists()))
            elsewhere.update(path for path in open_to_it if path.name.startswith(_USER_SETTINGS))
        self.in_worktree = sorted(
            {*of_the_goal, *(path for path in relative if not unprotected.match_file(path))}
        )
        self.goal_file = str(loop.goal_file)
        self._goals = {self.goal_file, str(worktree / loop.goal_folder_in_tree / loop.goal_file.name)}
        self._goals.update(str(worktree / path) for path in of_the_goal)
        self._paths = sorted(
            {*self._goals, *map(str, elsewhere), *(str(worktree / path) for path in self.in_worktree)}
        )

    def take(self) -> dict[str, str]:
        """The digest of each file. Paths in the checkout are relative, since the checkout may be moved."""
        digests = {self._loop.stored(Path(path)): _digest(path) for path in self._paths}
        return {path: digest for path, digest in digests.items() if digest}

    def broken(self, taken: Mapping[str, str]) -> list[str]:
        root = self._loop.repository.root
        before = {str(root / path): digest for path, digest in taken.items()}
        return [path for path in self._paths if before.get(path, "") != _digest(path)]

    def reason(self, broken: Iterable[str]) -> Reason:
        if self._goals.intersection(broken):
            return Reason.GOAL_DRIFT
        return Reason.PERMISSION_HIJACK
