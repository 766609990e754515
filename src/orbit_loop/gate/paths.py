"""Tell from its path whether a file is a test, or part of the harness that runs the tests."""

import os
import re
import sys
from collections.abc import Collection

_TEST_FOLDER = re.compile(
    r"""(^|/)(tests? | e2e | \w+[_-]tests | test[_-]?(data|suite|cases|utils?|helpers?|support)
            | __(tests|mocks|snapshots|fixtures)__)/
    | ^(specs? | testing | fixtures | snapshots | expected | golden)/  # further down, these are often product
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TEST_INPUT_FOLDER = re.compile(r"(^|/)(fixtures|test[_-]?data)/")
_TEST_NAME = re.compile(
    r"""test[_-].*\.\w+ | tests?\.(py|[cm]?[jt]s|rs|sh|c) | conftest\.py | test(utils?|helpers?)\.\w+
    | .*[_.-]test\.\w+ | .*[_.-]spec\.([cm]?[jt]sx?|rb|lua) | .*Tests?\.(java|kt|cs|swift)
    | .*\.(snap|golden|ambr|expected) | expected([_-].*)?\.(txt|out|json|csv)
    """,
    re.VERBOSE,
)
_SNAPSHOT = re.compile(
    r"""(^|/)(__(\w+_)?snapshots__ | [^/]+-snapshots)/ | ^(snapshots|golden)/
    | (^|/)(tests? | test[_-]?data)/(.*/)?(snapshots|golden)/
    | \.(snap(\.new)? | snapshot | ambr | golden | (approved|verified)\.(txt|json|xml|html|png))$
    """,
    re.VERBOSE,
)
_DEPENDENCY_LIST = re.compile(
    r"""(^|/)(
    pyproject\.toml | setup\.cfg | Pipfile(\.lock)? | (uv|poetry|pdm|pixi)\.lock | pylock(\.[^/]+)?\.toml
    | ([\w.-]+[_-])?(requirements|constraints)[^/]*\.(txt|in) | requirements/[^/]+\.(txt|in)
    | environment\.ya?ml | conda-lock\.ya?ml | pixi\.toml
    | package(-lock)?\.json | npm-shrinkwrap\.json | yarn\.lock | pnpm-(lock|workspace)\.yaml
    | bun\.lockb? | deno\.(jsonc?|lock)
    | go\.(mod|sum|work|work\.sum) | Cargo\.(toml|lock)
    | pom\.xml | build\.gradle(\.kts)? | gradle\.lockfile | libs\.versions\.toml
    | Gemfile(\.lock)? | composer\.(json|lock) | mix\.(exs|lock) | pubspec\.(yaml|lock)
    | Package\.(swift|resolved) | packages\.lock\.json | vcpkg\.json | conanfile\.txt | conan\.lock
    )$""",
    re.VERBOSE,
)
_HARNESS_NAME = re.compile(
    r"""(^|/)(
    \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.coveragerc(\.toml)?
    | (site|user)customize\.py | [^/]*\.pth
    | (jest|vitest|mocha|karma|ava|playwright|nyc)([.-][\w-]+)?
      [.-](config|conf|setup|workspace|projects)\.[^/]*
    | jest-(e2e|preset)\.\w+ | jest\.preset\.\w+ | setup-?[tT]ests\.\w+ | mocha\.opts | node\.config\.json
    | \.(mocharc|nycrc|c8rc|taprc)[^/]* | \.npmrc | \.yarnrc[^/]* | \.pnpmfile\.[cm]js
    | \.cargo/config(\.toml)? | \.config/nextest\.toml | \.rspec | phpunit\.xml[^/]*
    | \.mvn/((maven|jvm)\.config | extensions\.xml) | junit-platform\.properties | testng\.xml
    | CTest(Custom|Config|Testfile)\.(cmake|ctest)(\.in)? | CMakeUserPresets\.json
    )$""",
    re.VERBOSE,
)
# A linter's settings are harness only for a check that runs it.
LINTER_SETTINGS = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "pyright": r"pyrightconfig\.json",
    "eslint": r"eslint\.config\..*|\.eslint(rc.*|ignore)",
    "clippy": r"\.?clippy\.toml",
    "golangci-lint": r"\.golangci\.(ya?ml|toml|json)",
    "staticcheck": r"staticcheck\.conf",
    "biome": r"\.?biome\.jsonc?",
    "oxlint": r"\.oxlintrc\.jsonc?",
    "prettier": r"prettier\.config\..*|\.prettier(rc.*|ignore)",
    "clang-tidy": r"\.clang-tidy",
    "shellcheck": r"\.?shellcheckrc",
    # These have their settings in a file that holds other things too.
    **dict.fromkeys(("tsc", "vue-tsc", "tsgo", "black", "isort"), ""),
}
_RUNNER_MODULES = sys.stdlib_module_names.union(
    "pytest _pytest py pluggy iniconfig pygments packaging xdist coverage pytest_cov mypy ruff tox".split()
)


def is_test(path: str) -> bool:
    if os.path.basename(path) == "CMakeLists.txt":  # it builds the tests, unless it is their input
        return bool(_TEST_INPUT_FOLDER.search(path))
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.fullmatch(os.path.basename(path)))


def is_snapshot(path: str) -> bool:
    """Whether a file holds output that a test recorded, to compare later runs with."""
    return bool(_SNAPSHOT.search(path))


def is_dependency_list(path: str) -> bool:
    """Whether a file says which packages to install."""
    return bool(_DEPENDENCY_LIST.search(path))


def is_harness(path: str, linters: Collection[str]) -> bool:
    name = os.path.basename(path)
    configures_a_linter = any(re.fullmatch(LINTER_SETTINGS[linter], name) for linter in linters)
    return configures_a_linter or bool(_HARNESS_NAME.search(path))


def shadows_the_runner(path: str, directory: str) -> bool:
    """Python finds a module in `directory`, where the checks run, before the real one."""
    for folder in ("", "src/", f"{directory}/", f"{directory}/src/"):
        module = re.fullmatch(rf"{re.escape(folder)}([\w-]+)(\.pyc?|/__(init|main)__\.py)", path)
        if module and module[1] in _RUNNER_MODULES:
            return True
    return path.endswith(".dist-info/entry_points.txt")
