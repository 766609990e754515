"""The specification's other loops. Each is a policy over the one core: see `runner/recipe.py`."""

from importlib import import_module

from orbit_loop.runner.job import Job
from orbit_loop.runner.recipe import Recipe

# By name, so that a plain run imports none of them.
_RECIPES = {
    "ralph": "ralph.recipe:Ralph",
    "apex": "apex:Apex",
    "summit": "summit.recipe:Summit",
    "enact": "enact.recipe:Enact",
}


def recipe_for(job: Job) -> Recipe:
    if not job.settings.recipe:
        return Recipe(job)
    module, _, name = _RECIPES[job.settings.recipe].partition(":")
    recipe: Recipe = getattr(import_module(f"{__package__}.{module}"), name)(job)
    return recipe
