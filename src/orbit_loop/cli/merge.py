import sys

import click

from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import EXIT_BLOCKED
from orbit_loop.core.events import Merged
from orbit_loop.journal import lock
from orbit_loop.operations.merging import MergeOptions, merge_loop
from orbit_loop.runner.job import load_job
from orbit_loop.views.progress import Progress
from orbit_loop.views.terminal import say
from orbit_loop.workspace.merge import MergeFailed


@click.command("merge")
@options.loop_argument
@click.option("--unfinished", is_flag=True, help="Take the work of a loop that is not DONE.")
@click.option(
    "-m",
    "--message",
    "paragraphs",
    metavar="TEXT",
    multiple=True,
    help="The commit message. Repeat it for more paragraphs.",
)
@click.option("-e", "--edit", is_flag=True, help="Edit the commit message first.")
def command(name: str | None, unfinished: bool, paragraphs: tuple[str, ...], edit: bool) -> None:
    """What you have not committed stays uncommitted, and a failure changes nothing."""
    if paragraphs and not "".join(paragraphs).strip():
        raise click.BadParameter("It is empty.", param_hint="--message")
    message = "\n\n".join(paragraphs)
    merge_options = MergeOptions(attended=True, unfinished=unfinished, message=message, edit=edit)
    loop = select_loop(name, started=True)
    with loop.open_journal() as journal, lock.hold(loop.records):
        journal.catch_up()
        job = load_job(loop, {})
        was_merged = journal.state.is_merged
        journal.listeners += [LoopFolder(loop.folder, job.settings).project, Progress().event]
        try:
            merge_loop(job, journal, merge_options)
        except MergeFailed as failure:
            say(f"orbit: {failure}", "bad", err=True)
            sys.exit(EXIT_BLOCKED)
        merged = journal.state.merged
    if was_merged:
        _report_earlier_merge(loop.name, merged)
    else:
        _report_merge(loop.name, merged)
    say(f"Next: orbit clean {loop.name}")


def _report_earlier_merge(name: str, merged: Merged | None) -> None:
    if merged and merged.commit:
        say(f"{name} was merged already. To apply it again: git cherry-pick {merged.commit[:7]}")
    else:
        say(f"{name} was merged already.")


def _report_merge(name: str, merged: Merged | None) -> None:
    if merged and merged.commit:
        commit = merged.commit[:7]
        say(f"Merged {name} into {merged.into} as {commit}. To undo it: git revert {commit}", "good")
    else:
        say(f"Your files have the work of {name}. There was nothing to commit.", "good")
