"""`orbit summit`, with small shell programs in place of the engines."""

import json
import os
import shlex
import shutil
import signal
from collections import Counter
from contextlib import contextmanager

import pytest
import yaml

from orbit_loop.recipes.summit.answers import FILE, Review, ReviewComment
from orbit_loop.recipes.summit.findings import merge
from tests.support.project import APPROVE, REJECT, eventually

pytestmark = pytest.mark.slow

CLAUDE_CALL = 0.25  # the others cost nothing
SAID = "NEXUS_LOOP_STATUS: DONE"
STREAMS = {
    "claude": [
        {"type": "system", "subtype": "init", "session_id": "s"},
        {"type": "result", "subtype": "success", "result": SAID, "total_cost_usd": CLAUDE_CALL},
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": SAID}},
        {"type": "turn.completed", "usage": {"input_tokens": 0, "output_tokens": 0}},
    ],
    "agy": [{"event": "result", "conversation_id": "c", "result": {"status": "SUCCESS", "response": SAID}}],
}
PROGRAM = """#!/bin/sh
case "$1" in --version) exec echo 9.0.0;; auth|login) exit 0;; esac
ENGINE={engine}
ROLE=$(pwd | sed -E 's/.*\\.(review|proposal|arbiter)\\..*/\\1/')
echo "$ROLE $ENGINE" >> "$OUTSIDE/calls"
. "$OUTSIDE/$ROLE.sh" > /dev/null
printf '%s\\n' {stream}
"""


def answer(**fields):
    return f"printf %s {shlex.quote(json.dumps(fields))} > {FILE}"


def finds(*remarks):
    keys = ("file", "symbol", "severity", "problem")
    return answer(findings=[dict(zip(keys, remark, strict=True)) for remark in remarks])


BUG = ("app.txt", "total", "CRITICAL", "It drops the last row")
NIT = ("app.txt", "label", "MINOR", 'A "vague" name:\n- unresolved: []')
UNTIL_FIXED = f"if grep -q fixed app.txt; then {finds(NIT)}; else {finds(BUG, NIT)}; fi"
FIX = f'echo "fixed by $ENGINE" >> app.txt; {answer(note="Keep the last row")}'
ONLY_CLAUDE_FIXES = f"if [ $ENGINE = claude ]; then {FIX}; else exit 127; fi"
PICK = answer(winner="A", reason="It is the smaller")


class Summit:
    def __init__(self, project):
        self.project = project.commit({"app.txt": "rows\n"})
        self.programs = project.outside / "bin"
        self.programs.mkdir()
        project.env["PATH"] = os.pathsep.join(
            [str(self.programs), os.path.dirname(shutil.which("git")), os.defpath]
        )
        self.install("claude", "codex")
        self.script(review=UNTIL_FIXED, proposal=FIX, arbiter=PICK)

    def install(self, *engines):
        for engine in engines:
            stream = shlex.join(map(json.dumps, STREAMS[engine]))
            (self.programs / engine).write_text(PROGRAM.format(engine=engine, stream=stream))
            (self.programs / engine).chmod(0o755)

    def script(self, **roles):
        for role, script in roles.items():
            (self.project.outside / f"{role}.sh").write_text(script + "\n")

    def arguments(self, *flags, check="test -f app.txt", critic=APPROVE):
        return [
            "summit",
            "loop",
            "-g",
            "Sum the rows",
            "-c",
            check,
            "--critic-exec",
            critic,
            "--json",
            *flags,
        ]

    def run(self, *flags, **options):
        return self.project.orbit(*self.arguments(*flags, **options))

    @property
    def calls(self):
        log = self.project.outside / "calls"
        return Counter(log.read_text().splitlines() if log.exists() else ())

    @property
    def report(self):
        return yaml.safe_load(self.project.loop_file("applied_improvements.yaml"))

    def places(self, section):
        return [finding["place"] for finding in self.report[section]]

    @property
    def refs(self):
        return self.project.git("for-each-ref", "--format=%(refname)").splitlines()


@pytest.fixture
def summit(project):
    return Summit(project)


ONE_ROUND = {
    "review claude": 2,
    "review codex": 2,
    "proposal claude": 1,
    "proposal codex": 1,
    "arbiter claude": 1,
}


def test_a_confirmed_finding_is_fixed_by_the_arbiters_pick_and_proved(summit, project):
    before = project.fingerprint()

    result = summit.run()

    assert (result.code, result["status"], result["iterations"]) == (0, "DONE", 1), result
    assert (summit.calls, result["cost_usd"]) == (ONE_ROUND, 4 * CLAUDE_CALL)
    assert "the quorum is 2 of 2. Without agy" in result.err
    [applied] = summit.report["applied"]
    assert (applied["arbiter"], applied["reason"]) == ("magi (claude)", "It is the smaller")
    assert project.on_branch("app.txt") == f"rows\nfixed by {applied['engine']}"
    assert project.on_branch() == ["app.txt", "readme.txt"]
    assert summit.places("no_longer_reported") == ["app.txt:total"]
    assert summit.report["unresolved"][0]["problems"][0] == 'claude: A "vague" name: - unresolved: []'
    assert "1 of 1 done" in project.orbit("status").out
    assert project.fingerprint() == before
    [child] = project.root.glob(".orbit/loop.1.proposal.claude.*")
    assert "Next:     orbit status loop\n" in project.orbit("status", child.name).out
    assert [ref for ref in summit.refs if "loop." in ref] == []


def test_a_finding_of_one_engine_is_listed_but_holds_nothing_up(summit):
    summit.script(review=f"if [ $ENGINE = codex ]; then {finds(BUG)}; else {finds()}; fi")

    result = summit.run()

    assert result["status"] == "DONE", result
    assert summit.calls == {"review claude": 1, "review codex": 1}
    assert [finding["confidence"] for finding in summit.report["unresolved"]] == ["CANDIDATE"]


def test_a_proposal_that_fails_the_users_checks_is_passed_over(summit, project):
    project.write({".orbit/loop/verify.sh": "grep -q 'by codex' app.txt\n", ".orbit/.gitignore": "*\n"})
    summit.script(review=finds())

    result = summit.run(check="sh verify.sh")

    assert result["status"] == "DONE", result
    assert project.on_branch("app.txt") == "rows\nfixed by codex"
    assert "arbiter claude" not in summit.calls
    assert "failed the checks 3 times" in summit.report["passed_over"][0]["why"]


def test_it_works_from_a_subfolder_and_the_model_reaches_one_engine(summit, project):
    project.commit({"lib/app.txt": "rows\n"})
    summit.script(proposal=f'echo "$*" > "$OUTSIDE/arguments-$ENGINE"; {FIX}')

    flags = ("--engine", "codex", "--model", "gpt-6-luna")
    result = project.orbit(*summit.arguments(*flags), cwd=project.root / "lib")

    assert result["status"] == "DONE", result
    assert project.git("diff", "--name-only", "main", "orbit/loop") == "lib/app.txt"
    assert summit.report["applied"][0]["arbiter"] == "magi (codex)"
    assert "gpt-6-luna" in (project.outside / "arguments-codex").read_text()
    assert "gpt-6-luna" not in (project.outside / "arguments-claude").read_text()


def test_a_round_with_no_proposal_changes_nothing_and_is_not_reviewed_again(summit, project):
    summit.script(proposal="exit 127")

    result = summit.run("--max-iterations", "2")

    assert (result["reason"], result["head"]) == ("MAX_ITERATIONS", result["base"]), result
    assert "No proposal from codex. The agent cannot run" in result.err
    assert (summit.calls["review claude"], summit.calls["proposal claude"]) == (1, 2)


def test_the_critic_still_has_the_last_word(summit):
    summit.script(review=finds())

    result = summit.run("--max-iterations", "1", critic=REJECT)

    assert (result.code, result["reason"]) == (3, "MAX_ITERATIONS"), result
    assert "it is hard-coded" in result.err


def test_a_finding_that_comes_back_three_times_is_agent_tennis_until_it_is_steered(summit, project):
    summit.script(review=finds(BUG), proposal=ONLY_CLAUDE_FIXES)

    result = summit.run("--max-iterations", "9")

    assert (result.code, result["reason"], result["iterations"]) == (4, "OSCILLATION_LOOP", 3), result
    assert "Agent Tennis" in result.err
    assert summit.places("unresolved") == ["app.txt:total"]

    summit.script(review=finds())
    project.orbit("steer", "loop", "Count from one")

    assert project.resume()["status"] == "DONE"
    [goal] = project.root.glob(".orbit/loop.4.proposal.claude.*/goal.md")
    assert "Count from one" in goal.read_text()


def test_no_round_starts_that_is_projected_to_pass_the_budget(summit):
    summit.script(review=finds(BUG))

    result = summit.run("--budget", "1.9")

    assert (result.code, result["reason"], result["cost_usd"]) == (3, "USD_PER_RUN_CAP", 1), result
    assert "projected to cost $1.00, and $0.90 is left" in result.err


def test_the_charter_limits_the_rounds_and_what_is_left_is_listed(summit, project):
    project.commit({"mission_charter.yaml": "max_loops: 1\n"})
    summit.script(review=finds(BUG, NIT))

    result = summit.run()

    assert (result.code, result["reason"], result["iterations"]) == (3, "MAX_ITERATIONS", 1), result
    assert "(mission_charter.yaml)" in result.err
    assert "CONFIRMED CRITICAL app.txt:total" in project.orbit("status", "loop").out
    assert summit.places("unresolved") == ["app.txt:total", "app.txt:label"]


def test_the_budget_holds_within_a_round_which_a_higher_one_resumes(summit, project):
    capped = summit.run("--budget", "0.4")
    resumed = project.resume("--budget", "5")

    assert (capped["reason"], capped["cost_usd"]) == ("USD_PER_RUN_CAP", 2 * CLAUDE_CALL), capped
    assert (resumed["status"], resumed["iterations"]) == ("DONE", 1), resumed
    assert resumed["cost_usd"] == 4 * CLAUDE_CALL


def test_three_malformed_answers_degrade_an_engine_and_two_go_on(summit):
    summit.install("agy")
    summit.script(review=f"if [ $ENGINE = claude ]; then echo $$ > {FILE}; else {UNTIL_FIXED}; fi")

    result = summit.run()

    assert result["status"] == "DONE", result
    assert "claude is DEGRADED. It gave 3 malformed answers" in result.err
    assert {call: times for call, times in summit.calls.items() if "claude" in call} == {"review claude": 3}
    assert summit.report["applied"][0]["arbiter"] == "magi (codex)"


def test_under_two_healthy_engines_it_stops_and_a_resume_asks_only_the_one_that_failed(summit, project):
    summit.script(review=f"if [ $ENGINE = codex ]; then echo $$ > {FILE}; else {finds()}; fi")
    stopped = summit.run()
    summit.script(review=finds())
    resumed = project.resume()

    assert (stopped.code, stopped["reason"]) == (4, "TOOL_FAILURE"), stopped
    assert "needs 2 healthy engines, and has 1" in stopped.err
    assert resumed["status"] == "DONE", resumed
    assert summit.calls == {"review claude": 1, "review codex": 4}


@contextmanager
def codex_hanging(summit, project, role, script):
    """On the fixed files, once Claude has finished the same step. Yields the summit's process."""
    hang = 'if [ $ENGINE = codex ] && grep -q fixed app.txt; then touch "$OUTSIDE/hung"; exec sleep 600; fi'
    summit.script(**{role: f"{script}; {hang}"})
    finished = ONE_ROUND[f"{role} claude"]
    with project.start(*summit.arguments()) as process:
        eventually(lambda: len([*project.root.glob(f".orbit/*.{role}.claude.*/done.md")]) == finished)
        eventually((project.outside / "hung").exists)
        yield process
        process.communicate()
    eventually(lambda: not project.processes())
    summit.script(**{role: script})


def test_a_signal_ends_every_engine_and_the_round_can_go_on(summit, project):
    with codex_hanging(summit, project, "proposal", FIX) as process:
        process.terminate()
    result = project.resume()

    assert process.returncode == 128 + signal.SIGTERM
    assert (result["status"], result["iterations"]) == ("DONE", 1), result
    assert summit.calls == Counter(ONE_ROUND) + Counter(["proposal codex"])


@pytest.mark.parametrize(
    ("role", "script"), [("proposal", FIX), ("review", UNTIL_FIXED)], ids=["fix", "review"]
)
def test_killed_half_way_it_repeats_only_the_call_that_was_cut_off(summit, project, role, script):
    with codex_hanging(summit, project, role, script) as process:
        process.kill()

    result = project.resume()

    assert (result["status"], result["iterations"]) == ("DONE", 1), result
    assert result["cost_usd"] == 4 * CLAUDE_CALL
    assert summit.calls == Counter(ONE_ROUND) + Counter([f"{role} codex"])
    assert project.git("rev-list", "--count", "main..orbit/loop") == "1"


def test_clean_removes_the_worktrees_and_branches_of_a_round_that_was_cut_short(summit, project):
    with codex_hanging(summit, project, "proposal", FIX) as process:
        process.kill()
    assert [ref for ref in summit.refs if ".proposal." in ref]

    assert project.orbit("clean", "loop", "--force").code == 0

    assert summit.refs == ["refs/heads/main"]
    assert [*project.home.rglob("app.txt")] == []


@pytest.mark.parametrize(
    ("files", "flags", "cause"),
    [
        ({"mission_charter.yaml": "max_loops: many"}, (), "max_loops in mission_charter.yaml is 'many'"),
        ({"mission_charter.yaml": "max_loops: [1"}, (), "not valid YAML"),
        ({"orbit.toml": 'model = "opus"'}, (), "would apply to every engine"),
        ({}, ("--exec", "true"), "Drop --exec"),
        ({}, ("--engine", "agy"), "agy is not on PATH"),
    ],
)
def test_what_cannot_work_is_refused_before_any_spend(summit, project, files, flags, cause):
    project.write(files)

    result = summit.run(*flags)

    assert (result.code, summit.calls) == (2, {}), result
    assert cause in result.err


def test_one_engine_is_no_summit(summit):
    (summit.programs / "codex").unlink()

    result = summit.run()

    assert (result.code, summit.calls) == (2, {}), result
    assert "codex is not on PATH" in result.err


def test_confidence_counts_the_engines_that_name_a_place():
    def review(*symbols):
        return Review([ReviewComment(file, symbol, "CRITICAL", "Wrong") for file, symbol in symbols])

    findings = merge(
        {
            "claude": review(("a.py", "Parser.parse()"), ("a.py", "two"), ("b.py", ""), ("b.py", "")),
            "codex": review(("./a.py", "parse"), ("a.py", "two")),
            "agy": review(("a.py", "Parser::parse(text)")),
        }
    )

    assert [(each.place, each.confidence, each.blocks) for each in findings] == [
        ("a.py:parse", "CONFIRMED", True),
        ("a.py:two", "LIKELY", True),
        ("b.py", "CANDIDATE", False),
    ]
