"""How often the gate runs real package managers."""

import json
import shutil

import pytest

from orbit_loop.environment.environment import SetupFailed
from tests.support.clis import TOOLS
from tests.support.gate_runs import COUNT, in_gate, installs
from tests.support.project import DONE
from tests.support.registry import Registry

pytestmark = pytest.mark.real

PACKAGE = {"name": "app", "version": "1.0.0", "dependencies": {"answer": "1.0.0"}}
ANSWER = """node -p 'require("answer")'"""
EDITABLE = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'


def count_runs(project, program, verb):
    real = shutil.which(program, path=project.env["PATH"])
    wrapper = f'#!/bin/sh\nif [ "$1" = {verb} ]; then {COUNT}; fi\nexec {real} "$@"\n'
    project.write({f"../counting/{program}": wrapper})
    (project.folder / "counting" / program).chmod(0o755)
    project.env["PATH"] = f"{project.folder}/counting:{project.env['PATH']}"


def node(project, url, **fields):
    project.write({"package.json": json.dumps(PACKAGE | fields), ".gitignore": "node_modules\n"})
    project.write({".npmrc": f"registry={url}/npm/\nupdate-notifier=false\naudit=false\n"})
    return f'test "$({ANSWER})" = 42', "echo 'module.exports = 0' > node_modules/answer/index.js"


def npm(project, url, **fields):
    commands = node(project, url, **fields)
    project.sh("npm install --package-lock-only --ignore-scripts")
    count_runs(project, "npm", "ci")
    return commands


def pnpm(project, url, **fields):
    commands = node(project, url, **fields)
    project.sh("pnpm install --lockfile-only")
    count_runs(project, "pnpm", "install")
    return commands


def uv(project, url):
    project.env["UV_DEFAULT_INDEX"] = f"{url}/simple"
    manifest = (
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["answer"]\n'
    )
    project.write({"pyproject.toml": manifest + EDITABLE, "src/app/__init__.py": "", ".gitignore": ".venv\n"})
    project.sh("uv lock")
    count_runs(project, "uv", "sync")
    spoil = "cd $VIRTUAL_ENV/lib/*/site-packages && echo 'VALUE = 0' > answer.py"
    return "python -c 'import app, answer; assert answer.VALUE == 42'", spoil


@pytest.fixture
def url(tmp_path):
    with Registry(tmp_path / "registry") as served:
        yield served.url


def with_tools(project):
    project.env["PATH"] += f":{TOOLS / 'node_modules/.bin'}:{TOOLS / 'conda/bin'}"
    return project


@pytest.mark.confinement
@pytest.mark.parametrize("toolchain", [npm, pnpm, uv])
def test_a_job_installs_twice_and_the_gate_never_again_for_that_lock_file(confined, url, toolchain):
    test, spoil = toolchain(with_tools(confined), url)
    confined.commit()

    for name, total in (("first", 2), ("second", 3)):
        work = f"mkdir -p src/app tests; touch {name}.js src/app/{name}.py tests/test_{name}.py; {DONE}"
        result = confined.run(work, check=f"test -f {name}.js && {test} && {spoil}", name=name)

        assert (result["status"], result["iterations"], installs(confined)) == ("DONE", 1, total), result


def test_a_manifest_that_changed_without_its_lock_file_still_fails(project, url):
    npm(project, url)
    in_gate(project.commit(), ANSWER)
    project.commit({"package.json": json.dumps(PACKAGE | {"dependencies": {"answer": "2.0.0"}})})

    with pytest.raises(SetupFailed):
        in_gate(project, ANSWER)


def test_an_install_script_serves_only_commits_with_the_same_code(project, url):
    npm(project, url, scripts={"postinstall": "node hook.js"})
    project.commit({"hook.js": "require('./patch')", "patch.js": "", "app.js": ""})
    in_gate(project, ANSWER)
    patch = "require('fs').writeFileSync('node_modules/answer/index.js', 'module.exports = 7')"

    assert in_gate(project.commit({"patch.js": patch}), ANSWER) == "7"
    assert in_gate(project.commit({"patch.js": "", "app.js": "changed"}), ANSWER) == "42"
    assert installs(project) == 2


def test_a_build_in_the_set_up_sees_new_and_changed_sources(project, url):
    npm(project, url, scripts={"build": "cat src/* > bundle"})
    setup = "npm ci && npm run build"

    assert in_gate(project.commit({"src/a": "1"}), "cat bundle", setup) == "1"
    assert in_gate(project.commit({"src/b": "2"}), "cat bundle", setup) == "12"
    assert in_gate(project.commit({"src/a": "3"}), "cat bundle", setup) == "32"


def test_a_local_package_that_pnpm_copies_is_installed_again_when_it_changes(project, url):
    project.write({"lib/package.json": '{"name": "answer", "version": "1.0.0"}', "lib/index.js": ""})
    pnpm(with_tools(project), url, dependencies={"answer": "file:lib"})

    for value in "12":
        assert in_gate(project.commit({"lib/index.js": f"module.exports = {value}"}), ANSWER) == value


def test_a_workspace_is_linked_so_its_code_may_change(project, url):
    project.write({"packages/lib/package.json": '{"name": "answer", "version": "1.0.0"}'})
    npm(project, url, workspaces=["packages/*"])

    for value in "12":
        project.commit({"packages/lib/index.js": f"module.exports = {value}"})
        assert in_gate(project, ANSWER) == value
    assert installs(project) == 1


def test_a_project_that_is_installed_as_a_copy_is_installed_again_when_it_changes(project, url):
    uv(with_tools(project), url)

    for value in "12":
        project.commit({"src/app/__init__.py": f"print({value})"})
        assert in_gate(project, "python -c 'import app'", "uv pip install --no-cache .") == value
