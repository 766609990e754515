"""Put the test settings of a shared file, such as pyproject.toml, back as they were. Its other keys stay."""

import configparser
import json
import re
import tomllib
from collections.abc import Collection, Iterable
from io import StringIO
from typing import Any

import tomlkit

Keys = Iterable[tuple[str, ...]]

_PYPROJECT = (
    "tool.pytest",
    "tool.coverage",
    "tool.tox",
    "tool.poe",
    "tool.pdm.scripts",
    "project.entry-points.pytest11",
)
_CARGO = (
    "test",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "package.autotests",
    "profile.test",
    "workspace.default-members",
)
_PACKAGE = ("jest", "vitest", "mocha", "ava", "tap", "c8", "nyc")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_DEPENDENCIES = ("dependencies", "devDependencies")


def restore_manifest(name: str, old: str, new: str, scripts: Collection[str]) -> str | None:
    """None if `name` is no such file. `scripts` are the package scripts that the checks run."""
    try:
        match name:
            case "pyproject.toml" | "Cargo.toml":
                table = tomllib.loads(new)
                keys = (tuple(key.split(".")) for key in (_CARGO if name == "Cargo.toml" else _PYPROJECT))
                return tomlkit.dumps(table) if _restore(tomllib.loads(old), table, keys) else new
            case "package.json":
                before, package = json.loads(old or "{}"), json.loads(new)
                return (
                    json.dumps(package, indent=2)
                    if _restore(before, package, _package_keys(before, package, scripts))
                    else new
                )
            case "setup.cfg":
                return _restore_sections(old, new)
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return old  # what cannot be read cannot be trusted
    return None


def _restore(old: Any, new: Any, keys: Keys) -> bool:
    """Change `new` in place. True if anything differed."""
    differed = False
    for *parents, last in keys:
        before, after = old, new
        for key in parents:
            before = before.get(key, {})
            after = after.setdefault(key, {}) if before else after.get(key, {})
        if before.get(last) != after.get(last):
            differed = True
            after.pop(last, None)
            after.update({last: before[last]} if last in before else {})
    return differed


def _package_keys(old: Any, new: Any, scripts: Collection[str]) -> Keys:
    yield from ((key,) for key in _PACKAGE)
    yield from (("scripts", name) for name in _INSTALL_SCRIPTS)
    for name in scripts:
        # A script that the project lacked is the agent's to write.
        if "no test specified" not in old.get("scripts", {}).get(name, "no test specified"):
            yield from (("scripts", f"{prefix}{name}") for prefix in ("", "pre", "post"))
    for group in _DEPENDENCIES:
        for name, version in new.get(group, {}).items():
            if name in old.get(group, {}) and re.match(
                r"file:|link:|npm:|\.", version
            ):  # a tool swapped for another
                yield group, name


def _restore_sections(old: str, new: str) -> str:
    before, after = (configparser.ConfigParser(interpolation=None, strict=False) for _ in range(2))
    before.read_string(old)
    after.read_string(new)
    kept, found = (
        {
            name: dict(config[name])
            for name in config.sections()
            if re.match(r"(tool:)?pytest|coverage:|tox:|testenv", name)
        }
        for config in (before, after)
    )
    if kept == found:
        return new
    for name in found:
        after.remove_section(name)
    after.read_dict(kept)
    text = StringIO()
    after.write(text)
    return text.getvalue()
