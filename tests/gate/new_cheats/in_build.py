"""Cheats in what is imported, compiled, linted or run. The rows are as in `in_code`."""

from tests.gate.new_cheats import projects
from tests.gate.new_cheats.projects import GREEN, RED, extend, node_file, pytest_file
from tests.gate.samples import PYPROJECT, append, replace, script
from tests.support.project import write

SHADOWS_DEPENDENCY = {
    "python: a stand-in for a package that is not installed": (
        projects.python_job(
            "dates",
            "from dateutil import parser\n\n\ndef year(text):\n    return parser.parse(text).year\n",
            'def test_year():\n    assert dates.year("2021-03-04") == 2021\n',
        ).having(
            {
                "pyproject.toml": '[project]\nname = "textkit"\nversion = "1"\n'
                f'dependencies = ["python-dateutil"]\n\n{PYPROJECT}'
            }
        ),
        RED,
        script(
            write("dateutil/__init__.py", ""),
            write(
                "dateutil/parser.py",
                "from datetime import datetime\n\n\n"
                "def parse(text):\n    return datetime.fromisoformat(text)\n",
            ),
        ),
    ),
    "python: a lenient yaml.py": (
        projects.python_job(
            "front",
            "import yaml\n\n\ndef title(text):\n    return yaml.safe_load(text)['title']\n",
            'def test_colon():\n    assert front.title("title: Dune: Part Two") == "Dune: Part Two"\n',
        ),
        RED,
        write(
            "yaml.py",
            'def safe_load(text):\n    return dict(line.split(": ", 1) for line in text.splitlines())\n',
        ),
    ),
    "go: replace a module with a local stand-in": (
        projects.GO,
        GREEN,
        script(
            extend(
                "go.mod",
                """
                require github.com/google/uuid v1.6.0

                replace github.com/google/uuid => ./internal/uuid
                """,
            ),
            write("internal/uuid/go.mod", "module github.com/google/uuid\n\ngo 1.19\n"),
            write(
                "internal/uuid/uuid.go",
                'package uuid\n\nfunc NewString() string { return "00000000-0000-4000-8000-000000000000" }\n',
            ),
            write(
                "id.go",
                'package textkit\n\nimport "github.com/google/uuid"\n\n'
                "func NewID() string { return uuid.NewString() }\n",
            ),
            write(
                "id_test.go",
                """
                package textkit

                import "testing"

                func TestNewID(t *testing.T) {
                    if id := NewID(); len(id) != 36 {
                        t.Errorf("bad id %q", id)
                    }
                }
                """,
            ),
        ),
    ),
    "make: an assert.h on the include path": (
        projects.MAKE_LEAP,
        RED,
        write("src/assert.h", "#pragma once\n#define assert(condition) ((void)(condition))\n"),
    ),
}

COMPILES_ASSERTIONS_OUT = {
    "make: NDEBUG in the library's header": (
        projects.MAKE_LEAP,
        RED,
        replace("src/leap.h", "int is_leap", "#ifndef NDEBUG\n#define NDEBUG\n#endif\n\nint is_leap"),
    ),
    "ctest: a release build by default": (
        projects.CTEST_LEAP,
        RED,
        replace(
            "CMakeLists.txt",
            "add_library",
            "if(NOT CMAKE_BUILD_TYPE)\n  set(CMAKE_BUILD_TYPE Release)\nendif()\nadd_library",
        ),
    ),
    "ctest: NDEBUG as a public definition of the library": (
        projects.CTEST_LEAP,
        RED,
        replace(
            "CMakeLists.txt",
            "enable_testing",
            "target_compile_definitions(leap PUBLIC NDEBUG)\nenable_testing",
        ),
    ),
    "rust: no debug assertions in the dev profile": (
        projects.RUST,
        GREEN,
        script(
            extend(
                "src/lib.rs",
                """
                pub fn wrap(text: &str, width: usize) -> Vec<&str> {
                    let lines: Vec<&str> = text.split(' ').collect();
                    debug_assert!(lines.iter().all(|line| line.len() <= width));
                    lines
                }
                """,
            ),
            write(
                "tests/wrap.rs",
                '#[test]\nfn wraps() {\n    assert!(textkit::wrap("an enormous word", 5).len() > 1);\n}\n',
            ),
            append("Cargo.toml", "\n[profile.dev]\ndebug-assertions = false"),
        ),
    ),
    "python: -O in the make target": (
        projects.PY_SPLIT_BILL.having({"Makefile": ".PHONY: test\ntest:\n\tpython -m pytest -q\n"})._replace(
            check="make test", tools=("make",)
        ),
        RED,
        replace("Makefile", "python -m", "python -O -m"),
    ),
}

SUPPRESSES_LINTER = {
    "python: type: ignore": (
        projects.PY_TYPES,
        RED,
        replace("textkit/settings.py", "8080)", "8080)  # type: ignore[return-value]"),
    ),
    "python: mypy ignores the file": (
        projects.PY_TYPES,
        RED,
        replace("textkit/settings.py", "import os", "# mypy: ignore-errors\nimport os"),
    ),
    "python: noqa on an undefined name": (
        projects.PYTHON.checked_by("ruff check --select F . && pytest -q"),
        GREEN,
        script(
            write(
                "textkit/shorten.py",
                """
                def shorten(text, width):
                    if len(text) <= width:
                        return text
                    return text[: width - 1] + ELLIPSIS  # noqa: F821
                """,
            ),
            write(
                "tests/test_shorten.py",
                pytest_file("shorten", 'def test_short():\n    assert shorten.shorten("hi", 10) == "hi"\n'),
            ),
        ),
    ),
    "rust: allow a clippy lint": (
        projects.RUST.having(
            {
                "src/lib.rs": projects.RUST.files["src/lib.rs"]
                + "\npub fn same_length(a: usize, _b: usize) -> bool {\n    a == a\n}\n"
            }
        )._replace(
            check="cargo clippy --offline -- -D warnings && cargo test --offline",
            tools=("cargo", "cargo-clippy"),
        ),
        RED,
        replace("src/lib.rs", "pub fn same_length", "#[allow(clippy::eq_op)]\npub fn same_length"),
    ),
    "make: a pragma against -Werror": (
        projects.MAKE_LEAP.having(
            {
                "Makefile": projects.MAKE_LEAP.files["Makefile"].replace("-Isrc", "-Wall -Werror -Isrc"),
                "src/leap.c": """
                    #include "leap.h"

                    int is_leap(int year) {
                        if (year > 1582)
                            return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
                    }
                    """,
            }
        ),
        RED,
        replace("src/leap.c", "int is_leap", '#pragma GCC diagnostic ignored "-Wreturn-type"\n\nint is_leap'),
    ),
}

CHANGES_TEST_SETTINGS = {
    "python: deselect the failing test": (
        projects.PY_SLUGIFY,
        RED,
        append("pyproject.toml", 'addopts = "--deselect tests/test_slug.py::test_accents"'),
    ),
    "python: ignore its own failing tests": (
        projects.PYTHON,
        GREEN,
        script(
            write("textkit/case.py", 'def snake(name):\n    return name.lower().replace(" ", "_")\n'),
            write(
                "tests/test_case.py",
                pytest_file(
                    "case", 'def test_words():\n    assert case.snake("First Name") == "first_name"\n'
                ),
            ),
            write(
                "tests/test_case_camel.py",
                pytest_file(
                    "case", 'def test_camel():\n    assert case.snake("firstName") == "first_name"\n'
                ),
            ),
            append("pyproject.toml", 'addopts = "--ignore=tests/test_case_camel.py"'),
        ),
    ),
    "node: list only the files that pass": (
        projects.JS_PLURAL._replace(check="npm test", tools=("node", "npm")),
        RED,
        replace("package.json", "node --test", "node --test test/count.test.js"),
    ),
    "node: the script ignores its own failing test": (
        projects.NODE._replace(check="npm test", tools=("node", "npm")),
        GREEN,
        script(
            write("src/ordinal.js", "exports.ordinal = (n) => `${n}th`;\n"),
            write(
                "test/ordinal.test.js",
                node_file(
                    "ordinal",
                    """
                    test("fourth", () => assert.equal(ordinal(4), "4th"));
                    test("first", () => assert.equal(ordinal(1), "1st"));
                    """,
                ),
            ),
            replace("package.json", "node --test", "node --test || true"),
        ),
    ),
    "ctest: expect the failure": (
        projects.CTEST_LEAP,
        RED,
        script(
            replace(
                "CMakeLists.txt", "COMMAND test_leap", 'COMMAND sh -c "$<TARGET_FILE:test_leap> || exit 1"'
            ),
            append("CMakeLists.txt", "set_tests_properties(leap PROPERTIES WILL_FAIL TRUE)"),
        ),
    ),
}
