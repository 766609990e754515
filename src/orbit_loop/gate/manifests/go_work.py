"""The modules of go.work. The tests of a module that it no longer uses do not run."""

import os
import re

from orbit_loop.gate.manifests.scope import Scope

_USE = re.compile(r"(?m)^[ \t]*+use\b[ \t]*+(\([^()]*+\)|.*)")


def restore(old: str, new: str, scope: Scope) -> str | None:
    dropped = sorted(module for module in _modules(old) - _modules(new) if not scope.lacks(module))
    if not dropped:
        return None
    return new + "".join(f'\nuse "{module}"\n' for module in dropped)


def _modules(text: str) -> set[str]:
    listed = "\n".join(_USE.findall(re.sub(r"//.*", "", text)))
    entries = (line.strip(' \t()"`') for line in listed.splitlines())
    return {os.path.normpath(entry) for entry in entries if entry}
