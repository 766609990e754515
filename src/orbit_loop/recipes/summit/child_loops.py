"""Each review, proposal and pick is an ordinary small loop: a seat. This writes their goals and runs them."""

import os
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.config.settings import DECLARED
from orbit_loop.core import limits
from orbit_loop.core.events import Spent
from orbit_loop.core.state import State
from orbit_loop.core.text import code
from orbit_loop.goal.template import render_goal
from orbit_loop.journal.store import Journal
from orbit_loop.operations.cleaning import clean_loop
from orbit_loop.process import disk
from orbit_loop.process.guardian import Command, Guardian, Order
from orbit_loop.process.shell import Interrupted
from orbit_loop.recipes.summit import answers
from orbit_loop.runner.children import add_child, children_of
from orbit_loop.runner.job import Job, digest
from orbit_loop.runner.recorder import Recorder
from orbit_loop.workspace.extras import included_files
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop

ATTEMPTS = 3
_MIRROR_EVERY = 0.1
_INHERITED = (
    "timeout iteration_timeout check_timeout setup protect unprotect autonomy writable directory retry_limit"
    " retry_backoff circuit_threshold circuit_cooldown tool_timeout"
).split()


class Question(NamedTuple):
    role: str
    start: str  # a commit
    statement: str
    choices: Mapping[str, str] = {}  # for the arbiter: the tree of each letter


class Seats:
    """Those of the round that is under way."""

    def __init__(self, job: Job, recorder: Recorder) -> None:
        self._job, self._recorder, self._state = job, recorder, recorder.state
        self._prefix = f"{job.loop.name[:45].rstrip('.-')}.{self._state.iteration.number}."
        self.answer_path = os.path.normpath(f"{job.settings.directory}/{answers.FILE}")
        self.log = job.loop.home / "logs" / "seats.log"

    def take(self, engine: str, question: Question, *, chance: int, chairs: bool) -> Loop:
        """The same question to the same engine is the same loop, so a resume finds what it has paid for."""
        job = self._job
        mark = digest(self._state.loop.id, job.goal_digest, question.start, question.choices, chance)
        seat = add_child(job.loop, f"{self._prefix}{question.role}.{engine}.{mark[:6]}")
        if not seat.goal_file.exists():
            seat.make_folder()
            checks = self._users_checks(seat) if question.role == "proposal" else []
            validate = [sys.executable, "-P", "-m", answers.__name__, question.role, *question.choices]
            criteria = [
                *(("", check) for check in checks),
                ("The answer is well formed.", shlex.join(validate)),
            ]
            goal = render_goal(question.statement, criteria, {DECLARED["engine"].name: engine})
            files.replace(seat.goal_file, goal + self._chairs_settings() if chairs else goal)
        return seat

    def run(self, guardian: Guardian, seats: Sequence[Loop], question: Question) -> None:
        """In parallel, under what is left of the budget. Raises Interrupted if the summit must stop."""
        with ExitStack() as stack:
            journals = {seat.name: stack.enter_context(Journal(seat.journal_file)) for seat in seats}
            mirrored = 0.0

            def mirror() -> None:
                nonlocal mirrored
                mirrored = time.monotonic()
                for name, journal in journals.items():
                    journal.catch_up()
                    self._count(name, journal.state)

            def watch() -> Order | None:
                if time.monotonic() - mirrored >= _MIRROR_EVERY:
                    mirror()
                return "terminate" if self._must_stop() else None

            def unfinished() -> bool:
                mirror()
                return not all(journal.state.done for journal in journals.values())

            if unfinished() and not self._must_stop():
                spent = sum(journal.state.spend.usd for journal in journals.values())
                guardian.run(self._command(seats, question, spent), self.log, watch)
            if unfinished() and self._must_stop():
                raise Interrupted

    def count_spend(self) -> bool:
        """Bring the summit's spend up to its seats'. False if some of theirs is unknown."""
        complete = True
        for seat in children_of(self._job.loop):
            if seat.name.startswith(self._prefix) and not (state := seat.state()).cleaned:
                self._count(seat.name, state)
                complete &= state.spend.complete
        return complete

    def clear(self) -> None:
        """Once the round is over. Their folders and journals stay, as the record."""
        for seat in children_of(self._job.loop):
            if not seat.state().cleaned:
                clean_loop(seat, force=True)

    def _count(self, name: str, seat: State) -> None:
        spent = Spent(name, seat.spend.usd, seat.spend.tokens, calls=seat.spend.calls)
        if (spent.usd or spent.calls) and self._state.spend.is_news(spent):
            self._recorder.record(spent)

    def _must_stop(self) -> bool:
        """The time limit of an iteration is for each seat's own, not for a whole round of them."""
        recorder = self._recorder
        return recorder.must_stop() and limits.cut_off(self._state, recorder.elapsed) != "timeout"

    def _users_checks(self, seat: Loop) -> list[str]:
        """Ignored scripts beside a goal.md reach only that loop's worktree, so a seat gets copies."""
        loop = self._job.loop
        ours, theirs = f"{LOOPS_FOLDER}/{loop.name}/", f"{LOOPS_FOLDER}/{seat.name}/"
        for path, source in included_files(loop).items():
            if path.startswith(ours):
                disk.copy_in(source, seat.folder, path.removeprefix(ours))
        return [command.replace(ours, theirs) for command in self._job.checks.commands]

    def _chairs_settings(self) -> str:
        """--model and --engine-arg can be meant for one engine only."""
        return "".join(
            f"- {code(f'{DECLARED[name].name}={text}')}\n"
            for name in ("model", "engine_args")
            for text in self._texts(name)
        )

    def _command(self, seats: Sequence[Loop], question: Question, spent: float) -> Command:
        """Settings go as flags and variables, not in goal.md, so a change reaches a seat that resumes."""
        names = {declaration.name for declaration in DECLARED.values()}
        environment = {name: value for name, value in os.environ.items() if name not in names}
        flags = ["--rivals", "--critic=none", f"--max-iterations={ATTEMPTS}", f"--from={question.start}"]
        for name in _INHERITED:
            if flag := DECLARED[name].flag:
                flags += [f"{flag}={text}" for text in self._texts(name)]
            else:
                environment[DECLARED[name].name] = str(getattr(self._job.settings, name))
        scope = (self._job.settings.scope or ["*"]) if question.role == "proposal" else []
        flags += [f"--scope={glob}" for glob in (*scope, f"/{self.answer_path}")]
        if (left := limits.allowance(self._state, "agent")) is not None:
            budget = environment[DECLARED["budget"].name] = f"{left + spent:.9f}"  # over a cap in orbit.toml
            flags.append(f"--budget={budget}")
        goals = [str(seat.goal_file) for seat in seats]
        argv = [sys.executable, "-P", "-m", "orbit_loop", "run", *goals, *flags]
        return Command(argv, self._job.loop.repository.root, environment)

    def _texts(self, setting: str) -> list[str]:
        value = getattr(self._job.settings, setting)
        return [
            str(each) for each in (value if isinstance(value, tuple) else [value]) if each not in (None, "")
        ]
