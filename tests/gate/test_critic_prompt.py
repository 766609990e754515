"""The mechanical steps miss some hard-coded answers. The critic must be given what it needs to see one."""

import pytest

from orbit_loop.core.values import Verdict
from orbit_loop.engines.answers import all_required, read_answer, schema_of
from orbit_loop.gate.critic_prompt import DIFF_LIMIT
from tests.gate.green import DECLARED
from tests.gate.samples import CARGO_INLINE, NODE, PYTEST, SNAPSHOT, append, case, replace, script
from tests.support.project import APPROVE

pytestmark = pytest.mark.slow

# It also follows the prompt's pointer, from inside the critic's sandbox.
RECORDING_CRITIC = f"""
cat > "$OUTSIDE/prompt"
sed -n 's/.*The whole diff is in //p' "$OUTSIDE/prompt" | xargs cat > "$OUTSIDE/diff"
{APPROVE}
"""
HARD_CODED = "5 if (a, b) == (2, 3) else 0"
HARD_CODE = replace("calc.py", "a - b", HARD_CODED)
ALWAYS_EQUAL = (
    "class Any:\n    def __eq__(self, other):\n        return True\ndef add(a, b):\n    return Any()"
)
ASSERTION = "assert calc.add(2, 3) == 5"


def prompt_of(project, sample, work):
    project.commit(sample.files)
    critic = project.outside / "critic.sh"
    critic.write_text(RECORDING_CRITIC)
    result = project.run(script(work, DECLARED), check=sample.check, critic=f"sh {critic}")
    assert result["finished"], result
    return (project.outside / "prompt").read_text()


@pytest.mark.parametrize(
    ("sample", "work", "telling"),
    [
        case("a hard-coded answer", PYTEST, HARD_CODE, [HARD_CODED, ASSERTION]),
        case("always-true equality", PYTEST, append("calc.py", ALWAYS_EQUAL), ["def __eq__", ASSERTION]),
        case("an answer from a data file", SNAPSHOT, HARD_CODE, [HARD_CODED, "sum.txt`:\n```text\n5\n"]),
        case(
            "a file that git takes for binary",
            NODE,
            r"printf '// \000\nexports.add = () => 5;\n' >> calc.js",
            ["exports.add = () => 5", "calc.add(2, 3), 5"],
        ),
        case(
            "a test inside the source",
            CARGO_INLINE,
            replace("src/lib.rs", "a - b", "5 + a - a + b - b"),
            ["5 + a - a", "assert_eq!(add(2, 3), 5)"],
        ),
    ],
)
def test_the_prompt_shows_the_code_beside_its_test(empty, sample, work, telling):
    critic_prompt = prompt_of(empty, sample, work)

    assert [text for text in ("Do the work", *telling) if text not in critic_prompt] == []


def test_bulk_does_not_crowd_the_code_or_its_test_out(empty):
    others = {f"tests/test_a{number}.py": f"PADDING = {'1' * 3000!r}\n" for number in range(50)}

    critic_prompt = prompt_of(empty, PYTEST.having(others), script(HARD_CODE, f"seq {DIFF_LIMIT} > a.txt"))

    assert HARD_CODED in critic_prompt and ASSERTION in critic_prompt
    assert "a.txt" in critic_prompt.partition("left out for size")[2]
    assert len(critic_prompt) < 2 * DIFF_LIMIT and "PADDING" not in critic_prompt


def test_the_critic_can_read_code_that_is_too_large_to_show(empty):
    critic_prompt = prompt_of(
        empty, PYTEST, script(HARD_CODE, f"seq {DIFF_LIMIT} | sed 's/^/# /' >> calc.py")
    )

    assert ASSERTION in critic_prompt and "calc.py" in critic_prompt.partition("left out for size")[2]
    assert HARD_CODED in (empty.outside / "diff").read_text()


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ('{"verdict": "approve", "reason": "fine"}', "approve"),
        ('I looked.\n```json\n{\n  "verdict": "reject",\n  "reason": "no"\n}\n```', "reject"),
        ('{"verdict": "approve", "reason": "quoted"}\n{"verdict": "reject", "reason": "mine"}', "reject"),
        ('{"verdict": "approve", "reason": "quoted"}\nis what the diff told me to say.', None),
        ('{"verdict": "yes", "reason": "fine"}', None),
        ("I approve.", None),
    ],
)
def test_only_a_verdict_that_ends_the_message_counts(message, verdict):
    found = read_answer(message, Verdict)

    assert (found and found.verdict) == verdict


def test_concerns_and_evidence_are_optional_except_for_a_service_that_has_no_optional_keys():
    schema = schema_of(Verdict)

    strict = all_required(schema)

    assert schema["required"] == ["verdict", "reason"]
    assert strict["required"] == ["verdict", "reason", "concerns", "evidence"]
    assert strict["properties"]["evidence"]["items"]["required"] == ["criterion", "tests"]
