"""Run a batch of child loops: ask the scheduler for a step, carry it out, and ask again."""

import select
import signal
from collections.abc import Callable, Sequence

from orbit_loop.core import schedule
from orbit_loop.core.errors import EXIT_BUG, EXIT_REFUSED, EXIT_SIGNAL
from orbit_loop.core.events import ChildEnded, ChildrenQueued, ChildStarted
from orbit_loop.core.state import State
from orbit_loop.core.steps import StartChild
from orbit_loop.core.text import one_line, tail
from orbit_loop.journal.recorder import Recorder, spend_as_child
from orbit_loop.orchestration.child import ChildLoop, ChildProcess, ParentLink
from orbit_loop.process.secrets import mask

_TICK_SECONDS = 0.1

OnLine = Callable[[str, str], None]  # a child's name, and a line that it has printed


def run_children(recorder: Recorder, children: Sequence[ChildLoop], jobs: int, on_line: OnLine) -> None:
    """Returns when none is running and none can start. The parent's state says how each ended."""
    specs = tuple(child.spec for child in children)
    recorder.record(ChildrenQueued(specs, jobs, recorder.state.iteration.number))
    for child in children:
        count_spend(recorder, child.loop.state())
    batch = _Batch(recorder, children, on_line)
    try:
        while step := schedule.next_step(recorder.state, recorder.elapsed):
            if isinstance(step, StartChild):
                batch.start(step.name)
            else:
                batch.await_one()
    finally:
        batch.close()


def count_spend(recorder: Recorder, child: State) -> None:
    """A child reports its own spend, but may have died first, or have spent in a run of its own."""
    spent = spend_as_child(child)
    if (spent.usd or spent.calls) and recorder.state.spend.is_news(spent):
        recorder.record(spent)


class _Batch:
    def __init__(self, recorder: Recorder, children: Sequence[ChildLoop], on_line: OnLine) -> None:
        self._recorder = recorder
        self._children = {child.spec.name: child for child in children}
        self._on_line = on_line
        self._running: dict[str, ChildProcess] = {}
        self._signalled: set[str] = set()

    def start(self, name: str) -> None:
        recorder, child = self._recorder, self._children[name]
        state = recorder.state
        link = ParentLink(
            state.name, str(recorder.journal.path), schedule.shared_budget(state), child.is_rival
        )
        recorder.record(ChildStarted(name))
        self._running[name] = ChildProcess(child, link)
        recorder.pulse()

    def await_one(self) -> None:
        while True:
            self._recorder.pulse()
            if schedule.must_stop_children(self._recorder.state, self._recorder.elapsed):
                self._stop_all()
            names = {process.output: name for name, process in self._running.items()}
            readable, _, _ = select.select(list(names), [], [], _TICK_SECONDS)
            for output in readable:
                name = names[output]
                lines = self._running[name].read_lines()
                if lines is None:
                    self._end(name)
                    return
                for line in lines:
                    self._on_line(name, line)

    def close(self) -> None:
        for process in self._running.values():
            process.close()

    def _stop_all(self) -> None:
        request = self._recorder.state.stop_request
        number: int = signal.SIGTERM
        if request and request.signal:
            number = request.signal
        for name in self._running.keys() - self._signalled:
            self._running[name].send_signal(number)
            self._signalled.add(name)

    def _end(self, name: str) -> None:
        process = self._running.pop(name)
        exit_code = process.wait()
        child = self._children[name].loop.state()
        count_spend(self._recorder, child)
        is_metered = child.spend.complete and not child.call
        if exit_code > EXIT_SIGNAL and not child.stop:
            detail = f"Its process was killed by signal {exit_code - EXIT_SIGNAL}."
            self._on_line(name, detail)
        elif exit_code in (EXIT_BUG, EXIT_REFUSED):
            detail = one_line(mask(tail("\n".join(process.last_lines), 600)), 600)
        else:
            detail = ""
        reason = None
        if child.stop:
            reason = child.stop.reason
        self._recorder.record(ChildEnded(name, exit_code, reason, detail, is_metered))
