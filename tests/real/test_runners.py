"""Each interpreted runner, at its pinned version, gives its tests by name and behaves as it does unasked."""

import json
import re
from typing import NamedTuple

import pytest

from tests.support.clis import TOOLS
from tests.support.reports import Checkout, layer_venv

pytestmark = pytest.mark.real


class Runner(NamedTuple):
    command: str
    file: str  # {} is the file's stem
    header: str
    suite: str
    one_test: str  # {} is its body
    exit_early: str = "process.exit(0)"
    bail: str = ""

    def source(self, body):
        return self.header + self.one_test.replace("{}", body)

    def id(self, name, folder=""):
        separator = "::" if self.file.endswith(".py") else " > "
        return f"{folder}{self.file.format('a')}::Sums{separator}{name}"


PYTHON_SUITE = """
class Sums(unittest.TestCase):
    def test_fails(self):
        self.assertEqual(41, 42)
    def test_passes(self):
        pass
    @unittest.skip("later")
    def test_skips(self):
        pass
"""
PYTHON_TEST = "class Other(unittest.TestCase):\n    def test_one(self):\n        {}\n"
JS_SUITE = """
describe("Sums", () => {
  it("test_fails", () => { assert.strictEqual(41, 42); });
  it("test_passes", () => {});
  it.skip("test_skips", () => {});
});
"""
DENO_SUITE = """
Deno.test("Sums", async (t) => {
  await t.step("test_fails", () => { assert.strictEqual(41, 42); });
  await t.step("test_passes", () => {});
  await t.step({ name: "test_skips", ignore: true, fn() {} });
});
"""
JS_TEST = 'it("one", async () => { {} });\nit("two", () => { });\n'
REQUIRE = 'const assert = require("node:assert");\n'
IMPORT = 'import assert from "node:assert";\n'


def python(command):
    return Runner(
        command, "test/test_{}.py", "import os, unittest\n", PYTHON_SUITE, PYTHON_TEST, "os._exit(0)"
    )


def javascript(command, header, **options):
    return Runner(command, "test/{}.test.js", header, JS_SUITE, JS_TEST, **options)


RUNNERS = {
    "pytest": python("pytest")._replace(bail="-x"),
    "unittest": python("python -m unittest discover -s test")._replace(bail="--failfast"),
    "jest": javascript("jest -i --no-cache", REQUIRE, bail="--bail"),
    "vitest": javascript(
        "vitest run --globals --no-cache --no-file-parallelism",
        IMPORT,
        exit_early="process.reallyExit(0)",
        bail="--bail 1",
    ),
    "mocha": javascript("mocha", REQUIRE, bail="--bail"),
    "node": javascript("node --test", REQUIRE + 'const { describe, it } = require("node:test");\n'),
    "bun": javascript("bun test", IMPORT + 'import { describe, it } from "bun:test";\n'),
    "deno": Runner(
        "deno test --no-check -A",
        "test/{}.test.js",
        IMPORT,
        DENO_SUITE,
        'Deno.test({ name: "one", sanitizeExit: false, async fn() { {} } });\n',
        "await new Promise((wake) => setTimeout(wake, 500)); Deno.exit(0)",  # once it has printed a line
    ),
}


def each(*names):
    return pytest.mark.parametrize("runner", [RUNNERS[name] for name in names], ids=names)


every_runner = each(*RUNNERS)


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout(tmp_path, {"package.json": "{}"})
    checkout.env |= {"PYTHONDONTWRITEBYTECODE": "1", "npm_config_update_notifier": "false"}
    checkout.env |= {"DENO_DIR": str(tmp_path / "deno"), "DENO_NO_UPDATE_CHECK": "1", "UV_OFFLINE": "1"}
    (tmp_path / "node_modules").symlink_to(TOOLS.resolve() / "node_modules")
    return checkout


def sums(runner, folder=""):
    return {folder + runner.file.format("a"): runner.header + runner.suite}


def expected(runner, folder=""):
    names = {"test_fails": "failed", "test_passes": "passed", "test_skips": "skipped"}
    outcomes = {runner.id(name, folder): outcome for name, outcome in names.items()}
    if runner is RUNNERS["deno"]:  # where the parent of steps is a test too
        outcomes[f"{folder}test/a.test.js::Sums"] = "failed"
    return outcomes


def without_numbers(output):
    return re.sub(r"\d+(\.\d+)?(m?s)?", "", re.sub(r" [\[(][\d.]+ ?m?s[])]", "", output))


@every_runner
def test_each_test_is_named_and_the_command_is_unchanged(checkout, runner):
    checkout.write(sums(runner))
    plain = checkout.run_plainly(runner.command)
    files = sorted(checkout.root.rglob("*"))

    ran = checkout.run(runner.command)

    assert ran.outcomes == expected(runner)
    message = ran.message(runner.id("test_fails"))
    assert re.search(r"(?s)41.*42|42.*41", message) and re.search(rf"{runner.file.format('a')}:\d", message)
    assert str(checkout.root) not in message
    assert (ran.code, without_numbers(ran.output)) == (plain.code, without_numbers(plain.output))
    assert sorted(checkout.root.rglob("*")) == files


@every_runner
def test_a_file_that_cannot_load_is_broken(checkout, runner):
    file = runner.file.format("b")
    checkout.write({file: runner.header + "missing_name\n"})

    ran = checkout.run(runner.command)

    assert ran.outcomes == {file: "broken"}
    assert "missing_name" in ran.message(file)
    assert ran.code == checkout.run_plainly(runner.command).code


@every_runner
def test_a_runner_that_dies_is_broken(checkout, runner):
    checkout.write({runner.file.format("a"): runner.source(runner.exit_early)})

    assert "broken" in checkout.run(runner.command).outcomes.values()


@every_runner
def test_a_runner_that_finds_no_test_gives_an_empty_list(checkout, runner):
    checkout.write({"test/readme.txt": ""})

    assert checkout.run(runner.command).tests == []


@every_runner
def test_make_and_npm_in_a_subfolder_hide_nothing(checkout, runner):
    script = f"NODE_OPTIONS=--no-deprecation PYTHONPATH=src {runner.command}"
    layer_venv(checkout).write(sums(runner, "app/"))
    checkout.write({"app/package.json": json.dumps({"scripts": {"test": script}})})
    checkout.write({"Makefile": "test:\n\tcd app && npm test\n"})

    assert checkout.run("make test").outcomes == expected(runner, "app/")


@each("jest", "vitest", "mocha", "node", "bun", "deno")
def test_the_packages_of_a_pnpm_workspace_are_told_apart(checkout, runner):
    checkout.write({"pnpm-workspace.yaml": "packages: ['packages/*']\n"})
    for name in ("x", "y"):
        manifest = {"name": name, "scripts": {"test": runner.command}}
        checkout.write({f"packages/{name}/package.json": json.dumps(manifest)})
        checkout.write(sums(runner, f"packages/{name}/"))

    ran = checkout.run("pnpm -r --no-bail test")

    assert ran.outcomes == expected(runner, "packages/x/") | expected(runner, "packages/y/")


@each("pytest", "unittest")
def test_uv_run_hides_nothing(checkout, runner):
    layer_venv(checkout).write(sums(runner))
    checkout.write({"pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'})

    assert checkout.run(f"uv run {runner.command}").outcomes == expected(runner)


@each("pytest", "unittest", "jest", "vitest", "mocha")
def test_keep_going_overrides_bail(checkout, runner):
    checkout.write(sums(runner) | {runner.file.format("b"): runner.header + runner.suite})
    command = f"{runner.command} {runner.bail}"

    stopped = list(checkout.run(command).outcomes.values())
    kept_going = list(checkout.run(command, keep_going=True).outcomes.values())

    assert (stopped.count("failed"), stopped.count("broken"), kept_going.count("failed")) == (1, 0, 2)


@each("jest", "vitest", "mocha", "node")
def test_a_runner_that_a_test_starts_is_not_reported(checkout, runner):
    inner = 'require("node:test")("inner", () => {});'
    start = 'process.getBuiltinModule("child_process").execSync("env -u NODE_TEST_CONTEXT node inner.cjs")'
    file = runner.file.format("a")
    checkout.write({file: runner.source(start), "inner.cjs": inner})

    assert checkout.run(runner.command).outcomes == {f"{file}::one": "passed", f"{file}::two": "passed"}


@each("jest", "vitest", "mocha", "node", "bun")
def test_a_failed_hook_fails_its_test_and_namesakes_are_numbered(checkout, runner):
    header = runner.header.replace("describe, it", "afterEach, describe, it")
    hooked = 'describe("a", () => { afterEach(() => { throw new Error("torn"); }); it("x", () => {}); });'
    file = runner.file.format("a")
    checkout.write({file: f'{header}it("twin", () => {{}}); it("twin", () => {{}});\n{hooked}'})

    ran = checkout.run(runner.command)

    assert ran.outcomes == {
        f"{file}::twin": "passed",
        f"{file}::twin #2": "passed",
        f"{file}::a > x": "failed",
    }
    assert "torn" in ran.message(f"{file}::a > x")


@pytest.mark.parametrize(
    ("name", "options", "first_line"),
    [
        ("jest", "", "jest.retryTimes(1);"),
        ("vitest", "--retry 1", ""),
        ("mocha", "--retries 1", ""),
        ("bun", "--retry 1", ""),
    ],
)
def test_a_retry_that_passes_is_passed(checkout, name, options, first_line):
    runner = RUNNERS[name]
    checkout.write({"test/a.test.js": f"{first_line} let tries = 0;" + runner.source("assert(tries++)")})

    ran = checkout.run(f"{runner.command} {options}")

    assert ran.outcomes == {"test/a.test.js::one": "passed", "test/a.test.js::two": "passed"}


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("jest", "jest --maxWorkers 2 --no-cache --json --outputFile own.txt"),
        ("vitest", "vitest run --globals --reporter junit --outputFile own.txt"),
        ("mocha", "mocha --parallel --jobs 2 --reporter xunit --reporter-option output=own.txt"),
        ("node", "node --test --test-reporter tap > own.txt; cat own.txt"),
        ("node", "node test/a.test.js > own.txt"),
        ("bun", "bun test --reporter junit --reporter-outfile own.txt"),
        ("deno", "deno test --no-check --parallel --junit-path own.txt"),
    ],
)
def test_the_users_own_reporter_still_works(checkout, name, command):
    checkout.write(sums(RUNNERS[name]))

    assert checkout.run(command).outcomes == expected(RUNNERS[name])
    assert "test_passes" in (checkout.root / "own.txt").read_text()


def test_tests_that_bun_does_not_name_are_unknown(checkout):
    checkout.write(sums(RUNNERS["bun"]))

    assert checkout.run("bun test --only-failures").tests is None


def test_deno_is_broken_when_types_do_not_check(checkout):
    checkout.write({"a_test.ts": 'const answer: number = "text";\n'})

    assert "TS2322" in checkout.run("deno test").message("")


def test_node_runs_under_its_permission_model(checkout):
    checkout.write({"package.json": json.dumps({"scripts": {"test": "node --experimental-permission -e 0"}})})

    assert checkout.run("npm test").code == checkout.run_plainly("npm test").code
