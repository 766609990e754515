"""pytest and unittest report by name however they are started, and nothing else about the command changes."""

import pytest

from tests.support.reports import Checkout, layer_venv

pytestmark = pytest.mark.slow

PAIR = {"tests/test_a.py": "def test_bad():\n    assert 1 == 2\n\ndef test_good():\n    pass\n"}
PAIR_OUTCOMES = {"tests/test_a.py::test_bad": "failed", "tests/test_a.py::test_good": "passed"}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "pytest -qq --tb=no -p no:cacheprovider",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_ADDOPTS= python -m pytest",
        "coverage run -m pytest",
        "pytest -n 1",
        "cd tests && pytest",
        "mkdir ci && touch ci/pytest.ini && pytest -c ci/pytest.ini tests/test_a.py",
        "pytest -k good; pytest; pytest --version",
        'python -c \'import pytest; pytest.main(["-k", "good"]); pytest.main(["-k", "bad"])\'',
    ],
)
def test_ids_do_not_depend_on_how_pytest_is_started(checkout, command):
    ran = checkout.write(PAIR).run(command)

    assert ran.outcomes == PAIR_OUTCOMES
    assert ran.message("tests/test_a.py::test_bad").startswith("AssertionError: assert 1 == 2\n")
    assert ran.message("tests/test_a.py::test_bad").endswith("\ntests/test_a.py:2")


def test_the_users_own_junit_report_is_written_and_not_counted_again(checkout):
    ran = checkout.write(PAIR).run("pytest --junitxml out/r.xml", junit=("out/*.xml",))

    assert ran.outcomes == PAIR_OUTCOMES
    assert "test_good" in (checkout.root / "out/r.xml").read_text()


def test_every_part_of_a_pytest_test_counts(checkout):
    source = """
import os, pytest
@pytest.fixture
def torn():
    yield
    raise OSError("torn")
def test_teardown(torn): pass
def test_setup(no_such_fixture): pass
@pytest.mark.xfail
def test_xfail(): assert False
def test_subtests(subtests):
    for number in (0, 1):
        with subtests.test():
            assert number
def test_patches(monkeypatch):
    monkeypatch.setattr(os.path, "isfile", None)
@pytest.mark.parametrize("value", [object(), object(), __file__], ids=str)
def test_values(value): pass
"""
    files = {"test_a.py": source, "test_b.py": "import pytest\npytest.importorskip('absent')"}

    assert checkout.write(files).run("pytest").outcomes == {
        "test_a.py::test_teardown": "failed",
        "test_a.py::test_setup": "failed",
        "test_a.py::test_xfail": "skipped",
        "test_a.py::test_subtests": "failed",
        "test_a.py::test_patches": "passed",
        "test_a.py::test_values[<object object at 0x>]": "passed",
        "test_a.py::test_values[<object object at 0x>] #2": "passed",
        "test_a.py::test_values[test_a.py]": "passed",
        "test_b.py": "skipped",
    }


def test_every_part_of_a_unittest_test_counts(checkout):
    source = """
import unittest
class A(unittest.TestCase):
    def test_subtests(self):
        for number in (0, 1):
            with self.subTest(number=number):
                self.assertTrue(number)
    @unittest.expectedFailure
    def test_expected(self): self.fail()
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_stopped(self): pass
class Runner:
    def run(self, suite):
        suite(unittest.TestResult())
Runner().run(unittest.defaultTestLoader.loadTestsFromName("__main__"))
"""
    ran = checkout.write({"run.py": source}).run("python run.py")

    assert ran.outcomes == {
        "run.py::A::test_expected": "skipped",
        "run.py::A::test_subtests": "failed",
        "run.py::B::test_stopped": "failed",
    }
    assert "number=0" in ran.message("run.py::A::test_subtests")
    assert ran.message("run.py::B::test_stopped").startswith("OSError: no database")


@pytest.mark.parametrize(
    ("command", "file", "source", "suite"),
    [
        ("pytest", "conftest.py", "import absent", "conftest.py"),
        ("pytest", "conftest.py", "import os; os._exit(0)", ""),
        ("pytest -q", "test_0.py", "import pytest\ndef test_a(): pytest.exit('', returncode=0)", ""),
        ("pytest -q", "conftest.py", "def pytest_runtestloop(): return True", ""),
        ("python -m unittest test_a", "test_a.py", "def (", ""),
    ],
)
def test_a_run_that_does_not_reach_its_tests_is_broken(checkout, command, file, source, suite):
    plain = checkout.write(PAIR | {file: source}).run_plainly(command)

    ran = checkout.run(command)

    assert ran.outcomes == {suite: "broken"}
    assert (ran.code, ran.output.split(" in 0.")[0]) == (plain.code, plain.output.split(" in 0.")[0])


@pytest.mark.parametrize("command", ["pytest test_new.py", "python -m unittest test_new"])
def test_a_named_test_that_does_not_exist_is_no_test(checkout, command):
    assert checkout.run(command).tests == []


@pytest.mark.parametrize("options", ["", "-n 1"])
def test_keep_going_runs_past_a_failure_and_a_collection_error(checkout, options):
    checkout.write(PAIR | {"tests/test_0.py": "def ("})

    ran = checkout.run(f"pytest -x {options}", keep_going=True)

    assert ran.outcomes == PAIR_OUTCOMES | {"tests/test_0.py": "broken"}
    assert ran.message("tests/test_0.py").startswith("SyntaxError")


def test_a_test_sees_the_users_environment_and_its_own_runners_are_not_reported(checkout):
    source = """
import os, subprocess
def test_outer(pytester):
    assert not {"PYTHONPATH", "ORBIT_REPORTS"} & set(os.environ)
    pytester.makepyfile("def test_inner(): pass")
    pytester.runpytest_inprocess().assert_outcomes(passed=1)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
"""
    ran = checkout.write({"test_a.py": source}).run(f"pytest -p pytester --basetemp {checkout.folder}/tmp")

    assert ran.outcomes == {"test_a.py::test_outer": "passed"}


def test_the_users_sitecustomize_and_path_are_kept(checkout):
    checkout.write({"lib/sitecustomize.py": "print('mine')"}).env["PYTHONPATH"] = "lib"
    command = "python -c 'import sys, sitecustomize; print(sys.path, sitecustomize.__file__)'"

    assert checkout.run(command) == checkout.run_plainly(command)


@pytest.mark.parametrize("line", ["export PYTHONPATH ?= src:.", "export PYTHONPATH := src:$(PYTHONPATH)"])
@pytest.mark.parametrize("is_layered", [False, True])
def test_a_makefile_that_builds_on_pythonpath_still_works(checkout, line, is_layered):
    checkout.write({"src/a.py": "", "b.py": "", "tests/test_a.py": "import a, b\ndef test_a(): pass"})
    checkout.write({"Makefile": f"{line}\ntest:\n\tpytest\n"})
    if is_layered:
        layer_venv(checkout)

    ran = checkout.run("make test")

    assert ran.code == 0
    if is_layered:
        assert ran.outcomes == {"tests/test_a.py::test_a": "passed"}


def test_a_venv_of_the_users_is_not_written_to(checkout):
    checkout.run_plainly("python -m venv --without-pip .venv")
    checkout.env["VIRTUAL_ENV"] = str(checkout.root / ".venv")
    before = sorted(checkout.root.rglob("*"))

    checkout.run("true")

    assert sorted(checkout.root.rglob("*")) == before
