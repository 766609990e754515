import sys
import time
from pathlib import Path
from typing import Any, NoReturn

import click

from orbit_loop.cli.flags import Switches, run_flags, split_flags
from orbit_loop.cli.running import report_and_exit, run_and_exit
from orbit_loop.core.errors import EXIT_LIMIT, Refusal
from orbit_loop.journal import lock
from orbit_loop.recipes.enact.charter import Package, Slice
from orbit_loop.recipes.enact.goal import loop_of, write_goal
from orbit_loop.recipes.enact.run_log import RunLog, RunLogEntry
from orbit_loop.views.terminal import print_json, say
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.repository import Repository


@click.command("enact")
@click.argument("charter", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--package", "package_id", metavar="ID", required=True, help="The package to build.")
@click.option("--skip", metavar="REASON", help="Record the package as SKIPPED, and run nothing.")
@run_flags
def command(charter: Path, package_id: str, skip: str | None, **flags: Any) -> None:

    if skip is not None and not skip.strip():
        raise click.BadParameter("Say why the package is skipped.", param_hint="--skip")
    switches, overrides = split_flags(flags)
    repository = Repository(Path.cwd())
    if not charter.is_relative_to(repository.root):
        raise Refusal(f"{charter} is not in this repository.", "Run the command in the Charter's own.")
    package = Package(repository.root, str(charter.relative_to(repository.root)), package_id.upper())
    charter_slice = Slice(package)
    loop = loop_of(repository, package)
    log = RunLog(package)
    with lock.hold(loop.records):
        log.catch_up(loop)  # a crash may have come between the end of a run and its PKG_DONE
        ending = log.ending()
        if not ending and skip:
            ending = log.skip(skip, time.time())
        if ending:
            _report_ending(loop, package, ending, switches)
    overrides |= {"recipe": ("enact",), "recipe_input": (package.setting,)}
    run_and_exit(loop, overrides, switches, lambda: write_goal(loop, charter_slice, overrides))


def _report_ending(loop: Loop, package: Package, ending: RunLogEntry, switches: Switches) -> NoReturn:

    log = loop.stored(package.run_log)
    state = loop.state()
    say(f"{package.id} has its PKG_DONE in {log}, so it is not run: {ending.status}", err=True)
    if ending.status != "SKIPPED" and (state.done or state.stop):
        report_and_exit(loop, state, switches)
    if switches.as_json:
        print_json({"loop": loop.name, "package": package.id, "status": ending.status})
    if ending.status in ("SUCCESS", "SKIPPED"):
        sys.exit(0)
    sys.exit(EXIT_LIMIT)
