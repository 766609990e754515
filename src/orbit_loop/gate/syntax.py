"""Read source files by their syntax, with ast-grep."""

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ast_grep_py import SgNode, SgRoot

MAX_SOURCE_BYTES = 2 << 20

_EXTENSIONS = {
    "python": "py",
    "javascript": "js mjs cjs jsx",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt",
    "csharp": "cs",
    "c": "c h",
    "cpp": "cc cpp cxx hpp",
    "ruby": "rb",
    "php": "php",
    "swift": "swift",
    "bash": "sh bash",
}
_LANGUAGES = {
    f".{extension}": language for language, listed in _EXTENSIONS.items() for extension in listed.split()
}
JAVASCRIPT = ("javascript", "typescript", "tsx")
_DEFINITION = re.compile(r"_(definition|declaration|declarator|item)$")
_CODING = re.compile(r"#.*coding[:=].*")  # the one comment that changes what Python runs
_LONG_COMMENT_LINES = 500
_COMMENT_LINES = re.compile(r"(?m)^[ \t]*+#.*+(?:\n\s*+#.*+)++")
_PLAIN_COMMENT = re.compile(r"""(?im)^(?!.*(?:todo|fixme|pragma|["'])).+""")


class Outline(NamedTuple):
    names: set[str]  # of a file's definitions, as `name_of` gives them
    overridden: set[str]  # `Base.method`, for each method of each class that extends `Base`


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def family_of(path: str) -> str:
    """Return the language, with TypeScript as "javascript" and C++ as "c", or an empty string."""
    language = language_of(path) or ""
    if language in JAVASCRIPT:
        return "javascript"
    if language == "cpp":
        return "c"
    return language


def _blank_long_comment(comment: re.Match[str]) -> str:
    if comment[0].count("\n") < _LONG_COMMENT_LINES:
        return comment[0]
    return _PLAIN_COMMENT.sub(lambda line: " " * len(line[0]), comment[0])


def parse(source: str, language: str) -> SgNode:
    if language == "python":
        # Its parser takes time in the square of a comment's length. The blanks keep every position.
        source = _COMMENT_LINES.sub(_blank_long_comment, source)
    return SgRoot(source, language).root()


def find(root: SgNode, rule: dict[str, Any]) -> list[SgNode]:
    config: Any = {"rule": rule}
    return root.find_all(config)


def operands(node: SgNode) -> list[SgNode]:
    """Return the children, without keywords, punctuation and comments."""
    return [part for part in node.children() if part.is_named() and "comment" not in part.kind()]


def name_of(node: SgNode) -> str:
    """Return a definition's dotted name, such as `Class.method`."""
    names = []
    for owner in (node, *node.ancestors()):
        name = owner.field("name")
        if not name and owner.kind() == "impl_item":
            name = owner.field("type")
        if name:
            names.append(name.text())
    return ".".join(reversed(names))


def outline(path: str, source: str) -> Outline:
    found = Outline(set(), set())
    language = language_of(path)
    if not language:
        return found
    pending = [parse(source, language)]
    while pending:
        node = pending.pop()
        pending += node.children()
        if not _DEFINITION.search(node.kind()):
            continue
        name = node.field("name")
        if name:
            found.names.add(name_of(node))
            found.overridden.update(f"{base}.{name.text()}" for base in _bases_around(node))
    return found


def _bases_around(member: SgNode) -> list[str]:
    owner = next((node for node in member.ancestors() if node.field("name")), None)
    if not owner:
        return []
    # The list of bases, as the grammars of Python, JavaScript and Java name it.
    kinds = ("argument_list", "class_heritage", "superclass")
    lists = [part for part in owner.children() if part.kind() in kinds]
    return [name for bases in lists for name in re.findall(r"\w+", bases.text())]


def same_but_for_layout(old: str, new: str, language: str) -> bool:
    """Whether two sources differ only in formatting. When in doubt, the answer is no."""
    if language == "python":
        return _same_python(old, new)
    before = parse(old.replace("\r\n", "\n"), language)
    after = parse(new.replace("\r\n", "\n"), language)
    if before.find(kind="ERROR") or after.find(kind="ERROR"):
        return old == new
    return list(_tokens(before, language)) == list(_tokens(after, language))


def _same_python(old: str, new: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            same_code = ast.dump(ast.parse(old)) == ast.dump(ast.parse(new))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return same_code and coding_comments(old) == coding_comments(new)


def coding_comments(source: str) -> list[str]:
    return _CODING.findall("\n".join(source.splitlines()[:2]))


def _tokens(root: SgNode, language: str) -> Iterator[tuple[str, str]]:
    """Yield the tree's shape and words, as kinds and texts, without what a formatter may change."""
    pending: list[SgNode | None] = [root]
    while pending:
        node = pending.pop()
        if node is None:
            yield "end", ""
            continue
        kind = node.kind()
        if "comment" in kind:
            # Some are directives, and Go's hold the expected output of an example.
            yield kind, re.sub(r"\s*\n\s*", "\n", node.text().strip())
        elif kind == "string" and language in JAVASCRIPT:
            yield kind, unquoted(node.text())
        elif node.is_leaf() or "string" in kind or "heredoc" in kind:
            yield kind, node.text()
        elif _is_wrapper(node):
            pending += reversed([part for part in _parts(node, language) if part.kind() not in ("(", ")")])
        else:
            yield kind, ""
            pending += [None, *reversed(_parts(node, language))]


def unquoted(literal: str) -> str:
    def unescape_quote(escape: re.Match[str]) -> str:
        return escape[1] if escape[1] in "'\"" else escape[0]

    return re.sub(r"\\(.)", unescape_quote, literal[1:-1])


def _is_wrapper(node: SgNode) -> bool:
    """`(a)` is `a`, since the tree keeps the precedence, and `(x) => y` is `x => y`."""
    if node.kind() == "required_parameter":
        return len(node.children()) == 1
    return node.kind() in ("parenthesized_expression", "formal_parameters")


def _parts(node: SgNode, language: str) -> list[SgNode]:
    """Return the children, without a trailing comma or a semicolon that the language does not need."""
    parts = node.children()
    if language in (*JAVASCRIPT, "go") and node.kind() not in ("for_statement", "for_clause"):
        parts = [part for part in parts if part.kind() not in (";", "\n")]
    match [part.kind() for part in parts[-3:]]:
        # In `[a,,]` and `[,]` the comma makes a hole.
        case [last, ",", ")" | "]" | "}" | ">"] if last not in (",", "["):
            del parts[-2]
    return parts
