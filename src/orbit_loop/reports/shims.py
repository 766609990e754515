"""Stand in front of a program on PATH, for a runner that takes its options from the command line only."""

import os
import shlex
import shutil

from orbit_loop.reports.results import ReportRequest

# The shim takes itself off PATH, so that it finds the real program, and the tests see the usual PATH.
_SCRIPT = """#!/bin/sh
orbit_folder={folder}
while :; do
    case $PATH in
        *"$orbit_folder/bin:"*) PATH=${{PATH%%"$orbit_folder/bin:"*}}${{PATH#*"$orbit_folder/bin:"}} ;;
        *) break ;;
    esac
done
{body}
exec {program} "$@"
"""


def install(request: ReportRequest, variables: dict[str, str], program: str, body: str) -> None:
    """`body` is shell code that may change the arguments, and write to `$orbit_folder`."""
    path = variables.get("PATH", os.defpath)
    folder = request.folder / program
    # A script that looks for the program must not find one that is not there.
    if not shutil.which(program, path=path) or os.pathsep in str(folder):
        return
    shim = folder / "bin" / program
    shim.parent.mkdir(parents=True, exist_ok=True)
    script = _SCRIPT.format(folder=shlex.quote(str(folder)), body=body, program=program)
    shim.write_bytes(os.fsencode(script))
    shim.chmod(0o755)
    variables["PATH"] = f"{shim.parent}{os.pathsep}{path}"
