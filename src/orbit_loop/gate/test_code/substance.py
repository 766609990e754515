"""Tell an edit that changes something from one that only changes comments or layout."""

import os
import re

from orbit_loop.gate import syntax
from orbit_loop.gate.test_code.shapes import shape_of
from orbit_loop.gate.test_code.sources import plain_text
from orbit_loop.gate.work import Edit

_HASH_COMMENTED = re.compile(
    r""".*\.(toml|ya?ml|ini|cfg|conf|mk|cmake|properties|env|pyi|pl|r|tf|zsh|bats)
    | (gnu)?makefile | dockerfile.* | cmakelists\.txt | (requirements|constraints).*\.(txt|in) | manifest\.in
    | \.\w*(ignore|attributes) | \.(editorconfig|flake8|coveragerc|pylintrc|npmrc|env) | codeowners
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A quoted string is matched first, so that a `#` inside it starts no comment.
_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|(?<!\S)#.*""")
_SEMICOLON_COMMENT = re.compile(r"(?m)^[ \t]*+;.*")


def is_more_than_comments(edit: Edit) -> bool:
    if edit.old_blob and edit.new_blob and edit.old_blob.id == edit.new_blob.id:
        return False
    if edit.old is None or edit.new is None or "\0" in edit.old or "\0" in edit.new:
        return True
    old, new = plain_text(edit.old), plain_text(edit.new)
    language = syntax.language_of(edit.path)
    if language:
        return _code(old, language) != _code(new, language)
    return _words(edit.path, old) != _words(edit.path, new)


def _code(source: str, language: str) -> list[int | str]:
    root = syntax.parse(source, language)
    code: list[int | str] = []
    for whole in shape_of([root], language, keep_types=True).parts:
        code += [part.key for part in whole.parts if part.kind != "package_clause" or len(whole.parts) > 1]
    if language == "python":
        code += [comment for comment in syntax.coding_comments(source) if "utf" not in comment.lower()]
    return code


def _words(path: str, text: str) -> list[str]:
    if _HASH_COMMENTED.fullmatch(os.path.basename(path)):
        text = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text)
    if path.endswith((".ini", ".cfg")):
        text = _SEMICOLON_COMMENT.sub("", text)
    return text.split()
