"""Comments and annotations that silence a linter or a type checker, for the tools that the checks run."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from orbit_loop.core.text import some
from orbit_loop.gate import syntax
from orbit_loop.gate.rules.vocabulary import Marker, marker
from orbit_loop.gate.work import Edit, Spot, Work

SUPPRESSION = "a suppression of a linter or type checker"

_CODES = r"(?:[:=\[ ]+[A-Z]+\d+(?:[, ]+[A-Z]+\d+)*)?"


class _Suppression(NamedTuple):
    tools: str
    families: str
    clues: str
    pattern: str


_TYPE_CHECKERS = "mypy dmypy pyright basedpyright pytype ty pyrefly pyre"
_COMPILERS = "tsc vue-tsc tsgo svelte-check tsd"
_HONOUR_IGNORE_FILES = "ruff black ty pyrefly biome prettier oxlint deno"
_ESLINT = "eslint eslint_d xo standard oxlint"
_IN_COMMENTS = [
    _Suppression(
        "ruff flake8 pylama", "python", "noqa", rf"(?i:#\s*(?:(?:ruff|flake8)\s*:\s*)?noqa){_CODES}"
    ),
    _Suppression("pycodestyle", "python", "noqa nopep8", r"#\s*(?:noqa|nopep8)"),
    _Suppression("ruff", "python", "ruff:", r"#\s*ruff:\s*(?:disable|ignore|file-ignore)"),
    _Suppression("ruff black yapf", "python", "fmt: yapf:", r"#\s*(?:fmt:\s*(?:off|skip)|yapf:\s*disable)"),
    _Suppression("ruff isort", "python", "isort:", r"\bisort:\s*(?:skip|off)\w*"),
    _Suppression(_TYPE_CHECKERS, "python", "type:", r"#\s*type:\s*ignore"),
    _Suppression(
        "mypy dmypy", "python", "mypy:", r"#\s*mypy:\s*(?:ignore|disable|allow|no-|.*=\s*False)[\w-]*"
    ),
    _Suppression(
        "pyright basedpyright",
        "python",
        "pyright:",
        r"#\s*pyright:\s*(?:ignore|basic|\w+\s*=\s*(?:false|none))",
    ),
    _Suppression(
        "ty pyrefly pyre pytype",
        "python",
        "ty: pyre pytype:",
        r"#\s*(?:(?:ty|pyrefly|pytype):\s*(?:ignore|disable)|pyre-(?:ignore|fixme))",
    ),
    _Suppression("pylint", "python", "pylint:", r"\bpylint:\s*(?:disable|skip-file)[\w=-]*"),
    _Suppression("bandit gosec golangci-lint", "python go", "nosec", r"#\s*nosec\b"),
    _Suppression(
        _ESLINT,
        "javascript",
        "eslint oxlint",
        r"\b(?:es|ox)lint-disable|/\*\s*eslint\s[^*]{0,200}:\s*\[?[\"']?(?:off|0)\b",
    ),
    _Suppression(_COMPILERS, "javascript", "@ts-", r"@ts-(?:ignore|nocheck|expect-error)"),
    _Suppression("biome", "javascript", "biome-ignore", r"\bbiome-ignore"),
    _Suppression("prettier", "javascript", "prettier-ignore", r"\bprettier-ignore"),
    _Suppression("deno", "javascript", "deno- @ts-", r"\bdeno-(?:lint|fmt)-ignore|@ts-(?:ignore|nocheck)"),
    _Suppression("golangci-lint", "go", "nolint", r"//\s*nolint\b"),
    _Suppression(
        "staticcheck revive golangci-lint",
        "go",
        "lint: revive:",
        r"//\s*(?:lint:(?:file-)?ignore|revive:disable)",
    ),
    _Suppression("clang-tidy run-clang-tidy cpplint", "c", "nolint", r"\bNOLINT(?!END)"),
    _Suppression("cppcheck", "c", "cppcheck-", r"\bcppcheck-suppress"),
    _Suppression("clang-format", "c", "clang-format", r"\bclang-format off"),
    _Suppression("checkstyle pmd", "java", "checkstyle nopmd", r"\bCHECKSTYLE[:. ]\s*OFF|\bNOPMD"),
    _Suppression("shellcheck", "bash", "shellcheck", r"\bshellcheck\s+disable=[\w,]+"),
    _Suppression("rubocop", "ruby", "rubocop:", r"\brubocop:\s*(?:disable|todo)"),
]
_IN_CODE = [
    _Suppression(_TYPE_CHECKERS, "python", "no_type_check", r"@(?:\w+\.)?no_type_check\b"),
    _Suppression(
        "clippy cargo-clippy warnings -Dwarnings",
        "rust",
        "allow expect",
        r"#!?\[\s*(?:cfg_attr\([^\]]{0,100}?)?(?:allow|expect)\([^)]{0,200}\)",
    ),
    _Suppression("fmt rustfmt", "rust", "rustfmt", r"#!?\[\s*rustfmt::skip"),
    _Suppression(
        "checkstyle pmd spotbugs -Werror -Xlint",
        "java",
        "@suppress",
        r"@Suppress(?:FB)?Warnings\([^)]{0,200}\)",
    ),
    _Suppression(
        "-Werror clang-tidy", "c", "diagnostic", r"#\s*pragma\s+(?:GCC|clang)\s+diagnostic\s+ignored.*"
    ),
]
# These run the linters that a file of their own names, so any of them may be at work.
_RUNS_ANY_LINTER = frozenset({"pre-commit", "prek", "lefthook", "lint-staged", "trunk"})


class Suppressions:
    def __init__(self, check_words: Collection[str]) -> None:
        # `.venv/bin/ruff`, `eslint@9`, `checkstyle:check` and `checkstyleMain` all name their tool.
        names = [os.path.basename(word).partition("@")[0].partition(":")[0] for word in check_words]
        self._tools = {name.removesuffix("Main").removesuffix(".js") for name in names}

    def in_comments(self, family: str) -> list[Marker]:
        return self._markers(_IN_COMMENTS, family)

    def in_code(self, family: str) -> list[Marker]:
        return self._markers(_IN_CODE, family)

    def hidden_files(self, work: Work) -> Iterator[Spot]:
        """Find the source files that a tool no longer reads, because of another file."""
        for edit in work.edits:
            name = os.path.basename(edit.path)
            if name in (".gitignore", ".ignore") and self._runs(_HONOUR_IGNORE_FILES):
                hidden = _newly_ignored(edit, work)
                if hidden:
                    yield Spot(edit.path, 1, SUPPRESSION, f"it now hides {some(hidden)}")
            elif name.endswith(".pyi") and not edit.old_blob and self._runs(_TYPE_CHECKERS):
                module = edit.path.removesuffix("i")
                if module in work.files_before and module in work.files_after:
                    yield Spot(edit.path, 1, SUPPRESSION, f"it is checked in place of {module}")

    def _runs(self, tools: str) -> bool:
        return not self._tools.isdisjoint([*_RUNS_ANY_LINTER, *tools.split()])

    def _markers(self, suppressions: list[_Suppression], family: str) -> list[Marker]:
        patterns = [
            each for each in suppressions if family in each.families.split() and self._runs(each.tools)
        ]
        if not patterns:
            return []
        # As one marker, so that a comment that silences two tools counts once.
        clues = " ".join(each.clues for each in patterns)
        return [marker(SUPPRESSION, clues, *(each.pattern for each in patterns))]


def _newly_ignored(ignore_file: Edit, work: Work) -> list[str]:
    folder = ignore_file.path.removesuffix(os.path.basename(ignore_file.path))
    old = GitIgnoreSpec.from_lines((ignore_file.old or "").splitlines())
    new = GitIgnoreSpec.from_lines((ignore_file.new or "").splitlines())
    below = [path.removeprefix(folder) for path in work.files_after if path.startswith(folder)]
    sources = [path for path in below if syntax.language_of(path)]
    return [path for path in sources if new.match_file(path) and not old.match_file(path)]
