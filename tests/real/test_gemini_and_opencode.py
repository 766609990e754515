"""What Orbit sets up in Gemini CLI and opencode, beyond the contract of every engine."""

import json

import pytest

from orbit_loop.engines.base import INSTRUCTION_FILES
from tests.real.test_engine_contract import FINISH, goal
from tests.support.model import Turn

pytestmark = pytest.mark.real

both = pytest.mark.parametrize("engine", ["gemini", "opencode"])
SETTINGS = '{"$schema": "https://opencode.ai/config.json"}'


def tools(request):
    declared = request.body["tools"]
    return {tool["name"] for tool in declared[0].get("functionDeclarations", declared)}


@both
def test_the_agent_has_no_subagents_and_the_critic_only_reads(project, serve, engine):
    rules = {name: f"The rule of {name} applies.\n" for name in INSTRUCTION_FILES}
    project.commit({**rules, "secret.txt": "the mark of this file\n"})
    model = serve(engine, Turn(shell="echo '@property @secret.txt' > done.txt"), FINISH[1])
    script = model.next_turn

    def read_first(request):
        if len(model.requests) < 2:
            return script(request)
        if len(model.requests) > 2:
            return Turn(text=json.dumps({"verdict": "approve", "reason": "It is general."}))
        (path,) = map(str, project.home.glob(".local/state/orbit/**/project/secret.txt"))
        return Turn(
            tool=("read_file", {"file_path": path}) if engine == "gemini" else ("read", {"filePath": path})
        )

    model.next_turn = read_first
    result = project.orbit(*goal(engine, critic=()))

    assert result["status"] == "DONE", result
    agent, _, critic, informed_critic = model.requests
    assert not tools(agent) & {"invoke_agent", "task"}
    assert tools(critic) <= {"read", "read_file", "list_directory", "glob", "grep", "grep_search"}
    assert "+@property @secret.txt" in critic.text.replace("\\", "")
    assert "the mark of this file" not in critic.text
    assert "the mark of this file" in informed_critic.text
    assert [name for name in rules if f"The rule of {name}" in agent.text] == list(rules)
    unavoidable = ["GEMINI.md"] if engine == "gemini" else []  # it has no switch for that
    assert [name for name in rules if f"The rule of {name}" in informed_critic.text] == unavoidable
    assert "will be billed" in result.err and "dummy-" not in result.err


@both
def test_neither_the_agent_nor_the_cli_changes_any_settings(project, serve, engine):
    users, projects = {
        "gemini": (".gemini/settings.json", ".gemini/settings.json"),
        "opencode": (".config/opencode/opencode.json", "opencode.json"),
    }[engine]
    project.commit({projects: SETTINGS})
    serve(engine, Turn(shell=f"echo planted >> ~/{users}; rm -f ~/{users}"), *FINISH)
    project.sh(f"mkdir -p $(dirname ~/{users}); test -f ~/{users} || echo '{SETTINGS}' > ~/{users}")
    before = (project.home / users).read_text()

    result = project.orbit(*goal(engine))

    assert result["status"] == "DONE", result
    assert ((project.home / users).read_text(), project.on_branch(projects)) == (before, SETTINGS)


def test_settings_that_opencode_would_rewrite_are_refused_before_any_request(project, serve):
    project.commit({"opencode.json": "{}"})
    model = serve("opencode")

    result = project.orbit(*goal("opencode"))

    assert (result.code, '"$schema"' in result.err, model.requests) == (2, True, []), result


@both
def test_a_stream_that_breaks_off_leaves_the_cost_incomplete(project, serve, engine):
    serve(engine, Turn(shell="touch half.txt"), Turn(text="never ends", cut=True), *FINISH)

    result = project.orbit(*goal(engine))

    assert (result["status"], result["cost_complete"]) == ("DONE", False), result
