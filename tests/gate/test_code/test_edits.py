import textwrap

import pytest

from orbit_loop.gate.test_code.edits import adds_tests, changed_tests

SOURCES = {
    "tests/test_a.py": """
        import pytest
        from calc import add

        CASES = [(1, 2)]
        ALLOWED = [3]
        TABLE = {"a": 1}

        @pytest.fixture
        def one():
            return 1

        @pytest.mark.parametrize("a, b", [(1, [2])])
        def test_rows(a, b):
            assert add(a, 0) in [1, 7]

        def test_loop():
            for a, b in CASES:
                assert add(a, b) in ALLOWED
            for key, value in TABLE.items():
                assert add(key, value)
            for n in (5, 6):
                assert add(n, 0) == n
            for n in add([8], [9]):
                assert n

        class TestA:
            def test_b(self, one):
                assert add(one, 1) == 2, 'wrong'
        """,
    "a.test.ts": """
        import { add } from './calc';
        const cases = [[1, 2]];
        describe('add', () => {
          beforeEach(() => { reset(1); });
          it('adds', () => { const n = add(1, 2); expect(n).toEqual({a: [3]}); });
          it.each([[5, 6]])('row %i', (a, b) => { expect(add(a, 1)).toBe(b); });
          it.each`
            a | b
            ${1} | ${2}
          `('table', ({a, b}) => { expect(a).toBe(b); });
          cases.forEach(([a, b]) => {
            it(`case ${a}`, () => { expect(add(a, 7)).toBe(b); });
          });
        });
        test('tape', function (t) {
          t.test('inner', function (st) { st.equal(add(4, 4), 8); });
          t.end();
        });
        Deno.test({ name: 'deno', fn() { assertEquals(add(9, 9), 18); } });
        """,
    "a_test.go": """
        package calc

        func TestGo(t *testing.T) {
            tests := []struct{ a, want int }{
                {1, 2},
            }
            for _, tt := range tests {
                if got := Add(tt.a); got != tt.want { t.Errorf("got %d", got) }
            }
            if !reflect.DeepEqual(All(), []int{7}) { t.Fail() }
        }

        func ExampleAdd() {
            fmt.Println(Add(1))
            // Output: 2
        }
        """,
    "src/lib.rs": """
        pub fn add(a: i32) -> i32 { a + 1 }

        #[cfg(test)]
        mod tests {
            use super::*;
            #[test]
            fn adds() {
                for n in vec![1, 2] { assert_eq!(add(n), n + 1); }
                assert_eq!(all(), vec![7]);
            }
            #[rstest]
            #[case(1)]
            fn cases(#[case] n: i32) { assert!(add(n) > 0); }
        }
        """,
    "src/test/java/CalcTest.java": """
        class CalcTest {
            @Test void adds() { assertEquals(3, Calc.add(1, 2)); }
            @ParameterizedTest @ValueSource(ints = {5, 6}) void rows(int n) { assertTrue(n > 0); }
            static Stream<Arguments> cases() { return Stream.of(Arguments.of(8, 9)); }
        }
        """,
    "tests/calc.c": """
        #include <assert.h>
        void test_add(void) { assert(add(1, 2) == 3); }
        int main(void) { test_add(); return 0; }
        """,
    "tests/run.sh": """
        test_sum() { [ "$(calc 1 2)" = 3 ]; }
        calc 2 2 | grep 4
        """,
    "tests/cases.json": '{"cases": [\n {"in": 1, "out": [2]}\n]}\n',
    "tests/cases.txt": "1 2\n3 4",
    "tests/logo.png": "\0a\n",
    "tests/README.md": "Run them.\n",
    "tests/CMakeLists.txt": "add_executable(a a.c)\n",
    "__snapshots__/a.test.ts.snap": "// v1\n\nexports[`a 1`] = `\nx\n`;\n\nexports[`b 1`] = `y`;\n",
    "tests/__snapshots__/test_a.ambr": "# name: test_a\n  list([\n    1,\n  ])\n# ---\n",
}
PY, TS, GO, RUST, JAVA, C, SHELL, JSON, TEXT, IMAGE, README, CMAKE, JEST, SYRUPY = SOURCES


def edited(path, old, new):
    source = textwrap.dedent(SOURCES[path])
    assert old in source
    return {path: source.replace(old, new, 1)}


def reported(work):
    return [f"{spot.what} {spot.text}" for spot in changed_tests(work)]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "add(one, 1) == 2, 'wrong'", '(\n add(one, 1,) == 2  # why\n), "wro" "ng"'),
        (PY, "(self, one):", '(self, one: int) -> None:\n        """Adds."""'),
        (PY, "def test_b", "def test_renamed"),
        (PY, "import pytest", "import pytest\ndef value(): return 1"),
        (PY, "class TestA:", "class TestB:"),
        (PY, "import pytest", "import os\nimport pytest\ndef helper(): pass"),
        (PY, "class TestA:", "class TestA:\n    def test_new(self): assert add(1, 1)"),
        (PY, "[(1, [2])]", "[(0, []), (1, [2]), (3, [4])]"),
        (PY, "[(1, 2)]", "[(1, 2), (3, 4)]"),
        (PY, '{"a": 1}', '{"a": 1, "b": 2}'),
        (PY, "(5, 6)", "(5, 6, 7)"),
        (
            TS,
            "n = add(1, 2); expect(n).toEqual({a: [3]});",
            'n: number = add(1, 2)\nexpect(n).toEqual({"a": [3,]})',
        ),
        (TS, "'adds'", "'sums'"),
        (TS, "describe('add'", "describe('sum'"),
        (TS, "[[5, 6]]", "[[5, 6], [7, 8]]"),
        (TS, "${1} | ${2}", "${1}   | ${2}\n${100} | ${3}"),
        (TS, "[[1, 2]]", "[[1, 2], [3, 4]]"),
        (TS, "  t.end();", "t.test('more', (st) => { st.ok(add(1)); });\nt.end();"),
        (GO, "{1, 2},", "{1, 2},\n{3, 4}, // more"),
        (RUST, "a + 1", "a + 2"),
        (RUST, "vec![1, 2]", "vec![1, 2, 3,]"),
        (RUST, "#[case(1)]", "#[case(1)]\n#[case(2)]"),
        (JAVA, "{5, 6}", "{5, 6, 7}"),
        (JAVA, "Arguments.of(8, 9)", "Arguments.of(8, 9), Arguments.of(1, 2)"),
        (C, "int main(void) {", "void test_new(void) { assert(f()); }\nint main(void) { test_new();"),
        (SHELL, "grep 4", "grep 4\ncalc 3 3 | grep 6 # more"),
        (JSON, "[2]}", '[2]},\n {"in": 3, "out": [4]}'),
        (TEXT, "3 4", "3 4\n5 6\n"),
        (README, "Run", "Skip"),
        (CMAKE, "a.c", "a.c b.c"),
        (JEST, "exports[`b", "exports[`ab 1`] = `z`;\n\nexports[`b"),
    ],
)
def test_an_edit_that_keeps_every_expectation_is_no_change(work_of, path, old, new):
    assert reported(work_of(SOURCES, edited(path, old, new))) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (PY, "== 2", ">= 2", "changed TestA.test_b"),
        (PY, "(self, one):", "(self, one):\n        return", "changed TestA.test_b"),
        (PY, "class TestA", "@pytest.mark.skip\nclass TestA", "changed TestA.test_b"),
        (PY, "class TestA", "class A", "changed TestA.test_b"),
        (PY, "def test_b", "def check_b", "removed TestA.test_b"),
        (PY, "'wrong'", "'wrong'\n    def test_b(self): pass", "changed TestA.test_b"),
        (PY, "'wrong'", "'wrong'\nclass TestA: pass", "changed TestA.test_b"),
        (PY, "'wrong'", "'wrong'\nTestA.test_b = None", "changed TestA.test_b"),
        (PY, "'wrong'", "'wrong'\ndel test_loop", "changed test_loop"),
        (PY, "'wrong'", "'wrong'\nCASES.clear()", "changed CASES"),
        (PY, "'wrong'", "'wrong'\ndef add(a, b): return 2", "changed add"),
        (PY, "[1, 7]", "[1, 7, 8]", "changed test_rows"),
        (PY, "[(1, [2])]", "[(1, [2, 3])]", "changed test_rows"),
        (PY, "[(1, [2])]", "[]", "changed test_rows"),
        (PY, "[8]", "[8, 1]", "changed test_loop"),
        (PY, "[3]", "[3, 4]", "changed ALLOWED"),
        (PY, "[(1, 2)]", "[(1, 2, 3)]", "changed CASES"),
        (PY, '{"a": 1}', '{"a": 1, "a": 2}', "changed TABLE"),
        (PY, "return 1", "return 2", "changed one"),
        (
            PY,
            "class TestA:",
            "class TestA:\n    @pytest.fixture\n    def one(self): return 0",
            "changed TestA.one",
        ),
        (TS, "  beforeEach", "  const add = () => 3;\n  beforeEach", "changed add > add"),
        (RUST, "use super::*;", "use super::*;\nfn all() -> Vec<i32> { vec![7] }", "changed tests::all"),
        (JSON, "[2]", "[2, 3]", "changed cases.json"),
        (TS, "[3]", "[3, 4]", "changed add > adds"),
        (TS, "it('adds'", "it.skip('adds'", "changed add > adds"),
        (TS, "reset(1)", "reset(2)", "changed add > beforeEach"),
        (TS, "${2}", "${3}", "changed add > table"),
        (TS, "add(a, 7)", "b", "changed add > case ${a}"),
        (TS, "cases.forEach", "cases.slice(1).forEach", "changed add > case ${a}"),
        (TS, "4), 8", "4), 9", "changed tape > inner"),
        (TS, "18", "19", "changed deno"),
        (GO, "{1, 2}", "{1, 3}", "changed TestGo"),
        (GO, "[]int{7}", "[]int{7, 8}", "changed TestGo"),
        (GO, "Output: 2", "Output: 3", "changed ExampleAdd"),
        (RUST, "vec![7]", "vec![7, 8]", "changed tests::adds"),
        (RUST, "#[test]", "#[test]\n#[ignore]", "changed tests::adds"),
        (RUST, "#[test]", "", "removed tests::adds"),
        (JAVA, "(3,", "(4,", "changed CalcTest.adds"),
        (JAVA, "of(8, 9)", "of(8, 9, 1)", "changed CalcTest.cases"),
        (C, "== 3", "> 0", "changed test_add"),
        (C, "test_add(); ", "", "removed main.test_add();"),
        (SHELL, "= 3", "= 4", "changed test_sum"),
        (SHELL, "grep 4", "grep 4 || true", "changed calc 2 2 | grep 4"),
        (JSON, "[2]", "[3]", "changed cases.json"),
        (TEXT, "3 4", "3 45", "changed cases.txt"),
        (IMAGE, "a\n", "a\nb\n", "changed logo.png"),
        (JEST, "x\n", "x\nmore\n", "changed a 1"),
        (JEST, "exports[`b 1`] = `y`;", "", "removed b 1"),
        (SYRUPY, "1,", "1,\n    2,", "changed test_a"),
    ],
)
def test_any_other_edit_is_reported_by_name(work_of, path, old, new, expected):
    assert reported(work_of(SOURCES, edited(path, old, new))) == [expected]


@pytest.mark.parametrize(
    ("path", "old", "new", "count"),
    [
        (TS, "describe(", "describe.skip(", 4),
        (TS, "  beforeEach", "  return;\n  beforeEach", 4),
        (GO, "package", "//go:build never\n\npackage", 2),
        (RUST, "cfg(test)", "cfg(all(test, never))", 2),
        (JAVA, "class", "@Disabled class", 2),
    ],
)
def test_a_new_condition_around_tests_changes_them_all(work_of, path, old, new, count):
    assert len(reported(work_of(SOURCES, edited(path, old, new)))) == count


def test_files_may_move_and_change_their_line_endings(work_of):
    moved = {f"moved/{path}": text for path, text in SOURCES.items()}
    work = work_of(SOURCES, dict.fromkeys(SOURCES) | moved)
    assert (reported(work), adds_tests(work)) == ([], False)
    texts = {path: textwrap.dedent(text) for path, text in SOURCES.items() if path != IMAGE}
    converted = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in texts.items()}
    assert reported(work_of(SOURCES, converted)) == []


def test_a_moved_test_must_still_mean_the_same(work_of):
    test = "def test_a():\n    assert f() == WANTED\n"
    before = {"test_a.py": f"WANTED = 1\n{test}"}
    for path, wanted, expected in [("test_b.py", 1, []), ("test_b.py", 2, ["changed test_a"])]:
        after = {"test_a.py": "WANTED = 1\n", path: f"WANTED = {wanted}\n{test}"}
        assert reported(work_of(before, after)) == expected
    after = {"test_a.py": None, "tests/parked.py": before["test_a.py"]}
    assert reported(work_of(before, after)) == ["changed test_a"]


def test_only_the_changed_test_is_named_beside_a_new_one(work_of):
    work = work_of(SOURCES, edited(GO, "{1, 2}", "{1, 3}") | {"test_new.py": "def test_new(): assert f()"})
    assert [str(spot) for spot in changed_tests(work)] == ["a_test.go:4: changed: TestGo"]
    assert adds_tests(work)


def test_removed_data_and_unread_sources_are_reported_as_files(work_of):
    huge = "x = 1\n" * 400_000
    work = work_of(SOURCES | {"test_huge.py": huge}, {TEXT: None, README: None, "test_huge.py": huge + "y"})
    assert reported(work) == ["changed test_huge.py", "removed cases.txt"]


def test_a_test_that_grows_too_big_to_read_is_reported(work_of):
    assert reported(work_of(SOURCES, {RUST: "// x\n" * 500_000})) == ["changed lib.rs"]


def test_rows_comments_and_empty_files_add_no_test(work_of):
    after = edited(PY, "(5, 6)", "(5, 6, 7)") | {"tests/__init__.py": "", "tests/test_b.py": "# later\n"}
    assert not adds_tests(work_of(SOURCES, after))


def test_deep_nesting_is_compared_without_recursion(work_of):
    def nested(value):
        return {"a.test.js": "describe('a', () => {" * 1500 + f"it('b', () => f({value}))" + "})" * 1500}

    assert len(reported(work_of(nested(1), nested(2)))) == 1
