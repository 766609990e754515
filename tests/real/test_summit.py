"""A summit of the real Claude Code and Codex."""

import pytest
import yaml

from tests.recipes.test_summit import PICK, UNTIL_FIXED, answer
from tests.support import clis
from tests.support.model import Model, Turn, says

pytestmark = pytest.mark.real


class Delegates(Model):
    """The engines ask at the same time, so a turn follows from the request and not from its order."""

    def next_turn(self, request):
        if request.is_review:
            return super().next_turn(request)
        if '"tool_result"' in request.text or '_call_output"' in request.text:
            return says("DONE")
        if "Propose a fix" in request.text:
            engine = "claude" if "/messages" in request.path else "codex"
            return Turn(shell=f"echo 'fixed by {engine}' >> app.txt; {answer(note='Keep the last row')}")
        return Turn(shell=PICK if "You are magi" in request.text else UNTIL_FIXED)


def test_claude_and_codex_review_propose_and_agree(project):
    project.commit({"app.txt": "rows\n"})
    with Delegates() as model:
        clis.connect(project, model, "claude", "codex")
        result = project.orbit("summit", "loop", "-g", "Sum the rows", "-c", "test -f app.txt", "--json")

    assert (result["status"], result["iterations"], result["cost_complete"]) == ("DONE", 1, True), result
    [applied] = yaml.safe_load(project.loop_file("applied_improvements.yaml"))["applied"]
    assert project.on_branch("app.txt") == f"rows\nfixed by {applied['engine']}"
    assert applied["reason"] == "It is the smaller"
    # Two requests a loop: two reviews and a proposal each, and Claude's pick.
    to_claude = sum("/messages" in request.path for request in model.agent_requests)
    assert (to_claude, len(model.agent_requests)) == (8, 14)
    seats = [path.name for path in (project.root / ".orbit").glob("loop.*")]
    theirs = sum(project.orbit("status", seat, "--json")["cost_usd"] for seat in seats)
    assert 0 < theirs < result["cost_usd"]  # the rest is the critic's
