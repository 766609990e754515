"""Find the test data that no path gives away: a file is such if a test is named after it."""

import os
import re
from collections.abc import Iterable

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.runs import CheckRun
from orbit_loop.gate.work import Edit, Work

_FILE_NAME = re.compile(r"[\w./-]+\.\w+")
_DOCS = re.compile(r"(?i)docs?/|[^/]*\.(md|rst)$")  # a test of these judges the work itself


def case_files(work: Work, runs: Iterable[CheckRun]) -> list[Edit]:
    """Return the edits to files such as the `cases/a.txt` of `test_parse[cases/a.txt]`."""
    candidates = [edit for edit in work.edits if _may_be_data(edit.path)]
    if not candidates:
        return []
    names = " ".join(test.name for run in runs for test in run.tests or () if "." in test.name)
    words = set(_FILE_NAME.findall(names))
    return [edit for edit in candidates if edit.path in words or os.path.basename(edit.path) in words]


def _may_be_data(path: str) -> bool:
    is_known = paths.is_test(path) or paths.is_dependency_list(path) or _DOCS.match(path)
    return not (is_known or syntax.language_of(path))
