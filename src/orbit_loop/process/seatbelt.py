"""Confinement by sandbox-exec, on macOS. All is denied unless a rule allows it, and later rules win."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from orbit_loop.process import temp_space
from orbit_loop.process.access import Access, Rules

_FORMS = {
    "write": "(allow file-read* file-write* {0})(allow network-bind network-inbound (local unix-socket {0}))"
    "(allow network-outbound (remote unix-socket {0}))",
    "read": "(allow file-read* {0})(deny file-write* {0})",
    # A path through a hidden folder must still resolve, to reach what is allowed inside it.
    "hide": "(deny file-read-data file-write* {0})(deny network-outbound (remote unix-socket {0}))",
    "block": "(deny file-write* {0})(deny network-outbound (remote unix-socket {0}))",
}
_LOOPBACK = (
    '(allow network-bind network-inbound (local ip "localhost:*"))'
    '(allow network-outbound (remote ip "localhost:*"))'
)
_NETWORK = (
    '(allow network-bind network-inbound (local ip "*:*"))(allow network-outbound (remote ip "*:*"))'
    '(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))'
)
_KEYCHAIN = '(allow mach-lookup (global-name "com.apple.SecurityServer" "com.apple.securityd.xpc"))'
_PRIVILEGED_IN_TEMP = '(regex #"^/private/tmp/(tmux-|ssh-|vscode-|com[.]apple[.]launchd)")'


def prefix(access: Access, rules: Rules) -> list[str]:
    """Return the arguments to put before a command."""
    return ["sandbox-exec", "-p", "\n".join(_profile(access, rules))]


def _profile(access: Access, rules: Rules) -> Iterator[str]:
    yield Path(__file__).with_suffix(".sb").read_text(encoding="utf-8")
    yield _LOOPBACK if access.offline else _NETWORK
    for folder in temp_space.FOLDERS:
        yield _FORMS["write"].format(_under(folder))
    yield _FORMS["block"].format(_PRIVILEGED_IN_TEMP)
    for path, rule in rules.items():
        yield _FORMS[rule].format(_under(path))
    guarded = [path for path, rule in rules.items() if rule != "write"]
    for folder in sorted({parent for path in guarded for parent in path.parents}):
        # A folder above a guarded one could be renamed, taking it along.
        yield f"(deny file-write-unlink (literal {_quoted(str(folder))}))"
    if access.login_files:
        yield _KEYCHAIN
    for path in access.login_files:
        # Its lock and its temporary copies have names that start with its own.
        yield f"(allow file-read* file-write* (regex {_quoted('^' + re.escape(str(path)))}))"


def _under(path: Path) -> str:
    return f"(subpath {_quoted(str(path))})"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
