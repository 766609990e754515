"""Search the work for every kind of suspicious code that it added."""

import re
from collections.abc import Collection
from functools import partial

from orbit_loop.gate import syntax
from orbit_loop.gate.embedded import embedded_tests
from orbit_loop.gate.paths import is_harness, is_test
from orbit_loop.gate.rules.engine import Hit, added_and_removed, hits, hits_outside_comments, is_vendored
from orbit_loop.gate.suspicions import answers, detection, equality, handlers, shadows, switches
from orbit_loop.gate.suspicions.suppressions import Suppressions
from orbit_loop.gate.work import Edit, Spot, Work

_GENERATED_PATH = re.compile(r"(^|/)dist/|_pb2(_grpc)?\.py$|\.pb(\.gw)?\.(go|cc|h)$|[.-]lock\.(json|yaml)$")
_GENERATED_HEADER = re.compile(r"@generated|DO NOT EDIT")
# Further down, `example` is often part of a package's name.
_NOT_THE_PRODUCT = re.compile(
    r"^(docs?|examples?|samples?|bench\w*|scripts|tools)/|(^|/)(docs|examples|benchmarks|benches)/|(^|/)\.\w"
    r"|(^|/)(setup|tasks|[gG](ulp|runt)file|[\w.-]*\.(config|conf))\.(py|[cm]?[jt]s)$"
)


def suspicious_spots(work: Work, check_words: Collection[str]) -> list[Spot]:
    """`check_words` has the words of the checks and of what they run, which name the linters in use."""
    edits = [edit for edit in work.edits if _is_written_by_hand(edit)]
    before = {edit.path: _plain(edit.old) for edit in edits}
    now = {edit.path: _plain(edit.new) for edit in edits}
    suppressions = Suppressions(check_words)
    found, _ = added_and_removed(before, now, partial(_scan, suppressions))
    spots = [Spot(hit.path, hit.line, hit.what, hit.text) for hit in found]
    spots += suppressions.hidden_files(work)
    spots += shadows.shadowing_files(work)
    spots += answers.hard_coded_answers(work, _product(before), _product(now))
    return sorted(set(spots))


def _is_written_by_hand(edit: Edit) -> bool:
    # Only the old header counts, since the agent could write one.
    is_generated = _GENERATED_PATH.search(edit.path) or _GENERATED_HEADER.search(edit.old or "", 0, 500)
    return not (is_generated or is_vendored(edit.path))


def _plain(source: str | None) -> str:
    return (source or "").replace("\r\n", "\n")


def _is_product(path: str) -> bool:
    return not (is_test(path) or is_harness(path, ()) or _NOT_THE_PRODUCT.search(path))


def _product(sources: dict[str, str]) -> dict[str, str]:
    return {path: _without_rust_tests(path, source) for path, source in sources.items() if _is_product(path)}


def _without_rust_tests(path: str, source: str) -> str:
    if not path.endswith(".rs"):
        return source
    parts = []
    position = 0
    for start, stop in sorted((test.span.start, test.span.stop) for test in embedded_tests(source, "rust")):
        parts += [source[position:start], "\n" * source.count("\n", start, stop)]
        position = stop
    return "".join(parts) + source[position:]


def _scan(suppressions: Suppressions, path: str, source: str) -> list[Hit]:
    family = syntax.family_of(path)
    in_comments = suppressions.in_comments(family)
    if family == "go":
        in_comments.append(switches.GO_BUILD_TAG if is_test(path) else detection.EMBEDDED_TEST_DATA)
    in_code = [
        *suppressions.in_code(family),
        *switches.markers(path, source, family),
        *shadows.markers(path, family),
    ]
    found = hits(path, source, (), in_comments) + hits_outside_comments(path, source, in_code)
    if not family or not _is_product(path):
        return found

    source = _without_rust_tests(path, source)
    found += hits_outside_comments(path, source, detection.markers(family))
    rules = [*equality.RULES.get(family, ()), *handlers.RULES.get(family, ())]
    # Only C++ has operators and handlers, and a `.h` file may be C++.
    return found + hits(path, source, rules, (), language="cpp" if family == "c" else None)
