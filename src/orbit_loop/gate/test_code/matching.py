"""Match the test code before the work with the test code after it."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.test_code.definitions import CodePart, Definition
from orbit_loop.gate.test_code.expressions import names_in, word_of
from orbit_loop.gate.test_code.sources import SourceFile, source_file
from orbit_loop.gate.test_code.tables import only_gains_rows
from orbit_loop.gate.work import Edit, Spot, Work

_COLLECTED_FILE = re.compile(r"test_.*\.py|.*_test\.(py|go)|.*\.(test|spec)\.\w+")
# How many definitions of one name are tried as the new version of an old one.
_MAX_NAMESAKES = 20


class Located(NamedTuple):
    source: SourceFile
    definition: Definition

    def spot(self, what: str) -> Spot:
        return Spot(self.source.path, self.definition.line, what, self.definition.name)


def holds_test_code(edit: Edit) -> bool:
    language = syntax.language_of(edit.path)
    if language == "rust" and not paths.is_test(edit.path):
        return "test" in (edit.old or "") or "test" in (edit.new or "")
    return bool(language) and paths.is_test(edit.path)


class Matching:
    def __init__(self, work: Work) -> None:
        self.spots: list[Spot] = []  # the old definitions that were changed or removed
        self.edited: list[Located] = []  # the new versions of those that were changed or gained rows
        self._unmatched: dict[Definition, SourceFile] = {}
        lost = []
        self.files: list[tuple[SourceFile, SourceFile]] = []  # each before and after
        for edit in work.edits:
            if holds_test_code(edit) and edit.old is not None and edit.new is not None:
                old, new = source_file(work, edit.path, edit.old), source_file(work, edit.path, edit.new)
                lost += self._match_in_file(old, new)
                self.files.append((old, new))
        self._match_moved(lost)

    @property
    def added(self) -> list[Located]:
        return [Located(source, definition) for definition, source in self._unmatched.items()]

    def _match_in_file(self, old: SourceFile, new: SourceFile) -> list[Located]:
        """Match definitions by their names, and return the old ones whose name is gone."""
        self._unmatched.update(dict.fromkeys(new.test_code, new))
        after = _by_name(new)
        lost = []
        for name, before in _by_name(old).items():
            before, namesakes = self._without_same(before, after.get(name, []))
            for definition in before:
                if not namesakes or definition.part is CodePart.STATEMENT:
                    lost.append(Located(old, definition))
                    continue
                grown = [n for n in namesakes[:_MAX_NAMESAKES] if only_gains_rows(definition, n, new)]
                successor = Located(new, (grown or namesakes)[0])
                namesakes.remove(successor.definition)
                self._take_as_edited(successor)
                if not grown and not _heads_tests(definition, old):
                    self.spots.append(successor.spot("changed"))
        return lost

    def _without_same(
        self, before: list[Definition], after: list[Definition]
    ) -> tuple[list[Definition], list[Definition]]:
        if len(before) == len(after) == 1 and before[0].is_same_as(after[0]):
            del self._unmatched[after[0]]
            return [], []
        if not after:
            return before, []
        by_shape = defaultdict(list)
        for definition in reversed(after):
            by_shape[definition.shape.key].append(definition)
        differing = []
        for definition in before:
            if by_shape[definition.shape.key]:
                del self._unmatched[by_shape[definition.shape.key].pop()]
            else:
                differing.append(definition)
        return differing, [definition for definition in after if definition in self._unmatched]

    def _take_as_edited(self, successor: Located) -> None:
        del self._unmatched[successor.definition]
        self.edited.append(successor)

    def _match_moved(self, lost: list[Located]) -> None:
        if not lost:
            return
        by_shape = defaultdict(list)
        for new in reversed(self.added):
            by_shape[_identity(new.definition)].append(new)
        still_lost = []
        for old in lost:
            copies = by_shape[_identity(old.definition)]
            if copies and _means_the_same(old, copies[-1]):
                # Helpers of several files may become one, but each test needs its own copy.
                self._unmatched.pop(copies[-1].definition, None)
                if old.definition.part is CodePart.TEST or len(copies) > 1:
                    copies.pop()
            else:
                still_lost.append(old)
        by_title = defaultdict(list)
        for new in reversed(self.added):
            by_title[_loose_name(new)].append(new)
        for old in still_lost:
            self._match_edited(old, by_title[_loose_name(old)])

    def _match_edited(self, old: Located, namesakes: list[Located]) -> None:
        for new in namesakes[-_MAX_NAMESAKES:]:
            if only_gains_rows(old.definition, new.definition, new.source) and _means_the_same(old, new):
                namesakes.remove(new)
                self._take_as_edited(new)
                return
        if namesakes:
            self._take_as_edited(namesakes.pop())
            if not _heads_tests(old.definition, old.source):
                self.spots.append(old.spot("changed"))
        elif old.definition.part is not CodePart.HEADER:  # its members speak for it
            self.spots.append(old.spot("removed"))


def _by_name(source: SourceFile) -> dict[Hashable, list[Definition]]:
    grouped: dict[Hashable, list[Definition]] = defaultdict(list)
    for definition in source.test_code:
        grouped[definition.part, definition.name].append(definition)
    return grouped


def _heads_tests(definition: Definition, source: SourceFile) -> bool:
    """The header of a class is part of each of its tests, and they are reported in its place."""
    return (
        definition.part is CodePart.HEADER
        and (*definition.nesting.titles, definition.title) in source.tests_under
    )


def _identity(definition: Definition) -> Hashable:
    return definition.part, definition.shape.key


def _loose_name(located: Located) -> Hashable:
    if located.definition.part is CodePart.STATEMENT:
        return located.source.path, located.definition.nesting.titles, located.definition.title[:6]
    return located.definition.part, located.definition.title


def _means_the_same(old: Located, new: Located) -> bool:
    """A test that moved must still be collected, and find the same helpers under the names that it uses."""
    if old.definition.part is not CodePart.TEST:
        return True
    if _is_collected(old.source.path) and not _is_collected(new.source.path):
        return False
    if old.source.path == new.source.path:
        return True
    for name in map(word_of, names_in(old.definition.nodes)):
        before = old.source.helpers.get(name, [])[:_MAX_NAMESAKES]
        after = new.source.helpers.get(name, [])[:_MAX_NAMESAKES]
        if before and after and not any(only_gains_rows(a, b, new.source) for a in before for b in after):
            return False
    return True


def _is_collected(path: str) -> bool:
    return bool(_COLLECTED_FILE.fullmatch(os.path.basename(path)))
