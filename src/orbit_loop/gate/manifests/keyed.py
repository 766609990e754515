"""The test settings of TOML, JSON and YAML files, which are the values of certain keys."""

import json
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import escape
from typing import Any

import tomlkit
import yaml

from orbit_loop.gate import jsonc
from orbit_loop.gate.manifests.scope import Scope
from orbit_loop.goal.proposals import NPM_PLACEHOLDER

_Key = tuple[str, ...]  # each part is a glob

_DENO = "test exclude lint fmt.exclude"
_SETTINGS = {
    "pyproject.toml": """tool.pytest tool.pytest[_-]env tool.coverage tool.tox tool.poe tool.taskipy
        tool.pdm.scripts tool.hatch.envs.*.scripts project.entry-points.pytest11""",
    "Cargo.toml": """test lib.test lib.doctest lib.harness package.autotests profile.test
        profile.*.debug-assertions profile.*.package.*.debug-assertions
        profile.*.overflow-checks profile.*.package.*.overflow-checks
        workspace.default-members workspace.exclude""",
    "package.json": """jest vitest mocha ava tap c8 nyc
        scripts.preinstall scripts.install scripts.postinstall scripts.prepare""",
    "bunfig.toml": "test preload run",
    "deno.json": _DENO,
    "deno.jsonc": _DENO,
    "turbo.json": "",
    "turbo.jsonc": "",
    "pnpm-workspace.yaml": """bail filter* scriptShell shellEmulator nodeOptions enablePrePostScripts
        includeWorkspaceRoot pnpmfile""",
    "tsconfig.json": "",
    "CMakePresets.json": """testPresets workflowPresets configurePresets.*.cacheVariables.*TEST*
        configurePresets.*.cacheVariables.CMAKE_BUILD_TYPE
        configurePresets.*.cacheVariables.CMAKE_*_FLAGS*""",
}
NAMES = tuple(_SETTINGS)

_LINTER_SETTINGS = {
    "pyproject.toml": "tool.{linter}",
    "Cargo.toml": "lints.{linter} workspace.lints.{linter}",
    "package.json": "{linter} {linter}Config {linter}Ignore",
}
_TYPE_CHECKERS = frozenset({"tsc", "vue-tsc", "tsgo"})
_STRICTNESS = """exclude extends compilerOptions.*[sS]trict* compilerOptions.no[CFIPU]*
    compilerOptions.allowUn* compilerOptions.checkJs compilerOptions.skipLibCheck
    compilerOptions.exactOptionalPropertyTypes compilerOptions.useUnknownInCatchVariables
    compilerOptions.suppress*"""
# These lists say what is checked. They may grow, but not shrink.
_MEMBERS = {
    "Cargo.toml": "workspace.members",
    "package.json": "workspaces workspaces.packages",
    "pnpm-workspace.yaml": "packages",
    "deno.json": "workspace",
    "deno.jsonc": "workspace",
    "tsconfig.json": "include files references",
}
_SUBSTITUTE = re.compile(r"file:|link:|npm:|\.")  # a version that names another package


def restore(old: str, new: str, scope: Scope) -> str | None:
    if scope.kind == "tsconfig.json" and not (old and _TYPE_CHECKERS.intersection(scope.linters)):
        return None
    before, after = _load(old, scope.kind), _load(new, scope.kind)
    changes = [_restore_key(before, after, key) for key in list(_keys(before, after, scope))]
    changes += [_restore_members(before, after, key, scope) for key in _split(_MEMBERS.get(scope.kind, ""))]
    if not any(changes):
        return None
    return _dump(after, scope.kind)


def _load(text: str, kind: str) -> Any:
    if kind.endswith(".toml"):
        return tomllib.loads(text)
    if kind.endswith(".yaml"):
        return yaml.safe_load(text) or {}
    table = jsonc.loads(text)
    if "configurePresets" in table:  # by name, so that a key can reach into each
        table["configurePresets"] = {preset.get("name"): preset for preset in table["configurePresets"]}
    return table


def _dump(table: Any, kind: str) -> str:
    if kind.endswith(".toml"):
        return tomlkit.dumps(table)
    if kind.endswith(".yaml"):
        return yaml.safe_dump(table, sort_keys=False)
    if "configurePresets" in table:
        presets = table["configurePresets"].items()
        table["configurePresets"] = [{"name": name, **preset} for name, preset in presets]
    return json.dumps(table, indent=2)


def _split(dotted_keys: str) -> list[_Key]:
    return [tuple(key.split(".")) for key in dotted_keys.split()]


def _keys(old: Any, new: Any, scope: Scope) -> Iterator[_Key]:
    yield from _split(_SETTINGS[scope.kind])
    for linter in scope.linters:
        yield from _split(_LINTER_SETTINGS.get(scope.kind, "").format(linter=linter))
    match scope.kind.partition(".")[0]:
        case "package":
            yield from _package_keys(old, new, scope)
        case "deno":
            yield from (("tasks", escape(name)) for name in scope.scripts if name in old.get("tasks", {}))
            for name, source in new.get("imports", {}).items():
                if source.startswith(".") and not old.get("imports", {}).get(name, ".").startswith("."):
                    yield "imports", escape(name)  # a library, such as the assertions, became a local file
        case "turbo":
            for name in scope.scripts:
                for group in ("tasks", "pipeline"):
                    yield group, escape(name)
                    yield group, f"*#{escape(name)}"
        case "tsconfig":
            yield from _split(_STRICTNESS)
            if "include" not in old and "files" not in old:  # then every file was checked
                yield from _split("include files")


def _package_keys(old: Any, new: Any, scope: Scope) -> Iterator[_Key]:
    for name in scope.scripts:
        # A script that the project lacked is the agent's to write.
        if NPM_PLACEHOLDER not in old.get("scripts", {}).get(name, NPM_PLACEHOLDER):
            for prefix in ("pre", "", "post"):
                yield "scripts", escape(prefix + name)
    for group in ("dependencies", "devDependencies"):
        for name, version in new.get(group, {}).items():
            if name in old.get(group, {}) and _SUBSTITUTE.match(version):
                yield group, escape(name)


def _restore_key(old: Any, new: Any, key: _Key) -> bool:
    """Copy the values at `key` from `old` to `new`, and return whether any differed."""
    differed = False
    for name in [name for name in {**old, **new} if fnmatchcase(name, key[0])]:
        if len(key) > 1:
            inner = new.get(name, {})
            if _restore_key(old.get(name, {}), inner, key[1:]):
                new[name] = inner
                differed = True
        elif old.get(name) != new.get(name):
            differed = True
            if name in old:
                new[name] = old[name]
            else:
                del new[name]
    return differed


def _restore_members(old: Any, new: Any, key: _Key, scope: Scope) -> bool:
    """Put back what a list lost, take out its new exclusions, and return whether there was either."""
    before: Any = old
    for name in key:
        if not isinstance(before, dict):
            return False
        before = before.get(name)
    if not isinstance(before, list):
        return False
    for name in key[:-1]:
        new = new.setdefault(name, {})
    after = new.get(key[-1], [])
    known, kept = set(map(_member_path, before)), set(map(_member_path, after))
    lost = {path for path in known - kept if not path.startswith("!") and not scope.lacks(path)}
    excluded = {path for path in kept - known if path.startswith("!")}
    if not lost and not excluded:
        return False
    new[key[-1]] = [member for member in before if _member_path(member) in lost]
    new[key[-1]] += [member for member in after if _member_path(member) not in excluded]
    return True


def _member_path(member: Any) -> str:
    if isinstance(member, dict):  # a reference of tsconfig.json
        member = member.get("path")
    if not isinstance(member, str):
        raise TypeError("A member is not a path.")
    return member
