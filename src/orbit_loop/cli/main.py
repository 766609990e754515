"""The `orbit` command."""

import gc
import sys
from importlib import import_module

import click

from orbit_loop import __version__
from orbit_loop.core.errors import EXIT_REFUSED

# In the order of the help. Each is the function `command` of the module of its name.
COMMANDS = (
    "run init check status list logs diff ui report stats stop steer approve merge clean audit recover"
    " ralph apex summit enact worker doctor demo"
).split()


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
            from orbit_loop.cli.errors import report  # `orbit status` would take a fifth longer

            sys.exit(report(error))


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
