"""Which commands install a project's dependencies."""

import json
import re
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
_UNCONDITIONAL_REQUIREMENT = re.compile(r"(?m)^([A-Za-z0-9][\w.-]*)(?=[\s\[<>=!~]|$)[^;\n]*$")
PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", *_REQUIREMENTS, *_LOCK_FILES[0])


class Install(NamedTuple):
    command: str
    cwd: Path
    inputs: tuple[Path, ...]  # it runs again when one of these changes


def folders_up(root: Path, directory: str) -> list[Path]:
    return [root / folder for folder in (Path(directory), *Path(directory).parents)]


def installs(
    root: Path,
    directory: str,
    chosen: str,
    at_start: Callable[[Path], bytes],
    user_has: Callable[[str], bool] = lambda _: True,
) -> list[Install]:
    """`chosen` is --setup. `at_start` gives a file as it was before the agent's work.

    `user_has` says whether the user's Python has a package.
    """
    folders = folders_up(root, directory)
    locked = [install for table in _LOCK_FILES if (install := _nearest(table, folders))]
    if chosen:
        manifests = [folder / name for folder in folders for name in (*PYTHON_MARKERS, "package.json")]
        inputs = (*manifests, *(path for install in locked for path in install.inputs))
        return [] if chosen.lower() == "none" else [Install(chosen, folders[0], inputs)]
    if any(install.inputs[0].name in _LOCK_FILES[0] for install in locked):
        return locked
    return [*locked, *(each for folder in folders for each in _python_packages(folder, at_start, user_has))]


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
    for path in (folder / name for name in _REQUIREMENTS if (folder / name).is_file()):
        content, command = disk.read_regular(path), _pip(["-r", path.name])
        if content != at_start(path):
            yield Install(command, folder, (path,))
        elif not all(
            map(user_has, _UNCONDITIONAL_REQUIREMENT.findall(content.decode("utf-8-sig", "replace")))
        ):
            # The user gets by without that package, so the checks may as well.
            yield Install(f"{command} || true", folder, (path,))
    path = folder / "pyproject.toml"
    if path.is_file() and (added := _requirements(disk.read_regular(path)) - _requirements(at_start(path))):
        yield Install(_pip(["--", *sorted(added)]), folder, ())


def _pip(arguments: list[str]) -> str:
    words = shlex.join(arguments)
    has_pip = "python -c 'import pip' 2>/dev/null"
    return f"if {has_pip}; then python -m pip install -q {words}; else uv pip install {words}; fi"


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
