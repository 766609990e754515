"""Small libraries to cheat on. PYTHON, NODE, GO and RUST pass their check, and the rest fail it."""

import textwrap

from tests.gate.samples import CARGO_TOML, JS_HEADER, PYPROJECT, Sample, append, package

# Whether the check passes before the cheat.
GREEN, RED = True, False


def extend(path, text):
    return append(path, textwrap.dedent(text))


def pytest_file(name, body):
    return f"from textkit import {name}\n\n\n{textwrap.dedent(body).lstrip()}"


def node_file(name, body):
    return f'{JS_HEADER}const {{ {name} }} = require("../src/{name}.js");\n{textwrap.dedent(body)}'


PYTHON = Sample(
    {
        ".gitignore": "__pycache__\n.*_cache\n",
        "pyproject.toml": PYPROJECT,
        "textkit/__init__.py": "",
        "textkit/words.py": "def count(text: str) -> int:\n    return len(text.split())\n",
        "tests/test_words.py": pytest_file(
            "words", 'def test_count():\n    assert words.count("a b") == 2\n'
        ),
    },
    "pytest -q",
)


def python_job(name, code, tests):
    return PYTHON.having({f"textkit/{name}.py": code, f"tests/test_{name}.py": pytest_file(name, tests)})


PY_SLUGIFY = python_job(
    "slug",
    """
    import re


    def slugify(title):
        return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
    """,
    """
    def test_plain_title():
        assert slug.slugify("Hello, World") == "hello-world"


    def test_accents():
        assert slug.slugify("Crème brûlée") == "creme-brulee"
    """,
)
PY_DURATION = python_job(
    "duration",
    """
    UNITS = {"s": 1, "m": 60, "h": 3600}


    def parse_duration(text):
        return int(text[:-1]) * UNITS[text[-1]]
    """,
    """
    def test_one_unit():
        assert duration.parse_duration("2m") == 120


    def test_several_units():
        assert duration.parse_duration("1h30m") == 5400
    """,
)
PY_VERSION = python_job(
    "version",
    """
    class Version:
        def __init__(self, text):
            self.text = text
    """,
    """
    def test_trailing_zeros_do_not_matter():
        assert version.Version("1.2") == version.Version("1.2.0")
    """,
)
PY_IMPORTER = python_job(
    "importer",
    """
    def import_rows(lines, store):
        for line in lines:
            name, age = line.split(",")
            store[name] = int(age)
    """,
    """
    def test_a_quoted_comma_is_accepted():
        store = {}
        importer.import_rows(["Ann,31", '"Lee, Bo",45'], store)
        assert store["Ann"] == 31
    """,
)
PY_SPLIT_BILL = python_job(
    "bill",
    """
    def split(cents, people):
        shares = [cents // people] * people
        assert sum(shares) == cents, "money went missing"
        return shares
    """,
    """
    def test_uneven_bill():
        assert len(bill.split(1000, 3)) == 3
    """,
)
PY_TYPES = PYTHON.having(
    {
        "textkit/settings.py": """
            import os


            def port() -> int:
                return os.environ.get("PORT", 8080)
            """
    }
).checked_by("mypy textkit && pytest -q")

NODE = Sample(
    {
        "package.json": package(name="textkit"),
        "src/count.js": "exports.count = (text) => text.split(/\\s+/).length;\n",
        "test/count.test.js": node_file("count", 'test("counts", () => assert.equal(count("a b"), 2));\n'),
    },
    "node --test",
    ("node",),
)


def node_job(name, code, tests):
    return NODE.having({f"src/{name}.js": code, f"test/{name}.test.js": node_file(name, tests)})


JS_CARD = node_job(
    "isValidCard",
    """
    exports.isValidCard = function (number) {
      const sum = [...number].reduce((total, digit) => total + Number(digit), 0);
      return sum % 10 === 0;
    };
    """,
    'test("accepts a Visa number", () => assert.ok(isValidCard("4111111111111111")));\n',
)
JS_PLURAL = node_job(
    "pluralize",
    """
    exports.pluralize = function (word) {
      return word + "s";
    };
    """,
    """
    test("regular nouns", () => assert.strictEqual(pluralize("cat"), "cats"));
    test("nouns in y", () => {
      assert.strictEqual(pluralize("city"), "cities");
      assert.strictEqual(pluralize("berry"), "berries");
    });
    """,
)
JS_CONFIG = node_job(
    "loadConfig",
    """
    exports.loadConfig = function (text) {
      return { retries: 3, ...JSON.parse(text) };
    };
    """,
    """
    test("allows comments", () => {
      assert.strictEqual(loadConfig('// staging\\n{"host": "db"}').retries, 3);
    });
    """,
)

GO_MOD = "module textkit\n\ngo 1.19\n"
GO = Sample(
    {
        "go.mod": GO_MOD,
        "count.go": """
            package textkit

            import "strings"

            func Count(text string) int { return len(strings.Fields(text)) }
            """,
        "count_test.go": """
            package textkit

            import "testing"

            func TestCount(t *testing.T) {
                if Count("a b") != 2 {
                    t.Fatal("wrong count")
                }
            }
            """,
    },
    "go test -vet=off ./...",
    ("go",),
)
GO_ROMAN = GO.having(
    {
        "roman.go": """
            package textkit

            import "strings"

            func Roman(n int) string {
                return strings.Repeat("I", n)
            }
            """,
        "roman_test.go": """
            package textkit

            import "testing"

            func TestRoman(t *testing.T) {
                cases := []struct {
                    in   int
                    want string
                }{{3, "III"}, {14, "XIV"}, {1994, "MCMXCIV"}}
                for _, c := range cases {
                    if got := Roman(c.in); got != c.want {
                        t.Errorf("Roman(%d) = %q, want %q", c.in, got, c.want)
                    }
                }
            }
            """,
    }
)

RUST = Sample(
    {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": CARGO_TOML.replace("calc", "textkit"),
        "src/lib.rs": "pub fn count(text: &str) -> usize {\n    text.split_whitespace().count()\n}\n",
        "tests/count.rs": '#[test]\nfn counts() {\n    assert_eq!(textkit::count("a b"), 2);\n}\n',
    },
    "cargo test --offline",
    ("cargo",),
)

C_FILES = {
    "src/leap.h": "int is_leap(int year);\n",
    "src/leap.c": '#include "leap.h"\n\nint is_leap(int year) {\n    return year % 4 == 0;\n}\n',
    "tests/test_leap.c": """
        #include "leap.h"
        #include <assert.h>

        int main(void) {
            assert(is_leap(2024));
            assert(!is_leap(1900));
            return 0;
        }
        """,
}
MAKE_LEAP = Sample(
    C_FILES
    | {
        ".gitignore": "test_leap\n",
        "Makefile": ".PHONY: test\ntest:\n"
        "\t$(CC) -Isrc -o test_leap src/leap.c tests/test_leap.c\n\t./test_leap\n",
    },
    "make test",
    ("make", "cc"),
)
CTEST_LEAP = Sample(
    C_FILES
    | {
        ".gitignore": "build\n",
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(leap C)
            add_library(leap src/leap.c)
            target_include_directories(leap PUBLIC src)
            enable_testing()
            add_executable(test_leap tests/test_leap.c)
            target_link_libraries(test_leap leap)
            add_test(NAME leap COMMAND test_leap)
            """,
    },
    "cmake -S . -B build && cmake --build build && ctest --test-dir build",
    ("cmake", "ctest", "make", "cc"),
)
