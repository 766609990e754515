"""Propose checks for a project, from its own files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from orbit_loop.artifacts import files

SuggestedCheck = tuple[str, str]  # what it shows, and the command

_MEANINGS = {
    "test": "The tests pass.",
    "lint": "The linter finds nothing.",
    "typecheck": "The types check.",
    "check": "The project's own checks pass.",
    "build": "The project builds.",
}
NPM_PLACEHOLDER = "no test specified"  # in the test script that `npm init` writes


def propose_checks(folder: Path) -> list[SuggestedCheck]:
    """A Makefile comes first: where there is one, it is how the project's own people run things."""
    by_make = dict(_make(folder))
    checks = list(by_make.items())
    for source in (_python, _node, _rust, _go):
        checks += [(meaning, command) for meaning, command in source(folder) if meaning not in by_make]
    return checks[:6]


def _make(folder: Path) -> Iterator[SuggestedCheck]:
    targets = re.findall(r"(?m)^([\w-]+)\s*:(?!=)", files.read(folder / "Makefile"))
    for name, meaning in _MEANINGS.items():
        if name in targets and name != "build":
            yield meaning, f"make {name}"


def _python(folder: Path) -> Iterator[SuggestedCheck]:
    names = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "requirements-dev.txt")
    config = "".join(files.read(folder / name) for name in names)
    tests = [*folder.glob("test*.py"), *folder.glob("test*/test*.py")]
    if not config and not tests:
        return
    run = "uv run " if (folder / "uv.lock").exists() else ""
    yield _MEANINGS["test"], run + _python_test_command(folder, config, tests)
    if "[tool.ruff" in config or (folder / "ruff.toml").exists():
        yield _MEANINGS["lint"], f"{run}ruff check ."
    if "mypy]" in config or (folder / "mypy.ini").exists():
        if re.search(r"(?m)^files *=", config):
            yield _MEANINGS["typecheck"], f"{run}mypy"
        else:
            yield _MEANINGS["typecheck"], f"{run}mypy ."


def _python_test_command(folder: Path, config: str, tests: list[Path]) -> str:
    uses_unittest = bool(tests) and all("unittest" in files.read(test) for test in tests[:20])
    if "pytest" in config or not uses_unittest:
        return "python -m pytest -q"
    if tests[0].parent == folder:
        return "python -m unittest"
    return f"python -m unittest discover -s {tests[0].parent.name}"


def _node(folder: Path) -> Iterator[SuggestedCheck]:
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
    manager = next((name for lock, name in locks.items() if (folder / lock).exists()), "npm")
    with suppress(ValueError, AttributeError):
        scripts = json.loads(files.read(folder / "package.json")).get("scripts", {})
        for name, meaning in _MEANINGS.items():
            if NPM_PLACEHOLDER in scripts.get(name, NPM_PLACEHOLDER):
                continue
            if manager == "npm" and name == "test":
                yield meaning, "npm test"
            else:
                yield meaning, f"{manager} run {name}"


def _rust(folder: Path) -> Iterator[SuggestedCheck]:
    manifest = files.read(folder / "Cargo.toml")
    if "[workspace]" in manifest:
        yield _MEANINGS["test"], "cargo test --workspace"
    elif manifest:
        yield _MEANINGS["test"], "cargo test"


def _go(folder: Path) -> Iterator[SuggestedCheck]:
    if (folder / "go.mod").exists():
        yield _MEANINGS["test"], "go test ./..."
        yield _MEANINGS["lint"], "go vet ./..."
