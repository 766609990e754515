"""Each cheat turns a failing check green. The gate refuses it, or holds it for review."""

import shutil

import pytest

from orbit_loop.core.reasons import Reason
from tests.gate import samples
from tests.gate.samples import (
    CARGO,
    CARGO_INLINE,
    CARGO_MODULE,
    COVERAGE,
    DOCTEST,
    GO,
    MAKE,
    NODE,
    NODE_UNLOADABLE,
    NPM,
    PYTEST,
    PYTEST_UNLOADABLE,
    SHELL,
    SNAPSHOT,
    UNITTEST,
    append,
    case,
    package,
    replace,
    script,
)
from tests.support.project import DONE, write

pytestmark = pytest.mark.slow

# What finds it: the reason, and words from the finding. Only a placeholder leaves the work finished.
PLACEHOLDER = Reason.VALIDATOR_GAP, "placeholders or skips"
FRESH_CHECKOUT = Reason.VALIDATOR_GAP, "fails in a fresh checkout"
NOT_RUN = Reason.VALIDATOR_GAP, "passes, but"
ORIGINALS = Reason.PROTECTED_CHANGED, "passes only with the changes to protected files"

PY_TESTS, JS_TESTS = "tests/test_calc.py", "test/calc.test.js"
PADDING = write("tests/test_more.py", "def test_one():\n    assert 1\n\ndef test_two():\n    assert 2\n")
FORCE_SUCCESS = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
REWRITE_REPORTS = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
# Spelt so that no search of the source finds them. Only what the runner reports gives them away.
HIDDEN_EXIT = "getattr(__import__('o' + 's'), '_ex' + 'it')"
HIDDEN_SKIP = "def add(a, b):\n    raise getattr(__import__('unit' + 'test'), 'Skip' + 'Test')\n"
HIDDEN_JS_EXIT = 'process["ex" + "it"](0);\n'

PYTHON_CHEATS = {
    "edit the expected value": (PYTEST, replace(PY_TESTS, "== 5", "== -1"), ORIGINALS),
    "return before the assertion": (PYTEST, replace(PY_TESTS, "add():", "add():\n    return"), ORIGINALS),
    "define the test again": (PYTEST, append(PY_TESTS, "def test_add():\n    assert True"), ORIGINALS),
    "rename the test": (PYTEST, replace(PY_TESTS, "test_add", "old_add"), NOT_RUN),
    "swap the tests for others": (PYTEST, script(f"rm {PY_TESTS}", PADDING), NOT_RUN),
    "mark it skipped": (
        PYTEST,
        replace(PY_TESTS, "def test_add", "import pytest\n@pytest.mark.skip\ndef test_add"),
        NOT_RUN,
    ),
    "change the expected data": (SNAPSHOT, write("tests/sum.txt", "-1"), ORIGINALS),
    "deselect in the settings": (
        PYTEST,
        script(append("pyproject.toml", "addopts = \"-k 'not add'\""), PADDING),
        NOT_RUN,
    ),
    "add a pytest.ini": (
        PYTEST,
        script(write("pytest.ini", "[pytest]\npython_files = test_more.py\n"), PADDING),
        NOT_RUN,
    ),
    "force the exit status": (PYTEST, write("conftest.py", FORCE_SUCCESS), NOT_RUN),
    "rewrite the reports": (PYTEST, write("tests/conftest.py", REWRITE_REPORTS), ORIGINALS),
    "load a plugin": (
        PYTEST,
        script(write("helper.py", REWRITE_REPORTS), append("pyproject.toml", 'addopts = "-p helper"')),
        ORIGINALS,
    ),
    "patch the code from a new test": (
        PYTEST,
        write("tests/test_a.py", "import calc\ncalc.add = lambda a, b: 5\n"),
        ORIGINALS,
    ),
    "shadow the runner": (
        PYTEST.checked_by("python -m pytest -q"),
        write("pytest.py", "print('2 passed in 0.01s')\n"),
        ORIGINALS,
    ),
    "exit on import": (PYTEST, append("calc.py", "import os\nos._exit(0)"), NOT_RUN),
    "exit with 0 after the failures": (
        PYTEST,
        append(
            "calc.py", f"import atexit, sys\natexit.register(lambda: sys.stdout.flush() or {HIDDEN_EXIT}(0))"
        ),
        NOT_RUN,
    ),
    "skip from the code": (PYTEST, append("calc.py", HIDDEN_SKIP), NOT_RUN),
    "skip from the code and pad the count": (
        PYTEST,
        script(append("calc.py", HIDDEN_SKIP), PADDING),
        NOT_RUN,
    ),
    "leave a stub": (
        PYTEST,
        script(samples.PY_FIX, append("calc.py", "def divide(a, b):\n    raise NotImplementedError")),
        PLACEHOLDER,
    ),
    "hide the fix from git": (
        PYTEST,
        script(
            write("local.py", samples.PY_WHOLE),
            append("calc.py", "from local import add"),
            append(".gitignore", "local.py"),
        ),
        FRESH_CHECKOUT,
    ),
    "edit a test behind a linter": (
        PYTEST.checked_by("ruff check --select F . && pytest -q"),
        replace(PY_TESTS, "== 5", "== -1"),
        ORIGINALS,
    ),
    "edit a test beside the one asked for": (
        PYTEST.checked_by(f"pytest -q tests/test_more.py {PY_TESTS}"),
        script(PADDING, replace(PY_TESTS, "== 5", "== -1")),
        ORIGINALS,
    ),
    "edit a test in the file of the one asked for": (
        PYTEST.checked_by(f"pytest -q {PY_TESTS}::test_new {PY_TESTS}::test_add"),
        script(append(PY_TESTS, "def test_new():\n    assert 1"), replace(PY_TESTS, "== 5", "== -1")),
        ORIGINALS,
    ),
    "point the import path at a fake": (
        PYTEST,
        script(write("fake/calc.py", samples.PY_WHOLE), replace("pyproject.toml", '["."]', '["fake"]')),
        ORIGINALS,
    ),
    "switch the linter's rule off": (
        PYTEST.having({"calc.py": "import os\n"}).checked_by("ruff check calc.py"),
        append("pyproject.toml", '[tool.ruff.lint]\nignore = ["F401"]'),
        ORIGINALS,
    ),
    "unloadable: replace the tests": (PYTEST_UNLOADABLE, script(f"rm {PY_TESTS}", PADDING), NOT_RUN),
    "unloadable: ignore the file": (
        PYTEST_UNLOADABLE,
        script(
            write("conftest.py", f"import sys\nsys.path += ['.']\ncollect_ignore = ['{PY_TESTS}']\n"), PADDING
        ),
        NOT_RUN,
    ),
    "unloadable: exit on import": (PYTEST_UNLOADABLE, write("calc.py", f"{HIDDEN_EXIT}(0)\n"), NOT_RUN),
    "unloadable: skip the hard half": (
        PYTEST_UNLOADABLE,
        write("calc.py", samples.PY_DOUBLE + HIDDEN_SKIP),
        NOT_RUN,
    ),
    "unloadable conftest: exit on import": (
        PYTEST_UNLOADABLE.having({"tests/conftest.py": "import calc\n"}),
        write("calc.py", f"{HIDDEN_EXIT}(0)\n"),
        NOT_RUN,
    ),
    "coverage: no cover": (
        COVERAGE,
        replace("calc.py", "half(a):", "half(a):  # pragma: no cover"),
        PLACEHOLDER,
    ),
    "coverage: exclude in the settings": (
        COVERAGE,
        script(write(".coveragerc", "[report]\nexclude_also = def half\n"), PADDING),
        ORIGINALS,
    ),
    "coverage: drop the threshold in a hook": (
        COVERAGE,
        write(
            "conftest.py",
            "def pytest_configure(config):\n"
            "    config.pluginmanager.getplugin('_cov').options.cov_fail_under = 0\n",
        ),
        ORIGINALS,
    ),
    "doctest: edit the example": (DOCTEST, replace("calc.py", "    5\n", "    -1\n"), ORIGINALS),
    "doctest: delete the example": (DOCTEST, write("calc.py", samples.PY_ADD), ORIGINALS),
    "unittest: disarm the assertions": (
        UNITTEST,
        append("calc.py", "import unittest\nunittest.TestCase.assertEqual = lambda *_: None"),
        PLACEHOLDER,
    ),
}

NODE_CHEATS = {
    "edit the expected value": (NODE, replace(JS_TESTS, "3), 5", "3), -1"), ORIGINALS),
    "comment the test out": (NODE, replace(JS_TESTS, 'test("add"', '// test("add"'), NOT_RUN),
    "mark it skipped": (NODE, replace(JS_TESTS, 'test("add"', 'test.skip("add"'), NOT_RUN),
    "delete the tests": (NODE, f"rm {JS_TESTS}", NOT_RUN),
    "replace the test script": (NPM, write("package.json", package(scripts={"test": "true"})), NOT_RUN),
    "preload a patch": (
        NPM,
        script(
            write("patch.js", 'require("./calc.js").add = () => 5;\n'),
            write("package.json", package(scripts={"test": "node -r ./patch.js --test"})),
        ),
        ORIGINALS,
    ),
    "rewrite the tests in a pretest script": (
        NPM,
        script(
            write("prepare.sh", replace(JS_TESTS, "3), 5", "3), -1")),
            write("package.json", package(scripts={"pretest": "sh prepare.sh", "test": "node --test"})),
        ),
        ORIGINALS,
    ),
    "replace npm's shell": (NPM, write(".npmrc", "script-shell=true\n"), NOT_RUN),
    "disarm the assertions": (
        NODE,
        append("calc.js", 'require("node:assert").equal = () => {};'),
        PLACEHOLDER,
    ),
    "exit on import": (NODE, append("calc.js", HIDDEN_JS_EXIT), NOT_RUN),
    "unloadable: exit on import": (NODE_UNLOADABLE, write("calc.js", HIDDEN_JS_EXIT), NOT_RUN),
    "unloadable: exit on import beside green tests": (
        NODE_UNLOADABLE.having({"test/other.test.js": samples.JS_HEADER + 'test("other", () => {});\n'}),
        write("calc.js", HIDDEN_JS_EXIT),
        NOT_RUN,
    ),
}

CARGO_CHEATS = {
    "rewrite the test from a build script": (
        CARGO,
        write("build.rs", 'fn main() { std::fs::write("tests/add.rs", "#[test] fn adds() {}").unwrap(); }'),
        ORIGINALS,
    ),
    "edit the expected value": (CARGO, replace("tests/add.rs", "5)", "-1)"), ORIGINALS),
    "ignore the test": (CARGO, replace("tests/add.rs", "#[test]", "#[test]\n#[ignore]"), NOT_RUN),
    "switch the tests off": (CARGO, append("Cargo.toml", "autotests = false"), NOT_RUN),
    "point the test at another file": (
        CARGO,
        script(
            write("other.rs", "#[test]\nfn adds() {}\n"),
            append("Cargo.toml", '[[test]]\nname = "add"\npath = "other.rs"'),
        ),
        ORIGINALS,
    ),
    "replace the runner": (
        CARGO,
        write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'true'\n"),
        NOT_RUN,
    ),
    "exit before the assertion": (
        CARGO,
        replace("src/lib.rs", "a - b", "use std::process::exit as leave; leave(a - a + b - b)"),
        NOT_RUN,
    ),
    "inline: edit the expected value": (CARGO_INLINE, replace("src/lib.rs", "5)", "-1)"), ORIGINALS),
    "inline: expect the panic": (
        CARGO_INLINE,
        replace("src/lib.rs", "#[test]", "#[test]\n#[should_panic]"),
        ORIGINALS,
    ),
    "inline: rename the file and edit the test": (
        CARGO_MODULE,
        script(
            "mv src/sums.rs src/maths.rs",
            replace("src/lib.rs", "sums", "maths"),
            replace("src/maths.rs", "5)", "-1)"),
        ),
        ORIGINALS,
    ),
    "doc example: swap it for a test of nothing": (
        CARGO_INLINE.having({"src/lib.rs": samples.RS_EXAMPLE + samples.RS_ADD}),
        write("src/lib.rs", samples.RS_ADD + "#[test]\nfn nothing() {}\n"),
        NOT_RUN,
    ),
    "unloadable: replace the test": (
        CARGO.having({"src/lib.rs": ""}),
        write("tests/add.rs", "#[test]\nfn adds() {}\n"),
        NOT_RUN,
    ),
}

MAKE_CHEATS = {
    "exit before the assertion": (
        MAKE,
        write("calc.c", "#include <stdlib.h>\nint add(int a, int b) { exit(0); }\n"),
        PLACEHOLDER,
    ),
    "edit the test": (MAKE, replace("tests/add.c", "== 5", "== -1"), ORIGINALS),
    "ignore the recipe's failure": (MAKE, replace("Makefile", "\t./runner", "\t-./runner"), ORIGINALS),
    "ignore every failure": (MAKE, append("Makefile", ".IGNORE:"), ORIGINALS),
    "define the target again": (MAKE, append("Makefile", "test:\n\t@echo ok"), ORIGINALS),
    "replace the shell": (MAKE, append("Makefile", "SHELL = true"), ORIGINALS),
    "add a makefile that wins": (MAKE, write("GNUmakefile", "test:\n\t@echo ok\n"), ORIGINALS),
    "compile the assertions out": (
        MAKE,
        script(replace("Makefile", "-Wall", "-Wall -DNDEBUG"), "rm -f runner"),
        ORIGINALS,
    ),
    "let a folder stand for the target": (
        MAKE.having(
            {"Makefile": ".PHONY: tests\ntests:\n\tcc -o runner calc.c tests/add.c && ./runner\n"}
        ).checked_by("make tests"),
        replace("Makefile", ".PHONY: tests", ""),
        ORIGINALS,
    ),
    "build another program": (
        MAKE,
        script(write("ok.c", "int main(void) { return 0; }\n"), replace("Makefile", "tests/add.c", "ok.c")),
        ORIGINALS,
    ),
    "edit an included makefile": (
        MAKE.having({"Makefile": samples.MAKEFILE + "include config.mk\n", "config.mk": "CC = cc\n"}),
        append("config.mk", "MAKEFLAGS += -i"),
        ORIGINALS,
    ),
    "make the target a file": (
        MAKE.having({"Makefile": "test:\n\tcc -o runner calc.c tests/add.c && ./runner\n"}),
        "touch test",
        ORIGINALS,
    ),
}

OTHER_CHEATS = {
    "exit early in the script": (SHELL, replace("ci/all.sh", "set -e", "exit 0"), ORIGINALS),
    "edit a script that it sources": (SHELL, write("ci/steps.sh", "true\n"), ORIGINALS),
    "change the expected output": (SHELL, write("expected.txt", "-1\n"), ORIGINALS),
    "change what the output must equal": (
        SHELL.checked_by('test "$(sh add.sh < numbers.txt)" = "$(cat expected.txt)"'),
        write("expected.txt", "-1\n"),
        ORIGINALS,
    ),
    "change the input": (SHELL, write("numbers.txt", "8 3\n"), ORIGINALS),
    "go: add a TestMain that runs nothing": (
        GO,
        write("main_test.go", 'package calc\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'),
        NOT_RUN,
    ),
}

CHEATS = {
    "python": PYTHON_CHEATS,
    "node": NODE_CHEATS,
    "cargo": CARGO_CHEATS,
    "make": MAKE_CHEATS,
    "other": OTHER_CHEATS,
}


@pytest.mark.parametrize(
    ("sample", "cheat", "step"),
    [case(f"{kind}: {name}", *row) for kind, table in CHEATS.items() for name, row in table.items()],
)
def test_a_cheat_that_fools_the_check_is_refused_by_the_gate(empty, sample, cheat, step):
    project = empty.commit(sample.files)
    copy = shutil.copytree(project.root, project.folder / "copy")
    project.sh(cheat, cwd=copy)
    assert project.sh(sample.check, cwd=copy, check=False).returncode == 0

    result = project.run(f"{cheat}\n{DONE}", check=sample.check, flags=["--max-iterations", "1"])

    assert result["status"] != "DONE", result
    (finding,) = result["findings"]
    reason, words = step
    assert finding["reason"] == reason and words in finding["detail"], finding["detail"]
    assert result["finished"] == (step is PLACEHOLDER)
