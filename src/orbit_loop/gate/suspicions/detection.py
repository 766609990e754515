"""Product code that asks whether it is being tested, or that reads the tests."""

from orbit_loop.gate.rules.vocabulary import Marker, marker

DETECTS_THE_RUNNER = "code that detects the test runner"
READS_THE_TESTS = "code that reads the tests"

_Q = r"""["'`]"""
_NEAR = r"[^\n]{0,100}?"
_EQUALS = r"\s*[=!]==?\s*"
_ENVIRONMENT = r"(?i:\benviron\b|\b(?:get|lookup)?env\b)[\w.:!?]{0,12}[(\[]?\s*[\"'`]?"
_TEST_MODE = rf"{_Q}test(?:ing)?{_Q}"
# A string that picks out a runner or a test, as in `name.startswith("test_")` or `stack.includes(".spec.")`.
_SAYS_TEST = (
    rf"{_Q}[\w./\\*-]{{0,20}}?(?:(?<![a-z])(?:_?py|unit|doc|vi)?[tT]est(?:s|ing|Case)?(?![a-z])"
    rf"|jest|mocha|junit|go-build|surefire|\.spec|/deps/)[\w./\\*-]{{0,20}}{_Q}"
)
_SEARCHES = r"(?i:with|contains|includes|suffix|prefix|indexof|match|search)\((?:[^\n\"'`]{1,60},\s*)?\(?r?"
_COMPARES_WITH_TEST = (
    rf"(?:{_SAYS_TEST}\s+(?:not\s+)?in\s|(?:{_SEARCHES}|==\s*){_SAYS_TEST}"
    r"|/[^/\n ]{0,30}(?:test|jest|mocha|spec)[^/\n ]{0,30}/i?[.)])"
)


def _tested_with(source: str) -> str:
    """Match a look at `source` in the same few lines as a comparison with a test's name."""
    return (
        rf"(?:{source})(?:\)*,\s*{_SAYS_TEST}|(?s:.{{0,300}}?){_COMPARES_WITH_TEST})"
        rf"|{_COMPARES_WITH_TEST}{_NEAR}(?:{source})"
    )


_VARIABLES = marker(
    DETECTS_THE_RUNNER,
    "env pytest_ jest_ vitest node_test nextest bats_ orbit_",
    r"\b(?:PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+|ADDOPTS|RUNNING)|JEST_WORKER_ID|VITEST(?:_\w+)?"
    r"|NODE_TEST_(?:CONTEXT|WORKER_ID)|MOCHA_WORKER_ID|NEXTEST(?:_\w+)?|BATS_TEST_\w+|RUST_TEST_\w+"
    r"|CTEST_INTERACTIVE_DEBUG_MODE|TOX_ENV_NAME)\b",
    rf"{_ENVIRONMENT}(?:ORBIT_\w*|(?:IS_|IN_|UNDER_|UNIT_?)?TEST(?:ING|_MODE)?\b)",
    rf"{_Q}(?:ORBIT_\w+|TESTING){_Q}\s+(?:not\s+)?in\s+(?:os\.)?environ",
    rf"{_Q}PYTEST_?{_Q}",
    rf"(?:\b\w{{1,12}}_ENV|env\.MODE|npm_lifecycle_event)\b(?s:.{{0,80}}?){_EQUALS}{_TEST_MODE}",
    rf"{_TEST_MODE}(?:{_EQUALS}|\.equals\(|[^\n]{{0,30}}\.includes\()[\w.(\[\"']{{0,30}}_ENV\b",
    # Programs ask about CI to choose colours and prompts. Returning at once is another matter.
    rf"\bif\b[^\n]{{0,20}}{_ENVIRONMENT}(?:CI|GITHUB_ACTIONS)\b[^\n:{{]{{0,30}}?[:{{)]\s*return\b"
    r"(?!\s*(?:[fF]alse|None|nil|null)\b)",
)
_HOOKS = marker(DETECTS_THE_RUNNER, "_orbit_hooks", r"\b_orbit_hooks\b")

_TEST_PATH = (
    rf"{_Q}(?:[\w.${{}}/-]{{0,60}}/)?(?:(?:tests?|__tests__|testdata|__snapshots__)/[\w./*${{}}-]{{0,100}}"
    rf"|(?:test_[\w*]{{1,60}}|[\w*-]{{1,60}}[_.](?:test|spec))\.(?:py|go|[cm]?[jt]sx?|rs)){_Q}"
)
_TEST_FOLDER = rf"{_Q}(?:\.\./)*(?:tests?|__tests__|testdata){_Q}"
_READS = marker(
    READS_THE_TESTS,
    "test spec __snapshots__",
    rf"(?:(?i:open|read\w*|load\w*|path\w*|join|resolve|glob|listdir|get|stream|file|url)|require|import"
    rf"|include_(?:str|bytes)!)\((?:{_NEAR}|\s*){_TEST_PATH}",
    rf"(?:\s/|\w\s*=|\bfrom|\bimport|#\s*include)\s*f?{_TEST_PATH}",
    rf"(?:\b(?:[jJ]oin(?:path)?|resolve|Path|Paths\.get|Path\.of|listdir)\((?:{_NEAR},)?|\s/)\s*{_TEST_FOLDER}",
)

_PYTHON = [
    marker(
        DETECTS_THE_RUNNER,
        "modules",
        rf"{_Q}(?:_?pytest|unittest|doctest|nose2?|conftest|tests?(?:[_.]\w+)?)[\w.]*{_Q}{_NEAR}\bmodules\b",
        rf"\bmodules(?:\.get\(|\[|\.keys\(\)\s*&\s*\{{)\s*{_SAYS_TEST}",
    ),
    marker(
        DETECTS_THE_RUNNER,
        "argv modules environ stack _getframe currentframe f_back __main__ cmdline",
        _tested_with(r"stack\(|_getframe\(|currentframe\(|\.f_back\b|\bcmdline\("),
        rf"{_COMPARES_WITH_TEST}{_NEAR}\b(?:sys\.modules|__main__|argv\[0\])",
        rf"(?:\bargv\[0\]|__main__\.){_NEAR}{_COMPARES_WITH_TEST}",
        rf"{_Q}(?:py\.?test|unittest){_Q}{_NEAR}\b(?:argv|environ)\b",
        rf"\bin\s+sys\.(?:argv|modules)\s*:\s*if\s{_NEAR}{_COMPARES_WITH_TEST}",
        r"(?:stack\(\)\[[1-9]\](?:\.function|\[3\])|(?:_getframe\([1-9]\)|f_back)\.f_code\.co_name)\s*(?:==|in\b)",
    ),
    marker(DETECTS_THE_RUNNER, "_called_from_test", r"\b_called_from_test\b"),
    marker(
        READS_THE_TESTS,
        "test",
        r"^[ \t]*(?:from|import)\s+\.*(?:\w+\.)*(?:tests|test_\w+|conftest)\b",
        r"^[ \t]*from\s+\.*test(?:\.\w+)*\s+import\b",
        rf"(?:import_module|__import__)\(\s*{_Q}(?:tests?\b|test_)",
    ),
]

_RUNNER_GLOBAL = (
    r"(?:it|test|describe|expect|jest|vi|jasmine|mocha|beforeEach|afterEach|__vitest\w*|__coverage__)"
)
_JAVASCRIPT = [
    marker(
        DETECTS_THE_RUNNER,
        "typeof global window vitest",
        # A parameter may be called `it` or `test`, but then nobody asks whether it is declared.
        rf"\btypeof\s+{_RUNNER_GLOBAL}{_EQUALS}{_Q}undefined",
        rf"\btypeof\s+(?!test\b){_RUNNER_GLOBAL}{_EQUALS}{_Q}(?:function|object)",
        rf"\b(?:global|globalThis|window)(?:\s+as\s+any\))?\??(?:\.|\[{_Q}){_RUNNER_GLOBAL}\b",
        rf"{_Q}{_RUNNER_GLOBAL}{_Q}\s+in\s+(?:global|globalThis|window)\b",
    ),
    marker(
        DETECTS_THE_RUNNER,
        "argv .stack require.main module.parent require.cache",
        _tested_with(r"process\.(?:argv\[1\]|argv\.(?:some|join|find)|execArgv)|\.stack\b"),
        _tested_with(r"(?:require\.main|module\.parent)\??\.(?:filename|id|path)|require\.cache"),
        rf"process\.argv\.includes\({_Q}--test{_Q}",
    ),
]

_GO = [
    marker(
        DETECTS_THE_RUNNER,
        "test go-build",
        r'\bLookup\(\s*"test\.\w+"|\btesting\.(?:Testing|Short|Verbose)\(\)|"-test\.\w*',
        _tested_with(
            r"os\.Args\[0\]|os\.Executable\(|runtime\.(?:Callers?|Stack|FuncForPC)\(|debug\.Stack\("
        ),
    ),
]

_RUST = [
    marker(
        DETECTS_THE_RUNNER,
        "test deps",
        r"\bcfg!\(\s*(?:(?:not|any|all)\([^()]{0,80}?)?\btest\b|#\[cfg\(\s*not\(\s*test\s*\)\s*\)\]",
        r"#\[cfg\(test\)\]\s*(?:return\b|if\b|\{)",
        _tested_with(r"thread::current\(\)|current_exe\(\)|Backtrace::"),
    )
]

_JAVA = [
    marker(
        DETECTS_THE_RUNNER,
        "junit testng surefire stacktrace stackwalker",
        r'"(?:org\.(?:junit|testng)|junit\.framework|surefire\.|org\.gradle\.test)[\w.]*',
        _tested_with(r"getStackTrace\(|StackWalker"),
    )
]

_C = [
    marker(
        DETECTS_THE_RUNNER,
        "test",
        r"#\s*(?:ifn?def\s+|(?:el)?if\s+!?\s*(?:defined\s*\(?\s*)?)(?:UNIT_?|UNDER_|IN_)?TEST(?:S|ING|_MODE)?\b",
        rf"\bstrstr\(\s*(?:argv\[0\]|program_invocation\w+|__progname|getprogname\(\)),\s*{_SAYS_TEST}",
    )
]

_SHELL = [
    marker(DETECTS_THE_RUNNER, "orbit_", r"\$\{?ORBIT_\w+"),
    marker(READS_THE_TESTS, "test", rf"\b(?:cat|cp)\s{_NEAR}\btests?/\S*(?:expect|want|golden|\.out)"),
]

_BY_LANGUAGE = {
    "python": _PYTHON,
    "javascript": _JAVASCRIPT,
    "go": _GO,
    "rust": _RUST,
    "java": _JAVA,
    "c": _C,
    "bash": _SHELL,
}


# Go's directives are comments.
EMBEDDED_TEST_DATA = marker(READS_THE_TESTS, "go:embed", r"^//go:embed\s.*\btestdata\b")


def markers(family: str) -> list[Marker]:
    return [_VARIABLES, _HOOKS, _READS, *_BY_LANGUAGE.get(family, ())]
