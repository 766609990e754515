import pytest

from orbit_loop.gate.suspicions.search import suspicious_spots
from orbit_loop.gate.work import Work
from orbit_loop.workspace.repository import Blob, Change


class Trees:
    """A repository whose commits are texts by path, and whose blob ids are the texts themselves."""

    def files(self, commit):
        return {path: Blob("100644", text) for path, text in commit.items()}

    def changes(self, old, new):
        before, after = self.files(old), self.files(new)
        changes = [Change(path, before.get(path), after.get(path)) for path in sorted(before | after)]
        return [change for change in changes if change.old != change.new]

    def texts(self, blobs, limit):
        return {blob.id: blob.id for blob in blobs if blob and len(blob.id) <= limit}


@pytest.fixture
def spots():
    """Search the work that wrote `written` over `existing`. A text of None removes the file."""

    def search(written, existing=None, checks=""):
        existing = existing or {}
        after = {path: text for path, text in (existing | written).items() if text is not None}
        return suspicious_spots(Work(Trees(), existing, after), checks.split())

    return search
