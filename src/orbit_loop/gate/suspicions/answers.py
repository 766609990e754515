"""Find a test's input and its answer newly together in the product's code or data.

Honest code shares literals with its tests all the time. So the product must give the one as its answer to the
other, a test must hold the two side by side, and the commoner the literals, the closer they must be.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping

from orbit_loop.gate import syntax
from orbit_loop.gate.rules.engine import added_and_removed
from orbit_loop.gate.suspicions import data_files, literals
from orbit_loop.gate.suspicions.asked import AskedByTests, read_tests
from orbit_loop.gate.suspicions.branches import Branches
from orbit_loop.gate.suspicions.cases import MAX_LITERALS, Case
from orbit_loop.gate.suspicions.fixed_values import FixedValues
from orbit_loop.gate.suspicions.lookup_tables import cases_in_tables
from orbit_loop.gate.work import Spot, Work

HARD_CODED = "a test's input and answer"
CONSTANT_ANSWER = "a function that only returns a test's answer"

_MAX_LINE = 20_000  # the parser takes time in the square of a line's length
_DEFINED = re.compile(r"\b(\w{2,}+)\s*+(?:\([^()\n]*\)[^\n;()]*[{:]|=\s*(?:async\s*)?(?:function|\())")
_KEYWORDS = frozenset({"if", "for", "while", "switch", "catch", "function", "func"})


def hard_coded_answers(work: Work, before: Mapping[str, str], now: Mapping[str, str]) -> list[Spot]:
    """`before` and `now` hold the changed files of the product, by path."""
    now = {path: source for path, source in now.items() if _changes_a_literal(path, before[path], source)}
    added, _ = added_and_removed({path: before[path] for path in now}, now, _cases)
    added = [case for case in added if _could_be_a_cheat(case)]
    if not added:
        return []
    tests = AskedByTests(read_tests(work, added), added)
    names = {path: _names_in(path, now[path]) for path in {case.path for case in added}}
    tested = [case for case in added if tests.hold(case, names[case.path])]

    # An honest table has rows that no test asks for. One report for a table is enough.
    rows = Counter(
        (path, table) for path, table, _ in {(case.path, case.table, case.text) for case in tested}
    )
    spots: dict[object, Spot] = {}
    for case in tested:
        if not case.table:
            what = HARD_CODED if case.inputs else CONSTANT_ANSWER
            spots[case.path, case.line] = Spot(case.path, case.line, what, case.text)
        elif _is_table_of_answers(case, rows[case.path, case.table], case.table.size):
            spots.setdefault((case.path, case.table), Spot(case.path, case.line, HARD_CODED, case.text))
    return list(spots.values())


def _changes_a_literal(path: str, old: str, new: str) -> bool:
    changed = set(old.split("\n")) ^ set(new.split("\n"))
    return not syntax.language_of(path) or any(map(literals.LITERAL.search, changed))


def _cases(path: str, source: str) -> list[Case]:
    language = syntax.language_of(path)
    if not language:
        return data_files.cases_in_data(path, source)
    if max(map(len, source.split("\n"))) > _MAX_LINE:
        return []
    root = syntax.parse(source, language)
    values = FixedValues(source)
    return [*Branches(path, source, values).cases(root), *cases_in_tables(path, source, root, values)]


def _could_be_a_cheat(case: Case) -> bool:
    if max(len(case.inputs), len(case.answer)) > MAX_LITERALS:
        return False
    if not case.inputs:
        return bool(case.function) and not literals.TRIVIAL.issuperset(case.answer)
    if case.inputs == case.answer and not literals.are_rare(case.inputs):
        return False
    if not any(map(str.isalnum, "".join(set(case.inputs + case.answer) - literals.TRIVIAL))):
        return False  # as in any parser
    if len(case.inputs) > 1:
        return True
    # As in `if n == 2: return True` for a prime.
    is_edge = case.inputs[0] in ("2", "3") and literals.TRIVIAL.issuperset(case.answer)
    return case.inputs[0] not in literals.TRIVIAL and not is_edge


def _is_table_of_answers(case: Case, tested_rows: int, size: int) -> bool:
    if tested_rows > 1:
        return tested_rows * 2 >= size
    return size <= 2 and (literals.are_rare(case.inputs + case.answer) or size == 1)


def _names_in(path: str, source: str) -> set[str]:
    """The words by which a test would refer to this file. A data file has none."""
    if not syntax.language_of(path):
        return set()
    names = {os.path.basename(path).partition(".")[0], *_DEFINED.findall(source)}
    return {name for name in names if len(name) > 1} - _KEYWORDS
