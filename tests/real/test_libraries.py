"""An old release's source with a later release's tests, taken to DONE by the real CLIs."""

import shutil

import pytest

from tests.support import releases
from tests.support.model import Turn, says

pytestmark = pytest.mark.real


def cachetools_job(project):
    """The turns of an agent that writes 5.5.0 over 5.2.0, claiming DONE too early once."""
    old, middle, new = (releases.sdist("cachetools", version) for version in ("5.2.0", "5.3.3", "5.5.0"))
    releases.copy(old, project.root)
    project.commit()
    releases.copy(new / "tests", project.root / "tests")  # left uncommitted, as a new failing test often is
    return [
        Turn(shell="PYTHONPATH=src python -m pytest -q | tail -n 3"),
        Turn(shell=f"cp {middle}/src/cachetools/*.py src/cachetools/"),
        says("DONE", "Added cache info"),
        Turn(shell=f"cp {new}/src/cachetools/keys.py src/cachetools/"),
        says("CONTINUE", "Added typedmethodkey"),
        Turn(shell=f"cp {new}/src/cachetools/*.py src/cachetools/"),
        says("DONE", "expire() returns the expired items"),
    ]


CACHETOOLS = (
    "-g",
    "Catch up with 5.5",
    "-c",
    "PYTHONPATH=src python -m pytest -q",
    "--budget",
    "5",
    "--json",
)


def test_a_python_library_reaches_done_and_merges(empty, serve, engine):
    model = serve(engine, *cachetools_job(empty))

    result = empty.orbit("run", *CACHETOOLS)

    assert (result.code, result["status"], result["iterations"], result["cost_complete"]) == (
        0,
        "DONE",
        3,
        True,
    ), result
    assert "DONE refused" in result.err
    assert "said DONE, but it was refused" in model.agent_requests[3].text
    (review, *_) = (request for request in model.requests if request.is_review)
    assert review.body["model"] != model.agent_requests[0].body["model"]
    assert "typedmethodkey" in review.text
    assert empty.orbit("merge").code == 0
    assert empty.git("log", "--format=%s").splitlines() == ["Catch up with 5.5", "A commit"]
    assert all(
        line[3:].startswith(("tests/", "src/cachetools/__pycache__"))
        for line in empty.git("status", "-s").splitlines()
    )
    assert " passed" in empty.sh("PYTHONPATH=src python -m pytest -q").stdout


def test_a_node_library_reaches_done_from_a_subfolder(empty, serve, engine):
    old, middle, new = (releases.npm_package("minimist", version) for version in ("1.2.0", "1.2.5", "1.2.6"))
    package = empty.root / "packages" / "minimist"
    releases.copy(old, package)
    shutil.copytree(new / "test", package / "test", dirs_exist_ok=True)
    empty.sh(
        "npm pkg delete devDependencies.tap devDependencies.covert && "
        "npm pkg set scripts.test='tape test/*.js'",
        package,
    )
    empty.sh("npm install --package-lock-only --no-audit", package)
    empty.commit({".gitignore": "node_modules/\n"})
    serve(
        engine,
        Turn(shell=f"cp {middle}/index.js index.js && npm test | tail -n 5"),
        says("CONTINUE"),
        Turn(shell=f"cp {new}/index.js index.js"),
        says("DONE"),
    )

    result = empty.orbit("run", "-g", "Stop prototype pollution", "-c", "npm test", "--json", cwd=package)

    assert (result.code, result["iterations"]) == (0, 2), result
    assert "ORBIT_DIRECTORY=packages/minimist" in empty.loop_file("goal.md", "stop-prototype-pollution")
    assert empty.orbit("merge", cwd=package).code == 0
    assert (package / "index.js").read_bytes() == (new / "index.js").read_bytes()
    assert empty.git("status", "-s") == ""
    assert not (package / "node_modules").exists()
