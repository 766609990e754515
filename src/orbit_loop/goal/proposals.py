"""The checks that a project's own files suggest."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from orbit_loop.artifacts import files

SuggestedCheck = tuple[str, str]  # what it shows, and the command

_MEANINGS = {"test": "The tests pass.", "lint": "The linter finds nothing.", "typecheck": "The types check."}
_MEANINGS |= {"check": "The project's own checks pass.", "build": "The project builds."}


def propose_checks(folder: Path) -> list[SuggestedCheck]:
    """A Makefile comes first: where there is one, it is how the project's own people run things."""
    by_make = dict(_make(folder))
    others = [
        each for source in (_python, _node, _rust, _go) for each in source(folder) if each[0] not in by_make
    ]
    return [*by_make.items(), *others][:6]


def _make(folder: Path) -> Iterator[SuggestedCheck]:
    targets = re.findall(r"(?m)^([\w-]+)\s*:(?!=)", files.read(folder / "Makefile"))
    yield from (
        (meaning, f"make {name}")
        for name, meaning in _MEANINGS.items()
        if name in targets and name != "build"
    )


def _python(folder: Path) -> Iterator[SuggestedCheck]:
    names = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "requirements-dev.txt")
    config = "".join(files.read(folder / name) for name in names)
    tests = [*folder.glob("test*.py"), *folder.glob("test*/test*.py")]
    if not config and not tests:
        return
    run = "uv run " if (folder / "uv.lock").exists() else ""
    only_unittest = (
        "pytest" not in config and bool(tests) and all("unittest" in files.read(test) for test in tests[:20])
    )
    start = f" discover -s {tests[0].parent.name}" if only_unittest and tests[0].parent != folder else ""
    yield _MEANINGS["test"], run + (f"python -m unittest{start}" if only_unittest else "python -m pytest -q")
    if "[tool.ruff" in config or (folder / "ruff.toml").exists():
        yield _MEANINGS["lint"], f"{run}ruff check ."
    if "mypy]" in config or (folder / "mypy.ini").exists():
        yield _MEANINGS["typecheck"], f"{run}mypy{'' if re.search(r'(?m)^files *=', config) else ' .'}"


def _node(folder: Path) -> Iterator[SuggestedCheck]:
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
    manager = next((name for lock, name in locks.items() if (folder / lock).exists()), "npm")
    with suppress(ValueError, AttributeError):
        scripts = json.loads(files.read(folder / "package.json")).get("scripts", {})
        for name, meaning in _MEANINGS.items():
            if "no test specified" not in scripts.get(name, "no test specified"):
                yield meaning, "npm test" if (manager, name) == ("npm", "test") else f"{manager} run {name}"


def _rust(folder: Path) -> Iterator[SuggestedCheck]:
    if manifest := files.read(folder / "Cargo.toml"):
        yield _MEANINGS["test"], "cargo test --workspace" if "[workspace]" in manifest else "cargo test"


def _go(folder: Path) -> Iterator[SuggestedCheck]:
    if (folder / "go.mod").exists():
        yield _MEANINGS["test"], "go test ./..."
        yield _MEANINGS["lint"], "go vet ./..."
