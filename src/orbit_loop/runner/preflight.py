"""Find out, at no cost, whether a run can work and what it will run against."""

from typing import NamedTuple

import orbit_loop
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import RunStarted
from orbit_loop.core.text import one_line
from orbit_loop.core.values import Premises
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import choose_critic
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.engine_sandbox import require_engine_starts_once, require_offline_tools
from orbit_loop.runner.job import Job, digest
from orbit_loop.workspace.git import require_git


class PreflightResult(NamedTuple):
    agent: Engine
    critic: Engine | None
    confinement: Confinement
    started: RunStarted
    meters: bool  # the agent reports what it spends


def preflight(job: Job, agent: Engine, *, steered: bool) -> PreflightResult:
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
    confinement = Confinement(job.loop, settings)
    sandbox = confinement.sandbox
    require_engine_starts_once(agent, sandbox, confinement.writable, probe.version)
    if critic and critic.name != agent.name:
        require_engine_starts_once(critic, sandbox, confinement.writable, "")
    if settings.autonomy == "sandbox":
        for engine in (agent, critic):
            if engine and engine.calls_a_service:
                require_offline_tools(engine, sandbox)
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
        writable=tuple(map(str, confinement.writable)),
    )
    plan = job.plan(one_line(critic.label) if critic else "", steered=steered)
    limits = job.limits(paid_critic=bool(critic and critic.calls_a_service))
    started = RunStarted(
        plan, limits, premises, flags=job.flags, billing=probe.billing, subscription=probe.subscription
    )
    return PreflightResult(agent, critic, confinement, started, meters=probe.meters)
