"""Split a check such as `ruff check . && pytest` into the steps that run tests and those that only read."""

import re
from collections.abc import Callable

from orbit_loop.gate import paths
from orbit_loop.goal import shell

# These programs judge the text of files, so they apply to the new tests as much as to the old.
_LINTERS = "ruff|black|flake8|isort|mypy|pylint|pyright|eslint|prettier|tsc|gofmt"
_READER = re.compile(
    rf"(\w+ run |npx |python3? -m |[\w./]*/)?({_LINTERS})( .*)?"
    r"|(grep|rg|test|\[|wc|cargo (fmt|clippy)|go vet)( .*)?"
    r"|((npm|pnpm|yarn)( run)?|make) (lint|format|fmt|typecheck)\S*"
)
_RUNS_TESTS = re.compile(r"test|jest|mocha|spec|tox|verify|make\b.*\bcheck\b")


def reading_steps(command: str) -> str:
    """Return the steps that only read files, as one command. It is empty if there are none."""
    return _join([step for step in _split(command) if _only_reads(step) or _changes_folder(step)])


def testing_steps(command: str, is_new_test: Callable[[str], bool]) -> str:
    """Return the steps that may run the user's tests, without the tests that the agent was asked to write."""
    steps = [_without_new_tests(step, is_new_test) for step in _split(command) if not _only_reads(step)]
    return _join([step for step in steps if step])


def steps_after_the_tests(command: str) -> str:
    """Return the steps that run only once the first step that runs tests has passed."""
    steps = _split(command)
    for index, step in enumerate(steps):
        if mentions_tests(step) and not (_only_reads(step) or _changes_folder(step)):
            return _join(steps[index + 1 :])
    return ""


def mentions_tests(command: str) -> bool:
    return bool(_RUNS_TESTS.search(command))


def expects_failure(command: str) -> bool:
    """Whether the user wrote a check such as `! pytest`, for which a new test is meant to fail."""
    return any(token.text in ("!", "||", "$?") for token in shell.tokens(command))


def _split(command: str) -> list[str]:
    """Split a plain chain at each `&&`. Any other command is one step."""
    if not _is_plain_chain(command):
        return [command]
    steps: list[list[shell.ShellToken]] = [[]]
    for token in shell.tokens(command):
        if token.kind == "separator" and token.text == "&&":
            steps.append([])
        else:
            steps[-1].append(token)
    if not all(steps):
        return [command]
    return [command[step[0].start : step[-1].end] for step in steps]


def _is_plain_chain(command: str) -> bool:
    if not shell.is_valid(command) or not shell.separators(command) <= {"&&", "|", "|&"}:
        return False
    return not any(token.substitutions or token.text in ("<<", "<<-") for token in shell.tokens(command))


def _join(steps: list[str]) -> str:
    if all(_changes_folder(step) for step in steps):
        return ""
    return " && ".join(steps)


def _changes_folder(step: str) -> bool:
    return shell.programs(step) == ["cd"]


def _only_reads(step: str) -> bool:
    if len(shell.programs(step)) > 1 or shell.has_substitution(step):
        return False
    return bool(_READER.fullmatch(step.removeprefix("! ")))


def _without_new_tests(step: str, is_new_test: Callable[[str], bool]) -> str:
    """Remove the new tests from a step's arguments. The result is empty if it names no other test."""
    tokens = shell.tokens(step)
    new_tests = [token for token in tokens if is_new_test(token.text)]
    if not new_tests or not _is_plain_chain(step):
        return step
    kept = [token.text for token in tokens if token not in new_tests]
    if not any(_names_tests(argument) for argument in kept[1:]):
        return ""
    for token in reversed(new_tests):  # from the end, so that the other offsets hold
        step = step[: token.start].removesuffix(" ") + step[token.end :]
    return step.lstrip()


def _names_tests(argument: str) -> bool:
    path = argument.partition("::")[0]
    return path == "." or paths.is_test(path) or paths.is_test(f"{path}/")
