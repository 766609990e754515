"""The built-in agent, against a scripted server that holds it to the API's rules."""

import os
import random
from contextlib import ExitStack

import anthropic
import pytest

from orbit_loop.core.events import CallEnded
from orbit_loop.engines.api.agent import Agent
from orbit_loop.engines.api.records import AgentInput
from orbit_loop.engines.base import CallRequest
from orbit_loop.engines.claude import spent_on
from orbit_loop.engines.registry import engine_class
from orbit_loop.journal import task_sizes
from tests.support.messages_api import StrictModel
from tests.support.model import Turn, fails, says
from tests.support.project import eventually

pytestmark = pytest.mark.slow

GOAL = ("run", "loop", "-g", "Do the work", "-c", "test -f done.txt", "--json")
ALONE = (*GOAL, "--critic", "none")
FINISH = (Turn(shell="touch done.txt"), says("DONE"))


@pytest.fixture
def serve(project):
    with ExitStack() as stack:

        def start(*turns, **options):
            model = stack.enter_context(StrictModel(turns, **options))
            project.env |= {
                "ANTHROPIC_BASE_URL": model.url,
                "ANTHROPIC_API_KEY": "dummy-anthropic-key",
                "PATH": "/usr/bin:/bin",
            }
            return model

        yield start


def tool(name, **arguments):
    return Turn(tool=(name, arguments))


def results(request):
    blocks = [block for message in request.body["messages"] for block in message["content"]]
    return [block["content"] for block in blocks if block["type"] == "tool_result"]


def billed(model):
    answered = [request for request in model.requests if request.turn.status == 200]
    usages = [
        (request.body["model"], {**request.usage, "output_tokens": request.turn.output})
        for request in answered
    ]
    return sum(spent_on({"id": "", "model": name, "usage": usage}).usd for name, usage in usages)


def test_with_only_a_key_it_is_the_agent_and_the_critic(project, serve):
    project.commit({"AGENTS.md": "Always indent with seven spaces.\n"})
    model = serve(*FINISH)

    result = project.orbit(*GOAL)

    assert (result["status"], result["cost_complete"]) == ("DONE", True), result
    assert result["cost_usd"] == pytest.approx(billed(model), abs=1e-6)
    agent, _, critic = (request.body for request in model.requests)
    assert (agent["model"], critic["model"]) == ("claude-sonnet-5-6", "claude-haiku-5-5")
    assert [tool["name"] for tool in critic["tools"]] == ["read", "search", "fetch"]
    assert ["seven spaces" in str(body) for body in (agent, critic)] == [True, False]
    assert model.requests[1].text.count("cache_control") == 4


def test_every_tool_says_success_or_failed_and_long_output_is_read_back_in_ranges(project, serve):
    calls = [
        (tool("write", path="src/a.txt", content="one\r\ntwo\r\ntwo\r\n"), "SUCCESS"),
        (tool("edit", path="src/a.txt", old="two", new="2"), "FAILED: `old` occurs 2 times"),
        (tool("edit", path="src/a.txt", old="one\ntwo", new="1\n2"), "SUCCESS"),
        (tool("read", path="src/a.txt", start=2, count=1), "SUCCESS\n2\t2\r\n[More follows from line 3.]"),
        (tool("search", pattern="^tw"), "SUCCESS\nsrc/a.txt:3:two"),
        (tool("shell", command="seq 5000; exit 3"), "FAILED: Exit code 3.\n1\n2\n"),
        (tool("fetch", output=2, start=1000, count=1000), "SUCCESS\n1000\t1000\n"),
        (tool("shell", command="sleep 600"), "FAILED: It timed out"),
        (tool("shell", command="sleep 600 & echo key=$ANTHROPIC_API_KEY."), "SUCCESS\nkey=."),
        (tool("read", path="missing"), "FAILED: There is no file"),
        (tool("read", file="a"), "FAILED: Object contains unknown field"),
        (tool("write", path="/etc/planted", content=""), "FAILED: /etc/planted is outside"),
        (tool("browse"), "FAILED: The tools are"),
    ]
    model = serve(*(turn for turn, _ in calls), *FINISH)

    assert project.orbit(*ALONE, env={"TOOL_TIMEOUT": "2"})["status"] == "DONE"

    seen = results(model.requests[-2])
    assert [text[: len(start)] for text, (_, start) in zip(seen, calls, strict=True)] == [
        start for _, start in calls
    ]
    assert len(seen[5]) < 1024 and "5000 lines in all" in seen[5] and "1999\t1999\n[More" in seen[6]
    assert not project.processes()


def test_a_call_repeated_with_nothing_changed_is_challenged_and_then_stopped(project, serve):
    look, change = Turn(shell="cat readme.txt"), Turn(shell="touch new.txt")
    model = serve(look, change, look, look, look, *FINISH)

    result = project.orbit(*ALONE)

    assert ["very call before" in text for text in results(model.requests[4])] == [False, False, False, True]
    assert (result["status"], result["iterations"]) == ("DONE", 2)
    assert "ended for repeating: shell cat readme.txt" in model.requests[5].text


def test_a_mistyped_model_is_mended_by_naming_another(project, serve):
    model = serve(fails(404, "not_found_error", "model: claude-sonet"), *FINISH)
    assert project.orbit(*ALONE, "--model", "claude-sonet")["reason"] == "TOOL_FAILURE"

    assert project.orbit(*ALONE, "--model", "sonnet")["status"] == "DONE"
    assert model.requests[-1].model == "claude-sonnet-5-6"


def test_a_full_context_ends_the_iteration_cleanly(project, serve):
    serve(
        Turn(shell="touch half.txt"),
        fails(400, "invalid_request_error", "prompt is too long: 1000001 tokens"),
        *FINISH,
    )

    assert project.orbit(*ALONE)["cost_complete"] is True
    assert [event.ending for event in project.events(CallEnded)] == ["context_full", "completed"]


@pytest.mark.parametrize("during", ["its shell command", "the tenth request"])
def test_killed_after_its_ninth_request_of_ten_it_pays_for_one_more(project, serve, during):
    steps = [Turn(shell=f"echo {n} >> steps.txt") for n in range(1, 9)]
    ninth = 'touch done.txt; echo ran >> "$OUTSIDE/ninth"'
    if during == "its shell command":
        ninth += "; sleep 600"
    model = serve(
        *steps, Turn(shell=ninth), *[Turn(hang=True)] * (during == "the tenth request"), says("DONE")
    )

    with project.start(*ALONE) as orbit:
        eventually(lambda: (project.outside / "ninth").exists() and len(model.turns) == 1)
        orbit.kill()
    before = len(model.requests)
    result = project.orbit(*ALONE)

    assert (result["status"], result["iterations"], len(model.requests) - before) == ("DONE", 1, 1)
    assert (project.outside / "ninth").read_text() == "ran\n"
    assert ("outcome is unknown" in results(model.requests[-1])[-1]) == (during == "its shell command")
    assert result["cost_complete"] == (during == "its shell command")
    assert result["cost_usd"] >= round(billed(model), 6) - 1e-6


@pytest.mark.parametrize(
    ("flag", "reason"), [("--budget", "USD_PER_RUN_CAP"), ("--iteration-budget", "USD_PER_ITER_CAP")]
)
def test_it_stops_short_of_a_cap_and_says_why(project, serve, flag, reason):
    model = serve(*(Turn(shell=f"touch {n}", output=16_000) for n in range(50)))

    result = project.orbit(*ALONE, flag, "0.5")

    assert (result["reason"], result["iterations"], "next request could cost" in result.err) == (
        reason,
        1,
        True,
    )
    assert 0.4 < billed(model) <= 0.5


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in range(0, 200, 50)], ids=str)
def test_no_cap_is_passed_in_200_seeded_runs(tmp_path, monkeypatch, capfd, seeds):
    """Answers as long as they may be, long reads, failures and broken streams, each followed by a resume."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (tmp_path / "long.txt").write_text("".join(f"{n} 検索 {os.urandom(20).hex()}\n" for n in range(3000)))
    with StrictModel() as model:
        client = anthropic.Anthropic(api_key="dummy", base_url=model.url, max_retries=0)
        for seed in seeds:
            chance, folder = random.Random(seed), tmp_path / str(seed)
            cap, name = chance.uniform(0.02, 1.5), chance.choice(["claude-sonnet-5-6", "claude-opus-5-6"])
            model.requests, model.turns = [], [random_turn(chance, number) for number in range(200)]
            folder.mkdir()
            call_request = CallRequest("agent", "key", 1, tmp_path, tmp_path, folder)
            counted, outcome = 0, None
            while not (outcome and outcome.capped):
                session = str(folder / "session.jsonl")
                assignment = AgentInput(
                    "key",
                    name,
                    session,
                    str(folder),
                    str(tmp_path),
                    "System",
                    "Goal",
                    "Go",
                    cap - counted,
                    4,
                    None,
                    5,
                    [],
                    None,
                )
                Agent(assignment, client).run()
                reader = engine_class("api")().reader(call_request)
                list(reader.feed(capfd.readouterr().out.encode()))
                counted = sum(spent.usd for spent in reader.finish())
                outcome = reader.outcome(0, "")
                assert outcome.capped or outcome.fault.kind == "service", outcome

            assert billed(model) - 1e-9 <= counted <= cap, f"seed {seed}"
            assert counted + outcome.needs > cap, "it must not stop while a request still fits"


def random_turn(chance, number):
    read = tool("read", path="long.txt", start=number + 1, count=chance.choice([1, 50, 1500]))
    read.output = chance.choice([50, 3000, 99_000])
    return chance.choices([read, fails(529, "overloaded_error"), Turn(cut=True, output=99_000)], [8, 1, 1])[0]


@pytest.mark.parametrize(
    ("name", "sizes", "budget"),
    [
        ("claude-opus-5-5", [30_000] * 98 + [64_000, 900_000], 64_000),
        ("claude-opus-5-5", [500] * 20, 20_000),
        ("claude-opus-5-5", [30_000] * 19, None),
        ("claude-sonnet-5", [30_000] * 20, None),
    ],
    ids=["the p99", "the floor", "too few measured", "a model without it"],
)
def test_the_task_budget_is_set_once_from_measured_spend(project, serve, monkeypatch, name, sizes, budget):
    monkeypatch.setenv("XDG_STATE_HOME", str(project.home / ".local/state"))
    for size in sizes:
        task_sizes.note(name, size)
    model = serve(Turn(shell="seq 9"), says("CONTINUE"), *FINISH)

    assert project.orbit(*ALONE, "--model", name)["status"] == "DONE"

    assert {
        request.body.get("output_config", {}).get("task_budget", {}).get("total")
        for request in model.requests
    } == {budget}
