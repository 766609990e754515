"""Follow a test's assertions through its variables, fixtures and helpers to the names that they rest on."""

import builtins
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.test_code.assertions import Assertion, Claim
from orbit_loop.gate.test_code.definitions import Definition, Part
from orbit_loop.gate.test_code.expressions import names_in, word_of
from orbit_loop.gate.test_code.facts import Facts
from orbit_loop.gate.test_code.matching import Located
from orbit_loop.gate.test_code.sources import SourceFile, module_name, source_file
from orbit_loop.gate.work import Work

BUILT_IN = frozenset(dir(builtins)) | frozenset(
    """self this cls pytest t nil undefined console log Object Array String Number Boolean JSON Math Promise
    length Some Ok vec println fmt Println Printf Log Logf Parallel Helper Run System out end plan done
    require import sleep""".split()
)
_SET_UP = re.compile(r"(?i)(\w+\.)?(set_?up|before|init|TestMain)")
_MAX_SUPPORT_FILES = 50
_MAX_NAMESAKES = 8
_MAX_HELPERS = 200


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
        return [found for scope in scopes for found in self._set_up[test.source][scope][:_MAX_HELPERS]]

    def _reaches_an_assertion(self, helper: Located) -> bool:
        reached = [helper]
        for located in reached:
            facts = self.facts(located.definition)
            for assertion in facts.assertions:
                if assertion.claim is not Claim.NOTHING and assertion.names:
                    return True
            for word in {call.word for call in facts.calls}:
                reached += [inner for inner in self.named(word, located) if inner not in reached]
            if len(reached) > _MAX_HELPERS:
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
            if definition.part is Part.IMPORT or definition.text.startswith("mod "):
                for word in re.findall(r"[\w-]+", definition.text):
                    found += self._test_files.get(word, [])[:_MAX_NAMESAKES]
        if source.language in ("go", "java"):
            found += self._test_files.get(f"{posixpath.dirname(source.path)}/", [])
        return [path for path in dict.fromkeys(found) if path != source.path][:_MAX_SUPPORT_FILES]


def _runs_first(definition: Definition) -> bool:
    if definition.part is Part.HELPER:
        return bool(_SET_UP.match(definition.title) or re.search("@Before|autouse", definition.text[:100]))
    return definition.part is Part.STATEMENT


class Trace:
    """What one test asserts on."""

    def __init__(self, test: Located, helpers: Helpers) -> None:
        self.test = test
        self.facts = helpers.facts(test.definition)
        self._helpers = helpers
        self._around = [self.facts, *map(helpers.facts, helpers.set_up_for(test))]

    @cached_property
    def assertions(self) -> list[Assertion]:
        """Those that can fail. A call of a helper that asserts is one, on the helper and its arguments."""
        found = [assertion for assertion in self.facts.assertions if self._can_fail(assertion)]
        for call in self.facts.calls:
            if any(map(self._helpers.asserts, self._helpers.named(call.word, self.test))):
                found.append(Assertion(Claim.VALUE, names_in([call.node])))
        for name in self._inputs:
            if any(map(self._helpers.asserts, self._helpers.named(name, self.test))):
                found.append(Assertion(Claim.VALUE, {name}))
        return found

    @cached_property
    def mocked(self) -> set[str]:
        """The names that stand for a mock in this test."""
        fixtures = [found for name in self._inputs for found in self._helpers.named(name, self.test)]
        around = [*self._around, *[self._helpers.facts(fixture.definition) for fixture in fixtures]]
        mocked = {name for facts in around for name in facts.mocked}
        for call in self.facts.calls:
            for word in (call.word, *re.findall(r"^\w+", call.node.text()[:80])):
                if not mocked.isdisjoint(self._imported(word)):
                    mocked.add(call.word)
        return mocked

    def origins(self, names: Iterable[str]) -> set[str]:
        """Return the names from outside the test code on which `names` depend, and what is called on the way."""
        origins = set()
        seen = set(names)
        pending = list(seen)
        visited: set[Definition] = set()
        while pending:
            name = pending.pop()
            further = {source for facts in self._around for source in facts.sources.get(name, ())}
            is_local = name in self.facts.defined or name.startswith("<guard")
            helpers = [] if is_local or name.endswith("()") else self._helpers.named(name, self.test)
            if is_local or further or helpers or name not in self.test.source.imports:
                for facts in self._around:
                    further.update(facts.sources.get(f"{name}<effects>", ()))
            for helper in helpers:
                if helper.definition not in visited and len(visited) < _MAX_HELPERS:
                    visited.add(helper.definition)
                    further |= self._used_by(helper)
            is_hidden = not name.startswith(".") and any(
                helper.source is self.test.source for helper in helpers
            )
            if name and not is_local and not is_hidden:
                origins |= {name, *self._imported(name)}
            pending += further - seen
            seen |= further
        return origins

    @property
    def _inputs(self) -> list[str]:
        """The fixtures that a Python test takes, or the function that a JavaScript test is given by name."""
        node = self.test.definition.nodes[-1]
        if self.test.source.language == "python":
            return list(names_in((node.field("definition") or node).field_children("parameters")))
        return re.findall(r",\s*(\w+)\s*\);?$", node.text()[-80:])

    def _imported(self, name: str) -> set[str]:
        return self.facts.imports.get(name) or self.test.source.imports.get(name, set())

    def _used_by(self, helper: Located) -> set[str]:
        definition = helper.definition
        used = names_in(definition.nodes) - self._helpers.facts(definition).defined
        return used | {origin for name in used for origin in helper.source.imports.get(name, ())}

    def _can_fail(self, assertion: Assertion) -> bool:
        if assertion.claim is Claim.NOTHING:
            return False
        own = [
            found
            for found in self._helpers.named(assertion.helper, self.test)
            if found.source is self.test.source
        ]
        if own and all(_is_a_function(found.definition) for found in own):
            return False  # the call counts if the helper asserts
        direct = {word_of(name) for name in assertion.names if not name.startswith("<guard")}
        if any(self._imported(word) for word in direct):
            return True
        return any(word_of(name) not in BUILT_IN for name in self.origins(assertion.names))


def _is_a_function(definition: Definition) -> bool:
    return "function" in definition.nodes[-1].kind()
