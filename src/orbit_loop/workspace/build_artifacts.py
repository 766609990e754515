"""Files in a worktree that are nobody's work: caches, installed packages, and what a check made."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from orbit_loop.artifacts import files

# Only tools write these, so they are passed over whether or not the repository ignores them.
CACHES = (
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage .coverage.*.*"
    " .nyc_output .pnpm-store .DS_Store"
).split()
# A test fixture can have one of these names too, so `installed_folder` looks closer.
INSTALLS = ("node_modules", ".venv", "*.egg-info")

_INSTALL = re.compile(r"(?:^|/)(node_modules|\.venv|[^/]*\.egg-info)/")


def is_made_by_a_tool(path: str) -> bool:
    return bool(_INSTALL.search(path)) or not set(CACHES).isdisjoint(path.split("/"))


def install_prefix(path: str) -> str:
    """The folder above this path that is named like one of installed packages, with its slash, or nothing."""
    match = _INSTALL.search(path)
    return path[: match.end()] if match else ""


def holds_installed_packages(root: Path, prefix: str) -> bool:
    folder = root / prefix
    signs = (folder / "pyvenv.cfg", folder / "SOURCES.txt", folder.with_name("package.json"))
    return folder.parent == root or any(map(os.path.lexists, signs))


class Artifacts:
    """What checks and set-up made. A file stops being an artifact when anyone else touches it."""

    def __init__(self, root: Path, record: Path) -> None:
        self._root, self._record = root, record

    @cached_property
    def _signatures(self) -> dict[str, str]:
        with suppress(ValueError):
            return dict(json.loads(files.read(self._record)))
        return {}

    def __contains__(self, path: str) -> bool:
        return path in self._signatures and self._signatures[path] == self._signature(path)

    def paths(self) -> list[str]:
        return [path for path in self._signatures if path in self]

    def add(self, paths: Iterable[str]) -> None:
        if made := {path: self._signature(path) for path in paths}:
            self._signatures = {path: self._signatures[path] for path in self.paths()} | made
            files.replace(self._record, json.dumps(self._signatures))

    def _signature(self, path: str) -> str:
        try:
            status = os.lstat(self._root / path)
        except OSError:
            return "gone"
        if path == install_prefix(path):
            return "installed"  # whoever installs more there
        # Unlike the time of modification, that of the last change cannot be set back.
        return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"
