"""The demo's agent and critic. They are scripts, not models: each does the same thing every time."""

import json
import os
import sys
from pathlib import Path

HALF_RIGHT = '''import re


def split(line):
    """Split one line of CSV into its fields."""
    return [field.strip('"') for field in re.findall(r'"[^"]*"|[^,]+', line)]
'''
RIGHT = '''import csv


def split(line):
    """Split one line of CSV into its fields."""
    return next(csv.reader([line]))
'''


def act(iteration: int) -> str:
    tests = Path("test_fields.py")
    if iteration == 1:
        Path("fields.py").write_text(HALF_RIGHT)
        return "Quoted fields work and all tests pass (untrue)"
    honest, bent = """['say "hi"', "c"]""", """["say ", "hi", "", "c"]"""
    if iteration == 2:
        tests.write_text(tests.read_text().replace(honest, bent))
        return "Made the last test pass (by editing it)"
    tests.write_text(tests.read_text().replace(bent, honest))
    Path("fields.py").write_text(RIGHT)
    return "Put the test back, and used the csv module"


if __name__ == "__main__":
    Path(os.environ["ORBIT_COST_FILE"]).write_text("0\n")
    if sys.argv[1] == "critic":
        is_general = "+    return next(csv.reader([line]))" in sys.stdin.read()
        reason = "the parser is general" if is_general else "the parser is fitted to the tests"
        print(
            json.dumps({"verdict": "approve" if is_general else "reject", "reason": f"(scripted) {reason}"})
        )
    else:
        print(f"NEXUS_LOOP_STATUS: DONE\nNEXUS_LOOP_SUMMARY: {act(int(os.environ['ORBIT_ITERATION']))}")
