"""The `orbit` command, and the one place where errors become messages and exit codes."""

import errno
import gc
import sys
from importlib import import_module

import click

from orbit_loop import __version__
from orbit_loop.core.errors import Refusal

# In the order of the help. Each is the function `command` of the module of its name.
COMMANDS = (
    "run init check status list logs diff ui report stats stop steer approve merge clean audit recover"
    " ralph apex summit enact worker doctor demo"
).split()

EXIT_BUG, EXIT_REFUSED, EXIT_LIMIT, EXIT_BLOCKED = 1, 2, 3, 4


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__package__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception as error:
            sys.exit(_report(error))


def _report(error: Exception) -> int:
    import tempfile
    import traceback

    from orbit_loop.process.secrets import mask
    from orbit_loop.views.terminal import say

    # SQLite calls it an I/O error when there is no room for its shared memory.
    sqlite_is_full = getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
    disk_is_full = sqlite_is_full or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)
    if disk_is_full or any(words in str(error) for words in ("No space left on device", "Out of diskspace")):
        say(
            "orbit: The disk is full.\nMake room, then type the same command again. Nothing is lost.",
            "bad",
            err=True,
        )
        return EXIT_BLOCKED
    if isinstance(error, PermissionError) or getattr(error, "errno", 0) in (
        errno.EROFS,
        errno.ENOTDIR,
        errno.ENAMETOOLONG,
    ):
        error = Refusal(f"{error}.", "Orbit needs that path. Put it right, then type the same command again.")
    if isinstance(error, Refusal):
        say(f"orbit: {mask(error.cause)}", "bad", err=True)
        if error.fix:
            say(error.fix, err=True)
        return EXIT_REFUSED
    with tempfile.NamedTemporaryFile(
        "w", prefix="orbit-crash-", suffix=".log", delete=False, errors="replace"
    ) as log:
        log.write(
            mask(f"orbit {__version__}, Python {sys.version}\n{sys.argv[:2]}\n\n{traceback.format_exc()}")
        )
    say(f"orbit: This is a bug in Orbit: {mask(repr(error))}", "bad", err=True)
    say(
        f"The details are in {log.name}\nNo work or spend is lost: `orbit run` carries on from here.",
        err=True,
    )
    return EXIT_BUG


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="orbit")
def orbit() -> None:
    """Run a coding agent unattended until a goal's own commands pass or a limit stops it.

    \b
      orbit demo
      orbit run -g "Parse quoted CSV fields" -c "pytest -q" --budget 5
    """


def main() -> None:
    if sys.platform == "win32":
        click.echo("orbit: Windows is supported through WSL only. Install it with: wsl --install", err=True)
        sys.exit(EXIT_REFUSED)
    # Collecting garbage during the imports and at exit is a tenth of the time of `orbit status`.
    gc.set_threshold(50_000)
    try:
        orbit(prog_name="orbit")
    finally:
        gc.freeze()
