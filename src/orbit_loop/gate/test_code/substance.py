"""Tell an edit that changes something from one that only changes comments or layout."""

import os
import re

from orbit_loop.gate import syntax
from orbit_loop.gate.test_code.shapes import shape_of
from orbit_loop.gate.test_code.sources import plain_text
from orbit_loop.gate.work import Edit

# By file name, the comments of the formats that are not parsed.
_COMMENTS = {
    r""".*\.(toml|ya?ml|ini|cfg|conf|mk|cmake|properties|env|pyi|pl|r|tf|zsh|bats)
    | (gnu)?makefile | dockerfile.* | cmakelists\.txt | (requirements|constraints).*\.(txt|in) | manifest\.in
    | \.\w*(ignore|attributes) | \.(editorconfig|flake8|coveragerc|pylintrc|npmrc|env) | codeowners
    """: r"(?<!\S)#.*",
    r".*\.(ini|cfg)": r"^[ \t]*+;.*",
    r".*\.(s?css|less|jsonc|json5|gradle|kts|proto|scala|dart|sql)": r"/\*(?s:.*?)(?:\*/|\Z)",
    r".*\.(scss|less|jsonc|json5|gradle|kts|proto|scala|dart|zig) | go\.mod": r"(?<!\S)//.*",
    r".*\.(sql|lua|hs)": r"(?<!\S)--.*",
    r".*\.(html?|xml|svg|vue|svelte)": r"<!--(?s:.*?)(?:-->|\Z)",
}
# A quoted string is matched first, so that no comment starts inside it.
_STRING = r"""("[^"\n]*"|'[^'\n]*')"""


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
    parts = [part for whole in shape_of([root], language, keep_types=True).parts for part in whole.parts]
    if all(part.kind in ("directive", "package_clause", "hash_bang_line") for part in parts):
        return []
    code: list[int | str] = [part.key for part in parts]
    if language == "python":
        code += [comment for comment in syntax.coding_comments(source) if "utf" not in comment.lower()]
    return code


def _words(path: str, text: str) -> list[str]:
    for names, comment in _COMMENTS.items():
        if re.fullmatch(names, os.path.basename(path), re.IGNORECASE | re.VERBOSE):
            text = re.sub(f"{_STRING}|{comment}", r"\1", text, flags=re.MULTILINE)
    return text.split()
