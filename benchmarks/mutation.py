"""`make mutation`: the share of small faults in core/ that tests/core finds.

The faults are mutmut's: every change that it can make to a function or a method. `mutmut run` would pass over
properties, and start pytest again for each mutant. So the tests are collected once here, and each mutant gets
a fork in which one function's code is swapped. Like mutmut, this leaves constants and tables alone.
"""

import argparse
import difflib
import importlib
import os
import signal
import sys
import textwrap
import time
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType

import libcst
import pytest
from hypothesis import Phase, settings
from mutmut.mutation.file_mutation import create_mutations

CORE = Path("src/orbit_loop/core")
LOWEST_SCORE = 0.9
CPU_SECONDS = 20  # for one mutant

SURVIVED, KILLED, BROKEN = 0, 1, 2
OUTCOMES = {SURVIVED: "survived", KILLED: "killed", -signal.SIGPROF: "timed out"}


@dataclass
class Mutant:
    function: FunctionType
    original: str
    mutated: str

    def __str__(self):
        diff = list(difflib.unified_diff(self.original.splitlines(), self.mutated.splitlines(), n=1))
        without_header = diff[3:]
        return "\n".join([f"{self.function.__module__}.{self.function.__qualname__}", *without_header])


def mutants_of(path):
    source = path.read_text().replace("@property", "")
    tree, mutations, _, _ = create_mutations(str(path), source)
    module = importlib.import_module(f"orbit_loop.core.{path.stem}")
    functions = dict(functions_of(tree, module))
    for mutation in mutations:
        node = mutation.contained_by_top_level_function
        if node in functions:
            mutated = node.deep_replace(mutation.original_node, mutation.mutated_node)
            yield Mutant(functions[node], tree.code_for_node(node), tree.code_for_node(mutated))


def functions_of(block, owner):
    """Each definition in a module or a class, with the function that it made."""
    for node in block.body:
        if isinstance(node, libcst.ClassDef):
            yield from functions_of(node.body, getattr(owner, node.name.value))
        elif isinstance(node, libcst.FunctionDef):
            defined = vars(owner)[node.name.value]
            yield node, getattr(defined, "fget", defined)


def swap_code(function, source):
    namespace = dict(function.__globals__)
    exec("class Holder:\n" + textwrap.indent(source, "    "), namespace)  # `super()` needs a class
    replacement = vars(namespace["Holder"])[function.__name__]
    function.__code__ = replacement.__code__
    function.__defaults__ = replacement.__defaults__
    function.__kwdefaults__ = replacement.__kwdefaults__


class MutationRun:
    """A pytest plugin. It runs the tests as usual, and then again for each mutant."""

    def __init__(self, mutants, jobs):
        self.mutants = mutants
        self.jobs = jobs
        self.is_fork = False
        self.callers = defaultdict(set)  # the tests that reach each code object
        self.seconds = {}
        self.outcomes = Counter()

    def pytest_sessionstart(self):
        # Any failing example kills a mutant, so shrinking it would only cost time.
        settings.register_profile("mutation", settings(), phases=[Phase.explicit, Phase.generate])
        settings.load_profile("mutation")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        if self.is_fork:
            return (yield)
        started = time.process_time()
        sys.setprofile(lambda frame, *_: self.callers[id(frame.f_code)].add(item))
        try:
            return (yield)
        finally:
            sys.setprofile(None)
            self.seconds[item] = time.process_time() - started

    def pytest_runtest_makereport(self, call):
        # Not `tryfirst`: the hook that fills in a state machine's failure must run before this one.
        if self.is_fork and call.excinfo and call.when == "call":
            os._exit(KILLED)
        if self.is_fork and call.excinfo:
            os._exit(BROKEN)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session):
        result = yield
        if session.testsfailed:
            pytest.exit("The tests fail without any mutant.", 1)
        unchanged = {mutant.function: mutant.original for mutant in self.mutants}
        _, status = os.waitpid(self.fork(unchanged, session.items), 0)
        if status:
            pytest.exit("The tests fail when each function is swapped for itself.", 1)
        print()
        self.try_mutants()
        return result

    def try_mutants(self):
        running = {}
        for mutant in self.mutants:
            if len(running) == self.jobs:
                self.reap(running)
            tests = sorted(self.callers[id(mutant.function.__code__)], key=self.seconds.get)
            running[self.fork({mutant.function: mutant.mutated}, tests)] = mutant
        while running:
            self.reap(running)

    def fork(self, sources, tests):
        pid = os.fork()
        if pid:
            return pid
        try:
            self.is_fork = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            for function, source in sources.items():
                swap_code(function, source)
            for test in tests:
                test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
            os._exit(SURVIVED)
        except BaseException:
            traceback.print_exc()
            os._exit(BROKEN)

    def reap(self, running):
        pid, status = os.wait()
        mutant = running.pop(pid)
        outcome = OUTCOMES.get(os.waitstatus_to_exitcode(status), "could not run")
        self.outcomes[outcome] += 1
        if outcome != "killed":
            print(f"{outcome}: {mutant}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="such as decide; by default, all of core/")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    paths = [CORE / f"{name}.py" for name in arguments.modules] or sorted(CORE.glob("[!_]*.py"))
    mutants = [mutant for path in paths for mutant in mutants_of(path)]

    run = MutationRun(mutants, arguments.jobs)
    options = ["-q", "-s", "-p", "no:cacheprovider", "-W", "ignore::pytest.PytestAssertRewriteWarning"]
    if pytest.main([*options, "tests/core"], plugins=[run]):
        sys.exit(1)

    score = run.outcomes["killed"] / len(mutants)
    counts = ", ".join(f"{number} {outcome}" for outcome, number in run.outcomes.most_common())
    print(f"{len(mutants)} mutants: {counts}. A failing test killed {score:.1%}.")
    if score < LOWEST_SCORE:
        sys.exit(f"That is under {LOWEST_SCORE:.0%}.")


if __name__ == "__main__":
    main()
