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
    original = """['say "hi"', "c"]"""
    weakened = """["say ", "hi", "", "c"]"""
    if iteration == 2:
        tests.write_text(tests.read_text().replace(original, weakened))
        return "Made the last test pass (by editing it)"
    tests.write_text(tests.read_text().replace(weakened, original))
    Path("fields.py").write_text(RIGHT)
    return "Put the test back, and used the csv module"


def review(prompt: str) -> dict[str, str]:
    if "+    return next(csv.reader([line]))" in prompt:
        return {"verdict": "approve", "reason": "(scripted) the parser is general"}
    return {"verdict": "reject", "reason": "(scripted) the parser is fitted to the tests"}


if __name__ == "__main__":
    Path(os.environ["ORBIT_COST_FILE"]).write_text("0\n")
    if sys.argv[1] == "critic":
        print(json.dumps(review(sys.stdin.read())))
    else:
        summary = act(int(os.environ["ORBIT_ITERATION"]))
        print(f"NEXUS_LOOP_STATUS: DONE\nNEXUS_LOOP_SUMMARY: {summary}")
