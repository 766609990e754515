import pytest

from tests.support.project import Project


@pytest.fixture
def empty(tmp_path):
    """The gate runs each check several times, and Orbit's own pytest plugins would slow every run."""
    project = Project(tmp_path)
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return project
