import os
import sys

import click

from orbit_loop.cli import options
from orbit_loop.cli.flags import overrides_from, setting_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import EXIT_REFUSED
from orbit_loop.core.text import one_line
from orbit_loop.goal.reader import Remark
from orbit_loop.prompts.agent import place
from orbit_loop.runner.job import Job, load_job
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
    remarks = [_graded(remark, strict=strict) for remark in job.remarks]
    if as_json:
        print_json(_as_json(job, remarks))
    else:
        _print_job(job)
        _print_remarks(job, remarks)
    if any(remark.severity == "error" for remark in remarks):
        sys.exit(EXIT_REFUSED)


def _graded(remark: Remark, *, strict: bool) -> Remark:
    """Make the remark either an error or a warning."""
    if strict or remark.severity == "error":
        return remark._replace(severity="error")
    return remark._replace(severity="warning")


def _as_json(job: Job, remarks: list[Remark]) -> dict[str, object]:
    criteria = [{"id": each.id, "text": each.text, "commands": each.commands} for each in job.checks.criteria]
    findings = [{"line": each.line, "severity": each.severity, "message": each.message} for each in remarks]
    return {
        "criteria": criteria,
        "commands": job.checks.commands,
        "limits": {"USD_PER_RUN_CAP": job.settings.budget, "LOOP_TIMEOUT": job.settings.timeout},
        "findings": findings,
    }


def _print_job(job: Job) -> None:
    say(f"{job.loop.name}: {one_line(job.goal.statement)}\n", "heading")
    for criterion in job.checks.criteria:
        say(f"{criterion.id}  {one_line(criterion.text)}")
        for script in criterion.commands:
            say("    $ " + script.replace("\n", "\n      "), "good")
        if not criterion.commands:
            say("    no command: only the critic judges it", "quiet")
    say(f"\nThe commands run by sh in {place(job.settings.directory)}, in the loop's worktree.")
    say(f"Limits: {', '.join(limits_of(job))}")


def _print_remarks(job: Job, remarks: list[Remark]) -> None:
    if remarks:
        say()
    path = os.path.relpath(job.loop.goal_file)
    for remark in remarks:
        tone = "bad" if remark.severity == "error" else "warning"
        say(f"{path}:{remark.line}: {remark.severity}: {remark.message}", tone)
