"""No order of events passes a limit, or reaches DONE without the gate or with steering that no agent saw.

The machine plays the runner: it does whatever `decide` asks, with outcomes that Hypothesis chooses, while
a person steers, approves and resumes, and Orbit dies in mid-call. It keeps its own books.
"""

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from orbit_loop.core import events as ev
from orbit_loop.core import steps
from orbit_loop.core.decide import after_approval, decide
from orbit_loop.core.fold import fold
from orbit_loop.core.limits import cut_off
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.values import CheckResult, Fault, Finding, GoalSpec, Limits, Premises, Report, Verdict

LIMITS = st.builds(
    Limits,
    budget=st.sampled_from([None, 1.0, 4.0]),
    iteration_budget=st.sampled_from([None, 0.5]),
    soft_budget=st.sampled_from([None, 2.0]),
    critic_reserve=st.sampled_from([0, 0.05]),
    timeout=st.sampled_from([None, 300.0]),
    iteration_timeout=st.just(100.0),
    max_iterations=st.integers(1, 8),
    window=st.integers(1, 3),
    retry_limit=st.integers(0, 2),
    retry_backoff=st.just(2.0),
)
FAULTS = st.builds(Fault, st.sampled_from(["service", "usage_limit", "crash", "permanent"]), st.just("x"))
FINDINGS = st.sampled_from(
    [
        None,
        None,
        Finding(Reason.VALIDATOR_GAP, "stub", "stub"),
        Finding(Reason.PROTECTED_CHANGED, "test", "test"),
    ]
)
MOSTLY = st.sampled_from([True, True, True, False])


class Loop(RuleBasedStateMachine):
    @initialize(limits=LIMITS, critic=st.sampled_from(["", "haiku"]))
    def start(self, limits, critic):
        self.state, self.events, self.time = State(), [], 0.0
        self.plan = GoalSpec("goal", (), ("check",), critic, goal_digest="goal", gate_digest="gate")
        self.paid = 0.0
        self.for_review, self.accepted = {}, set()
        self.steering, self.answered_steering = [], set()
        self.trees, self.proved, self.approved_trees = {"base": "tree"}, set(), set()
        self.record(ev.LoopCreated("loop", "id", "", "", "main", "base", "base", "tree"))
        self.record(ev.RunStarted(self.plan, limits, Premises()))

    def record(self, event):
        event = msgspec.structs.replace(event, at=self.time, elapsed=self.time)
        self.events.append(event)
        fold(self.state, event)

    @rule(data=st.data(), count=st.integers(1, 12))
    def advance(self, data, count):
        for _ in range(count):
            step = decide(self.state, self.time, self.time)
            if isinstance(step, ev.Done) and not data.draw(MOSTLY):
                self.steer()  # the runner records no DONE that was decided before the latest event
            elif step:
                self.perform(step, data.draw)
                self.done_is_proved()
                self.all_steering_is_seen_before_done()

    def perform(self, step, draw):
        state = self.state
        match step:
            case steps.Call():
                self.call(step, draw)
            case steps.ReconcileCall():
                self.record(ev.CallEnded("interrupted", metered=False))
            case steps.Save():
                tree = draw(st.sampled_from([state.tree, "a", "b", f"tree {len(self.events)}"]))
                commit = state.tip if tree == state.tree else f"commit {len(self.events)}"
                self.trees[commit] = tree
                self.record(ev.Saved(commit, tree))
            case steps.Check():
                self.check(draw)
            case steps.Prove():
                self.prove(draw)
            case steps.RollBack():
                self.record(ev.TipMoved(step.commit, self.trees[step.commit], "rollback"))
            case steps.Wait():
                assert not state.stop_request, "the runner would end this wait at once, and be asked again"
                assert step.until < (state.limits.timeout or float("inf"))
                self.time = step.until
                self.record(ev.Waited())
            case _:
                self.record(step)

    def check(self, draw):
        passes = draw(MOSTLY if self.state.calls_started else st.booleans())
        self.record(ev.Checked(self.state.tree, (CheckResult("check", 1 - passes),)))

    def prove(self, draw):
        passes = draw(MOSTLY)
        finding = Finding(Reason.VALIDATOR_GAP, "fails")
        if passes:
            finding = draw(FINDINGS)
        if not finding or self.state.gate.is_approved(finding.fingerprint):
            finding = None
            self.proved.add(self.state.tip)
        for_review = tuple(filter(None, [draw(FINDINGS)]))
        self.for_review[self.state.tip] = for_review
        results = (CheckResult("check", 1 - passes),)
        self.record(ev.GateRan(self.state.tip, finding, results, for_review=for_review))

    def call(self, step, draw):
        state, limits = self.state, self.state.limits
        assert self.paid < (limits.budget or float("inf"))
        assert self.time < (limits.timeout or float("inf"))
        if step.role == "agent" and step.iteration != state.iteration.number:
            assert step.iteration <= limits.max_iterations
            assert self.paid <= (limits.soft_budget or float("inf"))
        assert step.role == "agent" or state.tip in self.proved, "the critic is the last step"

        if step.role == "agent":
            key, prompt = f"agent {step.iteration}", list(state.inbox.steering)
        else:
            key, prompt = f"critic {step.iteration} {state.tip}", []
        self.record(ev.CallStarted(step.role, key, step.iteration, "x"))
        if not draw(MOSTLY):
            self.steer()
        for usd in draw(st.lists(st.sampled_from([0.0625, 0.25, 1.0]), max_size=3)):
            self.answered_steering.update(prompt)
            self.pay(step.role, usd, draw)
            ending = cut_off(state, self.time)
            if ending:
                self.record(ev.CallEnded(ending))
                return
        if draw(MOSTLY):
            self.answered_steering.update(prompt)
            self.complete(step.role, draw)
            return
        mishap = draw(
            st.sampled_from(["it fails", "it hangs", "the engine holds a request back", "Orbit dies"])
        )
        if mishap == "it fails":
            self.record(ev.CallEnded("failed", fault=draw(FAULTS)))
        elif mishap == "it hangs":
            self.record(ev.CallEnded("timeout"))
            if step.role == "agent":
                self.record(ev.Saved(state.tip, state.tree))
        elif mishap == "the engine holds a request back":
            self.record(ev.CallEnded("capped", needs=0.25))

    def pay(self, role, usd, draw):
        limits = self.state.limits
        assert self.paid < (limits.budget or float("inf")), "a second request past the cap"
        assert role == "critic" or self.state.iteration.usd < (limits.iteration_budget or float("inf"))
        self.paid += usd
        self.time += draw(st.sampled_from([1, 60]))
        for _ in range(draw(st.integers(1, 2))):  # a transcript repeats what the stream said
            self.record(ev.Spent(f"request at {self.time}", usd))

    def complete(self, role, draw):
        if role == "agent":
            report = Report(done=draw(MOSTLY), blocked=draw(st.sampled_from(["", "", "", "help"])))
            self.record(ev.CallEnded("completed", report))
        elif draw(MOSTLY):
            self.approved_trees.add(self.state.tree)
            self.record(ev.CallEnded("completed", verdict=Verdict("approve", "why")))
        else:
            self.record(ev.CallEnded("completed", verdict=Verdict("reject", "why")))

    @precondition(lambda self: not self.state.status.is_active)
    @rule(limits=st.none() | LIMITS)
    def resume(self, limits):
        self.record(ev.RunStarted(self.plan, limits or self.state.limits, Premises()))

    @precondition(lambda self: self.state.stop and self.state.approvable)
    @rule()
    def approve(self):
        finding = self.state.approvable
        if finding.reason is Reason.CRITIC_REJECTED:
            self.approved_trees.add(self.state.tree)
        self.accepted.update(finding.parts or [finding])
        self.record(ev.Approved(finding))
        done = after_approval(self.state)
        if done:
            self.record(done)

    @rule()
    def steer(self):
        self.steering.append(f"wish {len(self.steering)}")
        self.record(ev.Steered(self.steering[-1]))

    @rule(now=st.booleans())
    def ask_to_stop(self, now):
        self.record(ev.StopRequested(now))

    @precondition(lambda self: self.state.stop or self.state.done)
    @rule()
    def commit_on_the_branch(self):
        commit = f"theirs {len(self.events)}"
        self.trees[commit] = commit
        self.record(ev.TipMoved(commit, commit, "user", reference=commit))

    @invariant()
    def done_is_proved(self):
        done = self.state.done
        if done:
            assert done.commit == self.state.tip and done.commit in self.proved
            assert self.accepted.issuperset(self.for_review[done.commit])
        if self.state.is_finished:
            assert self.state.tip in self.proved
            assert not self.plan.critic or self.state.tree in self.approved_trees

    @invariant()
    def all_steering_is_seen_before_done(self):
        if self.answered_steering != set(self.steering):
            assert not self.state.done
            assert self.state.inbox.has_unseen_steering

    @invariant()
    def no_dollar_is_lost_or_doubled(self):
        assert self.state.spend.usd == self.paid

    @invariant()
    def no_stop_leaves_work_unsaved(self):
        assert not self.state.stop or not (self.state.iteration.unsaved or self.state.call)

    @invariant()
    def a_checkpoint_holds_the_whole_state(self):
        assert msgspec.json.decode(msgspec.json.encode(self.state), type=State) == self.state


TestLoop = Loop.TestCase
TestLoop.settings = settings(max_examples=150, stateful_step_count=25)


@settings(max_examples=150)
@given(st.sampled_from(["", "haiku"]), st.data())
def test_a_loop_that_is_seen_through_to_done_has_seen_all_steering(critic, data):
    """Under tight limits few histories reach DONE. Here a person answers every stop."""
    loop = Loop()
    loop.start(Limits(max_iterations=99, window=3, retry_limit=1), critic)
    for _ in range(8):
        loop.advance(data, count=8)
        if loop.state.done:
            return
        if loop.state.stop and loop.state.approvable:
            loop.approve()
        if data.draw(st.booleans()):
            loop.steer()
        if not loop.state.status.is_active:
            loop.resume(limits=None)
