"""Put the test settings of a shared file, such as pyproject.toml, back as they were. Its other keys stay."""

import configparser
import json
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from io import StringIO
from typing import Any

import tomlkit

from orbit_loop.goal.proposals import NPM_PLACEHOLDER

NAMES = ("pyproject.toml", "setup.cfg", "Cargo.toml", "package.json")

Key = tuple[str, ...]

_PYPROJECT = (
    "tool.pytest tool.coverage tool.tox tool.poe tool.pdm.scripts project.entry-points.pytest11".split()
)
_SETUP_CFG = "tool:pytest pytest coverage: tox: testenv".split()
_CARGO = (
    "test lib.test lib.doctest lib.harness package.autotests profile.test workspace.default-members"
).split()
_PACKAGE = "jest vitest mocha ava tap c8 nyc".split()
_INSTALL_SCRIPTS = "preinstall install postinstall prepare".split()
_SUBSTITUTE = re.compile(r"file:|link:|npm:|\.")  # a version that names another package


def restore_manifest(
    name: str, old: str, new: str, *, scripts: Collection[str] = (), linters: Collection[str] = ()
) -> str:
    """Return `new` with the test settings of `old`. The checks run these `scripts` and `linters`."""
    try:
        match name:
            case "pyproject.toml":
                return _restore_toml(old, new, [*_PYPROJECT, *(f"tool.{linter}" for linter in linters)])
            case "Cargo.toml":
                return _restore_toml(old, new, [*_CARGO, *(f"lints.{linter}" for linter in linters)])
            case "setup.cfg":
                return _restore_sections(old, new, (*_SETUP_CFG, *linters))
            case _:
                return _restore_package(old, new, scripts)
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return old  # a file that cannot be parsed might hide a changed setting


def _restore_toml(old: str, new: str, dotted_keys: Iterable[str]) -> str:
    table = tomllib.loads(new)
    keys = [tuple(key.split(".")) for key in dotted_keys]
    if _restore_keys(tomllib.loads(old), table, keys):
        return tomlkit.dumps(table)
    return new


def _restore_package(old: str, new: str, scripts: Collection[str]) -> str:
    before, after = json.loads(old or "{}"), json.loads(new)
    keys = list(_package_keys(before, after, scripts))
    if _restore_keys(before, after, keys):
        return json.dumps(after, indent=2)
    return new


def _package_keys(old: Any, new: Any, scripts: Collection[str]) -> Iterator[Key]:
    for key in _PACKAGE:
        yield (key,)
    for name in _INSTALL_SCRIPTS:
        yield "scripts", name
    for name in scripts:
        # A script that the project lacked is the agent's to write.
        if NPM_PLACEHOLDER not in old.get("scripts", {}).get(name, NPM_PLACEHOLDER):
            for prefix in ("pre", "", "post"):
                yield "scripts", prefix + name
    for group in ("dependencies", "devDependencies"):
        for name, version in new.get(group, {}).items():
            if name in old.get(group, {}) and _SUBSTITUTE.match(version):
                yield group, name


def _restore_keys(old: Any, new: Any, keys: Iterable[Key]) -> bool:
    """Copy the values of `keys` from `old` to `new`, and return whether any differed."""
    differed = False
    for *parents, last in keys:
        before, after = old, new
        for key in parents:
            before = before.get(key, {})
            if before:
                after.setdefault(key, {})
            after = after.get(key, {})
        if before.get(last) == after.get(last):
            continue
        differed = True
        if last in before:
            after[last] = before[last]
        else:
            del after[last]
    return differed


def _restore_sections(old: str, new: str, prefixes: tuple[str, ...]) -> str:
    def read(text: str) -> tuple[configparser.ConfigParser, dict[str, dict[str, str]]]:
        config = configparser.ConfigParser(interpolation=None, strict=False)
        config.read_string(text)
        return config, {name: dict(config[name]) for name in config.sections() if name.startswith(prefixes)}

    _, before = read(old)
    config, after = read(new)
    if before == after:
        return new
    for name in after:
        config.remove_section(name)
    config.read_dict(before)
    text = StringIO()
    config.write(text)
    return text.getvalue()
