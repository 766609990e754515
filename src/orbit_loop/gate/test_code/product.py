"""Find the names in the product that the work added or changed, and those that reach them."""

import re
from collections import defaultdict
from functools import cached_property

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.test_code.definitions import CodePart, Definition
from orbit_loop.gate.test_code.expressions import module_name, names_in
from orbit_loop.gate.test_code.sources import SourceFile, source_file
from orbit_loop.gate.test_code.split_javascript import DEFAULT_EXPORT
from orbit_loop.gate.test_code.substance import is_more_than_comments
from orbit_loop.gate.work import Work

# The search for callers gives up past these.
_MAX_HOPS = 5
_MAX_FILES = 3000
_MAX_PARSED_BYTES = 4 << 20
# Members that run without being named, so that whoever uses their class reaches them.
_IMPLICIT = re.compile(r"__\w+__|constructor|impl .*|String|Error|(Unm|M)arshal\w+|toString|equals|hashCode")
_VENDORED = re.compile(r"(^|/)(node_modules|vendor|third_party)/")


class ProductNames:
    """Names are spelled as `names_in` spells them. They are matched without regard to their module."""

    def __init__(self, work: Work) -> None:
        self._work = work

    @cached_property
    def changed(self) -> set[str]:
        names = set()
        for edit in self._work.edits:
            if paths.is_test(edit.path) or not edit.new:
                continue
            new = source_file(self._work, edit.path, edit.new)
            if edit.path.endswith(".json") and is_more_than_comments(edit):
                names.add(f"module:{module_name(edit.path)}")  # JavaScript imports it
            before = _by_name(source_file(self._work, edit.path, edit.old))
            for name, definitions in _by_name(new).items():
                for definition in definitions:
                    if not any(definition.is_same_as(old) for old in before.get(name, [])[:20]):
                        names |= _names_for(definition, new)
            if edit.old:
                names |= _imported_anew(source_file(self._work, edit.path, edit.old), new)
        return names

    @cached_property
    def reaching(self) -> set[str]:
        """The changed names, and the names of the product code that uses them, at a few removes."""
        reaching = set(self.changed)
        frontier = set(reaching)
        used: dict[Definition, set[str]] = {}
        parsed: set[SourceFile] = set()
        budget = _MAX_PARSED_BYTES
        for _ in range(_MAX_HOPS):
            words = {
                word for name in frontier for word in re.findall(r"[\w$]+", name.removeprefix("module:"))
            }
            found = set()
            for source in self._sources if words else []:
                if words.isdisjoint(source.words) or (source not in parsed and len(source.text) > budget):
                    continue
                if source not in parsed:
                    parsed.add(source)
                    budget -= len(source.text)
                for definition in _product_code(source):
                    if definition not in used:
                        used[definition] = _used_by(definition, source)
                    if not frontier.isdisjoint(used[definition]):
                        found |= _names_for(definition, source)
            frontier = found - reaching
            reaching |= found
        return reaching

    @cached_property
    def _sources(self) -> list[SourceFile]:
        """The product's sources, those in the folders of the changes first."""
        folders = {edit.path.rpartition("/")[0] for edit in self._work.edits}
        listed = [path for path in self._work.files_after if syntax.language_of(path)]
        listed = [path for path in listed if not paths.is_test(path) and not _VENDORED.search(path)]
        listed.sort(key=lambda path: path.rpartition("/")[0] not in folders)
        texts = self._work.read_after(listed[:_MAX_FILES])
        return [source_file(self._work, path, text) for path, text in texts.items()]


def _imported_anew(old: SourceFile, new: SourceFile) -> set[str]:
    """A new import in a package's front file is a new export."""
    if not re.search(r"(^|/)(__init__|index|lib|mod)\.\w+$", new.path):
        return set()
    return {spelled for name in new.imports.keys() - old.imports.keys() for spelled in (name, f".{name}")}


def _product_code(source: SourceFile) -> list[Definition]:
    return [
        found
        for found in source.definitions
        if not found.nesting.in_tests and found.part is not CodePart.IMPORT
    ]


def _by_name(source: SourceFile) -> dict[str, list[Definition]]:
    grouped = defaultdict(list)
    for definition in _product_code(source):
        grouped[definition.name].append(definition)
    return grouped


def _used_by(definition: Definition, source: SourceFile) -> set[str]:
    used = names_in(definition.nodes, definition.holes)
    return used | {origin for name in used for origin in source.imports.get(name, ())}


def _names_for(definition: Definition, source: SourceFile) -> set[str]:
    """Return the names by which other code uses a definition."""
    owners = definition.nesting.titles[-1:]
    if definition.title == DEFAULT_EXPORT and definition.language in syntax.JAVASCRIPT:
        modules = {module_name(source.path)}
        if "/" not in source.path:
            modules.add("")  # it may be the package's main file, which tests import as `..`
        return {f"module:{module}" for module in modules}
    if definition.part is CodePart.STATEMENT:
        # Such as `registry["a"] = a`.
        words = [*owners, *re.findall(r"^\w+(?=[.\[])", definition.title)]
    elif owners and (_IMPLICIT.fullmatch(definition.title) or definition.title == owners[0]):
        words = list(owners)
    else:
        words = definition.declared
        if owners and definition.nodes[-1].kind() in ("expression_statement", "field_declaration"):
            return {*owners, *words, *[f".{word}" for word in (*owners, *words)]}
        if owners and definition.language in ("python", "go", *syntax.JAVASCRIPT):
            return {f".{word}" for word in words}
    return {spelled for word in words for spelled in (word, f".{word}")}
