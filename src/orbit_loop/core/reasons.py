"""The statuses of a loop, the reasons for which it stops, and what lifts each stop."""

from enum import Flag, StrEnum, auto
from typing import NamedTuple


class Status(StrEnum):
    READY = "ready"  # `orbit run` starts it, or goes on with it
    RUNNING = "running"
    WAITING = "waiting"  # for a retry, a usage limit or an outage
    INTERRUPTED = "interrupted"  # its process died while it was running or waiting
    STOPPED = "stopped"  # at a limit, or on request
    BLOCKED = "blocked"  # a person has to look
    NEEDS_REVIEW = "needs review"  # the work is finished, with findings for a person to accept
    DONE = "done"
    MERGED = "merged"
    DISCARDED = "discarded"  # `orbit clean` threw its work away

    @property
    def is_active(self) -> bool:
        return self in (Status.RUNNING, Status.WAITING)

    @property
    def needs_a_person(self) -> bool:
        return self in (Status.BLOCKED, Status.NEEDS_REVIEW)

    @property
    def is_done(self) -> bool:
        return self in (Status.DONE, Status.MERGED)


class Reason(StrEnum):
    USD_PER_RUN_CAP = "USD_PER_RUN_CAP"
    USD_PER_ITER_CAP = "USD_PER_ITER_CAP"
    TOKEN_BUDGET = "TOKEN_BUDGET"
    LOOP_TIMEOUT = "LOOP_TIMEOUT"
    MAX_ITERATIONS = "MAX_ITERATIONS"
    STOPPED = "STOPPED"
    CONVERGENCE_STALL = "CONVERGENCE_STALL"
    OSCILLATION_LOOP = "OSCILLATION_LOOP"
    AGENT_BLOCKED = "AGENT_BLOCKED"
    TOOL_FAILURE = "TOOL_FAILURE"
    CIRCUIT_OPEN = "CIRCUIT_OPEN"
    BURN_RATE_ANOMALY = "BURN_RATE_ANOMALY"
    PROTECTED_CHANGED = "PROTECTED_CHANGED"
    VALIDATOR_GAP = "VALIDATOR_GAP"
    UNPROVED = "UNPROVED"
    CRITIC_REJECTED = "CRITIC_REJECTED"
    GOAL_DRIFT = "GOAL_DRIFT"
    PERMISSION_HIJACK = "PERMISSION_HIJACK"
    COMMIT_SCOPE_RISK = "COMMIT_SCOPE_RISK"
    PREMISE_CHANGED = "PREMISE_CHANGED"
    MERGE_FAILED = "MERGE_FAILED"


class Action(Flag):
    """What a person can do about a stop."""

    RUN = auto()
    STEER = auto()
    APPROVE = auto()
    REVISE = auto()  # commit on the branch, or change how the work is judged
    CLOSE = auto()  # merge or publish work that is DONE, or throw the work away


class StopRule(NamedTuple):
    status: Status
    lifted_by: Action
    strikes: int = 0  # for a finding of the gate: how many rejections it takes to stop the loop


_ALWAYS = Action.APPROVE | Action.CLOSE

# Where RUN is missing, a cron job cannot spend its way past the stop.
STOPS = {
    Reason.USD_PER_RUN_CAP: StopRule(Status.STOPPED, _ALWAYS | Action.RUN),
    Reason.USD_PER_ITER_CAP: StopRule(Status.STOPPED, _ALWAYS | Action.RUN),
    Reason.TOKEN_BUDGET: StopRule(Status.STOPPED, _ALWAYS | Action.RUN),
    Reason.LOOP_TIMEOUT: StopRule(Status.STOPPED, _ALWAYS | Action.RUN),
    Reason.MAX_ITERATIONS: StopRule(Status.STOPPED, _ALWAYS | Action.RUN),
    Reason.STOPPED: StopRule(Status.STOPPED, _ALWAYS | Action.RUN),
    Reason.MERGE_FAILED: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN),
    Reason.CONVERGENCE_STALL: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN | Action.STEER),
    Reason.OSCILLATION_LOOP: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN | Action.STEER),
    Reason.AGENT_BLOCKED: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN | Action.STEER),
    Reason.TOOL_FAILURE: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN | Action.STEER),
    Reason.CIRCUIT_OPEN: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN | Action.STEER),
    Reason.COMMIT_SCOPE_RISK: StopRule(Status.BLOCKED, _ALWAYS | Action.RUN | Action.STEER),
    Reason.PROTECTED_CHANGED: StopRule(Status.BLOCKED, _ALWAYS | Action.STEER | Action.REVISE, strikes=2),
    Reason.VALIDATOR_GAP: StopRule(Status.BLOCKED, _ALWAYS | Action.STEER | Action.REVISE, strikes=3),
    Reason.CRITIC_REJECTED: StopRule(Status.BLOCKED, _ALWAYS | Action.STEER | Action.REVISE, strikes=3),
    Reason.UNPROVED: StopRule(Status.BLOCKED, _ALWAYS | Action.STEER | Action.REVISE, strikes=1),
    Reason.GOAL_DRIFT: StopRule(Status.BLOCKED, _ALWAYS | Action.STEER),
    Reason.PERMISSION_HIJACK: StopRule(Status.BLOCKED, _ALWAYS | Action.STEER),
    Reason.BURN_RATE_ANOMALY: StopRule(Status.BLOCKED, _ALWAYS),
    Reason.PREMISE_CHANGED: StopRule(Status.BLOCKED, _ALWAYS),
}
