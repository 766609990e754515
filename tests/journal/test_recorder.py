from orbit_loop.core.events import RunStarted, StopRequested
from orbit_loop.core.values import GoalSpec, Limits, Premises
from orbit_loop.journal.recorder import Recorder
from orbit_loop.journal.store import Journal

STARTED = RunStarted(GoalSpec(), Limits(), Premises())


def request_stop(path):
    with Journal(path) as journal:
        journal.append(StopRequested())


def test_a_stop_that_is_requested_while_a_run_starts_stands(tmp_path):
    with Journal(tmp_path / "journal.db") as journal:
        request_stop(journal.path)
        Recorder(journal).start_run([STARTED])

        assert journal.state.stop_request


def test_a_request_that_a_killed_run_left_does_not_stop_the_next(tmp_path):
    request_stop(tmp_path / "journal.db")
    with Journal(tmp_path / "journal.db") as journal:
        Recorder(journal).start_run([STARTED])

        assert not journal.state.stop_request
