"""`--notify URL`: a message through apprise on DONE, a block or a limit."""

from functools import partial
from typing import TYPE_CHECKING

from orbit_loop.artifacts.footer import cost
from orbit_loop.core.errors import Refusal, RemoteError
from orbit_loop.core.events import Noted
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, one_line
from orbit_loop.integrations import ledger
from orbit_loop.journal.store import Journal
from orbit_loop.process.optional import require_extra
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.views.summary import headline, next_command

if TYPE_CHECKING:
    from apprise import Apprise  # an optional extra


class Notify(Observer):
    def __init__(self) -> None:
        self._services: Apprise | None = None

    def vet(self, job: Job) -> None:
        if not job.settings.notify or job.owner:
            return
        require_extra("notify", "apprise", "--notify")
        import apprise  # needs the extra

        self._services = apprise.Apprise()
        for number, url in enumerate(job.settings.notify, start=1):
            if not self._services.add(url):
                # The URL itself usually holds a token.
                raise Refusal(
                    f"apprise does not understand notification URL {number}.",
                    "Its forms include ntfy://TOPIC and json://HOST.",
                )

    def stopped(self, job: Job, journal: Journal) -> None:
        state = journal.state
        ending = state.stop or state.done
        if not self._services or not ending:
            return
        if state.stop and state.stop.reason is Reason.STOPPED:
            return  # the user asked for this stop
        try:
            ledger.once(journal, "notification", str(ending.at), partial(self._send, state))
        except Refusal as refusal:
            journal.append(Noted(refusal.cause))

    def _send(self, state: State) -> str:
        assert self._services
        title = f"{state.name}: {headline(state, state.status)}"
        # The body is plain text, so that apprise escapes it for services that take HTML.
        if not self._services.notify(_body(state), title, body_format="text"):
            raise RemoteError("The notification could not be sent. `orbit run` tries it again.")
        return "sent"


def _body(state: State) -> str:
    subject = state.stop.detail if state.stop else state.goal.statement
    lines = [
        one_line(subject, 500),
        f"{count(state.iteration.number, 'iteration')}, {cost(state)}, on {state.branch}",
    ]
    if "pull request" in state.effects:
        lines.append(state.effects["pull request"].result)
    lines.append(f"Next: {next_command(state, state.name)}")
    return "\n".join(line for line in lines if line)
