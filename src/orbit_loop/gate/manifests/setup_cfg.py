"""The test settings of setup.cfg, which are whole sections."""

from configparser import ConfigParser
from io import StringIO

from orbit_loop.gate.manifests.scope import Scope

_SECTIONS = "tool:pytest pytest coverage: tox: testenv".split()


def restore(old: str, new: str, scope: Scope) -> str | None:
    prefixes = (*_SECTIONS, *scope.linters)
    config = _parse(new)
    before, after = _sections(_parse(old), prefixes), _sections(config, prefixes)
    if before == after:
        return None
    for name in after:
        config.remove_section(name)
    config.read_dict(before)
    text = StringIO()
    config.write(text)
    return text.getvalue()


def _parse(text: str) -> ConfigParser:
    config = ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    return config


def _sections(config: ConfigParser, prefixes: tuple[str, ...]) -> dict[str, dict[str, str]]:
    return {name: dict(config[name]) for name in config.sections() if name.startswith(prefixes)}
