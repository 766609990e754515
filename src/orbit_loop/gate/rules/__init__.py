"""What counts as a placeholder, a suppression or an act on the test runner: one module a language."""

from orbit_loop.gate.rules import c, go, java, javascript, python, rust
from orbit_loop.gate.rules.vocabulary import Rule

# Any other language that `syntax` can parse is searched for comments alone.
RULES: dict[str, list[Rule]] = {
    "python": python.RULES,
    "javascript": javascript.RULES,
    "typescript": javascript.RULES,
    "tsx": javascript.RULES,
    "go": go.RULES,
    "rust": rust.RULES,
    "java": java.RULES,
    "c": c.RULES,
    "cpp": c.RULES,
}
