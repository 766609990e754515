"""Which commands install a project's dependencies."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from orbit_loop.process import disk

# There is one table per ecosystem. Within a table, the first file that is found decides.
_PYTHON_LOCK_FILES = {
    "uv.lock": "uv sync --frozen --inexact",
    "poetry.lock": "poetry install --no-interaction",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync --dev",
}
_NODE_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
    "package.json": "npm install --no-package-lock --no-audit --no-fund",
}
_LOCK_FILES = (
    _PYTHON_LOCK_FILES,
    _NODE_LOCK_FILES,
    {"Gemfile.lock": "bundle install"},
    {"composer.lock": "composer install --no-interaction"},
)
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
# What pip allows after a requirement on its line: a comment, an option such as --hash, or a continuation.
_PIP_SUFFIX = re.compile(r"\s+(#|--).*|\\\s*$")
PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", *_REQUIREMENTS, *_PYTHON_LOCK_FILES)


class Install(NamedTuple):
    command: str
    cwd: Path
    inputs: tuple[Path, ...]  # it runs again when one of these changes
    may_fail: bool = False


def folders_up(root: Path, directory: str) -> list[Path]:
    return [root / folder for folder in (Path(directory), *Path(directory).parents)]


def installs(
    root: Path,
    directory: str,
    chosen: str,
    at_start: Callable[[Path], bytes],
    user_has: Callable[[str], bool] = lambda _: True,
) -> list[Install]:
    """Return the commands that install the project's dependencies.

    `chosen` is --setup. `at_start` reads a file as it was before the agent's work. `user_has` says whether
    the user's Python has a package.
    """
    if chosen.lower() == "none":
        return []
    folders = folders_up(root, directory)
    found = []
    for table in _LOCK_FILES:
        install = _nearest(table, folders)
        if install:
            found.append(install)
    lock_files = [install.inputs[0] for install in found]
    if chosen:
        manifests = [folder / name for folder in folders for name in (*PYTHON_MARKERS, "package.json")]
        return [Install(chosen, folders[0], (*manifests, *lock_files))]
    if not any(path.name in _PYTHON_LOCK_FILES for path in lock_files):
        for folder in folders:
            found += _python_packages(folder, at_start, user_has)
    return found


def _nearest(table: dict[str, str], folders: list[Path]) -> Install | None:
    candidates = [folder / name for folder in folders for name in table if (folder / name).is_file()]
    for path in sorted(candidates, key=lambda path: path.name == "package.json"):
        if path.name != "package.json" or _has_dependencies(path):
            return Install(table[path.name], path.parent, (path,))
    return None


def _has_dependencies(manifest: Path) -> bool:
    with suppress(ValueError, AttributeError):
        package = json.loads(disk.read_regular(manifest))
        return any(package.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    return False


def _python_packages(
    folder: Path, at_start: Callable[[Path], bytes], user_has: Callable[[str], bool]
) -> Iterator[Install]:
    """With no lock file, the user's environment is the base. Add what the project needs beyond it."""
    for name in _REQUIREMENTS:
        path = folder / name
        if not path.is_file():
            continue
        content = disk.read_regular(path)
        command = _pip(["-r", name])
        if content != at_start(path):
            yield Install(command, folder, (path,))
        elif not all(user_has(package) for package in _unconditional_packages(content)):
            # The user gets by without that package, so the checks may as well.
            yield Install(command, folder, (path,), may_fail=True)
    pyproject = folder / "pyproject.toml"
    if pyproject.is_file():
        added = _requirements(disk.read_regular(pyproject)) - _requirements(at_start(pyproject))
        if added:
            yield Install(_pip(["--", *sorted(added)]), folder, ())


def _unconditional_packages(requirements: bytes) -> list[str]:
    """Return the packages that a requirements file needs on every platform."""
    packages = []
    for line in requirements.decode("utf-8-sig", "replace").splitlines():
        text = os.path.expandvars(_PIP_SUFFIX.sub("", line))  # pip expands ${NAME} too
        requirement = _parse(text)
        if requirement and not requirement.marker:
            packages.append(requirement.name)
    return packages


def _parse(text: str) -> Requirement | None:
    """Return None for text that is not a requirement, such as a comment, a path or an option of pip."""
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def _pip(arguments: list[str]) -> str:
    words = shlex.join(arguments)
    has_pip = "python -c 'import pip' 2>/dev/null"
    return f"if {has_pip}; then python -m pip install -q {words}; else uv pip install {words}; fi"


def _is_own_extra(entry: str, project_name: str) -> bool:
    """An entry such as `project[test]` only groups other extras, and must not be fetched from an index."""
    requirement = _parse(entry)
    if requirement is None or not requirement.extras:
        return False
    return canonicalize_name(requirement.name) == canonicalize_name(project_name)


def _requirements(pyproject: bytes) -> set[str]:
    with suppress(ValueError, AttributeError, TypeError):
        table = tomllib.loads(pyproject.decode("utf-8-sig"))
        project = table.get("project", {})
        groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
        groups += table.get("dependency-groups", {}).values()
        listed = {entry for group in groups for entry in group if isinstance(entry, str)}
        return {entry for entry in listed if not _is_own_extra(entry, project.get("name", ""))}
    return set()
