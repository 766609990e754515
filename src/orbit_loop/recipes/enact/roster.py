"""A package's engine and its fallback: from the roster file, or else from §5."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from orbit_loop.core.errors import Refusal
from orbit_loop.core.text import one_line
from orbit_loop.engines import registry
from orbit_loop.goal.outline import written
from orbit_loop.recipes.enact import sections
from orbit_loop.recipes.enact.charter import Slice

_ALIASES = {"claude-code": "claude", "codex-cli": "codex"}
_NO_ENGINE = ("", "none", "null", "~", "-", "—")
_KEY = r"(fallback(?:[_ -]engine)?|engine)"
_ASSIGNMENT = re.compile(rf"(?i)\b{_KEY}`?\s*[:=]\s*[`\"']?([\w-]+)")
_NAMING_KEYS = ("id", "name", "package", "packages", "pkg")


class Roster(NamedTuple):
    engine: str  # either may be empty
    fallback: str


class _Entry(NamedTuple):
    is_own: bool  # rather than for every package
    key: str
    value: str
    where: str


def read_roster(charter: Slice) -> Roster:
    package = charter.package
    path = package.root / package.roster
    from_file = []
    if path.exists():
        from_file = _in_yaml(sections.read_text(path, package.roster), package.id, package.roster, 0)
    # The last entry wins: the file's over §5's, and in each the package's own over the shared.
    engine = fallback = None
    for source in (_in_section(charter), from_file):
        for entry in sorted(source, key=lambda entry: entry.is_own):
            if entry.key.lower() == "engine":
                engine = entry
            else:
                fallback = entry
    return Roster(_engine(engine), _engine(fallback))


def _engine(entry: _Entry | None) -> str:
    if not entry:
        return ""
    name = entry.value.strip("` ").lower().replace(" ", "-")
    if name in _NO_ENGINE:
        return ""
    name = _ALIASES.get(name, name)
    if name not in registry.names():
        raise Refusal(
            f"{entry.where}: There is no engine “{one_line(entry.value)}”.",
            "Choose claude-code, codex-cli or agy.",
        )
    return name


def _in_section(charter: Slice) -> Iterator[_Entry]:
    package = charter.package
    for block, _, owners, header in charter.parts(sections.ROSTER, shared=True):
        if block.language in ("yaml", "yml"):
            for entry in _in_yaml(block.source, package.id, package.charter, block.line - 1):
                yield entry._replace(is_own=entry.is_own or bool(owners))
            continue
        pairs = _ASSIGNMENT.findall(block.source if block.kind == "code" else block.text)
        if header and block.kind == "row" and owners:
            cells = zip(header.cells, block.cells, strict=False)
            columns = ((written(name).strip("`"), written(cell)) for name, cell in cells)
            pairs += [(key, value) for key, value in columns if value and re.fullmatch(_KEY, key.lower())]
        for key, value in pairs:
            yield _Entry(bool(owners), key, value, f"{package.charter}:{block.line}")


def _in_yaml(text: str, package: str, file: str, lines_before: int) -> list[_Entry]:
    def words(node: yaml.Node) -> list[str]:
        nodes = [node]
        if isinstance(node, yaml.SequenceNode):
            nodes = node.value
        return [each.value.upper() for each in nodes if isinstance(each, yaml.ScalarNode)]

    seen = set()  # an alias can lead in a circle

    def walk(node: yaml.Node | None, *, is_own: bool, is_shared: bool) -> Iterator[_Entry]:
        if (node, is_own) in seen:
            return
        seen.add((node, is_own))
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                yield from walk(item, is_own=is_own, is_shared=False)
        elif isinstance(node, yaml.MappingNode):
            pairs = [(" ".join(words(key)), value) for key, value in node.value]
            # Merged keys come first, so that a mapping's own override them.
            pairs.sort(key=lambda pair: pair[0] != "<<")
            is_own |= any(key.lower() in _NAMING_KEYS and package in words(value) for key, value in pairs)
            for key, value in pairs:
                if not isinstance(value, yaml.ScalarNode):
                    stays_shared = is_shared and key in ("DEFAULT", "DEFAULTS", "ROSTER", "<<")
                    yield from walk(value, is_own=is_own or key == package, is_shared=stays_shared)
                elif (is_own or is_shared) and re.fullmatch(_KEY, key.lower()):
                    yield _Entry(
                        is_own, key, value.value, f"{file}:{lines_before + value.start_mark.line + 1}"
                    )

    try:
        return list(walk(yaml.compose(text, yaml.SafeLoader), is_own=False, is_shared=True))
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", "it cannot be read")
        mark = getattr(error, "problem_mark", None)
        line = lines_before + 1
        if mark:
            line += mark.line
        raise Refusal(f"{file}:{line}: This is not valid YAML: {problem}.", "Correct it.") from error
