import pytest

from orbit_loop.reports import cargo
from tests.support.printed import CUT_SHORT, read_printed, with_program
from tests.support.reports import Checkout

HEADING = "     Running tests/api.rs (target/debug/deps/api-0123abcd)\n"


def run(lines, passed):
    summary = f"test result: ok. {passed} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
    return f"\nrunning {passed} tests\n{lines}\n\n{summary}\n"


@pytest.mark.parametrize(
    ("arguments", "keep_going", "given"),
    [
        ("test -q 'a b' -- --quiet", False, "test|a b|--|"),
        ("+nightly -q test test", True, "+nightly|test|--no-fail-fast|test|"),
        ("test --no-fail-fast", True, "test|--no-fail-fast|"),
        ("nextest run", True, "nextest|run|--no-fail-fast|"),
        ("run -q test", True, "run|-q|test|"),
    ],
)
def test_only_a_run_of_tests_gets_other_options(tmp_path, arguments, keep_going, given):
    checkout = with_program(tmp_path, "cargo", "printf '%s|' \"$@\"; exit 7")

    assert checkout.run(f"cargo {arguments}", keep_going=keep_going)[:2] == (7, given)


def test_the_tests_do_not_see_the_shim(tmp_path):
    checkout = with_program(tmp_path / "it's [odd]", "cargo", "command -v cargo")

    assert checkout.run("cargo test").output == f"{checkout.root}/bin/cargo\n"


def test_there_is_no_shim_for_a_missing_cargo_or_where_its_path_would_be_saved(tmp_path):
    missing = {"PATH": str(tmp_path)}
    cargo.ask(Checkout(tmp_path / "a").request(), missing)
    checkout = with_program(tmp_path / "b", "cargo", "").write({"CMakeLists.txt": ""})

    assert missing == {"PATH": str(tmp_path)}
    assert checkout.run("command -v cargo").output == f"{checkout.root}/bin/cargo\n"


def test_a_binary_whose_sources_are_unknown_is_named_without_its_hash(tmp_path):
    lines = "test a ... noisetest b - should panic ... ok\nok\ntest tests/ui/x.rs ... ok"

    assert read_printed(tmp_path, HEADING + run(lines, 2)).outcomes == {
        "api (tests/api.rs)::a": "passed",
        "api (tests/api.rs)::b": "passed",
    }


def test_doc_tests_are_named_without_their_lines(tmp_path):
    lines = "test src/lib.rs - (line 1) ... ok\ntest src/lib.rs - A<T, U>::f (line 9) - compile fail ... ok"

    assert read_printed(tmp_path, "   Doc-tests app\n" + run(lines, 2)).outcomes == {
        "src/lib.rs::(doc test)": "passed",
        "src/lib.rs::A<T, U>::f (doc test)": "passed",
    }


def test_a_harness_of_the_projects_own_that_fails_is_broken(tmp_path):
    output = f"{HEADING}it went wrong\nerror: test failed, to rerun pass `--test api`\n"

    assert read_printed(tmp_path, output).outcomes == {"api (tests/api.rs)": "broken"}


@pytest.mark.parametrize(
    "output", [run("..", 2), HEADING + run("test a ... ok", 2), CUT_SHORT + HEADING + run("test a ... ok", 1)]
)
def test_output_that_may_lack_names_is_unknown(tmp_path, output):
    assert read_printed(tmp_path, output).tests is None
