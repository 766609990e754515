import pytest

from orbit_loop.reports import go
from tests.support.printed import CUT_SHORT, read_printed
from tests.support.reports import Checkout

PASSES = "=== RUN   TestA\n--- PASS: TestA (0.00s)\n"
FAILS = "=== RUN   TestB\n--- FAIL: TestB (0.00s)\n"
OK = "ok  \tm\t0.1s\n"


@pytest.mark.parametrize(
    ("output", "outcomes"),
    [
        (f"{PASSES}PASS\n{OK}".replace("\n", "\r\n"), {"m::TestA": "passed"}),
        (f"{FAILS}FAIL\n{OK}", {"m::TestB": "failed"}),
        (f"{PASSES}{FAILS}PASS\n{OK}", {"m::TestA": "passed"}),
        (f"{PASSES}    === RUN   TestLogged\n=== RUN   BenchmarkA\nPASS\n{OK}", {"m::TestA": "passed"}),
        (f"{PASSES}{OK}", {"m::TestA": "passed", "m": "broken"}),
        (f"{PASSES}PASS\nfound a leak\nFAIL\tm\t0.1s\n", {"m::TestA": "passed", "m": "broken"}),
        ("=== RUN   TestA\n", {"go test": "broken"}),
        ("?   \tm\t[no test files]\n", {}),
    ],
    ids="crlf exit-code-ignored run-by-a-test not-tests left-early fails-in-main killed no-tests".split(),
)
def test_a_package_is_read_to_its_end(tmp_path, output, outcomes):
    assert read_printed(tmp_path, output).outcomes == outcomes


@pytest.mark.parametrize("output", [OK, f"{CUT_SHORT}{PASSES}PASS\n{OK}", '{"Time": broken\n'])
def test_output_that_may_lack_names_is_unknown(tmp_path, output):
    assert read_printed(tmp_path, output).tests is None


@pytest.mark.parametrize(("flags", "expected"), [("-race", "-race -v"), ("", "-tags=saved -v")])
def test_the_users_flags_are_kept(tmp_path, flags, expected):
    checkout = Checkout(tmp_path, {"env": "GOFLAGS=-tags=saved\n"})
    variables = {"GOFLAGS": flags, "GOENV": str(checkout.root / "env")}

    go.ask(checkout.request(), variables)

    assert variables["GOFLAGS"] == expected
