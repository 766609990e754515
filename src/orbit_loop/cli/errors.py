"""The one place where errors become messages and exit codes."""

import errno
import sys
import tempfile
import traceback

from orbit_loop import __version__
from orbit_loop.core.errors import EXIT_BLOCKED, EXIT_BUG, EXIT_REFUSED, MachineError, Refusal
from orbit_loop.process.secrets import mask
from orbit_loop.views.terminal import say


def report(error: Exception) -> int:
    """Tell the user about an exception that is being handled. Return the exit code."""
    if _is_disk_full(error):
        advice = "Make room, then type the same command again. Nothing is lost."
        say(f"orbit: The disk is full.\n{advice}", "bad", err=True)
        return EXIT_BLOCKED
    if _is_path_error(error):
        error = MachineError(f"{error}.", "Orbit needs that path. Fix it, then type the same command again.")
    if isinstance(error, Refusal):
        say(f"orbit: {mask(error.cause)}", "bad", err=True)
        if error.fix:
            say(error.fix, err=True)
        return EXIT_REFUSED
    _report_bug(error)
    return EXIT_BUG


def _report_bug(error: Exception) -> None:
    details = f"orbit {__version__}, Python {sys.version}\n{sys.argv[:2]}\n\n{traceback.format_exc()}"
    with tempfile.NamedTemporaryFile(
        "w", prefix="orbit-crash-", suffix=".log", delete=False, errors="replace"
    ) as log:
        log.write(mask(details))
    say(f"orbit: This is a bug in Orbit: {mask(repr(error))}", "bad", err=True)
    say(f"The details are in {log.name}", err=True)
    say("No work or spend is lost: `orbit run` carries on from here.", err=True)


def _is_disk_full(error: Exception) -> bool:
    # SQLite calls it an I/O error when there is no room for its shared memory.
    if getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
        return True
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    return "No space left on device" in str(error) or "Out of diskspace" in str(error)


def _is_path_error(error: Exception) -> bool:
    if isinstance(error, PermissionError):
        return True
    return isinstance(error, OSError) and error.errno in (errno.EROFS, errno.ENOTDIR, errno.ENAMETOOLONG)
