"""Load and save the secrets of a loop: those in its included files, and those of its earlier runs."""

import json
from functools import cache
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.process import secret_values, secrets
from orbit_loop.workspace.build_artifacts import is_made_by_a_tool
from orbit_loop.workspace.extras import ignored_includes
from orbit_loop.workspace.git import GitError
from orbit_loop.workspace.loops import Loop

_FILE_LIMIT = 256 << 10  # bytes; a larger file is data, and no settings file
_FINGERPRINTS = "fingerprints"


def learn_secrets(loop: Loop) -> None:
    known = secrets.known()

    @cache
    def is_in_base(value: str) -> bool:
        state = loop.state()
        base = state.base if state.has_started else "HEAD"
        try:
            loop.repository.git("grep", "--quiet", "--fixed-strings", "-f", "-", base, "--", stdin=value)
        except GitError:
            return False
        return True

    known.is_public = is_in_base
    for path, source in ignored_includes(loop.repository).items():
        if not is_made_by_a_tool(path) and source.is_file() and source.stat().st_size <= _FILE_LIMIT:
            known.learn(secret_values.in_file(Path(path).name, files.read(source)))
    for line in files.read(loop.records / _FINGERPRINTS).splitlines():
        known.fingerprints.add(secrets.Fingerprint(*json.loads(line)))


def remember_secrets(loop: Loop) -> None:
    """Save the fingerprints for a later run, which may commit this run's work from another shell."""
    lines = (json.dumps(fingerprint) + "\n" for fingerprint in sorted(secrets.known().fingerprints))
    files.replace(loop.records / _FINGERPRINTS, "".join(lines), mode=0o600)
