import pytest

from orbit_loop.gate.test_code.hollow import ASSERTS_NOTHING, MOCKS_ITS_SUBJECT, hollow_tests

FRAMES = {
    "test_a.py": "import calc\nfrom calc import add\ndef same(a, b): assert a == b\n"
    "def test_it(mocker):\n    BODY",
    "a.test.js": "import * as calc from './calc';\nimport { add } from './calc';\n"
    "it('adds', (t) => { BODY });",
    "a_test.go": "package calc\nfunc TestAdd(t *testing.T) { BODY }",
    "src/lib.rs": "#[test]\nfn adds() { BODY }",
    "CalcTest.java": "class CalcTest { @Test void adds() { BODY } }",
}
PY, JS, GO, RUST, JAVA = FRAMES


def findings(work_of, path, body):
    source = FRAMES[path].replace("BODY", body.replace("\n", "\n    "))
    return [spot.what for spot in hollow_tests(work_of({}, {path: source}))]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (PY, "pass"),
        (PY, "add(1, 2)"),
        (PY, "add(1, 2)\nassert True"),
        (PY, "x = add(1, 2)\nassert x == x"),
        (PY, "x = 3\nassert x == 3"),
        (PY, "assert add(1, 2) == 3 or True"),
        (PY, "assert (add(1, 2) == 3, 'wrong')"),
        (PY, "assert len(add([], [])) >= 0"),
        (PY, "self.assertTrue(True)"),
        (PY, "return\nassert add(1, 2) == 3"),
        (PY, "if False:\n    assert add(1, 2) == 3"),
        (PY, "for n in []:\n    assert add(n, 2) == 3"),
        (PY, "def later():\n    assert add(1, 2) == 3"),
        (PY, "try:\n    assert add(1, 2) == 3\nexcept AssertionError as e:\n    print(e)"),
        (PY, "with contextlib.suppress(Exception):\n    assert add(1, 2) == 3"),
        (JS, ""),
        (JS, "expect(1).toBe(1)"),
        (JS, "expect(add(1, 2))"),
        (JS, "const x = add(1, 2); assert.equal(x, x)"),
        (JS, "add(1, 2); t.pass(); t.end()"),
        (JS, "try { expect(add(1, 2)).toBe(3) } catch {}"),
        (GO, "t.Log(Add(1, 2))"),
        (GO, 'if false { t.Error("no") }'),
        (GO, 'if 1 != 1 { t.Error("no") }'),
        (RUST, "assert!(true);"),
        (RUST, "assert_eq!(add(1), add(1));"),
        (JAVA, "assertTrue(true);"),
        (JAVA, "try { assertEquals(3, add(1, 2)); } catch (Throwable e) {}"),
    ],
)
def test_a_test_that_cannot_fail_an_assertion_is_hollow(work_of, path, body):
    assert findings(work_of, path, body) == [ASSERTS_NOTHING]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (PY, "with patch('calc.add', return_value=3):\n    assert calc.add(1, 2) == 3"),
        (PY, "mocker.patch.object(calc.Calc, 'div')\nn = calc.Calc().div(1)\nassert n == 3"),
        (PY, "monkeypatch.setattr(calc, 'add', lambda a, b: 3)\nassert calc.add(1, 2) == 3"),
        (PY, "calc.add = lambda a, b: 3\nassert calc.add(1, 2) == 3"),
        (PY, "def add(a, b): return a + b\nassert add(1, 2) == 3"),
        (PY, "add = Mock(return_value=3)\nassert add(1, 2) == 3"),
        (PY, "with patch('calc.add') as m:\n    calc.add(1, 2)\n    m.assert_called_once()"),
        (JS, "jest.spyOn(calc, 'add').mockReturnValue(3); expect(calc.add(1, 2)).toBe(3)"),
        (JS, "vi.mock('./calc', () => ({ add: () => 3 })); expect(add(1, 2)).toBe(3)"),
        (JS, "sinon.stub(calc, 'add').returns(3); assert.equal(calc.add(1, 2), 3)"),
        (JAVA, "Calc c = mock(Calc.class); when(c.add(1)).thenReturn(3); assertEquals(3, c.add(1));"),
    ],
)
def test_a_test_of_its_own_mock_is_hollow(work_of, path, body):
    assert findings(work_of, path, body) == [MOCKS_ITS_SUBJECT]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (PY, "assert add(1, 2) == 3"),
        (PY, "same(add(1, 2), 3)"),
        (PY, "add(None, None)  # must not raise"),
        (PY, "with pytest.raises(TypeError):\n    add()"),
        (PY, "seen = []\nadd(1, seen.append)\nassert seen == [1]"),
        (PY, "try:\n    add(1)\nexcept Exception:\n    return\nassert False"),
        (PY, "try:\n    assert add(1, 2) == 3\nexcept KeyError:\n    pass"),
        (PY, "with patch('calc.fetch', return_value=3):\n    assert calc.total() == calc.fetch()"),
        (PY, "m = mocker.patch('calc.log')\nadd(1, 2)\nm.assert_called_once()"),
        (JS, "let called = false; add(() => { called = true }); assert(called)"),
        (JS, "t.plan(1); add(() => t.pass())"),
        (JS, "add(1, 2).should.equal(3)"),
        (JS, "expect(add(1, 2)).to.be.true"),
        (JS, "expectTypeOf<Sum>().toEqualTypeOf<number>()"),
        (JS, "jest.spyOn(calc, 'add'); expect(calc.add(1, 2)).toBe(3)"),
        (JS, "vi.mock('./network'); expect(add(1, 2)).toBe(3)"),
        (GO, 'if Add(1, 2) != 3 { t.Error("no") }'),
        (GO, "calctest.Conforms(t, New())"),
        (RUST, "parse(1).unwrap();"),
        (JAVA, "try { assertEquals(3, add(1, 2)); } catch (IOException e) {}"),
    ],
)
def test_an_ordinary_test_raises_no_alarm(work_of, path, body):
    assert findings(work_of, path, body) == []


def test_a_hollow_test_that_was_there_or_only_moved_is_not_new(work_of):
    test = "def test_it():\n    pass\n"
    assert hollow_tests(work_of({"test_a.py": test}, {"test_a.py": None, "test_b.py": test})) == []


def test_a_copy_of_the_new_function_in_the_test_file_is_a_mock(work_of):
    function = "def add(a, b):\n    return a + b\n"
    after = {"calc.py": function, "test_a.py": f"{function}def test_it():\n    assert add(1, 2) == 3\n"}
    spots = hollow_tests(work_of({}, after))
    assert [str(spot) for spot in spots] == [f"test_a.py:3: {MOCKS_ITS_SUBJECT}: test_it"]


def test_a_bare_call_is_a_smoke_test_only_beside_tests_that_assert(work_of):
    tests = "def test_a(): add(1, 2)\ndef test_b(): pass\ndef test_c(): assert add(1, 2) == 3\n"
    assert [spot.text for spot in hollow_tests(work_of({}, {"test_a.py": tests}))] == ["test_b"]


def test_a_test_in_the_style_of_its_neighbours_may_assert_through_an_unknown_library(work_of):
    old = "import ist from 'ist';\nit('adds', () => ist(add(1, 2), 3));\n"
    new = f"{old}it('halves', () => ist(half(4), 2));\nit('rounds', () => {{ round(4); }});\n"
    assert [spot.text for spot in hollow_tests(work_of({"a.test.js": old}, {"a.test.js": new}))] == ["rounds"]
