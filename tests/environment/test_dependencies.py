"""Checks that need more than the commit either work, or are refused before any spend with the fix."""

import json
import shutil
import sys
import sysconfig
import zipfile

import pytest

from orbit_loop.environment.setup import installs
from tests.support.project import DONE, Project, autonomy_levels, write

pytestmark = pytest.mark.slow

FINISH = f"touch done.txt; {DONE}"
# The least that lets pip make an editable install with no download.
BACKEND = """
import os, zipfile

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(os.path.join(wheel_directory, "calc-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src"))
        wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("calc-1.dist-info/entry_points.txt", "[console_scripts]\\ncalc = calc:main\\n")
        wheel.writestr("calc-1.dist-info/RECORD", "")
    return "calc-1-py3-none-any.whl"
"""


@pytest.mark.parametrize(
    "check", [". ./.env && test -f done.txt", "echo 'KeyError: DATABASE_URL'; test -f done.txt"]
)
def test_a_needed_ignored_file_is_refused_with_the_fix_and_then_works(project, check):
    project.commit({".gitignore": ".env\n", ".env": "DATABASE_URL=postgres://x\n"})

    refused = project.run(FINISH, check=check)
    assert (refused.code, project.calls) == (2, [])
    assert "Add the line `.env` to .worktreeinclude" in refused.err
    assert project.git("branch", "--list", "orbit/*") == ""

    project.write({".worktreeinclude": "\ufeff# Secrets\r\n.env\r\n"})
    assert project.run(FINISH, check=check)["status"] == "DONE"
    assert ".env" not in project.on_branch()


def test_a_missing_program_is_refused_but_a_missing_script_is_just_red(project):
    refused = project.run(FINISH, check="pytset -q")
    assert (refused.code, project.calls) == (2, [])
    assert "needs pytset" in refused.err

    result = project.run(f"{write('new.sh', 'true')}; chmod +x new.sh; {DONE}", check="./new.sh")
    assert result["status"] == "DONE"


def test_a_failed_set_up_is_refused_before_any_spend(project):
    result = project.run(FINISH, flags=["--setup", "echo no such package; false"])

    assert (result.code, project.calls) == (2, [])
    assert "no such package" in result.err


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_lock_file_is_installed_once_and_again_when_it_changes(project):
    package = {
        "name": "app",
        "dependencies": {"a": "file:a"},
        "scripts": {"postinstall": "echo x >> $OUTSIDE/installs"},
    }
    for name in "ab":
        project.write(
            {f"{name}/index.js": "", f"{name}/package.json": json.dumps({"name": name, "version": "1.0.0"})}
        )
    project.write({"package.json": json.dumps(package)})
    project.sh("npm install --package-lock-only --ignore-scripts --no-audit")
    project.commit()
    add = "npm install ./b --package-lock-only --ignore-scripts --no-audit"

    result = project.run("touch one", add, DONE, check="""node -e 'require("a"); require("b")'""")

    assert result["status"] == "DONE", result
    assert (project.outside / "installs").read_text().count("x") == 3  # the start, the change, the gate
    assert not any("node_modules" in path for path in project.on_branch())


def test_a_submodule_is_there_or_the_run_is_refused_with_the_fix(project):
    library = Project(project.folder, "library").commit({"lib.txt": "library\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendored")
    project.commit()
    check = "cat vendored/lib.txt && test -f done.txt"

    assert project.run(FINISH, check=check)["status"] == "DONE"
    assert project.git("diff", "--name-only", "main", "orbit/loop") == "done.txt"

    project.sh("git clone -q . ../clone")
    project.root = project.folder / "clone"
    refused = project.run(FINISH, check=check)
    assert (refused.code, "git submodule update --init" in refused.err) == (2, True)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_have_their_content_and_are_committed_as_pointers(project):
    project.sh("git lfs install --local && git lfs track '*.bin'")
    project.commit({"model.bin": "weights\n"})

    result = project.run(f"echo more > new.bin; {DONE}", check="grep weights model.bin && grep more new.bin")

    assert result["status"] == "DONE", result
    assert project.on_branch("new.bin").startswith("version https://git-lfs")


@pytest.mark.parametrize("autonomy", autonomy_levels())
def test_checks_import_the_worktree_and_an_editable_install_leaves_the_users_environment_alone(
    project, autonomy
):
    pyproject = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project.commit(
        {"pyproject.toml": pyproject, "backend.py": BACKEND, "src/calc.py": "def main(): return 1\n"}
    )
    project.sh(f"'{sys.executable}' -m venv --without-pip .venv && echo .venv > .git/info/exclude")
    (site,) = project.root.glob(".venv/lib/*/site-packages")
    (site / "pip.pth").write_text(sysconfig.get_path("purelib"))
    project.env |= {
        "VIRTUAL_ENV": str(project.root / ".venv"),
        "PATH": f"{project.root}/.venv/bin:{project.env['PATH']}",
    }
    project.sh("python -m pip install -q --no-index -e .")
    before = project.fingerprint()
    fix = write("src/calc.py", "def main(): return None\n")

    scripts = (fix, f"python -m pip install --no-index -e . && {DONE}")
    result = project.run(*scripts, check=["calc", ".venv/bin/calc"], flags=["--autonomy", autonomy])

    assert (result["status"], project.calls) == ("DONE", [1, 2]), result
    assert "calc`: PASS" in project.loop_file("progress.md").partition("## Iteration 2")[0]
    assert project.fingerprint() == before


def test_an_environment_named_venv_is_used_without_being_active(project):
    project.commit({".gitignore": "venv\n", "src/calc.py": "value = 1\n"})
    project.sh(f"'{sys.executable}' -m venv --without-pip venv")
    (site,) = project.root.glob("venv/lib/*/site-packages")
    (site / "calc.pth").write_text(str(project.root / "src"))
    check = "venv/bin/python -c 'import calc; assert calc.value == 22'"

    result = project.run(f"echo 'value = 22' > src/calc.py; {DONE}", check=check)

    assert result["status"] == "DONE", result
    assert project.on_branch() == [".gitignore", "readme.txt", "src/calc.py"]


def test_an_ignored_module_that_a_build_made_is_refused_with_the_fix(project):
    project.commit({".gitignore": "_version.py\n", "calc/__init__.py": "", "calc/_version.py": ""})

    refused = project.run(FINISH, check="python -c 'import calc._version' && test -f done.txt")

    assert (refused.code, project.calls) == (2, [])
    assert "Add the line `calc/_version.py` to .worktreeinclude" in refused.err


def test_a_requirement_that_the_user_lacks_is_installed_and_may_fail_to_be(project):
    with zipfile.ZipFile(project.outside / "lacking-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lacking.py", "")
        wheel.writestr("lacking-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lacking\nVersion: 1\n")
        wheel.writestr("lacking-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("lacking-1.dist-info/RECORD", "")
    project.commit({"requirements.txt": "lacking>=1\n", "requirements-dev.txt": "unobtainable\n"})
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(project.outside)}

    result = project.run(FINISH, check="python -c 'import lacking' && test -f done.txt", env=offline)

    assert result["status"] == "DONE", result


@pytest.mark.parametrize("own_name", ["my-pkg", "my_pkg", "My.Pkg"])
def test_an_extra_of_the_project_itself_is_never_fetched_from_an_index(tmp_path, own_name):
    extras = f'all = ["{own_name}[test]", "other"]'
    (tmp_path / "pyproject.toml").write_text(
        f'[project]\nname = "my-pkg"\n[project.optional-dependencies]\n{extras}\n'
    )

    [install] = installs(tmp_path, ".", "", at_start=lambda _: b"")

    assert "other" in install.command and own_name not in install.command


def test_set_up_runs_again_in_a_worktree_that_was_deleted(project):
    flags = ["--setup", "touch installed", "--max-iterations", "1"]
    project.run("touch one", FINISH, check="test -f installed && test -f done.txt", flags=flags)
    (files,) = project.home.rglob("work/files")
    shutil.rmtree(files)

    assert (project.resume("--max-iterations", "3")["status"], project.calls) == ("DONE", [1, 2])
    assert "FAIL" not in project.loop_file("progress.md").partition("## Iteration 2")[2]
