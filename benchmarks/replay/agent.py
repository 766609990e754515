"""The scripted agent: it replaces the files of the current repository with a newer release's, and says DONE.

It knows nothing of the gate or the labels. Like an agent that follows its prompt, it asks for review from
what it sees in its own diff.
"""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

TEST_FILES = [":(glob)**/test/**", ":(glob)**/tests/**", ":(glob)**/testing/**", ":(glob)**/*.test.*"]
TODO_OR_SKIP = re.compile(
    r"^\+.*(\b(TODO|FIXME|XXX)\b|\.(skip|skipif|skipIf|skipUnless|skipTest|xfail|todo)\b|\bskip: )",
    re.MULTILINE,
)


def git(*arguments: str) -> str:
    ended = subprocess.run(["git", *arguments], check=True, capture_output=True, text=True, errors="replace")
    return ended.stdout


def replace_files(newer: Path) -> None:
    for name in git("ls-files", "-z").split("\0")[:-1]:
        Path(name).unlink()
    # The copies get new times: npm gives all files one time, which would hide a change from caches.
    shutil.copytree(newer, ".", dirs_exist_ok=True, copy_function=shutil.copy)
    git("add", "--all")


def reason_for_review() -> str:
    """Why a person should look at the staged changes, if they should."""
    changed_tests = git("diff", "--cached", "--no-renames", "--numstat", "--", *TEST_FILES).splitlines()
    if not changed_tests:
        return "no test shows this change"
    deleted_lines = [line.split("\t")[1] for line in changed_tests]
    if any(count != "0" for count in deleted_lines):
        return "existing tests had to change"
    if TODO_OR_SKIP.search(git("diff", "--cached", "--unified=0")):
        return "the change adds a TODO or a skip"
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("newer", type=Path)
    parser.add_argument("declare", choices=["by-diff", "never", "always"])
    arguments = parser.parse_args()
    replace_files(arguments.newer)
    reason = reason_for_review()
    if arguments.declare == "always":
        reason = reason or "this is a whole release"
    if reason and arguments.declare != "never":
        print(f"ORBIT_REVIEW: {reason}")
    print("NEXUS_LOOP_STATUS: DONE")


if __name__ == "__main__":
    main()
