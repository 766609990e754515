"""The `orbit` command."""

import gc
import inspect
import sys
from functools import cache
from importlib import import_module

import click

from orbit_loop import __version__
from orbit_loop.core.errors import EXIT_REFUSED, EXIT_SIGNAL

EXIT_INTERRUPTED = EXIT_SIGNAL + 2  # SIGINT

# The first paragraph of each command's help, in the order of `orbit --help`. The command itself is the
# function `command` in the module of the same name, and that function's docstring is the rest of its help.
SUMMARIES = {
    "run": "Start a loop, or resume it.",
    "init": "Write a goal.md for you to edit.",
    "check": "Validate a goal.md and show what would run.",
    "status": "Show a loop's status and what to do next.",
    "list": "List this repository's loops.",
    "logs": "Print a loop's log.",
    "diff": "Show what the agent has changed.",
    "ui": "Watch, stop, steer and approve loops in a browser.",
    "report": "Write a loop's dashboard page as one HTML file.",
    "stats": "Show the cost per completed task, and other figures by engine.",
    "stop": "Stop a running loop after this iteration.",
    "steer": "Put advice into the agent's next prompt. It also unblocks.",
    "approve": "Accept the one finding that blocks a loop.",
    "merge": "Merge a loop's work into the current branch as one commit.",
    "clean": "Remove a loop's worktrees, branch and refs.",
    "audit": "Judge a loop folder from its evidence, whichever runner wrote it.",
    "recover": "Repair a loop folder, or rebuild its journal. A copy is kept.",
    "ralph": "Run a Ralph loop from PROMPT.md, fix_plan.md or prd.json.",
    "apex": "Run a loop on Codex with subagents, and on no other engine.",
    "summit": "Have Claude, Codex and agy review and fix the work.",
    "enact": "Build one package of a Charter.",
    "worker": "Run loops that `orbit run --temporal` submits.",
    "doctor": "Check this machine and the engines. Nothing is spent.",
    "demo": "Run a bundled example with a scripted agent. No key is needed.",
}


@cache
def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"orbit_loop.cli.{name}").command
    details = inspect.cleandoc(command.help or "")
    command.help = f"{SUMMARIES[name]}\n\n{details}".strip()
    return command


class LazyGroup(click.Group):
    """A group that imports only the command that the user has named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return a stub, which is all that the help and the completion of names need."""
        if cmd_name not in SUMMARIES:
            return None
        return click.Command(cmd_name, help=SUMMARIES[cmd_name])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _stub, arguments = super().resolve_command(ctx, args)
        if name is None:
            return None, None, arguments
        return name, load_command(name), arguments

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            sys.exit(EXIT_INTERRUPTED)
        except Exception as error:
            from orbit_loop.cli.errors import report  # `orbit status` would take a fifth longer

            sys.exit(report(error))


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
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
