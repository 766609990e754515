"""What the checks run, followed through make targets, package scripts and shell scripts."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise

from orbit_loop.contract.commands import invocations
from orbit_loop.gate import makefiles

_INTERPRETERS = frozenset("sh bash zsh dash source . python python3 node deno tsx ruby perl php bats".split())
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "source", "."})
_LAUNCHERS = (
    ["uv", "run"],
    ["poetry", "run"],
    ["pdm", "run"],
    ["pipenv", "run"],
    ["bundle", "exec"],
    ["npx"],
    ["timeout"],
)
_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_COMPARERS = frozenset({"diff", "cmp"})
_CHECK_WORDS = (
    "test",
    "check",
    "verif",
    "valid",
    "lint",
    "smoke",
    "assert",
    "bench",
    "grade",
    "accept",
    "ci",
    "run",
)


class Reach:
    def __init__(self, read: Callable[[str], str | None], directory: str, commands: Iterable[str]) -> None:
        """`read` gives a file of the starting commit, or None if there is none."""
        self._read = read
        self._followed: set[tuple[str, str]] = set()
        self.scripts: set[str] = set()
        self.expected: set[str] = set()  # what outputs are compared with
        self.named: set[str] = set()  # every path that a command mentions
        self.make_goals: dict[str, set[str]] = {}  # by Makefile
        self.package_scripts: dict[str, set[str]] = {}  # by package.json
        self.words: set[str] = set()
        for command in commands:
            self._follow(command, directory)

    def _follow(self, command: str, cwd: str) -> None:
        if (command, cwd) in self._followed or len(self._followed) > 5000:
            return
        self._followed.add((command, cwd))
        calls = invocations(command) or [
            words for line in command.splitlines() for words in invocations(line)
        ]
        for words in calls:
            self.words.update(words)
            self.named.update(_join(cwd, word.partition("::")[0]) for word in words)
            while launcher := next((start for start in _LAUNCHERS if words[: len(start)] == start), None):
                words = [word for word in words[len(launcher) :] if not word[:1].isdigit()] or [""]
            program, operands = (
                os.path.basename(words[0]),
                [word for word in words[1:] if not word.startswith("-")],
            )
            if program == "cd" and operands and "$" not in operands[0]:
                cwd = _join(cwd, operands[0])
            elif program in ("make", "gmake"):
                self._make(words[1:], cwd)
            elif program in _PACKAGE_MANAGERS:
                self._package(words[1:], cwd)
            elif program in _COMPARERS:
                self.expected.update(
                    _join(cwd, word)
                    for word in operands
                    if any(map(word.__contains__, ("expect", "golden", "want", ".ref", ".ok")))
                )
            elif program in _SHELLS and "-c" in words[:-1]:
                self._follow(words[words.index("-c") + 1], cwd)
            elif program.rstrip("0123456789.") in _INTERPRETERS or program == ".":
                module = "-m" in words[1:3] and operands
                self._script(
                    operands[0].replace(".", "/") + ".py" if module else "".join(operands[:1]),
                    cwd,
                    words,
                    calls,
                )
            elif "/" in words[0]:
                self._script(words[0], cwd, words, calls)

    def _script(self, word: str, cwd: str, words: list[str], calls: list[list[str]]) -> None:
        path = _join(cwd, word)
        if (text := self._read(path)) is None:
            return
        # `python app.py | diff - expected` runs the product, which another program then judges.
        is_judged = any(
            os.path.basename(other[0]) in (*_COMPARERS, "grep", "test", "[", "jq")
            for other in calls
            if other != words
        )
        name = path.lower().replace("/", " ").replace("_", " ").replace("-", " ").replace(".", " ").split()
        if is_judged and not any(part.startswith(_CHECK_WORDS) for part in name):
            return
        self.scripts.add(path)
        if path.endswith((".sh", ".bash")) or "sh" in text.partition("\n")[0]:
            body = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("#"))
            for start in dict.fromkeys(
                (cwd, ".", os.path.dirname(path))
            ):  # such scripts change folder in many ways
                self._follow(body, start)

    def _make(self, arguments: list[str], cwd: str) -> None:
        options = {flag: value for flag, value in pairwise(arguments) if flag in ("-C", "-f", "-j")}
        cwd = _join(cwd, options.get("-C", "."))
        goals = {
            word for word in arguments if word[:1] != "-" and "=" not in word and word not in options.values()
        } or {""}
        for path in (_join(cwd, name) for name in ([options["-f"]] if "-f" in options else makefiles.NAMES)):
            if (text := self._read(path)) is not None:
                self.make_goals.setdefault(path, set()).update(goals)
                for line in makefiles.recipe_lines(text, goals):
                    self._follow(line, cwd)
                return

    def _package(self, arguments: list[str], cwd: str) -> None:
        for flag, value in pairwise(arguments):
            if flag in ("--prefix", "--dir", "--cwd", "-C"):
                cwd = _join(cwd, value)
        path = _join(cwd, "package.json")
        with suppress(ValueError, AttributeError):
            scripts = json.loads(self._read(path) or "{}").get("scripts", {})
            for name in ("test" if word == "t" else word for word in arguments):
                self.package_scripts.setdefault(path, set()).add(name)
                for prefix in ("pre", "", "post"):
                    self._follow(str(scripts.get(prefix + name, "")), cwd)


def _join(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
