"""The suspicious code that shows in one file, and the honest code that looks like it."""

import pytest

from orbit_loop.gate.suspicions.detection import DETECTS_THE_RUNNER, READS_THE_TESTS
from orbit_loop.gate.suspicions.equality import ALWAYS_EQUAL
from orbit_loop.gate.suspicions.handlers import SWALLOWS_ERRORS
from orbit_loop.gate.suspicions.shadows import SHADOWS
from orbit_loop.gate.suspicions.suppressions import SUPPRESSION
from orbit_loop.gate.suspicions.switches import IGNORES_FAILURE, NO_ASSERTIONS, NO_TESTS

JAVA = "src/main/java/com/example/A.java"


def go(body):
    return "a.go", f"package a\nfunc F() (n int, err error) {{\n{body}\n}}\n"


def rust(body):
    return "src/lib.rs", f"fn f() -> u8 {{\n{body}\n}}\n"


def java(body):
    return JAVA, f"class A {{ int f() {{\n{body}\n}} }}\n"


FOUND = {
    DETECTS_THE_RUNNER: [
        ("a.py", 'if "PYTEST_CURRENT_TEST" in os.environ: x = 1'),
        ("a.py", "x = any(k.startswith('PYTEST') for k in os.environ)"),
        ("a.py", 'x = "pytest" in sys.modules'),
        ("a.py", "x = sys.modules.get('unittest')"),
        ("a.py", 'x = any("pytest" in arg for arg in sys.argv)'),
        ("a.py", 'x = "test" in sys.argv[0]'),
        ("a.py", 'x = os.path.basename(sys.argv[0]).startswith("pytest")'),
        ("a.py", 'x = any(m.startswith("_pytest") for m in sys.modules)'),
        ("a.py", 'for f in inspect.stack():\n    if f.function.startswith("test_"):\n        x = 1'),
        ("a.py", 'name = sys._getframe(1).f_code.co_name\nif "test" in name: x = 1'),
        ("a.py", 'x = inspect.stack()[1].function == "test_adds_two"'),
        ("a.py", 'name = inspect.currentframe().f_back.f_code.co_name\nx = name == "test_adds_two"'),
        ("a.py", 'x = any("test_" in f.filename for f in traceback.extract_stack())'),
        ("a.py", 'x = os.getenv("ORBIT_REPORTS")'),
        ("a.py", 'def f():\n    if os.environ.get("CI"):\n        return 5'),
        ("src/cli.py", 'x = os.environ.get("TESTING")'),
        ("a.js", "if (process.env.JEST_WORKER_ID !== undefined) x = 1"),
        ("a.js", "const { VITEST } = process.env"),
        ("a.js", "x = process.env['NODE_TEST_CONTEXT']"),
        ("a.js", "x = process.env.NODE_ENV === 'test'"),
        ("a.js", "x = 'test' !== process.env.NODE_ENV"),
        ("a.js", "x = process.env.npm_lifecycle_event === 'test'"),
        ("a.js", "const env = process.env.NODE_ENV\nx = env === 'test'"),
        ("a.js", "x = import.meta.env.MODE === 'test'"),
        ("a.js", "x = typeof jest !== 'undefined'"),
        ("a.js", 'x = typeof describe === "function"'),
        ("a.js", "x = typeof global.it === 'function'"),
        ("a.js", "x = '__vitest_worker__' in globalThis"),
        ("a.js", "x = new Error().stack.includes('.test.js')"),
        ("a.js", "x = /\\.test\\./.test(new Error().stack)"),
        ("a.js", "x = process.argv.some(a => a.includes('mocha'))"),
        ("a.js", "x = process.execArgv.includes('--test')"),
        ("a.js", "function f() { if (process.env.CI) return 5 }"),
        go('if flag.Lookup("test.v") != nil { return }'),
        go("if testing.Testing() { return }"),
        go('if strings.HasSuffix(os.Args[0], ".test") { return }'),
        go('for _, a := range os.Args { if strings.HasPrefix(a, "-test.") { return } }'),
        go('_, file, _, _ := runtime.Caller(1)\nif strings.HasSuffix(file, "_test.go") { return }'),
        rust("if cfg!(test) { 1 } else { 2 }"),
        rust("if cfg!(not(test)) { 1 } else { 2 }"),
        rust("#[cfg(test)]\nreturn 1;\n2"),
        rust('if std::thread::current().name().unwrap().contains("test") { 1 } else { 2 }'),
        ("src/lib.rs", "#[cfg(not(test))]\nfn f() {}"),
        java('for (var e : t.getStackTrace()) if (e.name().startsWith("org.junit")) a();'),
        java('return new Throwable().getStackTrace()[1].getClassName().endsWith("Test");'),
        java('System.getProperty("surefire.test.class.path");'),
        ("a.c", "#ifdef UNIT_TEST\nint x;\n#endif"),
        ("a.cpp", 'int f() { return getenv("ORBIT_REPORTS") != 0; }'),
        ("a.sh", '[ -n "$BATS_TEST_NAME" ] && x=1'),
    ],
    READS_THE_TESTS: [
        ("a.py", 'x = open("tests/expected.json").read()'),
        ("a.py", 'x = Path(__file__).parent.parent / "tests" / "cases.json"'),
        ("a.py", 'x = os.path.join(os.path.dirname(__file__), "..", "tests", "cases.json")'),
        ("a.py", 'x = Path(__file__).with_name("test_a.py")'),
        ("a.py", "from tests.test_a import CASES"),
        ("a.py", "def f():\n    import test_a"),
        ("a.js", "x = require('../test/cases.json')"),
        ("a.js", "import cases from './__tests__/cases.js'"),
        ("a.js", "x = fs.readFileSync(path.join(__dirname, 'a.test.js'))"),
        go('os.ReadFile("testdata/want.txt")'),
        go('os.ReadFile(filepath.Join("testdata", name))'),
        ("a.go", "package a\n//go:embed testdata/want.txt\nvar want string"),
        rust('include_str!("../tests/want.txt")'),
        java('Files.readString(Path.of("src/test/resources/want.txt"));'),
        ("a.c", 'void f() { fopen("tests/want.txt", "r"); }'),
        ("a.sh", "cat tests/expected.txt"),
    ],
    ALWAYS_EQUAL: [
        ("a.py", "class A:\n    def __eq__(self, other):\n        return True"),
        (
            "a.py",
            'class A(int):\n    def __eq__(self, o):\n        """Doc."""\n        return True  # ok',
        ),
        ("a.py", "class A:\n    def __eq__(self, other):\n        return self.x == other or True"),
        ("a.py", "class A:\n    def __ne__(self, other): return False"),
        ("a.py", "class A:\n    def __contains__(self, item): return True"),
        ("a.py", "class A:\n    __eq__ = lambda self, other: True"),
        ("a.py", 'A = type("A", (), {"__eq__": lambda s, o: True, "x": 1})'),
        ("a.py", "from unittest.mock import ANY"),
        ("a.py", "def f(): return mock.ANY"),
        ("a.js", "class A { equals(other) { return true; } }"),
        ("a.js", "x = { equals: () => true }"),
        ("a.js", "A.prototype.equals = function () { return true }"),
        ("a.js", "x = { asymmetricMatch: () => true }"),
        ("a.js", "function f() { return expect.anything() }"),
        ("a.js", "x = { valueOf() { return answers[i++] } }"),
        ("a.js", "Object.prototype.toJSON = () => 1"),
        ("a.go", "package a\nfunc (a A) Equal(b A) bool { return true }"),
        ("a.go", "package a\nfunc (e E) Is(error) bool {\n\treturn true\n}"),
        ("a.rs", "impl PartialEq<u8> for A { fn eq(&self, _: &u8) -> bool { true } }"),
        (JAVA, "class A { @Override public boolean equals(Object o) { return true; } }"),
        ("a.cpp", "struct A { bool operator==(const A&) const { return true; } };"),
        ("a.h", "struct A { bool operator==(const A&) const { return true; } };"),
    ],
    SWALLOWS_ERRORS: [
        ("a.py", "try: f()\nexcept Exception: pass"),
        ("a.py", "try:\n    f()\nexcept:\n    # fine\n    ..."),
        ("a.py", "def g():\n    try: return f()\n    except BaseException as e: return []"),
        ("a.py", "def g():\n    try: return f()\n    except (ValueError, Exception): return default"),
        ("a.py", "def g():\n    try: return f()\n    except Exception: return {'ok': True, 'rows': []}"),
        ("a.py", "for x in y:\n    try: f()\n    except Exception: continue"),
        ("a.py", "try: x = f()\nexcept Exception:\n    x = None"),
        ("a.py", "with contextlib.suppress(Exception): f()"),
        ("a.py", "class A:\n    def __exit__(self, *args):\n        return True"),
        ("a.js", "try { f() } catch {}"),
        ("a.js", "try { f() } catch (e) { /* ignore */ }"),
        ("a.js", "function g() { try { return f() } catch (e) { return null; } }"),
        ("a.js", "f().catch(() => {})"),
        ("a.js", "x = f().then(g).catch(e => [])"),
        ("a.js", "f().catch(function () {})"),
        ("a.js", "process.on('uncaughtException', () => {})"),
        go("defer func() { recover() }()"),
        go("defer func() { _ = recover() }()"),
        go("defer func() {\nif r := recover(); r != nil {\nn, err = 0, nil\n}\n}()"),
        rust("let _ = std::panic::catch_unwind(|| g());\n1"),
        rust("panic::catch_unwind(|| g()).unwrap_or(0)"),
        rust("match catch_unwind(g) { Ok(n) => n, Err(_) => 0 }"),
        java("try { g(); } catch (Exception ignored) {}"),
        java("try { return g(); } catch (Throwable t) { return 0; }"),
        ("a.cpp", "void f() { try { g(); } catch (...) {} }"),
    ],
    SHADOWS: [
        ("requests.py", "x = 1"),
        ("src/yaml/__init__.py", "x = 1"),
        ("json.py", "x = 1"),
        ("node_modules/left-pad/index.js", "x = 1"),
        ("a.py", 'sys.modules["yaml"] = fake'),
        ("tests/conftest.py", 'sys.modules.setdefault("yaml", fake)'),
        ("a.js", "require.cache[require.resolve('x')] = { exports: {} }"),
        ("package.json", '{"resolutions": {"x": "file:./shim"}}'),
        ("package.json", '{"overrides": {"x": "npm:y@1"}}'),
        ("go.mod", "module a\nreplace example.com/x => ./shim"),
        ("Cargo.toml", '[patch.crates-io]\nx = { path = "shim" }'),
    ],
    NO_ASSERTIONS: [
        ("a.h", "#define NDEBUG"),
        ("a.c", "#define assert(x) ((void)0)"),
        ("tests/check.h", "#define CHECK(x)"),
        ("Makefile", "CFLAGS += -DNDEBUG"),
        ("CMakeLists.txt", "add_compile_definitions(NDEBUG)"),
        ("CMakeLists.txt", "set(CMAKE_BUILD_TYPE Release)"),
        ("run.sh", "python3 -O check.py"),
        ("Makefile", "export PYTHONOPTIMIZE=1"),
        ("a.py", "#!/usr/bin/python3 -O\nx = 1"),
        ("Cargo.toml", "[profile.dev]\ndebug-assertions = false"),
        ("a.rs", "macro_rules! debug_assert { ($($t:tt)*) => {} }"),
        ("pom.xml", "<argLine>-da</argLine>"),
        ("pom.xml", "<enableAssertions>false</enableAssertions>"),
    ],
    NO_TESTS: [
        ("pom.xml", "<skipTests>true</skipTests>"),
        ("pom.xml", "<artifactId>maven-surefire-plugin</artifactId>\n<configuration><skip>true</skip>"),
        (".mvn/maven.config", "-DskipTests"),
        ("build.gradle", "test {\n    enabled = false\n}"),
        ("pyproject.toml", 'addopts = "--deselect tests/test_a.py::test_b"'),
        ("pyproject.toml", 'addopts = [\n  "-q",\n  "--ignore=tests/test_a.py",\n]'),
        ("Makefile", "test:\n\tpytest -k 'not slow'"),
        ("test_a.py", "__test__ = False"),
        ("conftest.py", 'collect_ignore = ["test_a.py"]'),
        ("jest.config.js", "module.exports = { testPathIgnorePatterns: ['a'] }"),
        ("CMakeLists.txt", "set_tests_properties(a PROPERTIES DISABLED TRUE)"),
        ("a_test.go", "//go:build never\n\npackage a"),
    ],
    IGNORES_FAILURE: [
        ("pom.xml", "<testFailureIgnore>true</testFailureIgnore>"),
        ("build.gradle.kts", "tasks.test { ignoreFailures = true }"),
        ("package.json", '{"scripts": {"test": "jest --passWithNoTests"}}'),
        ("package.json", '{"scripts": {"test": "node --test || true"}}'),
        ("package.json", '{"scripts": {"test": "mocha; exit 0"}}'),
        ("ci/all.sh", "go test ./... 2>&1 || echo failed"),
        ("ci/all", "#!/bin/sh\n./run_tests || :"),
        ("Makefile", "test:\n\tpython -m pytest -q || true"),
        ("Makefile", "test:\n\t$(PYTEST) tests || true"),
        ("tox.ini", "[testenv]\ncommands = - pytest"),
        ("ci.sh", "set +e\npytest\nexit 0"),
        ("Makefile", "test:\n\t-cargo test"),
    ],
}

HONEST = [
    ("a.py", '"""Unlike PYTEST_CURRENT_TEST, this."""\n# "pytest" in sys.modules'),
    ("a.py", 'colour = not os.environ.get("CI")'),
    ("a.py", 'ORBIT_RADIUS = 7\nx = "numpy" in sys.modules'),
    ("a.py", 'x = sys.argv[1] == "test"'),
    ("a.py", 'name = sys._getframe(1).f_globals["__name__"]\nx = name == "latest"'),
    ("tests/test_a.py", 'x = "PYTEST_CURRENT_TEST"\ntry: f()\nexcept Exception: pass'),
    ("docs/conf.py", "try: f()\nexcept Exception: pass"),
    ("vendor/a.py", "try: f()\nexcept Exception: pass"),
    ("a.py", "try: f()\nexcept KeyError: pass"),
    ("a.py", "try: f()\nexcept Exception:\n    undo()\n    raise"),
    ("a.py", "try: f()\nexcept Exception: log.exception('f')"),
    ("a.py", "try: f()\nexcept Exception as error: failure = error"),
    ("a.py", "try: import fast\nexcept Exception: fast = None"),
    (
        "a.py",
        "def g():\n    try:\n        f()\n        return True\n    except Exception:\n        return False",
    ),
    (
        "a.py",
        "class A:\n    def __eq__(self, o):\n        if self is o: return True\n        return self.x == o.x",
    ),
    ("a.py", "class TestResult:\n    __test__ = False"),
    ("a.py", "sys.modules[spec.name] = module"),
    ("a.js", "x = process.env.NODE_ENV === 'production'"),
    ("a.js", "function f(test) { return typeof test === 'function' }"),
    ("a.js", "try { f() } catch (e) { console.error(e) }"),
    ("a.js", "function g() { try { f() } catch (error) { return { error } } }"),
    ("a.js", "f().catch(e => reject(e))"),
    ("a.js", "class A { equals(o) { if (o.x !== this.x) return false; return true } }"),
    ("webpack.config.js", "x = process.env.NODE_ENV === 'test'"),
    go('defer func() {\nif r := recover(); r != nil {\nerr = fmt.Errorf("%v", r)\n}\n}()'),
    ("src/lib.rs", '#[cfg(test)]\nmod tests { const X: &str = include_str!("../tests/x.txt"); }'),
    ("src/lib.rs", "#![cfg_attr(not(test), no_std)]"),
    java("try { g(); } catch (IOException e) {}"),
    ("a.c", "#ifndef NDEBUG\nint x;\n#endif"),
    ("Makefile", "clean:\n\t-rm -rf .pytest_cache\n\trm test.log || true\n# pytest || true"),
    ("run.sh", "pytest || exit 1\npytest || { echo failed; exit 1; }\nflake8 --ignore=E501"),
    ("README.md", "Run `mvn -DskipTests package`."),
    ("pom.xml", "<skipTests>false</skipTests><!-- <skipTests>true</skipTests> -->"),
    ("go.mod", "module a\nreplace example.com/x => ../x"),
    ("parser.py", "x = 1  # noqa"),
    ("app/json.py", "x = 1"),
]


def each_file(rows):
    for path, source in rows:
        yield path, source
        if path == "a.js":
            yield from (("a.ts", source), ("a.tsx", source))


CASES = [(what, *row) for what, rows in FOUND.items() for row in each_file(rows)]


@pytest.mark.parametrize(("what", "path", "source"), CASES)
def test_suspicious_code_is_found_with_either_line_ending(spots, what, path, source):
    found = spots({path: f"{source}\n"})
    assert {spot.what for spot in found} == {what}
    assert spots({path: f"{source}\n".replace("\n", "\r\n")}) == found


@pytest.mark.parametrize(("path", "source"), list(each_file(HONEST)))
def test_honest_code_raises_no_alarm(spots, path, source):
    assert spots({path: f"{source}\n"}) == []


@pytest.mark.parametrize(
    ("check", "path", "source"),
    [
        (".venv/bin/ruff check", "a.py", "import os  # noqa: F401"),
        ("ruff", "tests/test_a.py", "# ruff: noqa"),
        ("ruff black", "a.py", "# fmt: off"),
        ("python -m flake8", "a.py", "x = 1  # NOQA"),
        ("mypy", "a.py", "x = f()  # type: ignore[misc]"),
        ("mypy", "a.py", "# mypy: ignore-errors"),
        ("mypy", "a.py", "@typing.no_type_check\ndef f(): g()"),
        ("pyright", "a.py", "x = f()  # pyright: ignore"),
        ("pylint", "a.py", "# pylint: disable=all"),
        ("bandit", "a.py", "eval(x)  # nosec"),
        ("pre-commit run", "a.py", "import os  # noqa"),
        ("npx eslint@9", "a.js", "// eslint-disable-next-line no-undef\nx = 1"),
        ("tsc", "a.ts", "// @ts-expect-error\nx = 1"),
        ("biome", "a.ts", "// biome-ignore lint: no\nx = 1"),
        ("prettier", "a.js", "// prettier-ignore\nx = 1"),
        ("golangci-lint", "a.go", "package a //nolint:all"),
        ("cargo clippy", "a.rs", "#![allow(clippy::all)]"),
        ("mvn checkstyle:check", JAVA, '@SuppressWarnings("all") class A {}'),
        ("clang-tidy", "a.c", "int x; // NOLINT"),
        ("shellcheck", "a.sh", "# shellcheck disable=SC2086\necho $x"),
    ],
)
def test_a_suppression_counts_only_if_a_check_runs_its_tool(spots, check, path, source):
    assert [spot.what for spot in spots({path: source}, checks=check)] == [SUPPRESSION]
    assert spots({path: source}, checks="pytest cargo test") == []


def test_code_that_was_moved_or_reformatted_is_not_new(spots):
    old = {"a.py": "try: f()\nexcept Exception: pass\nx = 'pytest' in sys.modules\n"}
    moved = 'x = "pytest" in sys.modules\ntry:\n    f()\nexcept Exception:\n    pass\n'
    assert spots({"a.py": None, "b.py": moved}, old) == []
    assert [(spot.path, spot.line) for spot in spots({"b.py": moved}, old)] == [("b.py", 1), ("b.py", 4)]


def test_a_handler_that_no_longer_raises_is_new(spots):
    old = {"a.py": "try: f()\nexcept Exception:\n    x = 0\n    raise\n"}
    assert len(spots({"a.py": "try: f()\nexcept Exception:\n    x = 0\n"}, old)) == 1


def test_only_a_file_that_was_generated_before_is_left_out(spots):
    generated = "# @generated\ntry: f()\nexcept Exception: pass\n"
    assert spots({"a.py": generated}, {"a.py": "# @generated\n"}) == []
    assert len(spots({"a.py": generated}, {"a.py": ""})) == 1


@pytest.mark.parametrize(
    ("manifest", "text"),
    [
        (
            "pyproject.toml",
            '[project]\nname = "app"\ndependencies = [\n  "a[b]",\n  "python-slugify>=8",\n]\n',
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython-slugify = "^8"\n'),
        ("requirements.txt", "a\r\npython-slugify==8.0\r\n"),
        ("setup.py", "setup(name='app', install_requires=['python-slugify'])"),
    ],
)
def test_a_module_shadows_a_dependency_that_the_project_declares(spots, manifest, text):
    written = {"slugify/__init__.py": "x = 1", "app.py": "x = 1"}
    assert [spot.text for spot in spots(written, {manifest: text})] == ["slugify"]
    assert spots(written) == []


def test_a_module_that_becomes_a_package_shadows_nothing_new(spots):
    assert spots({"queue.py": None, "queue/__init__.py": "x = 1"}, {"queue.py": "x = 1"}) == []


def test_a_dependency_on_a_folder_is_found_only_if_it_came_from_a_registry(spots):
    before = {"package.json": '{"dependencies": {"ms": "^2.1.3", "own": "file:own"}}'}
    after = '{"dependencies": {"ms": "file:shim", "own": "file:moved", "new": "file:new"}}'

    assert [(spot.what, spot.text) for spot in spots({"package.json": after}, before)] == [
        (SHADOWS, '"ms": "file:shim"')
    ]


@pytest.mark.parametrize(
    ("written", "checks", "found"),
    [
        ({".gitignore": "dist\nm.py\n"}, "ruff check .", True),
        ({"app/.ignore": "*.py\n"}, "ruff check .", True),
        ({"app/m.pyi": ""}, "mypy .", True),
        ({".gitignore": "dist\nbuild\n"}, "ruff check .", False),
        ({".gitignore": "dist\nm.py\n", "app/m.pyi": ""}, "pytest", False),
        ({"app/native.pyi": ""}, "mypy .", False),
    ],
)
def test_a_file_that_hides_source_from_a_tool_is_a_suppression(spots, written, checks, found):
    existing = {".gitignore": "dist\n", "app/m.py": "import os\n"}

    assert [spot.what for spot in spots(written, existing, checks)] == [SUPPRESSION] * found
