"""Read goal.md, in the shapes that people write it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from orbit_loop.config.resolve import ATTRIBUTE_OF, SettingValue, unknown_setting
from orbit_loop.core.errors import Refusal
from orbit_loop.goal.commands import (
    INTRODUCES,
    SHELL_LANGUAGES,
    called_commands,
    listed_commands,
    script_command,
)
from orbit_loop.goal.outline import MAX_NESTING, Block, Span, TooDeep, outline, written
from orbit_loop.goal.sections import is_task, is_title, section_of
from orbit_loop.goal.setting_lines import FOOTER, SettingLine, setting_line

MAX_BYTES = 1 << 20

_VERIFY_COLUMN = re.compile(r"verif|validat|command|check|oracle|^tests?$|検証|验证", re.IGNORECASE)
_ID = re.compile(
    r"([A-Za-z]{1,4}[-_]?\d{1,4}[a-z]?)(?:\s*[:：.)—–-]\s*|\s+(?=\())|(AC[- ]?\d+)\s+", re.IGNORECASE
)
_ID_CELL = re.compile(r"[A-Za-z]{0,4}[-_ ]?\d{1,4}\.?")
_LABELLED = re.compile(r"AC[-_ ]?\d", re.IGNORECASE)
_BEFORE_LABELLED_LINE = re.compile(rf"\n(?={_LABELLED.pattern})", re.IGNORECASE)
_INLINE_SECTION = re.compile(r"(?is)(goal|objective|why|out of scope|non-goals)\s*[:：]\s*(.+)")
_TITLE_PREFIX = re.compile(r"^(loop )?goal\s*[:：—–-]\s*", re.IGNORECASE)
_AMOUNT = re.compile(r"\$ ?\d|\d ?(usd|dollars?|h|hours?|min(ute)?s?|iterations)\b|iterations\W{1,4}\d", re.I)
_ROWS_SEARCHED = 200  # for the criterion that a row of a verification table names


class Remark(NamedTuple):
    """A finding about a line of the goal. A `strict` one is a warning, except to `orbit check --strict`."""

    line: int
    severity: Literal["error", "strict", "warning"]
    message: str


@dataclass
class GoalEntry:
    """A criterion as it is written."""

    line: int
    id: str
    text: str
    commands: list[str] = field(default_factory=list)


@dataclass
class Goal:
    source: str
    title: str = ""
    prose: dict[str, list[str]] = field(default_factory=dict)  # by section
    entries: list[GoalEntry] = field(default_factory=list)
    general: dict[str, int] = field(default_factory=dict)  # commands of no one criterion, with their lines
    misplaced: dict[str, int] = field(default_factory=dict)  # commands in a section where none is run
    settings: list[SettingValue] = field(default_factory=list)
    setting_lines: set[int] = field(default_factory=set)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def statement(self) -> str:
        return "\n\n".join(self.prose.get("goal") or self.prose.get("", [])[:1]) or self.title

    @property
    def brief(self) -> str:
        """The goal without its settings: what the agent and the critic are shown."""
        lines = enumerate(self.source.split("\n"), start=1)
        kept = "\n".join(line for number, line in lines if number not in self.setting_lines).strip()
        return re.sub(r"\n#+ [^\n]*\Z", "", kept).strip()


def load_goal(path: Path) -> Goal:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(
            f"{path} is over 1 MB.", "Keep the goal short, and put long material in files that it names."
        )
    try:
        return read_goal(path.read_text(encoding="utf-8-sig"), path.name)
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 (byte {error.start}).", "Save it as UTF-8.") from error


def read_goal(markdown: str, file_name: str = "goal.md") -> Goal:
    reader = _GoalReader(Goal(markdown), file_name)
    try:
        for block in outline(markdown):
            reader.read(block)
    except TooDeep as error:
        reader.remark(
            error.args[0], "error", f"Lists and quotes nest over {MAX_NESTING // 2} deep. Flatten them."
        )
    return reader.goal


class _GoalReader:
    def __init__(self, goal: Goal, file_name: str) -> None:
        self.goal = goal
        self.file_name = file_name
        self.headings: list[tuple[int, str]] = []  # level and section, outermost first
        self.is_inherited = False  # the last heading names no section, and has that of the one above it
        self.entry: GoalEntry | None = None
        self.entry_level = 0  # of the heading that began the entry, if one did
        self.expects_command = False
        self.verify_column: int | None = None

    @property
    def section(self) -> str:
        return self.headings[-1][1] if self.headings else ""

    def remark(self, line: int, severity: Literal["error", "strict", "warning"], message: str) -> None:
        self.goal.remarks.append(Remark(line, severity, message))

    def read(self, block: Block) -> None:
        expects_command, self.expects_command = self.expects_command, False
        if block.kind == "label" and self.entry_level and _announces_command(block.text):
            self.expects_command = True
        elif block.kind in ("heading", "label"):
            self.read_heading(block)
        elif block.kind == "quote":
            self.add_prose(self.section, block.source)
        elif block.kind == "header":
            fitting = [
                index for index, cell in enumerate(block.cells) if _VERIFY_COLUMN.search(written(cell))
            ]
            self.verify_column = max(fitting, default=None)
        elif block.kind == "row":
            self.read_row(block)
        elif block.kind == "code":
            self.read_code(block, expects_command)
        elif not self.read_settings(block) and not FOOTER.match(block.text):
            self.read_paragraph(block, expects_command)

    def add_prose(self, section: str, text: str) -> None:
        self.goal.prose.setdefault(section, []).append(text)

    def read_heading(self, block: Block) -> None:
        text = block.text.strip(":： ")
        section = section_of(text)
        if block.kind == "label" and section is None:
            return
        while self.headings and self.headings[-1][0] >= block.level:
            self.headings.pop()
        self.entry = None
        self.entry_level = 0
        if self.section == "criteria" and (_ID.match(text) or re.match(r"\d+[.)] ", text)):
            self.begin_entry(block.line, text).commands += called_commands(block.spans)
            section = "criteria"
            self.entry_level = block.level
        elif self.section == "criteria" and section == "why" and len(text.split()) > 1:
            section = "criteria"  # a group of them, such as "Background jobs"
        elif self.section == "verify" and is_task(text):
            section = "tasks"
        elif block.level == 1 and not self.goal.title and section != "goal" and is_title(text):
            self.goal.title = _TITLE_PREFIX.sub("", text)
            section = ""
        self.is_inherited = section is None
        if section is None:
            section = "other" if self.section in ("", "goal") else self.section
        self.headings.append((block.level, section))

    def begin_entry(self, line: int, text: str) -> GoalEntry:
        text = " ".join(text.split())
        label = _ID.match(text)
        if label:
            self.entry = GoalEntry(line, label[1] or label[2], text[label.end() :])
        else:
            self.entry = GoalEntry(line, f"AC{len(self.goal.entries) + 1}", text)
        self.goal.entries.append(self.entry)
        return self.entry

    def read_paragraph(self, block: Block, expects_command: bool) -> None:
        spans = block.spans
        outermost_depth = 1 if block.opens_item else 0
        is_outermost = block.depth <= outermost_depth and not self.entry_level
        follows_entry = self.entry and not block.depth and INTRODUCES.search(spans[0].text)
        if is_outermost and not follows_entry:
            self.entry = None
            if self.is_criterion(block):
                self.read_entries(block)
                return
        if self.entry:
            if expects_command:
                self.entry.commands += listed_commands(spans)
            else:
                self.entry.commands += called_commands(spans)
            self.expects_command = expects_command and len(spans) > 1 and not spans[0].text
        elif self.section == "verify" and self.is_inherited and block.has_checkbox and spans[0].text.strip():
            # A step to take, under a heading of its own, unless it says that its command is a check.
            self.goal.general |= dict.fromkeys(called_commands(spans), block.line)
        elif self.section == "verify":
            self.goal.general |= dict.fromkeys(listed_commands(spans), block.line)
        elif self.section in ("", "goal", "criteria") and INTRODUCES.search(spans[0].text) and len(spans) > 1:
            self.goal.general |= dict.fromkeys(called_commands(spans), block.line)
        else:
            self.read_description(block)
        self.note_announced_command(block)

    def is_criterion(self, block: Block) -> bool:
        if self.section == "criteria" and (block.opens_item or called_commands(block.spans)):
            return True
        # Under a heading in any language, a labelled item is still one.
        return self.section in ("", "other", "goal", "criteria") and bool(_LABELLED.match(block.text))

    def read_description(self, block: Block) -> None:
        inline = _INLINE_SECTION.match(block.text)
        if inline:
            self.add_prose(section_of(inline[1]) or "other", inline[2])
        else:
            self.add_prose(self.section, block.text)
        if self.section in ("", "goal", "other", "limits"):
            self.goal.misplaced |= dict.fromkeys(called_commands(block.spans), block.line)

    def read_entries(self, block: Block) -> None:
        """Read one criterion, or several on the lines of one paragraph."""
        groups: list[list[Span]] = [[]]
        for span in block.spans:
            if span.is_code:
                groups[-1].append(span)
                continue
            first, *others = _BEFORE_LABELLED_LINE.split(span.text)
            groups[-1].append(Span(first, False))
            groups += [[Span(text, False)] for text in others]
        for offset, spans in enumerate(groups):
            self.begin_entry(block.line + offset, written(tuple(spans))).commands += called_commands(spans)
        self.note_announced_command(block)

    def note_announced_command(self, block: Block) -> None:
        if INTRODUCES.search(block.spans[-1].text[-80:]):
            self.expects_command = True
        if self.entry and len(block.spans) == 1 and re.search(r"(?i)\bverify\s*:\s*\S", block.text):
            self.remark(
                block.line, "warning", "What follows “Verify:” is not run. Put a command in `backticks`."
            )

    def read_row(self, block: Block) -> None:
        texts = [written(cell) for cell in block.cells]
        name = texts[0].strip("`")
        if len(texts) > 1 and (name.upper() in ATTRIBUTE_OF or self.section == "limits"):
            self.read_setting(block.line, f"{name}: {texts[1].strip('`')}")
        elif self.section == "verify":
            commands = self.commands_of_row(block)
            named = [
                entry for entry in self.goal.entries[:_ROWS_SEARCHED] if entry.id.lower() == name.lower()
            ]
            if named:
                named[0].commands += commands
            else:
                self.goal.general |= dict.fromkeys(commands, block.line)
        elif self.section == "criteria" and any(texts):
            has_id = len(texts) > 1 and _ID_CELL.fullmatch(texts[0])
            skipped = {self.verify_column}
            if has_id:
                skipped.add(0)
            described = [text for index, text in enumerate(texts) if text and index not in skipped]
            entry = self.begin_entry(block.line, "; ".join(described) or texts[-1])
            if has_id and texts[0][0].isalpha():
                entry.id = texts[0]
            entry.commands += self.commands_of_row(block)

    def commands_of_row(self, block: Block) -> list[str]:
        commands: list[str] = []
        for index, cell in enumerate(block.cells):
            if index != self.verify_column:
                commands += called_commands(cell)
                continue
            commands += listed_commands(cell)
            if any("`" in span.text for span in cell if not span.is_code):
                message = r"A `|` cuts this command short. In a table, write it as `\|`."
                self.remark(block.line, "error", message)
        return commands

    def read_code(self, block: Block, expects_command: bool) -> None:
        if self.section == "limits":
            self.read_settings(block)
            return
        if block.language not in SHELL_LANGUAGES:
            return
        command = script_command(block.source)
        if not command:
            return
        if self.entry and expects_command:
            self.entry.commands.append(command)
        elif self.section == "verify" or (expects_command and self.section == "criteria"):
            self.goal.general.setdefault(command, block.line)
        elif self.section == "criteria" and block.language:
            self.remark(block.line, "warning", "This block is not run. To run it, put “Verify:” before it.")

    def read_settings(self, block: Block) -> bool:
        """Read the `NAME=value` lines of a paragraph, and return whether it has nothing else."""
        lines = enumerate(block.source.split("\n"), start=block.line)
        taken = [self.read_setting(number, line) for number, line in lines]
        return all(taken)

    def read_setting(self, number: int, text: str) -> bool:
        line = setting_line(text)
        if line and line.in_code_span and self.section in ("criteria", "verify"):
            return False  # a command with a variable set
        if line and line.attribute:
            self.goal.settings.append(SettingValue(line.attribute, line.value, f"{self.file_name}:{number}"))
            self.goal.setting_lines.add(number)
            return True
        if line and self.is_meant_as_setting(line):
            self.remark(number, "error", unknown_setting(line.name))
        elif self.section == "limits" and _AMOUNT.search(text) and not text.startswith("#"):
            example = "USD_PER_RUN_CAP=5, LOOP_TIMEOUT=2h or MAX_ITERATIONS=10"
            self.remark(number, "warning", f"A limit in words is not enforced. Write it as {example}.")
        return False

    def is_meant_as_setting(self, line: SettingLine) -> bool:
        if line.is_misspelt:
            return True
        if self.entry or self.section == "verify":
            return False
        return line.is_bare or (line.assigns and self.section == "limits")


def _announces_command(label: str) -> bool:
    if ":" not in label:
        label += ":"
    return bool(INTRODUCES.search(label))
