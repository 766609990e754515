import click

from orbit_loop.cli import options


@click.command("stop")
@options.loop_argument
@click.option("--now", is_flag=True, help="End the agent at once. Its edits are kept.")
def command(name: str | None, now: bool) -> None:
    """Stop a running loop after this iteration."""
    from orbit_loop.operations.steering import stop
    from orbit_loop.views.terminal import say

    loop = options.the_loop(name, started=True)
    if not stop(loop, now=now):
        return say(f"{loop.name} is not running.")
    options.catch_up(loop)
    return say(
        f"{loop.name} stops {'now' if now else 'after this iteration'}. To resume: orbit run {loop.name}"
    )
