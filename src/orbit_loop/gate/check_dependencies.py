"""Find the files that the checks depend on, through make targets, package scripts and shell scripts."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from orbit_loop.gate import makefiles
from orbit_loop.gate.packages import Packages, runs_scripts
from orbit_loop.goal import shell

_MAX_COMMANDS = 5000

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "source", "."})
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|tsx|ruby|perl|php|bats")
_LAUNCHERS = frozenset(
    {"uv run", "poetry run", "pdm run", "pipenv run", "bundle exec", "npm exec", "pnpm exec", "yarn exec"}
    | {"npx", "bunx", "cross-env", "timeout"}
)
_LAUNCHER_OPTIONS = frozenset(
    "--with --group --extra --python -p --package --env-file".split()
)  # with a value
_COMPARERS = frozenset({"diff", "cmp"})
_JUDGES = _COMPARERS | {"grep", "test", "[", "[[", "case", "jq"}
_EXPECTED_OUTPUT = re.compile(r"expect|golden|want|answer|\.(ref|ok)$")
_CHECK_SCRIPT = re.compile(
    r"(?i)(^|[/_.-])(test|check|verif|valid|lint|smoke|assert|bench|grade|accept|(ci|run)(\b|_))"
)
_ENTRY_POINT = re.compile(r"(^|/)((src|lib)/|(main|app|cli|index|server)\.(py|[cm]?[jt]s|rb)$)")


def is_check_script(path: str) -> bool:
    """Whether the name of a script says that it judges the product, and is no part of it."""
    return bool(_CHECK_SCRIPT.search(path))


class CheckDependencies:
    def __init__(
        self,
        read: Callable[[str], str | None],
        directory: str,
        commands: Iterable[str],
        files: Iterable[str] = (),
    ) -> None:
        """`read` gives a file of the starting commit, or None if there is none. `files` lists them all."""
        self._read = read
        self._packages = Packages(read, files)
        self._followed: set[tuple[str, str]] = set()
        self.words: set[str] = set()
        self.named: set[str] = set()  # each word, taken as a path
        self.scripts: set[str] = set()
        self.data: set[str] = set()  # inputs, and what outputs are compared with
        self.make_goals: dict[str, set[str]] = {}  # by Makefile
        self.make_guards: dict[str, makefiles.Guard] = {}  # by Makefile, and by each file that one includes
        self.package_scripts: dict[str, set[str]] = {}  # by package.json, deno.json or turbo.json
        for command in commands:
            self._follow(command, directory)

    def _follow(self, command: str, cwd: str) -> None:
        if (command, cwd) in self._followed or len(self._followed) > _MAX_COMMANDS:
            return
        self._followed.add((command, cwd))
        calls = _invocations(command)
        judges = [call for call in calls if os.path.basename(call[0]) in _JUDGES]
        folders = {cwd}
        for call in calls:
            self.words.update(call)
            self.named.update(_join(cwd, word.partition("::")[0]) for word in call)
            if call[0] == "cd" and len(call) > 1 and "$" not in call[1]:
                cwd = _join(cwd, call[1])
                folders.add(cwd)
                continue
            launched = _without_launchers(call)
            if launched:
                is_judged = any(judge is not call for judge in judges)
                self._follow_call(launched, cwd, is_judged=is_judged)
        for document in shell.here_documents(command):  # it may be a script for a shell
            for folder in sorted(folders):
                self._follow(document, folder)

    def _follow_call(self, call: list[str], cwd: str, *, is_judged: bool) -> None:
        """`is_judged` is true if another program of the same command examines what this one does."""
        program, arguments = os.path.basename(call[0]), call[1:]
        operands = [word for word in arguments if not word.startswith("-")]
        if is_judged:
            self.data.update(_join(cwd, path) for operator, path in pairwise(call) if operator == "<")
        if runs_scripts([program, *arguments]):
            self._follow_package_scripts([program, *arguments], cwd)
        if program in ("deno", "bun") and operands[:1] == ["run"]:
            operands = operands[1:]
        if program in ("make", "gmake"):
            self._follow_make(arguments, cwd)
        elif program in _COMPARERS:
            self.data.update(_join(cwd, word) for word in operands if _EXPECTED_OUTPUT.search(word))
        elif program in _SHELLS and "-c" in arguments[:-1]:
            self._follow(arguments[arguments.index("-c") + 1], cwd)
        elif operands and (program in _SHELLS or _INTERPRETER.fullmatch(program)):
            script = operands[0]
            if "-m" in arguments[:2]:
                script = script.replace(".", "/") + ".py"
            self._follow_script(script, cwd, is_judged=is_judged)
        elif "/" in call[0]:
            self._follow_script(call[0], cwd, is_judged=is_judged)

    def _follow_script(self, word: str, cwd: str, *, is_judged: bool) -> None:
        path = _join(cwd, re.sub(r".*\$[^/]*/", "", word))  # as in "$(dirname "$0")/steps.sh"
        text = self._read(path)
        if text is None:
            return
        # `python sum.py | diff - expected` and `python main.py` run the product, which may change.
        if (is_judged or _ENTRY_POINT.search(path)) and not is_check_script(path):
            return
        self.scripts.add(path)
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
            for start in (cwd, ".", os.path.dirname(path)):  # such scripts change folder in many ways
                self._follow(text, start)

    def _follow_make(self, arguments: list[str], cwd: str) -> None:
        options = {flag: value for flag, value in pairwise(arguments) if flag in ("-C", "-f")}
        cwd = _join(cwd, options.get("-C", "."))
        path = self._find_makefile(cwd, options.get("-f"))
        if not path:
            return
        named = {word for word in arguments if not re.match(r"-|\d+$|.*=", word)} - set(options.values())
        goals = self.make_goals.setdefault(path, set())
        goals.update(named or {makefiles.DEFAULT_GOAL})
        files = [path, *(_join(cwd, name) for name in makefiles.includes(self._read(path) or ""))]
        text = "\n".join(self._read(file) or "" for file in files)
        self.make_guards.update(dict.fromkeys(files, makefiles.guard_of(text, goals)))
        for line in makefiles.recipe_lines(text, goals):
            self._follow(line, cwd)

    def _find_makefile(self, cwd: str, named: str | None) -> str | None:
        names = makefiles.NAMES if named is None else (named,)
        for name in names:
            path = _join(cwd, name)
            if self._read(path) is not None:
                return path
        return None

    def _follow_package_scripts(self, call: list[str], cwd: str) -> None:
        names = ["test" if word == "t" else word for word in call[1:]]  # `npm t` is short for `npm test`
        for path in self._packages.manifests_for(call, cwd):
            for name, command in self._packages.scripts(path, names):
                self.package_scripts.setdefault(path, set()).add(name)
                self._follow(command, os.path.dirname(path) or ".")


def _invocations(command: str) -> list[list[str]]:
    if shell.is_valid(command):
        return shell.invocations(command)
    # One line that the grammar cannot read must not hide the others.
    return [call for line in command.splitlines() for call in shell.invocations(line)]


def _without_launchers(call: list[str]) -> list[str]:
    """`uv run --frozen python x.py` and `timeout 60 python x.py` both run `python x.py`."""
    for length in (1, 2):
        if " ".join(call[:length]) in _LAUNCHERS:
            rest = call[length:]
            while rest and re.match(r"[-\d]|\w+=", rest[0]):
                if rest[0] in _LAUNCHER_OPTIONS:
                    rest = rest[1:]
                rest = rest[1:]
            return _without_launchers(rest)
    return call


def _join(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
