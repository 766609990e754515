"""Why a loop stops, and what its user does next."""

from enum import StrEnum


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
    CRITIC_REJECTED = "CRITIC_REJECTED"
    GOAL_DRIFT = "GOAL_DRIFT"
    PERMISSION_HIJACK = "PERMISSION_HIJACK"
    COMMIT_SCOPE_RISK = "COMMIT_SCOPE_RISK"
    PREMISE_CHANGED = "PREMISE_CHANGED"
    MERGE_FAILED = "MERGE_FAILED"


# A limit exits with 3. Every other reason is a block, and exits with 4.
LIMITS = frozenset(
    {
        Reason.USD_PER_RUN_CAP,
        Reason.USD_PER_ITER_CAP,
        Reason.TOKEN_BUDGET,
        Reason.LOOP_TIMEOUT,
        Reason.MAX_ITERATIONS,
        Reason.STOPPED,
    }
)

# How often the gate may turn the work down before a person is asked.
STRIKES = {Reason.PROTECTED_CHANGED: 2, Reason.VALIDATOR_GAP: 3, Reason.CRITIC_REJECTED: 3}

# `orbit run` alone does not lift these, so a cron job cannot spend its way past them.
NEEDS_A_PERSON = frozenset(
    {*STRIKES, Reason.BURN_RATE_ANOMALY, Reason.GOAL_DRIFT, Reason.PERMISSION_HIJACK, Reason.PREMISE_CHANGED}
)
