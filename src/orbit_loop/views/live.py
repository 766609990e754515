"""Show a run in a terminal: the lines of `Progress`, above a panel that updates itself."""

import time
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from orbit_loop.artifacts.footer import cost
from orbit_loop.artifacts.progress import outcome
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.text import duration, one_line, usd
from orbit_loop.journal.store import Journal
from orbit_loop.runner.job import Job
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.views.progress import Progress
from orbit_loop.views.summary import NEAR_LIMIT

_STYLES = {"heading": "bold", "quiet": "dim", "good": "green", "bad": "red", "warning": "yellow"}
_MARKS = {"PASS": ("✔", "green"), "FAIL": ("✘", "red"), "SKIP": ("–", "dim"), "PENDING": ("·", "dim")}
_CRITERIA_SHOWN = 8


class LiveView(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("dots", style="cyan")
        self._live: Live | None = None
        self._state = State()
        self._waiting: ev.Waiting | None = None
        self._results: dict[str, str] = {}  # the last known, so that criteria do not blink while checks run

    def starting(self, job: Job, preflight: PreflightResult, state: State) -> None:
        super().starting(job, preflight, state)
        self._state = state
        self._live = Live(
            console=self._console,
            get_renderable=self.panel,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def event(self, event: ev.Event, state: State) -> None:
        self._state = state
        if isinstance(event, ev.Waiting):
            self._waiting = event
        elif isinstance(event, ev.Waited):
            self._waiting = None
        for criterion in state.goal.criteria:
            result = state.result_of(criterion)
            if result != "PENDING":
                self._results[criterion.id] = result
        if not isinstance(event, ev.Acted):  # the panel shows the latest action, and the log has them all
            super().event(event, state)

    def show(self, text: str, tone: str) -> None:
        if not self._live:
            super().show(text, tone)
            return
        with suppress(OSError):  # the terminal has closed
            self._console.print(Text(text, _STYLES.get(tone, "")), soft_wrap=True)

    def stopped(self, job: Job, journal: Journal) -> None:
        self.close()

    def close(self) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()
        self._live = None

    def panel(self) -> RenderableType:
        state = self._state
        if not state.goal.commands:
            return Text("  Preparing the worktree", "dim")
        activity = Table.grid(padding=(0, 1), expand=True)
        activity.add_column(width=1)
        activity.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        activity.add_row(self._spinner, self._activity())
        body = Group(self._criteria(), Text(), self._meters(), Text(), activity)
        title = Text(state.name, "bold not dim")
        width = min(self._console.width, 120)
        panel = Panel(body, title=title, title_align="left", border_style="dim", width=width)
        return Group(Text(), panel)

    def _criteria(self) -> Table:
        state = self._state
        counts = {each.command: outcome(each).partition(", ")[2] for each in state.results or ()}
        table = Table.grid(padding=(0, 1), expand=True)
        table.add_column(width=1)
        table.add_column(no_wrap=True, max_width=10)
        table.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        table.add_column(no_wrap=True, style="dim")
        for criterion in state.goal.criteria[:_CRITERIA_SHOWN]:
            mark, style = _MARKS[self._results.get(criterion.id, "PENDING")]
            tests = ""
            if criterion.commands:
                tests = counts.get(criterion.commands[0], "")
            table.add_row(Text(mark, style), Text(criterion.id, style), Text(criterion.text), Text(tests))
        rest = state.goal.criteria[_CRITERIA_SHOWN:]
        if rest:
            passing = sum(self._results.get(each.id) == "PASS" for each in rest)
            table.add_row("", "", Text(f"and {len(rest)} more, of which {passing} pass", "dim"))
        return table

    def _meters(self) -> Table:
        state = self._state
        limits = state.limits
        elapsed = int(state.elapsed + max(time.time() - state.at, 0))
        number = state.iteration.number
        meters = [
            ("Spend", state.spend.usd, limits.budget, cost(state), usd(limits.budget or 0)),
            ("Time", elapsed, limits.timeout, duration(elapsed), duration(limits.timeout or 0)),
            ("Iteration", number, limits.max_iterations, str(number), str(limits.max_iterations)),
        ]
        table = Table.grid(padding=(0, 2), expand=True)
        table.add_column(style="dim")
        table.add_column(ratio=1)
        table.add_column(justify="right", no_wrap=True, min_width=18)
        total = state.tasks.total
        if total:
            bar = ProgressBar(total, state.tasks.done, complete_style="green", finished_style="green")
            table.add_row("Items done", bar, Text.assemble(str(state.tasks.done), (f" of {total}", "dim")))
        for label, used, limit, used_text, limit_text in meters:
            if not limit:
                table.add_row(label, Text("no limit", "dim"), Text(used_text))
                continue
            colour = "yellow" if used > NEAR_LIMIT * limit else "cyan"
            bar = ProgressBar(limit, used, complete_style=colour, finished_style="red")
            table.add_row(label, bar, Text.assemble(used_text, (f" of {limit_text}", "dim")))
        return table

    def _activity(self) -> Text:
        state = self._state
        waiting = self._waiting
        if waiting:
            left = duration(max(round(waiting.until - time.time()), 0))
            return Text.assemble((f"Trying again in {left}", "yellow"), (f"  {waiting.why}", "dim"))
        if state.call:
            return Text.assemble(
                f"The {state.call.role} is working", (f"  {one_line(state.activity)}", "dim")
            )
        if state.iteration.unsaved:
            return Text("Saving the work")
        if state.results is None:
            return Text("Running the checks")
        return Text("At the gate")
