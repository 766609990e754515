"""The paid steps: call the agent or the critic, wait between attempts, and settle a call after a crash."""

import time
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.core import limits
from orbit_loop.core.decide import Call, Wait
from orbit_loop.core.events import CallStarted, Waited, Waiting
from orbit_loop.core.text import one_line
from orbit_loop.core.values import Role, Verdict
from orbit_loop.engines.answers import schema_of
from orbit_loop.engines.base import CallRequest, Engine
from orbit_loop.engines.command import CommandEngine
from orbit_loop.engines.registry import engine_class
from orbit_loop.environment.engine_sandbox import confined, return_logins
from orbit_loop.environment.environment import Environment
from orbit_loop.gate.critic_prompt import critic_prompt
from orbit_loop.process import disk, logs
from orbit_loop.process.guardian import Order
from orbit_loop.prompts import agent as agent_prompt
from orbit_loop.prompts import render
from orbit_loop.runner import circuit
from orbit_loop.runner.metering import Meter
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.runner.recipe import Recipe
from orbit_loop.runner.recorder import Recorder

CALLS_KEPT = 20


class Caller:
    def __init__(
        self, recorder: Recorder, recipe: Recipe, ready: PreflightResult, site: Environment, pins: Pins
    ) -> None:
        job, self._recipe = recipe.job, recipe
        self._recorder, self._job, self._ready, self._site, self._pins = recorder, job, ready, site, pins
        self._home = job.loop.home

    def call(self, step: Call) -> None:
        if step.role == "agent" and self._recipe.works_itself(self._recorder, self._site, step, self._pins):
            return
        state, record = self._recorder.state, self._recorder.record
        engine = self._ready.critic if step.role == "critic" and self._ready.critic else self._ready.agent
        breaker = circuit.Circuit(engine, self._job.settings)
        if outage := breaker.ask():
            record(outage)
            return
        number = state.calls_started + 1
        self._make_room(number, step.role)
        intent = self._intent(step, engine)
        task = self._briefed(self._task(intent, number))
        launch = engine.launch(task)
        confinement = self._ready.confinement
        if step.role == "agent":
            environment, access = self._site.environment, self._site.access
        else:
            environment, access = confinement.environment("critic"), confinement.access("critic")
        command = launch.command(environment, task.write("stdin", launch.stdin))
        meter = Meter(self._recorder, engine.reader(task), breaker.answered)
        output, errors, receipt = self._records(number)

        def watch() -> Order | None:
            return_logins(engine, task.folder.parent)
            return meter.watch()

        with (
            confinement.watching_temp_space(),
            confined(engine, confinement.sandbox, command, access, task.folder.parent) as command,
        ):
            if not self._recorder.record_if_current(intent):
                return  # the prompt may lack steering that came while it was written
            exited = self._site.shell.guardian.run(
                command, output, watch, on_output=meter.feed, error_log=errors, receipt=receipt
            )
        meter.feed(b"\n")
        ended = meter.ending(exited.code, logs.read_log(errors)[-2000:])
        record(ended)
        if outage := breaker.ended(ended):
            record(outage)

    def settle(self) -> None:
        """Read the call's output and transcript again. If it had finished, it is not made a second time."""
        state = self._recorder.state
        assert state.call
        if state.call.role == "agent" and self._recipe.settles_itself(self._recorder):
            return
        output, errors, receipt = self._records(state.calls_started)
        logs.seal(output)
        logs.seal(errors)
        engine = (
            CommandEngine("", self._home)
            if state.call.engine == "command"
            else engine_class(state.call.engine)()
        )
        meter = Meter(self._recorder, engine.reader(self._task(state.call, state.calls_started)))
        meter.replay(disk.read_regular(output))
        code = files.read(receipt)
        # A failure may only mean that its stdout broke when Orbit died.
        self._recorder.record(meter.ending(0 if code == "0" else None, ""))

    def wait(self, step: Wait) -> None:
        state = self._recorder.state
        outage, asked = state.retry.outage, time.monotonic()
        end = asked + step.until - time.time()
        self._recorder.record(Waiting(step.until, one_line(step.why, 300)))
        # The wall clock can be set back, and the monotonic one stands still while a laptop sleeps.
        while (left := min(end - time.monotonic(), step.until - time.time())) > 0:
            if self._recorder.must_stop() or state.stop_request:
                return
            time.sleep(min(left, 0.1))
            if outage and time.monotonic() - asked > 1:
                asked = time.monotonic()
                if not circuit.is_down(outage.service):
                    break  # another loop's probe got through
        self._recorder.record(Waited())

    def _intent(self, step: Call, engine: Engine) -> CallStarted:
        state = self._recorder.state
        if step.role == "critic":
            key = f"{state.loop.id}-review-{state.tip[:12]}"
            return CallStarted("critic", key, step.iteration, engine.name)
        session = state.iteration.session
        continues = state.iteration.number == step.iteration and engine.can_continue(session)
        return CallStarted(
            role="agent",
            key=f"{state.loop.id}-{step.iteration}",
            iteration=step.iteration,
            engine=engine.name,
            session=session if continues else "",
            pins=self._pins.take(),
        )

    def _task(self, intent: CallStarted, number: int) -> CallRequest:
        state, settings = self._recorder.state, self._job.settings
        return CallRequest(
            intent.role,
            intent.key,
            intent.iteration,
            root=self._site.worktree.path,
            cwd=self._site.cwd if self._site.cwd.is_dir() else self._site.worktree.path,
            folder=self._home / intent.role / str(number),
            session=intent.session,
            allowance=limits.allowance(
                state, intent.role, new_iteration=intent.iteration != state.iteration.number
            ),
            read_only=intent.role == "critic",
            schema=schema_of(Verdict) if intent.role == "critic" else None,
            autonomy=settings.autonomy,
            confined=bool(self._ready.confinement.sandbox.tool),
            tool_timeout=settings.tool_timeout,
            cache_breakpoints=settings.cache_breakpoints,
        )

    def _briefed(self, task: CallRequest) -> CallRequest:
        state, job = self._recorder.state, self._job
        brief = self._recipe.brief(state, task.role)
        if task.role == "critic":
            message = critic_prompt(job.loop.repository, state, brief, task.root, task.folder)
            return task._replace(instructions=render("critic"), message=message)
        instructions = agent_prompt.instructions(
            brief, state.plan, job.settings.directory, job.settings.scope
        )
        if task.session:
            message = agent_prompt.continuation(state)
        else:
            message = agent_prompt.message(state, task.iteration, self._recipe.task(state))
        return task._replace(instructions=instructions, message=message)

    def _records(self, number: int) -> tuple[Path, Path, Path]:
        """A call's stdout, stderr and exit code, where the agent cannot write."""
        folder = self._home / "calls"
        return folder / f"{number}.log", folder / f"{number}.err", folder / f"{number}.exit"

    def _make_room(self, number: int, role: Role) -> None:
        disk.require_space(self._home, self._job.loop.records)
        for stale in (number, number - CALLS_KEPT):
            for path in (
                *self._records(stale),
                self._home / "agent" / str(stale),
                self._home / "critic" / str(stale),
            ):
                disk.remove(path)
        (self._home / role / str(number)).mkdir(parents=True)
