"""Installed away from this checkout, the way that users get it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model import Turn, says

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_demo_works(empty, source):
    listed = subprocess.run(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    for name in filter(lambda name: (ROOT / name).exists(), listed.stdout.splitlines()):
        (empty.root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, empty.root / name)
    empty.commit()
    package = f"git+file://{empty.root}"
    if source == "wheel":
        empty.sh(f"{sys.executable} -m build --no-isolation --outdir $OUTSIDE")
        package = "*.whl"

    empty.sh(f"{sys.executable} -m venv venv && venv/bin/pip install -q {package}", empty.outside)
    shutil.rmtree(empty.root)
    demo = empty.sh("TMPDIR=$OUTSIDE venv/bin/orbit demo", empty.outside)

    assert demo.stdout.startswith("NEXUS_LOOP_STATUS: DONE")


def test_the_readmes_two_commands_take_a_goal_to_a_merge(project, serve):
    project.commit(
        {"fields.py": "", "test_fields.py": "import fields\n\ndef test_it():\n    assert fields.READY\n"}
    )
    serve("claude", Turn(shell="echo 'READY = True' > fields.py"), says("DONE"))
    (commands,) = re.findall(r"(?s)```sh\n(orbit run .*?)```", (ROOT / "README.md").read_text())

    project.sh(f"set -e\n{commands}")

    assert project.git("show", "HEAD:fields.py") == "READY = True"
