"""The last step of the gate: the prompt that the critic is given."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from orbit_loop.artifacts.progress import outcome
from orbit_loop.core import review
from orbit_loop.core.state import State
from orbit_loop.core.text import code, fenced, some
from orbit_loop.gate import paths, syntax
from orbit_loop.process.secrets import mask
from orbit_loop.workspace.repository import Repository

DIFF_LIMIT = 60_000
TESTS_LIMIT = 20_000
TEST_FILES_SHOWN = 10
_MENTIONS_SHOWN = 3
_STORED_DIFF_LIMIT = 20 << 20
_TEST_AFFIX = re.compile(r"(?i)^test[_-]?|[_.-]?(tests?|spec)$")
_GENERATED = re.compile(r"(\.lock|-lock\.(json|yaml)|go\.sum|\.min\.js|\.map)\b")


def critic_prompt(repository: Repository, state: State, brief: str, worktree: Path, folder: Path) -> str:
    changed = [change.path for change in repository.changes(state.base, state.tip)]
    sections = {
        "The goal": fenced(brief, "markdown"),
        "The evidence": "\n".join(_evidence(state)),
        "The tests that prove the work: they fail on the starting code, and pass now": _proof(state),
        "Findings that wait for the owner": _findings(state),
        "Your earlier verdict, on an earlier version of the work": _earlier_verdict(state),
        "The agent's hand-over": _hand_over(state),
        "The diff": _diff(repository, state, changed, folder / "whole.diff"),
        "Existing tests of the changed code, as they were at the start": "\n".join(
            _tests(repository, state, changed)
        ),
        "The files": f"The whole repository, as it is after the work, is in {worktree}",
    }
    return mask("\n\n".join(f"# {title}\n\n{body}" for title, body in sections.items() if body)) + "\n"


def _evidence(state: State) -> Iterator[str]:
    proof = state.gate.run
    before = {result.command: result for result in state.checks.baseline}
    if proof:
        for result in proof.results:
            line = f"- {code(result.command)}: {outcome(result)}"
            if result.command in before:
                line += f" (at the start: {outcome(before[result.command])})"
            yield line
    if state.goal.standard == "refactor":
        yield "- The owner says that the goal changes no behaviour. A change of behaviour is a bug."
    elif state.checks.green_from_start:
        yield "- The checks passed before any work, so their passing shows only that nothing broke."
    for criterion in state.goal.criteria:
        yield f"- Criterion {code(criterion.id)}: {code(criterion.text)}"
    uncovered = [criterion.id for criterion in state.goal.criteria if not criterion.commands]
    if uncovered:
        yield f"- No command covers {some(uncovered)}."
    if proof and proof.protected:
        yield f"- Tests or test settings that were changed or added: {some(proof.protected, shown=30)}"
    for approval in state.gate.approvals:
        yield f"- The owner has accepted this: {code(approval.finding.detail[:300])}"
    for text in state.inbox.steering:
        yield f"- The owner added to the goal: {code(text)}"


def _proof(state: State) -> str:
    if not state.gate.run or not state.gate.run.proof.tests:
        return ""
    return fenced("\n".join(state.gate.run.proof.tests))


def _findings(state: State) -> str:
    findings = review.open_findings(state)
    if not findings:
        return ""
    return fenced(findings.detail)


def _earlier_verdict(state: State) -> str:
    verdict = state.gate.earlier_verdict
    if not verdict:
        return ""
    return fenced("\n".join([f"{verdict.verdict}: {verdict.reason}", *verdict.concerns]))


def _hand_over(state: State) -> str:
    lines = [state.inbox.notes, state.iteration.report.summary]
    if state.gate.declaration:
        lines.append(f"For the owner to accept: {state.gate.declaration}")
    text = "\n".join(line for line in dict.fromkeys(lines) if line)
    if not text:
        return ""
    return fenced(text)


def _diff(repository: Repository, state: State, changed: Sequence[str], stored: Path) -> str:
    if not changed:
        return "Nothing changed."
    whole = repository.diff(state.base, state.tip, limit=_STORED_DIFF_LIMIT)
    # Git shows no text for a file with a NUL in it, which must not hide source code.
    binary = re.findall(r"(?m)^Binary files .* and b/(.*) differ$", whole)
    hidden = [path for path in binary if syntax.language_of(path)]
    if hidden:
        whole += repository.diff(state.base, state.tip, "--text", paths=hidden[:100], limit=DIFF_LIMIT)
    if len(whole) <= DIFF_LIMIT:
        return fenced(whole, "diff")
    stored.write_text(mask(whole), encoding="utf-8")
    patches = re.split(r"(?m)^(?=diff --git )", whole)[1:]
    shown = []
    left_out = []
    room = DIFF_LIMIT
    for patch in sorted(patches, key=_priority):
        if len(patch) <= room:
            shown.append(patch)
            room -= len(patch)
        else:
            left_out.append(_path_of(patch))
    notice = f"These are left out for size. The whole diff is in {stored}"
    return "\n\n".join([fenced("".join(shown), "diff"), notice, fenced(some(left_out, shown=200))])


def _path_of(patch: str) -> str:
    return patch.partition("\n")[0].rpartition(" b/")[2]


def _priority(patch: str) -> tuple[bool, bool, bool, int]:
    """Sort the product's source first, then its tests, then other files, and generated files last."""
    path = _path_of(patch)
    return bool(_GENERATED.search(path)), not syntax.language_of(path), paths.is_test(path), len(patch)


def _tests(repository: Repository, state: State, changed: Sequence[str]) -> Iterator[str]:
    """A hard-coded answer shows only beside the test that it answers, which the diff does not hold."""
    originals = repository.files(state.reference)
    failures = " ".join(
        each.command + " " + each.excerpt for each in state.checks.baseline if not each.passed
    )
    blamed = {os.path.basename(word) for word in re.findall(r"[\w./-]*\w", failures)}
    stems = {
        Path(path).stem for path in changed[:200] if syntax.language_of(path) and not paths.is_test(path)
    }

    def is_blamed(path: str) -> bool:
        """A failure also names the files that hold tests under another name, such as check scripts."""
        return os.path.basename(path) in blamed

    def is_named_after_the_code(path: str) -> bool:
        return paths.is_test(path) and _TEST_AFFIX.sub("", Path(path).stem) in stems

    tests = [path for path in originals if is_blamed(path) or is_named_after_the_code(path)]
    if not tests:
        tests = _tests_that_mention(repository, state.reference, stems)
    ranked = sorted(tests, key=lambda path: (is_blamed(path), paths.is_test(path)), reverse=True)[
        :TEST_FILES_SHOWN
    ]
    texts = repository.texts((originals[path] for path in ranked), syntax.MAX_SOURCE_BYTES)
    # The answers can be in the data that those tests name.
    named = set(re.findall(r"[\w-]+\.\w+", " ".join(texts.values())))
    data = [path for path in originals if os.path.basename(path) in named and paths.is_test(path)]
    ranked += [path for path in data if path not in ranked][:TEST_FILES_SHOWN]
    texts = repository.texts((originals[path] for path in ranked), syntax.MAX_SOURCE_BYTES)
    room = TESTS_LIMIT
    for path in ranked:
        text = texts.get(originals[path].id, "").strip()
        if room > 0 and text and "\0" not in text:
            shown = text[: min(room, TESTS_LIMIT // 2)]  # one long file must leave room for the others
            note = "" if shown == text else " (its start)"
            yield f"{code(path)}{note}:\n{fenced(shown)}\n"
            room -= len(shown)


def _tests_that_mention(repository: Repository, commit: str, words: Collection[str]) -> list[str]:
    if not words:
        return []
    patterns = [argument for word in words for argument in ("-e", word)]
    found = repository.git.attempt("grep", "-lzIwF", *patterns, commit) or ""
    mentions = [entry.removeprefix(f"{commit}:") for entry in found.split("\0")]
    return [path for path in mentions if paths.is_test(path)][:_MENTIONS_SHOWN]
