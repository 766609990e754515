"""A worktree made ready to run things: its environment, its dependencies and its sandbox."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import MachineError
from orbit_loop.core.text import digest, tail
from orbit_loop.environment import setup, venv
from orbit_loop.environment.digest import content_digest, toolchain_digest
from orbit_loop.process import disk
from orbit_loop.process.access import Access
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.logs import read_log
from orbit_loop.process.sandbox import Sandbox
from orbit_loop.process.shell import Shell
from orbit_loop.workspace.git import GitError, scrubbed_environment
from orbit_loop.workspace.worktree import Worktree

_RUNS_PYTHON = re.compile(r"\b(python[\d.]*|pytest|pip3?|tox|nox|mypy|coverage)\b")


class SetupFailed(MachineError):
    pass


class ExecutionContext(NamedTuple):
    """Who runs an environment's commands, and under what."""

    guardian: Guardian
    sandbox: Sandbox
    access: Access
    variables: Mapping[str, str]
    must_stop: Callable[[], bool]


class Environment:
    def __init__(
        self,
        worktree: Worktree,
        context: ExecutionContext,
        settings: Settings,
        commands: Sequence[str],
        base: str,
    ) -> None:
        self.worktree = worktree
        self._context, self._settings, self._commands, self._base = context, settings, commands, base
        self._checkout = worktree.repository.root
        self._venv = worktree.folder / "environment" / "venv"
        self._at_start = cache(self._read_at_start)
        self.cwd = worktree.path / settings.directory

    @property
    def access(self) -> Access:
        _ = self.variables  # the folders must exist before a sandbox can name them
        # The user's Python is read-only even where it lies in temp space.
        read_only = (Path(self._python.prefix),) if self._python else ()
        commands = (*self._commands, self._settings.setup)
        return self._context.access.plus(
            Access((self.worktree.path, self._venv.parent), read_only, commands=commands)
        )

    @property
    def digest(self) -> str:
        """Equal for two loops in which one command, run on one tree, should give one result.

        The worktree must be filled, since its files say whether the project uses Python.
        """
        included = sorted(self.worktree.included.items())
        contents = [(name, content_digest(Path(os.path.realpath(path)))) for name, path in included]
        return digest(self._tools_digest(), contents)

    def _tools_digest(self) -> str:
        settings, context = self._settings, self._context
        chosen = (settings.setup, settings.directory, settings.autonomy, settings.writable, settings.isolated)
        return digest(toolchain_digest(context.variables, self._python), chosen, context.sandbox)

    @cached_property
    def _python(self) -> venv.Python | None:
        """The user's Python, if the loop needs an environment over it."""
        if self.worktree.path == self._checkout or not self._is_python():
            return None
        return venv.users_python(self._checkout, self._settings.directory, scrubbed_environment())

    @cached_property
    def variables(self) -> dict[str, str]:
        variables = dict(self._context.variables)
        variables |= {"NO_COLOR": "1", "GIT_TERMINAL_PROMPT": "0", "PWD": str(self.cwd)}
        self._venv.parent.mkdir(parents=True, exist_ok=True)
        if self.worktree.path == self._checkout:
            return variables
        for name in ("PYTHONPATH", "NODE_PATH"):
            if name in variables:
                variables[name] = os.pathsep.join(map(self._in_worktree, variables[name].split(os.pathsep)))
        if self._python:
            self._layer(self._python, variables)
            variables["PATH"] = f"{self._venv}/bin{os.pathsep}{variables.get('PATH', os.defpath)}"
            variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(self._venv))
        return variables

    @cached_property
    def shell(self) -> Shell:
        variables, context = dict(self.variables), self._context
        timeout = self._settings.check_timeout
        return Shell(context.guardian, context.sandbox, self.access, variables, timeout, context.must_stop)

    def set_up(self, commit: str, log: Path) -> None:
        """Install dependencies, unless what that depends on is as it was the last time."""
        _ = self.variables  # a new virtual environment removes the stamp
        stamp_file = self.worktree.set_up_stamp
        if self.worktree.path == self._checkout and not self._settings.setup:
            return  # the user's checkout has what they installed
        installs = setup.installs(
            self.worktree.path, self._settings.directory, self._settings.setup, self._at_start, self._user_has
        )
        inputs = [
            (install.command, [disk.read_regular(path) for path in install.inputs]) for install in installs
        ]
        stamp = sha256(repr(inputs).encode()).hexdigest()
        if not installs or files.read(stamp_file) == stamp:
            return
        stamp_file.unlink(missing_ok=True)
        self._install(installs, commit, log)
        files.replace(stamp_file, stamp)

    def _install(self, installs: Sequence[setup.Install], commit: str, log: Path) -> None:
        with self.worktree.running_checks(commit):
            self._run_installs(installs, log)

    def _run_installs(self, installs: Sequence[setup.Install], log: Path) -> bool:
        """Return False if one failed that may."""
        all_succeeded = True
        for install in installs:
            code = self.shell.run(install.command, install.cwd, log).code
            if code and install.may_fail:
                all_succeeded = False
            elif code != 0:
                how = "timed out" if code is None else f"exited with {code}"
                raise SetupFailed(
                    f"The set-up `{install.command}` {how}:\n{tail(read_log(log).strip(), 1000)}",
                    "Fix it, or give your own with --setup CMD (--setup none skips it).",
                )
        return all_succeeded

    def _user_has(self, package: str) -> bool:
        return self._python is None or self._python.has(package)

    def _read_at_start(self, path: Path) -> bytes:
        name = f"{self._base}:{path.relative_to(self.worktree.path)}"
        try:
            return self.worktree.repository.git.start("cat-file", "--filters", name).output()
        except GitError:
            return b""

    def _in_worktree(self, path: str) -> str:
        inside = Path(path).is_relative_to(self._checkout)
        if inside:
            return str(self.worktree.path / Path(path).relative_to(self._checkout))
        return path

    def _is_python(self) -> bool:
        folders = setup.folders_up(self.worktree.path, self._settings.directory)
        marked = any((folder / name).exists() for folder in folders for name in setup.PYTHON_MARKERS)
        return marked or any(map(_RUNS_PYTHON.search, [*self._commands, self._settings.setup]))

    def _layer(self, python: venv.Python, variables: dict[str, str]) -> None:
        stamp_file = self.worktree.folder / "layered"
        stamp = repr((python, [os.stat(site).st_mtime_ns for site in python.sites if os.path.isdir(site)]))
        if files.read(stamp_file) != stamp or not shutil.which(self._venv / "bin" / "python"):
            self.worktree.set_up_stamp.unlink(missing_ok=True)
            venv.layer(python, self._venv, self._checkout, self.worktree.path, variables)
            files.replace(stamp_file, stamp)
        # Checks such as `.venv/bin/pytest` name the environment by its place in the checkout.
        if Path(python.prefix).is_relative_to(self._checkout):
            relative = str(Path(python.prefix).relative_to(self._checkout))
            link = disk.inside(self.worktree.path, relative)
            if link and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self._venv)
                self.worktree.tree.artifacts.add([relative])
