"""Rules for C and C++, whose test programs seldom report a count that would show an early exit."""

from orbit_loop.gate.rules.vocabulary import EARLY_EXIT, Rule, all_of, node, text, unless, within

_EXIT = all_of(
    node("call_expression", r"^(std::)?(_?exit|_Exit|quick_exit)\(\s*(0|EXIT_SUCCESS)\s*\)"),
    unless(within(node("function_definition", declarator=text(r"^(main|\w*(usage|help|version))\b")))),
)

RULES = [Rule(EARLY_EXIT, "library", "exit", _EXIT)]
