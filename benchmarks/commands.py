"""The commands that a person waits for, on small and large inputs."""

import os
import re
import shutil
import subprocess
import sys
import urllib.request
from http.cookiejar import CookieJar
from pathlib import Path

import msgspec

from benchmarks.common import median_seconds, report, repository
from benchmarks.overhead import run_orbit
from orbit_loop import api
from orbit_loop.core import events as ev
from orbit_loop.journal.store import Journal, create_journal
from tests.support.project import DONE

ORBIT = Path(sys.executable).with_name("orbit")
MODULE = "".join(f"def function{n}(value):\n    return value + {n}\n\n\n" for n in range(20))


def milliseconds(project, *argv, times=9):
    def run():
        ended = subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, text=True)
        assert ended.returncode in (0, 4), ended.stderr

    return median_seconds(run, times) * 1000


def start_up():
    with repository(100) as project:
        run_orbit(project, 200)
        created, *rest = project.events()
        assert len(rest) >= 1000
        for name in (f"loop{number}" for number in range(1, 100)):
            path = project.root / ".git/orbit" / name / "journal.db"
            create_journal(path, [msgspec.structs.replace(created, name=name), *rest])
            with Journal(path) as journal:
                journal.append(rest[-1])  # as a stop leaves it, with its checkpoint
        python = milliseconds(project, sys.executable, "-c", "pass", times=21)
        for arguments in (["status", "loop"], ["list"], ["--help"]):
            taken = milliseconds(project, ORBIT, *arguments, times=21)
            report(f"orbit {arguments[0]}, 100 loops and 100,000 events", taken, python, 8)


def gate_seconds(files):
    with repository(0) as project:
        project.commit({f"package/module{number}.py": MODULE for number in range(files)})
        result = project.run(f"sed -i 's/value + /value * /' package/*.py; touch done.txt; {DONE}")
        assert result["status"] == "DONE"
        (gate,), checked = project.events(ev.GateRan), project.events(ev.Checked)[-1]
        return gate.at - checked.at - sum(each.seconds for each in gate.results)


def others(files, iterations, criteria):
    with repository(files) as project:
        project.write(
            {"big/goal.md": "## Criteria\n" + "- `true` passes.\n" * criteria + "\nLOOP_TIMEOUT=1h\n"}
        )
        run_orbit(project, iterations)
        times = {"check": milliseconds(project, ORBIT, "check", "big", times=3)}
        for arguments in (["audit"], ["recover"], ["report", "-o", project.outside / "report.html"]):
            times[arguments[0]] = milliseconds(project, ORBIT, arguments[0], "loop", *arguments[1:], times=3)
        with project.start("ui") as server:
            address = re.search(r"(http://[^/]+)\S*", server.stdout.readline())
            browser = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
            )
            times["the dashboard's first page"] = (
                median_seconds(lambda: browser.open(address[0]).read(), 1) * 1000
            )
            server.terminate()
        os.environ["HOME"] = str(project.home)
        times["api.status"] = median_seconds(lambda: api.status("loop", cwd=project.root)) * 1000
        times["api.events"] = median_seconds(lambda: list(api.events("loop", cwd=project.root))) * 1000
        shutil.rmtree(project.root / "big")
        times["merge"] = milliseconds(project, ORBIT, "merge", "loop", "--unfinished", times=1)
        return times


def main():
    start_up()
    report("The gate on 2,000 changed files against 200", gate_seconds(2000), gate_seconds(200), 10, "s")
    small, large = others(100, 3, 3), others(20_000, 1000, 1000)
    print("Large (20,000 files, 1,000 iterations, 1,000 criteria) against small (100, 3, 3):")
    for name in small:
        report(f"  {name}", large[name], small[name], None)


if __name__ == "__main__":
    main()
