import os
import sys

import click

from orbit_loop.cli import options
from orbit_loop.cli.flags import overrides_from, setting_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import EXIT_REFUSED
from orbit_loop.core.text import one_line
from orbit_loop.prompts.agent import place
from orbit_loop.runner.job import load_job
from orbit_loop.views.progress import limits_of
from orbit_loop.views.terminal import print_json, say


@click.command("check")
@options.loop_argument
@click.option("--strict", is_flag=True, help="Hold the goal to the whole contract.")
@setting_flags(only=("budget", "timeout"))
@options.json_option
def command(name: str | None, strict: bool, as_json: bool, **flags: tuple[str, ...]) -> None:
    """Nothing is run or spent."""
    job = load_job(select_loop(name), overrides_from(flags))
    findings = [
        {
            "line": line,
            "severity": "error" if severity == "error" or strict else "warning",
            "message": message,
        }
        for line, severity, message in job.remarks
    ]
    if as_json:
        criteria = [
            {"id": each.id, "text": each.text, "commands": each.commands} for each in job.checks.criteria
        ]
        limits = {"USD_PER_RUN_CAP": job.settings.budget, "LOOP_TIMEOUT": job.settings.timeout}
        print_json(
            {"criteria": criteria, "commands": job.checks.commands, "limits": limits, "findings": findings}
        )
    else:
        say(f"{job.loop.name}: {one_line(job.goal.statement)}\n", "heading")
        for criterion in job.checks.criteria:
            say(f"{criterion.id}  {one_line(criterion.text)}")
            for script in criterion.commands:
                say("    $ " + script.replace("\n", "\n      "), "good")
            if not criterion.commands:
                say("    no command: only the critic judges it", "quiet")
        say(f"\nThe commands run by sh in {place(job.settings.directory)}, in the loop's worktree.")
        say(f"Limits: {', '.join(limits_of(job))}" + ("\n" if findings else ""))
        for finding in findings:
            text = "{}:{line}: {severity}: {message}".format(os.path.relpath(job.loop.goal_file), **finding)
            say(text, "bad" if finding["severity"] == "error" else "warning")
    sys.exit(EXIT_REFUSED if any(finding["severity"] == "error" for finding in findings) else 0)
