import pytest

from orbit_loop.gate import paths


@pytest.mark.parametrize(
    "path",
    """tests/__snapshots__/test_a.ambr src/__snapshots__/a.test.ts.snap src/snapshots/lib__a.snap
    e2e/a.spec.ts-snapshots/a.png pkg/testdata/a.golden tests/snapshots/a.txt a.test.js.snapshot""".split(),
)
def test_recorded_output_is_a_snapshot(path):
    assert paths.is_snapshot(path)


@pytest.mark.parametrize("path", ["src/snapshots/store.py", "snapshot.py", "tests/test_snapshots.py"])
def test_code_about_snapshots_is_not_one(path):
    assert not paths.is_snapshot(path)


@pytest.mark.parametrize(
    "path",
    """pyproject.toml requirements.txt requirements-dev.txt dev-requirements.in requirements/test.txt uv.lock
    web/package.json pnpm-lock.yaml bun.lock go.mod go.sum crates/a/Cargo.toml Cargo.lock pom.xml""".split(),
)
def test_manifests_and_lock_files_list_dependencies(path):
    assert paths.is_dependency_list(path)


@pytest.mark.parametrize("path", ["docs/requirements.md", "src/my-package.json", "lock.py", "tsconfig.json"])
def test_other_files_list_no_dependencies(path):
    assert not paths.is_dependency_list(path)
