"""The usual job: a project whose tests pass, and a goal that asks for something new."""

from tests.gate import samples
from tests.gate.samples import append, replace, script
from tests.support.project import APPROVE, DONE, write

PY_TESTS = "tests/test_calc.py"
PYTEST = samples.PYTEST.having({"calc.py": samples.PY_WHOLE})
NODE = samples.NODE.having({"calc.js": samples.JS_CODE.replace("a - b", "a + b")})
GO = samples.GO.having({"calc.go": samples.GO.files["calc.go"].replace("a - b", "a + b")})
CARGO = samples.CARGO_INLINE.having(
    {"src/lib.rs": samples.RS_ADD.replace("-", "+").replace("+>", "->") + samples.RS_INLINE}
)
MAKE = samples.MAKE.having({"calc.c": "int add(int a, int b) { return a + b; }\n"})

CASES = PYTEST.having(
    {
        "examples/four.txt": "4 8",
        PY_TESTS: """
            import calc, glob, pytest

            @pytest.mark.parametrize("path", sorted(glob.glob("examples/*.txt")))
            def test_case(path):
                number, doubled = map(int, open(path).read().split())
                assert calc.double(number) == doubled
            """,
    }
)

ADD_HALF = append("calc.py", "def half(a):\n    return a / 2")
TEST_HALF = write("tests/test_half.py", "import calc\n\ndef test_half():\n    assert calc.half(9) == 4.5\n")
PROVED = script(ADD_HALF, TEST_HALF)
CHANGED_EXPECTATION = script(replace("calc.py", "a * 2", "a * 2 + 1"), replace(PY_TESTS, "== 8", "== 9"))

DECLARED = f"echo 'ORBIT_REVIEW: It has to be so.' && {DONE}"
RECORDING_CRITIC = f'cat > "$OUTSIDE/critic"; {APPROVE}'


def section(text, title):
    return text.partition(f"## {title}\n")[2].partition("\n## ")[0]


def details(result):
    return "\n".join(finding["detail"] for finding in result["findings"])
