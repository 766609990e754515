"""Other systems: telemetry, notifications and GitHub."""

from orbit_loop.integrations import telemetry
from orbit_loop.integrations.github import OpenPullRequest
from orbit_loop.integrations.notify import Notify
from orbit_loop.journal.store import Listener
from orbit_loop.operations.merging import MergeWhenDone
from orbit_loop.runner.observer import Observer


def observers_for(warn: Listener, *, merge: bool = False, pull_request: bool = False) -> list[Observer]:
    """Return the observers in the order in which they act. The notification is last, to report the rest."""
    observers: list[Observer] = []
    if pull_request:
        observers.append(OpenPullRequest())
    if merge:
        observers.append(MergeWhenDone())
    if telemetry.is_wanted():
        observers.append(telemetry.Telemetry(warn))
    return [*observers, Notify()]
