"""Exit codes, and expected failures by what is at fault. Any other exception is a bug in Orbit."""

from typing import ClassVar, Literal

EXIT_BUG, EXIT_REFUSED, EXIT_LIMIT, EXIT_BLOCKED = 1, 2, 3, 4
EXIT_SIGNAL = 128  # plus its number

ErrorKind = Literal["usage", "engine", "environment", "git", "journal", "remote"]


class Refusal(Exception):
    """Orbit cannot do what was asked. Raised as itself, it means that the user's input is at fault."""

    kind: ClassVar[ErrorKind] = "usage"

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}".rstrip())
        self.cause = cause
        self.fix = fix


class EngineError(Refusal):
    """An agent's CLI is missing, is not logged in, or does not start."""

    kind = "engine"


class MachineError(Refusal):
    """The machine lacks something: a sandbox, a program, a dependency or disk space."""

    kind = "environment"


class RepositoryError(Refusal):
    """A git command failed, or the repository is in a state that Orbit cannot work in."""

    kind = "git"


class JournalError(Refusal):
    """A journal cannot be read or written, so nothing more is recorded in it."""

    kind = "journal"


class RemoteError(Refusal):
    """Another system, such as GitHub or Temporal, cannot be reached or has refused."""

    kind = "remote"
