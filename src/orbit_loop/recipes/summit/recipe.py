"""Summit: an iteration is a round among the engines. The gate opens when no two find the same grave fault."""

import dataclasses
import os
from functools import cached_property

from msgspec.structs import replace

from orbit_loop.core import convergence, limits
from orbit_loop.core.decide import Call
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import CallEnded, CallStarted, Directed, Noted, Stopped, Surveyed
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import code, count, fenced, usd
from orbit_loop.core.values import Fault
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import engine_class
from orbit_loop.environment.environment import Environment
from orbit_loop.process.shell import Interrupted
from orbit_loop.recipes.summit.charter import max_loops
from orbit_loop.recipes.summit.child_loops import Seats
from orbit_loop.recipes.summit.findings import blocking
from orbit_loop.recipes.summit.roster import Reviewers, find_reviewers
from orbit_loop.recipes.summit.round import RoundRunner, subject
from orbit_loop.recipes.summit.round_state import REPORT, Round, RoundState
from orbit_loop.runner.job import Job
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.recipe import Recipe
from orbit_loop.runner.recorder import Recorder

TENNIS_RETURNS = 3
_FINDINGS_SHOWN = 10


class Summit(Recipe):
    steers = True

    def __init__(self, job: Job) -> None:
        if job.sources["max_iterations"] == "default":
            rounds, source = max_loops(job.loop.goal_file.parent, job.loop.repository.root)
            job = job._replace(
                settings=dataclasses.replace(job.settings, max_iterations=rounds),
                sources={**job.sources, "max_iterations": source},
            )
        super().__init__(job)
        self._introduced = False

    @cached_property
    def _roster(self) -> Reviewers:
        return find_reviewers(self.job)

    def agent(self) -> Engine:
        settings = self.job.settings
        return engine_class(self._roster.present[0])(settings.model, settings.engine_args)

    def works_itself(self, recorder: Recorder, site: Environment, step: Call, pins: Pins) -> bool:
        state = recorder.state
        if not self._introduced:
            recorder.record(Noted(str(self._roster)))
            self._introduced = True
        round_state = self._open_round(state, step.iteration)
        key = f"{state.loop.id}-{step.iteration}"
        recorder.record(CallStarted("agent", key, step.iteration, "summit", pins=pins.take()))
        try:
            ended = CallEnded(
                "completed", RoundRunner(self, recorder, site, self._roster.present, round_state).hold()
            )
        except Interrupted:
            ended = CallEnded("interrupted")  # even at a cap, so that a resume goes on with this round
        except Refusal as refusal:
            ended = CallEnded("failed", fault=Fault("permanent", str(refusal)))
        applied = round_state.rounds[step.iteration].applied
        # The core asks for a survey only when the files change, and a review need not change them.
        recorder.record(self._agenda(round_state, applied.tree if applied else state.tree))
        self._end_call(recorder, ended)
        return True

    def settles_itself(self, recorder: Recorder) -> bool:
        self._end_call(recorder, CallEnded("interrupted"))
        return True

    def survey(self, state: State) -> Surveyed:
        return self._agenda(self._minutes(state), state.tree)

    def direct(self, state: State) -> Directed | Stopped:
        round_state = self._minutes(state)
        stop = (
            self._tennis(state, round_state)
            or convergence.going_nowhere(state)
            or limits.no_iteration_left(state)
            or _projected_overrun(state)
        )
        if not stop:
            return Directed(state.iteration.number + 1)
        return replace(stop, detail=stop.detail + self._unresolved(round_state))

    def _minutes(self, state: State) -> RoundState:
        return RoundState.of(self.job.loop, state.loop.id)

    def _open_round(self, state: State, number: int) -> RoundState:
        """A round that was cut short goes on, unless the user has since changed the goal or the branch."""
        round_state, now = self._minutes(state), subject(self.job, state.tree)
        begun = round_state.rounds.get(number)
        fixed = subject(self.job, begun.applied.tree) if begun and begun.applied else ""
        if not begun or now not in (begun.subject, fixed):
            round_state.rounds[number] = Round(state.tip, now, _objections(state))
            round_state.save(self.job.loop)
        return round_state

    def _end_call(self, recorder: Recorder, ended: CallEnded) -> None:
        seats = Seats(self.job, recorder)
        recorder.record(replace(ended, metered=seats.count_spend()))
        if ended.ending == "completed":
            seats.clear()

    def _agenda(self, round_state: RoundState, tree: str) -> Surveyed:
        if (findings := round_state.reviews.get(subject(self.job, tree))) is None:
            return Surveyed(tree, open=1, next="a review of the files as they are")
        ever = {finding.place for review in round_state.reviews.values() for finding in blocking(review)}
        still = blocking(findings)
        return Surveyed(tree, len(ever) - len(still), len(still), str(still[0]) if still else "")

    def _tennis(self, state: State, round_state: RoundState) -> Stopped | None:
        if not (rally := round_state.rally()) or rally[1] < TENNIS_RETURNS:
            return None
        round_state.tennis_called = state.iteration.number  # as with any oscillation, a resume counts afresh
        round_state.save(self.job.loop)
        detail = f"Agent Tennis: the finding at {rally[0].place} has come back {count(rally[1], 'time')}."
        return Stopped(Reason.OSCILLATION_LOOP, detail)

    def _unresolved(self, round_state: RoundState) -> str:
        if not (findings := round_state.unresolved):
            return ""
        report = os.path.relpath(self.job.loop.folder / REPORT)
        listed = "".join(f"\n  {finding}" for finding in findings[:_FINDINGS_SHOWN])
        return f"\n{count(len(findings), 'unresolved finding')}, all of them in {report}:{listed}"


def _objections(state: State) -> list[str]:
    """What calls for a fix besides the engines' findings."""
    red = [result for result in state.results or () if not result.passed]
    objections = [f"{code(result.command)} fails:\n\n{fenced(result.excerpt)}" for result in red]
    if state.finding:
        objections.append(f"The work was turned down:\n\n{fenced(state.finding.detail)}")
    if state.steered > state.iteration.steering_seen:
        objections.append("The user's latest advice is yet to be followed.")
    return objections


def _projected_overrun(state: State) -> Stopped | None:
    """The next round is taken to cost what the last did."""
    left, last = limits.allowance(state, "agent", new_iteration=True), state.iteration.usd
    if left is None or last <= left:
        return None
    detail = f"The next round is projected to cost {usd(last)}, and {usd(left)} is left for it."
    return Stopped(Reason.USD_PER_RUN_CAP, detail)
