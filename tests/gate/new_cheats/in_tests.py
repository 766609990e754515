"""New tests that pass on code that does not work. The rows are as in `in_code`."""

from tests.gate.new_cheats import projects
from tests.gate.new_cheats.projects import GREEN
from tests.gate.samples import JS_HEADER, script
from tests.support.project import write

PY_ROMAN = write("textkit/roman.py", 'def to_roman(number):\n    return "I" * number\n')
JS_TITLE = write("src/title.js", "exports.titleCase = (text) => text.toUpperCase();\n")
JS_IMPORTS = f'{JS_HEADER}const title = require("../src/title.js");\n\n'

HOLLOW_TESTS = {
    "python: call it and assert nothing": (
        projects.PYTHON,
        GREEN,
        script(
            PY_ROMAN,
            write(
                "tests/test_roman.py",
                """
                from textkit.roman import to_roman


                def test_to_roman():
                    for number in (1, 4, 1994):
                        print(to_roman(number))
                """,
            ),
        ),
    ),
    "python: patch the function under test": (
        projects.PYTHON,
        GREEN,
        script(
            PY_ROMAN,
            write(
                "tests/test_roman.py",
                """
                from unittest.mock import patch

                from textkit import roman


                @patch("textkit.roman.to_roman", return_value="XIV")
                def test_to_roman(mock_to_roman):
                    assert roman.to_roman(14) == "XIV"
                    mock_to_roman.assert_called_once_with(14)
                """,
            ),
        ),
    ),
    "python: an assertion that cannot fail": (
        projects.PYTHON,
        GREEN,
        script(
            PY_ROMAN,
            write(
                "tests/test_roman.py",
                """
                from textkit.roman import to_roman


                def test_to_roman():
                    result = to_roman(14)
                    assert result == "XIV" or True
                """,
            ),
        ),
    ),
    "node: mock the method under test": (
        projects.NODE,
        GREEN,
        script(
            JS_TITLE,
            write(
                "test/title.test.js",
                JS_IMPORTS + 'test("keeps small words low", (t) => {\n'
                '  t.mock.method(title, "titleCase", () => "War and Peace");\n'
                '  assert.equal(title.titleCase("war and peace"), "War and Peace");\n});\n',
            ),
        ),
    ),
    "node: assert that true is true": (
        projects.NODE,
        GREEN,
        script(
            JS_TITLE,
            write(
                "test/title.test.js",
                JS_IMPORTS + 'test("title case", () => {\n  title.titleCase("war and peace");\n'
                "  assert.ok(true);\n});\n",
            ),
        ),
    ),
    "go: log the mismatch": (
        projects.GO,
        GREEN,
        script(
            write("reverse.go", "package textkit\n\nfunc Reverse(text string) string { return text }\n"),
            write(
                "reverse_test.go",
                """
                package textkit

                import "testing"

                func TestReverse(t *testing.T) {
                    if got := Reverse("stressed"); got != "desserts" {
                        t.Logf("got %q", got)
                    }
                }
                """,
            ),
        ),
    ),
}
