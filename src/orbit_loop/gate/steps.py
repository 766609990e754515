"""Split a check such as `ruff check . && pytest` into the steps that run tests and those that only read."""

import re
from collections.abc import Callable

from orbit_loop.gate import paths
from orbit_loop.goal.commands import programs, words_of

# These judge the text of files, which is no less true of the new tests than of the old.
_LINTERS = "ruff|black|flake8|isort|mypy|pylint|pyright|eslint|prettier|tsc|gofmt"
_READER = re.compile(
    rf"(\w+ run |npx |python3? -m |[\w./]*/)?({_LINTERS})( .*)?"
    r"|(grep|rg|test|\[|wc|cargo (fmt|clippy)|go vet)( .*)?"
    r"|((npm|pnpm|yarn)( run)?|make) (lint|format|fmt|typecheck)\S*"
)


def reading_steps(command: str) -> str:
    """Empty if there are none."""
    return _joined([step for step in _steps(command) if _only_reads(step) or _changes_folder(step)])


def testing_steps(command: str, is_new_test: Callable[[str], bool]) -> str:
    """The steps that may run the user's tests, without the tests that the agent was asked to write."""
    steps = (_without_new_tests(step, is_new_test) for step in _steps(command) if not _only_reads(step))
    return _joined([step for step in steps if step])


def _steps(command: str) -> list[str]:
    """Anything but a plain chain of `&&` is one step."""
    steps = [step.strip() for step in command.split("&&")]
    return steps if all(map(_is_plain, steps)) else [command]


def _is_plain(step: str) -> bool:
    words = words_of(step)
    return bool(words) and not any(word in (";", "||", "&", "(", ")", "\n") for word in words)


def _joined(steps: list[str]) -> str:
    return "" if all(map(_changes_folder, steps)) else " && ".join(steps)


def _changes_folder(step: str) -> bool:
    return programs(step) == ["cd"]


def _only_reads(step: str) -> bool:
    runs_more = len(programs(step)) > 1 or "$(" in step or "`" in step
    return not runs_more and bool(_READER.fullmatch(step.removeprefix("! ")))


def _without_new_tests(step: str, is_new_test: Callable[[str], bool]) -> str:
    """Empty if new tests are all that it names."""
    words = step.split(" ")
    kept = [word for word in words if not is_new_test(word)]
    if kept == words or not _is_plain(step):
        return step
    named = (word.strip("'\"").partition("::")[0] for word in kept[1:])
    names_others = any(path == "." or paths.is_test(path) or paths.is_test(f"{path}/") for path in named)
    return " ".join(kept) if names_others else ""
