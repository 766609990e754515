"""The stops that follow from a failure, a finding or a request. Those for money and time are in `limits`."""

from orbit_loop.core import events as ev
from orbit_loop.core import limits
from orbit_loop.core.breaker import PROBES
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count
from orbit_loop.core.values import Finding, Role

_SIGINT = 2

NOTHING_JUDGES = ev.Stopped(
    Reason.TOOL_FAILURE,
    "Every check passed before any work, and with --critic none nothing else judges the work.\n"
    "Add a check that fails without it, or a critic.",
    error="usage",
)


def interruption(state: State, elapsed: float) -> ev.Stopped | None:
    """A stop that waits for nothing."""
    stop = limits.out_of_time(state, elapsed)
    if not stop and state.stop_request and state.stop_request.now:
        return as_asked(state.stop_request)
    return stop


def as_asked(request: ev.StopRequested) -> ev.Stopped:
    if not request.signal:
        detail = "Stopped on request."
    elif request.signal == _SIGINT:
        detail = "Stopped by Ctrl-C."
    else:
        detail = f"Stopped by signal {request.signal}."
    return ev.Stopped(Reason.STOPPED, detail, signal=request.signal)


def for_finding(finding: Finding) -> ev.Stopped:
    if finding.can_be_approved:
        return ev.Stopped(finding.reason, finding.detail, finding)
    return ev.Stopped(finding.reason, finding.detail)


def after_failure(state: State, elapsed: float) -> ev.Stopped:
    failure = state.failure
    assert failure
    if isinstance(failure, ev.BranchRewritten):
        detail = f"{state.branch} was rewritten, and no longer holds the commit that the loop started from."
        return for_finding(Finding(Reason.PREMISE_CHANGED, detail, failure.fingerprint))
    if failure.step == "merge":
        return ev.Stopped(Reason.MERGE_FAILED, failure.message, error=failure.error)
    if failure.step == "publish" and state.stop and state.stop.finding:
        findings = state.stop.finding
        detail = f"{findings.detail}\n\nThe draft is not published, and --pr tries again. {failure.message}"
        return ev.Stopped(findings.reason, detail, findings, error=failure.error, finished=True)
    if failure.step == "publish":
        detail = f"The work is DONE, but it is not published. {failure.message}"
        return ev.Stopped(Reason.TOOL_FAILURE, detail, error=failure.error)
    # A step can fail because a limit or a request cut it short.
    stop = interruption(state, elapsed)
    return stop or ev.Stopped(Reason.TOOL_FAILURE, failure.message, error=failure.error)


def out_of_retries(state: State, role: Role) -> ev.Stopped | None:
    retry = state.retry
    if retry.is_permanent:
        reason, problem = Reason.TOOL_FAILURE, f"The {role} cannot run"
    elif retry.outage and retry.outage.failed_probes - retry.probes_before >= PROBES:
        reason, problem = Reason.CIRCUIT_OPEN, f"{retry.outage.service} failed {PROBES} probes"
    elif retry.failures > state.limits.retry_limit:
        reason, problem = Reason.TOOL_FAILURE, f"The {role} failed {count(retry.failures, 'time')}"
    else:
        return None
    return ev.Stopped(reason, f"{problem}: {retry.cause}", error="engine")
