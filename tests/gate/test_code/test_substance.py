import pytest

from orbit_loop.gate.test_code.substance import is_more_than_comments
from orbit_loop.gate.work import Edit
from orbit_loop.workspace.repository import Blob


def edit(path, old, new):
    return Edit(path, Blob("100644", "a"), Blob("100644", "b"), old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "def f(a):\n  return 'x'\n", 'def f(\n    a,\n):\n    """Why."""\n    return "x"  # so\r\n'),
        ("a.py", "", '"""A module."""\n# to come\n'),
        ("a.py", "", "#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n"),
        ("a.ts", "const a = 'x';", '/** Why. */\nconst a = "x"'),
        ("a.go", "", "// Package a is to come.\npackage a\n"),
        ("a.rs", "fn a() {}", "/// Why.\nfn a() {\n}"),
        ("a.c", "#define A 1\n", "#define A 1 // one\n"),
        ("a.sh", "ls\n", "# list\nls\n"),
        ("a.css", "a { top: 0 }", "/* why */\na { top: 0 }"),
        ("pyproject.toml", "a = 1\n", "# why\n\na = 1  # one\n"),
        (".gitignore", "a\n", "# why\na\n"),
        ("README.md", "a b\n", "a\nb  \n\n"),
    ],
)
def test_comments_and_layout_are_no_substance(path, old, new):
    assert not is_more_than_comments(edit(path, old, new))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a:\n  b()\nc()\n", "if a:\n  b()\n  c()\n"),
        ("a.py", "a = 'x y'", "a = 'x  y'"),
        ("a.py", "def f(a): ...", "def f(a: int): ..."),
        ("a.js", "a = (b + c) * d", "a = b + c * d"),
        ("a.go", "package a\nvar b int", "//go:build linux\npackage a\nvar b int"),
        ("a.toml", 'a = "x # y"', 'a = "x # z"'),
        ("README.md", "a\n", "# Title\na\n"),
        ("a.bin", None, None),
    ],
)
def test_anything_else_is(path, old, new):
    assert is_more_than_comments(edit(path, old, new))


def test_a_new_mode_is_no_substance():
    assert not is_more_than_comments(Edit("a.bin", Blob("100644", "a"), Blob("100755", "a"), None, None))
