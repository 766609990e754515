import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def empty(tmp_path):
    """A repository with no commit."""
    return Project(tmp_path)


@pytest.fixture
def project(empty):
    return empty.commit({"readme.txt": "hello\n"})
