"""What a check runs, and which files are tests by their names."""

import pytest

from orbit_loop.gate.check_dependencies import CheckDependencies
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.steps import reading_steps
from orbit_loop.gate.steps import testing_steps as steps_that_test

FILES = {
    "Makefile": "include tools.mk\ntest:\n\t@$(RUN) verify.py\ndocs:\n\t./loop.sh\n",
    "tools.mk": 'RUN = python\nquoted:\n\ttest "$$($(RUN) verify.py)" = ok\n',
    "package.json": '{"scripts": {"pretest": "node score.js", "test": "make test"}}',
    "loop.sh": "./loop.sh\n",
    "ci/all.sh": '# It\'s all here\n. "$(dirname "$0")/steps.sh"\n',
    **dict.fromkeys(("ci/steps.sh", "verify.py", "score.js", "main.py", "cipher.py"), ""),
}


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("python3.12 verify.py", {"verify.py"}),
        ("python -m verify", {"verify.py"}),
        ("A=1 timeout 60 uv run --frozen python verify.py | grep ok", {"verify.py"}),
        ("bash -c 'cd ci && sh steps.sh'", {"ci/steps.sh"}),
        ("sh ci/all.sh", {"ci/all.sh", "ci/steps.sh"}),
        ("./loop.sh", {"loop.sh"}),
        ("make -j 4", {"verify.py"}),
        ("npm test", {"score.js", "verify.py"}),
        ("python \\\n  verify.py # && node score.js", {"verify.py"}),
        ("echo ';' ./loop.sh", set()),
        ("(cd ci && sh steps.sh)", {"ci/steps.sh"}),
        ("sh $(pwd)/loop.sh", {"loop.sh"}),
        ("cd ci\nsh <<END\nsh steps.sh\nEND", {"ci/steps.sh"}),
        ("cat <<END\nit's text\nEND\n./loop.sh", {"loop.sh"}),
        ("echo 'unclosed\n./loop.sh", {"loop.sh"}),
        ("cc -o $@ $^ $< && ./loop.sh", {"loop.sh"}),
        ('test "$(python verify.py)" = ok', {"verify.py"}),
        ('[[ "$(python cipher.py)" = ok ]]', set()),
        ("make quoted", {"verify.py"}),
        ("uv run --with rich python verify.py", {"verify.py"}),
        ("deno run -A score.js", {"score.js"}),
        ("pnpm exec cross-env CI=1 node score.js", {"score.js"}),
        ("python main.py", set()),
        ("python cipher.py | grep ok", set()),
        ("ruff check verify.py", set()),
        ("./unwritten.sh", set()),
    ],
)
def test_the_scripts_that_a_check_runs_are_found(command, scripts):
    assert CheckDependencies(FILES.get, ".", [command]).scripts == scripts


def test_inputs_and_expected_outputs_are_data():
    assert CheckDependencies(FILES.get, "ci", ["sort < in.txt | diff - want.txt"]).data == {
        "ci/in.txt",
        "ci/want.txt",
    }


@pytest.mark.parametrize(
    ("command", "testing", "reading"),
    [
        ("pytest -q", "pytest -q", ""),
        ("uv run ruff check .", "", "uv run ruff check ."),
        ("cd app && mypy . && pytest", "cd app && pytest", "cd app && mypy ."),
        ("mypy . || pytest", "mypy . || pytest", ""),
        ("sh -c 'mypy . && pytest'", "sh -c 'mypy . && pytest'", ""),
        ('test "$(./sum)" = 5', 'test "$(./sum)" = 5', ""),
        ("pytest test_new.py && make test", "make test", ""),
        ("pytest test_new.py tests", "pytest tests", ""),
        ("pytest 'test_new.py' tests 2>&1", "pytest tests 2>&1", ""),
        ("grep 'a && b' x && pytest", "pytest", "grep 'a && b' x"),
        ("mypy . && \\\n  pytest # && ruff", "pytest", "mypy ."),
        ("(mypy . && pytest)", "(mypy . && pytest)", ""),
        ("mypy . && sh <<END\na && b\nEND", "mypy . && sh <<END\na && b\nEND", ""),
        ("pytest test_new.py ; pytest", "pytest test_new.py ; pytest", ""),
    ],
)
def test_a_check_is_split_into_what_tests_and_what_only_reads(command, testing, reading):
    assert steps_that_test(command, is_new_test="test_new.py".__eq__) == testing
    assert reading_steps(command) == reading


@pytest.mark.parametrize(
    "path",
    "tests/a.json app/test_a.py a_test.go src/a.spec.tsx spec/a.rb ATest.java conftest.py a.snap".split(),
)
def test_a_test_is_known_by_its_path(path):
    assert is_test(path)


@pytest.mark.parametrize("path", "latest.py contest/a.py api_spec.py app/spec/a.py app/testing/a.py".split())
def test_the_product_is_not_taken_for_a_test(path):
    assert not is_test(path)
