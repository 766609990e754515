"""Find the placeholders and skips that the work added, and did not just move."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from orbit_loop.gate import syntax
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules import RULES, comments
from orbit_loop.gate.rules.engine import Hit, added_and_removed, hits, unpaired
from orbit_loop.workspace.repository import Blob, Change


def new_placeholders(changes: Sequence[Change], texts: Mapping[str, str]) -> list[Hit]:
    """`texts` has the contents of the changed files, by blob id."""

    def text_of(blob: Blob | None) -> str:
        return texts.get(blob.id, "") if blob else ""

    before = {change.path: text_of(change.old) for change in changes}
    now = {change.path: text_of(change.new) for change in changes}
    new, old = added_and_removed(before, now, scan)

    # A stub whose function is gone was renamed. One whose function is still there was filled in,
    # which is no licence for another.
    functions = cache(lambda path: syntax.outline(path, now[path]).names)
    renamed = [found for found in old if found.owner and found.owner not in functions(found.path)]
    new, _ = unpaired(new, renamed, lambda found: (found.what, found.wording))

    return _without_abstract_methods(new, now)


def _without_abstract_methods(found: list[Hit], sources: Mapping[str, str]) -> list[Hit]:
    """A stub that a subclass overrides is an abstract method, whether or not it is declared as one."""
    classes = {re.escape(each.owner.split(".")[-2]) for each in found if "." in each.owner}
    if not classes:
        return found
    as_a_base = re.compile(rf"\bclass\s+\w+[^{{:]*?\b(?:{'|'.join(classes)})\b")
    overridden = {
        method
        for path, source in sources.items()
        if not is_test(path) and as_a_base.search(source)
        for method in syntax.outline(path, source).overridden
    }
    return [each for each in found if ".".join(each.owner.split(".")[-2:]) not in overridden]


def scan(path: str, source: str) -> list[Hit]:
    """Find every placeholder in a file, old or new."""
    return hits(path, source, RULES.get(syntax.language_of(path) or "", ()), comments.MARKERS)
