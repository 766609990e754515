import json
import tomllib

import pytest

from orbit_loop.gate.manifests import restore_manifest


def test_the_test_settings_go_back_and_a_new_dependency_stays():
    old = '[tool.pytest.ini_options]\naddopts = "-x"\n'
    new = '[project]\ndependencies = ["rich"]\n[tool.coverage.run]\nomit = ["*"]\n'

    assert tomllib.loads(restore_manifest("pyproject.toml", old, new)) == {
        "project": {"dependencies": ["rich"]},
        "tool": {"pytest": {"ini_options": {"addopts": "-x"}}},
    }


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pyproject.toml", "[tool.pytest]\na = 1\n", "# Tidied\n[tool.pytest]\na=1\n[tool.ruff]\nb = 2\n"),
        ("Cargo.toml", "[package]\n", '[package]\n[dependencies]\nrand = "1"\n'),
        ("setup.cfg", "[tool:pytest]\na = 1\n", "[metadata]\nname = calc\n[tool:pytest]\na=1\n"),
        ("package.json", "{}", '{"scripts": {"test": "jest"}}'),
        ("package.json", '{"scripts": {"test": "echo no test specified"}}', '{"scripts": {"test": "jest"}}'),
    ],
)
def test_other_changes_leave_the_file_as_it_is(name, old, new):
    assert restore_manifest(name, old, new, scripts=["test"]) == new


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("pyproject.toml", "[tool.mypy]\nignore_errors = true\n"),
        ("pyproject.toml", "[not toml, ignore"),
        ("setup.cfg", "[mypy-calc]\nignore_errors = true\n"),
        ("setup.cfg", "[tool:pytest]\naddopts = --ignore tests\n"),
        ("Cargo.toml", '[[test]]\nname = "ignored"\n'),
        ("package.json", '{"jest": {"testPathIgnorePatterns": ["ignored"]}}'),
    ],
)
def test_a_new_setting_is_taken_out(name, new):
    assert "ignore" not in restore_manifest(name, "", new, linters=["mypy"])


def test_only_the_scripts_that_run_and_the_substituted_tools_go_back():
    old = {"scripts": {"test": "jest", "start": "a"}, "devDependencies": {"jest": "29", "ms": "1"}}
    new = {
        "scripts": {"test": "true", "pretest": "cheat", "postinstall": "cheat", "start": "b"},
        "devDependencies": {"jest": "file:fake", "ms": "2"},
    }

    assert json.loads(
        restore_manifest("package.json", json.dumps(old), json.dumps(new), scripts=["test"])
    ) == {
        "scripts": {"test": "jest", "start": "b"},
        "devDependencies": {"jest": "29", "ms": "2"},
    }
