import pytest

from orbit_loop.fleet.shared_log import Batch, SharedLog, Ticket, Unreachable
from orbit_loop.workspace.repository import Repository
from tests.support.project import Project


def test_a_claim_shuts_the_earlier_writer_out(project):
    project.sh('git init -q --bare "$OUTSIDE/remote"')
    ticket = Ticket(str(project.outside / "remote"), "project", "loop", "id", "submission")
    first, second = (SharedLog(Repository(Project(project.folder, name).root), ticket) for name in "ab")
    first.append(Batch(0, ["intent"], "first", ""), ())
    assert [batch.events for batch in second.fetch()] == [["intent"]]

    second.append(Batch(1, [], "second", ""), ())

    with pytest.raises(Unreachable):
        first.append(Batch(1, ["late result"], "first", ""), ())
    assert [batch.writer for batch in first.fetch()] == ["second"]
