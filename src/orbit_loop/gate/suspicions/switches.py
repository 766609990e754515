"""Settings that compile assertions out, switch tests off or ignore their failure."""

import re

from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules.vocabulary import Marker, marker

NO_ASSERTIONS = "assertions that are switched off"
NO_TESTS = "a setting that switches tests off"
IGNORES_FAILURE = "a setting that ignores failing tests"

_BUILD_FILE = re.compile(
    r"""(^|/)((GNU)?[mM]akefile[\w.]* | [jJ]ustfile | CMakeLists\.txt | meson\.build
    | package\.json | Dockerfile
    | \.env[\w.]* | (maven|jvm)\.config | \.cargo/config | (conftest|noxfile|setup)\.py | build\.rs
    | [^/]*\.(mk|cmake|sh|bash|toml|ini|cfg|ya?ml|gradle|kts|properties) | pom\.xml | \.mocharc[^/]*
    | [^/]*\.(config|conf)\.([cm]?[jt]s|json)
    )$""",
    re.VERBOSE,
)
_NEAR = r"[^\n]{0,200}?"
_RUNS_TESTS = (
    r"(?:\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|ava|ctest|bats|nextest)\b(?![-.=])|\$[({](?:PYTEST|JEST|MOCHA)[)}]"
    r"|(?:\b(?:go|cargo|npm|pnpm|yarn|bun|deno|make|mvnw?|gradlew?|dotnet|node)|\$[({]\w+[)}])"
    r" (?:[^\n;&|]{0,60}?[ -])?(?:test|check|verify)\b"
    r"|(?:\./|\b(?:python3?|node|sh|bash) )[\w./$()-]{0,60}test[\w./-]{0,60})"
)

_PYTHON_OPTIMIZED = marker(
    NO_ASSERTIONS,
    "python",
    r"(?:\bpython[\d.]*|\$[({]PYTHON[)}])(?: -[a-zA-Z]+)* -[a-zA-Z]?OO?\b",
    r"""\bPYTHONOPTIMIZE\b(?!["'\]]*\s*[:=]\s*["']?(?:0|["']))""",
)
_IN_BUILD_FILES = [
    _PYTHON_OPTIMIZED,
    marker(
        NO_ASSERTIONS,
        "ndebug assert -da overflow build_type",
        r"[-/]D ?NDEBUG\b|_definitions\([^)]{0,100}\bNDEBUG\b|b_ndebug=true|-D ?['\"]?assert\b",
        r"\bset\(\s*CMAKE_BUILD_TYPE\s+\"?(?:Release|RelWithDebInfo|MinSizeRel)",
        r"\b(?:debug[-_]assertions|overflow[-_]checks)\s*=\s*(?:false|off|no?)\b",
        r"""(?<![\w-])-(?:da|disableassertions)(?=[\s:"'<]|$)|\benableAssertions\W{1,5}false""",
    ),
    marker(
        NO_TESTS,
        "skip surefire test deselect ignore disabled",
        r"<(?:skipTests|skipITs|skipExec|maven\.test\.skip)>\s*true|-D(?:skipTests|maven\.test\.skip)\b(?!=false)",
        r"^[ \t]*(?:skipTests|maven\.test\.skip)\s*=\s*true",
        r"surefire-plugin(?:(?!</plugin>)(?s:.)){0,1000}?<(?:skip>\s*true|excludes>|excludedGroups>)",
        r"\b[tT]est\b[^\n]{0,10}(?:\.|\{[^{}]{0,200}?)"
        r"(?:(?:enabled|isEnabled)\s*=\s*false|onlyIf\s*\{\s*false|exclude\w*[ (])",
        rf"\bgradlew?\b{_NEAR} (?:-x|--exclude-task) test\b",
        r"--deselect\b[= ]*[\w./:-]*|\bcollect_ignore(?:_glob)?\b|\bpytest_ignore_collect\b",
        rf"(?:(?:\bpytest\b|\baddopts\b){_NEAR}|\baddopts\s*=[^\]=]{{0,500}}?)"
        r"(?:--ignore(?:-glob)?[= ][\w./*-]+|-k[ =]?\\?[\"']not\b|--co(?:llect-only)?(?![\w-]))",
        r"\btestPathIgnorePatterns\b",
        rf"\b(?:go|cargo) test\b{_NEAR} (?:--?skip\b|--no-run\b|-run[ =]['\"]?\^\$)",
        rf"\b(?:mocha|vitest)\b{_NEAR} --(?:invert|ignore|exclude)\b",
        rf"\bctest\b{_NEAR} (?:-E|--exclude-regex)\b",
        r"^[ \t]*(?:test|doctest|autotests)\s*=\s*false|\bDISABLED\s+(?:TRUE|ON|1)\b",
    ),
    marker(
        IGNORES_FAILURE,
        "fail notests no-tests ignore || exit true test",
        r"<(?:testFailureIgnore|maven\.test\.failure\.ignore)>\s*true",
        r"\bmaven\.test\.failure\.ignore\b(?![>]|=false)",
        r"\bignoreFailures\W{1,5}true|\bWILL_FAIL\s+(?:TRUE|ON|1)\b|\bignore_outcome\s*=\s*[tT]rue",
        r"\b(?:passWithNoTests|dangerouslyIgnoreUnhandledErrors)\b(?!\W{1,4}false)|--pass-with-no-tests",
        r"--(?:suppress-(?:no-test|tests-failed)-exit-code|pass-on-failing-test-suite)|\bsession\.exitstatus\s*=\s*0",
        rf"{_RUNS_TESTS}(?:[^\n;&|]|&[>\d]|\\\n){{0,200}}"
        r"(?:\|\|\s*(?:true\b|:|exit 0|echo\b(?![^\n]*\bexit [1-9$]))|;\s*(?:true|exit 0)\b)",
        rf"^set \+e\n(?:.*\n){{0,3}}?{_NEAR}{_RUNS_TESTS}.*\n(?:echo .*\n)?exit 0",
        rf"^commands\s*=\s*- ?(?:python -m )?{_RUNS_TESTS}",
        rf"^\t@?-@?[ \t]*(?:[^\n]{{0,60}}?)?{_RUNS_TESTS}|^\.IGNORE\s*:",
    ),
]

_ASSERTION = r"(?:assert|(?:ASSERT|EXPECT|CHECK|REQUIRE|TEST_ASSERT)\w*)"
_IN_SOURCES = {
    "c": [
        marker(
            NO_ASSERTIONS,
            "ndebug assert expect check require",
            r"#\s*define\s+(?:NDEBUG|assert)\b|#\s*undef\s+assert\b",
            rf"#\s*define\s+{_ASSERTION}\([^)\n]*\)[ \t]*"
            r"(?:\(*void\)\s*\(?0\)*|do\s*\{\s*\}\s*while\s*\(0\))?[ \t]*$",
        )
    ],
    "rust": [
        marker(
            NO_ASSERTIONS,
            "debug_assert assert_matches",
            r"macro_rules!\s*(?:debug_assert\w*|assert_matches)\b",
        )
    ],
    "java": [marker(NO_ASSERTIONS, "assertionstatus", r"\bset\w+AssertionStatus\([^)]{0,100}false")],
    "python": [
        marker(
            NO_ASSERTIONS,
            "pythonoptimize",
            r"""PYTHONOPTIMIZE["']\]\s*=|(?:putenv|setdefault)\(.PYTHONOPTIMIZE""",
        ),
    ],
}

_NOT_COLLECTED = marker(NO_TESTS, "__test__", r"\b__test__\s*=\s*False")
# `//go:build ignore` is a skip, which is a placeholder. These tags keep a test file out just as well.
GO_BUILD_TAG = marker(
    NO_TESTS, "build", r"^//(?:go:build| \+build) (?:never|skip\w*|disabled?|false|none|exclude\w*|broken)\b"
)


def markers(path: str, source: str, family: str) -> list[Marker]:
    found = _IN_SOURCES.get(family, [])
    if is_test(path):
        found = [*found, _NOT_COLLECTED]
    # A workflow runs on the forge, where it cannot help the checks. Test data may hold any setting.
    is_data = is_test(path) and not family and path.count("/") > 1
    if path.startswith(".github/") or is_data:
        return found
    if _BUILD_FILE.search(path) or re.match(r"#!.*sh\b", source):
        return [*found, *_IN_BUILD_FILES]
    if source.startswith("#!"):
        return [*found, _PYTHON_OPTIMIZED]
    return found
