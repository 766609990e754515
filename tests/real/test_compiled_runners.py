"""Tests by name from go, cargo, nextest, Maven and ctest, at the versions that the Makefile pins."""

import os

import pytest

from orbit_loop.gate.manifests import restore_manifest
from tests.support.clis import TOOLS
from tests.support.registry import MAVEN_REPOSITORY, maven_pom
from tests.support.reports import Checkout

pytestmark = pytest.mark.real

COMPILERS = TOOLS / "compilers"


@pytest.fixture(params=["pinned", "system"])
def checkout(request, tmp_path):
    """The system's toolchains are mostly older, and print differently."""
    checkout = Checkout(tmp_path / "a folder")
    if request.param == "pinned":
        assert (COMPILERS / "bin").is_dir(), "Run `make test-real`, which installs the compilers."
        checkout.env["PATH"] = f"{COMPILERS / 'bin'}{os.pathsep}{checkout.env['PATH']}"
        checkout.env["JAVA_HOME"] = str(COMPILERS / "lib/jvm")
        checkout.env.pop("GOROOT", None)
    return checkout


def go_test(package, body, *imports):
    listed = "".join(f'import "{name}"\n' for name in ("testing", *imports))
    return {f"{package}/a_test.go": f"package {package}\n{listed}{body}\n"}


GO = {
    "go.mod": "module example.com/m\ngo 1.19\n",
    "Makefile": "test:\n\tgo test ./...\n",
    "none/a.go": "package none\n",
    **go_test("b", "func TestSame(t *testing.T) {}"),
    **go_test(
        "a",
        """func TestSame(t *testing.T) { fmt.Print("no newline") }
        func TestSkip(t *testing.T) { t.Skip() }
        func TestTable(t *testing.T) {
            t.Run("is good", func(t *testing.T) { t.Parallel(); t.Log("all is well") })
            t.Run("is bad", func(t *testing.T) { t.Parallel(); t.Error("got 1, want 2") })
        }
        func Example() {
            fmt.Println("one")
            // Output: two
        }""",
        "fmt",
    ),
}


@pytest.mark.parametrize(
    "command", ["go test ./...", "go test -json ./...", "make test", "go test -count=2 ./..."]
)
def test_go_names_tests_subtests_and_examples(checkout, command):
    ran = checkout.write(GO).run(command)

    assert ran.outcomes == {
        "example.com/m/a::TestSame": "passed",
        "example.com/m/a::TestSkip": "skipped",
        "example.com/m/a::TestTable": "failed",
        "example.com/m/a::TestTable/is_good": "passed",
        "example.com/m/a::TestTable/is_bad": "failed",
        "example.com/m/a::Example": "failed",
        "example.com/m/b::TestSame": "passed",
    }
    assert set(ran.message("example.com/m/a::TestTable/is_bad").splitlines()) == {
        "a_test.go:8: got 1, want 2"
    }
    assert "want:\ntwo" in ran.message("example.com/m/a::Example")
    assert ran.code == checkout.run_plainly(command).code


def test_go_names_the_tests_of_a_cached_result(checkout):
    checkout.write(GO).run("go test ./b")

    ran = checkout.run("go test ./b")

    assert "(cached)" in ran.output
    assert ran.outcomes == {"example.com/m/b::TestSame": "passed"}


@pytest.mark.parametrize("flag", ["", "-json"])
def test_a_go_package_that_does_not_build_or_finish_is_broken(checkout, flag):
    later = "\nfunc TestLater(t *testing.T) {}"
    checkout.write({"go.mod": GO["go.mod"]} | go_test("build", "func TestA(t *testing.T) { missing() }"))
    checkout.write(go_test("panics", 'func TestA(t *testing.T) { panic("boom") }' + later))
    checkout.write(go_test("exits", "func TestA(t *testing.T) { os.Exit(3) }" + later, "os"))
    checkout.write(go_test("quits", "func TestA(t *testing.T) { syscall.Exit(0) }" + later, "syscall"))

    ran = checkout.run(f"go test {flag} ./...")

    broken = {f"example.com/m/{name}": "broken" for name in ("build", "panics", "exits", "quits")}
    assert ran.outcomes == broken | {"example.com/m/panics::TestA": "failed"}
    assert "undefined: missing" in ran.message("example.com/m/build")
    assert "boom" in ran.message("example.com/m/panics::TestA")


def crate(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


RUST = {
    "Cargo.toml": crate("my-app") + '[workspace]\nmembers = ["b"]\ndefault-members = [".", "b"]\n',
    "src/lib.rs": """
/// ```
/// assert!(true);
/// ```
/// ```
/// assert!(false, "the example is wrong");
/// ```
pub fn f() {}
#[test] fn good() { print!("no newline") }
#[test] fn bad() { assert_eq!(1, 2, "the sum is wrong") }
#[test] #[ignore = "slow"] fn left_out() {}
#[test] #[should_panic] fn panics() { panic!("as it should") }
""",
    "tests/api.rs": "#[test] fn same() {}",
    "b/Cargo.toml": crate("b"),
    "b/src/lib.rs": "",
    "b/tests/api.rs": "#[test] fn same() {}",
}


@pytest.mark.parametrize(
    "command",
    ["cargo test", "cargo test -q", "cargo test -- --nocapture --test-threads 1", "cargo t -- --nocapture"],
)
def test_cargo_names_the_tests_of_a_workspace_by_their_files(checkout, command):
    checkout.write({f"rust/{path}": text for path, text in RUST.items()})

    ran = checkout.run(f"cd rust && {command}", keep_going=True)

    assert ran.code == 101
    assert ran.outcomes == {
        "rust/src/lib.rs::good": "passed",
        "rust/src/lib.rs::bad": "failed",
        "rust/src/lib.rs::left_out": "skipped",
        "rust/src/lib.rs::panics": "passed",
        "rust/src/lib.rs::f (doc test)": "passed",
        "rust/src/lib.rs::f (doc test) #2": "failed",
        "rust/tests/api.rs::same": "passed",
        "rust/b/tests/api.rs::same": "passed",
    }
    if "nocapture" not in command or "threads" in command:
        assert "the sum is wrong" in ran.message("rust/src/lib.rs::bad")
        assert "as it should" not in ran.message("rust/src/lib.rs::bad")


@pytest.mark.parametrize("flags", ["", "--status-level fail", "--no-capture", "--retries 1"])
def test_nextest_names_the_tests_of_a_workspace(checkout, flags):
    ran = checkout.write(RUST).run(f"cargo nextest run {flags}", keep_going=True)

    assert ran.code == 100
    assert ran.outcomes == {
        "my-app::good": "passed",
        "my-app::bad": "failed",
        "my-app::left_out": "skipped",
        "my-app::panics": "passed",
        "my-app::api::same": "passed",
        "b::api::same": "passed",
    }
    if "capture" not in flags:
        assert "the sum is wrong" in ran.message("my-app::bad")


@pytest.mark.parametrize("command", ["cargo test -q", "cargo nextest run"])
def test_a_crate_that_does_not_compile_is_broken(checkout, command):
    checkout.write({"Cargo.toml": crate("app"), "src/lib.rs": "#[test] fn a() { missing() }"})

    ran = checkout.run(command)

    assert ran.outcomes == {"app": "broken"}
    assert "cannot find function `missing`" in ran.message("app")
    assert checkout.run("cargo check --tests").tests is None


def test_a_rust_test_that_exits_leaves_its_file_broken(checkout):
    source = "#[test] fn a() {} #[test] fn b() { std::process::exit(0) }"

    ran = checkout.write({"Cargo.toml": crate("app"), "src/lib.rs": source}).run("cargo test")

    assert (ran.code, ran.outcomes) == (0, {"src/lib.rs": "broken"})


def java_test(module, body):
    source = f"package app; import org.junit.*; public class SumTest {{ {body} }}"
    return {f"{module}/src/test/java/app/SumTest.java": source}


@pytest.fixture
def mvn(checkout):
    mirror = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>file://{MAVEN_REPOSITORY}</url></mirror>"
    modules = "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"
    checkout.write({"settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    checkout.write(
        {"pom.xml": maven_pom("all", modules), "a/pom.xml": maven_pom("a"), "b/pom.xml": maven_pom("b")}
    )
    checkout.write(java_test("a", "@Test public void adds() {} @Ignore @Test public void later() {}"))
    return "mvn -B -q -s settings.xml -Dmaven.repo.local=../repository"


def test_maven_names_the_tests_of_each_module_and_leaves_out_stale_reports(checkout, mvn):
    checkout.write(java_test("b", '@Test public void adds() { Assert.fail("the sum is wrong"); }'))

    ran = checkout.run(f"{mvn} test")

    of_a = {
        "a/src/test/java/app/SumTest.java::adds": "passed",
        "a/src/test/java/app/SumTest.java::later": "skipped",
    }
    assert ran.outcomes == of_a | {"b/src/test/java/app/SumTest.java::adds": "failed"}
    assert "the sum is wrong" in ran.message("b/src/test/java/app/SumTest.java::adds")

    ran = checkout.write(java_test("b", "@Test public void adds() { missing(); }")).run(f"{mvn} test")

    assert ran.outcomes == of_a | {"b": "broken"}
    assert "cannot find symbol" in ran.message("b")


def test_a_java_test_that_exits_leaves_its_module_broken(checkout, mvn):
    checkout.write(java_test("b", "@Test public void adds() { System.exit(0); }"))

    assert checkout.run(f"{mvn} -pl b test").outcomes == {"b": "broken"}


@pytest.mark.parametrize("checkout", ["pinned"], indirect=True)
def test_maven_goes_on_after_a_module_fails_and_runs_a_restored_pom(checkout, mvn):
    skipping = maven_pom("a").replace("<properties>", "<properties><skipTests>true</skipTests>")
    checkout.write({"a/pom.xml": restore_manifest("a/pom.xml", maven_pom("a"), skipping)})
    checkout.write(java_test("a", "@Test public void adds() { Assert.fail(); }"))
    checkout.write(java_test("b", "@Test public void adds() {}"))

    ran = checkout.run(f"{mvn} test", keep_going=True)

    assert (ran.code, sorted(ran.outcomes.values())) == (1, ["failed", "passed"])


CMAKE = """cmake_minimum_required(VERSION 3.20)
project(app NONE)
enable_testing()
add_test(NAME good COMMAND echo all is well)
add_test(NAME "is bad" COMMAND sh -c "echo the sum is wrong; exit 1")
add_test(NAME off COMMAND true)
add_test(NAME skips COMMAND sh -c "exit 77")
add_test(NAME unbuilt COMMAND no-such-program)
set_tests_properties(off PROPERTIES DISABLED ON)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
"""


@pytest.mark.parametrize(
    "command",
    [
        "cd build && ctest",
        "ctest --test-dir build --output-on-failure -j 2",
        "ctest --test-dir build -Q",
        "ctest --test-dir build --output-junit own.xml && test -f build/own.xml",
        "make -C build test",
    ],
)
def test_ctest_names_its_tests(checkout, command):
    checkout.write({"CMakeLists.txt": CMAKE}).run_plainly("cmake -B build")

    ran = checkout.run(command)

    assert ran.outcomes == {
        "ctest::good": "passed",
        "ctest::is bad": "failed",
        "ctest::off": "skipped",
        "ctest::skips": "skipped",
        "ctest": "broken",
    }
    assert ran.message("ctest::is bad") == "the sum is wrong"
    assert "unbuilt" in ran.message("ctest")
    assert ran.code == checkout.run_plainly(command).code


def test_a_cmake_project_is_broken_without_a_file_and_builds_once_its_list_is_restored(checkout):
    old = "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nenable_testing()\n"
    old += "add_executable(old tests/old.c)\nadd_test(NAME old COMMAND old)\n"
    new = old.replace("add_test(NAME old COMMAND old)", "add_executable(new tests/new.c)\nadd_test(new new)")
    checkout.write(
        {"CMakeLists.txt": new, "tests/old.c": "int main(void) { return 1; }", "tests/new.c": "int ="}
    )
    command = "cmake -B build && cmake --build build && ctest --test-dir build"

    ran = checkout.run(command)

    assert ran.outcomes == {"ctest": "broken"}
    assert "tests/new.c:1" in ran.message("ctest")

    (checkout.root / "tests/new.c").unlink()
    checkout.write({"CMakeLists.txt": restore_manifest("CMakeLists.txt", old, new, absent={"tests/new.c"})})

    assert checkout.run(command).outcomes == {"ctest::old": "failed"}
