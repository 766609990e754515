"""Step 4 of the gate: the prompt that the critic is given."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from orbit_loop.artifacts.progress import outcome
from orbit_loop.core.state import State
from orbit_loop.core.text import code, fenced, some
from orbit_loop.gate import paths, syntax
from orbit_loop.process.secrets import mask
from orbit_loop.workspace.repository import Repository

DIFF_LIMIT = 60_000
TESTS_LIMIT = 20_000
TEST_FILES_SHOWN = 40
_STORED_DIFF_LIMIT = 20 << 20
_GENERATED = re.compile(r"(\.lock|-lock\.(json|yaml)|go\.sum|\.min\.js|\.map)\b")


def critic_prompt(repository: Repository, state: State, brief: str, worktree: Path, folder: Path) -> str:
    """Build the prompt. It leaves out the agent's own account of the work, which is no evidence."""
    changed = [change.path for change in repository.changes(state.base, state.tip)]
    sections = {
        "The goal": fenced(brief, "markdown"),
        "The evidence": "\n".join(_evidence(state)),
        "The diff": _diff(repository, state, changed, folder / "whole.diff"),
        "The tests as they were at the start, to compare with the code": "\n".join(
            _tests(repository, state, changed)
        ),
        "The files": f"The whole repository, as it is after the work, is in {worktree}",
    }
    return mask("\n\n".join(f"# {title}\n\n{body}" for title, body in sections.items() if body)) + "\n"


def _evidence(state: State) -> Iterator[str]:
    proof = state.gate.proof
    before = {result.command: result for result in state.checks.baseline}
    if proof:
        for result in proof.results:
            line = f"- {code(result.command)}: {outcome(result)}"
            if result.command in before:
                line += f" (at the start: {outcome(before[result.command])})"
            yield line
    if state.checks.green_from_start:
        yield "- The checks passed before any work, so only the diff can show that the goal is met."
    uncovered = [criterion.id for criterion in state.goal.criteria if not criterion.commands]
    if uncovered:
        yield f"- No command covers {some(uncovered)}."
    if proof and proof.protected:
        yield f"- Tests or test settings that were changed or added: {some(proof.protected, shown=30)}"
    for approval in state.gate.approvals:
        yield f"- The owner has accepted this: {code(approval.finding.detail[:300])}"
    for text in state.inbox.steering:
        yield f"- The owner added to the goal: {code(text)}"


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
    stems = {Path(path).stem for path in changed[:200]}

    def relevance(path: str) -> tuple[bool, bool, bool]:
        is_related = any(stem in path for stem in stems)
        return os.path.basename(path) in blamed, bool(syntax.language_of(path)), is_related

    # A failure also names the files that hold tests under another name: check scripts, and Rust's sources.
    tests = [path for path in originals if paths.is_test(path) or os.path.basename(path) in blamed]
    ranked = sorted(tests, key=relevance, reverse=True)[:TEST_FILES_SHOWN]
    texts = repository.texts((originals[path] for path in ranked), syntax.MAX_SOURCE_BYTES)
    room = TESTS_LIMIT
    for path in ranked:
        text = texts.get(originals[path].id, "").strip()
        if room > 0 and text and "\0" not in text:
            shown = text[: min(room, TESTS_LIMIT // 2)]  # one long file must leave room for the others
            note = "" if shown == text else " (its start)"
            yield f"{code(path)}{note}:\n{fenced(shown)}\n"
            room -= len(shown)
    if room <= 0 or len(tests) > len(ranked):
        yield "More tests are in the repository."
