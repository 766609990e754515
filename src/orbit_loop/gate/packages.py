"""Find the scripts that a package manager or a task runner starts, in one package or across a workspace."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise
from typing import Any

from orbit_loop.gate import jsonc

_TASK_RUNNERS = frozenset({"turbo", "lerna", "nx"})
_SCRIPT_RUNNERS = _TASK_RUNNERS | {"npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"}
_FOLDER_OPTIONS = ("--prefix", "--dir", "--cwd", "-C")
_FILTER_OPTIONS = ("--filter", "-F", "--workspace", "-w", "workspace", "--scope")
_EVERY_PACKAGE = _TASK_RUNNERS | {
    "-r",
    "--recursive",
    "recursive",
    "--workspaces",
    "-ws",
    "--ws",
    "workspaces",
}
_DENO_FILES = ("deno.json", "deno.jsonc")
_TURBO_FILES = ("turbo.json", "turbo.jsonc")


def runs_scripts(call: list[str]) -> bool:
    return call[0] in _SCRIPT_RUNNERS or call[:2] in (["deno", "task"], ["node", "--run"])


class Packages:
    def __init__(self, read: Callable[[str], str | None], files: Iterable[str]) -> None:
        self._read = read
        self._load = cache(self._parse)
        manifests = [path for path in files if os.path.basename(path) in ("package.json", *_DENO_FILES)]
        self._folders = sorted({os.path.dirname(path) or "." for path in manifests})

    def manifests_for(self, call: list[str], cwd: str) -> list[str]:
        """List the files in which a call may find its scripts."""
        words = [part for word in call for part in word.split("=", 1)]
        for option, value in pairwise(words):
            if option in _FOLDER_OPTIONS:
                cwd = os.path.normpath(os.path.join(cwd, value))
        filters = [value for option, value in pairwise(words) if option in _FILTER_OPTIONS]
        if call[0] == "pnpm" and "-w" in words:  # there it means the top of the workspace
            filters = []
        folders = [cwd]
        if filters or _EVERY_PACKAGE.intersection(words):
            folders += self._selected(filters, cwd)
        names = ["package.json"]
        if call[0] == "deno":
            names += _DENO_FILES
        if "turbo" in words:
            names += _TURBO_FILES
        return [os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names]

    def scripts(self, manifest: str, words: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield the name of each script that `words` name, with each command that runs for it."""
        table = self._load(manifest)
        scripts = table.get("scripts") or table.get("tasks") or table.get("pipeline")
        if not isinstance(scripts, dict):
            return
        runner = "turbo run" if manifest.endswith(_TURBO_FILES) else "deno task"
        # A word may be a glob, as in `run-s test:*`, but a bare star is a filter of packages.
        for word in [word for word in words if word.strip("*")]:
            for name in [name for name in scripts if fnmatchcase(name.rpartition("#")[2], word)]:
                for prefix in ("pre", "", "post"):
                    yield name, _command(scripts.get(prefix + name, ""), runner)

    def _selected(self, filters: list[str], cwd: str) -> list[str]:
        """A filter that is more than a name or a folder, such as `...web`, may select any package."""
        members = [folder for folder in self._folders if cwd == "." or folder.startswith(f"{cwd}/")]
        selected = []
        for wanted in filters:
            named = [folder for folder in members if self._is_named(folder, wanted, cwd)]
            if not named:
                return members
            selected += named
        return selected or members

    def _is_named(self, folder: str, wanted: str, cwd: str) -> bool:
        package = self._load(os.path.normpath(os.path.join(folder, "package.json")))
        return package.get("name") == wanted or folder == os.path.normpath(os.path.join(cwd, wanted))

    def _parse(self, path: str) -> dict[str, Any]:
        try:
            return dict(jsonc.loads(self._read(path) or ""))
        except (ValueError, TypeError, RecursionError):
            return {}


def _command(script: Any, runner: str) -> str:
    """A task of Deno or Turborepo may be an object, which names the tasks that run before it."""
    if not isinstance(script, dict):
        return str(script)
    needs = script.get("dependencies") or script.get("dependsOn")
    lines = [str(script.get("command", ""))]
    if isinstance(needs, list):
        lines += [f"{runner} {str(need).lstrip('^').rpartition('#')[2]}" for need in needs]
    return "\n".join(lines)
