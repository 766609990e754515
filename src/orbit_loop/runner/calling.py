"""The paid steps: call the agent or the critic, wait between attempts, and reconcile a call after a crash."""

import time

from msgspec.structs import replace

from orbit_loop.core import limits
from orbit_loop.core.events import CallEnded, CallStarted, Waited, Waiting
from orbit_loop.core.report import read_report
from orbit_loop.core.review import bounded
from orbit_loop.core.steps import Call, Wait
from orbit_loop.core.text import one_line
from orbit_loop.core.values import Fault, Role, Verdict
from orbit_loop.engines.answers import read_answer, schema_of
from orbit_loop.engines.base import CallRequest, Engine
from orbit_loop.engines.command import CommandEngine
from orbit_loop.engines.registry import engine_class
from orbit_loop.environment.environment import Environment
from orbit_loop.gate.critic_prompt import critic_prompt
from orbit_loop.journal.recorder import Recorder
from orbit_loop.process import disk
from orbit_loop.prompts import agent as agent_prompt
from orbit_loop.prompts import render
from orbit_loop.runner import circuit
from orbit_loop.runner.delegating import Delegator
from orbit_loop.runner.model_call import CallLogs, CallResult, ModelCall, call_model, reconcile_call
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.runner.recipe import Recipe

CALLS_KEPT = 20


class Caller:
    def __init__(
        self,
        recorder: Recorder,
        recipe: Recipe,
        preflight: PreflightResult,
        environment: Environment,
        pins: Pins,
    ) -> None:
        self._recorder = recorder
        self._recipe = recipe
        self._preflight = preflight
        self._environment = environment
        self._pins = pins
        self._job = recipe.job
        self._home = recipe.job.loop.home
        self._delegator = Delegator(recorder, recipe, environment.worktree)

    def call(self, step: Call) -> None:
        engine = self._preflight.setup.agent
        if step.role == "critic":
            assert self._preflight.critic
            engine = self._preflight.critic
        elif self._preflight.setup.delegates:
            intent = replace(self._intent(step, engine), engine=self._job.settings.recipe, model="")
            self._delegator.call(intent)
            return
        breaker = circuit.Circuit(engine, self._job.settings)
        outage = breaker.ask()
        if not outage:
            ended = self._call_engine(step, engine, breaker)
            if not ended:
                return
            self._recorder.record(ended)
            outage = breaker.ended(ended)
        if outage:
            self._recorder.record(outage)

    def reconcile(self) -> None:
        """A call that had finished is not made a second time."""
        state = self._recorder.state
        intent = state.call
        assert intent
        if intent.role == "agent" and self._preflight.setup.delegates:
            self._delegator.reconcile()
            return
        engine: Engine
        if intent.engine == CommandEngine.name:
            engine = CommandEngine("", self._home)
        else:
            engine = engine_class(intent.engine)(intent.model)
        number = state.calls_started
        call = ModelCall(intent, engine, self._request(intent, number), self._logs(number))
        self._recorder.record(self._with_answer(intent.role, reconcile_call(call, self._recorder)))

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

    def _call_engine(self, step: Call, engine: Engine, breaker: circuit.Circuit) -> CallEnded | None:
        number = self._recorder.state.calls_started + 1
        self._make_room(number, step.role)
        intent = self._intent(step, engine)
        call = ModelCall(intent, engine, self._with_prompt(self._request(intent, number)), self._logs(number))
        confinement = self._preflight.confinement
        if step.role == "agent":
            variables, access = self._environment.variables, self._environment.access
        else:
            variables, access = confinement.variables("critic"), confinement.access("critic")
        guardian = self._environment.shell.guardian
        result = call_model(call, self._recorder, guardian, confinement, variables, access, breaker.answered)
        if not result:
            return None
        return self._with_answer(step.role, result)

    def _with_answer(self, role: Role, result: CallResult) -> CallEnded:
        ended = result.ended
        if role == "agent" and ended.ending == "completed":
            return replace(ended, report=read_report(result.message))
        if role == "agent" or ended.fault:
            return ended
        answer = read_answer(result.message, Verdict)
        if answer:
            return replace(ended, ending="completed", verdict=bounded(answer))
        if ended.needs or ended.ending == "interrupted" or limits.out_of_money(self._recorder.state, role):
            return ended
        said = one_line(result.message) or ended.ending
        return replace(ended, ending="failed", fault=Fault("crash", f"it gave no valid verdict ({said})"))

    def _intent(self, step: Call, engine: Engine) -> CallStarted:
        state = self._recorder.state
        if step.role == "critic":
            key = f"{state.loop.id}-review-{state.tip[:12]}"
            return CallStarted("critic", key, step.iteration, engine.name, model=engine.model)
        session = state.iteration.session
        if state.iteration.number != step.iteration or not engine.can_continue(session):
            session = ""
        key = f"{state.loop.id}-{step.iteration}"
        return CallStarted(
            "agent", key, step.iteration, engine.name, session, self._pins.take(), engine.model
        )

    def _request(self, intent: CallStarted, number: int) -> CallRequest:
        state, settings = self._recorder.state, self._job.settings
        root = self._environment.worktree.path
        cwd = self._environment.cwd
        if not cwd.is_dir():
            cwd = root
        is_new_iteration = intent.iteration != state.iteration.number
        request = CallRequest(
            intent.role,
            intent.key,
            intent.iteration,
            root=root,
            cwd=cwd,
            folder=self._home / intent.role / str(number),
            session=intent.session,
            allowance=limits.allowance(state, intent.role, new_iteration=is_new_iteration),
            autonomy=settings.autonomy,
            confined=bool(self._preflight.confinement.sandbox.tool),
            tool_timeout=settings.tool_timeout,
            cache_breakpoints=settings.cache_breakpoints,
        )
        if intent.role == "critic":
            return request._replace(read_only=True, schema=schema_of(Verdict))
        return request

    def _with_prompt(self, request: CallRequest) -> CallRequest:
        state, settings = self._recorder.state, self._job.settings
        prompt = self._recipe.prompt(state, request.role)
        if request.role == "critic":
            message = critic_prompt(
                self._job.loop.repository, state, prompt.goal, request.root, request.folder
            )
            return request._replace(instructions=render("critic"), message=message)
        instructions = agent_prompt.instructions(prompt.goal, state.goal, settings.directory, settings.scope)
        if request.session:
            message = agent_prompt.continuation(state)
        else:
            message = agent_prompt.message(state, request.iteration, prompt.task)
        return request._replace(instructions=instructions, message=message)

    def _logs(self, number: int) -> CallLogs:
        return CallLogs.at(self._home / "calls" / str(number))

    def _make_room(self, number: int, role: Role) -> None:
        disk.require_space(self._home, self._job.loop.records)
        for stale in (number, number - CALLS_KEPT):
            for path in self._logs(stale):
                disk.remove(path)
            disk.remove(self._home / "agent" / str(stale))
            disk.remove(self._home / "critic" / str(stale))
        (self._home / role / str(number)).mkdir(parents=True)
