"""Tell whether a test asserts on product code that the work changed."""

import re
from collections import defaultdict
from functools import cached_property

from orbit_loop.gate import syntax
from orbit_loop.gate.test_code.assertions import Claim
from orbit_loop.gate.test_code.definitions import CodePart, Definition
from orbit_loop.gate.test_code.expressions import names_in, word_of
from orbit_loop.gate.test_code.helpers import Helpers
from orbit_loop.gate.test_code.matching import Located, Matching, holds_test_code
from orbit_loop.gate.test_code.product import ProductNames
from orbit_loop.gate.test_code.sources import SourceFile, source_file
from orbit_loop.gate.test_code.tracing import BUILT_IN, MAX_TRACED, Trace
from orbit_loop.gate.work import Work

# Calls that look at a name without running what it stands for.
_INSPECTING = re.compile(r"(is[a-zA-Z]*(function|class|module|method)|signature|import_module|getdoc)\(\)")


# The subject of such a test is its whole body.
_EXPECTS_A_PANIC = re.compile(r"should_panic|recover\(\)|expected\s*=\s*\w+\.class")


class ChangedCode:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._helpers = Helpers(work)
        self._product = ProductNames(work)
        self._verdicts: dict[Definition, bool] = {}
        self._titles: dict[SourceFile, dict[str, list[Located]]] = {}
        self._read: dict[str, SourceFile] = {}

    def is_asserted(self) -> bool:
        """Whether any new or changed test asserts on the changed code."""
        return any(self._asserts(test) for tests in self._new_tests.values() for test in tests)

    def is_asserted_by(self, suite: str, name: str) -> bool:
        """`suite` and `name` are as a runner reports them. A suite that is no file stands for every file."""
        by_title = self._all_tests
        if suite in self._changed_files:
            by_title = self._tests_of(self._changed_files[suite])
        elif suite in self._work.files_after:
            by_title = self._tests_of(self._unchanged_file(suite))
        tests = _named(name, by_title)
        if not tests and suite in self._work.files_after:
            tests = self._new_tests.get(suite, [])
        elif not tests:
            return self._any_is_asserted
        if suite not in self._work.files_after:  # Java's suite is the class
            tests = [test for test in tests if _has_owner(test, suite)] or tests
        return any(self._asserts(test) for test in tests)

    @cached_property
    def _any_is_asserted(self) -> bool:
        return self.is_asserted()

    @cached_property
    def _changed_files(self) -> dict[str, SourceFile]:
        edits = [edit for edit in self._work.edits if holds_test_code(edit)]
        return {edit.path: source_file(self._work, edit.path, edit.new) for edit in edits}

    def _unchanged_file(self, path: str) -> SourceFile:
        if path not in self._read:
            self._read[path] = source_file(self._work, path, self._work.read_after([path]).get(path))
        return self._read[path]

    @cached_property
    def _all_tests(self) -> dict[str, list[Located]]:
        by_title: dict[str, list[Located]] = defaultdict(list)
        for source in self._changed_files.values():
            for title, tests in self._tests_of(source).items():
                by_title[title] += tests
        return dict(by_title)

    @cached_property
    def _new_tests(self) -> dict[str, list[Located]]:
        """By path. A script of bare assertions has statements in the place of tests."""
        matching = Matching(self._work)
        by_path = defaultdict(list)
        for located in (*matching.added, *matching.edited):
            if (
                located.definition.part in (CodePart.TEST, CodePart.STATEMENT)
                or located.definition.title == "main"
            ):
                by_path[located.source.path].append(located)
        return dict(by_path)

    def _tests_of(self, source: SourceFile) -> dict[str, list[Located]]:
        if source not in self._titles:
            by_title = defaultdict(list)
            for definition in source.test_code:
                if definition.part is CodePart.TEST:
                    by_title[definition.title].append(Located(source, definition))
            self._titles[source] = dict(by_title)
        return self._titles[source]

    def _asserts(self, test: Located) -> bool:
        if test.definition not in self._verdicts:
            subjects = _subjects(Trace(test, self._helpers))
            is_direct = not subjects.isdisjoint(self._product.changed)
            # Only a test that misses the changed names pays for reading the rest of the product.
            is_asserted = is_direct or (bool(subjects) and not subjects.isdisjoint(self._product.reaching))
            self._verdicts[test.definition] = is_asserted
        return self._verdicts[test.definition]


def _subjects(trace: Trace) -> set[str]:
    strong = [assertion for assertion in trace.assertions if assertion.claim is not Claim.PRESENCE]
    subjects = trace.origins(name for assertion in strong for name in assertion.names)
    for assertion in trace.assertions[:MAX_TRACED]:
        if assertion.claim is Claim.PRESENCE:
            origins = trace.origins(assertion.names)
            if any(map(_runs_code, origins)):
                subjects |= origins
    if trace.test.definition.detail or _EXPECTS_A_PANIC.search(trace.test.definition.text):
        subjects |= trace.origins(names_in(trace.test.definition.nodes))
    return {name for name in subjects if word_of(name) not in trace.mocked and name not in trace.mocked}


def _runs_code(name: str) -> bool:
    return name.endswith("()") and word_of(name) not in BUILT_IN and not _INSPECTING.fullmatch(name)


def _named(name: str, by_title: dict[str, list[Located]]) -> list[Located]:
    """Find the tests that a runner's name may mean, without its parameters and subtests."""
    steps = name.split(" > ")
    titles = [" > ".join(steps[start:]) for start in range(len(steps))]
    if not any(title in by_title for title in titles) and len(steps) == 1:
        steps = re.split(r"::|[./]", re.split(r"[\[( ]", name)[0])
        titles = [step for step in reversed(steps) if not _is_prose(by_title.get(step, []))]
    for title in titles:
        tests = by_title.get(title, [])
        if tests:
            return [test for test in tests if set(test.definition.nesting.titles) <= set(steps)] or tests
    return []


def _is_prose(tests: list[Located]) -> bool:
    """The first word of a JavaScript title is not the name of a test."""
    return any(test.source.language in syntax.JAVASCRIPT for test in tests)


def _has_owner(test: Located, suite: str) -> bool:
    return any(title in re.split(r"[.$]", suite) for title in test.definition.nesting.titles)
