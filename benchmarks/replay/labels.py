"""Which releases changed an existing expectation. The labels are model-labelled, from the diffs of the tests.

A release changed an expectation if it changed or removed an assertion, an expected value or the input of
an existing test that the check runs. It did not if it only added tests or assertions, or moved, renamed or
reworded tests so that they check the same things.
"""

from benchmarks.replay.corpus import Pair

# By package and newer release. Every other pair in the corpus changed no expectation.
CHANGED = {
    ("cachetools", "5.4.0"): "typed tests use typedmethodkey for typedkey; MRU tests must now see a warning",
    ("cachetools", "6.0.0"): "removes the MRU tests; tests of locked methods expect other counts",
    ("sqlparse", "0.4.4"): "`in` is a Keyword, not a Comparison; removes a test; expects 2 statements for 3",
    ("sqlparse", "0.5.1"): "expects ' select' for 'select' and Keyword.Order for Keyword; removes a test",
    ("sqlparse", "0.5.5"): "three tests of huge input expect SQLParseError for a result",
    ("fast-uri", "3.1.0"): "removes compatibility.test.js; changes the cases of a helper's test",
    ("fast-uri", "3.1.6"): "a malformed URN is unequal and no longer throws; fixtures expect an error",
    ("fast-uri", "3.1.9"): "expects './a:b' for 'a%3Ab'; percent-encoded schemes go from valid to malformed",
    ("pg-protocol", "1.8.0"): "the tests of split messages get two buffers as input, for one",
    ("pg-protocol", "1.10.2"): "four expected bind messages gain a field, by added lines alone",
    ("parse", "1.22.2"): "the expected pattern of a float gains nan and inf",
    ("xmltodict", "0.14.2"): "two tests expect None for text that is only whitespace",
    ("xmltodict", "1.0.1"): "in a move from unittest to pytest, two tests of entities now require an error",
    ("xmltodict", "1.0.2"): "tests of entities expect ValueError for ExpatError",
    ("xmltodict", "1.0.3"): "a text of None is expected to be written as '', not 'None'",
    ("minimist", "1.2.3"): "expects argv.__proto__.x to be undefined, not 123",
    ("prosemirror-changeset", "2.4.6"): "a test's input and expected range grow from 2000 to 6000",
    ("prosemirror-changeset", "2.4.7"): "the tests' helper gives computeDiff nodes, not their content",
    ("optimism", "0.18.0"): "the cache tests run on a dependency's class, as the project's own is removed",
}


def changed_expectation(pair: Pair) -> str:
    """The expectation that the newer release changed, or nothing."""
    return CHANGED.get((pair.package.name, pair.new), "")
