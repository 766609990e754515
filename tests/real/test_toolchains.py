"""Real package managers and a real database, under the default confinement and with no flag."""

import os
import subprocess
import tempfile

import pytest

from tests.support.clis import TOOLS
from tests.support.project import DONE, eventually
from tests.support.registry import Registry, maven_pom

pytestmark = [pytest.mark.real, pytest.mark.confinement]

NODE_PACKAGE = '{"scripts": {"test": "node test.js"}, "dependencies": {"answer": "1.0.0"}}'
NODE_TEST = "require('assert').equal(require('answer'), 42)\n"


def uv(project, url):
    project.env["UV_DEFAULT_INDEX"] = f"{url}/simple"
    manifest = (
        '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["answer"]\n'
    )
    project.write({"pyproject.toml": manifest, ".gitignore": ".venv\n"})
    return "uv lock", "uv run python -c 'import answer; assert answer.VALUE == 42'"


def pnpm(project, url):
    project.write({"package.json": NODE_PACKAGE, "test.js": NODE_TEST, ".gitignore": "node_modules\n"})
    project.write({".npmrc": f"registry={url}/npm/\nupdate-notifier=false\n"})
    return "pnpm install --lockfile-only", "pnpm test"


def yarn(project, url):
    settings = f"npmRegistryServer: {url}/npm\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"
    project.write({"package.json": NODE_PACKAGE, "test.js": NODE_TEST, ".yarnrc.yml": settings})
    project.write({".gitignore": ".yarn\n.pnp.*\n", "yarn.lock": ""})
    return "yarn install --no-immutable", "yarn test"


def cargo(project, url):
    source = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{url}/cargo/"\n'
    manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nanswer = "1"\n'
    project.write({"../home/.cargo/config.toml": source, "Cargo.toml": manifest, ".gitignore": "target\n"})
    project.write({"src/lib.rs": "#[test]\nfn it_is_42() { assert_eq!(answer::VALUE, 42); }\n"})
    return "cargo generate-lockfile", "cargo test"


def go(project, url):
    project.env |= {"GOPROXY": f"{url}/go", "GONOSUMDB": "example.com"}
    test = 'package app\nimport ("testing"; "example.com/answer")\n'
    test += "func TestIt(t *testing.T) { if answer.Value != 42 { t.Fail() } }\n"
    project.write({"go.mod": "module app\ngo 1.19\n", "app_test.go": test})
    return "go mod tidy", "go test ./..."


def maven(project, url):
    pom = maven_pom("app")
    mirror = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>{url}/maven</url></mirror>"
    test = "public class AppTest { @org.junit.Test public void it() throws Exception"
    test += ' { java.io.File.createTempFile("app", "").delete(); } }\n'
    project.write({"pom.xml": pom, "src/test/java/AppTest.java": test, ".gitignore": "target\n"})
    project.write({"../home/.m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    # Java takes the home folder from the list of users, and not from HOME.
    project.env["MAVEN_OPTS"] = f"-Duser.home={project.home}"
    return "true", "mvn -B -q test"


@pytest.fixture
def registry(confined):
    tools = f"{TOOLS / 'node_modules/.bin'}:{TOOLS / 'conda/bin'}"
    confined.env["PATH"] += f":{tools}"
    with Registry(confined.folder / "registry") as served:
        yield served


def run(project, name, test):
    result = project.run(f"{test} && touch {name}.txt; {DONE}", check=f"{test} && ls {name}.txt", name=name)
    assert (result["status"], result["iterations"]) == ("DONE", 1), result
    assert project.git("diff", "--name-only", "main", f"orbit/{name}") == f"{name}.txt"


@pytest.mark.parametrize("toolchain", [uv, pnpm, yarn, cargo, go, maven])
def test_a_project_installs_and_tests_and_a_second_loop_downloads_nothing(confined, registry, toolchain):
    lock, test = toolchain(confined, registry.url)
    confined.sh(f"cp -R ~ ../other-home; HOME=$PWD/../other-home; {lock}")
    confined.commit()
    registry.requests.clear()

    run(confined, "first", test)
    assert registry.requests
    registry.requests.clear()
    run(confined, "second", test)

    assert registry.requests == []


@pytest.mark.parametrize("toolchain", [yarn, cargo, go, maven])
def test_packages_that_the_user_has_are_not_downloaded(confined, registry, toolchain):
    lock, test = toolchain(confined, registry.url)
    confined.sh(f"{lock} && {test}")
    confined.commit()
    registry.requests.clear()

    run(confined, "loop", test)

    assert registry.requests == []


def test_a_check_reaches_postgres_by_its_socket_in_tmp_and_by_its_port(confined, registry):
    port = 20_000 + os.getpid() % 10_000
    account = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        os.chmod(data, 0o777)
        options = {"env": confined.env, "cwd": data, **account}
        subprocess.run([TOOLS / "conda/bin/initdb", "-U", "app", "-A", "trust", "db"], check=True, **options)
        server = [TOOLS / "conda/bin/postgres", "-D", "db", "-k", "/tmp", "-p", str(port)]
        with subprocess.Popen(server, **options) as postgres:
            query = f"{TOOLS}/conda/bin/psql -U app -d postgres -p {port} -c 'select 1'"
            confined.commit({"test.sh": f"{query} -h /tmp && {query} -h 127.0.0.1\n"})
            try:
                eventually(lambda: confined.sh("sh test.sh", check=False).returncode == 0)
                run(confined, "loop", "sh test.sh")
            finally:
                postgres.terminate()
