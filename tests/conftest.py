import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from orbit_loop.process import disk
from tests.support.machines import forbid_bubblewrap
from tests.support.project import Project, has_landlock, sandbox_here

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SANDBOXES = ["sandbox-exec"] if sys.platform == "darwin" else ["bubblewrap", "Landlock"]


@pytest.fixture
def empty(tmp_path):
    """A repository with no commit."""
    return Project(tmp_path)


@pytest.fixture
def project(empty):
    return empty.commit({"readme.txt": "hello\n"})


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    works = has_landlock() if request.param == "Landlock" else sandbox_here() == request.param
    if not works and os.environ.get("ALL_SANDBOXES"):
        pytest.fail(f"{request.param} does not work here")
    if not works:
        pytest.skip(f"needs {request.param}")
    return request.param


@pytest.fixture
def confined(sandbox):
    """A project under each sandbox in turn. Like a real one, it and its HOME are outside temp space."""
    folder = Path(tempfile.mkdtemp(prefix="orbit-", dir=Path.home()))
    project = Project(folder).commit({"readme.txt": "hello\n"})
    if sandbox == "Landlock":
        project.env["PATH"] = forbid_bubblewrap(folder / "bin", project.env["PATH"])
    yield project
    disk.remove(folder)
