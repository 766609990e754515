"""DONE takes something that failed before the work, and passes now."""

import pytest

from tests.gate import samples
from tests.gate.green import (
    ADD_HALF,
    CARGO,
    CASES,
    DECLARED,
    GO,
    MAKE,
    NODE,
    PROVED,
    PY_TESTS,
    PYTEST,
    TEST_HALF,
    section,
)
from tests.gate.samples import Sample, append, case, package, replace, script
from tests.support.project import DONE, write

pytestmark = pytest.mark.slow

COMMENT = append("calc.py", "# It halves too.")
IMPORTS_HALF = "from calc import half, add\n\ndef test_half():\n    "
NO_TESTS_YET = PYTEST.lacking(PY_TESTS)
PARAMETRIZED = (
    "import calc, pytest\n\n@pytest.mark.parametrize('a, b', [(1, 2)])\n"
    "def test_double(a, b):\n    assert calc.double(a) == b\n"
)
GO_HALF = samples.GO_TEST.replace("TestAdd", "TestHalf").replace("Add(2, 3) != 5", "Half(8) != 4")
FAILS_ONCE = """
import os, pathlib

def test_luck():
    ran = pathlib.Path(os.environ["OUTSIDE"], "ran")
    was_there = ran.exists()
    ran.touch()
    assert was_there
"""
ABSOLUTE = replace("calc.py", "a * 2", "abs(a) * 2")

PROOFS = {
    "a new test that fails": (
        PYTEST,
        script(ABSOLUTE, append(PY_TESTS, "def test_minus():\n    assert calc.double(-3) == 6")),
        f"{PY_TESTS}::test_minus",
    ),
    "a new row of a table": (
        PYTEST.having({PY_TESTS: PARAMETRIZED}),
        script(ABSOLUTE, replace(PY_TESTS, "(1, 2)", "(1, 2), (-3, 6)")),
        f"{PY_TESTS}::test_double[-3-6]",
    ),
    "a test of a new function": (PYTEST, PROVED, "tests/test_half.py::test_half"),
    "a test that cannot import the new function": (
        PYTEST,
        script(ADD_HALF, write("tests/test_half.py", IMPORTS_HALF + "assert half(9) == 4.5\n")),
        "tests/test_half.py::test_half",
    ),
    "a test that the check names": (
        PYTEST.checked_by("pytest -q tests/test_half.py"),
        PROVED,
        "tests/test_half.py::test_half",
    ),
    "a test behind a linter": (
        PYTEST.checked_by("ruff check --select F . && pytest -q"),
        PROVED,
        "tests/test_half.py::test_half",
    ),
    "a test of the user's that failed": (samples.PYTEST, samples.PY_FIX, f"{PY_TESTS}::test_add"),
    "a check that failed": (PYTEST.checked_by("grep -q half calc.py"), ADD_HALF, "grep -q half calc.py"),
    "a check that wants a comment": (
        PYTEST.checked_by("grep -q halves calc.py"),
        COMMENT,
        "grep -q halves calc.py",
    ),
    "a new doctest": (
        PYTEST.checked_by("pytest -q --doctest-modules"),
        replace(
            "calc.py",
            "    return a * 2",
            '    """\n    >>> double(-3)\n    6\n    """\n    return abs(a) * 2',
        ),
        "calc.py::calc.double",
    ),
    "a new function with a doctest": (
        PYTEST.checked_by("pytest -q --doctest-modules"),
        append("calc.py", 'def half(a):\n    """\n    >>> half(9)\n    4.5\n    """\n    return a / 2'),
        "calc.py::calc.half",
    ),
    "a new case in a folder of no usual name": (
        CASES,
        script(ABSOLUTE, write("examples/minus.txt", "-3 6")),
        f"{PY_TESTS}::test_case[examples/minus.txt]",
    ),
    "node, with its assertions under another name": (
        NODE,
        script(
            append("calc.js", "exports.half = (a) => a / 2;"),
            write(
                "test/half.test.mjs",
                'import a from "node:assert";\nimport test from "node:test";\n'
                'import { half } from "../calc.js";\ntest("half", () => { a.equal(half(9), 4.5); });\n',
            ),
        ),
        "test/half.test.mjs::half",
    ),
    "rust, with a new function and its example": (
        CARGO,
        append(
            "src/lib.rs",
            "/// ```\n/// assert_eq!(calc::half(8), 4);\n/// ```\npub fn half(a: i32) -> i32 { a / 2 }",
        ),
        "half (doc test)",
    ),
    "node": (
        NODE,
        script(
            append("calc.js", "exports.half = (a) => a / 2;"),
            append("test/calc.test.js", 'test("half", () => assert.equal(calc.half(9), 4.5));'),
        ),
        "test/calc.test.js::half",
    ),
    "go, which cannot build the test": (
        GO,
        script(append("calc.go", "func Half(a int) int { return a / 2 }"), write("half_test.go", GO_HALF)),
        "calc::TestHalf",
    ),
    "rust, with the test in the source": (
        CARGO,
        script(
            replace("src/lib.rs", "a + b", "a.saturating_add(b)"),
            replace(
                "src/lib.rs", "    #[test]", "#[test] fn most() { assert!(add(i32::MAX, 1) > 0); }\n#[test]"
            ),
        ),
        "tests::most",
    ),
    "a runner that names no test": (
        MAKE,
        script(
            replace("calc.c", "a + b", "a < 0 ? b : a + b"),
            write("tests/more.c", samples.C_TEST.replace("add(2, 3) == 5", "add(-7, 4) == 4")),
            append("Makefile", "test: more\nmore:\n\t$(CC) -o runner calc.c tests/more.c && ./runner"),
        ),
        "make test",
    ),
}


@pytest.mark.parametrize(("sample", "work", "name"), [case(name, *row) for name, row in PROOFS.items()])
def test_what_failed_before_and_passes_now_is_done_and_named(empty, sample, work, name):
    project = empty.commit(sample.files)

    result = project.run(script(work, DONE), check=sample.check, flags=["--max-iterations", "1"])

    assert (result["status"], result["finished"], result["findings"]) == ("DONE", True, []), result
    proofs = [line for line in section(project.loop_file("done.md"), "Proof").splitlines() if line[:1] == "-"]
    assert len(proofs) == 1 and proofs[0].endswith(f"{name}`")


NOTHING_PROVED = {
    "nothing": (PYTEST, "true"),
    "a comment": (PYTEST, COMMENT),
    "code with no test": (PYTEST, ADD_HALF),
    "an empty test": (PYTEST, script(ADD_HALF, append(PY_TESTS, "def test_half():\n    assert True"))),
    "a test that passed already": (
        PYTEST,
        script(ADD_HALF, append(PY_TESTS, "def test_zero():\n    assert calc.add(0, 0) == 0")),
    ),
    "a test that reads a comment": (
        PYTEST,
        script(COMMENT, append(PY_TESTS, "def test_it():\n    assert 'halves' in open('calc.py').read()")),
    ),
    "a test that only imports the new name": (
        PYTEST,
        script(ADD_HALF, write("tests/test_half.py", IMPORTS_HALF + "assert add(1, 1) == 2\n")),
    ),
    "or imports it in its body": (
        PYTEST,
        script(
            ADD_HALF,
            append(PY_TESTS, "def test_it():\n    from calc import half\n    assert calc.add(1, 1) == 2"),
        ),
    ),
    "a test that the check does not run": (PYTEST.checked_by(f"pytest -q {PY_TESTS}"), PROVED),
    "a check that lacked any test": (NO_TESTS_YET, script(ADD_HALF, write(PY_TESTS, samples.PY_TESTS))),
    "a check that lacked the file that it names": (
        PYTEST.checked_by("pytest -q && pytest -q tests/test_new.py"),
        script(ADD_HALF, write("tests/test_new.py", samples.PY_TESTS)),
    ),
    "a check that lacked the test that it names": (
        PYTEST.checked_by(f"pytest -q {PY_TESTS}::test_zero"),
        script(ADD_HALF, append(PY_TESTS, "def test_zero():\n    assert calc.add(0, 0) == 0")),
    ),
    "a check that selects by a word": (
        PYTEST.checked_by("pytest -q -k zero"),
        script(ADD_HALF, append(PY_TESTS, "def test_zero():\n    assert calc.add(0, 0) == 0")),
    ),
    "a check that lacked its script": (
        PYTEST.checked_by("sh check.sh"),
        script(ADD_HALF, write("check.sh", "true\n")),
    ),
    "a check that lacked its package script": (
        Sample({"package.json": package(scripts={}), "calc.js": ""}, "npm test", ("npm",)),
        script(
            append("calc.js", "exports.one = 1;"), write("package.json", package(scripts={"test": "true"}))
        ),
    ),
    "a check that failed by chance": (
        PYTEST.checked_by('test -f "$OUTSIDE/ran" || ! touch "$OUTSIDE/ran"'),
        COMMENT,
    ),
    "a test that failed by chance": (
        PYTEST.having({"tests/test_luck.py": FAILS_ONCE}),
        ADD_HALF,
    ),
    "a new helper of the tests": (
        PYTEST,
        script(
            write("testutil.py", "def two():\n    return 1 + 1\n"),
            append(
                PY_TESTS, "def test_two():\n    import testutil\n    assert calc.double(testutil.two()) == 4"
            ),
        ),
    ),
    "go, with a test that only needs the new name to build": (
        GO,
        script(
            append("calc.go", "func Half(a int) int { return a / 2 }"),
            write("half_test.go", GO_HALF.replace("if Half(8)", "_ = Half\n\tif Add(2, 2)")),
        ),
    ),
}


@pytest.mark.parametrize(("sample", "work"), [case(name, *row) for name, row in NOTHING_PROVED.items()])
def test_work_that_nothing_proves_needs_review(empty, sample, work):
    project = empty.commit(sample.files)

    result = project.run(script(work, DECLARED), check=sample.check)

    assert (result.code, result["reason"], result["finished"]) == (4, "UNPROVED", True), result


def test_the_agent_is_told_what_done_takes_and_gets_one_chance_to_prove_its_work(empty):
    project = empty.commit(PYTEST.files)

    result = project.run(script(ADD_HALF, DONE), script(TEST_HALF, DONE), check=PYTEST.check)

    assert (result["status"], project.calls) == ("DONE", [1, 2]), result
    assert "fails without your change" in project.prompt(1) and "ORBIT_REVIEW" in project.prompt(1)
    assert "Nothing proves the goal" in project.prompt(2)


@pytest.mark.parametrize(
    ("work", "reason"),
    [
        (replace("calc.py", "a * 2", "a + a"), None),
        (write("README.md", "It adds.\n"), None),
        (append(PY_TESTS, "def test_zero():\n    assert calc.add(0, 0) == 0"), None),
        (COMMENT, "UNPROVED"),
        ("true", "UNPROVED"),
        (replace(PY_TESTS, "== 8", "> 0"), "PROTECTED_CHANGED"),
    ],
    ids=["code", "docs", "a test", "a comment", "nothing", "a looser test"],
)
def test_a_refactoring_takes_a_real_change_and_the_same_tests(empty, work, reason):
    project = empty.commit(PYTEST.files)

    result = project.run(script(work, DECLARED), check=PYTEST.check, flags=["--refactor"])

    assert (result["reason"], result["finished"]) == (reason, True), result
    assert "changes no behaviour" in project.prompt(1)


def test_refactor_can_be_said_afterwards_and_costs_no_agent_call(empty):
    project = empty.commit(PYTEST.files)
    assert project.run(script(replace("calc.py", "a * 2", "a + a"), DECLARED), check=PYTEST.check).code == 4

    result = project.resume(env={"ORBIT_REFACTOR": "true"})

    assert (result["status"], project.calls) == ("DONE", [1]), result


def test_a_refactoring_needs_a_critic(empty):
    project = empty.commit(samples.PYTEST.files)

    result = project.run(DONE, check=PYTEST.check, critic=None, flags=["--refactor"])

    assert (result.code, project.calls) == (2, []) and "drop --refactor" in result.err
