"""`cargo test`, from what each test binary prints, which must add up to its own summary.

Stable Rust has no report file, and no variable undoes `-q` or gives `--no-fail-fast`, so a shim does both.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.reports import nextest, shims
from orbit_loop.reports.names import one_run
from orbit_loop.reports.printed import ended_early, require_whole
from orbit_loop.reports.results import Outcome, ReportRequest, TestResult, UnreadableReport

_SHIM = r"""
orbit_command=
for orbit_word do
    case $orbit_word in
        [+-]*) ;;
        *) orbit_command=$orbit_command$orbit_word. ;;
    esac
done
case $orbit_command in
    test.* | t.* | nextest.run.* | nextest.r.*)
        pwd -P >> "$orbit_folder/tested"
        export CARGO_TERM_QUIET=false
        case " $* " in *" --"*fail-fast* | *" --max-fail"* | *" --ff "* | *" --nff "* | *" --no-run "*)
            orbit_option= ;;
        esac
        for orbit_word do
            shift
            case $orbit_word in -q | --quiet) continue ;; esac
            set -- "$@" "$orbit_word"
            case $orbit_word in test | t | run | r)
                set -- "$@" $orbit_option
                orbit_option= ;;
            esac
        done ;;
    *) : >> "$orbit_folder/tested" ;;
esac
"""
# These save the path of the cargo that they find, and the shim's lasts for one run only.
_CONFIGURED_BY = ("CMakeLists.txt", "meson.build", "configure", "configure.ac")

_BINARY = re.compile(r"(?m)^ {5}Running (?:unittests )?([^`\n].*\))$|^ {3}Doc-tests (\S+)$")
_RUN = re.compile(r"(?m)^running \d+ tests?$")
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
# With --nocapture, what the tests print can come before, and between, the name and the verdict.
_TEST = re.compile(
    r"test (\S++|\S(?:(?!test ).){0,500}?\(line \d+\)|\S(?:(?!test ).){0,500}?)"
    r"(?: - should panic| - compile(?: fail)?)? ++\.\.\. (ignored)?"
)
_FAILED = re.compile(r"(?m)^failures:\n((?: {4}.*\n)++)")
_CAPTURED = re.compile(r"(?m)^---- (.+) stdout ----$")
_PANIC = re.compile(r"(?m)thread '([^'\n]+)' (?:\(\d+\) )?panicked at .*\n?(?:(?!test |thread ).+\n)*+")
_DOC_TEST = re.compile(r"(\S+) - (.*?) ?\(line (\d+)\)")
_NOT_COMPILED = re.compile(
    r"(?m)^error: (?:could not compile|failed to run custom build command for) `([\w-]+)(.*)"
)
_DIAGNOSTIC = re.compile(r"(?m)^error(?:\[\w+\])?: (?!could not compile).*\n(?:(?!error).+\n)*+")


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    if not any((request.cwd / name).exists() for name in _CONFIGURED_BY):
        option = "--no-fail-fast" if request.keep_going else ""
        shims.install(request, variables, "cargo", f"orbit_option={option}{_SHIM}")


def read(request: ReportRequest, output: str) -> Iterable[TestResult]:
    record = request.folder / "cargo" / "tested"
    folders = os.fsdecode(disk.read_regular(record, 1 << 16)).splitlines()
    if not folders and not any(clue in output for clue in ("test result: ", "Running ", "error: ")):
        return []  # at once, since a log can be long
    if folders or _SUMMARY.search(output):
        require_whole(output)
    output = nextest.without_runs(output)
    found = []
    errors = "\n".join(dict.fromkeys(_DIAGNOSTIC.findall(output)))
    for package, target in dict(_NOT_COMPILED.findall(output)).items():
        # `cargo build` and `cargo clippy` fail in the same words, and they run no tests.
        if folders or ("test" in target and not record.exists()):
            found += one_run(request, [TestResult(package, "", "broken", errors)])
    places = _Places(request.root, [*map(Path, dict.fromkeys(folders)), request.cwd])
    pieces = ["", "", *_BINARY.split(output)]
    for binary, crate, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        suite = "cargo test"  # of a binary that ran without cargo's heading
        if binary:
            suite = places.source_of(binary)
        elif crate:
            suite = f"{crate} (doc tests)"
        runs = _RUN.split(text)[1:]
        if not (binary or crate):
            runs = [run for run in runs if _SUMMARY.search(run)]  # other runners print `running 2 tests` too
        tests = [test for run in runs for test in _tests(suite, run)]
        has_failure = any(test.outcome in ("failed", "broken") for test in tests)
        if not has_failure and re.search(r"(?m)^error: (doc)?test failed", text) and (binary or crate):
            tests.append(ended_early(suite, text))
        if crate:
            tests = _doc_tests(tests, places)
        if runs or tests:
            found += one_run(request, tests)
    return found


def _tests(suite: str, run: str) -> Iterator[TestResult]:
    summary = _SUMMARY.search(run)
    if not summary:
        yield ended_early(suite, run)  # and a test that it named may not have finished
        return
    run = run[: summary.start()]
    progress, *captured = _CAPTURED.split(run)
    messages = {panic[1]: panic[0] for panic in _PANIC.finditer(progress)}
    messages |= dict(zip(captured[::2], captured[1::2], strict=True))
    outcomes: dict[str, Outcome] = {}
    for name, ignored in _TEST.findall(progress):
        if not name.endswith(".rs"):  # trybuild lists its files in the same form
            outcomes[name] = "skipped" if ignored else "passed"
    for listing in _FAILED.findall(run)[-1:]:
        outcomes |= dict.fromkeys(map(str.strip, listing.splitlines()), "failed")
    passed, failed, skipped, measured = map(int, summary.groups())
    if Counter(outcomes.values()) != Counter(passed=passed + measured, failed=failed, skipped=skipped):
        raise UnreadableReport("cargo test did not name every test.")
    for name, outcome in outcomes.items():
        message = ""
        if outcome == "failed":
            message = nextest.without_backtrace(messages.get(name, "").partition("\nfailures:\n")[0])
        yield TestResult(suite, name, outcome, message)


def _doc_tests(tests: list[TestResult], places: "_Places") -> list[TestResult]:
    """Name each example after its item and not its line. `one_run` numbers an item's examples in order."""
    numbered = []
    for test in tests:
        place = _DOC_TEST.fullmatch(test.name)
        if place:
            name = f"{place[2]} (doc test)".lstrip()
            numbered.append(
                (int(place[3]), TestResult(places.find(place[1]), name, test.outcome, test.message))
            )
        else:
            numbered.append((0, test))
    return [test for _, test in sorted(numbered, key=lambda pair: pair[0])]


class _Places:
    """Turns cargo's paths, which start at a package or a workspace, into paths from the repository's top."""

    def __init__(self, root: Path, folders: list[Path]) -> None:
        self._root = root.resolve()
        self._folders = [folder.resolve() for folder in folders[:100]]  # where cargo may have run

    def source_of(self, heading: str) -> str:
        """Every package may have a tests/api.rs. The list of a binary's sources says whose it is."""
        source, _, binary = heading.removesuffix(")").rpartition(" (")
        for folder in self._folders:
            sources = os.fsdecode(disk.read_regular(folder / f"{binary}.d", 4096))
            first = re.search(r": ((?:\\ |\S)+)", sources)
            if first:
                return self.find(first[1].replace("\\ ", " "), *(folder / binary).parents)
        return f"{os.path.basename(binary).rpartition('-')[0]} ({source})"

    def find(self, source: str, *likely: Path) -> str:
        above = [each for folder in self._folders for each in (folder, *folder.parents)]
        for folder in (*likely, *above):
            path = Path(os.path.normpath(folder / source))
            if path.is_relative_to(self._root) and os.path.isfile(path):
                return str(path.relative_to(self._root))
        return source
