"""What 50,000 tests add to Orbit's own time and memory, in an ordinary iteration and in one with the gate."""

import json
import subprocess
import sys

from benchmarks.common import repository
from tests.support.project import APPROVE, CONTINUE, DONE, write

# A runner with no cost of its own, whose report is JUnit XML: the slowest kind to read.
RUNNER = """
import pathlib, sys
import calc
case = '<testcase classname="tests.part{}.Calc" name="test_case_number_{}" time="0.001"/>'
cases = [case.format(number // 100, number) for number in range(int(sys.argv[1]))]
for path in pathlib.Path("tests").glob("test_*.py"):
    try:
        exec(path.read_text())
        cases.append(f'<testcase classname="new" name="{path.stem}"/>')
    except AssertionError:
        cases.append(f'<testcase classname="new" name="{path.stem}"><failure message="wrong"/></testcase>')
pathlib.Path("report.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit("<failure" in cases[-1])
"""
# It prints its own processor time at each call of the agent and at the end, and its peak memory.
MEASURED_RUN = """
import json, resource, sys, time
from orbit_loop import api
marks = []
def mark(event):
    if type(event).__name__ == "CallStarted" and event.role == "agent":
        marks.append(time.process_time())
result = api.run("loop", goal="Work", on_event=mark, **json.loads(sys.argv[1]))
assert result.status == "DONE", result
print(json.dumps([*marks, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000]))
"""


def measure(tests):
    """Return the seconds of an ordinary iteration and of the last, and the peak memory in MB."""
    with repository(0) as project:
        project.commit({"run_tests.py": RUNNER, "calc.py": "LIMIT = 1\n", ".gitignore": "report.xml\n"})
        test = write("tests/test_limit.py", "import calc\nassert calc.LIMIT == 22\n")
        settings = {
            "checks": [f"python run_tests.py {tests}"],
            "junit": "report.xml",
            "exec": project.agent(f"echo 'LIMIT = 22' > calc.py; {CONTINUE}", f"{test}; {DONE}"),
            "critic_exec": APPROVE,
        }
        command = [sys.executable, "-c", MEASURED_RUN, json.dumps(settings)]
        output = subprocess.check_output(command, cwd=project.root, env=project.env)
        first, second, end, megabytes = json.loads(output)
        return second - first, end - second, megabytes


def main():
    ordinary, last, megabytes = (many - few for many, few in zip(measure(50_000), measure(5), strict=True))
    print(f"50,000 tests add {ordinary:.2f} s to an iteration, and {last:.2f} s to one with the whole gate.")
    print(f"They add {megabytes:.0f} MB to the peak memory. The targets are 1 s and 100 MB.")


if __name__ == "__main__":
    main()
