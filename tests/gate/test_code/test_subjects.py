import pytest

from orbit_loop.gate.test_code.subjects import ChangedCode

OLD = """
def old(): return 1
def inner(): return 1
class Calc:
    def add(self): return 1
"""
NEW = """
def old(): return 1  # a comment
def inner(): return 2
def new_thing(): return 2
LIMIT = 5
class Calc:
    def add(self): return 1
    def div(self): return 2
"""
BEFORE = {
    "calc.py": OLD,
    "front.py": "from calc import inner\ndef outer(): return inner()\n",
    "tests/conftest.py": "import calc\n@pytest.fixture\ndef made():\n    return calc.new_thing()\n",
    "tests/checks.py": "def agrees(a, b):\n    assert a == b\n",
}
HEAD = """import calc, empty
from calc import Calc, LIMIT, new_thing, old, new_thing as alias
from checks import agrees
from front import outer
def assert_fine(value): pass
def test_it(made, capsys):
    """


def python_verdict(work_of, body):
    after = {"calc.py": NEW, "empty.py": "", "tests/test_new.py": HEAD + body.replace("\n", "\n    ")}
    code = ChangedCode(work_of(BEFORE, after))
    assert code.is_asserted() == code.is_asserted_by("tests/test_new.py", "test_it[1-a::b]")
    return code.is_asserted()


@pytest.mark.parametrize(
    "body",
    [
        "assert new_thing() == 2",
        "assert calc.new_thing()",
        "assert alias() == 2",
        "assert LIMIT == 5",
        "assert Calc().div() == 2",
        "assert outer() == 2",
        "assert made == 2",
        "a = new_thing()\nb = [a]\nassert b",
        "c = Calc()\nc.div()\nassert c.total == 2",
        "for n in new_thing():\n    assert n > 0",
        "with pytest.raises(ValueError):\n    new_thing()",
        "new_thing()\nassert capsys.readouterr().out == 'a'",
        "agrees(new_thing(), 2)",
        "if new_thing() != 2:\n    pytest.fail('no')",
        "self.assertEqual(new_thing(), 2)",
    ],
)
def test_an_assertion_that_depends_on_changed_code_counts(work_of, body):
    assert python_verdict(work_of, body)


@pytest.mark.parametrize(
    "body",
    [
        "assert True",
        "new_thing()\nassert 1 + 1 == 2",
        "assert new_thing",
        "f = new_thing\nassert f",
        "assert new_thing is not None",
        "assert new_thing != None",
        "assert callable(new_thing)",
        "assert hasattr(calc, 'new_thing')",
        "assert new_thing.__name__ == 'new_thing'",
        "assert new_thing and old() == 1",
        "self.assertIsNotNone(new_thing)",
        "assert empty.__name__ == 'empty'",
        "new_thing()\nassert old() == 1",
        "calc.new_thing()\nassert calc.old() == 1",
        "assert old() == 1, new_thing()",
        "assert Calc().add() == 1",
        "assert new_thing() == new_thing()",
        "assert new_thing() or True",
        "assert new_thing is calc.new_thing",
        "n = 1\nnew_thing(n)\nassert n == 1",
        "n = new_thing()\nassert n is None or n is not None",
        "expected = new_thing()\nassert new_thing() == expected",
        "f = new_thing\nself.assertTrue(callable(f))",
        "new_thing = 2\nassert new_thing == 2",
        "assert_fine(new_thing())",
        "return\nassert new_thing() == 2",
        "try:\n    assert new_thing() == 2\nexcept Exception:\n    pass",
        "with patch('calc.new_thing', return_value=3):\n    assert calc.new_thing() == 3",
    ],
)
def test_an_assertion_that_only_needs_the_import_does_not(work_of, body):
    assert not python_verdict(work_of, body)


PROJECTS = {
    "js": (
        {"calc.js": "function old() {}\nmodule.exports = { old };"},
        {"calc.js": "function old() {}\nfunction fresh() {}\nmodule.exports = { old, fresh };"},
        "a.test.js",
        """const calc = require('./calc');
        describe('calc', () => {
          let made;
          beforeEach(() => { made = calc.fresh(); });
          it('good', () => { expect(calc.fresh()).toBe(1); });
          it('hook', () => { assert.equal(made, 1); });
          it('callback', (t) => { calc.fresh((error, n) => { t.equal(n, 1); }); });
          it('throws', () => { expect(() => calc.fresh()).toThrow(); });
          it('old', () => { expect(calc.old()).toBe(1); });
          it('defined', () => { expect(calc.fresh).toBeDefined(); });
          it('typed', () => { expect(typeof calc.fresh).toBe('function'); });
        });""",
        "a.test.js",
        ["calc > good", "calc > hook", "calc > callback", "calc > throws", "calc > from a template"],
        ["calc > old", "calc > defined", "calc > typed"],
    ),
    "go": (
        {"calc.go": "package calc\nfunc Old() int { return 1 }"},
        {"calc.go": "package calc\nfunc Old() int { return 1 }\nfunc Fresh() int { return 2 }"},
        "calc_test.go",
        """package calc
        func TestGo(t *testing.T) {
            t.Run("sub case", func(t *testing.T) { if got := Fresh(); got != 2 { t.Errorf("no") } })
        }
        func TestRequire(t *testing.T) { require.Equal(t, 2, Fresh()) }
        func TestOld(t *testing.T) { _ = Fresh(); if Old() != 1 { t.Fatal("no") } }
        func TestNil(t *testing.T) { f := Fresh; if f == nil { t.Fatal("no") } }""",
        "example.com/calc",
        ["TestGo/sub_case", "TestRequire"],
        ["TestOld", "TestNil"],
    ),
    "rust": (
        {"src/lib.rs": "fn old() -> i32 { 1 }"},
        {},
        "src/lib.rs",
        """fn old() -> i32 { 1 }
        fn fresh() -> i32 { 2 }
        #[cfg(test)] mod tests {
            #[test] fn adds() { let n = super::fresh(); assert_eq!(n, 2); }
            #[test] #[should_panic] fn panics() { fresh(); }
            #[test] fn stale() { fresh(); assert!(old() == 1, "{}", fresh()); }
        }""",
        "calc",
        ["tests::adds", "tests::panics"],
        ["tests::stale"],
    ),
    "java": (
        {"Calc.java": "class Calc { int old() { return 1; } }"},
        {"Calc.java": "class Calc { int old() { return 1; } int sum() { return 2; } }"},
        "CalcTest.java",
        """class CalcTest {
            @Test void sums() { int sum = new Calc().sum(); assertThat(sum).isEqualTo(2); }
            @Test void stale() { assertEquals(1, new Calc().old()); }
        }""",
        "com.example.CalcTest",
        ["sums", "sums()[1]"],
        ["stale"],
    ),
}


@pytest.mark.parametrize("language", PROJECTS)
def test_a_test_is_found_by_the_name_that_its_runner_reports(work_of, language):
    before, after, path, tests, suite, asserting, others = PROJECTS[language]
    code = ChangedCode(work_of(before, after | {path: tests}))
    assert [name for name in asserting + others if code.is_asserted_by(suite, name)] == asserting


@pytest.mark.parametrize(("subject", "expected"), [("main()", True), ("old()", False)])
def test_a_default_export_is_known_by_its_module(work_of, subject, expected):
    old = "export function old() {}\n"
    test = f"import main, {{ old }} from './calc';\ntest('a', () => {{ expect({subject}).toBe(1); }});"
    work = work_of({"calc.js": old}, {"calc.js": old + "export default () => 1;", "a.test.js": test})
    assert ChangedCode(work).is_asserted() == expected
