"""Where a repository keeps its Ralph files, and whether Ralph should run there at all."""

import os
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal, RepositoryError
from orbit_loop.gate.syntax import language_of
from orbit_loop.prompts import read
from orbit_loop.recipes.ralph.items import has_stories, read_items
from orbit_loop.workspace.repository import Repository

AGENTS_LINES = 60
MAX_COMMITS = 10
MAX_SOURCES = 20

_PLACES = (".", ".ralph", "scripts/ralph", "ralph")
_PLANS = ("prd.json", "fix_plan.md", "@fix_plan.md", "implementation_plan.md")


class Layout(NamedTuple):
    """Paths from the top of the repository; empty for what is not there."""

    folder: str
    build_prompt: str
    plan_prompt: str
    plan: str
    agents: str

    @property
    def has_stories(self) -> bool:
        """Whether the plan is a prd.json. Its stories are the user's, so plan mode never rewrites them."""
        return has_stories(self.plan)


def layout_at(root: Path, folder: str) -> Layout:
    def first(*names: str, places: tuple[str, ...] = (folder,)) -> str:
        for place in places:
            present = {path.name.lower(): path.name for path in (root / place).glob("*") if path.is_file()}
            for name in names:
                if name in present:
                    return os.path.normpath(os.path.join(place, present[name]))
        return ""

    plan_prompt = first("prompt_plan.md")
    here_or_top = (folder, ".")
    plan = first(*_PLANS, places=here_or_top)
    if plan_prompt and not plan:  # plan mode will write it, under the name that its prompt uses
        name = "IMPLEMENTATION_PLAN.md"
        if name not in files.read(root / plan_prompt):
            name = "fix_plan.md"
        plan = os.path.normpath(os.path.join(folder, name))
    return Layout(
        folder=folder,
        build_prompt=first("prompt_build.md", "prompt.md"),
        plan_prompt=plan_prompt,
        plan=plan,
        agents=first("agents.md", "agent.md", places=here_or_top),
    )


def find_layout(root: Path, directory: str) -> Layout:
    layouts = [
        layout_at(root, os.path.normpath(os.path.join(start, place)))
        for start in (directory, ".")
        for place in _PLACES
    ]
    usable = [each for each in layouts if each.build_prompt] or [each for each in layouts if each.has_stories]
    if not usable:
        raise Refusal(
            "There is no PROMPT.md, PROMPT_build.md or prd.json here.",
            "Write a starter set: orbit ralph --init",
        )
    return usable[0]


def require_sound(repository: Repository, layout: Layout) -> None:
    root = repository.root
    for path in filter(None, (layout.build_prompt, layout.plan_prompt, layout.plan, layout.agents)):
        if repository.git.attempt("check-ignore", "--", path):
            raise RepositoryError(
                f"Git ignores {path}, so the loop could not keep it.", f"Track it: git add -f {path}"
            )
    if (root / layout.plan).is_file():
        read_items(layout.plan, files.read(root / layout.plan))
    length = len(files.read(root / layout.agents).strip().splitlines())
    if length > AGENTS_LINES:
        cause = (
            f"{layout.agents} has {length} lines, and Ralph allows {AGENTS_LINES}: "
            "every iteration pays for them."
        )
        raise Refusal(cause, "Keep only how to build, run and test in it.")


def require_green_field(repository: Repository) -> None:
    commits = int(
        repository.git.attempt("rev-list", "--count", f"--max-count={MAX_COMMITS + 1}", "HEAD") or 0
    )
    paths = repository.git.start("ls-files", "-z", "--cached", "--others", "--exclude-standard").fields()
    sources = sum(language_of(path) is not None for path in paths)
    if commits > MAX_COMMITS:
        size = f"over {MAX_COMMITS} commits"
    elif sources > MAX_SOURCES:
        size = f"{sources} source files"
    else:
        return
    raise Refusal(
        f"Ralph is for new projects, and this repository has {size}.",
        'For existing code, use: orbit run -g "your goal" -c "your test command"\n'
        "To run Ralph here anyway, set RALPH_BROWNFIELD_ACK=true.",
    )


def write_starter_set(folder: Path) -> list[Path]:
    """Write the starter files that do not exist yet, and return their paths."""
    starters = {
        "PROMPT.md": "ralph-starter-prompt",
        "fix_plan.md": "ralph-starter-plan",
        "AGENTS.md": "ralph-starter-agents",
    }
    missing = [folder / name for name in starters if not (folder / name).exists()]
    for path in missing:
        path.write_text(read(starters[path.name]), encoding="utf-8")
    return missing
