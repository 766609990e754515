"""Read shell commands and scripts, with ast-grep's bash grammar.

The grammar decides what is a word, an operator, a comment or a here-document. Its grouping of words into
commands is not used, since it attaches a redirection to a whole list, and can join the lines that follow
a pipeline into one command.
"""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ast_grep_py import SgNode, SgRoot

MAX_COMMAND_BYTES = 100_000  # Linux refuses a longer argument

_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_QUOTED = ("string", "raw_string", "ansi_c_string")
_INDIVISIBLE = (*_SUBSTITUTIONS, *_QUOTED, "expansion", "arithmetic_expansion", "heredoc_body")
_SEPARATORS = frozenset({"&&", "||", "|", "|&", ";", ";;", "&", "(", ")"})
_REDIRECTION = re.compile(r"&?[<>]+[&|-]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# The program is the word after one of these.
_PREFIXES = frozenset("! { env time exec command if then elif else while until do".split())


class ShellToken(NamedTuple):
    kind: Literal["word", "separator", "redirection", "here-document"]
    text: str  # without quotes and escapes
    start: int
    end: int
    substitutions: tuple[SgNode, ...] = ()  # the unquoted `$(...)` and `<(...)` in a word
    quoted_substitutions: tuple[SgNode, ...] = ()


def tokens(source: str) -> list[ShellToken]:
    """Split `source` into tokens, without its comments. A newline that ends a command is a separator."""
    return _tokens(_parse(source), source)


def separators(source: str) -> set[str]:
    return {token.text for token in tokens(source) if token.kind == "separator"}


def here_documents(source: str) -> list[str]:
    return [token.text for token in tokens(source) if token.kind == "here-document"]


def invocations(command: str) -> list[list[str]]:
    """List each program that `command` starts, with its arguments and redirections.

    A substitution is listed before the program that uses it.
    """
    found: list[list[str]] = []
    # A stack and no recursion, since substitutions can nest to any depth.
    stack: list[tuple[Iterator[ShellToken], list[str]]] = [(iter(tokens(command)), [])]
    while stack:
        remaining, words = stack[-1]
        token = next(remaining, None)
        if token is None or token.kind == "separator":
            if words:
                found.append(words.copy())
                words.clear()
            if token is None:
                stack.pop()
        elif token.kind != "here-document":
            if words or not (token.text in _PREFIXES or _ASSIGNMENT.match(token.text)):
                words.append(token.text)
            for substitution in reversed(token.substitutions + token.quoted_substitutions):
                inner = substitution.children()[1:-1]
                stack.append((iter(_tokens(inner, command)), []))
    return found


def programs(command: str) -> list[str]:
    return [os.path.basename(words[0]) for words in invocations(command)]


def is_valid(source: str) -> bool:
    """Whether the grammar reads all of `source`. It also rejects a few things that a shell accepts."""
    if len(source) > MAX_COMMAND_BYTES or _contains(source, "ERROR"):
        return False
    # The parser makes up an empty node for what is missing, as after the `&&` of `make &&`.
    return all(leaf.text() or leaf.kind() == "heredoc_body" for leaf in _leaves(_parse(source)))


def has_unclosed_quote(source: str) -> bool:
    for leaf in _leaves(_parse(source)):
        if leaf.kind() == "string":
            if not leaf.children()[-1].text():
                return True
        elif leaf.kind() in ("ERROR", '"') and leaf.text().startswith(("'", '"')):
            return True
    return False


def has_substitution(source: str) -> bool:
    return _contains(source, *_SUBSTITUTIONS)


def _parse(source: str) -> list[SgNode]:
    """Return the top-level nodes, or none if the source is too long to run."""
    if len(source) > MAX_COMMAND_BYTES:
        return []
    # ast-grep refuses the surrogates that stand for a command line's bytes that are not UTF-8.
    return SgRoot(source.encode(errors="replace").decode(), "bash").root().children()


def _contains(source: str, *kinds: str) -> bool:
    pending = _parse(source)
    while pending:
        node = pending.pop()
        if node.kind() in kinds:
            return True
        pending += node.children()
    return False


def _leaves(nodes: list[SgNode]) -> Iterator[SgNode]:
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        if node.is_leaf() or node.kind() in _INDIVISIBLE:
            yield node
        else:
            pending += reversed(node.children())


def _tokens(nodes: list[SgNode], source: str) -> list[ShellToken]:
    found: list[ShellToken] = []
    for leaf in _leaves(nodes):
        if leaf.kind() in ("comment", "heredoc_end") or not leaf.text().strip():
            continue
        token = _token(leaf, source)
        if not found or token.kind == "here-document":
            found.append(token)
            continue
        previous = found[-1]
        gap = source[previous.end : token.start].replace("\\\n", "")
        if not gap and previous.kind == token.kind == "word":  # as in --name="a b"
            found[-1] = previous._replace(
                text=previous.text + token.text,
                end=token.end,
                substitutions=previous.substitutions + token.substitutions,
                quoted_substitutions=previous.quoted_substitutions + token.quoted_substitutions,
            )
            continue
        continues = previous.kind == "separator" and previous.text in ("&&", "||", "|")
        if "\n" in gap and not continues:
            found.append(ShellToken("separator", "\n", previous.end, token.start))
        found.append(token)
    return found


def _token(leaf: SgNode, source: str) -> ShellToken:
    kind, position = leaf.kind(), leaf.range()
    end = position.end.index
    # The grammar includes the newline in a word that starts a line with a backslash.
    text = source[position.start.index : end].lstrip()
    start = end - len(text)
    if kind == "heredoc_body":
        return ShellToken("here-document", text, start, end)
    if kind in _SUBSTITUTIONS:
        return ShellToken("word", "$(...)", start, end, (leaf,))
    if kind in _SEPARATORS and not _is_in_expression(leaf):
        return ShellToken("separator", text, start, end)
    if _REDIRECTION.fullmatch(kind):
        return ShellToken("redirection", text, start, end)
    return ShellToken("word", _unquote(text, kind), start, end, (), _substitutions_in(leaf))


def _substitutions_in(word: SgNode) -> tuple[SgNode, ...]:
    """Find the outermost substitutions in a string or an expansion."""
    found = []
    pending = word.children()[::-1]
    while pending:
        node = pending.pop()
        if node.kind() in _SUBSTITUTIONS:
            found.append(node)
        else:
            pending += reversed(node.children())
    return tuple(found)


def _is_in_expression(operator: SgNode) -> bool:
    """The `&&` of `[[ a && b ]]` does not end a command."""
    parent = operator.parent()
    return parent is not None and parent.kind().endswith("_expression")


def _unquote(text: str, kind: str) -> str:
    if kind == "string":
        return re.sub(r'\\\n|\\([$`"\\])', r"\1", text[1:-1])
    if kind in _QUOTED:
        return text.removeprefix("$")[1:-1]
    return re.sub(r"\\\n|\\(.)", r"\1", text)
