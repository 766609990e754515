"""Find the existing tests that the work changed or removed."""

import os
from collections import Counter

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.test_code.data_files import changed_data, is_data
from orbit_loop.gate.test_code.definitions import CodePart
from orbit_loop.gate.test_code.hiding import hidden_definitions
from orbit_loop.gate.test_code.matching import Matching, holds_test_code
from orbit_loop.gate.test_code.substance import is_more_than_comments
from orbit_loop.gate.work import Spot, Work


def changed_tests(work: Work) -> list[Spot]:
    """Return the tests, helpers and test data that are not as they were.

    A new layout, name or place is no change, nor are more rows in a table of cases.
    """
    by_name: dict[tuple[str, str], Spot] = {}
    matching = Matching(work)
    for spot in [*matching.spots, *hidden_definitions(matching), *_changed_files(work)]:
        by_name.setdefault((spot.path, spot.text), spot)
    return sorted(by_name.values())


def adds_tests(work: Work) -> bool:
    if any(new.definition.part is CodePart.TEST for new in Matching(work).added):
        return True
    removed = {edit.old_blob.id for edit in work.edits if edit.old_blob and not edit.new_blob}
    for edit in work.edits:
        is_new = edit.new_blob and not edit.old_blob and edit.new_blob.id not in removed
        if is_new and paths.is_test(edit.path) and is_data(edit.path) and is_more_than_comments(edit):
            return True
    return False


def _changed_files(work: Work) -> list[Spot]:
    """Report on the files that are not read as source: data, snapshots, links and what is too big."""
    arrivals = Counter(edit.new_blob.id for edit in work.edits if edit.new_blob and not edit.old_blob)
    spots: list[Spot] = []
    for edit in work.edits:
        is_source = syntax.language_of(edit.path) and edit.old is not None and edit.new is not None
        is_test = paths.is_test(edit.path) or holds_test_code(edit)
        if is_source or not edit.old_blob or not is_test or not is_data(edit.path):
            continue
        if edit.new_blob:
            if edit.new_blob.id != edit.old_blob.id:
                spots += changed_data(edit)
        elif arrivals[edit.old_blob.id]:
            arrivals[edit.old_blob.id] -= 1
        else:
            spots.append(Spot(edit.path, 1, "removed", os.path.basename(edit.path)))
    return spots
