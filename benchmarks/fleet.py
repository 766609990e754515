"""100 loops on 4 workers, and what a step costs on a worker beside the local driver."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import report, repository
from benchmarks.overhead import AGENT, CHECK, gaps, run_orbit
from tests.support.fleet import Fleet
from tests.support.project import DONE, eventually

LOOPS, WORKERS = 100, 4


def main():
    with repository(100) as project, Fleet(project) as fleet:
        for number in range(WORKERS):
            fleet.worker(f"worker{number}", "--concurrency", "1")
        run_orbit(project, 40, "local")
        local = statistics.median(gaps(project))
        common = ("-g", "Work", "-c", CHECK, "--critic", "none", *fleet.flags)
        project.orbit("run", "remote", "--exec", AGENT, "--max-iterations", "40", *common)
        report(
            "Between agent starts, on a worker against locally", statistics.median(gaps(project)), local, None
        )

        agent = f"[ -f one ] || exec touch one; touch done.txt; {DONE}"
        started = time.monotonic()
        with ThreadPoolExecutor(2) as clients:
            submitted = clients.map(
                lambda n: project.orbit("run", f"loop{n}", "--exec", agent, "--detach", *common), range(LOOPS)
            )
            assert {result.code for result in submitted} == {0}
        running = ("workflow", "count", "-q", "ExecutionStatus='Running'")
        eventually(lambda: time.sleep(2) or "Total: 0" in fleet.server.cli(*running).stdout, 1800)
        taken = time.monotonic() - started
        done = sum(loop["status"] == "DONE" for loop in json.loads(project.orbit("list", "--json").out))
        print(f"{done} of {LOOPS} two-iteration loops DONE on {WORKERS} workers in {taken:.0f} s")


if __name__ == "__main__":
    main()
