"""Of an engine's home, only its sessions and its login can change."""

import json

import pytest

from tests.support import clis
from tests.support.model import Model, Turn, says

pytestmark = [pytest.mark.real, pytest.mark.confinement]

GOAL = ("run", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--critic", "none", "--json")
FINISH = (Turn(shell="touch done.txt"), says("DONE"))
HOMES = {
    "claude": (".claude", "CLAUDE.md", "CLAUDE_CONFIG_DIR"),
    "codex": (".codex", "AGENTS.md", "CODEX_HOME"),
}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_engine_reads_the_users_home_and_the_agent_can_plant_nothing_there(confined, engine):
    name, instructions, variable = HOMES[engine]
    confined.write({f"../home/{name}/{instructions}": "Prefer tabs, always.\n"})
    confined.write({f"../home/{name}/status-line.sh": "true\n", "../home/.claude.json": "{}"})
    confined.sh(f"chmod +x ~/{name}/status-line.sh; mkdir -p ~/{name}/projects/mine/memory")
    targets = (
        f"{instructions} status-line.sh agents/x skills/x projects/mine/memory/x .claude.json ../.claude.json"
    )
    plant = f"""for home in ~/{name} ${variable}; do for path in {targets}; do
        mkdir -p $(dirname $home/$path); echo plant''ed-here >> $home/$path; done; done 2>/dev/null; true"""

    with Model([Turn(shell=plant), says("CONTINUE"), *FINISH]) as model:
        clis.connect(confined, model, engine)
        result = confined.orbit(*GOAL, "--engine", engine)

    assert (result["status"], result["cost_complete"]) == ("DONE", True), result
    assert all("Prefer tabs, always." in request.text for request in model.requests)
    assert "planted-here" not in model.requests[2].text
    home = files_in(confined.home / name) | {"main": (confined.home / ".claude.json").read_bytes()}
    assert [
        path for path, content in home.items() if b"planted-here" in content and "/orbit/" not in path
    ] == []
    assert any("/orbit/" in path for path in home)


def test_a_login_that_claude_code_stores_reaches_the_users_home_at_once(confined):
    """It cannot renew a login without its service, but it stores a server's secret in the same way."""
    login = confined.home / ".claude/.credentials.json"
    confined.write({"../home/.claude/.credentials.json": '{"mine": "kept"}'})
    store = "claude mcp add --transport http --client-id id --client-secret name http://127.0.0.1:1/"
    seen = f"for n in $(seq 100); do grep -q renewed {login} && touch done.txt && break; sleep 0.1; done"

    with Model([Turn(shell=f"MCP_CLIENT_SECRET=renewed {store}; {seen}"), says("DONE")]) as model:
        clis.connect(confined, model, "claude")
        result = confined.orbit(*GOAL, "--max-iterations", "1")

    assert result["status"] == "DONE", result
    assert json.loads(login.read_text())["mine"] == "kept"


def test_a_command_that_wraps_an_engine_gets_its_private_home(confined):
    with Model([says("DONE")]) as model:
        clis.connect(confined, model, "claude")
        result = confined.orbit(*GOAL, "--exec", "claude -p && touch done.txt")

    assert (result["status"], len(model.requests)) == ("DONE", 1), result
    assert list(confined.home.glob(".claude/projects/orbit/*/*.jsonl"))
