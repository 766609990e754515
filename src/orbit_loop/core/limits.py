"""Money and time. The same rules decide whether a call may start and when a running one is cut off."""

from orbit_loop.core.events import Ending, Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, usd
from orbit_loop.core.values import Finding, Role

_SOFT_BUDGET_WARNING = 0.8
_CRITICS_SHARE = 0.05
_LARGEST_RESERVE = 0.5


def critic_reserve(budget: float) -> float:
    """What is kept for a critic that costs money, before any review has shown what one costs."""
    return min(budget * _CRITICS_SHARE, _LARGEST_RESERVE)


def held_back(state: State, role: Role) -> float:
    """The part of the budget that the agent leaves for the critic."""
    if role == "critic" or not state.goal.critic or state.limits.budget is None:
        return 0
    return max(state.limits.critic_reserve, min(state.spend.critic_usd, state.limits.budget / 4))


def allowance(state: State, role: Role, *, new_iteration: bool = False) -> float | None:
    """The dollars that a call may still spend, or None with no cap."""
    limits, spend = state.limits, state.spend
    left = []
    if limits.budget is not None:
        left.append(limits.budget - spend.usd - held_back(state, role))
    if limits.shared_budget is not None:
        left.append(limits.shared_budget - spend.others_usd - spend.usd)
    if limits.iteration_budget is not None and role == "agent":
        if new_iteration:
            left.append(limits.iteration_budget)
        else:
            left.append(limits.iteration_budget - state.iteration.usd)
    if not left:
        return None
    return round(min(left), 9)


def out_of_money(state: State, role: Role) -> Stopped | None:
    limits, iteration, spent = state.limits, state.iteration, state.spend.usd
    needs = state.spend.next_request.get(role, 0)
    next_request = ""
    if needs:
        next_request = f" The next request could cost {usd(needs)}."

    if limits.budget is not None and spent + needs >= round(limits.budget - held_back(state, role), 9):
        detail = f"Spent {usd(spent)} of the {usd(limits.budget)} budget.{next_request}"
        if spent < limits.budget and not needs:
            detail += " The rest is kept for the critic."
        return Stopped(Reason.USD_PER_RUN_CAP, detail)

    shared, together = limits.shared_budget, spent + state.spend.others_usd
    if shared is not None and round(together + needs, 9) >= shared:
        detail = f"The loops have spent {usd(together)} of their shared {usd(shared)}."
        return Stopped(Reason.USD_PER_RUN_CAP, detail + next_request)

    cap = limits.iteration_budget
    if role == "agent" and cap is not None and iteration.usd + needs >= cap:
        detail = f"Iteration {iteration.number} spent {usd(iteration.usd)}; its cap is {usd(cap)}."
        return Stopped(Reason.USD_PER_ITER_CAP, detail + next_request)

    burst = state.spend.burst()
    if burst is not None:
        detail = f"The last five minutes cost {usd(burst)}, over three times the earlier rate."
        finding = Finding(Reason.BURN_RATE_ANOMALY, detail, fingerprint="burn rate")
        return Stopped(finding.reason, detail, finding)
    return None


def task_too_dear(state: State) -> Stopped | None:
    """No iteration starts that its recipe expects to pass a cap."""
    expected = state.task.expected_usd
    left = allowance(state, "agent", new_iteration=True)
    if left is None or expected <= left:
        return None
    detail = f"The next round is projected to cost {usd(expected)}, and {usd(left)} is left for it."
    return Stopped(Reason.USD_PER_RUN_CAP, detail)


def soft_budget_warning(state: State, usd_before: float) -> str:
    """Empty unless the spend has just come near the soft budget."""
    soft = state.limits.soft_budget
    if soft and usd_before < soft * _SOFT_BUDGET_WARNING <= state.spend.usd:
        return f"{usd(state.spend.usd)} of the soft budget of {usd(soft)} is spent."
    return ""


def out_of_time(state: State, elapsed: float) -> Stopped | None:
    if state.limits.timeout is not None and elapsed >= state.limits.timeout:
        return Stopped(Reason.LOOP_TIMEOUT, f"The time limit of {duration(state.limits.timeout)} is used up.")
    return None


def no_iteration_left(state: State) -> Stopped | None:
    limits = state.limits
    stop = out_of_money(state, "agent")
    if stop:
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
    if not call or state.limits.iteration_timeout is None:
        return None
    if call.role == "critic":
        used = elapsed - call.elapsed
    elif state.goal.delegates:
        return None  # the limit is for each child's own iterations, not for a whole round of them
    else:
        used = state.iteration.seconds + elapsed - state.elapsed  # its attempts share the iteration's time
    if used >= state.limits.iteration_timeout:
        return "timeout"
    return None
