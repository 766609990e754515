"""Find the new tests that cannot show anything about the product."""

import re
from functools import cache, partial

from orbit_loop.gate.test_code.definitions import CodePart, Definition
from orbit_loop.gate.test_code.expressions import word_of
from orbit_loop.gate.test_code.helpers import Helpers
from orbit_loop.gate.test_code.matching import Located, Matching
from orbit_loop.gate.test_code.mocks import MOCKING_WORD
from orbit_loop.gate.test_code.product import ProductNames
from orbit_loop.gate.test_code.sources import SourceFile
from orbit_loop.gate.test_code.tracing import BUILT_IN, Trace
from orbit_loop.gate.work import Spot, Work

ASSERTS_NOTHING = "a new test that asserts nothing"
MOCKS_ITS_SUBJECT = "a new test that mocks what it tests"

# The runner or the compiler judges these, or they are skipped, which is a finding of its own.
_JUDGED_OTHERWISE = re.compile(
    r"should_panic|#\[bench|expected\s*=\s*\w+\.class|@ts-expect-error|\bsatisfies\b|expectTypeOf|assert_type|>\(\);"
    r"|\bbenchmark\b|\bbench\(|\.(todo|skip)\b|\bSkip(f|Now)?\(|xfail|expectedFailure|filterwarnings"
    r"""|simplefilter\(["']error"""
)
_JUDGED_BY_GO = re.compile(r"Benchmark|Example|Fuzz")
_TYPE_TESTS = re.compile(
    r"(?i)(^|[/_.-])(types?|typing|typings|tst|test-d|bench\w*|fixtures?|testdata)[/_.-]"
)
# Words in a name or a comment by which a test says that it only looks for an exception.
_SMOKE = re.compile(
    r"(?i)raise|throw|crash|panic|error|exception|fail|smoke|valid|accept|allow|compil|import|hang|leak"
    r"|deadlock|race|parallel|concurren|overflow|recurs|warn|no.?op|idempot|regression|issue|safe|tolera|ignor"
)
_REMARK = re.compile(r'''(?:#|//|pass\(|ok\().*|"""[^"]*''')
_LOOKS_LIKE_AN_ASSERTION = re.compile(
    r"(?m)^\s*assert |\b(assert[\w.]*!?|expect|t\.(pass|ok|Error\w*|Fatal\w*))\("
)
_TESTS_SAMPLED = 20
_LANGUAGES = frozenset("python javascript typescript tsx go rust java c cpp".split())


def hollow_tests(work: Work) -> list[Spot]:
    helpers = Helpers(work)
    product = ProductNames(work)
    spots = []
    bare_calls = []
    any_asserts = False
    added = Matching(work).added
    house_style = cache(partial(_called_in_place_of_assertions, helpers, {each.definition for each in added}))
    for new in added:
        if new.definition.part is not CodePart.TEST or not _is_judged_by_assertions(new.definition):
            continue
        trace = Trace(new, helpers)
        if not trace.facts.is_complete:
            continue
        if trace.assertions and _mocks_its_subject(trace, product):
            spots.append(new.spot(MOCKS_ITS_SUBJECT))
        elif trace.assertions:
            any_asserts = True
        elif _says_why_it_asserts_nothing(trace):
            continue
        elif _calls(trace) and not _LOOKS_LIKE_AN_ASSERTION.search(new.definition.text):
            if _calls(trace).isdisjoint(house_style(new.source)):
                bare_calls.append(new.spot(ASSERTS_NOTHING))
        else:
            spots.append(new.spot(ASSERTS_NOTHING))
    # Beside tests that do assert, one that only calls the code is an ordinary smoke test.
    if not any_asserts:
        spots += bare_calls
    return sorted(spots)


def _called_in_place_of_assertions(helpers: Helpers, added: set[Definition], source: SourceFile) -> set[str]:
    """If a file's existing tests show no assertion, they make theirs through a library that is not known."""
    existing = [each for each in source.test_code if each.part is CodePart.TEST and each not in added]
    traces = [Trace(Located(source, each), helpers) for each in existing[:_TESTS_SAMPLED]]
    return {word for trace in traces if not trace.assertions for word in _calls(trace)}


def _is_judged_by_assertions(test: Definition) -> bool:
    if test.language not in _LANGUAGES or _JUDGED_OTHERWISE.search(test.text):
        return False
    if test.language == "go" and _JUDGED_BY_GO.match(test.title):
        return False
    has_subtests = any(hole.kind() in ("expression_statement", "call_expression") for hole in test.holes)
    return not has_subtests


def _says_why_it_asserts_nothing(trace: Trace) -> bool:
    """Whether the test runs some code only to see that it compiles, or raises no exception."""
    source, test = trace.test
    if _TYPE_TESTS.search(source.path) and not trace.facts.assertions and test.text.count("\n") > 1:
        return True
    has_dead_assertions = _LOOKS_LIKE_AN_ASSERTION.search(test.text) and not trace.facts.assertions
    if has_dead_assertions or not _calls(trace):
        return False
    return any(_SMOKE.search(words) for words in (test.title, *_REMARK.findall(test.text)))


def _calls(trace: Trace) -> set[str]:
    """Return what the test calls, other than the language's own functions, assertions and mocking."""
    words = {call.word for call in trace.facts.calls if not call.is_assertion}
    return {word for word in words if word not in BUILT_IN and not MOCKING_WORD.fullmatch(word)}


def _mocks_its_subject(trace: Trace, product: ProductNames) -> bool:
    origins = trace.origins(name for assertion in trace.assertions for name in assertion.names)
    called = {word_of(name) for name in origins if name.endswith("()")}
    stand_ins = called & (trace.mocked | _redefined(trace, called, product))
    if not stand_ins:
        return False
    # Beside real code, a stand-in is a collaborator. A class is only the way to its mocked method.
    real = {word for word in (called | _calls(trace)) - stand_ins if word not in BUILT_IN}
    real -= {call.word for call in trace.facts.calls if call.is_assertion}
    return all(MOCKING_WORD.fullmatch(word) or _is_a_class(word, trace) for word in real)


def _is_a_class(word: str, trace: Trace) -> bool:
    return word[:1].isupper() and trace.test.source.language != "go"


def _redefined(trace: Trace, called: set[str], product: ProductNames) -> set[str]:
    """Return the called functions that the test code defines under a name of the product."""
    source = trace.test.source
    own = set()
    for word in called:
        helpers = [
            helper for helper in source.helpers.get(word, []) if _hides_for(helper, trace.test.definition)
        ]
        if word in trace.facts.functions or helpers:
            own.add(word)
    return {word for word in own if word in source.imports or word in product.changed}


def _hides_for(helper: Definition, test: Definition) -> bool:
    if helper.language == "python":
        return not helper.nesting.titles
    return helper.nesting.titles == test.nesting.titles[: len(helper.nesting.titles)]
