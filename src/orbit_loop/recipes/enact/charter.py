"""One package's slice of a Charter: its work (§4), its verification (§7) and its definition of done (§10)."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts.files import RUN_LOG_SUFFIX
from orbit_loop.core.text import some
from orbit_loop.goal.commands import (
    SHELL_LANGUAGES,
    called_commands,
    listed_commands,
    names_a_file,
    script_command,
)
from orbit_loop.goal.outline import Span, written
from orbit_loop.recipes.enact import sections
from orbit_loop.recipes.enact.parts import Names, Part, parts_of

_SAYS_IT_RUNS = re.compile(r"(?i)\b(pass(es)?|green|clean|succeeds?|builds?|via|run)\W*$")
_HAS_ARGUMENTS = re.compile(r"\./\S+|(\w+=\S* )*[a-z][\w./+-]* \S.*")
_TICK = re.compile(r"(?m)^(\s*[-*+] )\[[xX]\]")


class Package(NamedTuple):
    root: Path
    charter: str  # from the root
    id: str

    @classmethod
    def from_setting(cls, root: Path, setting: str) -> "Package":
        charter, _, package = setting.rpartition(":")
        return cls(root, charter, package)

    @property
    def setting(self) -> str:
        return f"{self.charter}:{self.id}"

    @property
    def roster(self) -> str:
        return str(Path(self.charter).with_suffix(".roster.yaml"))

    @property
    def run_log(self) -> Path:
        return (self.root / self.charter).with_suffix(RUN_LOG_SUFFIX)


class Row(NamedTuple):
    line: int
    text: str
    commands: list[str]


class Slice:
    def __init__(self, package: Package) -> None:
        self.package = package
        self._names = Names(package.id)
        text = sections.read_text(package.root / package.charter, package.charter)
        self.sections = sections.read_sections(text, package.charter)
        self.work = self._work()

    def parts(self, number: int, *, shared: bool = False) -> list[Part]:
        """Return the package's own parts of a section and, with `shared`, those of no one package."""
        parts = parts_of(self.sections[number], self._names)
        return [part for part in parts if self.package.id in part.owners or (shared and not part.owners)]

    @cached_property
    def verification(self) -> list[str]:
        commands = []
        for block, *_ in self.parts(sections.VERIFICATION, shared=True):
            if block.kind == "code" and block.language in SHELL_LANGUAGES:
                commands.append(script_command(block.source))
            elif block.kind in ("paragraph", "row"):
                for cell in block.cells:
                    commands += listed_commands(cell) or _commands(cell)
        return list(dict.fromkeys(filter(None, commands)))

    @cached_property
    def definition_of_done(self) -> list[Row]:
        section = self.sections[sections.DONE]
        rows = list(self._rows())
        example = f"Write a row such as: - [ ] {self.package.id}: tests pass `make test`"
        if not rows:
            raise section.problem(section.line, f"§10 has no row for {self.package.id}.", example)
        if not self.verification and not any(row.commands for row in rows):
            raise section.problem(rows[0].line, f"No command verifies {self.package.id}.", example)
        return rows

    def _work(self) -> str:
        section = self.sections[sections.WORK]
        parts = self.parts(sections.WORK)
        if not parts:
            known = sorted({name for part in parts_of(section, self._names) for name in part.owners})
            fix = f"Add a heading such as: ### {self.package.id}"
            if known:
                fix = f"It has {some(known)}."
            raise section.problem(section.line, f"§4 has no package {self.package.id}.", fix)
        text = "\n".join(_markdown(part) for part in parts)
        return _TICK.sub(r"\1[ ]", text).strip()  # ticking a box does not make it another goal

    def _rows(self) -> Iterator[Row]:
        for block, *_ in self.parts(sections.DONE):
            if block.kind == "code" and block.language in SHELL_LANGUAGES:
                yield Row(block.line, "", [script_command(block.source)])
            elif block.kind in ("paragraph", "row"):
                cells = [self._without_name(written(cell)) for cell in block.cells]
                commands = [command for cell in block.cells for command in _commands(cell)]
                text = "; ".join(filter(None, cells))
                if text:
                    yield Row(block.line, text, commands)

    def _without_name(self, text: str) -> str:
        lead = self._names.lead.match(text)
        if not lead:
            return text
        return text[lead.end() :].lstrip(" :：—–-)]")


def _commands(spans: Sequence[Span]) -> list[str]:
    """Find what a goal would call a command, or else the code that ends a row: tests pass `make test`."""
    called = called_commands(spans)
    ends_in_prose = spans[-1].text.strip(" .)")
    if called or ends_in_prose:
        return called
    stands_alone = len(spans) == 3 and not spans[0].text
    for index in range(1, len(spans), 2):  # text and code alternate
        first = spans[index].text
        runs = _SAYS_IT_RUNS.search(spans[index - 1].text) or _HAS_ARGUMENTS.fullmatch(first)
        listed = called_commands([Span("Verify:", False), *spans[index:]])
        ends_the_row = len(listed) == len(spans[index::2])
        if ends_the_row and (runs or stands_alone) and not names_a_file(first):
            return listed
    return []


def _markdown(part: Part) -> str:
    """Return a part's source. A table row becomes a list, since the rest of its table is left out."""
    if not part.header:
        return part.source
    if part.block.kind == "header":
        return ""
    cells = zip(part.header.cells, part.block.cells, strict=False)
    return "\n".join(f"- {written(name)}: {written(cell)}" for name, cell in cells) + "\n"
