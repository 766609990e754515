"""The words and the fingerprints of the gate's findings. An approval accepts one fingerprint."""

from collections.abc import Sequence
from hashlib import sha256

from orbit_loop.core.reasons import Reason
from orbit_loop.core.text import one_line, plain
from orbit_loop.core.values import CheckResult, Finding, GoalSpec
from orbit_loop.gate.outcomes import listing
from orbit_loop.gate.rules.engine import Hit
from orbit_loop.gate.work import Spot
from orbit_loop.process.secrets import mask


def fingerprint(kind: str, subject: object) -> str:
    return f"{kind} {sha256(repr(subject).encode()).hexdigest()[:16]}"


def lines_of(spots: Sequence[Spot | Hit]) -> list[str]:
    return [plain(mask(str(spot))) for spot in spots]


def placeholders(found: Sequence[Hit]) -> Finding:
    detail = f"The new code has placeholders or skips:\n{listing(lines_of(found))}"
    identities = sorted(each.identity for each in found)
    return Finding(Reason.VALIDATOR_GAP, detail, fingerprint("placeholders", identities))


def suspicious(spots: Sequence[Spot]) -> Finding:
    detail = f"The new code has patterns that can make a check pass unearned:\n{listing(lines_of(spots))}"
    identities = sorted((spot.path, spot.what, spot.text) for spot in spots)
    return Finding(Reason.VALIDATOR_GAP, detail, fingerprint("suspicious", identities))


def unproved(goal: GoalSpec, tree: str, *, is_changed: bool) -> Finding:
    if not is_changed:
        detail = "Nothing proves the goal: the work changes nothing, or only comments and layout."
    else:
        detail = (
            "Nothing proves the goal: no test or check fails on the starting code and passes now.\n"
            "It takes a test that fails without the change.\n"
            "If the goal changes no behaviour, a person can say so, with --refactor."
        )
    return Finding(Reason.UNPROVED, detail, f"unproved {goal.goal_digest} {tree}")


def flaky(failure: CheckResult) -> Finding:
    detail = f"`{one_line(failure.command)}` is flaky: it both passed and failed on the same commit."
    return Finding(Reason.VALIDATOR_GAP, f"{detail}\n{excerpt(failure)}", flaky=failure.command)


def excerpt(result: CheckResult) -> str:
    if result.log:
        return f"{result.excerpt}\nThe whole output is in {result.log}"
    return result.excerpt
