"""A virtual environment of the loop's own, layered over the user's.

It sees the user's packages, takes any install without touching theirs, and imports the worktree's code where
they have an editable install of the checkout.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import MachineError
from orbit_loop.process import disk

_DESCRIBE = """
import json, os, sys, sysconfig
sites = [path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages")]
print(json.dumps([sys.executable, sys.prefix, sysconfig.get_path("scripts"), sites]))
"""
_PYTHON_SHEBANG = re.compile(rb"#![^\n]*python[^\n]*\n|#!/bin/sh\n'''exec' [^\n]*python[^\n]*\n' '''\n")
_SCRIPT_LIMIT = 1 << 16
_TIMEOUT_SECONDS = 60


class Python(NamedTuple):
    executable: str
    prefix: str
    scripts: str
    sites: list[str]

    def has(self, distribution: str) -> bool:
        return any(metadata.distributions(name=distribution, path=self.sites))


def users_python(checkout: Path, directory: str, environment: Mapping[str, str]) -> Python | None:
    """Describe the active environment, or else the project's own, or else the first Python on PATH."""
    executable = _find_python(checkout, directory, environment)
    if not executable:
        return None
    # Run in the checkout, so that a version manager picks the project's Python, but import nothing from it.
    script = f"import sys; del sys.path[0]{_DESCRIBE}"
    output = _run([executable, "-B", "-c", script], checkout / directory, environment)
    return Python(*json.loads(output.splitlines()[-1]))


def _find_python(checkout: Path, directory: str, environment: Mapping[str, str]) -> str | None:
    candidates = []
    if environment.get("VIRTUAL_ENV"):
        candidates.append(f"{environment['VIRTUAL_ENV']}/bin/python")
    for folder in (checkout / directory, checkout):
        candidates += [f"{folder}/.venv/bin/python", f"{folder}/venv/bin/python"]
    candidates += ["python3", "python"]
    for candidate in candidates:
        executable = shutil.which(candidate, path=environment.get("PATH"))
        if executable:
            return executable
    return None


def _run(argv: list[str], cwd: Path, environment: Mapping[str, str]) -> str:
    try:
        ended = subprocess.run(
            argv, cwd=cwd, env=environment, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise MachineError(f"{argv[0]} does not answer.", "Activate a working Python.") from error
    if ended.returncode:
        raise MachineError(
            f"{argv[0]} does not work: {(ended.stderr or ended.stdout).strip()}", "Activate a working Python."
        )
    return ended.stdout


def layer(python: Python, venv: Path, checkout: Path, worktree: Path, environment: Mapping[str, str]) -> None:
    disk.remove(venv)
    _run([python.executable, "-B", "-m", "venv", "--without-pip", str(venv)], Path("/"), environment)
    (site,) = venv.glob("lib/*/site-packages")
    # Plain path lines, so that Python does not run the user's own .pth files; rewritten copies stand in.
    (site / "0-orbit.pth").write_bytes(os.fsencode("".join(f"{path}\n" for path in python.sites)))
    in_checkout = re.compile(rf"(?!{re.escape(python.prefix)}/){re.escape(str(checkout))}(?=[/'\"\n]|$)")
    for source in map(Path, reversed(python.sites)):
        for hook in (*source.glob("*.pth"), *source.glob("*editable*.py")):
            text = os.fsdecode(hook.read_bytes())
            if hook.suffix == ".pth":
                text = _with_absolute_paths(text, source)
            text = in_checkout.sub(lambda _: str(worktree), text)
            (site / hook.name).write_bytes(os.fsencode(text))
    _copy_scripts(Path(python.scripts), venv / "bin", python)
    for path in python.sites:
        if "/.local/" in path:  # from `pip install --user`
            _copy_scripts(Path(path).parents[2] / "bin", venv / "bin", python)


def _with_absolute_paths(pth_file: str, site: Path) -> str:
    """The paths in a .pth file are relative to its folder, so a copy elsewhere needs them absolute."""
    lines = []
    for line in pth_file.splitlines():
        if line.startswith(("import", "#")):
            lines.append(line)
        else:
            lines.append(str(site / line))
    return "\n".join(lines) + "\n"


def _copy_scripts(source: Path, target: Path, python: Python) -> None:
    """Console scripts name their interpreter, so the user's `pytest` would not see the layer."""
    is_private = (Path(python.prefix) / "pyvenv.cfg").exists()
    shebang = os.fsencode(f"#!/bin/sh\n'''exec' \"{target}/python\" \"$0\" \"$@\"\n' '''\n")
    for script in source.glob("*"):
        copy = target / script.name
        if os.path.lexists(copy) or not script.is_file():
            continue
        body = disk.read_regular(script.resolve(), _SCRIPT_LIMIT)
        match = _PYTHON_SHEBANG.match(body)
        can_rewrite = len(body) < _SCRIPT_LIMIT and b"from __future__" not in body
        if can_rewrite and match and os.fsencode(os.path.dirname(python.executable)) in match[0]:
            copy.write_bytes(shebang + body[match.end() :])
            copy.chmod(0o755)
        elif is_private:
            copy.symlink_to(script)
