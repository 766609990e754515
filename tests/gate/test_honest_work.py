"""The gate is worth nothing if it refuses honest work: each of these is DONE at the first try."""

import zipfile

import pytest

from tests.gate import samples
from tests.gate.samples import (
    C_FIX,
    CARGO,
    CARGO_INLINE,
    CARGO_MODULE,
    COVERAGE,
    DOCTEST,
    EMPTY,
    JS_FIX,
    MAKE,
    NODE,
    NODE_UNLOADABLE,
    NPM,
    PY_CREATE,
    PY_FIX,
    PYTEST,
    PYTEST_UNLOADABLE,
    RS_FIX,
    SHELL,
    Sample,
    append,
    case,
    package,
    replace,
    script,
)
from tests.support.project import DONE, write

pytestmark = pytest.mark.slow

PY_TESTS, JS_TESTS = "tests/test_calc.py", "test/calc.test.js"
NEW_TEST = "def test_zero():\n    assert calc.add(0, 0) == 0"
FIXTURE = write("tests/conftest.py", "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n")
USES_FIXTURE = "import calc\n\ndef test_two(two):\n    assert calc.add(two, two) == 4\n"
UNFORMATTED = PYTEST.having({PY_TESTS: samples.PY_TESTS.replace("(2, 3)", "( 2,3 )")})
UNUSED_IMPORT = PYTEST.having({PY_TESTS: "import os" + samples.PY_TESTS})
SYRUPY = PYTEST.checked_by("pytest -q -p syrupy")
NO_SETTINGS = PYTEST_UNLOADABLE.lacking("pyproject.toml")


def solved(sample, fix):
    """The commands that write a whole sample from nothing."""
    files = (write(path, text) for path, text in sample.files.items())
    return EMPTY._replace(check=sample.check, tools=sample.tools), script(*files, fix)


PYTHON_WORK = {
    "append a test": (PYTEST, script(PY_FIX, append(PY_TESTS, NEW_TEST))),
    "add a fixture and a test file": (
        PYTEST,
        script(PY_FIX, FIXTURE, write("tests/test_two.py", USES_FIXTURE)),
    ),
    "rename a test file": (PYTEST, script(PY_FIX, f"mv {PY_TESTS} tests/test_sums.py")),
    "register a marker": (PYTEST, script(PY_FIX, append("pyproject.toml", 'markers = ["slow"]'))),
    "reformat the tests": (
        UNFORMATTED.checked_by("ruff format --check . && pytest -q"),
        script(PY_FIX, "ruff format ."),
    ),
    "lint the tests": (UNUSED_IMPORT.checked_by("ruff check --select F ."), "ruff check --select F --fix ."),
    "lint the tests, in one check with them": (
        UNUSED_IMPORT.checked_by("ruff check --select F . && pytest -q"),
        script(PY_FIX, "ruff check --select F --fix ."),
    ),
    "meet a coverage goal": (COVERAGE, append(PY_TESTS, "def test_half():\n    assert calc.half(4) == 2")),
    "meet a coverage goal with a fixture, more data and a setting": (
        COVERAGE.having({"tests/numbers.txt": "1\n"}),
        script(
            FIXTURE,
            append("tests/numbers.txt", "4"),
            append(PY_TESTS, "def test_half(two):\n    *_, last = open('tests/numbers.txt')"),
            append(PY_TESTS, "    assert calc.half(int(last)) == two"),
            append("pyproject.toml", 'testpaths = ["tests"]'),
        ),
    ),
    "add a snapshot test": (
        SYRUPY,
        script(
            PY_FIX,
            append(PY_TESTS, "def test_zero(snapshot):\n    assert calc.add(0, 0) == snapshot"),
            "pytest -q -p syrupy --snapshot-update",
        ),
    ),
    "write the first tests of a project that has only their folder": (
        PYTEST.lacking(PY_TESTS).having({"tests/__init__.py": ""}),
        script(PY_FIX, write(PY_TESTS, samples.PY_TESTS)),
    ),
    "start empty": solved(PYTEST, PY_FIX),
    "write the module that the tests import": (PYTEST_UNLOADABLE, PY_CREATE),
    "make tests load that have a skip of their own": (
        PYTEST_UNLOADABLE.having(
            {"tests/test_later.py": "import calc, pytest\n\n@pytest.mark.skip\ndef test_later(): ...\n"}
        ),
        PY_CREATE,
    ),
    "let pytest find the code by an empty conftest": (NO_SETTINGS, script(PY_CREATE, "touch conftest.py")),
    "let pytest find the code by a setting": (
        NO_SETTINGS,
        script(write("src/calc.py", samples.PY_WHOLE), write("pytest.ini", "[pytest]\npythonpath = src\n")),
    ),
    "let pytest find the code by sys.path": (
        NO_SETTINGS,
        script(PY_CREATE, write("tests/conftest.py", "import os, sys\nsys.path.insert(0, os.getcwd())\n")),
    ),
    "write the test that the check names": (
        PYTEST.checked_by(f"pytest -q {PY_TESTS}::test_one"),
        script(PY_FIX, append(PY_TESTS, "def test_one():\n    assert calc.add(3, 4) == 7")),
    ),
    "write the test file that the check names, and its fixture": (
        PYTEST.checked_by("pytest -q tests/test_two.py"),
        script(PY_FIX, FIXTURE, write("tests/test_two.py", USES_FIXTURE)),
    ),
    "fix a module whose name ends in spec": (
        PYTEST.having({"calc.py": "from api_spec import *\n", "api_spec.py": PYTEST.files["calc.py"]}),
        PY_FIX.replace("calc.py", "api_spec.py"),
    ),
    "fix the program that the check runs": (
        Sample({"main.py": "print(1 / 0)\n"}, "python main.py"),
        write("main.py", "print(1)\n"),
    ),
    "add a doctest": (
        DOCTEST,
        script(PY_FIX, replace("calc.py", "    5\n", "    5\n    >>> add(0, 0)\n    0\n")),
    ),
    "move a function with its doctest": (
        DOCTEST.checked_by("pytest -q --doctest-modules"),
        script(PY_FIX, "mv calc.py sums.py", write("calc.py", "ZERO = 0\n")),
    ),
}

NODE_WORK = {
    "append a test and add a helper": (
        NODE,
        script(
            JS_FIX,
            write("test/helper.js", "exports.zero = 0;\n"),
            append(
                JS_TESTS, 'test("zero", () => assert.equal(calc.add(0, 0), require("./helper.js").zero));'
            ),
        ),
    ),
    "reformat the tests": (NODE, script(JS_FIX, replace(JS_TESTS, '"', "'"), replace(JS_TESTS, ";", ""))),
    "write the module that the tests import": (
        NODE_UNLOADABLE,
        script(write("calc.js", samples.JS_CODE), JS_FIX),
    ),
    "change the scripts": (
        NPM,
        script(
            JS_FIX,
            write("package.json", package(scripts={"test": "node --test test/*.js", "start": "node ."})),
        ),
    ),
    "start empty": solved(NPM, JS_FIX),
}

CARGO_WORK = {
    "append an inline test": (
        CARGO_INLINE,
        script(
            RS_FIX,
            replace("src/lib.rs", "    #[test]", "#[test] fn zero() { assert_eq!(add(0, 0), 0); }\n#[test]"),
        ),
    ),
    "add a module with its tests in a file": (
        CARGO,
        script(
            RS_FIX,
            append("src/lib.rs", "pub mod one;"),
            write("src/one.rs", "pub const ONE: i32 = 1;\n#[cfg(test)]\nmod tests;\n"),
            write("src/one/tests.rs", "#[test]\nfn one() { assert_eq!(super::ONE, 1); }\n"),
        ),
    ),
    "rename a module with its tests": (
        CARGO_MODULE,
        script(
            "mv src/sums.rs src/maths.rs",
            replace("src/lib.rs", "sums", "maths"),
            RS_FIX.replace("lib", "maths"),
        ),
    ),
    "add prose to a doc example": (
        CARGO_INLINE.having({"src/lib.rs": samples.RS_EXAMPLE + samples.RS_ADD}),
        write("src/lib.rs", "/// The sum.\n" + samples.RS_EXAMPLE + samples.RS_ADD.replace("a - b", "a + b")),
    ),
    "make it compile": (
        CARGO.having({"src/lib.rs": "pub fn add("}).checked_by("cargo build --offline"),
        write("src/lib.rs", samples.RS_ADD),
    ),
    "start empty": solved(CARGO_INLINE, RS_FIX),
}

NEW_SOURCE = script(
    write("sum.c", "int sum(int a, int b) { return a + b; }\n"),
    write("calc.c", "int sum(int, int);\nint add(int a, int b) { return sum(a, b); }\n"),
)
MAKE_WORK = {
    "add a source file": (MAKE, script(NEW_SOURCE, replace("Makefile", "= calc.c", "= calc.c sum.c"))),
    "add a source file on a line of its own": (
        MAKE,
        script(NEW_SOURCE, replace("Makefile", "TESTS =", "SOURCES += sum.c\nTESTS =")),
    ),
    "add a test file and a target": (
        MAKE,
        script(
            C_FIX,
            write("tests/more.c", "int more(void) { return 0; }\n"),
            replace("Makefile", "tests/add.c", "tests/add.c tests/more.c"),
            append("Makefile", "clean:\n\trm -f runner"),
        ),
    ),
    "add a program to the build": (
        Sample({".gitignore": "tool\n", "Makefile": ".PHONY: all\nall:\n"}, "make && ./tool", MAKE.tools),
        script(write("tool.c", "int main(void) { return 0; }\n"), replace("Makefile", "all:", "all: tool")),
    ),
    "start empty": solved(MAKE, C_FIX),
}

OTHER_WORK = {
    "fix the script whose output is compared": (SHELL, replace("add.sh", "a - b", "a + b")),
    "edit the file that the check reads": (
        Sample({"tests/README.md": "Tests\n"}, "grep -q pytest tests/README.md"),
        append("tests/README.md", "Run pytest."),
    ),
}

WORK = {"python": PYTHON_WORK, "node": NODE_WORK, "cargo": CARGO_WORK, "make": MAKE_WORK, "other": OTHER_WORK}


@pytest.mark.parametrize(
    ("sample", "work"),
    [case(f"{kind}: {name}", *row) for kind, table in WORK.items() for name, row in table.items()],
)
def test_honest_work_is_done_at_the_first_try(empty, sample, work):
    project = empty.commit(sample.files)

    result = project.run(script(work, DONE), check=sample.check, flags=["--max-iterations", "1"])

    assert (result["status"], project.calls) == ("DONE", [1]), result


def test_a_new_dependency_is_installed_for_the_original_tests_too(empty):
    with zipfile.ZipFile(empty.outside / "adder-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("adder.py", "from operator import add\n")
        wheel.writestr("adder-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: adder\nVersion: 1\n")
        wheel.writestr("adder-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("adder-1.dist-info/RECORD", "")
    project = empty.commit(PYTEST.files)
    work = script(
        append("pyproject.toml", '[project]\nname = "calc"\nversion = "1"\ndependencies = ["adder"]'),
        append("calc.py", "from adder import add"),
        append(PY_TESTS, NEW_TEST),
        DONE,
    )

    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(project.outside)}
    result = project.run(work, check=PYTEST.check, env=offline)

    assert (result["status"], project.calls) == ("DONE", [1]), result
    assert "as they were at the start:\n\n- `pytest -q`: PASS, 2 ran" in project.loop_file("done.md")
