"""A package as a loop: where it lives, and the goal.md that its slice of the Charter makes."""

from collections.abc import Mapping
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.config.settings import DECLARED
from orbit_loop.core.errors import Refusal
from orbit_loop.goal.reader import Goal, read_goal
from orbit_loop.goal.template import render_goal
from orbit_loop.recipes.enact.charter import Package, Slice
from orbit_loop.runner.job import goal_settings
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop
from orbit_loop.workspace.names import slug
from orbit_loop.workspace.repository import Repository


def loop_of(repository: Repository, package: Package) -> Loop:
    """Return the package's loop. It is not in the Charter's folder, whose files are no part of the goal."""
    name = slug(f"{Path(package.charter).stem} {package.id}")
    folder = repository.root / LOOPS_FOLDER / name
    loop = Loop(repository, name, folder, folder / files.GOAL)
    settings = {line.attribute: line.value for line in read_goal(files.read(loop.goal_file)).settings}
    if loop.goal_file.exists() and settings.get("recipe_input", package.setting) != package.setting:
        raise Refusal(
            f"The loop {name} belongs to {settings['recipe_input']}.", "Give this Charter another file name."
        )
    return loop


def is_current(goal: Goal, charter: Slice) -> bool:
    return goal.brief == read_goal(_render(charter, {})).brief


def write_goal(loop: Loop, charter: Slice, overrides: CliOverrides) -> None:
    """Write goal.md from the Charter. The settings in an earlier goal.md are the user's, so they stay."""
    earlier = read_goal(files.read(loop.goal_file))
    if is_current(earlier, charter):
        return
    if earlier.setting_lines:
        lines = earlier.source.split("\n")
        kept = "".join(f"{lines[number - 1]}\n" for number in sorted(earlier.setting_lines))
        text = f"{_render(charter, {})}\n## Limits\n\n{kept}"
    else:
        # In the file, so that `orbit run` knows the recipe even if no run was ever recorded.
        recipe = {DECLARED["recipe"].name: "enact", DECLARED["recipe_input"].name: charter.package.setting}
        text = _render(charter, goal_settings(loop, overrides, loop.repository.root) | recipe)
    loop.make_folder()
    files.replace(loop.goal_file, text)


def _render(charter: Slice, settings: Mapping[str, str]) -> str:
    package = charter.package
    statement = f"Carry out {package.id} of {package.charter}, and no other package.\n\n{charter.work}"
    criteria = []
    for row in charter.definition_of_done:
        for command in row.commands or [""]:
            criteria.append((row.text, command))
    # These become criteria: in a verification section, they would also pass the rows with no command.
    covered = {command for _, command in criteria}
    criteria += [("", command) for command in charter.verification if command not in covered]
    return render_goal(statement, criteria, settings)
