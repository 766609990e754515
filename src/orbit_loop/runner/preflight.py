"""Find out, at no cost, whether a run can work and what it will run against."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import orbit_loop
from orbit_loop.config.settings import Settings
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import RunStarted
from orbit_loop.core.text import digest, one_line
from orbit_loop.core.values import Premises
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import choose_critic
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.engine_sandbox import require_engine_starts_once, require_offline_tools
from orbit_loop.runner.job import Job
from orbit_loop.workspace.git import require_git


class Setup(NamedTuple):
    """A recipe's choices for one run."""

    agent: Engine
    default_critic: str = ""  # a model, for when the user names none
    standby: str = ""  # the engine that takes over if the agent's fails
    fallback: str = ""  # why the agent is not the engine of first choice
    pinned: Sequence[str] = ()  # files of the repository that count as part of the goal
    has_tasks: bool = False
    delegates: bool = False
    needs_proof: bool = True  # something must fail before the work, and pass after it


class PreflightResult(NamedTuple):
    setup: Setup
    critic: Engine | None
    confinement: Confinement
    started: RunStarted
    meters: bool  # the agent reports what it spends


def preflight(job: Job, setup: Setup) -> PreflightResult:
    settings, repository, agent = job.settings, job.loop.repository, setup.agent
    require_git()
    probe = agent.probe()
    if settings.timeout is None and not probe.meters:
        raise Refusal(
            "The only limit is in dollars, and this command does not report what it spends.",
            "Add --timeout, or have the command append its cost to $ORBIT_COST_FILE.",
        )
    if settings.start and not settings.isolated:
        raise Refusal("--from needs a worktree, but WORKTREE_ISOLATION is false.", "Drop one of the two.")
    with_default = dataclasses.replace(settings, critic=settings.critic or setup.default_critic)
    critic = choose_critic(with_default, agent, repository.root)
    confinement = Confinement(job.loop, settings)
    _require_engines_start(agent, probe.version, critic, confinement, settings)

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
    critic_label = ""
    if critic:
        critic_label = one_line(critic.label)
    started = RunStarted(
        job.goal_spec(
            critic_label, has_tasks=setup.has_tasks, delegates=setup.delegates, needs_proof=setup.needs_proof
        ),
        job.limits(paid_critic=bool(critic and critic.calls_a_service)),
        premises,
        flags=job.flags,
        billing=probe.billing,
        subscription=probe.subscription,
        fallback=setup.fallback,
        standby=setup.standby,
        owner=job.owner,
    )
    return PreflightResult(setup, critic, confinement, started, meters=probe.meters)


def _require_engines_start(
    agent: Engine, version: str, critic: Engine | None, confinement: Confinement, settings: Settings
) -> None:
    sandbox = confinement.sandbox
    require_engine_starts_once(agent, sandbox, confinement.writable, version)
    if critic and critic.name != agent.name:
        require_engine_starts_once(critic, sandbox, confinement.writable, "")
    if settings.autonomy == "sandbox":
        for engine in (agent, critic):
            if engine and engine.calls_a_service:
                require_offline_tools(engine, sandbox)
