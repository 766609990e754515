import os
from pathlib import Path

import click
import msgspec

from orbit_loop.cli import options
from orbit_loop.cli.flags import parse_dollars
from orbit_loop.cli.loops import refresh
from orbit_loop.config.resolve import read_toml, resolve
from orbit_loop.core.stats import FEWEST_FOR_ADVICE, Stats, stats_of
from orbit_loop.core.text import usd
from orbit_loop.runner.job import CONFIG_FILE
from orbit_loop.views.terminal import print_json, say, table
from orbit_loop.workspace.loops import all_loops
from orbit_loop.workspace.repository import Repository


@click.command("stats")
@click.option("--tool-cost", metavar="USD", help="What one tool execution costs you.")
@click.option(
    "--escalation-cost", metavar="USD", help="What it costs you each time that a loop needs a person."
)
@options.json_option
def command(tool_cost: str | None, escalation_cost: str | None, as_json: bool) -> None:

    repository = Repository(Path.cwd())
    threshold = resolve(
        {}, {}, os.environ, [], read_toml(repository.root / CONFIG_FILE)
    ).settings.escalation_threshold
    tool_usd = parse_dollars(tool_cost, "--tool-cost") if tool_cost else 0
    escalation_usd = parse_dollars(escalation_cost, "--escalation-cost") if escalation_cost else 0
    loops = all_loops(repository)
    for loop in loops:
        refresh(loop)
    by_name = {loop.name: loop.state() for loop in loops}
    counted_by_a_parent = {name for state in by_name.values() for name in state.children.by_name}
    every_state = [state for name, state in by_name.items() if name not in counted_by_a_parent]
    states = [state for state in every_state if state.run.premises.engine and (state.stop or state.done)]
    engines = sorted({state.run.premises.engine for state in states})
    by_engine = ([state for state in states if state.run.premises.engine == engine] for engine in engines)
    figures = [
        stats_of(group, threshold, tool_usd=tool_usd, escalation_usd=escalation_usd) for group in by_engine
    ]
    if as_json:
        return print_json({"engines": msgspec.to_builtins(figures)})
    if not figures:
        return say("No loop has stopped or finished in this repository yet.")
    columns = list(map(_column, figures))
    table(["", *engines], [[label, *(column[label] for column in columns)] for label in columns[0]])
    say()
    for each in figures:
        if each.advised_autonomy != each.autonomy:
            say(
                f"{each.engine}: under {threshold:.0%} of loops needed a person, "
                f"so you could try --autonomy {each.advised_autonomy}."
            )
        elif each.autonomy != "full":
            say(
                f"{each.engine}: stay at {each.autonomy} until under {threshold:.0%} of "
                f"{FEWEST_FOR_ADVICE} or more loops need a person."
            )
    return None


def _column(stats: Stats) -> dict[str, str]:

    task, at_least = stats.per_completed_task, "" if stats.cost_complete else "at least "
    return {
        "Loops": str(stats.loops),
        "Completion rate": f"{stats.completion_rate:.0%}",
        "Intervention rate": f"{stats.intervention_rate:.0%}",
        "Cache hit rate": "-" if stats.cache_hit_rate is None else f"{stats.cache_hit_rate:.0%}",
        "Cost per completed task": at_least + usd(task.usd) if task else "-",
        "  model calls": f"{task.model_calls:.1f}, for {usd(task.model_usd)}" if task else "-",
        "  tool executions": f"{task.tool_executions:.1f}" if task else "-",
        "  escalations": f"{task.escalations:.1f}" if task else "-",
    }
