"""Which commands install a project's dependencies."""

import json
import shlex
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process import disk

# By ecosystem; within one, the first file that is found decides.
_LOCK_FILES = (
    {
        "uv.lock": "uv sync --frozen --inexact",
        "poetry.lock": "poetry install --no-interaction",
        "pdm.lock": "pdm sync",
        "Pipfile.lock": "pipenv sync --dev",
    },
    {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "bun.lock": "bun install --frozen-lockfile",
        "package-lock.json": "npm ci --no-audit --no-fund",
        "npm-shrinkwrap.json": "npm ci --no-audit --no-fund",
        "package.json": "npm install --no-package-lock --no-audit --no-fund",
    },
    {"Gemfile.lock": "bundle install"},
    {"composer.lock": "composer install --no-interaction"},
)
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", *_REQUIREMENTS, *_LOCK_FILES[0])


class Install(NamedTuple):
    command: str
    cwd: Path
    inputs: tuple[Path, ...]  # it runs again when one of these changes


def folders_up(root: Path, directory: str) -> list[Path]:
    return [root / folder for folder in (Path(directory), *Path(directory).parents)]


def installs(root: Path, directory: str, chosen: str, at_start: Callable[[Path], bytes]) -> list[Install]:
    """`chosen` is --setup. `at_start` gives a file as it was before the agent's work."""
    folders = folders_up(root, directory)
    locked = [install for table in _LOCK_FILES if (install := _nearest(table, folders))]
    if chosen:
        manifests = [folder / name for folder in folders for name in (*PYTHON_MARKERS, "package.json")]
        inputs = (*manifests, *(path for install in locked for path in install.inputs))
        return [] if chosen.lower() == "none" else [Install(chosen, folders[0], inputs)]
    if any(install.inputs[0].name in _LOCK_FILES[0] for install in locked):
        return locked
    return [*locked, *(install for folder in folders for install in _new_python_packages(folder, at_start))]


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


def _new_python_packages(folder: Path, at_start: Callable[[Path], bytes]) -> Iterator[Install]:
    """With no lock file, the user's environment has what the project needed. Add what it needs now."""
    for name in _REQUIREMENTS:
        path = folder / name
        if path.is_file() and disk.read_regular(path) != at_start(path):
            yield Install(_pip(["-r", name]), folder, (path,))
    path = folder / "pyproject.toml"
    if path.is_file() and (added := _requirements(disk.read_regular(path)) - _requirements(at_start(path))):
        yield Install(_pip(["--", *sorted(added)]), folder, ())


def _pip(arguments: list[str]) -> str:
    words = shlex.join(arguments)
    return f"if python -c 'import pip' 2>/dev/null; then python -m pip install -q {words}; else uv pip install {words}; fi"


def _requirements(pyproject: bytes) -> set[str]:
    with suppress(ValueError, AttributeError, TypeError):
        table = tomllib.loads(pyproject.decode("utf-8-sig"))
        project = table.get("project", {})
        groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
        groups += table.get("dependency-groups", {}).values()
        itself = f"{project.get('name')}["
        return {
            each
            for group in groups
            for each in group
            if isinstance(each, str) and not each.startswith(itself)
        }
    return set()
