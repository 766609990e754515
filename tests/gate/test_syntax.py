"""A formatter's work is no change to a test; anything else is."""

import pytest

from orbit_loop.gate import syntax

REFORMATTED = [
    ("python", "assert f( 1,2 )=='é'\n", 'assert f(\n    1,\n    2,\n) == "é"  # why\n'),
    ("python", "x = 1\ny = 2\n", "x = 1\r\n\r\ny = (2)\r\n"),
    (
        "javascript",
        "it('a', x => { eq(f(1,2), 3) })",
        'it("a", (x) => {\n  eq(\n    f(1, 2),\n    3,\n  );\n});\n',
    ),
    ("javascript", r"eq(a, 'it\'s')", 'eq(a, "it\'s");'),
    ("javascript", "x = a && b || c", "x = (a && b) || c;"),
    ("javascript", "/* a\n * b */\nf(`x\ny`)\n", "  /* a\r\n   * b */\r\nf(`x\r\ny`)\r\n"),
    ("typescript", "const f = x => g<string>({a:1})", "const f = (x) => g<string>({\n  a: 1,\n});\n"),
    (
        "go",
        "package p\nfunc f() { a(1,2); b() }",
        "package p\n\nfunc f() {\n\ta(\n\t\t1,\n\t\t2,\n\t)\n\tb()\n}\n",
    ),
    (
        "rust",
        "fn t(){assert_eq!(f(1),2);}",
        "fn t() {\n    assert_eq!(\n        f(1),\n        2,\n    );\n}\n",
    ),
    ("java", "class T{void t(){eq(1,f());}}", "class T {\n  void t() {\n    eq(1, f());\n  }\n}\n"),
]

CHANGED = [
    ("python", "assert f() == 1", "assert f() == 2"),
    ("python", "assert f() == 1", "assert f() != 1"),
    ("python", "assert f() == 1", "assert f() == True"),
    ("python", "assert f(), 'why'", "assert (f(), 'why')"),
    ("python", "if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
    ("python", "x = 'é'", "# coding: latin-1\nx = 'é'"),
    ("python", "x = 1", "x = ("),
    ("javascript", "eq(f(), 1)", "eq(f(), 2)"),
    ("javascript", "ok(a === b)", "ok(a !== b)"),
    ("javascript", "eq(f(), 1)", "eq(f(), '1')"),
    ("javascript", "eq(f(), 'a')", "eq(f(), \"'a'\")"),
    ("javascript", "eq(f(), 'a b')", "eq(f(), 'a  b')"),
    ("javascript", r"eq(f(), '\n')", "eq(f(), 'n')"),
    ("javascript", "match(s, /,/)", "match(s, /;/)"),
    ("javascript", "match(s, / a/)", "match(s, /a/)"),
    ("javascript", "eq(f(), [1, 2])", "eq(f(), [1, , 2])"),
    ("javascript", "eq(f(), [])", "eq(f(), [,])"),
    ("javascript", "x = (a + b) * c", "x = a + b * c"),
    ("javascript", "function t() { return f() }", "function t() { return\nf() }"),
    ("javascript", "if (a) check()", "if (a); check()"),
    ("javascript", "for (; a; ) f()", "for (;; a) f()"),
    ("javascript", "f(1) @@ ,", "f(1) @@ ;"),
    ("typescript", "let a: string = f()", "let a: any = f()"),
    ("go", "package p\nvar a = 'a'", 'package p\nvar a = "a"'),
    ("go", "package p\nfunc Example() {\n// Output: 1\n}", "package p\nfunc Example() {\n// Output: 2\n}"),
    ("go", "package p", "//go:build ignore\n\npackage p"),
    ("rust", "fn t() { assert_eq!(f(), vec![1, 3]); }", "fn t() { assert_eq!(f(), vec![1; 3]); }"),
    ("rust", "fn t() { assert!(g(a, -1)); }", "fn t() { assert!(g(a - 1)); }"),
    ("rust", "fn t() { assert!(a < b); }", "fn t() { assert!(a <= b); }"),
    ("rust", "fn t() -> R { f() }", "fn t() -> R { f(); }"),
    ("java", "class T { int a = 1; }", "class T { int a = -1; }"),
    ("java", "class T { Object a = 'a'; }", 'class T { Object a = "a"; }'),
]


@pytest.mark.parametrize(("language", "old", "new"), REFORMATTED)
def test_reformatted_code_is_the_same(language, old, new):
    assert syntax.same_but_for_layout(old, new, language)


@pytest.mark.parametrize(("language", "old", "new"), CHANGED)
def test_a_changed_value_operator_or_structure_is_not(language, old, new):
    assert not syntax.same_but_for_layout(old, new, language)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "class Disc(shapes.Shape):\n    @cache\n    def area(self): return 1"),
        ("a.js", "class Disc extends Shape { area() { return 1 } }"),
        ("a.ts", "class Disc extends Shape<number> { area(): number { return 1 } }"),
        ("A.java", "class Disc extends Shape { int area() { return 1; } }"),
    ],
)
def test_an_outline_names_definitions_and_what_they_override(path, source):
    outline = syntax.outline(path, source)

    assert outline.names == {"Disc", "Disc.area"}
    assert "Shape.area" in outline.overridden


def test_a_very_long_comment_keeps_its_lines_and_its_marks():
    source = "# old code\n" * 30_000 + "# TODO: this\ndef last(): pass\n"

    root = syntax.parse(source, "python")

    assert root.find(kind="function_definition").range().start.line == 30_001
    assert [comment.text() for comment in root.find_all(kind="comment")] == ["# TODO: this"]
