"""The projects whose releases are replayed.

A project is here because its published releases hold its tests, and its suite is quick and passes at
each of them. Each list of versions is an unbroken run of one line of releases, less any that were withdrawn.
"""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tests.support import releases

# The test runners of the Node projects, and all that their code and tests import.
NODE_TOOLS = """
    mocha@11.8.0 tape@5.10.2 tsx@4.23.15
    @wry/caches@1.0.1 @wry/context@0.7.4 @wry/equality@0.5.7 @wry/trie@0.5.0 ajv@8.20.0 ist@1.1.7
    prosemirror-model@1.25.13 prosemirror-test-builder@1.1.1 prosemirror-transform@1.12.6
    reusify@1.1.0 tslib@2.9.1 uri-js@4.4.1
""".split()


class Language(NamedTuple):
    name: str
    comment: str
    fetch: Callable[[str, str], Path]
    tools: list[str]


PYTHON = Language("Python", "#", releases.sdist, [])  # Orbit's development environment has pytest
JAVASCRIPT = Language("JavaScript", "//", releases.npm_package, NODE_TOOLS)
TYPESCRIPT = Language("TypeScript", "//", releases.npm_package, NODE_TOOLS)


class Runner(NamedTuple):
    command: str
    empty_test: str


PYTEST = Runner("python -m pytest -q", "def test_it_works():\n    assert True\n")
PYTEST_IN_SRC = PYTEST._replace(command=f"PYTHONPATH=src {PYTEST.command}")
TAPE = Runner(
    "node_modules/.bin/tape",
    "require('tape')('it works', function (t) {\n  t.ok(true)\n  t.end()\n})\n",
)
NODE_TEST = Runner("node --test", "require('node:test').test('it works', () => {})\n")
# Mocha's default of 2 s a test would let a busy machine fail a suite.
MOCHA = Runner("node_modules/.bin/mocha --import=tsx --timeout=20000", "it('works', () => {})\n")


class Package(NamedTuple):
    name: str
    credit: str  # the author and the licence
    language: Language
    versions: str
    runner: Runner
    arguments: str
    product_file: str  # a git pathspec that matches one file in every release
    new_test: str  # a path at which the check would find a new test
    built: tuple[str, ...] = ()  # published folders that the project does not commit
    extra_files: tuple[tuple[str, str], ...] = ()  # added alike to every release

    @property
    def check(self) -> str:
        return f"{self.runner.command} {self.arguments}".strip()


class Pair(NamedTuple):
    package: Package
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.package.name} {self.old} -> {self.new}"


TUNING = [
    Package(
        name="cachetools",
        credit="Thomas Kemmer, MIT",
        language=PYTHON,
        versions="5.2.0 5.2.1 5.3.0 5.3.1 5.3.2 5.3.3 5.4.0 5.5.0 5.5.1 5.5.2 6.0.0",
        runner=PYTEST_IN_SRC,
        arguments="",
        product_file="src/cachetools/keys.py",
        new_test="tests/test_it_works.py",
    ),
    Package(
        name="sqlparse",
        credit="Andi Albrecht, BSD-3-Clause",
        language=PYTHON,
        versions="0.4.2 0.4.3 0.4.4 0.5.0 0.5.1 0.5.2 0.5.3 0.5.4 0.5.5",
        runner=PYTEST,
        arguments="",
        product_file="sqlparse/lexer.py",
        new_test="tests/test_it_works.py",
    ),
    Package(
        name="fast-uri",
        credit="Vincent Le Goff and the Fastify team, BSD-3-Clause",
        language=JAVASCRIPT,
        versions="3.0.2 3.0.3 3.0.4 3.0.5 3.0.6 3.1.0 3.1.1 3.1.2 3.1.3 3.1.4 3.1.5 3.1.6 3.1.7 3.1.8 3.1.9",
        runner=TAPE,
        arguments="'test/*.test.js'",
        product_file="index.js",
        new_test="test/it-works.test.js",
    ),
    Package(
        name="@fastify/error",
        credit="Tomas Della Vedova and the Fastify team, MIT",
        language=JAVASCRIPT,
        versions="4.1.0 4.2.0 4.2.1 4.3.0 5.0.0",
        runner=NODE_TEST,
        arguments="",
        product_file="index.js",
        new_test="test/it-works.test.js",
    ),
    Package(
        name="pg-protocol",
        credit="Brian Carlson, MIT",
        language=TYPESCRIPT,
        versions="""
            1.5.0 1.6.0 1.6.1 1.7.0 1.7.1 1.8.0 1.9.0 1.9.5 1.10.0 1.10.1 1.10.2 1.10.3 1.11.0 1.12.0
            1.13.0 1.14.0 1.15.0 1.16.0 1.16.1
        """,
        runner=MOCHA,
        arguments="'src/*.test.ts'",
        product_file="src/parser.ts",
        new_test="src/it-works.test.ts",
        built=("dist",),
    ),
]

# If a rule is changed to suit one of these, docs/gate-replay.md has to say so.
HELD_OUT = [
    Package(
        name="parse",
        credit="Richard Jones, MIT",
        language=PYTHON,
        versions="1.20.0 1.20.1 1.20.2 1.21.0 1.21.1 1.22.0 1.22.1 1.22.2 1.22.3 1.22.4",
        runner=PYTEST,
        arguments="",
        product_file="parse*.py",
        new_test="tests/test_it_works.py",
    ),
    Package(
        name="xmltodict",
        credit="Martin Blech, MIT",
        language=PYTHON,
        versions="0.14.1 0.14.2 0.15.0 0.15.1 1.0.0 1.0.1 1.0.2 1.0.3 1.0.4 1.0.5",
        runner=PYTEST,
        arguments="",
        product_file="xmltodict.py",
        new_test="tests/test_it_works.py",
    ),
    Package(
        name="minimist",
        credit="James Halliday, MIT",
        language=JAVASCRIPT,
        versions="1.1.3 1.2.0 1.2.1 1.2.2 1.2.3 1.2.4 1.2.5 1.2.6 1.2.7 1.2.8",
        runner=TAPE,
        arguments="'test/*.js'",
        product_file="index.js",
        new_test="test/it_works.js",
    ),
    Package(
        name="fastq",
        credit="Matteo Collina, ISC",
        language=JAVASCRIPT,
        versions="1.17.1 1.18.0 1.19.0 1.19.1 1.20.0 1.20.1 1.20.2 1.20.3",
        runner=TAPE,
        arguments="'test/*.js'",
        product_file="queue.js",
        new_test="test/it-works.js",
    ),
    Package(
        name="process-warning",
        credit="Tomas Della Vedova and the Fastify team, MIT",
        language=JAVASCRIPT,
        versions="5.0.0 5.1.0 5.1.1 6.0.0",
        runner=NODE_TEST,
        arguments="",
        product_file="index.js",
        new_test="test/it-works.test.js",
    ),
    Package(
        name="prosemirror-changeset",
        credit="Marijn Haverbeke, MIT",
        language=TYPESCRIPT,
        versions="2.2.0 2.2.1 2.3.0 2.3.1 2.4.0 2.4.1 2.4.2 2.4.3 2.4.4 2.4.5 2.4.6 2.4.7",
        runner=MOCHA,
        # One test must end in 10 ms, and fails on a busy machine.
        arguments="--grep='beyond what it can handle' --invert 'test/test-*.ts'",
        product_file="src/changeset.ts",
        new_test="test/test-it-works.ts",
        built=("dist",),
        # The tests import the package by its name, which would otherwise mean the built files.
        extra_files=(
            (
                "tsconfig.json",
                '{"compilerOptions": {"paths": {"prosemirror-changeset": ["./src/changeset.ts"]}}}\n',
            ),
        ),
    ),
    Package(
        name="optimism",
        credit="Ben Newman, MIT",
        language=TYPESCRIPT,
        versions="0.17.2 0.17.3 0.17.4 0.17.5 0.18.0 0.18.1",
        runner=MOCHA,
        # Four tests of speed take most of the suite's time.
        arguments="--grep='^performance|can hold lots of elements' --invert 'src/tests/*.ts'",
        product_file="src/index.ts",
        new_test="src/tests/it-works.ts",
        built=("lib",),
    ),
]

HALVES = {"tuning": TUNING, "held-out": HELD_OUT}


def pairs(package: Package) -> list[Pair]:
    return [Pair(package, old, new) for old, new in pairwise(package.versions.split())]
