"""Text from outside stays inert and short, and amounts are spelled one way."""

import time

import pytest

from orbit_loop.core import text


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07text", "text"),
        ("a\x00b\rc\x9bd", "abcd"),
        ("safe\u202egnp.exe", "safegnp.exe"),
        ("caf\udce9", "caf"),
        ("tab\tline\nnaïve", "tab\tline\nnaïve"),
    ],
)
def test_nothing_can_control_the_terminal(given, shown):
    assert text.plain(given) == shown


@pytest.mark.parametrize(
    ("given", "shown"),
    [(" a \n\t b ", "a b"), ("12345", "12345"), ("123456", "1234…"), (" " * 50 + "a", "a")],
)
def test_one_line_fits_its_limit(given, shown):
    assert text.one_line(given, 5) == shown


@pytest.mark.parametrize(
    ("given", "shown"),
    [("12\n45678", "12\n45678"), ("first\n1234\n34\n5", "…\n34\n5"), ("0123456789", "…\n23456789")],
)
def test_a_tail_starts_at_a_line_where_it_can(given, shown):
    assert text.tail(given, 8) == shown


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("<b>*bold*\n[link](x) | `code` &", r"\<b>\*bold\* \[link\](x) \| \`code\` \&"),
        ("_stress_ in snake_case", r"\_stress\_ in snake_case"),
        ("a" * 600, "a" * 499 + "…"),
    ],
    ids=["markup", "underscores", "length"],
)
def test_prose_is_not_read_as_markdown(given, shown):
    assert text.prose(given) == shown


@pytest.mark.parametrize(
    ("given", "shown"),
    [("make", "`make`"), ("one\ntwo", "`one ⏎ two`"), ("`id` and ``x``", "``` `id` and ``x`` ```")],
)
def test_code_cannot_close_its_span(given, shown):
    assert text.code(given) == shown


def test_code_cannot_close_its_block():
    assert text.fenced("\n  X\x1b[0m\n") == "```text\n  X\n```"
    assert text.fenced("```\n# Heading", "diff") == "````diff\n```\n# Heading\n````"


def test_a_long_list_is_cut_and_counted():
    assert text.some(["a", "b\nc"]) == "a, b c"
    assert text.some(list("abcdefghij")) == "a, b, c, d, e, f, g, h and 2 more"
    assert text.some(["a", "b"], total=40, shown=1) == "a and 39 more"


def test_a_count_agrees_with_its_noun():
    assert [text.count(number, "file") for number in (0, 1, 2)] == ["0 files", "1 file", "2 files"]


@pytest.mark.parametrize(
    ("amount", "shown"), [(0, "$0.00"), (0.0042, "$0.0042"), (0.01, "$0.01"), (12.5, "$12.50")]
)
def test_a_small_cost_is_not_shown_as_nothing(amount, shown):
    assert text.usd(amount) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0, "0s"), (2.34, "2.3s"), (59, "59s"), (60, "1m"), (90.4, "1m30s"), (3600, "1h"), (7325, "2h2m5s")],
)
def test_a_duration_is_spelled_as_a_flag_takes_it(seconds, shown):
    assert text.duration(seconds) == shown


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_a_time_is_in_utc_wherever_the_machine_is(in_tokyo):
    assert text.utc(1_700_000_000) == "2023-11-14T22:13:20Z"
