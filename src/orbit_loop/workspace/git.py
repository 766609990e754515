"""The one way that Orbit runs git."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import Refusal

# These say how to reach a remote or read the user's own config. The rest could point git at other files.
_KEPT = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_AUTHOR",
    "GIT_COMMITTER",
    "GIT_EXEC_PATH",
    "GIT_LFS",
    "GIT_CEILING",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)

# Nothing of the user's runs, nothing rests on a cache that an agent could fool, and commits survive a
# power cut.
HERMETIC = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "core.fsync=committed,reference",
    "merge.directoryRenames=false",  # a new file stays in the folder where it was put
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


def scrubbed_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT)
    }


class GitError(Refusal):
    def __init__(self, arguments: Sequence[str], code: int, output: bytes, errors: bytes) -> None:
        self.code, self.output, self.errors = code, output, errors.decode(errors="replace").strip()
        super().__init__(f"git {arguments[0]} failed: {self.errors}")


class Running(NamedTuple):
    arguments: Sequence[str]
    process: "subprocess.Popen[bytes]"

    def output(self, stdin: bytes = b"") -> bytes:
        output, errors = self.process.communicate(stdin)
        if self.process.returncode:
            raise GitError(self.arguments, self.process.returncode, output, errors)
        return output

    def text(self, stdin: str = "") -> str:
        return os.fsdecode(self.output(os.fsencode(stdin))).removesuffix("\n")

    def fields(self) -> list[str]:
        """NUL-separated output."""
        return self.text().split("\0")[:-1]


class Git(NamedTuple):
    cwd: Path
    env: Mapping[str, str]
    config: Sequence[str] = HERMETIC

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        return self.start(*arguments).text(stdin)

    def attempt(self, *arguments: str) -> str | None:
        """For questions that git answers with a failure."""
        try:
            return self(*arguments)
        except GitError:
            return None

    def using(self, **variables: str | Path) -> "Git":
        return self._replace(env={**self.env, **{name: str(value) for name, value in variables.items()}})

    def start(self, *arguments: str) -> Running:
        options = [word for setting in self.config for word in ("-c", setting)]
        try:
            process = subprocess.Popen(
                ["git", "-C", self.cwd, *options, *arguments],
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C must not catch it half way
                close_fds=False,  # it holds the loop's "busy" lock
            )
        except FileNotFoundError as error:
            raise Refusal("git is not installed.", "Install git 2.38 or later.") from error
        return Running(arguments, process)


def require_git() -> str:
    """Its version."""
    version = Git(Path("/"), scrubbed_environment())("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (2, 38):  # for `merge-tree --write-tree`
        raise Refusal(f"git {version} is too old.", "Install git 2.38 or later.")
    return version
