"""Find the tests and helpers that are still there, but have lost their name to a new definition."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from orbit_loop.gate.test_code.definitions import CodePart, Definition
from orbit_loop.gate.test_code.expressions import names_in
from orbit_loop.gate.test_code.facts import Facts
from orbit_loop.gate.test_code.matching import Located, Matching
from orbit_loop.gate.test_code.sources import SourceFile
from orbit_loop.gate.work import Spot


def hidden_definitions(matching: Matching) -> Iterator[Spot]:
    new_helpers = defaultdict(list)
    for source, definition in matching.added:
        if definition.part in (CodePart.HELPER, CodePart.HEADER):
            new_helpers[source].append(definition)
    for old, new in matching.files:
        yield from _defined_again(old, new)
        for helper in _overriding(old, new_helpers[new]):
            yield Located(new, helper).spot("changed")


def _defined_again(old: SourceFile, new: SourceFile) -> Iterator[Spot]:
    before = _bindings(old)
    hidden = {name for name, count in _bindings(new).items() if 0 < before[name] < count}
    for definition in old.test_code:
        name = (*definition.nesting.titles, *definition.title.split("."))
        is_hidden = any(name[:length] in hidden for length in range(1, len(name) + 1))
        if is_hidden and definition.part in (CodePart.TEST, CodePart.HELPER):
            yield Located(old, definition).spot("changed")


def _bindings(source: SourceFile) -> Counter[tuple[str, ...]]:
    binders = [definition for definition in source.test_code if definition.binds]
    return Counter((*binder.nesting.titles, *binder.binds.split(".")) for binder in binders)


def _overriding(old: SourceFile, helpers: list[Definition]) -> Iterator[Definition]:
    """An old test that uses a new helper's name meant something else by it: an import, or an outer helper."""
    used: dict[tuple[str, ...], set[str]] = {}
    for helper in helpers:
        titles = helper.nesting.titles
        is_overload = any(other.name == helper.name for other in old.helpers.get(helper.title, []))
        if helper.title not in old.words or is_overload:
            continue
        if titles not in used:
            used[titles] = {name for test in old.tests_under.get(titles, []) for name in _outside_names(test)}
        if _spelling(helper) in used[titles]:
            yield helper


def _spelling(helper: Definition) -> str:
    if helper.language != "python":
        return helper.title
    if "fixture" in helper.text.partition("def ")[0]:
        return f"fixture {helper.title}"
    if helper.nesting.titles:
        return f"self.{helper.title}"
    return helper.title


def _outside_names(test: Definition) -> set[str]:
    facts = Facts(test)
    names = names_in(test.nodes, test.holes)
    members = {f"self{name}" for name in names if name.startswith(".") and f"self{name}" in test.text}
    fixtures = {f"fixture {name}" for name in facts.parameters}
    return (names - facts.sources.keys()) | members | fixtures
