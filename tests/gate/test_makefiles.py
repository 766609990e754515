import pytest

from orbit_loop.gate.makefiles import DEFAULT_GOAL, guard_of, recipe_lines, restore_makefile

OLD = """\
SOURCES = a.c
FLAGS = -Werror
.PHONY: test
test: runner
\t./runner
runner: $(SOURCES) tests/a.c
\tcc $(FLAGS) -o runner $^
docs:
\tdoxygen
"""


def restored(new, goal="test"):
    return restore_makefile(OLD, new, guard_of(OLD, [goal]))


@pytest.mark.parametrize(
    "new",
    [
        OLD.replace("= a.c", "= a.c \\\n  b.c"),
        OLD.replace("= a.c", "= renamed.c"),
        OLD.replace("FLAGS =", "SOURCES += b.c\nFLAGS ="),
        OLD.replace("-Werror", "-Werror -Iinclude -std=c11"),
        OLD.replace("doxygen", "sphinx"),
        OLD.replace(".PHONY: test", "# Tidy\n.PHONY: test clean") + "clean:\n\trm runner\n",
        OLD + "runner: a.h\n",
    ],
)
def test_work_on_the_build_is_kept_as_written(new):
    assert restored(new) == new


@pytest.mark.parametrize(
    "new",
    [
        OLD.replace("\t./runner", "\t./runner || true"),
        OLD.replace("\t./runner", "\t-lm ./runner"),
        OLD.replace("test: runner", "test: runner docs"),
        OLD.replace("-Werror", ""),
        OLD.replace("-Werror", "-Werror -Wno-error"),
        OLD.replace("tests/a.c", "b.c"),
        OLD.replace("tests/a.c", "tests/a.c tests/b.c"),
        OLD.replace(".PHONY: test\n", ""),
        OLD.replace("test: runner", "ifdef NEVER\ntest: runner") + "endif\n",
        OLD + "SOURCES = b.c\n",
        OLD + "test: SHELL = true\n",
        OLD + "include other.mk\n",
        OLD + "export PYTEST_ADDOPTS = --co\n",
    ],
)
def test_a_change_to_how_the_tests_run_is_undone(new):
    assert restored(new).split() == OLD.split()


def test_the_build_is_kept_when_the_rest_is_undone():
    build = OLD.replace("FLAGS =", "SOURCES += b.c\nFLAGS =") + "clean:\n\trm runner\n"

    assert restored(build.replace("\t./runner", "\ttrue")) == build


def test_a_new_first_target_does_not_become_the_default():
    assert restored(f"easy:\n{OLD}", DEFAULT_GOAL) == f"{OLD}easy:\n"


def test_a_target_that_the_user_lacked_is_the_agents_to_write():
    assert restored("bench:\n\t./bench\n", "bench") == "bench:\n\t./bench\n"


def test_recipes_are_listed_with_their_variables_filled_in():
    assert list(recipe_lines(OLD, ["test"])) == ["./runner", "cc -Werror -o runner $^"]
