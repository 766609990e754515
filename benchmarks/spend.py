"""One scripted ten-iteration job through the real Claude Code, on a mock that models the prompt cache.

Costs are modelled at list prices, not billed.
"""

import json
import random
import re
import time
from contextlib import contextmanager

from benchmarks.common import report, repository
from orbit_loop.engines.claude import spent_on
from tests.support import clis, releases
from tests.support.messages_api import PromptCache
from tests.support.model import Model, Turn, says
from tests.support.project import eventually

GOAL = "Catch up with cachetools 5.5"
CHECK = "PYTHONPATH=src python -m pytest -q tests/test_keys.py"
ORBIT = ("run", "loop", "-g", GOAL, "-c", CHECK, "--json")
SHELL_LOOP = (
    "for n in $(seq 10); do cat PROMPT.md | claude -p --permission-mode acceptEdits --allowedTools Bash; "
    f"{CHECK}; git add -A; git commit -qm iteration; done"
)
KILLS = 8
LATENCY = 0.3  # for the kills: a real request takes far longer than the CLI takes to write its transcript


class Job(Model):
    """Each answer depends only on the request, so a resumed session goes on where it was."""

    latency = 0

    def next_turn(self, request):
        time.sleep(self.latency)
        if request.is_review:
            return super().next_turn(request)
        done = request.text.count('"tool_result"')
        named = re.search(r"Iteration (\d+) of", request.text)
        number = (
            int(named[1])
            if named
            else sum('"tool_result"' not in each.text for each in (*self.requests, request))
        )
        new = releases.sdist("cachetools", "5.5.0")
        steps = [
            "git ls-files | head -n 40",
            "sed -n 1,25p src/cachetools/keys.py",
            f"cp {new}/src/cachetools/*.py src/cachetools"
            if number == 10
            else f"echo '# {number}' >> README.rst",
            f"{CHECK} | tail -n 8",
        ]
        return Turn(shell=steps[done]) if done < len(steps) else says("DONE" if number == 10 else "CONTINUE")

    def cost(self, *, output):
        answered = [each for each in list(self.requests) if each.usage]
        usages = (
            (each.body["model"], {**each.usage, "output_tokens": each.turn.output * output})
            for each in answered
        )
        return sum(spent_on({"id": "", "model": name, "usage": usage}).usd for name, usage in usages)


@contextmanager
def job():
    with repository(0) as project, Job(usage=PromptCache()) as model:
        releases.copy(releases.sdist("cachetools", "5.2.0"), project.root)
        releases.copy(releases.sdist("cachetools", "5.5.0") / "tests", project.root / "tests")
        project.commit({"PROMPT.md": f"{GOAL}. `{CHECK}` must pass.\n"})
        clis.connect(project, model, "claude")
        yield project, model


def finish(project):
    assert json.loads(project.orbit(*ORBIT).out)["status"] == "DONE"


def main():
    with job() as (project, model):
        project.sh(SHELL_LOOP, check=False)
        plain, requests = model.cost(output=False), len(model.requests)
    with job() as (project, model):
        finish(project)
        assert len(model.agent_requests) == requests, "both must do the same work"
        report("Input cost of the job, Orbit's critic included", model.cost(output=False), plain, 0.5, "$")
        clean = model.cost(output=True)

    chance, repeated, lost = random.Random(0), 0, 0
    for _ in range(KILLS):
        with job() as (project, model):
            model.latency = LATENCY
            moment = chance.randrange(1, requests)
            with project.start(*ORBIT) as orbit:
                eventually(lambda moment=moment, model=model: len(model.requests) >= moment, 300)
                time.sleep(chance.uniform(0, 2 * LATENCY))
                orbit.kill()
            time.sleep(2 * LATENCY)  # a request in flight is paid for
            lost, model.latency = lost + model.cost(output=True), 0
            finish(project)
            repeated += max(model.cost(output=True) - clean, 0)
    report(
        f"Paid again after a kill, against starting again (mean of {KILLS})",
        repeated / KILLS,
        lost / KILLS,
        0.1,
        "$",
    )


if __name__ == "__main__":
    main()
