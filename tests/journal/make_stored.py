"""How the archives in release_3f340cc/ were made. This is a record: never regenerate them.

    mkdir -p /srv/example/source && git archive 3f340cc | tar -x -C /srv/example/source
    python3 -m venv /srv/example/release
    /srv/example/release/bin/pip install -c /srv/example/source/requirements-dev.txt /srv/example/source[all]
    .venv/bin/python -m tests.journal.make_stored

It ran on Linux, under bubblewrap. Each scenario drives the released `orbit`, and what that left is packed.
"""

import os
import sysconfig
import tarfile

from tests.journal.stored import ARCHIVES, LOOP_NAME, MADE_IN, PYTHON, install_python
from tests.recipes.test_summit import FIX, Summit
from tests.support.fleet import Fleet
from tests.support.project import APPROVE, CONTINUE, DONE, ORBIT, Project, eventually, spend, write

RELEASE = MADE_IN / "release"
# The command holds no path, so its digest is the same wherever the loop is restored.
AGENT = ("--exec", 'sh "$OUTSIDE/agent.sh" "$ORBIT_COST_FILE"')
GOAL = ("loop", "-g", "Do the work", "-c", "test -f done.txt")
RUN = ("run", *GOAL, *AGENT, "--critic-exec", APPROVE, "--json")
FIRST = f"echo 1 > one.txt; {spend(0.25)}; {CONTINUE}"
HANG = 'touch "$OUTSIDE/hung"; exec sleep 600'


def set_aside(project):
    project.agent(FIRST, f"{write('.mcp.json', '{}')}; touch done.txt; {spend(0.5)}; {DONE}")
    assert project.orbit(*RUN)["reason"] == "PERMISSION_HIJACK"


def rejected(project):
    project.agent(f"echo $ORBIT_ITERATION > done.txt; {spend(0.25)}; {DONE}")
    critic = f"""{spend(0.5)}; echo '{{"verdict": "reject", "reason": "it is hard-coded"}}'"""
    result = project.orbit("run", *GOAL, *AGENT, "--critic-exec", critic, "--json")
    assert result["reason"] == "CRITIC_REJECTED"


def question(project):
    project.agent(FIRST, f"{spend(0.5)}; echo 'ORBIT_BLOCKED: Which delimiter?'")
    assert project.orbit(*RUN)["reason"] == "AGENT_BLOCKED"


def capped(project):
    project.agent(FIRST, f"echo half > half.txt; {spend(1)}; {HANG}")
    assert project.orbit(*RUN, "--budget", "1")["reason"] == "USD_PER_RUN_CAP"


def killed(project):
    edits = "echo half > half.txt; echo edited >> readme.txt; rm one.txt"
    project.agent(FIRST, f"{edits}; echo 'Half way there'; {spend(0.5)}; {HANG}")
    with project.start(*RUN, "--budget", "5") as process:
        eventually(lambda: project.calls == [1, 2] and cost(project) == 0.75)
        process.kill()


def ralph(project):
    plan = "# Plan\n- [ ] make one\n- [ ] make two\n- [ ] make three\n"
    project.commit({"PROMPT.md": "Build the thing.\n", "fix_plan.md": plan})
    project.agent(rf"touch item-$ORBIT_ITERATION; sed -i '0,/\[ \]/s//[x]/' fix_plan.md; {spend(0.25)}")
    flags = ("-c", "test ! -f broken", *AGENT, "--critic-exec", APPROVE, "--max-iterations", "2", "--json")
    assert project.orbit("ralph", *flags)["reason"] == "MAX_ITERATIONS"


def several(project):
    """a finishes, b builds on it and meets the shared cap, and c, which needs b, never starts."""
    for name, needs in (("a", ""), ("b", "a"), ("c", "b")):
        goal = f"# Goal\nMake {name}.\n## Criteria\n- `test -f {name}.txt` passes.\n"
        if needs:
            goal += f"## Prerequisites\n- Loop: {needs}\n"
        project.write({f".orbit/{name}/goal.md": f"{goal}## Limits\n- LOOP_TIMEOUT=1h\n"})
    project.write({".orbit/.gitignore": "*\n"})
    finish = f"touch a.txt; {spend(0.5)}; {DONE}"
    project.agent(f"if [ {LOOP_NAME} = a ]; then {finish}; else touch half.txt; {spend(0.75)}; {HANG}; fi")
    assert project.orbit("run", "a", "b", "c", "--budget", "1", *AGENT, "--critic", "none").code == 3


def summit(project):
    """Killed in round 1, when both reviews and Claude's proposal have finished and Codex's has not."""
    engines = Summit(project)
    install_python(engines.programs, RELEASE / "bin/python")
    engines.script(proposal=f"{FIX}; if [ $ENGINE = codex ]; then {HANG}; fi")
    with project.start(*engines.arguments("--budget", "5")) as process:
        eventually(lambda: list(project.root.glob(".orbit/*.proposal.claude.*/done.md")))
        eventually(lambda: (project.outside / "hung").exists() and cost(project) == 0.5)
        process.kill()


def away(project):
    """The worker is killed in iteration 2. Then Temporal goes down, so the steering stays in the outbox."""
    # A writable path would be fixed in the log on the remote. So this agent is all in its command, and it
    # notes its calls and the steering that it got in files of the repository.
    del project.env["ORBIT_WRITABLE"]
    agent = f"""echo $ORBIT_ITERATION >> calls.txt
        if [ $ORBIT_ITERATION = 1 ]; then {FIRST}; exit; fi
        if [ "$WORKER" = released ]; then exec sleep 600; fi
        grep -o 'Mind the docs' > done.txt; {spend(0.25)}; {DONE}"""
    with Fleet(project) as fleet:
        worker = fleet.worker("released")
        flags = ("--exec", agent, "--critic-exec", APPROVE, "--budget", "5", "--detach", *fleet.flags)
        assert project.orbit("run", *GOAL, *flags).code == 0
        eventually(lambda: project.orbit("status", "--json")["iterations"] == 2)
        worker.kill()
        assert cost(project) == 0.25
        fleet.server.process.terminate()
        fleet.server.process.wait()
    assert "waits here" in project.orbit("steer", "loop", "Mind the docs").err
    project.git("-C", "../outside/remote", "bundle", "create", "../../remote.bundle", "--all")


def cost(project):
    return project.orbit("status", "loop", "--json")["cost_usd"]


def portable(member):
    """Python environments are left out: they link to this machine's Python, and Orbit makes them again."""
    if member.name.endswith(("/environment/venv", "/layered")):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make(scenario):
    project = Project(MADE_IN / scenario.__name__)
    project.env["PATH"] = os.pathsep.join([str(RELEASE / "bin"), os.defpath])
    scenario(project.commit({"readme.txt": "hello\n"}))
    eventually(lambda: not project.processes())
    project.git("bundle", "create", "../repository.bundle", "--all")
    parts = ("*.bundle", "temporal.db*", "project/.git/orbit", "project/.orbit", "home/.local/state/orbit")
    with tarfile.open(ARCHIVES / f"{scenario.__name__}.tar.gz", "x:gz") as archive:
        for part in parts:
            for path in sorted(project.folder.glob(part)):
                archive.add(path, path.relative_to(project.folder), filter=portable)


if __name__ == "__main__":
    # Summit writes its interpreter into the goals of its child loops. A path there would have to be
    # replaced on restore, which would change those goals, so the release is told a name that is on PATH.
    packages = sysconfig.get_path("purelib", vars={"base": RELEASE})
    with open(f"{packages}/interpreter.pth", "w") as file:
        file.write(f"import sys; sys.executable = {PYTHON!r}\n")
    install_python(RELEASE / "bin", RELEASE / "bin/python")
    ORBIT[:] = [str(RELEASE / "bin/orbit")]
    ARCHIVES.mkdir(exist_ok=True)
    for scenario in (set_aside, rejected, question, capped, killed, ralph, several, summit, away):
        make(scenario)
