from collections import defaultdict
from pathlib import Path

import click
import msgspec

from orbit_loop.cli import options
from orbit_loop.cli.flags import parse_dollars, repository_settings
from orbit_loop.cli.loops import refresh
from orbit_loop.core.state import State
from orbit_loop.core.stats import FEWEST_FOR_ADVICE, Stats, stats_of
from orbit_loop.core.text import usd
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
    threshold = repository_settings(repository, {}).escalation_threshold
    tool_usd = parse_dollars(tool_cost, "--tool-cost") if tool_cost else 0
    escalation_usd = parse_dollars(escalation_cost, "--escalation-cost") if escalation_cost else 0
    by_engine = _ended_loops_by_engine(repository)
    figures = [
        stats_of(by_engine[engine], threshold, tool_usd=tool_usd, escalation_usd=escalation_usd)
        for engine in sorted(by_engine)
    ]
    if as_json:
        print_json({"engines": msgspec.to_builtins(figures)})
    elif figures:
        _print_table(figures)
        say()
        for stats in figures:
            _print_advice(stats, threshold)
    else:
        say("No loop has stopped or finished in this repository yet.")


def _ended_loops_by_engine(repository: Repository) -> dict[str, list[State]]:
    """Child loops are left out, because their parents count them."""
    loops = all_loops(repository)
    for loop in loops:
        refresh(loop)
    states = {loop.name: loop.state() for loop in loops}
    children: set[str] = set()
    for state in states.values():
        children.update(state.children.by_name)
    by_engine = defaultdict(list)
    for name, state in states.items():
        engine = state.run.premises.engine
        has_ended = state.stop or state.done  # not the status, which forgets this after `orbit clean`
        if engine and has_ended and name not in children:
            by_engine[engine].append(state)
    return by_engine


def _print_table(figures: list[Stats]) -> None:
    engines = [stats.engine for stats in figures]
    columns = [_column(stats) for stats in figures]
    rows = []
    for label in columns[0]:
        cells = [column[label] for column in columns]
        rows.append([label, *cells])
    table(["", *engines], rows)


def _column(stats: Stats) -> dict[str, str]:
    column = {
        "Loops": str(stats.loops),
        "Completion rate": f"{stats.completion_rate:.0%}",
        "Intervention rate": f"{stats.intervention_rate:.0%}",
        "Cache hit rate": "-",
        "Cost per completed task": "-",
        "  model calls": "-",
        "  tool executions": "-",
        "  escalations": "-",
    }
    if stats.cache_hit_rate is not None:
        column["Cache hit rate"] = f"{stats.cache_hit_rate:.0%}"
    task = stats.per_completed_task
    if task:
        cost = usd(task.usd)
        if not stats.cost_complete:
            cost = f"at least {cost}"
        column["Cost per completed task"] = cost
        column["  model calls"] = f"{task.model_calls:.1f}, for {usd(task.model_usd)}"
        column["  tool executions"] = f"{task.tool_executions:.1f}"
        column["  escalations"] = f"{task.escalations:.1f}"
    return column


def _print_advice(stats: Stats, threshold: float) -> None:
    if stats.advised_autonomy != stats.autonomy:
        say(
            f"{stats.engine}: under {threshold:.0%} of loops needed a person, "
            f"so you could try --autonomy {stats.advised_autonomy}."
        )
    elif stats.autonomy != "full":
        say(
            f"{stats.engine}: stay at {stats.autonomy} until under {threshold:.0%} of "
            f"{FEWEST_FOR_ADVICE} or more loops need a person."
        )
