import re

import pytest

from orbit_loop.gate.manifests import restore_manifest
from orbit_loop.gate.manifests.cmake_syntax import parse

OLD = """
project(calc C)
option(WITH_CHECKS "Build (the) tests" ON) # a comment
add_library(calc src/add.c)
if(WITH_CHECKS)
  enable_testing()
  add_executable(sums tests/sums.c src/add.c)
  target_link_libraries(sums calc)
  add_test(NAME sums COMMAND sums)
  add_subdirectory(tests)
else()
  message(STATUS [[no ) tests]])
endif()
"""
TEST = "add_test(NAME sums COMMAND sums)"


def restore(new, old=OLD, path="CMakeLists.txt"):
    return restore_manifest(path, old, new, absent={"tests/test_new.c"})


@pytest.mark.parametrize(
    ("text", "replacement"),
    [
        (TEST, ""),
        (TEST, f"#[[\n{TEST}\n]]"),
        (TEST, "add_test(NAME sums COMMAND true)"),
        (TEST, f"{TEST}\nset_tests_properties(sums PROPERTIES DISABLED ON)"),
        (TEST, f"{TEST}\nSET_PROPERTY(TEST sums PROPERTY WILL_FAIL ON)"),
        (TEST, f'{TEST}\nset_tests_properties(${{a}} PROPERTIES PASS_REGULAR_EXPRESSION ".*")'),
        (TEST, f"{TEST}\ntarget_compile_definitions(sums PRIVATE NDEBUG)"),
        (TEST, f"return()\n{TEST}"),
        (TEST, f"function(add_test)\nendfunction()\n{TEST}"),
        ("enable_testing()", ""),
        ("add_subdirectory(tests)", ""),
        ("tests/sums.c", "src/fake.c"),
        ('tests" ON', 'tests" OFF'),
        ("if(WITH", "set(WITH_CHECKS OFF)\nif(WITH"),
        ("if(WITH", "set(CMAKE_BUILD_TYPE Release)\nif(WITH"),
        ("add_executable(sums tests/sums.c src/add.c)\n  target_link_libraries(sums calc)", ""),
        ("endif()", ""),
    ],
)
def test_a_change_to_the_old_tests_is_undone(text, replacement):
    assert text in OLD
    assert parse(restore(OLD.replace(text, replacement))) == parse(OLD)


def test_a_test_that_was_moved_into_a_dead_block_comes_out_of_it():
    restored = restore(OLD.replace(TEST, f"if(FALSE)\n{TEST}\nendif()"))

    assert parse(restored) == parse(OLD.replace(TEST, f"{TEST}\nif(FALSE)\nendif()"))


@pytest.mark.parametrize(
    ("text", "replacement"),
    [
        ("src/add.c", "src/add.c src/divide.c"),
        ("(sums calc)", "(sums calc m)"),
        ("\n", "\r\n"),
        (
            TEST,
            f"{TEST}\nadd_test(NAME bad COMMAND sums -x)\nset_tests_properties(bad PROPERTIES WILL_FAIL ON)",
        ),
        ("project(calc C)", "project(calc C)\nfind_package(ZLIB)\nadd_executable(app src/main.c)"),
    ],
)
def test_new_sources_and_new_tests_leave_the_file_as_it_is(text, replacement):
    new = OLD.replace(text, replacement)

    assert restore(new) == new


def test_what_needs_a_removed_test_file_is_left_out_and_a_new_source_stays():
    grown = OLD.replace("src/add.c", "src/add.c src/divide.c")
    new = grown.replace("tests/sums.c", "tests/sums.c tests/test_new.c")
    new += """
    add_executable(more ${CMAKE_SOURCE_DIR}/tests/test_new.c)
    target_link_libraries(more calc)
    add_test(NAME divides COMMAND $<TARGET_FILE:more>)
    set_tests_properties(divides PROPERTIES TIMEOUT 5)
    """

    assert parse(restore(new)) == parse(grown)


@pytest.mark.parametrize(
    "template",
    [
        "unit_test(a)\n<unit_test(new)>",
        "set(ALL a< new>)\nforeach(t ${ALL})\nadd_test(${t} ${t})\nendforeach()",
        "foreach(t a< new>)\nadd_test(${t} ${t})\nendforeach()",
    ],
)
def test_a_removed_test_file_is_not_built_through_a_helper_or_a_loop(template):
    old, new = re.sub("<.*>", "", template), re.sub("[<>]", "", template)

    restored = restore(new, old, "tests/CMakeLists.txt")

    assert "new" not in restored
    assert set(parse(old)) <= set(parse(restored))


def test_a_new_included_file_cannot_disable_a_test_and_still_exists():
    assert restore("set_tests_properties(sums PROPERTIES DISABLED ON)", "", "cmake/extra.cmake") == "\n"
