import doctest
import types

import pytest

from orbit_loop.gate.embedded import embedded_tests, restore_embedded
from tests.gate.samples import DOCTEST, RS_ADD, RS_EXAMPLE, RS_INLINE

RUST = f"// Größe\n{RS_EXAMPLE}{RS_ADD}{RS_INLINE}"
PYTHON = DOCTEST.files["calc.py"]


@pytest.mark.parametrize(("language", "old"), [("rust", RUST), ("python", PYTHON)], ids=["rust", "python"])
def test_the_tests_go_back_and_the_code_stays(language, old):
    fixed = old.replace("a - b", "a + b")

    assert restore_embedded(old, fixed.replace("5", "-1"), language) == fixed


def test_a_reformatted_test_is_left_alone():
    new = RUST.replace("(add(2, 3), 5)", "(\n add(2, 3),\n 5,\n)")

    assert restore_embedded(RUST, new, "rust") == new


def test_a_deleted_rust_test_comes_back():
    assert restore_embedded(RS_ADD + RS_INLINE, RS_ADD, "rust") == RS_ADD + RS_INLINE


def test_a_deleted_doctest_runs_again():
    module = types.ModuleType("calc")
    exec(restore_embedded(PYTHON, "def add(a, b):\n    return a + b\n", "python"), vars(module))

    assert doctest.testmod(module, verbose=False) == (0, 1)


def test_a_test_that_moved_to_another_file_stays_there():
    moved = [test.normalized for test in embedded_tests(RUST, "rust")]

    assert restore_embedded(RUST, "mod sums;\n", "rust", moved) == "mod sums;\n"
