import re

from tests.support.reference import DOCS


def test_the_engine_in_the_manual_runs_through_its_entry_point(project):
    package = project.outside / "site"
    (package / "mine-1.dist-info").mkdir(parents=True)
    (package / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "mine-1.dist-info/entry_points.txt").write_text(
        "[orbit_loop.engines]\nmine = mine:Mine\nbroken = gone:Gone\n"
    )
    (package / "mine.py").write_text(
        re.search(r"(?s)```python\n(.*?)```", (DOCS / "engines.md").read_text())[1]
    )
    program = package / "my-agent"
    program.write_text("""#!/bin/sh
        [ "$1" = --version ] && exec echo 1.0
        touch done.txt; echo '{"id": "r1", "usd": 0.5}'; echo '{"text": "NEXUS_LOOP_STATUS: DONE"}'""")
    program.chmod(0o755)
    project.env |= {"PYTHONPATH": str(package), "PATH": f"{package}:/usr/bin:/bin"}

    result = project.orbit(
        "run", "-g", "Work", "-c", "test -f done.txt", "--engine", "mine", "--critic", "none", "--json"
    )
    doctor = {item["name"]: item["result"] for item in project.orbit("doctor", "--json")["checks"]}

    assert (result["status"], result["cost_usd"]) == ("DONE", 0.5)
    assert (doctor["mine"], doctor["broken"]) == ("ok", "warning")
