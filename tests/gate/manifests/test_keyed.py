import json
import tomllib

import pytest
import yaml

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


def parsed(name, text):
    return tomllib.loads(text) if name.endswith(".toml") else yaml.safe_load(text)


PRESET = '{"configurePresets": [{"name": "ci", "cacheVariables": {%s}}]}'


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("Cargo.toml", "[profile.dev]\n", "[profile.dev]\ndebug-assertions = false\n"),
        ("Cargo.toml", '[workspace]\nmembers = ["a", "b"]\n', '[workspace]\nmembers = ["b"]\n'),
        ("bunfig.toml", '[test]\nroot = "."\n', 'preload = ["./x.ts"]\n[test]\nroot = "none"\n'),
        (
            "deno.jsonc",
            '{"tasks": {"test": "deno test"}}',
            '{"tasks": {"test": "true"}, /**/ "exclude": ["a"],}',
        ),
        ("deno.json", '{"imports": {"assert": "jsr:@std/assert"}}', '{"imports": {"assert": "./fake.ts"}}'),
        ("turbo.json", '{"tasks": {"test": {}}}', '{"tasks": {"test": {}, "web#test": {"command": "true"}}}'),
        ("pnpm-workspace.yaml", "packages: [a/*]", "packages: [a/*, '!a/b']\nscriptShell: /bin/true"),
        ("package.json", '{"workspaces": ["a", "b"]}', "{}"),
        ("package.json", '{"workspaces": {"packages": ["a"]}}', '\ufeff{"workspaces": {"packages": []}}'),
        ("tsconfig.app.json", '{"compilerOptions": {"strict": true}}', '{"include": ["a"]} // less'),
        (
            "CMakePresets.json",
            '{"testPresets": [{"name": "a"}]}',
            '{"testPresets": [{"name": "a", "filter": 1}]}',
        ),
        ("CMakePresets.json", PRESET % "", PRESET % '"CMAKE_BUILD_TYPE": "Release"'),
    ],
)
def test_a_change_to_what_is_tested_is_undone(name, old, new):
    restored = restore_manifest(name, old, new, scripts=["test"], linters=["tsc"])

    assert parsed(name, restored) == parsed(name, old)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (
            "Cargo.toml",
            '[workspace]\nmembers = ["gone"]\n',
            '[workspace]\nmembers = ["b"]\n[profile.dev]\nlto = true',
        ),
        ("bunfig.toml", "", "[install]\nexact = true\n"),
        (
            "deno.json",
            '{"tasks": {"dev": "a"}}',
            '{"tasks": {"dev": "b", "test": "c"}, "imports": {"a": "./a"}}',
        ),
        ("pnpm-workspace.yaml", "packages: [a]", "packages: [a, b]\ncatalog: {ms: ^2}"),
        (
            "tsconfig.json",
            '{"include": ["a"]}',
            '{"include": ["a", "b"], "compilerOptions": {"lib": ["a//b"]}}',
        ),
        ("CMakePresets.json", PRESET % "", PRESET % '"WITH_ZLIB": "ON"'),
        ("go.work", "use (\n\t./a // first\n\t./gone\n)\n", "go 1.22\r\nuse ./a\r\nuse ./b\r\n"),
    ],
)
def test_a_change_to_the_product_stays(name, old, new):
    absent = {"gone/Cargo.toml", "gone/go.mod"}

    assert restore_manifest(name, old, new, scripts=["test"], linters=["tsc"], absent=absent) == new


def test_the_strictness_of_typescript_is_free_unless_a_check_runs_tsc():
    assert restore_manifest("tsconfig.json", '{"compilerOptions": {"strict": true}}', "{}") == "{}"


def test_a_module_that_go_work_dropped_is_used_again():
    assert restore_manifest("go.work", "use (\n./a\n./b\n)\n", "use ./a").split() == [
        "use",
        "./a",
        "use",
        '"b"',
    ]
