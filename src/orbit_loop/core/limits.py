"""Money and time. The same rules decide whether a call may start and when a running one is cut off."""

from orbit_loop.core.events import Ending, Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, usd
from orbit_loop.core.values import Finding, Role

SOFT_BUDGET_WARNING = 0.8


def held_back(state: State, role: Role) -> float:
    """The part of the budget that the agent leaves for the critic."""
    if role == "critic" or not state.plan.critic or state.limits.budget is None:
        return 0
    return max(state.limits.critic_reserve, min(state.critic_usd, state.limits.budget / 4))


def allowance(state: State, role: Role, *, new_iteration: bool = False) -> float | None:
    """The dollars that a call may still spend, or None with no cap."""
    limits, left = state.limits, []
    if limits.budget is not None:
        left.append(limits.budget - state.spend.usd - held_back(state, role))
    if limits.shared_budget is not None:
        left.append(limits.shared_budget - state.others_usd - state.spend.usd)
    if limits.iteration_budget is not None and role == "agent":
        left.append(limits.iteration_budget - (0 if new_iteration else state.iteration.usd))
    return round(min(left), 9) if left else None


def out_of_money(state: State, role: Role) -> Stopped | None:
    limits, iteration, spent = state.limits, state.iteration, state.spend.usd
    needs = state.needs.get(role, 0)
    next_request = f" The next request could cost {usd(needs)}." if needs else ""

    if limits.budget is not None and spent + needs >= round(limits.budget - held_back(state, role), 9):
        detail = f"Spent {usd(spent)} of the {usd(limits.budget)} budget.{next_request}"
        if spent < limits.budget and not needs:
            detail += " The rest is kept for the critic."
        return Stopped(Reason.USD_PER_RUN_CAP, detail)

    shared, together = limits.shared_budget, spent + state.others_usd
    if shared is not None and round(together + needs, 9) >= shared:
        detail = f"The loops have spent {usd(together)} of their shared {usd(shared)}."
        return Stopped(Reason.USD_PER_RUN_CAP, detail + next_request)

    cap = limits.iteration_budget
    if role == "agent" and cap is not None and iteration.usd + needs >= cap:
        detail = f"Iteration {iteration.number} spent {usd(iteration.usd)}; its cap is {usd(cap)}."
        return Stopped(Reason.USD_PER_ITER_CAP, detail + next_request)

    if (burst := state.spend.burst()) is not None:
        detail = f"The last five minutes cost {usd(burst)}, over three times the earlier rate."
        finding = Finding(Reason.BURN_RATE_ANOMALY, detail, fingerprint="burn rate")
        return Stopped(finding.reason, detail, finding)
    return None


def out_of_time(state: State, elapsed: float) -> Stopped | None:
    if state.limits.timeout is not None and elapsed >= state.limits.timeout:
        return Stopped(Reason.LOOP_TIMEOUT, f"The time limit of {duration(state.limits.timeout)} is used up.")
    return None


def no_iteration_left(state: State) -> Stopped | None:
    limits = state.limits
    if stop := out_of_money(state, "agent"):
        return stop
    if limits.soft_budget is not None and state.spend.usd > limits.soft_budget:
        detail = f"Spent {usd(state.spend.usd)}, above the soft budget of {usd(limits.soft_budget)}."
        return Stopped(Reason.TOKEN_BUDGET, detail)
    if state.iteration.number >= limits.max_iterations:
        return Stopped(
            Reason.MAX_ITERATIONS, f"Reached the limit of {count(limits.max_iterations, 'iteration')}."
        )
    return None


def cut_off(state: State, elapsed: float) -> Ending | None:
    """Why whatever is running must end now, if it must."""
    call = state.call
    if call and out_of_money(state, call.role):
        return "capped"
    if out_of_time(state, elapsed) or (state.stop_request and state.stop_request.now):
        return "interrupted"
    if call and state.limits.iteration_timeout is not None:
        if call.role == "agent":  # its attempts share the iteration's time
            used = state.iteration.seconds + elapsed - state.elapsed
        else:
            used = elapsed - call.elapsed
        if used >= state.limits.iteration_timeout:
            return "timeout"
    return None
