"""Which files are tests, and which belong to the harness that runs them, by name alone."""

import re
import sys

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|e2e|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test[_-]data|test[_-]?suite"
    r"|\w+[_-]tests)/|^(testing|fixtures|snapshots)/",
    re.IGNORECASE,
)
_TEST_NAME = re.compile(
    r"(^|/)(test[_-][^/]*\.\w+|tests?\.(py|[cm]?[jt]s|rs|sh|c)|[^/]*[_.-](test|spec)\.\w+|[^/]*Tests?\.(java|kt|cs|swift)"
    r"|conftest\.py|[^/]*\.(snap|golden|ambr))$"
)
_HARNESS_NAME = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc(\.toml)?|(site|user)customize\.py|[^/]*\.pth"
    r"|(jest|vitest|karma|ava|playwright)\.(config|conf|setup|workspace)\.[^/]*|setupTests\.\w+|\.(mocharc|nycrc|c8rc)[^/]*"
    r"|\.npmrc|\.yarnrc[^/]*|\.cargo/config(\.toml)?|\.config/nextest\.toml|\.rspec|phpunit\.xml[^/]*)$"
)
# Python finds a module in the current folder before the real one.
_RUNNER_MODULES = frozenset(
    {
        "pytest",
        "_pytest",
        "pluggy",
        "iniconfig",
        "coverage",
        "pytest_cov",
        "mypy",
        "ruff",
        "tox",
        *sys.stdlib_module_names,
    }
)


def is_test(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path))


def is_harness(path: str) -> bool:
    return bool(_HARNESS_NAME.search(path))


def shadows_the_runner(path: str, directory: str) -> bool:
    """`directory` is where the checks run."""
    for folder in {"", "src/", *(f"{directory}/{inner}" for inner in ("", "src/"))}:
        if match := re.fullmatch(rf"{re.escape(folder)}([\w-]+)(\.pyc?|/__(init|main)__\.py)", path):
            return match[1] in _RUNNER_MODULES
    return path.endswith(".dist-info/entry_points.txt")
