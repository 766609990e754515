import pytest

from orbit_loop.goal import shell
from orbit_loop.goal.commands import script_command


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A=1 env B='x y' pytest -q", [["pytest", "-q"]]),
        ("grep ';' a && echo \"|\" \\&", [["grep", ";", "a"], ["echo", "|", "&"]]),
        ('run --name="a \\"b\\""c d\\ e', [["run", '--name=a "b"c', "d e"]]),
        ("(cd app; make) | tee log", [["cd", "app"], ["make"], ["tee", "log"]]),
        ("diff <(sort a) `which b` c", [["sort", "a"], ["which", "b"], ["diff", "$(...)", "$(...)", "c"]]),
        ('test x"$(a "$(b)")" = \'$(c)\'', [["b"], ["a", "$(b)"], ["test", 'x$(a "$(b)")', "=", "$(c)"]]),
        ("make # it's quick; really\nlint a#b", [["make"], ["lint", "a#b"]]),
        ("py\\\ntest \\\n  -q", [["pytest", "-q"]]),
        ("cat <<END\nit's; text\nEND\nmake", [["cat", "<<", "END"], ["make"]]),
        ("make && sort <in 2>&1", [["make"], ["sort", "<", "in", "2", ">&", "1"]]),
        ("[[ -f a && -f b ]]", [["[[", "-f", "a", "&&", "-f", "b", "]]"]]),
        ("echo é \udcff; make", [["echo", "é", "\udcff"], ["make"]]),
        # The grammar runs these lines together.
        ("a | b | c\nd e\nf > g", [["a"], ["b"], ["c"], ["d", "e"], ["f", ">", "g"]]),
        ("make\n\\rm a", [["make"], ["rm", "a"]]),
    ],
)
def test_a_command_is_split_as_the_shell_splits_it(source, expected):
    assert shell.invocations(source) == expected


def test_substitutions_may_nest_deeply():
    assert shell.programs("a $(" * 2000 + "b" + ")" * 2000) == ["b"] + ["a"] * 2000


@pytest.mark.parametrize("source", ["echo 'a", 'echo "a', "echo \"a $b 'c'", "grep it's a"])
def test_an_unclosed_quote_is_found(source):
    assert shell.has_unclosed_quote(source)


@pytest.mark.parametrize("source", ["make # it's quick", 'echo "it\'s"', "echo \\'", 'a "$(b "c")" ""'])
def test_a_quote_in_a_comment_or_a_string_needs_no_partner(source):
    assert not shell.has_unclosed_quote(source)


@pytest.mark.parametrize(
    ("block", "command"),
    [
        ("echo 'two\nlines'", "set -e\necho 'two\nlines'"),
        ("echo 'wait for it'\nmake", "set -e\necho 'wait for it'\nmake"),
        ("a || b\n(c)", "{ a || b; } && (c)"),
        ("a # first\nb", "set -e\na # first\nb"),
        ("a &\nb", "set -e\na &\nb"),
        ("a |\nb", "set -e\na |\nb"),
        ("cat <<END\na\nEND", "set -e\ncat <<END\na\nEND"),
        ("if a\nthen b\nfi", "set -e\nif a\nthen b\nfi"),
    ],
)
def test_the_lines_of_a_block_are_chained_only_if_each_is_a_whole_command(block, command):
    assert script_command(block) == command
