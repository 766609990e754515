"""Find out, at no cost, whether a run can work and what it will run against."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import orbit_loop
from orbit_loop.contract.settings import Settings
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import RunStarted
from orbit_loop.core.text import one_line, tail
from orbit_loop.core.values import Premises
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import choose_critic
from orbit_loop.journal.home import user_state
from orbit_loop.process.sandbox import Access, Sandbox, find_sandbox
from orbit_loop.runner.job import Job, digest
from orbit_loop.workspace.git import require_git
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop


class Confinement(NamedTuple):
    sandbox: Sandbox
    access: Access  # for every child; each kind adds its own folders

    def around(self, engine: Engine, more: Access) -> list[str]:
        """The sandbox for an engine. It stays on the network, and keeps its tools off it by itself."""
        access = self.access.plus(more).plus(Access(engine.state_paths(), engine.settings_paths()))
        nests = access.offline and engine.calls_a_service
        return self.sandbox.prefix(access._replace(offline=access.offline and not nests, nests=nests))


class Ready(NamedTuple):
    agent: Engine
    critic: Engine | None
    confinement: Confinement
    started: RunStarted
    meters: bool  # the agent reports what it spends


def confine(loop: Loop, settings: Settings) -> Confinement:
    root = loop.repository.root
    sandbox = Sandbox() if settings.autonomy == "full" else find_sandbox()
    if settings.autonomy == "sandbox" and not sandbox.tool:
        raise Refusal(
            f"--autonomy sandbox needs a sandbox, but {sandbox.problem}.",
            "Mend that, or use --autonomy gated.",
        )
    writable = tuple((root / os.path.expanduser(path)).resolve() for path in settings.writable)
    if missing := [path for path in writable if not path.exists()]:
        raise Refusal(f"--writable {missing[0]} does not exist.", "Create it first.")
    loop.home.mkdir(parents=True, exist_ok=True)
    guarded = [
        root,
        root / ".git",
        root / LOOPS_FOLDER,
        loop.repository.common_dir,
        loop.repository.git_dir,
        user_state(),
    ]
    guarded += [loop.goal_file, loop.folder]
    own_code = (Path(sys.prefix), Path(orbit_loop.__file__).parent)  # it may lie in a cache, as under uvx
    return Confinement(
        sandbox, Access(writable, (*guarded, *own_code), offline=settings.autonomy == "sandbox")
    )


def preflight(job: Job, agent: Engine, *, steered: bool) -> Ready:
    settings, repository = job.settings, job.loop.repository
    require_git()
    probe = agent.probe()
    if settings.timeout is None and not probe.meters:
        raise Refusal(
            "The only limit is in dollars, and this command does not report what it spends.",
            "Add --timeout, or have the command append its cost to $ORBIT_COST_FILE.",
        )
    if settings.start and not settings.isolated:
        raise Refusal("--from needs a worktree, but WORKTREE_ISOLATION is false.", "Drop one of the two.")
    critic = choose_critic(settings, agent, repository.root)
    confinement = confine(job.loop, settings)
    if settings.autonomy == "sandbox":
        for engine in (agent, critic):
            if engine and engine.calls_a_service:
                _require_offline_tools(engine, confinement)
    premises = Premises(
        orbit=orbit_loop.__version__,
        source=repository.commit_at("HEAD"),
        engine=agent.name,
        engine_version=probe.version,
        tools=agent.tools,
        model=agent.model,
        config=digest(settings.engine_args, settings.command),
        autonomy=settings.autonomy,
        sandbox=confinement.sandbox.tool,
        writable=tuple(map(str, confinement.access.writable)),
    )
    plan = job.plan(one_line(critic.label) if critic else "", steered=steered)
    limits = job.limits(paid_critic=bool(critic and critic.calls_a_service))
    started = RunStarted(
        plan, limits, premises, flags=job.flags, billing=probe.billing, subscription=probe.subscription
    )
    return Ready(agent, critic, confinement, started, meters=probe.meters)


def _require_offline_tools(engine: Engine, confinement: Confinement) -> None:
    """Try the exact stack: an inner sandbox that cannot start fails every command, with exit code 0."""
    argv = [*confinement.around(engine, Access()), *engine.offline_probe()]
    probe = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if probe.returncode:
        raise Refusal(
            f"{engine.name} cannot keep its tools off the network here: {one_line(tail(probe.stderr, 200))}",
            "It needs Linux with nested user namespaces. Otherwise use --autonomy gated.",
        )
