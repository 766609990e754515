import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.operations.steering import approve
from orbit_loop.recipes import recipe_for
from orbit_loop.runner.job import load_job
from orbit_loop.views.summary import next_command
from orbit_loop.views.terminal import say


@click.command("approve")
@options.loop_argument
def command(name: str | None) -> None:
    """Work that needs review is then DONE, and done.md records it. A failing check cannot be approved."""
    loop = select_loop(name, started=True)
    finding = approve(loop)
    say(f"Approved {finding.reason}:", "good")
    say(finding.detail)
    state = loop.state()
    if state.done:
        say(f"\n{loop.name} is DONE.", "good")
        job = load_job(loop, {})
        with loop.open_journal() as journal:
            for observer in recipe_for(job).observers():
                observer.stopped(job, journal)
    say(f"\nNext: {next_command(state, loop.argument)}")
