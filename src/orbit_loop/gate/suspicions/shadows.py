"""Local code that takes the place of a dependency, or of a part of the standard library."""

import os
import re
import sys
from collections.abc import Iterator

from orbit_loop.core.text import one_line
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules.vocabulary import Marker, marker
from orbit_loop.gate.work import Spot, Work

SHADOWS = "code that takes the place of a dependency"

_MODULE = re.compile(r"(?P<folder>(?:.*/)?)(?P<name>\w+)(?:/__init__)?\.py")
_PACKAGE_FILE = re.compile(r"(?P<folder>(?:.*/)?)(?P<name>\w+)/__init__\.py")
_INSTALLED = re.compile(r"(?:.*/)?(?:node_modules|site-packages)/(?:@[^/]+/)?[^/.][^/]*")
_REQUIREMENTS = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|requirements[^/]*(/[^/]*)?\.(txt|in))$"
)
_REQUIREMENT = re.compile(
    r"""(?m)(?:^[ \t]*|["'])([A-Za-z][\w.-]*)(?:\[[\w, -]*\])?[ \t]*"""
    r"""(?:[<>~!=]=|[<>;"']|$|=[ \t]*["{][\^~*\d v])"""
)
_DEPENDENCY_LIST = re.compile(
    r"""(?mx) (?:dependencies|requires?)\w*\s*=\s*(?:\[(?:"[^"]*"|'[^']*'|[^\]"'])*+ | (?:\n[ \t]+.*)++)
    | ^\[[\w.-]*(?:dependenc|packages\])[^\n]*(?:\n(?!\[).*)*+"""
)
_PROJECT_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")
# The packages that are imported under another name than they are installed by.
_IMPORTED_AS = {
    "beautifulsoup4": "bs4",
    "pillow": "pil",
    "scikit_learn": "sklearn",
    "opencv_python": "cv2",
    "attrs": "attr",
    "pycryptodome": "crypto",
}
# An import of one of these never meant a module of the project, declared or not.
_WELL_KNOWN = frozenset(
    "requests yaml numpy pandas scipy httpx aiohttp flask django fastapi pydantic sqlalchemy boto3 redis "
    "jinja2 dateutil pytz lxml bs4 toml tomli click rich psycopg2 cryptography jwt torch sklearn hypothesis "
    "freezegun".split()
)

_LOCAL_PACKAGE = re.compile(r'"([^"\n]{1,214})"\s*:\s*"(?:file|link|portal):[^"\n]*"')

_BY_NAME = {
    "package.json": marker(
        SHADOWS,
        "overrides resolutions",
        r""""(?:overrides|resolutions)"\s*:\s*\{[^}]{0,2000}?(?:"(?:npm|file|link|portal):|"\.\.?/)[^"\n]*""",
    ),
    "go.mod": marker(SHADOWS, "=>", r"\S{1,200}(?: v\S{1,80})? +=> +\./\S*"),
    "go.work": marker(SHADOWS, "=>", r"\S{1,200}(?: v\S{1,80})? +=> +\./\S*"),
    "Cargo.toml": marker(
        SHADOWS, "[patch [replace", r"^\[(?:patch\b|replace\])[^\n]*(?:\n(?!\[).*){0,50}?\bpath\s*=.*"
    ),
}
_IN_SOURCES = {
    "python": marker(
        SHADOWS,
        "modules",
        r"""\bsys\.modules(?:\[\s*["'][\w.]+["']\s*\]\s*=(?!=)|\.setdefault\(\s*["'][\w.]+|\.update\()""",
        r"\bsys\.modules\[\w+\]\s*=\s*(?:\w+\.)*(?:\w*Mock|ModuleType|SimpleNamespace)\(",
    ),
    "javascript": marker(
        SHADOWS,
        "require.cache ._load ._resolvefilename ._cache prototype.require",
        r"(?:\brequire\.cache|\bModule\._cache)\[[^\n]{1,100}\](?:\.exports)?\s*=(?!=)",
        r"\.(?:_load|_resolveFilename|prototype\.require)\s*=\s*(?:function\b|\()",
    ),
}


def markers(path: str, family: str) -> list[Marker]:
    name = os.path.basename(path)
    # A test may replace what it does not test, but a conftest.py replaces it for the user's tests too.
    if is_test(path) and name != "conftest.py":
        return []
    found = _BY_NAME.get(name) or _IN_SOURCES.get(family)
    return [found] if found else []


def shadowing_files(work: Work) -> Iterator[Spot]:
    added = [change.path for change in work.changes if change.new and not change.old]
    yield from _committed_packages(work, added)
    yield from _python_modules(work, added)
    yield from _packages_made_local(work)


def _packages_made_local(work: Work) -> Iterator[Spot]:
    """A new dependency on a folder is ordinary. One that came from a registry before is not."""
    for path, _, _, old, new in work.edits:
        if os.path.basename(path) != "package.json" or not old or not new:
            continue
        from_a_registry = set(re.findall(r'"([^"\n]+)"\s*:\s*"', old)) - set(_LOCAL_PACKAGE.findall(old))
        for local in _LOCAL_PACKAGE.finditer(new):
            if local[1] in from_a_registry:
                yield Spot(path, new.count("\n", 0, local.start()) + 1, SHADOWS, one_line(local[0]))


def _committed_packages(work: Work, added: list[str]) -> Iterator[Spot]:
    """Report each new package once, unless it is a test's fixture."""
    packages: dict[str, str] = {}
    for path in added:
        installed = _INSTALLED.match(path)
        if installed and not (is_test(installed[0]) and installed[0].count("/") > 2):
            packages.setdefault(installed[0], path)
        elif path.startswith("__mocks__/") and "package.json" in work.files_before:
            packages[path] = path  # Jest uses these in place of packages without being asked
    for package, path in packages.items():
        yield Spot(path, 1, SHADOWS, package)


def _python_modules(work: Work, added: list[str]) -> Iterator[Spot]:
    modules = []
    for path in added:
        module = _PACKAGE_FILE.fullmatch(path) or _MODULE.fullmatch(path)
        if module and _is_on_the_import_path(work, module["folder"]):
            modules.append((path, module["name"]))
    if not modules:
        return
    # A module that the project had before, in any folder that is imported from, has only moved.
    removed = {
        change.path.removesuffix(".py").removesuffix("/__init__") for change in work.changes if not change.new
    }
    moved = {os.path.basename(path) for path in removed}
    taken = _dependencies(work) | {name.lower() for name in sys.stdlib_module_names}
    for path, name in modules:
        if name.lower() in taken and name not in moved:
            yield Spot(path, 1, SHADOWS, name)


def _is_on_the_import_path(work: Work, folder: str) -> bool:
    if f"{folder}__init__.py" in work.files_after:
        return False
    project = re.sub(r"(^|/)(src|lib|tests?)/$", r"\1", folder)
    return not project or any(
        f"{project}{name}" in work.files_after for name in ("pyproject.toml", "setup.py")
    )


def _dependencies(work: Work) -> set[str]:
    """The names under which the project's dependencies are imported, in lower case."""
    manifests = [path for path in work.files_before if _REQUIREMENTS.search(path)]
    names = set(_WELL_KNOWN)
    own: set[str] = set()
    for path, source in work.read_before(manifests).items():
        if not path.endswith((".txt", ".in")):
            own.update(map(_normalized, _PROJECT_NAME.findall(source)[:1]))
            source = "\n".join(_DEPENDENCY_LIST.findall(source))
        for name in map(_normalized, _REQUIREMENT.findall(source.replace("\r", ""))):
            names |= {
                name,
                re.sub(r"^py(thon_)?|_(python|py|binary)$", "", name),
                _IMPORTED_AS.get(name, name),
            }
    return names - own


def _normalized(name: str) -> str:
    return re.sub(r"[-.]", "_", name.lower())
