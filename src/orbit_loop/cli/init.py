import os

import click

from orbit_loop.cli import options, scaffold
from orbit_loop.cli.flags import overrides_from, parse_dollars, setting_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import Refusal
from orbit_loop.views.terminal import say


@click.command("init")
@options.loop_argument
@options.goal_option("What to achieve.")
@options.check_option("A check, instead of the proposed ones. Repeatable.")
@click.option(
    "--draft", is_flag=True, help="Have the engine turn the goal into measurable criteria. This costs money."
)
@click.option("--draft-budget", metavar="USD", default="1", show_default=True, help="The cap on that.")
@click.option("--scripts", is_flag=True, help="Also write run-loop.sh and recover.sh, which only call orbit.")
@click.option(
    "--issue",
    type=click.IntRange(1),
    metavar="N",
    help="Take the goal's text from a GitHub issue. No command in it is run.",
)
@click.option(
    "--skill", is_flag=True, help="Install the Agent Skill for Claude Code and Codex in this repository."
)
@setting_flags(only=("budget", "timeout", "engine", "model", "command"))
def command(
    name: str | None,
    statement: str,
    checks: tuple[str, ...],
    draft: bool,
    draft_budget: str,
    scripts: bool,
    issue: int | None,
    skill: bool,
    **flags: tuple[str, ...],
) -> None:
    """Its checks are proposed from the project."""
    if skill:
        scaffold.install_skill()
        if not (name or statement or checks or issue or scripts):
            return
    if issue:
        if statement:
            raise click.UsageError("--issue and -g exclude each other.")
        name = name or f"issue-{issue}"
        statement = scaffold.issue_text(issue)
    if not name and not statement:
        name = "goal"
    loop = select_loop(name or None, statement)
    overrides = overrides_from(flags)
    path = os.path.relpath(loop.goal_file)
    if draft and not statement:
        raise click.UsageError("--draft needs a goal to work from: -g TEXT")
    if not loop.goal_file.exists():
        draft_cap = None
        if draft:
            draft_cap = parse_dollars(draft_budget, "--draft-budget")
        scaffold.write_goal(loop, statement, checks, overrides, draft_cap)
        say(f"Wrote {path}", "good")
    elif not scripts or checks or draft:
        raise Refusal(
            f"{path} exists already.", "Edit it, or give the new loop another name: orbit init NAME"
        )
    if scripts:
        scaffold.write_scripts(loop)
    say(f"Next: read and edit {path}, then: orbit check {loop.argument} && orbit run {loop.argument}")
