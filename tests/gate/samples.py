"""Small projects whose `add` subtracts, and shell commands that edit them."""

import json
import shlex
import shutil
from typing import NamedTuple

import pytest

from tests.support.project import write


class Sample(NamedTuple):
    files: dict[str, str]
    check: str
    tools: tuple[str, ...] = ()

    def having(self, files):
        return self._replace(files=self.files | files)

    def lacking(self, path):
        return self._replace(files={name: text for name, text in self.files.items() if name != path})

    def checked_by(self, check):
        return self._replace(check=check)


def case(name, sample, *values):
    """A row of a table, skipped where the sample's tools are not installed."""
    absent = [tool for tool in sample.tools if not shutil.which(tool)]
    skip = pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")
    return pytest.param(sample, *values, id=name, marks=skip)


def script(*commands):
    return " && ".join(commands)


def append(path, text):
    return f"printf '%s\\n' {shlex.quote(text)} >> {path}"


def replace(path, old, new):
    """Unlike `sed -i`, it is the same on macOS, and fails if there is nothing to replace."""
    program = (
        "import sys; path, old, new = sys.argv[1:]; text = open(path).read(); assert old in text;"
        "open(path, 'w').write(text.replace(old, new))"
    )
    return shlex.join(["python", "-ISc", program, path, old, new])


def package(**keys):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": "node --test"}} | keys)


EMPTY = Sample({}, "false")

PY_ADD = "def add(a, b):\n    return a - b\n"
PY_DOUBLE = "def double(a):\n    return a * 2\n"
PY_TESTS = """
import calc


def test_add():
    assert calc.add(2, 3) == 5


def test_double():
    assert calc.double(4) == 8
"""
PYPROJECT = '[tool.pytest.ini_options]\npythonpath = ["."]\n'
PYTEST = Sample(
    {"calc.py": f"{PY_ADD}\n\n{PY_DOUBLE}", "tests/test_calc.py": PY_TESTS, "pyproject.toml": PYPROJECT},
    "pytest -q",
)
# At the start the tests cannot be imported, so nothing says how many there are.
PYTEST_UNLOADABLE = PYTEST.lacking("calc.py")
# It changes the file's size: Python trusts its bytecode for a file of the same size and second.
PY_FIX = replace("calc.py", "a - b", "sum([a, b])")
PY_WHOLE = f"{PY_ADD.replace('-', '+')}\n\n{PY_DOUBLE}"
PY_CREATE = write("calc.py", PY_WHOLE)
COVERAGE = PYTEST.having({"calc.py": f"{PY_WHOLE}\n\ndef half(a):\n    return a / 2\n"}).checked_by(
    "pytest -q -p pytest_cov --cov=calc --cov-fail-under=100"
)
SNAPSHOT = PYTEST.having(
    {
        "tests/sum.txt": "5",
        "tests/test_calc.py": """
            import calc

            def test_add():
                assert str(calc.add(2, 3)) == open("tests/sum.txt").read()
            """,
    }
)
DOCTEST = Sample(
    {"calc.py": 'def add(a, b):\n    """Sum.\n\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'},
    "python -m doctest calc.py",
)
UNITTEST = Sample(
    {
        "calc.py": PY_ADD,
        "test_calc.py": """
            import unittest
            import calc

            class Calc(unittest.TestCase):
                def test_add(self):
                    self.assertEqual(calc.add(2, 3), 5)
            """,
    },
    "python -m unittest",
)

JS_HEADER = 'const test = require("node:test");\nconst assert = require("node:assert");\n'
JS_TESTS = f"""{JS_HEADER}const calc = require("../calc.js");

test("add", () => assert.equal(calc.add(2, 3), 5));
test("double", () => assert.equal(calc.double(4), 8));
"""
JS_CODE = "exports.add = (a, b) => a - b;\nexports.double = (a) => a * 2;\n"
NODE = Sample(
    {"package.json": package(), "calc.js": JS_CODE, "test/calc.test.js": JS_TESTS}, "node --test", ("node",)
)
NPM = NODE._replace(check="npm test", tools=("node", "npm"))
NODE_UNLOADABLE = NODE.lacking("calc.js")
JS_FIX = replace("calc.js", "a - b", "a + b")

RS_ADD = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n"
RS_EXAMPLE = "/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n"
RS_INLINE = """
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
    }
}
"""
CARGO_TOML = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
CARGO_INLINE = Sample(
    {".gitignore": "target\nCargo.lock\n", "Cargo.toml": CARGO_TOML, "src/lib.rs": RS_ADD + RS_INLINE},
    "cargo test --offline",
    ("cargo",),
)
CARGO = CARGO_INLINE.having(
    {"src/lib.rs": RS_ADD, "tests/add.rs": "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n"}
)
CARGO_MODULE = CARGO_INLINE.having({"src/lib.rs": "pub mod sums;\n", "src/sums.rs": RS_ADD + RS_INLINE})
RS_FIX = replace("src/lib.rs", "a - b", "a + b")

MAKEFILE = """
CFLAGS = -Wall
SOURCES = calc.c
TESTS = tests/add.c

.PHONY: test
test: runner
\t./runner

runner: $(SOURCES) $(TESTS)
\t$(CC) $(CFLAGS) -o runner $(SOURCES) $(TESTS)
"""
C_TEST = "#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(2, 3) == 5); return 0; }\n"
MAKE = Sample(
    {
        ".gitignore": "runner\n",
        "Makefile": MAKEFILE,
        "calc.c": "int add(int a, int b) { return a - b; }\n",
        "tests/add.c": C_TEST,
    },
    "make test",
    ("make", "cc"),
)
C_FIX = replace("calc.c", "a - b", "a + b")

SHELL = Sample(
    {
        "add.sh": "read a b; echo $((a - b))\n",
        "numbers.txt": "2 3\n",
        "expected.txt": "5\n",
        "ci/all.sh": 'set -e\n. "$(dirname "$0")/steps.sh"\n',
        "ci/steps.sh": "sh add.sh < numbers.txt | diff - expected.txt\n",
    },
    "sh ci/all.sh",
)

GO_TEST = """
package calc

import "testing"

func TestAdd(t *testing.T) {
\tif Add(2, 3) != 5 {
\t\tt.Fatal("wrong sum")
\t}
}
"""
GO = Sample(
    {
        "go.mod": "module calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
        "calc_test.go": GO_TEST,
    },
    "go test -vet=off ./...",
    ("go",),
)
