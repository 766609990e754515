"""Files in a worktree that are nobody's work: caches, installed packages, and what a check made."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from orbit_loop.artifacts import files

# Only tools write these, so they are skipped whether or not the repository ignores them.
CACHES = (
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage .coverage.*.*"
    " .nyc_output .pnpm-store .DS_Store"
).split()
# A test fixture can have one of these names too, so `holds_installed_packages` looks closer.
INSTALLS = ("node_modules", ".venv", "*.egg-info")

_INSTALL = re.compile(r"(?:^|/)(node_modules|\.venv|[^/]*\.egg-info)/")


def is_made_by_a_tool(path: str) -> bool:
    return bool(_INSTALL.search(path)) or not set(CACHES).isdisjoint(path.split("/"))


def install_prefix(path: str) -> str:
    """Return the path up to and including a folder such as `node_modules/`, or an empty string."""
    match = _INSTALL.search(path)
    if not match:
        return ""
    return path[: match.end()]


def holds_installed_packages(root: Path, prefix: str) -> bool:
    folder = root / prefix
    signs = (folder / "pyvenv.cfg", folder / "SOURCES.txt", folder.with_name("package.json"))
    return folder.parent == root or any(map(os.path.lexists, signs))


class Artifacts:
    """What checks and set-up made. A file stops being an artifact when anyone else touches it."""

    def __init__(self, root: Path, record: Path) -> None:
        self._root = root
        self._record = record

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
        made = {path: self._signature(path) for path in paths}
        if not made:
            return
        untouched = {path: self._signatures[path] for path in self.paths()}
        self._signatures = untouched | made
        files.replace(self._record, json.dumps(self._signatures))

    def _signature(self, path: str) -> str:
        try:
            status = os.lstat(self._root / path)
        except OSError:
            return "gone"
        if path == install_prefix(path):
            return "installed"  # it stays an artifact when more is installed there
        # Unlike the mtime, the ctime cannot be set back.
        return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"
