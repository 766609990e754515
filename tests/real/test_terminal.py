"""The live view, in a real terminal."""

import shlex

import pytest

from tests.support.model import Turn, fails, says
from tests.support.project import ORBIT, eventually

pytestmark = pytest.mark.real

HOSTILE = r"[red]x[/] <b> \033[2J\033]0;pwned\007"
HOLD = 'until [ -f "$OUTSIDE/go" ]; do sleep 0.1; done'


@pytest.mark.parametrize(("columns", "colour"), [(80, True), (160, True), (80, False)])
def test_it_shows_criteria_limits_activity_and_a_countdown(project, serve, columns, colour):
    hostile = project.sh(f"printf '{HOSTILE}'").stdout
    turns = [Turn(shell="touch one"), says("CONTINUE", hostile), Turn(shell=HOLD), fails(500)]
    serve("claude", *turns)
    run = [*ORBIT, "run", "loop", "-g", "Work", "-c", "test -f one", "-c", "test -f two", "--budget", "5"]
    project.env |= {"RETRY_BACKOFF": "100", "LANG": "C.UTF-8", **({} if colour else {"NO_COLOR": "1"})}
    tmux = f"tmux -S {project.outside}/tmux"

    def screen(options=""):
        return project.sh(f"{tmux} capture-pane -p {options}").stdout

    project.sh(
        f"{tmux} -f /dev/null new-session -d -x {columns} -y 50 {shlex.quote(shlex.join(run) + '; read _')}"
    )
    try:
        working = eventually(lambda: "Bash until" in (text := screen()) and text)
        coloured = "\x1b[32m" in screen("-e")
        (project.outside / "go").touch()
        eventually(lambda: "Trying again in 1m3" in screen())
        project.sh(f"{tmux} send-keys C-c")
        ended = eventually(lambda: "NEXUS_LOOP_SUMMARY" in (text := screen()) and text)
        title = project.sh(f"{tmux} display -p '#T'").stdout
    finally:
        project.sh(f"{tmux} kill-server")

    for text in ("✔ AC1", "✘ AC2", "of $5.00", "of 8h", "2 of 20", "[red]x[/] <b>", "Starting loop"):
        assert text in working
    assert (coloured, "pwned" in title, "╭" in ended) == (colour, False, False)
