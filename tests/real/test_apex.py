"""Apex, with the real Codex and its subagents."""

import os
import shutil
import signal

import pytest

from orbit_loop.core.events import Spent
from tests.support import clis
from tests.support.model import Model, Turn, says
from tests.support.project import eventually

pytestmark = pytest.mark.real

APEX = ("apex", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--json")
HANDOFF = "handoff_error(runner_unavailable)"
FIRST, SECOND = "gpt-5.5", "gpt-6.3-astra"  # a model of each generation of subagent tools
SPAWN = {
    FIRST: Turn(tool=("spawn_agent", {"message": "Your part"}, "multi_agent_v1")),
    SECOND: Turn(tool=("spawn_agent", {"task_name": "part", "message": "Your part"}, "collaboration")),
}
WAIT = Turn(shell="until test -f done.txt; do sleep 0.05; done")

each_generation = pytest.mark.parametrize("name", [FIRST, SECOND])


class Team(Model):
    """Subagents have a script of their own, whose last turn repeats."""

    def __init__(self, root, subagent, then):
        super().__init__(root, then)
        self.subagent = list(subagent)

    def next_turn(self, request):
        if not request.is_subagent:
            return super().next_turn(request)
        return self.subagent.pop(0) if len(self.subagent) > 1 else self.subagent[0]

    @property
    def delegated(self):
        return [request for request in self.requests if request.is_subagent]


@each_generation
def test_a_subagent_does_the_work_and_each_of_its_requests_is_metered(project, name):
    subagent = [Turn(shell="touch done.txt", input=7000), Turn(text="Finished.")]
    with Team([SPAWN[name], WAIT], subagent, then=says("DONE")) as model:
        clis.connect(project, model, "codex", "claude")
        result = project.orbit(*APEX, "--model", name)

    assert (result.code, result["status"]) == (0, "DONE"), result
    assert [event.tokens.input for event in project.events(Spent)].count(7000) == 1
    assert {request.path for request in model.requests} == {"/v1/responses"}, "the critic is Codex too"
    assert model.requests[-1].is_review


@each_generation
def test_a_cap_stops_a_subagent(project, name):
    with Team([SPAWN[name]], [Turn(shell="sleep 0.2", input=40_000)], then=WAIT) as model:
        clis.connect(project, model, "codex")
        result = project.orbit(*APEX, "--model", name, "--budget", "1")

    costly = [event.usd for event in project.events(Spent) if event.tokens.input == 40_000]
    assert (result.code, result["reason"]) == (3, "USD_PER_RUN_CAP"), result
    assert len(costly) == len(model.delegated) > 1
    assert abs(result["cost_usd"] - 1) < costly[0]
    assert not project.processes()


def test_what_a_subagent_spent_unseen_is_counted_once_after_a_crash(project):
    held = 'touch "$OUTSIDE/held"; until test -f "$OUTSIDE/go"; do sleep 0.05; done'
    subagent = [Turn(shell=held), Turn(shell='touch "$OUTSIDE/paid"; sleep 600', input=7000), Turn(hang=True)]
    with Team([SPAWN[SECOND]], subagent, then=WAIT) as model:
        clis.connect(project, model, "codex")
        with project.start(*APEX) as orbit:
            eventually((project.outside / "held").exists)
            orbit.send_signal(signal.SIGSTOP)  # so that it cannot see the next request
            (project.outside / "go").touch()
            eventually((project.outside / "paid").exists)
            orbit.kill()
        eventually(lambda: not project.processes())
        assert 7000 not in [event.tokens.input for event in project.events(Spent)]
        model.turns, model.then = [Turn(shell="touch done.txt")], says("DONE")
        result = project.resume()

    spent = project.events(Spent)
    assert (result["status"], result["iterations"]) == ("DONE", 1), result
    assert [event.tokens.input for event in spent].count(7000) == 1
    assert len({event.request for event in spent}) == len(spent) == len(model.requests)


@pytest.mark.parametrize(
    ("name", "config", "evidence"),
    [
        (SECOND, "agents.enabled = false", "no subagent tools"),
        (FIRST, "agents.enabled = false", "no subagent tools"),
        (FIRST, "agents.max_depth = 0", "no subagent tools"),
        (SECOND, "agents.max_threads = 0", "must be at least 1"),
    ],
)
def test_a_config_without_subagents_gives_the_handoff_error(project, serve, name, config, evidence):
    model = serve("codex claude")
    file = project.home / ".codex" / "config.toml"
    file.write_text(f'model = "{name}"\n{config}\n{file.read_text()}')

    result = project.orbit(*APEX)

    assert (result.code, model.requests) == (2, [])
    assert HANDOFF in result.err
    assert evidence in result.err


def test_an_argument_that_leaves_no_slot_gives_the_handoff_error(project, serve):
    model = serve("codex")
    one_slot = "features.multi_agent_v2.max_concurrent_threads_per_session=1"

    result = project.orbit(*APEX, "--engine-arg=-c", f"--engine-arg={one_slot}")

    assert (result.code, model.requests) == (2, [])
    assert "1 concurrency slot" in result.err


def test_without_codex_claude_is_not_used(project, serve):
    model = serve("claude")
    folders = [each for each in project.env["PATH"].split(os.pathsep) if not shutil.which("codex", path=each)]

    result = project.orbit(*APEX, env={"PATH": os.pathsep.join(folders)})

    assert (result.code, model.requests) == (2, [])
    assert f"{HANDOFF}: codex is not on PATH" in result.err
