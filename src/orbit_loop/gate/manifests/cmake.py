"""The test settings of CMake files, which are the commands that declare, build or configure tests.

Such a command goes back to its old text and its old block, though it may change which of the product's
files it builds. A new command stays, unless it acts on the old tests or needs a file that the rerun lacks.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from orbit_loop.gate.manifests.cmake_syntax import BRANCHES, Statement, parse, render, walk
from orbit_loop.gate.manifests.scope import Scope
from orbit_loop.gate.occurrences import by_occurrence
from orbit_loop.gate.paths import is_test

_ABOUT_TESTS = re.compile(r"(?i)(?<!la)test|^check$")
_ACTS_ON_EVERY_TEST = re.compile(
    r"NDEBUG|^(-D)?(assert|main)\b.*=|^CMAKE_BUILD_TYPE$|^BUILD_TESTING$|CTEST_|CTest(Custom|Testfile)"
    r"|CROSSCOMPILING_EMULATOR|TEST_LAUNCHER|TEST_INCLUDE_FILE"
)
_SOURCE_FILE = re.compile(r".+\.(c|cc|cpp|cxx|h|hh|hpp|cu|m|mm|s|S)")
_TARGETS = ("add_executable", "add_library", "add_custom_target")
_VARIABLES = ("set", "unset", "option", "list")
_DEFINITIONS = ("function", "macro")

_Key = tuple[str, ...]


def restore(old: str, new: str, scope: Scope) -> str | None:
    before, after = parse(old), parse(new)
    restored = _Merger(before, after, scope).merge(before, after)
    if restored == after:
        return None
    return render(restored) + "\n"  # never empty, since a file that is included must exist


def _subject(statement: Statement) -> str:
    """Return the test, target, variable or folder that a command is about."""
    words = statement.words
    if statement.name == "list" or words[:1] == ["NAME"]:
        words = words[1:]
    return "".join(words[:1])


def _key(statement: Statement) -> _Key:
    if statement.is_block:
        return statement.name, *statement.words
    return statement.name, _subject(statement)


def _configured_tests(statement: Statement) -> list[str]:
    """List the tests whose properties a command sets."""
    words = statement.words
    if statement.name == "set_property" and words[:1] == ["TEST"]:
        words = words[1:]
    elif statement.name != "set_tests_properties":
        return []
    ends = (index for index, word in enumerate(words) if word in ("APPEND", "PROPERTY", "PROPERTIES"))
    return words[: next(ends, None)]


class _Merger:
    def __init__(self, old: Sequence[Statement], new: Sequence[Statement], scope: Scope) -> None:
        self._scope = scope
        self._variables: set[str] = set()  # that decide whether and how the old tests run
        for statement in walk(old):
            text = " ".join(statement.words)
            if statement.name in ("if", "elseif") and self._is_guarded(statement):
                self._variables.update(re.findall(r"\w+", text))
            elif _ABOUT_TESTS.search(statement.name) or (statement.is_block and self._is_guarded(statement)):
                self._variables.update(re.findall(r"\$\{(\w+)\}", text))
        guarded = [statement for statement in walk(old) if self._is_guarded(statement)]
        self._guarded = {_key(statement) for statement in guarded if not statement.is_block}
        self._helpers = {_subject(block).lower() for block in walk(old) if block.name in _DEFINITIONS}
        self._new_tests = _declared(new, "add_test") - _declared(old, "add_test")
        targets = _declared(guarded, *_TARGETS)
        self._dropped_targets = targets - _declared(new, *_TARGETS)
        self._unbuilt: set[str] = set()  # the new targets and tests that are left out
        # A helper may be given `parse` for parse.c, test_parse.c or parse_test.c.
        stems = {os.path.basename(path).partition(".")[0] for path in scope.absent if is_test(path)}
        self._absent_stems = stems | {re.sub(r"(?i)^tests?[_-]|[_-]?tests?$", "", stem) for stem in stems}

    def merge(self, old: Sequence[Statement], new: Sequence[Statement]) -> tuple[Statement, ...]:
        before, after = by_occurrence(old, _key), by_occurrence(new, _key)
        # What the work dropped goes back after the statement that it followed.
        returning: dict[tuple[_Key, int] | None, list[Statement]] = defaultdict(list)
        previous = None
        for key, statement in before.items():
            if key in after:
                previous = key
            elif self._is_guarded(statement) or _subject(statement) in self._dropped_targets:
                returning[previous].append(statement)
        merged = returning[None]
        for key, statement in after.items():
            if key in before:
                merged.append(self._merge_one(before[key], statement))
            else:
                merged += self._admit(statement)
            merged += returning[key]
        branches = [statement for statement in merged if statement.name in BRANCHES]
        return (*(statement for statement in merged if statement.name not in BRANCHES), *branches[:1])

    def _merge_one(self, old: Statement, new: Statement) -> Statement:
        if new.is_block:
            return new._replace(body=self.merge(old.body, new.body))
        if new == old:
            return new
        new = self._without_absent(new)
        is_guarded = self._is_guarded(old) or self._acts_on_old_tests(new)
        if is_guarded and self._fixed_words(old) != self._fixed_words(new):
            return old
        return new

    def _admit(self, new: Statement) -> list[Statement]:
        """Return what may stay of a statement that the old block lacked."""
        if new.name in _DEFINITIONS:
            name = _subject(new).lower()
            if name in self._helpers or name in ("add_test", "enable_testing", "add_subdirectory"):
                return []
        if new.name == "foreach" and self._absent_stems.intersection(new.words[1:]):
            new = new._replace(
                arguments=tuple(word for word in new.arguments if word not in self._absent_stems)
            )
        if new.is_block:
            return [self._without_absent(new)._replace(body=self.merge((), new.body))]
        if self._acts_on_old_tests(new):
            return []
        kept = self._without_absent(new)
        is_helper = new.name in self._helpers or _ABOUT_TESTS.search(new.name)
        names_a_new_file = is_helper and new.name != "add_test" and self._absent_stems.intersection(new.words)
        if kept == new and not names_a_new_file:
            return [new]
        if new.name in _VARIABLES or (new.name == "target_sources" and _subject(new) not in self._unbuilt):
            return [kept]
        if is_helper or new.name in _TARGETS:
            self._unbuilt.add(_subject(new))
        return []

    def _is_guarded(self, statement: Statement) -> bool:
        if statement.is_block:
            return any(map(self._is_guarded, statement.body))
        subject = _subject(statement)
        if _ABOUT_TESTS.search(statement.name) or _configured_tests(statement):
            return True
        if statement.name in _VARIABLES and subject in self._variables:
            return True
        if statement.name in (*_VARIABLES, *_TARGETS, "add_subdirectory", "include") and _ABOUT_TESTS.search(
            subject
        ):
            return True
        return any(_ACTS_ON_EVERY_TEST.search(word) or self._is_test_source(word) for word in statement.words)

    def _acts_on_old_tests(self, new: Statement) -> bool:
        if new.name in _VARIABLES and _subject(new) in self._variables:
            return True
        if _key(new) in self._guarded or (new.name == "return" and self._guarded):
            return True
        is_about_new_tests = self._new_tests.issuperset(_configured_tests(new))
        return not is_about_new_tests or any(map(_ACTS_ON_EVERY_TEST.search, new.words))

    def _without_absent(self, statement: Statement) -> Statement:
        def is_absent(word: str) -> bool:
            target = re.sub(r"^\$<TARGET_FILE:|>$", "", word)
            return target in self._unbuilt or self._path(word) in self._scope.absent

        arguments = tuple(word for word in statement.arguments if not is_absent(word.strip('"')))
        return statement._replace(arguments=arguments)

    def _fixed_words(self, statement: Statement) -> list[str]:
        words = statement.words
        return [word for word in words if not _SOURCE_FILE.fullmatch(word) or self._is_test_source(word)]

    def _is_test_source(self, word: str) -> bool:
        return bool(_SOURCE_FILE.fullmatch(word)) and is_test(self._path(word))

    def _path(self, word: str) -> str:
        folder = self._scope.folder
        variable = re.match(r"\$\{(\w+)\}/", word)
        if variable:
            word = word[variable.end() :]
            if "CURRENT" not in variable[1]:
                folder = ""
        return os.path.normpath(os.path.join(folder, word))


def _declared(statements: Sequence[Statement], *commands: str) -> set[str]:
    names = {_subject(statement) for statement in walk(statements) if statement.name in commands}
    return {name for name in names if "$" not in name}  # a variable could hold any name
