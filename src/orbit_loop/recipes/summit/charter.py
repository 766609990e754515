"""How many rounds a summit may take."""

from pathlib import Path

import yaml

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal
from orbit_loop.core.text import one_line

CHARTER = "mission_charter.yaml"
DEFAULT_ROUNDS = 3


def max_loops(*folders: Path) -> tuple[int, str]:
    """From the first charter in these folders. Returns the number, and where it came from."""
    path = next((folder / CHARTER for folder in folders if (folder / CHARTER).is_file()), None)
    if not path:
        return DEFAULT_ROUNDS, "default"
    try:
        charter = yaml.safe_load(files.read(path))
    except yaml.YAMLError as error:
        raise Refusal(f"{CHARTER} is not valid YAML: {one_line(str(error), 400)}", "Correct it.") from error
    if not isinstance(charter, dict) or "max_loops" not in charter:
        return DEFAULT_ROUNDS, "default"
    rounds = charter["max_loops"]
    if type(rounds) is not int or rounds < 1:
        raise Refusal(
            f"max_loops in {CHARTER} is {one_line(repr(rounds))}.", "It must be a whole number from 1."
        )
    return rounds, CHARTER
