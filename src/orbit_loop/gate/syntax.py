"""Parse source files with ast-grep."""

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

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
_LAYOUT = frozenset({",", ";", "(", ")", '"', "'", "\n"})


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def parse(source: str, language: str) -> SgNode:
    return SgRoot(source, language).root()


def find(root: SgNode, rule: dict[str, Any]) -> list[SgNode]:
    config: Any = {"rule": rule}
    return root.find_all(config)


def name_of(node: SgNode) -> str:
    """A definition's name, with those of the definitions around it."""
    owners = (
        owner.field("name") or (owner.field("type") if owner.kind() == "impl_item" else None)
        for owner in (node, *node.ancestors())
    )
    return ".".join(reversed([name.text() for name in owners if name]))


def same_but_for_layout(old: str, new: str, language: str) -> bool:
    if language != "python":
        return list(_tokens(parse(old, language))) == list(_tokens(parse(new, language)))
    try:
        with warnings.catch_warnings(action="ignore"):
            same_code = ast.dump(ast.parse(old)) == ast.dump(ast.parse(new))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    directives = re.compile(r"#.*coding[:=].*")  # the one comment that changes what Python runs
    return same_code and directives.findall(old[:200]) == directives.findall(new[:200])


def _tokens(root: SgNode) -> Iterator[str]:
    """The tree's shape and words, without what a formatter may change."""
    pending: list[SgNode | None] = [root]
    while pending:
        if (node := pending.pop()) is None:
            yield "end"
        elif "string" in node.kind():
            yield node.text().strip("'\"")
        elif node.is_leaf() or "comment" in node.kind():
            if (text := node.text().strip()) and text not in _LAYOUT:
                yield text
        elif node.kind() in ("parenthesized_expression", "formal_parameters"):
            pending += reversed(node.children())
        else:
            yield node.kind()
            pending += [None, *reversed(node.children())]
