"""What `orbit init` writes: a goal.md to edit, the wrapper scripts, and the Agent Skill."""

import dataclasses
import os
import shlex
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.cli.flags import repository_settings
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.config.settings import DECLARED
from orbit_loop.core.text import one_line, usd
from orbit_loop.goal.proposals import propose_checks
from orbit_loop.goal.reader import read_goal
from orbit_loop.goal.template import render_goal
from orbit_loop.integrations.github import read_issue
from orbit_loop.operations.drafting import draft
from orbit_loop.prompts import read
from orbit_loop.runner.inline_goal import commands_of
from orbit_loop.runner.job import goal_settings
from orbit_loop.views.terminal import say
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.repository import Repository

_SKILL_USAGE = {".claude": "/orbit in Claude Code", ".agents": "$orbit in Codex"}
_SCRIPTS = {"run-loop.sh": "run", "recover.sh": "recover"}


def write_goal(
    loop: Loop, statement: str, checks: tuple[str, ...], overrides: CliOverrides, draft_cap: float | None
) -> None:
    lines = goal_settings(loop, overrides, Path.cwd())
    lines |= {DECLARED[attribute].name: values[0] for attribute, values in overrides.items()}
    criteria = [("", check) for check in checks]
    why = "<describe why it matters>"
    out_of_scope = ["<describe what must not be touched>"]
    if draft_cap:
        settings = repository_settings(loop.repository, overrides)
        settings = dataclasses.replace(settings, directory=lines.get(DECLARED["directory"].name, "."))
        say(f"Drafting criteria, for at most {usd(draft_cap)}", err=True)
        drafted, cost = draft(loop, settings, statement, draft_cap)
        criteria += [(each.text, each.command) for each in drafted.criteria]
        why = drafted.why
        out_of_scope = drafted.out_of_scope
        say(f"A model wrote these commands, for {usd(cost)}. Read them before you run the loop.", "warning")
    if not criteria:
        criteria = propose_checks(Path.cwd())
    for _, check in criteria:
        say(f"  $ {check}")
    if not criteria:
        criteria = [("<describe what must be true>", "<your test command>")]
    loop.make_folder()
    files.replace(
        loop.goal_file,
        render_goal(statement or "<describe the goal>", criteria, lines, why=why, out_of_scope=out_of_scope),
    )


def write_scripts(loop: Loop) -> None:
    goal = shlex.quote("./" + os.path.relpath(loop.goal_file, loop.folder))
    for name, verb in _SCRIPTS.items():
        path = loop.folder / name
        if path.exists():
            say(f"Kept {os.path.relpath(path)}, which exists already", "warning")
            continue
        path.write_text(f'#!/bin/sh\ncd "$(dirname "$0")" && exec orbit {verb} {goal} "$@"\n')
        path.chmod(0o755)
        say(f"Wrote {os.path.relpath(path)}", "good")


def issue_text(number: int) -> str:
    """Anyone can write an issue, so its text goes into goal.md as a quote, where nothing takes effect."""
    issue = read_issue(Path.cwd(), number)
    for check in commands_of(read_goal(issue.body)):
        say(f"The issue names a command, which is not run unless you add it: {one_line(check)}", "warning")
    return f"{issue.title}\n\n{issue.body}\n\n{issue.url}"


def install_skill() -> None:
    root = Repository(Path.cwd()).root
    for folder, usage in _SKILL_USAGE.items():
        path = root / folder / "skills" / "orbit" / "SKILL.md"
        if path.exists() and path.read_text() != read("skill"):
            say(f"Kept {os.path.relpath(path)}, which differs. Delete it to get this version.", "warning")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(read("skill"))
        say(f"Wrote {os.path.relpath(path)}: type {usage}", "good")
