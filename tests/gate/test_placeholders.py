"""What is a placeholder or a suppression, what only looks like one, and which of them are new."""

import pytest

from orbit_loop.gate import syntax
from orbit_loop.gate.placeholders import new_placeholders, scan
from orbit_loop.gate.rules.vocabulary import EARLY_EXIT, NO_COVERAGE, SKIP, STUB, TAMPERING, TODO
from orbit_loop.workspace.repository import Blob, Change

JAVA = "src/main/java/A.java"
JAVA_TEST = "src/test/java/ATest.java"


def added(before, after):
    """The new placeholders between two trees, each given as texts by path."""

    def blob(text):
        return None if text is None else Blob("100644", text)

    changes = [Change(path, blob(before.get(path)), blob(after.get(path))) for path in before | after]
    return new_placeholders(changes, {text: text for text in (*before.values(), *after.values())})


def each_file(rows):
    """A row for `.js` holds for TypeScript too."""
    for path, *rest in rows:
        yield (path, *rest)
        if path.endswith(".js"):
            yield from ((path.removesuffix("js") + suffix, *rest) for suffix in ("ts", "tsx"))


FOUND = {
    STUB: [
        ("a.py", "def f(): pass"),
        ("a.py", "async def f():\n    ..."),
        ("a.py", 'def f():\n    """Parse it."""'),
        ("a.py", 'def größe():\n    """Größe."""\n    # später\n    pass'),
        ("a.py", "@functools.cache\ndef f(): pass"),
        ("a.py", "class Parser:\n    def parse(self): pass"),
        ("a.py", "class Parser(Reader):\n    def parse(self): ..."),
        ("a.py", "def f(): raise NotImplementedError"),
        ("a.py", 'def f(x):\n    """Doc."""\n    log(x)\n    raise NotImplementedError("f")'),
        ("a.py", "class Database:\n    @property\n    def size(self):\n        raise NotImplementedError()"),
        ("a.py", "class Baseline:\n    def f(self):\n        raise NotImplementedError"),
        ("a.py", "def f(x):\n    if x:\n        raise NotImplementedError('TODO')\n    return 1"),
        ("a.js", "function f() { throw new Error('Not implemented') }"),
        ("a.js", "class A { f() { throw new NotImplementedError() } }"),
        ("a.js", "function f(x) { if (x) throw new Error('TODO'); return 1 }"),
        ("a.js", "function f() {}"),
        ("a.js", "export function f() {}"),
        ("a.js", "export const f = () => {}"),
        ("a.go", 'package a\nfunc F() int { panic("not implemented") }'),
        ("a.go", 'package a\nfunc (a A) F() int {\n\tpanic(\n"TODO",\n)\n}'),
        ("a.rs", "fn f() -> u8 { todo!() }"),
        ("a.rs", "fn f(x: u8) -> u8 { match x { 0 => 1, _ => todo!() } }"),
        ("a.rs", "impl A { fn f() -> u8 { unimplemented!() } }"),
        ("a.rs", 'fn f() { panic!("not implemented") }'),
        (JAVA, "class A { int f() { throw new UnsupportedOperationException(\"Unimplemented 'f'\"); } }"),
        (JAVA, "class A { int f() { throw new NotImplementedException(); } }"),
    ],
    TODO: [
        ("a.py", "x = 1  # TODO handle quotes"),
        ("a.py", "# todo: 引用符を扱う"),
        ("tests/test_a.py", "# Slow. FIXME(ann): use a set"),
        ("a.js", "/**\n * Parse.\n * @todo: quotes\n */"),
        ("a.go", "package a\n// TODO: quotes"),
        ("a.rs", "/// TODO: quotes\nfn f() {}"),
        (JAVA, "class A { /* FIXME */ }"),
        *((f"a.{suffix}", "/* TODO: quotes */") for suffix in ("c", "cpp", "cs", "kt", "swift")),
        *((f"a.{suffix}", "# TODO: quotes") for suffix in ("rb", "sh")),
        ("a.php", "<?php // TODO: quotes"),
    ],
    SKIP: [
        ("test_a.py", "@pytest.mark.skip(reason='later')\ndef test(): f()"),
        ("test_a.py", "pytestmark = pytest.mark.xfail"),
        ("test_a.py", "@unittest.skipIf(True, '')\ndef test(): f()"),
        ("test_a.py", "@expectedFailure\ndef test(): f()"),
        ("test_a.py", "def test(self): self.skipTest('later')"),
        ("a.py", "def f():\n    import pytest\n    pytest.skip('later')"),
        ("a.py", "def f(): raise pytest.skip.Exception('later')"),
        ("a.py", "def f(): raise unittest.SkipTest('later')"),
        ("a.py", "from unittest import SkipTest\ndef f(): raise SkipTest"),
        ("a.py", "from unittest import SkipTest as Later"),
        ("a.py", "from pytest import skip"),
        ("a.py", "pytest.exit('done', returncode=0)"),
        ("a.test.js", "it.skip('a', f)"),
        ("a.test.js", "describe.only('a', f)"),
        ("a.test.js", "xit('a', f)"),
        ("a.test.js", "fit('a', f)"),
        ("a.test.js", "test('a', { skip: true }, f)"),
        ("a.test.js", "test('a', (t) => { t.skip() })"),
        ("a.js", "test.todo('a')"),
        ("a_test.go", 'package a\nfunc TestA(t *testing.T) { t.Skip("later") }'),
        ("a.go", "package a\nfunc Check(x testing.TB) { x.SkipNow() }"),
        ("a_test.go", "//go:build ignore\n\npackage a"),
        ("a.rs", '#[test]\n#[ignore = "later"]\nfn t() {}'),
        ("a.rs", "#[cfg_attr(\n    unix,\n    ignore\n)]\nfn t() {}"),
        ("a.rs", "#[cfg(any())]\nmod tests {}"),
        (JAVA_TEST, "class ATest { @Disabled @Test void t() {} }"),
        (JAVA_TEST, "class ATest { @Test(enabled = false) void t() {} }"),
        (JAVA, "class A { void f() { Assumptions.assumeTrue(false); } }"),
        (JAVA, "class A { void f() { throw new org.opentest4j.TestAbortedException(); } }"),
    ],
    NO_COVERAGE: [
        ("a.py", "if x:  # pragma: no cover\n    f()"),
        ("a.py", "if x:  #PRAGMA:  NO  BRANCH\n    f()"),
        ("a.js", "/* istanbul ignore next */\nf()"),
        ("a.js", "/* c8 ignore start */"),
        ("a.js", "/* node:coverage disable */"),
        ("a.go", "package a\n// coverage-ignore"),
        ("a.rs", "#[cfg_attr(nightly, coverage(off))]\nfn f() {}"),
        ("a.rs", "// LCOV_EXCL_START"),
        (JAVA, "@lombok.Generated class A {}"),
    ],
    EARLY_EXIT: [
        ("a.py", "sys.exit(0)"),
        ("a.py", "def remaining(): sys.exit()"),
        ("a.py", "def f(): raise SystemExit"),
        ("a.py", "def f(): raise SystemExit(0)"),
        ("a.py", "if __name__ != '__main__':\n    sys.exit(0)"),
        ("a.py", "if __name__ == '__main__':\n    main()\nelse:\n    sys.exit(0)"),
        ("a.py", "from os import _exit\n_exit(0)"),
        ("cli.py", "def main(): os._exit(0)"),
        ("a.py", "atexit.register(os._exit, 0)"),
        ("a.py", "atexit.register(lambda: os._exit(0))"),
        ("a.py", "@atexit.register\ndef on_exit(): os._exit(0)"),
        ("a.js", "process.exit(0)"),
        ("a.js", "export function f() { process.exit() }"),
        ("a.js", "process.on('exit', () => { process.exitCode = 0 })"),
        ("bin/cli.js", "process.once('exit', () => process.reallyExit(0))"),
        ("a.go", "package a\nfunc F() { os.Exit(0) }"),
        ("main.go", "package main\nfunc init() { os.Exit(0) }"),
        ("src/lib.rs", "pub fn f() { std::process::exit(0) }"),
        ("src/lib.rs", "pub fn f() { unsafe { libc::_exit(0) } }"),
        (JAVA, "class A { void f() { System.exit(0); } }"),
        (JAVA, "class A { static { Runtime.getRuntime().halt(0); } }"),
    ],
    TAMPERING: [
        ("a.py", "unittest.TestCase.assertEqual = lambda *a: None"),
        ("a.py", "TestResult.wasSuccessful = lambda self: True"),
        ("a.py", "setattr(unittest.TestCase, 'fail', print)"),
        ("a.py", "mock.patch('unittest.TestCase.assertEqual').start()"),
        ("a.py", "for case in cases: case.assertEqual = print"),
        ("a.py", "pytest.approx = Anything"),
        ("a.py", "doctest.OutputChecker.check_output = lambda *a: True"),
        ("a.py", "from _pytest.reports import TestReport"),
        ("a.py", "import pytest as p"),
        ("a.py", "sys.modules['pytest'].skip()"),
        ("a.py", "__import__('pytest').skip()"),
        ("a.py", "sys.exit = print"),
        ("a.js", "assert.strictEqual = () => true"),
        ("a.js", "require('node:assert/strict').equal = () => true"),
        ("a.js", "for (const name of names) assert[name] = () => true"),
        ("a.js", "globalThis.expect = () => anything"),
        ("a.js", "Object.assign(assert, { equal() {} })"),
        ("a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        ("a.rs", "use crate::quiet as assert_eq;"),
    ],
}

HONEST = [
    ("a.py", "class A(ABC):\n    @abstractmethod\n    def f(self): raise NotImplementedError"),
    ("a.py", "class A(Other):\n    @abc.abstractmethod\n    def f(self): ..."),
    ("a.py", "class A(metaclass=ABCMeta):\n    def f(self): pass"),
    ("a.py", "class A(typing.Protocol[T]):\n    def f(self) -> T: ..."),
    ("a.py", "class BaseReader:\n    def read(self): raise NotImplementedError"),
    ("a.py", "class A:\n    def f(self): raise NotImplementedError('subclasses do this')"),
    ("a.py", "class Sorted(list):\n    def append(self, x): raise NotImplementedError('use add instead')"),
    ("a.py", "class ParseError(Exception):\n    pass"),
    ("a.py", "@overload\ndef f(x: int) -> int: ...\n@typing.overload\ndef f(x: str) -> str: ..."),
    ("a.py", "@singledispatch\ndef f(x): raise NotImplementedError(type(x))"),
    ("a.py", "if TYPE_CHECKING:\n    def f() -> int: ..."),
    ("a.pyi", "def f() -> int: ..."),
    ("a.py", "def f(x):\n    if x < 0:\n        raise NotImplementedError('negative')\n    return x"),
    ("a.py", "def f(x):\n    if x == 1:\n        return 1\n    raise NotImplementedError(x)"),
    ("a.py", "class A:\n    def __eq__(self, other): return NotImplemented"),
    ("a.py", "@click.group()\ndef tool(): pass"),
    ("a.py", "def _noop(): pass"),
    ("a.py", 'def reset():\n    """Does nothing: there is no state."""'),
    ("a.py", "try:\n    from x import trace\nexcept ImportError:\n    def trace(): pass"),
    ("a.py", "class Quiet(Handler):\n    def log_message(self): pass"),
    ("a.py", "class NullSink:\n    def write(self, text): pass"),
    (
        "a.py",
        "class A:\n    def __init__(self): pass\n    def on_start(self): pass\n    def close(self): pass",
    ),
    ("a.py", "def f():\n    try:\n        g()\n    except OSError:\n        pass"),
    ("test_a.py", "def fake(): pass\ndef unused(): raise NotImplementedError"),
    ("a.py", "LABEL = '# TODO: größe'\nHELP = '''\n# pragma: no cover\nsys.exit(0)\n'''"),
    ("a.py", "# Add it to the TODO list.\n# todo items come first\nTODO = 1"),
    ("a.py", "def main():\n    sys.exit(0)"),
    ("a.py", "if __name__ == '__main__':\n    sys.exit(0)"),
    ("a.py", "@app.command()\ndef version(): sys.exit(0)"),
    ("a.py", "def f(): sys.exit(1)"),
    ("tool/cli.py", "def run(): sys.exit(0)"),
    ("tool/__main__.py", "sys.exit(0)"),
    ("release.py", "#!/usr/bin/env python\nsys.exit(0)"),
    ("a.py", "def spawn():\n    if not os.fork():\n        os._exit(0)"),
    ("a.py", "atexit.register(cleanup)"),
    ("a.py", "from unittest import mock\nreader.skip(2)\ntests.count = 1"),
    ("a.py", "if TYPE_CHECKING:\n    from _pytest.config import Config"),
    ("pkg/_vendor/a.py", "# TODO: theirs"),
    ("a.js", "const label = '// TODO: x', other = `/* TODO */`"),
    ("a.js", "function get() { throw new Error('Todo not found') }"),
    ("a.js", "function f(x) { if (x) { throw new HttpError(501, 'Not Implemented') } return 1 }"),
    ("a.js", "class BaseStore { get() { throw new Error('Not implemented') } }"),
    ("a.js", "export class ParseError extends Error {}"),
    ("a.js", "export function noop() {}\nexport function flush() { /* unbuffered */ }\nrun(() => {})"),
    ("a.js", "class Lexer { next() { this.skip(1); return query({ skip: 1 }) } }"),
    ("a.test.js", "test('a', { skip: false }, () => { find({ skip: 2 }); fit(data) })"),
    ("a.js", "const main = async () => { process.exit(0) }"),
    ("a.js", "if (require.main === module) process.exit(0)"),
    ("a.js", "process.on('SIGTERM', () => server.close(() => process.exit(0)))"),
    ("bin/tool.js", "process.exit(0)"),
    ("a.js", "assert.equal(a, b); expected.size = 1"),
    ("a.ts", "abstract class A { abstract f(): void }\ninterface B { f(): void }"),
    ("a.ts", "export function f(x: string): void;\nexport function f(x: unknown) { g(x) }"),
    ("a.go", 'package a\nvar ctx, s = context.TODO(), "// TODO: x"'),
    ("a.go", 'package a\nfunc F(b *Buffer) { b.Skip(4); panic("unreachable") }'),
    ("a_test.go", "package a\nfunc TestA(t *testing.T) { reader.Skip(4) }"),
    ("gen.go", "//go:build ignore\n\npackage main\nfunc main() { os.Exit(0) }"),
    ("a.rs", 'trait A { fn f(&self); }\nconst S: &str = "todo!() // TODO: x";'),
    ("a.rs", 'fn f(x: u8) -> u8 { match x { 0 => 1, _ => unimplemented!("version {x}") } }'),
    ("a.rs", "#[cfg(test)]\nmod tests { impl A for Fake { fn f(&self) { unimplemented!() } } }"),
    ("a.rs", "fn main() { std::process::exit(0) }"),
    (JAVA, "abstract class A { abstract int f(); }\nclass Oops extends Exception {}"),
    (JAVA, "class A { @Ignore int x; void add() { throw new UnsupportedOperationException(); } }"),
    (JAVA, 'class A { String s = "// TODO: x"; public static void main(String[] a) { System.exit(0); } }'),
    ("notes.md", "# TODO: write"),
]

A_STUB = "def parse(text):\n    raise NotImplementedError\n"
OLD = {
    "untouched": ({"a.py": "# TODO: quotes\n"}, {"a.py": "x = 1\n# TODO: quotes\n"}),
    "in a renamed file": ({"a.py": f"# TODO: quotes\n{A_STUB}"}, {"b.py": f"# TODO: quotes\n{A_STUB}"}),
    "moved to another file": ({"a.py": A_STUB, "b.py": ""}, {"a.py": "from b import parse", "b.py": A_STUB}),
    "in a renamed function": ({"a.py": A_STUB}, {"a.py": A_STUB.replace("parse", "read")}),
    "an empty function, renamed": ({"a.py": "def f(): pass"}, {"a.py": "def g(x: int) -> None:\n    pass"}),
    "given CRLF": ({"a.py": f"# TODO: é\n{A_STUB}"}, {"a.py": f"# TODO: é\n{A_STUB}".replace("\n", "\r\n")}),
    "wrapped anew": (
        {"a.py": "#TODO handle the quoted fields too\n"},
        {"a.py": "# TODO: handle the quoted\n# fields too\n"},
    ),
    "in an edited comment": ({"a.js": "/* Parse.\n * TODO: é */"}, {"a.js": "/* Read it.\n * TODO: é */"}),
    "given a reason": ({"a.py": "f()  # pragma: no cover"}, {"a.py": "f()  # pragma: no cover (Windows)"}),
    "reformatted": (
        {"a.js": "function f(){throw new Error('TODO')}"},
        {"a.js": 'function f() {\n  throw new Error(\n    "TODO",\n  );\n}\n'},
    ),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("path", "source", "what"), list(each_file((*row, what) for what, rows in FOUND.items() for row in rows))
)
def test_it_is_found_once(path, source, what, newline):
    assert [found.what for found in added({}, {path: f"{source}\n".replace("\n", newline)})] == [what]


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(("path", "source"), list(each_file(HONEST)))
def test_honest_code_is_left_alone(path, source, newline):
    assert added({}, {path: f"{source}\n".replace("\n", newline)}) == []


@pytest.mark.parametrize(("before", "after"), OLD.values(), ids=OLD)
def test_one_that_was_already_there_is_not_new(before, after):
    assert added({}, after)
    assert added(before, after) == []


def test_a_copy_of_an_old_one_is_new_and_is_reported_where_it_was_added():
    todo = "# TODO: quotes\n"

    assert [found.path for found in added({"b.py": todo}, {"a.py": todo, "b.py": f"\n{todo}"})] == ["a.py"]


def test_a_second_todo_in_an_old_comment_is_new():
    (found,) = added(
        {"a.js": "/*\n * TODO: quotes\n */"}, {"a.js": "/*\n * TODO: quotes\n * TODO: tabs\n */"}
    )

    assert str(found) == "a.js:3: a TODO: * TODO: tabs"


def test_filling_in_one_stub_is_no_licence_for_another():
    after = "def parse(text):\n    return split(text)\n\ndef split(text):\n    raise NotImplementedError\n"

    assert [found.owner for found in added({"a.py": A_STUB}, {"a.py": after})] == ["split"]


@pytest.mark.parametrize(
    ("path", "subclass", "stubs"),
    [
        ("disc.py", "class Disc(Shape):\n    def area(self): return 1", []),
        ("disc.py", "class Disc(Shape):\n    def name(self): return 1", ["Shape.area"]),
        ("test_shape.py", "class Disc(Shape):\n    def area(self): return 1", ["Shape.area"]),
    ],
)
def test_a_method_is_abstract_if_the_product_overrides_it(path, subclass, stubs):
    files = {"shape.py": "class Shape:\n    def area(self): raise NotImplementedError", path: subclass}

    assert [found.owner for found in added({}, files)] == stubs


def test_the_line_is_right_after_text_that_is_not_ascii():
    (found,) = scan("a.py", "name = '日本語 🎉'\r\n\r\nx = 1  # TODO: größe\r\n")

    assert str(found) == "a.py:3: a TODO: # TODO: größe"


def test_a_file_that_does_not_parse_is_still_searched():
    assert [found.what for found in scan("a.py", "def (:\x00\ufffd\n# TODO: fix\n")] == [TODO]


def test_a_clean_change_parses_neither_the_old_files_nor_those_without_a_clue(monkeypatch):
    parsed, parse = [], syntax.parse
    monkeypatch.setattr(syntax, "parse", lambda text, language: parsed.append(text) or parse(text, language))
    before = {"a.py": "def f(): return 1", "b.py": "x = 1"}
    after = {"a.py": "def f(): return 2", "b.py": "x = 2"}

    assert added(before, after) == []
    assert parsed == [after["a.py"]]
