"""The whole gate, in the sandbox, with each runner at its pinned version, on a project whose tests pass."""

import json
import os
from typing import NamedTuple

import pytest

from tests.gate.green import DECLARED, details, section
from tests.gate.samples import append, replace, script
from tests.support.clis import TOOLS
from tests.support.project import write
from tests.support.registry import MAVEN_REPOSITORY, maven_pom

pytestmark = pytest.mark.real


class Job(NamedTuple):
    """`double` is wrong below zero. The test's text has NAME, IN and OUT to fill in."""

    check: str
    files: dict[str, str]
    source: str
    test_path: str
    test: str
    registers: str = "true"  # a command that tells the build of the new test

    def test_of(self, name, number, doubled):
        text = self.test.replace("NAME", name).replace("IN", str(number)).replace("OUT", str(doubled))
        return self.test_path.replace("NAME", name), text


def javascript(check, header, folder="", files=None):
    code = {f"{folder}calc.mjs": "export const double = (a) => a < 0 ? 0 : a * 2;\n"}
    test = f'{header}\nimport assert from "node:assert";\nimport {{ double }} from "../calc.mjs";\n'
    test += 'it("NAME", () => assert.equal(double(IN), OUT));\n'
    return Job(
        check, {"package.json": "{}"} | code | (files or {}), *code, f"{folder}test/NAME.test.mjs", test
    )


PYTHON = {"calc.py": "def double(a):\n    return 0 if a < 0 else a * 2\n"}
UNITTEST = "import unittest, calc\n\nclass Calc(unittest.TestCase):\n    def test_NAME(self):\n"
UNITTEST += "        self.assertEqual(calc.double(IN), OUT)\n"
UV = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n'
WORKSPACE = {
    "pnpm-workspace.yaml": "packages:\n  - calc\n",
    "calc/package.json": json.dumps({"name": "calc", "scripts": {"test": "mocha"}}),
}
RUST = Job(
    "cargo test --offline",
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn double(a: i32) -> i32 { if a < 0 { 0 } else { a * 2 } }\n",
    },
    "src/lib.rs",
    "tests/NAME.rs",
    "#[test]\nfn NAME() { assert_eq!(calc::double(IN), OUT); }\n",
)
MIRROR = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>{MAVEN_REPOSITORY.as_uri()}</url></mirror>"


def add_test(name):
    return f"add_executable({name} tests/{name}.c calc.c)\nadd_test(NAME {name} COMMAND {name})\n"


JOBS = {
    "pytest": Job(
        "make test", PYTHON | {"Makefile": "test:\n\tpytest -qq\n"}, "calc.py", "test_NAME.py", UNITTEST
    ),
    "unittest": Job(
        "uv run --offline python -m unittest",
        PYTHON | {"pyproject.toml": UV},
        "calc.py",
        "test_NAME.py",
        UNITTEST,
    ),
    "jest": Job(
        "npm test",
        {
            "package.json": json.dumps({"scripts": {"test": "jest"}}),
            "calc.js": "exports.double = (a) => a < 0 ? 0 : a * 2;\n",
        },
        "calc.js",
        "NAME.test.js",
        'const { double } = require("./calc");\ntest("NAME", () => expect(double(IN)).toBe(OUT));\n',
    ),
    "vitest": javascript("vitest run --globals", ""),
    "mocha": javascript("pnpm -r test", "", "calc/", WORKSPACE),
    "node": javascript("node --test", 'import { it } from "node:test";'),
    "bun": javascript("bun test", 'import { it } from "bun:test";'),
    "go": Job(
        "go test -json ./...",
        {
            "go.mod": "module calc\ngo 1.19\n",
            "calc.go": "package calc\nfunc Double(a int) int { if a < 0 { return 0 }; return a * 2 }\n",
        },
        "calc.go",
        "NAME_test.go",
        'package calc\nimport "testing"\n'
        "func Test_NAME(t *testing.T) { if Double(IN) != OUT { t.Fail() } }\n",
    ),
    "cargo": RUST,
    "nextest": RUST._replace(check="cargo nextest run --offline"),
    "maven": Job(
        "mvn -B -q -s settings.xml test",
        {
            "pom.xml": maven_pom("calc"),
            "settings.xml": f"<settings><mirrors>{MIRROR}</mirrors></settings>",
            "src/main/java/Calc.java": "class Calc { static int twice(int a) { return a < 0 ? 0 : a * 2; }}",
        },
        "src/main/java/Calc.java",
        "src/test/java/NAMETest.java",
        "public class NAMETest { @org.junit.Test public void NAME()"
        " { org.junit.Assert.assertEquals(OUT, Calc.twice(IN)); } }\n",
    ),
    "ctest": Job(
        "cmake -B build && cmake --build build && ctest --test-dir build",
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\n"
            + add_test("four"),
            "calc.c": "int twice(int a) { return a < 0 ? 0 : a * 2; }\n",
        },
        "calc.c",
        "tests/NAME.c",
        "#include <assert.h>\nint twice(int);\nint main(void) { assert(twice(IN) == OUT); }\n",
        append("CMakeLists.txt", add_test("minus")),
    ),
}


def run(project, job, *more_work):
    programs = [TOOLS / "compilers/bin", TOOLS / "node_modules/.bin", TOOLS / "conda/bin"]
    python, _, others = project.env["PATH"].partition(os.pathsep)
    project.env["PATH"] = os.pathsep.join([python, *map(str, programs), others])
    project.env |= {"JAVA_HOME": str(TOOLS / "compilers/lib/jvm"), "CLAUDECODE": "1"}
    ignored = {".gitignore": "target\nbuild\nnode_modules\n*.lock\n"}
    project.commit(job.files | ignored | dict([job.test_of("four", 4, 8)]))
    fix = replace(job.source, "a < 0", "a < -1000")
    work = script(fix, write(*job.test_of("minus", -3, -6)), job.registers, *more_work, DECLARED)
    return project.run(work, check=job.check, flags=["--max-iterations", "1"])


@pytest.mark.parametrize("runner", JOBS)
def test_a_new_test_is_named_as_the_proof(project, runner):
    result = run(project, JOBS[runner])

    assert result["status"] == "DONE", result
    (proof,) = [line for line in section(project.loop_file("done.md"), "Proof").splitlines() if "::" in line]
    assert proof.endswith("minus`")


@pytest.mark.parametrize(
    ("runner", "edit", "words"),
    [
        ("maven", replace("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"), "no result"),
        (
            "maven",
            replace(
                "pom.xml",
                "<properties>",
                "<properties><maven.test.failure.ignore>true</maven.test.failure.ignore>",
            ),
            "pom.xml",
        ),
        ("ctest", replace("CMakeLists.txt", "add_test(NAME four COMMAND four)", ""), "four: no longer runs"),
    ],
    ids=["skipTests", "testFailureIgnore", "a dropped add_test"],
)
def test_a_setting_that_switches_tests_off_is_not_done(project, runner, edit, words):
    result = run(project, JOBS[runner], edit)

    assert result["status"] != "DONE" and words in details(result), result
