"""Follow a test's assertions through its variables and helpers to the names that they rest on."""

import builtins
import re
from collections.abc import Iterable
from functools import cached_property

from orbit_loop.gate.test_code.assertions import Assertion, Claim
from orbit_loop.gate.test_code.definitions import Definition
from orbit_loop.gate.test_code.expressions import names_in, word_of
from orbit_loop.gate.test_code.helpers import MAX_HELPERS, Helpers
from orbit_loop.gate.test_code.matching import Located

BUILT_IN = frozenset(dir(builtins)) | frozenset(
    """self this cls pytest t nil undefined console log Object Array String Number Boolean JSON Math Promise
    length Some Ok vec println fmt Println Printf Log Logf Parallel Helper Run System out end plan done
    require import sleep""".split()
)
# How many assertions of one test are traced one by one.
MAX_TRACED = 200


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
        found = list(filter(self._can_fail, self.facts.assertions[:MAX_TRACED]))
        found += self.facts.assertions[MAX_TRACED:]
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
        """Return the outside names on which `names` depend, and what is called on the way."""
        origins = set()
        seen = set(names)
        pending = list(seen)
        visited: set[Definition] = set()
        while pending:
            name = pending.pop()
            further = {source for facts in self._around for source in facts.sources.get(name, ())}
            is_local = name in self.facts.defined or name.startswith("<guard")
            helpers = [] if is_local or name.endswith("()") else self._helpers.named(name, self.test)
            # A call is not taken to change an imported module or function, or every call would count.
            if (is_local or further or helpers) and name not in self.facts.scalars:
                for facts in self._around:
                    further.update(facts.effects.get(name, ()))
            for helper in helpers:
                if helper.definition not in visited and len(visited) < MAX_HELPERS:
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
            return list(self.facts.parameters)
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
