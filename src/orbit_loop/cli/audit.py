import sys

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import EXIT_BLOCKED
from orbit_loop.operations.audit import Problem, audit
from orbit_loop.views.summary import next_command
from orbit_loop.views.terminal import print_json, say
from orbit_loop.workspace.loops import Loop

_TONES = {"critical": "bad", "high": "bad", "medium": "warning", "low": "quiet"}


@click.command("audit")
@options.loop_argument
@options.json_option
def command(name: str | None, as_json: bool) -> None:
    """Exits with 4 if it finds anything worse than low."""
    loop = select_loop(name)
    problems = [_with_repair(problem, loop) for problem in audit(loop)]
    is_sound = all(problem.severity == "low" for problem in problems)
    if as_json:
        print_json({"loop": loop.name, "findings": [_as_json(problem) for problem in problems]})
    else:
        for problem in problems:
            _print_problem(problem)
        if is_sound:
            say(f"{loop.name} is sound.", "good")
    if not is_sound:
        sys.exit(EXIT_BLOCKED)


def _with_repair(problem: Problem, loop: Loop) -> Problem:
    if problem.repair:
        return problem
    return problem._replace(repair=next_command(loop.state(), loop.argument))


def _as_json(problem: Problem) -> dict[str, str]:
    return {
        "class": problem.kind,
        "severity": problem.severity,
        "evidence": problem.evidence,
        "message": problem.message,
        "repair": problem.repair,
    }


def _print_problem(problem: Problem) -> None:
    indent = " " * 9
    say(f"{problem.severity:<9}{problem.kind}  {problem.evidence}", _TONES[problem.severity])
    say(f"{indent}{problem.message}")
    if problem.severity != "low":
        say(f"{indent}Repair: {problem.repair}")
