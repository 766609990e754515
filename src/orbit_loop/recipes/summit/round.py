"""One round: review, propose, pick, apply, and review the result. What the minutes hold is not redone."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Acted, Noted
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, fenced, one_line, tail
from orbit_loop.core.values import Report
from orbit_loop.environment.environment import Environment
from orbit_loop.process.logs import read_log
from orbit_loop.prompts import render
from orbit_loop.recipes.summit import answers
from orbit_loop.recipes.summit.child_loops import ATTEMPTS, Question, Seats
from orbit_loop.recipes.summit.findings import QUORUM, ReviewFinding, blocking, merge
from orbit_loop.recipes.summit.round_state import Improvement, Round, RoundState
from orbit_loop.runner.job import Job, digest
from orbit_loop.runner.recipe import Recipe
from orbit_loop.runner.recorder import Recorder
from orbit_loop.workspace.branch import Branch

AnswerT = TypeVar("AnswerT")

_DIFF_SHOWN = 40_000


def subject(job: Job, tree: str) -> str:
    """What a review is of."""
    return digest(job.goal_digest, tree)


class RoundRunner:
    def __init__(
        self,
        recipe: Recipe,
        recorder: Recorder,
        site: Environment,
        engines: Sequence[str],
        round_state: RoundState,
    ) -> None:
        self._recipe, self._job, self._repository = recipe, recipe.job, recipe.job.loop.repository
        self._recorder, self._site, self._engines, self._minutes = recorder, site, engines, round_state
        self._seats = Seats(self._job, recorder)
        self._round: Round = round_state.rounds[recorder.state.iteration.number]

    def hold(self) -> Report:
        current = self._round
        before = self._review(current.start)
        if not blocking(before) and not current.objections:
            return Report(done=True, summary="The engines agree on no critical finding")
        if not current.applied:
            current.applied = self._pick(self._propose(before), before)
            self._save()
        if not (applied := current.applied):
            return Report(summary="No proposal passed the checks")
        # Before the review, so that the fix is on the branch even if a limit cuts that short.
        self._put_in_worktree(applied.tree)
        after = self._review(applied.commit)
        *earlier, _ = self._minutes.reviews.values()
        known = {finding.place for review in earlier for finding in blocking(review)}
        current.came_back = [finding.place for finding in blocking(after) if finding.place in known]
        self._save()
        return Report(done=not blocking(after), summary=one_line(f"{applied.engine}: {applied.note}"))

    def _review(self, commit: str) -> list[ReviewFinding]:
        reviews, key = self._minutes.reviews, subject(self._job, self._repository.tree_of(commit))
        if (findings := reviews.pop(key, None)) is None:
            question = self._assign("review", commit, self._minutes.unresolved)
            findings = merge(self._consult(self._healthy(), question, answers.Review))
            self._healthy()  # one engine's review settles nothing
            for finding in findings:
                self._recorder.record(Noted(str(finding)))
        reviews[key] = findings  # last, as the latest, even if it was known
        self._save()
        return findings

    def _propose(self, findings: Sequence[ReviewFinding]) -> list[Improvement]:
        current, repository, loop = self._round, self._repository, self._job.loop
        objections = "\n\n".join(current.objections) or "None."
        question = self._assign("proposal", current.start, findings, objections=objections)
        proposals = []
        for engine, seat in self._seat(self._healthy(), question).items():
            tree = repository.overlay(seat.tree, {self._seats.answer_path: None}) if seat.tree else ""
            if tree in ("", repository.tree_of(current.start)):
                current.passed_over[engine] = "It changed nothing." if seat.done else self._failure(seat)
                continue
            commit = repository.commit(tree, current.start, f"The proposal of {engine}")
            label = f"proposals/{self._recorder.state.iteration.number}-{engine}"
            kept = Branch(repository, loop.name, loop.home).hold(label, commit)
            why = "The arbiter chose another." if seat.done else self._failure(seat)
            current.passed_over[engine] = f"{why} It is kept in {kept}."
            if seat.done:
                note = one_line(self._answer(seat, answers.Proposal).note, 2000)
                proposals.append(Improvement(engine, commit, tree, note))
        return proposals

    def _pick(
        self, proposals: Sequence[Improvement], findings: Sequence[ReviewFinding]
    ) -> Improvement | None:
        if not proposals:
            for engine, why in self._round.passed_over.items():
                self._recorder.record(Noted(f"No proposal from {engine}. {why}"))
            return None
        winner = self._arbitrate(proposals, findings) if len(proposals) > 1 else proposals[0]
        del self._round.passed_over[winner.engine]
        self._recorder.record(Noted(f"Applying the proposal of {winner.engine}. {one_line(winner.reason)}"))
        return winner

    def _arbitrate(self, proposals: Sequence[Improvement], findings: Sequence[ReviewFinding]) -> Improvement:
        # Lettered in an order that says nothing of their authors, since one of them is the arbiter.
        lettered = dict(zip(ascii_uppercase, sorted(proposals, key=lambda each: each.tree), strict=False))
        start = self._round.start
        shown = "\n\n".join(
            f"## Proposal {letter}\n\n{fenced(each.note)}\n\n"
            + fenced(self._repository.diff(start, each.commit, limit=_DIFF_SHOWN), "diff")
            for letter, each in lettered.items()
        )
        question = self._assign("arbiter", start, findings, proposals=shown)
        question = question._replace(choices={letter: each.tree for letter, each in lettered.items()})
        while not (picks := self._consult(self._healthy()[:1], question, answers.Pick)):
            pass  # that engine is DEGRADED now, and the next takes its place
        [(engine, pick)] = picks.items()
        return replace(lettered[pick.winner], arbiter=f"magi ({engine})", reason=one_line(pick.reason, 2000))

    def _put_in_worktree(self, tree: str) -> None:
        """The files change and the index does not, as after an agent's work, so it is saved as any other."""
        git = self._site.worktree.tree.git
        git("read-tree", "--reset", "-u", tree)
        git("read-tree", "--reset", self._recorder.state.tip)

    def _assign(self, role: str, start: str, findings: Sequence[ReviewFinding], **more: str) -> Question:
        listed = "\n".join(f"{each.headline}\n  " + "\n  ".join(each.problems) for each in findings)
        statement = render(
            f"summit-{role}",
            goal=fenced(self._job.goal.brief, "markdown"),
            advice=fenced("\n".join(self._recorder.state.steering) or "None."),
            findings=fenced(listed or "None."),
            answer=answers.FILE,
            **more,
        )
        return Question(role, start, statement)

    def _consult(
        self, engines: Sequence[str], question: Question, shape: type[AnswerT]
    ) -> dict[str, AnswerT]:
        """An engine that gives no well-formed answer is asked nothing more."""
        seats = self._seat(engines, question)
        for engine, seat in seats.items():
            if not seat.done:
                why = self._minutes.degraded[engine] = self._failure(seat, "gave {} malformed answers")
                self._recorder.record(Noted(f"{engine} is DEGRADED. {why}"))
        self._save()
        return {engine: self._answer(seat, shape) for engine, seat in seats.items() if seat.done}

    def _seat(self, engines: Sequence[str], question: Question) -> dict[str, State]:
        chances, chair = self._minutes.second_chances, self._engines[0]
        seats = {
            engine: self._seats.take(engine, question, chance=chances.get(engine, 0), chairs=engine == chair)
            for engine in engines
        }
        self._recorder.record(Acted(question.role, f"by {', '.join(engines)}"))
        self._seats.run(self._site.shell.guardian, list(seats.values()), question)
        return {engine: seat.state() for engine, seat in seats.items()}

    def _answer(self, seat: State, shape: type[AnswerT]) -> AnswerT:
        return msgspec.json.decode(self._recipe.read(seat.tip, self._seats.answer_path), type=shape)

    def _failure(self, seat: State, red: str = "failed the checks {} times") -> str:
        if not seat.stop:
            return f"It did not run: {one_line(tail(read_log(self._seats.log), 600), 600)}"
        used_up = seat.stop.reason in (Reason.MAX_ITERATIONS, Reason.CONVERGENCE_STALL) and not seat.green
        cause = f"It {red.format(ATTEMPTS)}." if used_up else one_line(seat.stop.detail, 300)
        return f"{cause} (orbit logs {seat.name})"

    def _healthy(self) -> list[str]:
        """Refuses under the quorum. The next run then gives every engine a fresh start."""
        round_state = self._minutes
        healthy = [engine for engine in self._engines if engine not in round_state.degraded]
        if len(healthy) >= QUORUM:
            return healthy
        degraded, round_state.degraded = round_state.degraded, {}
        for engine in degraded:
            round_state.second_chances[engine] = round_state.second_chances.get(engine, 0) + 1
        self._save()
        raise Refusal(
            f"a summit needs {count(QUORUM, 'healthy engine')}, and has {len(healthy)}.",
            "\n".join(f"{engine} is DEGRADED. {why}" for engine, why in degraded.items()),
        )

    def _save(self) -> None:
        self._minutes.save(self._job.loop)
