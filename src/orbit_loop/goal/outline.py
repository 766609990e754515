"""Parse Markdown into a flat list of blocks, each with its line and its depth."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_NESTING = 40  # a level of a list takes two

# Text pasted from a web page has no-break spaces, after which Markdown sees no heading and no item.
_MARKER_BEFORE_NO_BREAK = re.compile(r"(?m)^( *(?:#{1,6}|[-*+]|\d{1,9}[.)]))\xa0")
_CHECKBOX = re.compile(r"\[[ xX]?\]\s+")
_BOLD_LABEL = re.compile(r"(\*\*|__)([^*_`\n]{1,60})\1[:：]?|([^`\n.:]{1,40})[:：]")


class Span(NamedTuple):
    text: str
    is_code: bool


class Block(NamedTuple):
    kind: Literal["heading", "label", "paragraph", "quote", "code", "header", "row"]
    line: int
    source: str
    cells: tuple[tuple[Span, ...], ...] = ()  # one, except in a table
    level: int = 0  # of a heading
    depth: int = 0  # in lists
    opens_item: bool = False
    language: str = ""

    @property
    def has_checkbox(self) -> bool:
        return self.opens_item and bool(_CHECKBOX.match(self.source))

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(span for cell in self.cells for span in cell)

    @property
    def text(self) -> str:
        return written(self.spans)


class TooDeep(ValueError):
    pass


def written(spans: tuple[Span, ...]) -> str:
    """Join spans into text, with code in backticks."""
    return "".join(f"`{span.text}`" if span.is_code else span.text for span in spans).strip()


def outline(markdown: str) -> Iterator[Block]:
    tokens = (
        MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 4})
        .enable(["table", "strikethrough"])
        .parse(_MARKER_BEFORE_NO_BREAK.sub(r"\1 ", markdown))
    )
    depth = quotes = line = 0
    opens_item = False
    cells: list[tuple[Span, ...]] = []
    for index, token in enumerate(tokens):
        if token.map:
            line = token.map[0] + 1
        previous = tokens[index - 1]
        if token.level > MAX_NESTING + 1:
            raise TooDeep(line)  # the parser would drop the rest silently
        if token.type.startswith("list_item"):
            depth += token.nesting
            opens_item = token.nesting > 0
        elif token.type.startswith("blockquote"):
            quotes += token.nesting
        elif token.type in ("fence", "code_block"):
            block = Block("code", line, token.content, depth=depth, opens_item=opens_item)
            if token.type == "fence":
                block = block._replace(line=line + 1, language=token.info.strip().lower())
            if quotes:
                block = block._replace(kind="quote")
            yield block
            opens_item = False
        elif token.type == "html_block" and quotes:
            yield Block("quote", line, token.content.strip())
        elif token.type == "tr_close":
            if quotes:
                yield Block("quote", line, "", tuple(cells))
            elif previous.tag == "th":
                yield Block("header", line, "", tuple(cells))
            else:
                yield Block("row", line, "", tuple(cells))
            cells = []
        elif token.type == "inline" and previous.tag in ("th", "td"):
            cells.append(_spans(token))
        elif token.type == "inline":
            block = Block(
                "paragraph", line, token.content, (_spans(token),), depth=depth, opens_item=opens_item
            )
            if quotes:
                yield block._replace(kind="quote")
            elif previous.type == "heading_open" and not depth:
                yield block._replace(kind="heading", level=int(previous.tag[1]))
            elif not depth and _BOLD_LABEL.fullmatch(token.content):
                yield block._replace(kind="label", level=7)
            else:
                yield block
            opens_item = False


def _spans(inline: Token) -> tuple[Span, ...]:
    spans: list[Span] = []
    words: list[str] = []
    struck = 0
    for child in inline.children or ():
        if child.tag == "s":
            struck += child.nesting
        elif struck:
            continue
        elif child.type == "code_inline":
            spans += [Span("".join(words), False), Span(child.content, True)]
            words = []
        elif child.type.endswith("break") or child.content.lower().startswith("<br"):
            words.append("\n")
        elif not child.content.startswith("<!--"):
            words.append(child.content.replace("\xa0", " "))
    spans.append(Span("".join(words), False))
    checkbox = _CHECKBOX.match(spans[0].text)
    if checkbox:
        spans[0] = Span(spans[0].text[checkbox.end() :], False)
    return tuple(spans)
