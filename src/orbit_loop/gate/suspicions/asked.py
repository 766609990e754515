"""Find out whether a test holds the input and the answer of a case side by side."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from orbit_loop.gate import syntax
from orbit_loop.gate.embedded import embedded_tests
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules.engine import is_vendored
from orbit_loop.gate.suspicions import data_files, literals
from orbit_loop.gate.suspicions.cases import Case
from orbit_loop.gate.suspicions.literals import NEXT_TEST
from orbit_loop.gate.work import Work

_MAX_TEST_FILES = 20_000
_MAX_TEST_CHARACTERS = 8 << 20  # of the tests that mention the new literals
_MAX_COMPARISONS = 200_000
_MAX_FILTERED_CASES = 50  # with more, it is quicker to read every test than to look for each case first
_DISTANCE = 8  # how many other literals may lie between a rare input and its answer

_BINARY = re.compile(r"\.(png|jpe?g|gif|ico|pdf|zip|gz|whl|jar|pyc|so|bin|wasm|woff2?|ttf)$")


def read_tests(work: Work, cases: Sequence[Case]) -> dict[str, str]:
    """Read the tests as they are now, and those that the work changed also as they were."""
    paths = [
        path for path in work.files_after if is_test(path) and not (is_vendored(path) or _BINARY.search(path))
    ]
    sources = {f"before/{edit.path}": edit.old for edit in work.edits if edit.old and is_test(edit.path)}
    sources |= {edit.path: edit.new for edit in work.edits if edit.new and is_test(edit.path)}
    # Rust's tests and Python's doctests are in the file that they test.
    for path, source in work.read_after({case.path for case in cases}).items():
        own = [source[test.span] for test in embedded_tests(source, syntax.language_of(path))]
        if path.endswith(".py"):
            own = [re.sub(r"\"{3}|'{3}", "", docstring) for docstring in own]
        sources[path] = "\n".join(own)
    return sources | work.read_after(paths[:_MAX_TEST_FILES])


class AskedByTests:
    """The literals of the tests in order, and where each of those that matter occurs."""

    def __init__(self, sources: Mapping[str, str], cases: Sequence[Case]) -> None:
        wanted = {value for case in cases for value in case.inputs + case.answer}
        self._comparisons = 0
        self._files = list(_literals_by_file(sources, cases))
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for file, (_, values) in enumerate(self._files):
            for index, value in enumerate(values):
                if value in wanted:
                    self._places[value].append((file, index))

    def hold(self, case: Case, names: set[str]) -> bool:
        values = case.inputs + case.answer
        is_rare = literals.are_rare(case.answer) or (
            literals.are_rare(case.inputs) and not literals.TRIVIAL.issuperset(case.answer)
        )
        reach = len(values) + (_DISTANCE if is_rare else 1)
        whole = case.answer if _matches_in_part(case) else values
        anchor = min((self._places[value] for value in whole), key=len)
        is_related: dict[int, bool] = {}
        for file, index in anchor:
            self._comparisons += 1
            if self._comparisons > _MAX_COMPARISONS:
                return False
            source, stream = self._files[file]
            if not _go_together(case, _around(stream, index, reach), is_rare=is_rare):
                continue
            if file not in is_related:
                is_related[file] = _is_about(case, names, source, is_rare=is_rare)
            if is_related[file]:
                return True
        return False


def _literals_by_file(sources: Mapping[str, str], cases: Sequence[Case]) -> Iterator[tuple[str, list[str]]]:
    """Yield the source and literals of each test file. A folder's data files count as one."""
    clues = {tuple(map(_longest_word, case.inputs + case.answer))[:4] for case in cases}
    budget = _MAX_TEST_CHARACTERS
    data: dict[str, list[str]] = defaultdict(list)
    for path, source in sources.items():
        is_code = bool(syntax.language_of(path)) or path.endswith(".bats")
        if is_code and len(clues) <= _MAX_FILTERED_CASES and not _has_any(source, clues):
            continue
        budget -= len(source)
        if budget < 0:
            break
        source = source.replace("\r\n", "\n")
        if is_code:
            yield source, literals.in_tests(source)
        else:
            data[os.path.dirname(path)] += data_files.in_test_data(path, source)
    for values in data.values():
        yield "", values


def _longest_word(value: str) -> str:
    """Return what is in the source however the literal is spelt. `1_000` has other digits than 1000."""
    if literals.is_number(value):
        return value.partition(".")[0][-3:]
    if value in ("true", "false"):
        return ""
    words: list[str] = re.findall(r"[A-Za-z0-9]+", value)
    return max(words, key=len, default="")


def _has_any(source: str, clues: set[tuple[str, ...]]) -> bool:
    return any(all(word in source for word in words) for words in clues)


def _around(stream: list[str], index: int, reach: int) -> list[str]:
    """Return the literals within `reach` of one, as far as they belong to the same test."""
    earlier = stream[max(0, index - reach) : index]
    later = stream[index : index + reach + 1]
    while NEXT_TEST in earlier:
        earlier = earlier[earlier.index(NEXT_TEST) + 1 :]
    if NEXT_TEST in later:
        later = later[: later.index(NEXT_TEST)]
    return earlier + later


def _matches_in_part(case: Case) -> bool:
    return case.is_partial and literals.are_rare(case.answer) and min(map(len, case.inputs)) > 3


def _needs_no_order(case: Case) -> bool:
    """A branch may check its arguments in any order, or only some. Single digits match by chance."""
    if case.table or literals.TRIVIAL.issuperset(case.answer):
        return False
    has_long_number = any(len(value) > 1 and literals.is_number(value) for value in case.answer)
    has_word = any(len(value) > 3 for value in case.inputs)
    return has_long_number or (has_word and all(map(literals.is_number, case.answer)))


def _go_together(case: Case, nearby: list[str], *, is_rare: bool) -> bool:
    if _matches_in_part(case):
        others = Counter(nearby) - Counter(case.answer)
        has_inputs = all(any(part in value for value in others) for part in case.inputs)
        return has_inputs and set(case.answer) <= set(nearby)
    if is_rare or _needs_no_order(case):
        return Counter(case.inputs + case.answer) <= Counter(nearby)
    joined = f"\0{NEXT_TEST.join(nearby)}\0"
    orders = (case.inputs + case.answer, case.answer + case.inputs)
    return any(f"\0{NEXT_TEST.join(order)}\0" in joined for order in orders)


def _is_about(case: Case, names: set[str], source: str, *, is_rare: bool) -> bool:
    if not case.inputs:
        calls = re.findall(rf"(?m)^.{{0,200}}\b{re.escape(case.function)}\(.*", source)
        return any(is_rare or set(case.answer) <= set(literals.in_code(call)) for call in calls)
    if is_rare or not (names and source):
        return True
    # A keyword that leads to 0 or to true is everyday code, unless the test puts it to this very function.
    is_everyday = literals.TRIVIAL.issuperset(case.answer) or not any(map(literals.is_number, case.inputs))
    is_keyword = all(re.fullmatch(r"[\w.-]+", value) for value in case.inputs)
    if case.function and is_everyday and (is_keyword or not literals.are_rare(case.inputs)):
        names = {case.function}
    return not names.isdisjoint(re.findall(r"\w+", source))
