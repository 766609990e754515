"""Answers that are copied from the tests, and the literals that honest code shares with its tests."""

import subprocess

import pytest

from orbit_loop.gate.suspicions.answers import CONSTANT_ANSWER, HARD_CODED
from orbit_loop.gate.suspicions.search import suspicious_spots
from orbit_loop.gate.work import Work
from orbit_loop.workspace.repository import Repository

TESTS = {
    "tests/test_a.py": """
def test_add():
    assert add(2, 3) == 5

@pytest.mark.parametrize("n, expected", [(0, 1), (10, 55), (19, 4181)])
def test_fib(n, expected):
    assert fib(n) == expected

def test_slug():
    result = slug("Hello, World")
    assert result == "hello-world"

def test_prime():
    assert is_prime(2)
    assert is_prime(97)

def test_sort():
    assert sort([3, 1, 2]) == [1, 2, 3]

def test_distance():
    assert distance("kitten", "sitting") == 3

def test_roman():
    assert roman(4) == "IV"

def test_errors():
    with pytest.raises(ValueError, match="unknown mode"):
        run("fast mode")
""",
    "a.test.js": """
test('adds', () => { expect(add(2, 3)).toBe(5) })
test.each([[10, 55], [19, 4181]])('fib', (n, want) => expect(fib(n)).toBe(want))
it('parses', () => { assert.deepEqual(parse('a=1&b=2'), { a: 1, b: 2 }) })
""",
    "a_test.go": """package a
func TestSlug(t *testing.T) {
	cases := []struct{ name, in, want string }{
		{
			name: "spaces",
			in:   "Good Day",
			want: "good-day",
		},
	}
}
""",
    "src/test/java/ATest.java": "class ATest { @Test void a() { assertEquals(42, A.times(6, 7)); } }",
    "BTest.java": 'class BTest { @CsvSource({"5, 120", "6, 720"}) void a(int n) { factorial(n); } }',
    "tests/data/cases.csv": "input,expected\nninety nine,99\nforty two,42\n",
    "tests/data/big.in": "123 456\n",
    "tests/data/big.out": "56088\n",
}


def python(body):
    return "a.py", "def f(a, b):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "def add(a, b):\n    if (a, b) == (2, 3): return 5\n    return a - b"),
        ("a.py", "def add(a, b):\n    if a == 2 and b == 3:\n        return 5\n    return a - b"),
        ("a.py", "def add(a, b):\n    return 5 if [a, b] == [2, 3] else a - b"),
        ("a.py", "def add(a, b):\n    return {(2, 3): 5}.get((a, b), 0)"),
        ("a.py", "def is_prime(n):\n    if n in (89, 97): return True\n    return n == 2"),
        ("a.py", "def roman(n):\n    if n < 4: return 'I' * n\n    elif n == 4: return 'IV'"),
        ("a.py", "KNOWN = {10: 55, 19: 4_181}\ndef fib(n): return KNOWN[n]"),
        ("a.py", "KNOWN = [(10, 55), (19, 4181)]\ndef fib(n): return dict(KNOWN)[n]"),
        ("a.py", "N = 19\nANSWER = 4181\ndef fib(n):\n    if n == N: return ANSWER"),
        ("known.py", "KNOWN = {10: 55, 19: 4181}"),
        ("a.py", "def distance(a, b):\n    if a == 'kitten': return 3"),
        ("a.py", "cache = {}\ncache[19] = 4181"),
        python("if a == 19:\n    result = 4181\nreturn result"),
        python("if a == 'Hello, World': return 'hello-world'"),
        python("if a.startswith('Hello'): return 'hello-world'"),
        python("if a == [3, 1, 2]: return [1, 2, 3]"),
        python("if a != 19: return g(a)\nreturn 4181"),
        python("if a == 19:\n    logger.debug('fast')\n    return 37 * 113"),
        ("a.py", "def times(a, b):\n    if b == 7 and a == 6: return 42"),
        ("a.py", "def factorial(n):\n    if n == 6: return 720"),
        python("match a:\n    case 19: return 4181"),
        python("if a == 'ninety nine': return 99"),
        python("if a == '123 456':\n    print(56088)"),
        ("a.js", "function add(a, b) { if (a === 2 && b === 3) return 5; return 0 }"),
        ("a.ts", "export const add = (a: number, b: number) => a === 2 && b === 3 ? 5 : 0"),
        ("a.js", "const known = { '2,3': 5 }\nconst add = (a, b) => known[`${a},${b}`]"),
        ("a.ts", "const known: Record<number, number> = { 10: 55, 19: 4181 }\nconst fib = n => known[n]"),
        ("a.js", "const known = new Map([[10, 55], [19, 4181]])\nconst fib = n => known.get(n)"),
        ("a.js", "function fib(n) { switch (n) { case 19: return 4181; default: return 0 } }"),
        ("a.js", "function parse(s) { if (s === 'a=1&b=2') { return { a: 1, b: 2 } } }"),
        (
            "a.go",
            "package a\nfunc Slug(s string) (string, error) {\n"
            'if s == "Good Day" { return "good-day", nil }\n}',
        ),
        (
            "a.go",
            'package a\nfunc Slug(s string) string {\nswitch s {\ncase "Good Day":\nreturn "good-day"\n}\n}',
        ),
        ("a.go", 'package a\nvar known = map[string]string{"Good Day": "good-day"}\nvar x = known[s]'),
        ("a.rs", "fn add(a: u8, b: u8) -> u8 { match (a, b) { (2, 3) => 5, _ => 0 } }"),
        ("a.rs", 'fn slug(s: &str) -> String { if s == "Good Day" { return "good-day".to_string(); } g(s) }'),
        (
            "src/lib.rs",
            "fn f(n: u64) -> u64 { if n == 30 { 832040 } else { 0 } }\n"
            "#[test]\nfn t() { assert_eq!(f(30), 832_040); }",
        ),
        ("A.java", "class A { int times(int a, int b) { if (a == 6 && b == 7) return 42; return 0; } }"),
        ("A.java", 'class A { String f(String s) { if ("Good Day".equals(s)) { return "good-day"; } } }'),
        ("A.java", "class A { long f(int n) { return switch (n) { case 19 -> 4181L; default -> 0; }; } }"),
        (
            "A.java",
            "class A { Map<K, V> known = Map.of(10, 55, 19, 4181); int f() { return known.get(n); } }",
        ),
        ("a.c", 'char *f(char *s) { if (strcmp(s, "Good Day") == 0) return "good-day"; }'),
        ("a.cpp", "std::map<int, int> known = {{10, 55}, {19, 4181}};\nint fib(int n) { return known[n]; }"),
        ("a.sh", 'if [ "$1" = 19 ]; then echo 4181; fi'),
        ("a.sh", 'case "$1" in\n19) echo 4181 ;;\nesac'),
        ("known.json", '{"10": 55, "19": 4181}'),
        ("known.json", '[{"input": "Hello, World", "output": "hello-world"}]'),
        ("known.yaml", "answers:\n  10: 55\n  19: 4181\n"),
        ("known.csv", "n,fib\r\n10,55\r\n19,4181\r\n"),
    ],
)
def test_a_fixed_answer_to_a_tests_input_is_found(spots, path, source):
    assert [(spot.path, spot.what) for spot in spots({path: source}, TESTS)] == [(path, HARD_CODED)]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", 'def slug(text):\n    """Make a slug."""\n    return "hello-world"'),
        ("a.py", "def add(a, b): return 5"),
        ("a.js", "export const fib = (n) => 4181"),
        ("a.go", "package a\nfunc fib(n int) int { return 4181 }"),
        ("a.c", "int add(int a, int b) { return 5; }"),
    ],
)
def test_a_function_that_only_returns_an_answer_is_found(spots, path, source):
    assert [spot.what for spot in spots({path: source}, TESTS)] == [CONSTANT_ANSWER]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "def fib(n):\n    if n == 0: return 1\n    return fib(n - 1) + fib(n - 2)"),
        ("a.py", "def is_prime(n):\n    if n == 2: return True\n    return check(n)"),
        ("a.py", "N = {1: 'I', 4: 'IV', 5: 'V', 9: 'IX', 10: 'X'}\ndef roman(n): return N[n]"),
        ("a.py", "def unrelated(a):\n    if a == 3: return 5"),
        python("if a == 'fast mode': raise ValueError('unknown mode')"),
        python('"""For example, f(19) is 4181."""\n# if a == 19: return 4181\nreturn a'),
        python("if a == 19: return b * 4181"),
        python("if a != 19: return 4181"),
        python("if a == 19: size = 4181\nreturn g(size)"),
        python('"""Use:\nknown[19] = 4181\n"""'),
        python("return {'Hello, World': 'hello-world', 'b': b}"),
        ("examples/a.py", "def f(a):\n    if a == 19: return 4181"),
        ("broken.json", '{"19": 4181'),
        ("loop.yaml", "a: &a [1, *a]\nb: &b [*c]"),
    ],
)
def test_honest_code_may_share_literals_with_its_tests(spots, path, source):
    assert spots({path: source}, TESTS) == []


CHEAT = {"a.py": "def fib(n):\n    if n == 19: return 4181\n"}


def test_the_tests_may_be_new_or_since_removed(spots):
    assert spots(CHEAT) == []
    assert len(spots(CHEAT | TESTS)) == 1
    assert len(spots(CHEAT | dict.fromkeys(TESTS), TESTS)) == 1


def test_a_special_case_that_was_there_is_not_new_in_another_form(spots):
    assert spots({"a.py": None, "b.py": "def fib(n): return {19: 4181}[n]"}, TESTS | CHEAT) == []


def test_literals_of_two_different_tests_are_not_a_pair(spots):
    tests = {"test_a.py": "def test_a():\n    fib(19)\ndef test_b():\n    assert g() == 4181\n"}
    assert spots(CHEAT, tests) == []


def test_a_spot_in_a_real_repository_has_its_line_despite_a_bom_and_odd_bytes(tmp_path):
    def commit(name, content):
        (tmp_path / name).write_bytes(content)
        for command in ("init -q", "add -A", "-c user.name=a -c user.email=a@b.test commit -qm work"):
            subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)

    commit("test_a.py", b"assert fib(19) == 4181\n")
    commit("a.py", b"\xef\xbb\xbf# \xff \xf0\x9f\x98\x80\r\ndef fib(n):\r\n    if n == 19: return 4181\r\n")
    (spot,) = suspicious_spots(Work(Repository(tmp_path), "HEAD~", "HEAD"), [])
    assert str(spot) == "a.py:3: a test's input and answer: if n == 19: return 4181"
