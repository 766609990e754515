import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orbit_loop.cli import options

if TYPE_CHECKING:
    from orbit_loop.contract.resolve import Typed
    from orbit_loop.workspace.loops import Loop

_SCRIPTS = {"run-loop.sh": "run", "recover.sh": "recover"}


@click.command("init")
@options.loop_argument
@click.option("-g", "--goal", "statement", metavar="TEXT", default="", help="What to achieve.")
@click.option(
    "-c",
    "--check",
    "checks",
    metavar="CMD",
    multiple=True,
    help="A check, instead of the proposed ones. Repeatable.",
)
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
@options.setting_flags(only=("budget", "timeout", "engine", "model", "command"))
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
    """Write a goal.md for you to edit, with checks proposed from the project."""
    from orbit_loop.core.errors import Refusal
    from orbit_loop.views.terminal import say

    if skill:
        _install_skill()
        if not (name or statement or checks or issue or scripts):
            return
    if issue:
        if statement:
            raise click.UsageError("--issue and -g exclude each other.")
        name, statement = name or f"issue-{issue}", _issue_text(issue)
    loop, typed = (
        options.the_loop(name or (None if statement else "goal"), statement),
        options.typed_settings(flags),
    )
    path = os.path.relpath(loop.goal_file)
    if draft and not statement:
        raise click.UsageError("--draft needs a goal to work from: -g TEXT")
    if not loop.goal_file.exists():
        _write_goal(
            loop, statement, checks, typed, options.dollars(draft_budget, "--draft-budget") if draft else None
        )
        say(f"Wrote {path}", "good")
    elif not scripts or checks or draft:
        raise Refusal(
            f"{path} exists already.", "Edit it, or give the new loop another name: orbit init NAME"
        )
    if scripts:
        _write_scripts(loop)
    say(f"Next: read and edit {path}, then: orbit check {loop.argument} && orbit run {loop.argument}")


def _write_goal(
    loop: "Loop", statement: str, checks: tuple[str, ...], typed: "Typed", draft_cap: float | None
) -> None:
    from orbit_loop.contract import files
    from orbit_loop.contract.proposals import propose_checks
    from orbit_loop.contract.resolve import read_toml, resolve
    from orbit_loop.contract.settings import DECLARED
    from orbit_loop.contract.template import render_goal
    from orbit_loop.core.text import usd
    from orbit_loop.runner.job import CONFIG_FILE, goal_settings
    from orbit_loop.views.terminal import say

    lines = goal_settings(loop, typed, Path.cwd()) | {
        DECLARED[each].name: values[0] for each, values in typed.items()
    }
    criteria = [("", check) for check in checks]
    why, out_of_scope = "<describe why it matters>", ["<describe what must not be touched>"]
    if draft_cap:
        from orbit_loop.runner.drafting import draft

        settings = resolve(typed, {}, os.environ, [], read_toml(loop.repository.root / CONFIG_FILE)).settings
        settings.directory = lines.get(DECLARED["directory"].name, ".")
        say(f"Drafting criteria, for at most {usd(draft_cap)}", err=True)
        drafted, cost = draft(loop, settings, statement, draft_cap)
        criteria += [(each.text, each.command) for each in drafted.criteria]
        why, out_of_scope = drafted.why, drafted.out_of_scope
        say(f"A model wrote these commands, for {usd(cost)}. Read them before you run the loop.", "warning")
    criteria = criteria or propose_checks(Path.cwd())
    for _, check in criteria:
        say(f"  $ {check}")
    criteria = criteria or [("<describe what must be true>", "<your test command>")]
    loop.make_folder()
    files.replace(
        loop.goal_file,
        render_goal(statement or "<describe the goal>", criteria, lines, why=why, out_of_scope=out_of_scope),
    )


def _write_scripts(loop: "Loop") -> None:
    from orbit_loop.views.terminal import say

    goal = shlex.quote("./" + os.path.relpath(loop.goal_file, loop.folder))
    for name, verb in _SCRIPTS.items():
        path = loop.folder / name
        if path.exists():
            say(f"Kept {os.path.relpath(path)}, which exists already", "warning")
            continue
        path.write_text(f'#!/bin/sh\ncd "$(dirname "$0")" && exec orbit {verb} {goal} "$@"\n')
        path.chmod(0o755)
        say(f"Wrote {os.path.relpath(path)}", "good")


def _issue_text(number: int) -> str:
    """Anyone may have written it, so it goes into goal.md as a quote, where nothing takes effect."""
    from orbit_loop.contract.goal import read_goal
    from orbit_loop.core.text import one_line
    from orbit_loop.integrations.github import read_issue
    from orbit_loop.views.terminal import say

    issue = read_issue(Path.cwd(), number)
    suggested = read_goal(issue.body)
    for check in (*(check for entry in suggested.entries for check in entry.commands), *suggested.general):
        say(f"The issue names a command, which is not run unless you add it: {one_line(check)}", "warning")
    return f"{issue.title}\n\n{issue.body}\n\n{issue.url}"


def _install_skill() -> None:
    from orbit_loop.prompts import read
    from orbit_loop.views.terminal import say
    from orbit_loop.workspace.repository import Repository

    root = Repository(Path.cwd()).root
    for folder, use in ((".claude", "/orbit in Claude Code"), (".agents", "$orbit in Codex")):
        path = root / folder / "skills" / "orbit" / "SKILL.md"
        if path.exists() and path.read_text() != read("skill"):
            say(f"Kept {os.path.relpath(path)}, which differs. Delete it to get this version.", "warning")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(read("skill"))
        say(f"Wrote {os.path.relpath(path)}: type {use}", "good")
