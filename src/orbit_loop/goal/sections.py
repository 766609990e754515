"""Tell which section of goal.md a heading opens."""

import re

# The first that matches wins.
_SECTIONS = {
    "out_of_scope": r"non.?goals?|out.of.scope|not in scope|対象外|范围外",
    "prerequisites": r"^prerequisites?",
    "criteria": r"acceptance|criteri|definition of done|done when|^requirements|^acs?$"
    r"|基準|条件|标准|kriterien|critères",
    # Narrow, because what stands there is run: "Commands" may list `make deploy`.
    "verify": r"^verif(y|ication)\b|^(validat(e|ion)|checks?)( (commands?|steps?|plan))?$|^test commands?"
    r"|^how to (verify|test|check)|検証|验证",
    "limits": r"terminat|^(hard |run |loop )?(limits?|budget|caps?|settings|bounds)\b",
    "why": r"^why|motivation|rationale|^background|^context|理由|背景",
    "goal": r"^(loop )?(goal|objective|purpose|mission|task)( statement)?$|^目[的標标]$",
}


# A piece of work, whatever its heading goes on to say. The commands under it are not checks.
_TASK = re.compile(r"(task|iteration|story|milestone|todo)\W{0,3}\d|(tasks|todos?|to.do)\b|implementation\b")


def is_task(heading: str) -> bool:
    return bool(_TASK.match(_name(heading)))


def _name(heading: str) -> str:
    """Strip the number before a heading and the note in brackets after it."""
    return re.sub(r"^[\W\d_]+", "", heading).partition("(")[0].strip().lower()


def section_of(heading: str) -> str | None:
    name = _name(heading)
    return next((section for section, pattern in _SECTIONS.items() if re.search(pattern, name)), None)


def is_title(heading: str) -> bool:
    """Whether a top heading names the goal. "Add acceptance tests" does, and opens no criteria."""
    name = _name(heading)
    section = section_of(heading)
    if section is None or section == "goal" or ":" in name:
        return True
    return len(name.split()) > 2 and not re.fullmatch(_SECTIONS[section], name)
