"""One round: review, propose, pick, apply, and review the result.

The methods are generators. They yield what the runner is to do or record, and skip what the round state
holds already, so a resume repeats nothing.
"""

from collections.abc import Generator, Iterator, Sequence
from string import ascii_uppercase
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from orbit_loop.core.errors import EngineError
from orbit_loop.core.events import Acted, ChildIntegrated, Noted
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import code, count, digest, fenced, one_line
from orbit_loop.core.values import Report
from orbit_loop.prompts import render
from orbit_loop.recipes.summit import answers
from orbit_loop.recipes.summit.child_loops import ATTEMPTS, Question, answer_path, child_for
from orbit_loop.recipes.summit.findings import QUORUM, ReviewFinding, blocking, merge
from orbit_loop.recipes.summit.round_state import Improvement, Round, RoundState
from orbit_loop.runner.job import Job
from orbit_loop.runner.recipe import Delegated, RunChildren, read_file
from orbit_loop.workspace.branch import Branch

T = TypeVar("T")
Work = Generator[Delegated, None, T]

_DIFF_SHOWN = 40_000


def subject(job: Job, tree: str) -> str:
    """What a review is of."""
    return digest(job.goal_digest, tree)


class RoundRunner:
    def __init__(self, job: Job, state: State, engines: Sequence[str]) -> None:
        self._job = job
        self._repository = job.loop.repository
        self._state = state
        self._engines = engines
        self._round_state = RoundState.of(state)
        self._round = self._open_round()
        self._causes: dict[str, str] = {}  # by engine: why its latest child did not get to a stop

    def run(self) -> Iterator[Delegated]:
        current = self._round
        yield self._round_state.saved()
        before = yield from self._review(current.start)
        if not blocking(before) and not current.objections:
            yield Report(done=True, summary="The engines agree on no critical finding")
            return
        if not current.applied:
            proposals = yield from self._propose(before)
            current.applied = yield from self._pick(proposals, before)
            yield self._round_state.saved()
        applied = current.applied
        if not applied:
            yield Report(summary="No proposal passed the checks")
            return
        # Before the review, so that the fix is on the branch even if a limit cuts that short.
        yield ChildIntegrated(applied.loop, applied.commit)
        after = yield from self._review(applied.commit)
        *earlier, _ = self._round_state.reviews.values()
        known = {finding.place for review in earlier for finding in blocking(review)}
        current.came_back = [finding.place for finding in blocking(after) if finding.place in known]
        yield self._round_state.saved()
        yield Report(done=not blocking(after), summary=one_line(f"{applied.engine}: {applied.note}"))

    def _open_round(self) -> Round:
        """A round that was cut short goes on, unless the user has changed the goal, branch or advice."""
        state, rounds = self._state, self._round_state.rounds
        now, steering = subject(self._job, state.tree), len(state.inbox.steering)
        begun = rounds.get(state.iteration.number)
        restarts = 0
        if begun:
            subjects = [begun.subject]
            if begun.applied:
                subjects.append(subject(self._job, begun.applied.tree))
            has_new_advice = begun.steering not in (None, steering)
            if now in subjects and not has_new_advice:
                return begun
            restarts = begun.restarts + has_new_advice
        rounds[state.iteration.number] = Round(state.tip, now, _objections(state), steering, restarts)
        return rounds[state.iteration.number]

    def _review(self, commit: str) -> Work[list[ReviewFinding]]:
        reviews, key = self._round_state.reviews, subject(self._job, self._repository.tree_of(commit))
        findings = reviews.pop(key, None)
        if findings is None:
            question = self._question("review", commit, self._round_state.unresolved)
            engines = yield from self._healthy()
            findings = merge((yield from self._consult(engines, question, answers.Review)))
            yield from self._healthy()  # one engine's review settles nothing
            for finding in findings:
                yield Noted(str(finding))
        reviews[key] = findings  # last, as the latest, even if it was known
        yield self._round_state.saved()
        return findings

    def _propose(self, findings: Sequence[ReviewFinding]) -> Work[list[Improvement]]:
        objections = "\n\n".join(self._round.objections) or "None."
        question = self._question("proposal", self._round.start, findings, objections=objections)
        engines = yield from self._healthy()
        children = yield from self._ask(engines, question)
        proposals = [self._proposal(engine, child) for engine, child in children.items()]
        return [proposal for proposal in proposals if proposal]

    def _proposal(self, engine: str, child: State) -> Improvement | None:
        """Keep what a child made under a ref, and note why it is passed over unless it is picked."""
        current, repository, loop = self._round, self._repository, self._job.loop
        tree = start_tree = repository.tree_of(current.start)
        if child.tree:
            tree = repository.overlay(child.tree, {answer_path(self._job): None})
        if not child.is_finished:  # the summit's own gate finds again whatever needs review
            why = self._failure(engine, child, f"failed the checks {ATTEMPTS} times")
        elif tree == start_tree:
            why = "It changed nothing."
        else:
            why = "The arbiter chose another."
        current.passed_over[engine] = why
        if tree == start_tree:
            return None
        commit = repository.commit(tree, current.start, f"The proposal of {engine}")
        label = f"proposals/{self._state.iteration.number}-{engine}"
        kept = Branch(repository, loop.name, loop.home).hold(label, commit)
        current.passed_over[engine] = f"{why} It is kept in {kept}."
        if not child.is_finished:
            return None
        note = one_line(self._answer(child, answers.Proposal).note, 2000)
        return Improvement(engine, commit, tree, note, loop=child.name)

    def _pick(
        self, proposals: Sequence[Improvement], findings: Sequence[ReviewFinding]
    ) -> Work[Improvement | None]:
        if not proposals:
            for engine, why in self._round.passed_over.items():
                yield Noted(f"No proposal from {engine}. {why}")
            return None
        winner = proposals[0]
        if len(proposals) > 1:
            winner = yield from self._arbitrate(proposals, findings)
        del self._round.passed_over[winner.engine]
        yield Noted(f"Applying the proposal of {winner.engine}. {one_line(winner.reason)}")
        return winner

    def _arbitrate(
        self, proposals: Sequence[Improvement], findings: Sequence[ReviewFinding]
    ) -> Work[Improvement]:
        # Lettered in an order that says nothing of their authors, since one of them is the arbiter.
        lettered = dict(zip(ascii_uppercase, sorted(proposals, key=lambda each: each.tree), strict=False))
        start = self._round.start
        shown = []
        for letter, each in lettered.items():
            diff = self._repository.diff(start, each.commit, limit=_DIFF_SHOWN)
            shown.append(f"## Proposal {letter}\n\n{fenced(each.note)}\n\n{fenced(diff, 'diff')}")
        question = self._question("arbiter", start, findings, proposals="\n\n".join(shown))
        question = question._replace(choices={letter: each.tree for letter, each in lettered.items()})
        picks: dict[str, answers.Pick] = {}
        while not picks:  # an engine that gives none is DEGRADED, and the next takes its place
            engines = yield from self._healthy()
            picks = yield from self._consult(engines[:1], question, answers.Pick)
        [(engine, pick)] = picks.items()
        return replace(lettered[pick.winner], arbiter=f"magi ({engine})", reason=one_line(pick.reason, 2000))

    def _question(self, role: str, start: str, findings: Sequence[ReviewFinding], **more: str) -> Question:
        listed = "\n".join(f"{each.headline}\n  " + "\n  ".join(each.problems) for each in findings)
        statement = render(
            f"summit-{role}",
            goal=fenced(self._job.goal.brief, "markdown"),
            advice=fenced("\n".join(self._state.inbox.steering) or "None."),
            findings=fenced(listed or "None."),
            answer=answers.FILE,
            **more,
        )
        return Question(role, start, statement)

    def _consult(self, engines: Sequence[str], question: Question, shape: type[T]) -> Work[dict[str, T]]:
        """An engine that gives no well-formed answer is asked nothing more."""
        children = yield from self._ask(engines, question)
        given = {}
        for engine, child in children.items():
            if child.done:
                given[engine] = self._answer(child, shape)
                continue
            why = self._failure(engine, child, f"gave {ATTEMPTS} malformed answers")
            self._round_state.degraded[engine] = why
            yield Noted(f"{engine} is DEGRADED. {why}")
            yield self._round_state.saved()
        return given

    def _ask(self, engines: Sequence[str], question: Question) -> Work[dict[str, State]]:
        """Put the question to each engine, in parallel. Returns the state of each one's child loop."""
        children = {}
        for engine in engines:
            chance = self._round_state.second_chances.get(engine, 0)
            if question.role == "proposal":
                chance += self._round.restarts
            is_arbiter = engine == self._engines[0]
            children[engine] = child_for(
                self._job, self._state, engine, question, chance=chance, is_arbiter=is_arbiter
            )
        yield Acted(question.role, f"by {', '.join(engines)}")
        unfinished = {
            engine: child for engine, child in children.items() if not child.loop.state().is_finished
        }
        if unfinished:
            yield RunChildren(list(unfinished.values()))
        for engine, child in unfinished.items():
            ending = self._state.children.by_name[child.spec.name].ending
            if ending:
                self._causes[engine] = ending.detail
        return {engine: child.loop.state() for engine, child in children.items()}

    def _answer(self, child: State, shape: type[T]) -> T:
        return msgspec.json.decode(read_file(self._job, child.tip, answer_path(self._job)), type=shape)

    def _failure(self, engine: str, child: State, if_red: str) -> str:
        if not child.stop:
            return f"It did not run: {self._causes.get(engine, '')}"
        if child.stop.reason in (Reason.MAX_ITERATIONS, Reason.CONVERGENCE_STALL) and not child.green:
            return f"It {if_red}. (orbit logs {child.name})"
        return f"{one_line(child.stop.detail, 300)} (orbit logs {child.name})"

    def _healthy(self) -> Work[list[str]]:
        """Refuses under the quorum. The next run then gives every engine a fresh start."""
        round_state = self._round_state
        degraded = round_state.degraded
        healthy = [engine for engine in self._engines if engine not in degraded]
        if len(healthy) >= QUORUM:
            return healthy
        round_state.degraded = {}
        for engine in degraded:
            round_state.second_chances[engine] = round_state.second_chances.get(engine, 0) + 1
        yield round_state.saved()
        raise EngineError(
            f"a summit needs {count(QUORUM, 'healthy engine')}, and has {len(healthy)}.",
            "\n".join(f"{engine} is DEGRADED. {why}" for engine, why in degraded.items()),
        )


def _objections(state: State) -> list[str]:
    """What calls for a fix besides the engines' findings."""
    red = [result for result in state.results or () if not result.passed]
    objections = [f"{code(result.command)} fails:\n\n{fenced(result.excerpt)}" for result in red]
    if state.gate.finding:
        objections.append(f"The work was turned down:\n\n{fenced(state.gate.finding.detail)}")
    if state.inbox.has_unseen_steering:
        objections.append("The user's latest advice is yet to be followed.")
    return objections
