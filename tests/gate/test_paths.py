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


@pytest.mark.parametrize(
    "path",
    """.mvn/maven.config .mvn/jvm.config CTestCustom.cmake CMakeUserPresets.json test/mocha.opts
    vitest.unit.config.ts vitest.projects.ts jest-setup.js
    src/test/resources/junit-platform.properties""".split(),
)
def test_the_settings_of_a_runner_are_harness(path):
    assert paths.is_harness(path, ())


@pytest.mark.parametrize(("path", "linter"), [(".golangci.yml", "golangci-lint"), ("biome.jsonc", "biome")])
def test_the_settings_of_a_linter_are_harness_only_if_a_check_runs_it(path, linter):
    assert paths.is_harness(path, [linter])
    assert not paths.is_harness(path, ["tsc"])


def test_a_cmake_list_among_the_tests_is_a_test_only_as_their_input():
    assert not paths.is_test("tests/CMakeLists.txt")
    assert paths.is_test("tests/fixtures/app/CMakeLists.txt")
