"""Find the helpers, fixtures and hooks that a test relies on."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.test_code.assertions import Claim
from orbit_loop.gate.test_code.definitions import CodePart, Definition
from orbit_loop.gate.test_code.expressions import module_name, names_in, word_of
from orbit_loop.gate.test_code.facts import Facts
from orbit_loop.gate.test_code.matching import Located
from orbit_loop.gate.test_code.sources import SourceFile, source_file
from orbit_loop.gate.work import Work

_SET_UP = re.compile(r"(?i)(\w+\.)?(set_?up|before|init|TestMain)")
_MAX_SUPPORT_FILES = 50
_MAX_NAMESAKES = 8
MAX_HELPERS = 200


class Helpers:
    """The test code that tests can call: in their own file, in conftest.py, and in what they import."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._facts: dict[Definition, Facts] = {}
        self._support: dict[str, list[SourceFile]] = {}
        self._texts: dict[str, str] = {}
        self._asserting: dict[Definition, bool] = {}
        self._set_up: dict[SourceFile, dict[tuple[str, ...], list[Definition]]] = {}

    def facts(self, definition: Definition) -> Facts:
        if definition not in self._facts:
            self._facts[definition] = Facts(definition)
        return self._facts[definition]

    def named(self, name: str, user: Located) -> list[Located]:
        word = word_of(name)
        for source in (user.source, *self._support_of(user.source)):
            if source is not user.source and word not in source.words:
                continue
            found = source.helpers.get(word, [])
            if len(found) > 1:
                titles = user.definition.nesting.titles
                found = [near for near in found if near.nesting.titles == titles] or found
            if found:
                return [Located(source, definition) for definition in found[:_MAX_NAMESAKES]]
        return []

    def asserts(self, helper: Located) -> bool:
        """Whether a helper asserts anything, itself or through others."""
        if helper.definition not in self._asserting:
            self._asserting[helper.definition] = self._reaches_an_assertion(helper)
        return self._asserting[helper.definition]

    def set_up_for(self, test: Located) -> list[Definition]:
        """Return what runs before a test without being named: hooks, and the statements around it."""
        if test.source not in self._set_up:
            self._set_up[test.source] = defaultdict(list)
            for definition in test.source.test_code:
                if _runs_first(definition):
                    self._set_up[test.source][definition.nesting.titles].append(definition)
        titles = test.definition.nesting.titles
        scopes = [titles[:length] for length in range(len(titles) + 1)]
        for header in test.definition.nesting.conditions:
            if header.language in ("python", "java"):  # the hooks of its base classes
                bases = [
                    base
                    for field in ("superclasses", "superclass")
                    for base in header.nodes[-1].field_children(field)
                ]
                scopes += [(base,) for base in names_in(bases)]
        return [found for scope in scopes for found in self._set_up[test.source][scope][:MAX_HELPERS]]

    def _reaches_an_assertion(self, helper: Located) -> bool:
        reached = [helper]
        for located in reached:
            facts = self.facts(located.definition)
            for assertion in facts.assertions:
                if assertion.claim is not Claim.NOTHING and assertion.names:
                    return True
            for word in {call.word for call in facts.calls}:
                reached += [inner for inner in self.named(word, located) if inner not in reached]
            if len(reached) > MAX_HELPERS:
                return True
        return False

    @cached_property
    def _test_files(self) -> dict[str, list[str]]:
        """The paths of the test sources, by their folder with a slash and by their module's name."""
        files = defaultdict(list)
        for path in self._work.files_after:
            if syntax.language_of(path) and paths.is_test(path):
                files[f"{posixpath.dirname(path)}/"].append(path)
                files[module_name(path)].append(path)
        return dict(files)

    def _support_of(self, source: SourceFile) -> list[SourceFile]:
        if source.path not in self._support:
            wanted = self._support_paths(source)
            unread = [path for path in wanted if path not in self._texts]
            if unread:
                self._texts |= dict.fromkeys(unread, "") | self._work.read_after(unread)
            self._support[source.path] = [source_file(self._work, path, self._texts[path]) for path in wanted]
        return self._support[source.path]

    def _support_paths(self, source: SourceFile) -> list[str]:
        found = []
        if source.language == "python":
            for path in self._test_files.get("conftest", []):
                if source.path.startswith(path.removesuffix("conftest.py")):
                    found.append(path)
            found.sort(key=len, reverse=True)
        for definition in source.definitions:
            if definition.part is CodePart.IMPORT or definition.text.startswith("mod "):
                for word in re.findall(r"[\w-]+", definition.text):
                    found += self._test_files.get(word, [])[:_MAX_NAMESAKES]
        if source.language in ("go", "java"):
            found += self._test_files.get(f"{posixpath.dirname(source.path)}/", [])
        return [path for path in dict.fromkeys(found) if path != source.path][:_MAX_SUPPORT_FILES]


def _runs_first(definition: Definition) -> bool:
    if definition.part is CodePart.HELPER:
        return bool(_SET_UP.match(definition.title) or re.search("@Before|autouse", definition.text[:100]))
    return definition.part is CodePart.STATEMENT
