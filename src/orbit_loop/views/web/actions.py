"""What the dashboard's forms do. Each action returns a sentence for the user, or raises Refusal."""

from collections.abc import Callable, Mapping

from orbit_loop.core.errors import Refusal
from orbit_loop.core.values import Finding
from orbit_loop.operations import steering
from orbit_loop.views.web.loop_view import finding_digest
from orbit_loop.workspace.loops import Loop

Form = Mapping[str, str]


def _stop(loop: Loop, form: Form) -> str:
    now = form.get("when") == "now"
    if not steering.stop(loop, now=now):
        raise Refusal(f"{loop.name} is not running.")
    return steering.describe_stop(loop, now=now)


def _steer(loop: Loop, form: Form) -> str:
    steering.steer(loop, form.get("text", ""))
    return "The agent gets this in its next prompt."


def _approve(loop: Loop, form: Form) -> str:
    def was_shown(finding: Finding) -> bool:
        return finding_digest(finding) == form.get("finding")

    approved = steering.approve(loop, was_shown)
    if loop.state().done:
        return f"Approved. {loop.name} is DONE."
    return f"Approved {approved.reason}."


ACTIONS: Mapping[str, Callable[[Loop, Form], str]] = {"stop": _stop, "steer": _steer, "approve": _approve}
